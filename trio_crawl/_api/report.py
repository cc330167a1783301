"""What a crawl did, and why."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypedDict

from .._printable import counted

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
    """One host's part of a `Report`."""

    pages: int
    errors: int
    requests: int
    delay: float
    paused: float
    waited: float
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a crawl has done: `run` and `Crawl.wait` return one, and `Crawl.report` is one at any time.

        report = run("https://docs.example/")
        print(report)  # a summary of a few lines
        missing = report.statuses.get("404", 0)

    The JSON at `report_path` has the same fields and keys. With a `state`, totals cover all its runs.
    In a bare `Report()` the counts are 0, the mappings are empty, and the crawl is `running`.

    Attributes:
        version: The format of the JSON report, which is 1.
        stop_reason: `running` until the end. Then `finished` if no work is left; `max_pages`, `max_items`,
            `max_errors` or `max_duration` for a `Budget`; `parked` if only parked hosts have work;
            `stopped` by `Crawl.stop` or by leaving the block; `interrupted` by a cancellation or Ctrl-C;
            or `error`.
        seconds: The time of this run alone.
        requests: Exchanges, with redirect hops, retries and robots.txt.
        pages: Pages that ended in a status or an error. A URL with its redirects and retries is one.
        items: Items committed, and no more than `Budget.items`.
        retries: Attempts after the first.
        cache_hits: Responses that the cache gave with no exchange.
        rendered: Pages that went through the browser.
        pending: URLs that still wait, or are under way, and sitemaps that `Budget.pages` left unread.
        duplicate_requests: Requests with a callback or `meta` that were dropped as already seen. Seeds that
            a later run or another worker gives again are not counted, nor is what `Spider.idle` returns.
        duplicate_items: Items that were dropped, as their `Spider.item_identity` had been seen, or
            as `--unique` found them to repeat a page.
        skipped: Distinct URLs set aside, by reason: `robots`, `nofollow`, `scope`, `excluded`, `depth`,
            `trap`, `invalid`, `purpose` or `max_pages_per_host`. A page whose response refused the purpose
            is counted here, and in `pages` and `statuses` too.
        statuses: Pages without an error, by status. The keys are strings, as in JSON.
        errors: Pages with an error, by the kind of their `FetchError`.
        hosts: For each hostname, its `pages`, `errors`, `requests` and `delay`, the seconds that it was
            `paused` and that it was `waited` for, and its last `problem` or None. That also says if its
            page budget left URLs out.
        timings: Seconds spent `fetching`, `parsing`, `rendering` and `waiting` for politeness. Concurrent
            work is summed, so compare them with each other and not with `seconds`.
        store: How often a full buffer held up the crawl (`waits`) and for how many seconds (`waiting`),
            and the seconds spent inside stores (`writing`).
        recovered: The URLs `queued` and `seen` in the state as this run began.
        changes: With `refresh`, how many items the round has found `new`, `changed`, the `same` and `gone`.
            Every total is then of the round, and `items` counts its changes. Otherwise it is empty.
    """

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
    duplicate_requests: int = 0
    duplicate_items: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    statuses: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    hosts: dict[str, HostReport] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    store: dict[str, float] = field(default_factory=dict)
    recovered: dict[str, int] = field(default_factory=dict)
    changes: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        items = counted(self.items, "change" if self.changes else "item")
        totals = [counted(self.pages, "page"), items, counted(self.requests, "request")]
        if self.retries:
            totals.append(f"{self.retries:,} retried")
        if self.cache_hits:
            totals.append(f"{self.cache_hits:,} from the cache")
        if self.rendered:
            totals.append(f"{self.rendered:,} rendered")
        if self.pending:
            totals.append(f"{self.pending:,} pending")
        if self.duplicate_requests:
            totals.append(f"{counted(self.duplicate_requests, 'duplicate request')} dropped")
        if self.duplicate_items:
            totals.append(f"{counted(self.duplicate_items, 'duplicate item')} dropped")
        lines = [f"{self.stop_reason}: {', '.join(totals)} in {self.seconds:.1f} s"]
        if self.changes:
            lines.append("  items: " + ", ".join(f"{n:,} {change}" for change, n in self.changes.items()))
        for name in ("statuses", "errors", "skipped"):
            if counts := getattr(self, name):
                lines.append(f"  {name}: " + ", ".join(f"{key} ({n:,})" for key, n in counts.items()))
        return "\n".join(lines)


def progress_line(report: Report, first: Report) -> str:
    """The rate is that since `first`, as the totals may include earlier runs."""
    rate = (report.pages - first.pages) / max(report.seconds - first.seconds, 0.001)
    counts = [counted(report.pages, "page"), counted(report.items, "item"), f"{report.pending:,} pending"]
    counts += [counted(sum(report.errors.values()), "error"), f"{sum(report.skipped.values()):,} skipped"]
    return f"{report.seconds:.0f} s: {', '.join(counts)}, {rate:.1f} pages/s"
