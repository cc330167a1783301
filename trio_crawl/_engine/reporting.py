"""Makes the report, and keeps its file up to date."""

from __future__ import annotations

import dataclasses
import json
import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import trio

from .._api.options import StrPath
from .._api.report import HostReport, Report, StopReason, progress_line
from .._fetch.hosts import Hosts
from .._files import replace_text
from .._frontier.states import ERROR, HOST_BUDGET, SKIP, STATUS, UNASKED, UNTRIED, by_detail, pages, pending
from .._model import CrawlError
from .._part import part
from .._policy import Budget
from .._printable import counted
from .._tasks import in_thread, log
from .admit.budgets import cut_short, most_sitemaps
from .admit.guesses import hosts_without_sitemaps
from .admit.sites import Sites
from .commit.committer import Committer

_INTERVAL = 30.0
_MOST_HOSTS_NAMED = 5


@part
class Reporter:
    """Owns the final report and the report's file. S2: its totals of URLs are the frontier's own counts."""

    _committer: Committer
    _hosts: Hosts
    _sites: Sites
    _budget: Budget
    _began: float
    _path: StrPath | None
    _survey: Callable[[], Awaitable[None]] | None  # of the hosts that other processes hold
    _changes: Callable[[], dict[str, int]] = dict
    final: Report | None = None

    def __post_init__(self) -> None:
        self._recovered = self._committer.states  # as nothing has been committed yet
        self._writing = trio.Lock()  # so that no report lands after the final one

    def current(self, *, with_hosts: bool = True) -> Report:
        return self.final or self.make("running", with_hosts=with_hosts)

    async def run(self) -> None:
        first = self.current(with_hosts=False)
        while self.final is None and (self._path is not None or log.isEnabledFor(logging.INFO)):
            await self._write()
            await trio.sleep(_INTERVAL)
            if self._survey is not None:
                with trio.move_on_after(_INTERVAL):
                    await self._survey()
            log.info("%s", progress_line(self.current(with_hosts=False), first))

    async def finish(self, reason: StopReason) -> None:
        if self.final is None:
            self._warn_of_unread_sitemaps()
            if reason == "finished" and not self._committer.states.get(UNTRIED):
                self._warn_of_missing_sitemaps()
        self.final = self.make(reason)
        await self._write()

    def _warn_of_unread_sitemaps(self) -> None:
        """Nothing else explains a crawl that ends `max_pages` below its budget."""
        states, limit = self._committer.states, self._budget.pages
        if limit is not None and pages(states) < limit and (unread := states.get(UNASKED)):
            log.warning(
                "%s left unread, as a budget of %s allows %s; a larger page budget (--max-pages) reads more",
                counted(unread, "sitemap"),
                counted(limit, "page"),
                counted(most_sitemaps(limit), "sitemap"),
            )

    def _warn_of_missing_sitemaps(self) -> None:
        if hosts := hosts_without_sitemaps(self._sites):
            more = len(hosts) - _MOST_HOSTS_NAMED
            log.warning(
                "no sitemap was found for %s: robots.txt names none, and the usual places gave no URL",
                ", ".join(hosts[:_MOST_HOSTS_NAMED]) + (f" and {more:,} more" if more > 0 else ""),
            )

    async def _write(self) -> None:
        if self._path is not None:
            async with self._writing:
                await in_thread(write_report, self.current(), self._path)

    def make(self, reason: StopReason, *, with_hosts: bool = True) -> Report:
        """The hosts are the one part whose cost grows with the crawl."""
        stats, states = self._committer.totals(), self._committer.states
        return Report(
            stop_reason=reason,
            seconds=round(trio.current_time() - self._began, 3),
            requests=int(stats.requests),
            pages=pages(states),
            items=self._committer.items,
            retries=int(stats.retries),
            cache_hits=int(stats.cache_hits),
            rendered=int(stats.rendered),
            recovered={"queued": pending(self._recovered), "seen": sum(self._recovered.values())},
            pending=pending(states),
            duplicate_requests=self._committer.duplicates,
            duplicate_items=self._committer.duplicate_items,
            changes=self._changes(),
            skipped=by_detail(SKIP, states),
            statuses=by_detail(STATUS, states),
            errors=by_detail(ERROR, states),
            hosts=_host_reports(self._hosts, self._problem) if with_hosts else {},
            timings={
                "fetching": round(stats.fetching, 3),
                "parsing": round(stats.parsing, 3),
                "waiting": round(stats.waiting, 3),
                "rendering": round(stats.rendering, 3),
            },
            store={
                "waits": int(stats.store_waits),
                "waiting": round(stats.store_waiting, 3),
                "writing": round(stats.store_writing, 3),
            },
        )

    def _problem(self, host: str, last: str | None) -> str | None:
        """No later trouble hides that a host was cut short, and a larger budget ends that."""
        if self._committer.states.get(HOST_BUDGET) and self._sites.has_noted(cut_short(host, self._budget)):
            spent = f"the page budget of {self._budget.pages_per_host:,} for a host left URLs unfetched"
            return spent if last is None else f"{last}; {spent}"
        return last


def _host_reports(hosts: Hosts, problem: Callable[[str, str | None], str | None]) -> dict[str, HostReport]:
    return {
        name: HostReport(
            pages=state.pages,
            errors=state.errors,
            requests=state.requests,
            delay=max(hosts.policy(name).delay, state.crawl_delay),
            paused=round(state.paused, 3),
            waited=round(state.waited, 3),
            problem=problem(name, state.problem),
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


def write_report(report: Report, path: StrPath) -> None:
    """A reader sees the old report or the new one, never a part of either."""
    text = _as_json(report)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stderr
            Path(path).write_text(text)
        else:
            replace_text(Path(path), text)
    except OSError as error:
        raise CrawlError(f"cannot write the report to {path}: {error.strerror}") from error
