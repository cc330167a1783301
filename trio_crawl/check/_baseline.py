"""An earlier JSON report, read as the faults that are already known."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

from ._report import Finding, LinkReport, Referrer
from .formats._json import VERSION

_MAX_BYTES = 256 * 2**20
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}


@dataclass(frozen=True, slots=True)
class Baseline:
    """`site` is empty if the report did not say where it was made."""

    faults: list[Finding]
    site: list[str]


def load(source: str | os.PathLike[str] | LinkReport) -> Baseline:
    if isinstance(source, LinkReport):
        return Baseline(source.broken + source.known, source.site)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"baseline must be a path or a LinkReport, not {source!r}")
    try:
        with open(source, "rb") as file:
            return _parsed(file.read(_MAX_BYTES + 1))
    except FileNotFoundError:
        why = "there is no such file; a check with --format json and no baseline makes the first"
    except OSError as error:
        why = str(error.strerror)
    except json.JSONDecodeError as error:
        why = f"it is damaged, or not JSON (line {error.lineno}, column {error.colno}: {error.msg})"
    except UnicodeDecodeError as error:
        why = f"it is not {error.encoding.upper()} (byte {error.start:,})"
    except RecursionError:
        why = "it is nested too deeply to be a report"
    except ValueError as error:
        why = str(error)
    raise ValueError(f"cannot use the baseline {os.fspath(source)}: {why}")


def _parsed(data: bytes) -> Baseline:
    if not data:
        raise ValueError("it is empty; to renew a baseline use -o, as a shell's > empties it first")
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES // 2**20} MiB")
    report = json.loads(data)
    version = _checked(report.get("version", VERSION), int, "version") if isinstance(report, dict) else None
    if version is not None and version > VERSION:
        raise ValueError(
            f"its version is {version}, from a newer trio-crawl, and this one reads up to {VERSION}; "
            "upgrade, or make the baseline again"
        )
    if version is None or version < 1 or "broken" not in report:
        raise ValueError("it is not a JSON report of a link check, which has a version and a list `broken`")
    faults = [
        _finding(entry, place)
        for name in ("broken", "known")
        for entry, place in _entries(report.get(name, []), dict, name)
    ]
    return Baseline(faults, [url for url, _ in _entries(report.get("site", []), str, "site")])


def _finding(entry: dict[str, Any], place: str) -> Finding:
    referrers = [
        Referrer(
            _checked(each.get("url"), str, f"{at}.url"),
            _number(each.get("line"), f"{at}.line"),
            _checked(each.get("text", ""), str, f"{at}.text"),
        )
        for each, at in _entries(entry.get("referrers", []), dict, f"{place}.referrers")
    ]
    return Finding(
        _checked(entry.get("url"), str, f"{place}.url"),
        _number(entry.get("status"), f"{place}.status"),
        _checked(entry.get("reason", ""), str, f"{place}.reason"),
        referrers,
    )


def _entries(value: object, kind: type, place: str) -> list[tuple[Any, str]]:
    """A list's entries, each with its place."""
    placed = ((entry, f"{place}[{n}]") for n, entry in enumerate(_checked(value, list, place)))
    return [(_checked(entry, kind, at), at) for entry, at in placed]


def _number(value: object, place: str) -> int | None:
    return None if value is None else int(_checked(value, int, place))


def _checked(value: object, kind: type, place: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"it is damaged: {place} must be {_KINDS[kind]}")
    return value
