"""What a crawl did, and why."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

from .._engine.commit.committer import Committer
from .._fetch.hosts import Hosts
from .._frontier import protocol
from .._model import CrawlError

StopReason: TypeAlias = Literal[
    "running",
    "finished",
    "max_pages",
    "max_items",
    "max_errors",
    "max_duration",
    "parked",
    "stopped",
    "interrupted",
    "error",
]

FORMAT_VERSION = 1


class HostReport(TypedDict):
    pages: int
    errors: int
    requests: int
    delay: float
    paused: float
    waited: float
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class Report:
    """A crawl's totals. The fields are those of the JSON report, with the same keys."""

    version: int = FORMAT_VERSION
    stop_reason: StopReason = "running"
    seconds: float = 0.0
    requests: int = 0
    pages: int = 0
    items: int = 0
    retries: int = 0
    cache_hits: int = 0
    rendered: int = 0
    pending: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    statuses: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    hosts: dict[str, HostReport] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    store: dict[str, float] = field(default_factory=dict)
    recovered: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        totals = [_count(self.pages, "page"), _count(self.items, "item"), _count(self.requests, "request")]
        if self.retries:
            totals.append(f"{self.retries:,} retried")
        if self.cache_hits:
            totals.append(f"{self.cache_hits:,} from the cache")
        if self.rendered:
            totals.append(f"{self.rendered:,} rendered")
        if self.pending:
            totals.append(f"{self.pending:,} pending")
        lines = [f"{self.stop_reason}: {', '.join(totals)} in {self.seconds:.1f} s"]
        for name in ("statuses", "errors", "skipped"):
            if counts := getattr(self, name):
                lines.append(f"  {name}: " + ", ".join(f"{key} ({n:,})" for key, n in counts.items()))
        return "\n".join(lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress_line(report: Report, first: Report) -> str:
    """The rate is that since `first`, as the totals may include earlier runs."""
    rate = (report.pages - first.pages) / max(report.seconds - first.seconds, 0.001)
    counts = [_count(report.pages, "page"), _count(report.items, "item"), f"{report.pending:,} pending"]
    counts += [_count(sum(report.errors.values()), "error"), f"{sum(report.skipped.values()):,} skipped"]
    return f"{report.seconds:.0f} s: {', '.join(counts)}, {rate:.1f} pages/s"


def make_report(stop_reason: StopReason, seconds: float, committer: Committer, hosts: Hosts | None) -> Report:
    """Without `hosts`, it leaves out the one part whose cost grows with the crawl."""
    counts, states, before = committer.counts(), committer.states, committer.frontier.recovered.states
    return Report(
        stop_reason=stop_reason,
        seconds=round(seconds, 3),
        requests=int(counts["requests"]),
        pages=protocol.pages(states),
        items=committer.items,
        retries=int(counts["retries"]),
        cache_hits=int(counts["cache_hits"]),
        rendered=int(counts["rendered"]),
        recovered={"queued": protocol.pending(before), "seen": sum(before.values())},
        pending=protocol.pending(states),
        skipped=_under(protocol.SKIP, states),
        statuses=_under(protocol.STATUS, states),
        errors=_under(protocol.ERROR, states),
        hosts=_host_reports(hosts) if hosts else {},
        timings={name: round(counts[name], 3) for name in ("fetching", "parsing", "waiting", "rendering")},
        store={
            "waits": int(counts["store_waits"]),
            "waiting": round(counts["store_waiting"], 3),
            "writing": round(counts["store_writing"], 3),
        },
    )


def _under(prefix: str, states: Mapping[str, int]) -> dict[str, int]:
    return {s.removeprefix(prefix): n for s, n in sorted(states.items()) if n and s.startswith(prefix)}


def _host_reports(hosts: Hosts) -> dict[str, HostReport]:
    return {
        name: HostReport(
            pages=state.pages,
            errors=state.errors,
            requests=state.requests,
            delay=max(hosts.policy(name).delay, state.crawl_delay),
            paused=round(state.paused, 3),
            waited=round(state.waited, 3),
            problem=state.problem,
        )
        for name, state in sorted(hosts.states().items())
    }


def _as_json(report: Report) -> str:
    """A line a field and a line a host. `indent` would use the slow encoder, and hosts can be many."""
    fields = {
        field.name: json.dumps(getattr(report, field.name))
        for field in dataclasses.fields(report)
        if field.name != "hosts"
    }
    hosts = ",".join(f"\n    {json.dumps(name)}: {json.dumps(host)}" for name, host in report.hosts.items())
    fields["hosts"] = f"{{{hosts}\n  }}" if hosts else "{}"
    return "{\n" + ",\n".join(f'  "{name}": {text}' for name, text in fields.items()) + "\n}\n"


def write_report(report: Report, path: str | os.PathLike[str]) -> None:
    """A reader sees the old report or the new one, never a part of either."""
    text = _as_json(report)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stderr
            Path(path).write_text(text)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.write_text(text)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CrawlError(f"cannot write the report to {path}: {error.strerror}") from error
