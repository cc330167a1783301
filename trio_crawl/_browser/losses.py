"""What a rendered page asked for and did not get."""

from __future__ import annotations

from typing import NamedTuple

from .._model import FetchError
from .._web import urls
from .._web.inconclusive import HIDING, OTHER_PROTOCOL, is_inconclusive

_FAULTS = frozenset({"connect", "decode", "dns", "protocol", "redirect", "timeout", "tls"})
_FOR_PROGRAMS = HIDING | OTHER_PROTOCOL  # a visitor may be answered otherwise


class Loss(NamedTuple):
    """One request. It `is_fault` if a visitor would go without it too."""

    what: str  # its URL, and why
    is_asset: bool
    is_fault: bool

    @classmethod
    def by_error(cls, url: str, error: FetchError, is_asset: bool) -> Loss:
        is_fault = error.kind in _FAULTS and not is_inconclusive(error.message)
        return cls(f"{urls.without_password(url)[:200]}: {error.message}", is_asset, is_fault)

    @classmethod
    def by_status(cls, url: str, status: int, is_asset: bool) -> Loss:
        return cls(f"{url[:200]}: the server answered {status}", is_asset, status not in _FOR_PROGRAMS)
