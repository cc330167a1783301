"""Which try of its page, or of its robots.txt, each request was, and which were one too many or too soon.

A log does not name the page that a request was for. Where several may be at one URL, each count here is the
kindest that the log allows.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from .._log import Exchange
from .case import TOLERANCE, Breach, Case
from .links import canonical
from .trouble import TO_EASE, is_failure

_BETWEEN_LOOKUPS = 5 * 60  # the least: half of the time within which P3 has a failure asked about again


@dataclass
class _Stop:
    """The pages that are at one URL: its own, and one for each redirect that has led there."""

    pages: int = 0
    tries: int = 0  # that they have left between them
    spent: int = 0  # retries, by the one that has spent the fewest
    last: Exchange | None = None  # the last try there
    wait: float = 0.0  # after that one
    spared: int = 0  # how many have had the one more attempt that a short outage gives
    reconnected: int = 0  # how many have had their free try on another connection

    def arrive(self, spent: int, retries: int) -> None:
        if not self.pages:
            self.tries, self.spent, self.spared, self.reconnected = 0, spent, 0, 0
        self.pages += 1
        self.tries += 1 + retries - spent
        self.spent, self.wait = min(self.spent, spent), 0.0


class Tries:
    """Owns the breaches of P8, and the requests that no page called for."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._numbers: dict[int, int] = {}
        self._stops: dict[tuple[str, str], _Stop] = {}
        self._seeds = Counter(case.graph.seeds)
        self._listed = {*case.graph.listed, *case.graph.sitemaps}
        self.breaches: list[Breach] = []
        self.repeats: list[tuple[Exchange, Exchange]] = []  # an answer that ended its page, and the next ask
        for page in case.pages:
            self._follow(page)
        for origin in case.robots.answers:
            self._follow_lookups(origin)

    def number(self, exchange: Exchange) -> int:
        """The least that its try's number can have been, counted from 1."""
        return self._numbers.get(exchange.sent_step, 1)

    def _stop_at(self, method: str, url: str, *, by_redirect: bool = False) -> _Stop:
        if (stop := self._stops.get((method, url))) is None:
            stop = self._stops[method, url] = _Stop()
            is_named = url in self._seeds or url in self._case.graph.links or url in self._listed
            # Seeds that differ only in their bodies are different pages.
            own = max(1, self._seeds[url]) if method not in ("GET", "HEAD") else 1
            is_needed = url in self._case.requisites.named  # which is a visit of its own
            for _ in range(max(own * is_named + is_needed, not by_redirect)):
                stop.arrive(0, self._case.retry.retries)
        return stop

    def _follow(self, page: Exchange) -> None:
        case = self._case
        stop = self._stop_at(page.method, canonical(page.url))
        if case.is_probe(page):
            if stop.pages:  # it may as well have been a chain that came by again
                self._hop(page, stop.spent)
            return
        self._admit(page, stop)
        self._numbers[page.sent_step] = 1 + stop.spent
        self._hop(page, stop.spent)
        stop.wait = 0.0
        if not (page.forgotten or page.ended_unsaved):
            self._settle(page, stop)

    def _hop(self, page: Exchange, spent: int) -> None:
        if page.location is not None:
            is_get = page.status == 303 or (page.status in (301, 302) and page.method == "POST")
            method = "GET" if is_get and page.method != "HEAD" else page.method
            target = self._stop_at(method, canonical(page.location), by_redirect=True)
            target.arrive(spent, self._case.retry.retries)

    def _admit(self, page: Exchange, stop: _Stop) -> None:
        """Find the page that a request was for."""
        case, last = self._case, stop.last
        if last is None:
            return
        if not (stop.pages and stop.tries > 0):
            if not case.may_be_uncommitted(last, page):
                self._charge(last, page)
            spent = stop.spent if self._may_retry(last) else 0
            stop.pages = 0
            stop.arrive(spent, case.retry.retries)
            return
        # One that met an outage may have been in doubt, and the next run knows of no backoff for that.
        wait = page.sent - last.ended
        if wait < stop.wait - TOLERANCE and not (case.met_an_outage(last) and last.process != page.process):
            problem = f"retry {max(1, stop.spent)} waited {wait:.3f} s, not {stop.wait:g} s or more"
            self.breaches.append(Breach(problem, [last, page]))

    def _charge(self, last: Exchange, page: Exchange) -> None:
        if self._may_retry(last):
            problem = f"{page.url} was tried after its page had spent retries={self._case.retry.retries}"
        elif self._case.is_retryable(last):
            problem = f"a {last.method} that may have had its effect was sent again"
        else:
            self.repeats.append((last, page))
            if (last.status or 0) < 400:  # a seed may ask to be fetched again
                return
            problem = f"a {last.status} is no cause for a retry"
        self.breaches.append(Breach(problem, [last, page]))

    def _may_retry(self, page: Exchange) -> bool:
        return self._case.is_repeatable(page) and self._case.is_retryable(page)

    def _settle(self, page: Exchange, stop: _Stop) -> None:
        """Take what a try has cost its page."""
        case, is_alone, may_repeat = self._case, stop.pages == 1, self._case.is_repeatable(page)
        stop.last = page
        if may_repeat and case.may_be_stale(page) and stop.reconnected < stop.pages:
            stop.reconnected += 1
        elif may_repeat and case.met_an_outage(page, surely=True):
            stop.wait = case.backoff_ceiling(1) / 2 * (is_alone and case.is_retryable(page))
        elif case.may_have_made_headway(page):
            stop.wait = case.backoff_ceiling(1) / 2 * is_alone
        elif not self._may_retry(page):
            if not (may_repeat and self._is_spared(page, stop)):
                stop.pages, stop.tries = stop.pages - 1, stop.tries - 1
        elif is_alone and stop.spent < case.retry.retries:
            stop.tries, stop.spent = stop.tries - 1, stop.spent + 1
            # It may have spent retries that the log does not show, and so have been in doubt.
            stop.wait = case.backoff_ceiling(1 if case.met_an_outage(page) else stop.spent) / 2
            stop.wait *= not case.has_state or self._is_counted_exactly(page)
        elif not self._is_spared(page, stop):
            stop.tries -= 1

    def _is_counted_exactly(self, page: Exchange) -> bool:
        unsure = (each for each in self._case.pages if each.forgotten or each.ended_unsaved)
        url, graph = canonical(page.url), self._case.graph
        is_unsure = any(canonical(each.url) == url or url in graph.redirects for each in unsure)
        return not (is_unsure or self._case.is_resumed)

    def _is_spared(self, page: Exchange, stop: _Stop) -> bool:
        """S10: an outage may have ended just before its first probe. A page has that benefit once."""
        if not self._case.met_an_outage(page):
            return False
        stop.spared += 1
        # Whether it has had it is forgotten whenever the page goes back to a queue.
        may_go_back = self._case.has_state or stop.pages > 1 or self._case.was_parked_before(page)
        return stop.spared == 1 or may_go_back

    def _follow_lookups(self, origin: str) -> None:
        """A look-up has a page's retries. Then it is over, unless it is an outage's, whose gaps double."""
        case, answers = self._case, self._case.robots.answers[origin]
        for process in dict.fromkeys(answer.exchange.process for answer in answers):
            own = [answer for answer in answers if answer.exchange.process == process]
            spent = extra = 0
            has_copy = False
            for answer, following in pairwise(own):
                earlier, later = answer.exchange, following.exchange
                has_copy |= not answer.failed
                wait = later.sent - earlier.ended
                is_shared = earlier.url in case.robots.redirect_targets  # by the look-ups of two origins
                if not answer.failed or earlier.forgotten or is_shared or wait >= _BETWEEN_LOOKUPS:
                    spent = extra = 0
                    continue
                self._numbers[earlier.sent_step] = 1 + spent
                if case.may_be_stale(earlier):
                    continue
                if not extra and spent < case.retry.retries and case.is_retryable(earlier):
                    spent += 1
                    least = case.backoff_ceiling(spent) / 2
                elif not has_copy and self._may_be_down(origin, earlier):
                    extra += 1
                    least = case.backoff_ceiling(extra) / 2
                else:
                    problem = f"{origin}/robots.txt had no retry left, with retries={case.retry.retries}"
                    self.breaches.append(Breach(problem, [earlier, later]))
                    continue
                if wait < least - TOLERANCE:
                    problem = f"a retry of robots.txt waited {wait:.3f} s, not {least:g} s or more"
                    self.breaches.append(Breach(problem, [earlier, later]))

    def _may_be_down(self, origin: str, failure: Exchange) -> bool:
        """S10: an origin that has answered is waited for, and so is any other on a host that is down."""
        case = self._case
        name = next(name for name, origins in case.robots.origins.items() if origin in origins)
        before = [each for each in case.by_host[name] if each.sent_step < failure.ended_step]
        answered = {each.origin for each in before if not is_failure(each)}
        is_down = answered and sum(map(is_failure, before)) > TO_EASE
        return case.policy(name).adaptive and bool(case.is_resumed or origin in answered or is_down)
