"""What a format may know beyond the report. It is kept out of the JSON, which users commit and compare."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Setting:
    folder: str | None = None  # the one that was checked, as it was given
    date: datetime | None = None
    colour: bool = False
