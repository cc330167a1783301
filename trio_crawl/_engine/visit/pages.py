"""The end of a page's job: render it, parse it, and commit its state, links and items together."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import trio

from ..._api.options import CrawlOptions
from ..._api.rendering import Rendering
from ..._attempt import Attempt, request_for
from ..._fetch.body import BodyPolicy
from ..._fetch.context import Answer
from ..._fetch.gate import Parked
from ..._fetch.hosts import Hosts
from ..._fetch.stats import Stats
from ..._frontier.protocol import Finish, Source
from ..._frontier.states import DISALLOWED, HOST_BUDGET, LANDED, PURPOSE, is_failure, page_state
from ..._model import Download, FetchError, Request, Response, is_repeatable
from ..._page import Page, refusal_in
from ..._part import part
from ..._policy import user_agents
from ..._web.folders import folder_of
from ..._web.mime import media_type
from ..admit.entries import Entries
from ..admit.requisites import add_requisites, served_twin
from ..admit.sites import Sites
from ..admit.withheld import is_withheld, withheld
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .handler import Outcome, Skip, Unfollowed, blame, page_of
from .parsers import PageParser, PageResult, Parsed

if TYPE_CHECKING:
    from ..._api.announcer import Announcer
    from ..transfer import Transfer
    from .logins import Logins

_USUAL_BODY = 256 * 1024  # every worker may hold one this large while it waits its turn
_MOST_RENDERS = 8  # for a page whose own requests may be what brings its host down


class Extra(NamedTuple):
    """What a handler in front of `PageHandler` has found in a page, or has to add to it."""

    add_links: Callable[[Finish], None]
    is_list: bool = False  # the page is no more than a list of those links


@part
class PageHandler:
    """The `JobHandler` of pages. It holds no state. S6: what goes wrong fails that page alone."""

    _jobs: Jobs
    _entries: Entries
    _sites: Sites
    _hosts: Hosts
    _stats: Stats
    _parser: PageParser
    _rendering: Rendering
    _logins: Logins | None
    _options: CrawlOptions
    _announcer: Announcer | None
    _on_error: Callable[[Exception], None] | None

    def end_early(self, job: Job) -> bool:
        """A POST whose item was withheld has had its effect, so no later run sends it again."""
        entry = job.entry
        if entry.source.request is None or not is_withheld(entry):
            return False
        if is_repeatable(self._entries.request(entry)):
            return False
        self._jobs.finish(job, job.ending(PURPOSE), [])
        return True

    def prepare(self, job: Job, request: Request) -> tuple[Request, BodyPolicy]:
        is_read_whole = job.is_requisite and self._options.downloads is None  # or it goes to a file
        wants = None if is_read_whole else partial(self._parser.wants_body, request)
        return request, BodyPolicy(self._options.http.max_bytes, wants)

    async def end(self, job: Job, first: Request, outcome: Outcome, extra: Extra | None = None) -> None:
        if isinstance(outcome, Skip) and not job.is_seed:  # every seed gets a record
            return self._jobs.finish(job, job.ending(outcome.state), [])
        result = await self._result(job, first, outcome)
        if result.was_rendered and isinstance(outcome, Answer) and self._postpone(result, outcome):
            return None
        if self._logins is not None and job.may_show_a_lapse:
            if not self._jobs.holds(job) or self._is_lapse(self._logins, result, outcome):
                return None
            if (
                job.only_looks
                and job.attempt
                and result.error is None
                and result.status not in self._options.retry.statuses
            ):
                job.taken, outcome = (
                    True,
                    outcome if isinstance(outcome, Unfollowed) else Unfollowed(job.attempt),
                )
                result = await self._result(job, first, outcome)
        if job.is_seed and self._has_come_to_rest(result):
            self._sites.join_folder(job.origin, job.host.name, folder_of(result.url, result.chain))
        result.tells_of_files = job.transfer is not None or self._options.downloads is not None
        if job.transfer is not None and result.page is not None and not result.is_withheld:
            await self._publish(job.transfer, result, result.page)
        result.is_list = extra is not None and extra.is_list
        if result.page is not None and len(result.page.body) <= _USUAL_BODY:
            # The answers that came together are all received, and then all read. Running the same code
            # for each in a row keeps it in the processor's caches, which saves a twelfth of a page's cost.
            await trio.lowlevel.cancel_shielded_checkpoint()
        began = trio.current_time()
        parsed = await self._parser.parse(result)
        if not self._jobs.holds(job):
            return None
        # No checkpoint from here on: links are judged by the scope that their commit will see.
        state = result.skip or page_state(result.status, result.error.kind if result.error else None)
        finish = job.ending(state, result.at_state)
        self._add_links(finish, result, parsed)
        if result.is_withheld:
            self._withhold(finish, result, parsed)
        if extra is not None:
            extra.add_links(finish)
        if isinstance(outcome, Unfollowed) and (target := outcome.target) is not None:
            target.state = self._entries.skip_state(target.url, first) or target.state
            self._entries.add_entries(finish, [target])
        self._stats.parsing += trio.current_time() - began
        self._note_problem(result)
        return self._jobs.finish(job, finish, parsed.items)

    async def _result(self, job: Job, first: Request, outcome: Outcome) -> PageResult:
        if isinstance(outcome, Skip):
            return PageResult(job, first, first.url, (), None, error=outcome.why, skip=outcome.state)
        if isinstance(outcome, Unfollowed):
            attempt, at_state = outcome.attempt, outcome.at_state
            assert attempt.redirect is not None
            url, chain = attempt.chain[-1], attempt.chain[:-1]
            return PageResult(job, first, url, chain, *attempt.redirect, at_state, location=attempt.url)
        response, chain = outcome.result, job.attempt.chain if job.attempt else ()
        if isinstance(response, FetchError):
            at_state = LANDED if response.kind == "blocked" else None  # P17: no other redirect asks again
            return PageResult(job, first, job.url, chain, response.status, at_state=at_state, error=response)
        if job.is_seed and chain:
            self._sites.join(job.origin, job.host.name)
        result = PageResult(job, first, job.url, chain, response.status, media_type(response.headers), LANDED)
        page = page_of(job, first, response, self._options.parser, outcome.from_cache)
        try:
            if (purpose := job.host.policy.purpose) is not None:
                result.is_withheld = self._refuses(page, purpose)
            is_file = isinstance(first, Download) or job.is_requisite
            if (first.render or self._options.render is not None) and not is_file:
                page, fetched = await self._rendered(page, result, response), page
                if purpose is not None and page is not fetched:  # a script may add a refusal, but lifts none
                    result.is_withheld |= self._refuses(page, purpose)
            result.page = page
        except FetchError as error:
            result.error = error
        return result

    async def _publish(self, transfer: Transfer, result: PageResult, page: Page) -> None:
        """After the page has proved to be no login form, and before its callback and its commit."""
        try:
            file = await transfer.publish()
        except FetchError as error:
            result.page, result.error = None, error
            return
        if file is not None and isinstance(result.request, Download):  # any body was only for those tests
            head = Response(page.status, page.headers)
            result.page = page = page_of(result.job, result.request, head, self._options.parser)
        page.file = file

    def _has_come_to_rest(self, result: PageResult) -> bool:
        """A seed whose failure may pass could yet redirect, so its folder is not known."""
        if result.status is None:
            return result.skip is not None
        is_moving = result.location is not None or 300 <= result.status < 400
        kind = result.error and result.error.kind
        has_answer = kind in (None, "too_large") or (result.at_state == LANDED and kind != "blocked")
        return has_answer and not is_moving and result.status not in self._options.retry.statuses

    def _is_lapse(self, logins: Logins, result: PageResult, outcome: Outcome) -> bool:
        end = outcome.attempt if isinstance(outcome, Unfollowed) else result.page
        try:
            if (
                end is not None
                and result.status != 304
                and logins.takes_back(result.job, result.request, end)
            ):
                return True
        except Exception as error:
            result.page, result.error = None, blame(error, "is_logged_out", result.url, self._on_error)
        logins.note_end(result.job, result.page)
        return False

    def _postpone(self, result: PageResult, answer: Answer) -> bool:
        """S10: a page whose host was failing as it was rendered may lack parts, so it is not ended yet."""
        job, first, is_parked = result.job, result.request, isinstance(result.error, Parked)
        attempt = job.attempt or Attempt.of(first)
        is_in_doubt = job.host.is_failing and result.page is not None
        can_repeat = attempt.is_repeatable and attempt.number < _MOST_RENDERS
        if not (can_repeat and (is_parked or is_in_doubt) and self._jobs.holds(job)):
            return False
        attempt = attempt._replace(retries=attempt.number)
        if is_parked:
            self._jobs.retry(job, attempt, 0)
        else:
            self._jobs.doubt(job, attempt, answer, result.page)
        return True

    def _refuses(self, page: Page, purpose: str) -> bool:
        return refusal_in(page, purpose, user_agents(self._options.http)) is not None

    def _withhold(self, finish: Finish, result: PageResult, parsed: Parsed) -> None:
        """P18: a response that refuses the purpose yields no item. Its links are still followed."""
        parsed.items.clear()
        if is_failure(finish.state):  # it is counted as one, and `retry_failed` must not queue it twice
            return
        job, end = result.job, result.job.entry
        if job.attempt is not None and job.attempt.chain:
            end = self._entries.hop(job.entry, request_for(job.attempt, result.request), job.depth)
        finish.links.append(withheld(job.entry, end, job.depth))

    async def _rendered(self, page: Page, result: PageResult, response: Response) -> Page:
        job, first = result.job, result.request
        if job.doubt is not None and job.doubt.rendered is not None:
            return job.doubt.rendered
        request = request_for(job.attempt, first) if job.attempt else first
        try:
            # A small body is read even if it is not wanted.
            if not (self._parser.wants_body(request, response) and self._rendering.is_wanted(page, request)):
                return page
        except Exception as error:
            raise blame(error, "render", page.url, self._on_error) from None
        result.was_rendered = True
        return await self._rendering.render(page, job.privileges)

    def _add_links(self, finish: Finish, result: PageResult, parsed: Parsed) -> None:
        """P9: a link that is only ever marked nofollow is counted, and not queued."""
        job = result.job
        source = Source("link", result.url, job.seed)
        if parsed.requisites and self._options.requisites:  # an earlier round may have found them
            add_requisites(self._entries, finish, job.entry, parsed.requisites, source)
            for requisite in {each.host: each for each in finish.links}.values():
                self._jobs.make_way(requisite)
        if parsed.serves_twin:
            finish.links.append(served_twin(finish, job.url))
        nofollow = parsed.nofollow if job.host.policy.nofollow else []
        if parsed.requests:
            barred = set(nofollow)
            # A second try at a page that failed comes from where the first did.
            has_failed = result.error is not None or (result.status or 0) >= 400
            again = source._replace(referrer=job.referrer) if has_failed else source
            found = [
                self._entries.from_request(
                    r, finish.depth + 1, again if r.url == job.entry.url else source, barred
                )
                for r in parsed.requests
            ]
            read = None if has_failed or result.status == 304 else result.page
            self._entries.add_entries(finish, found, None if read is None else read.links)
            for link in {(link.host, link.source.priority): link for link in found}.values():
                self._jobs.make_way(link)
        elif nofollow:
            self._entries.add_links(finish, parsed.links, source)
            self._entries.add_nofollow(finish, nofollow, source)
        else:
            self._entries.add_links(finish, parsed.links + parsed.nofollow, source)

    def _note_problem(self, result: PageResult) -> None:
        job, error = result.job, result.error
        if error is None and (result.status or 0) < 400:
            if job.is_seed and result.at_state == DISALLOWED:
                self._hosts.note_problem(job.host, f"robots.txt disallows {result.location}")
            elif job.is_seed and result.at_state == PURPOSE:
                self._hosts.note_problem(job.host, f"robots.txt refuses {result.location} for this purpose")
            return
        kind, message = result.cause()
        if kind == "callback" and result.page is not None and 200 <= result.page.status < 300:
            self._stats.mishandled += 1
        if (error is not None or job.is_seed) and result.skip != HOST_BUDGET:  # the report says that itself
            self._hosts.note_problem(job.host, message, is_error=error is not None and not result.skip)
        if self._announcer is not None and not result.skip:
            number = job.attempt.number if job.attempt else 1
            self._announcer.failed(job.entry.url, result.status, kind, message, number)
