"""The spider that asks for whatever the survey lacks.

It asks eagerly as pages arrive. What only the whole picture shows, it asks for when the crawl is idle.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Literal

from .. import Failure, Page, Request, Response, Spider
from .._web import mime, urls
from .._web.folders import folder_of
from .._web.mime import CSS
from . import _content, _referers, _symbols, _verdicts
from ._content import Content
from ._report import Note
from ._sessions import Sessions
from ._sitemaps import Search, Sitemaps, may_be_sitemap
from ._survey import MOST_STUBS, Mention, Survey, Target
from ._trails import Outcome

# `status` is a GET for want of a working HEAD: its body is read only if it lands inside.
# `moved` is for the page to which a seed that is a stub leads on.
_Purpose = Literal["seed", "moved", "read", "status", "head", "symbols", "sitemap", Search]

_LISTS = ("sitemap", "guess", "robots")
_ANY_FILE = (*_LISTS, "symbols")  # their bodies are read whatever their type


class LinkSpider(Spider):
    """It requests only the URLs that it `serves`, as a folder and the web beyond it are two crawls."""

    def __init__(
        self, survey: Survey, serves: Callable[[str], bool], *, audit: bool, referer: bool, sitemaps: bool
    ) -> None:
        self._survey = survey
        self._bounds = survey.bounds
        self._serves = serves
        self._audit = audit
        self._sends_referer = referer
        self._sitemaps = Sitemaps(survey)
        self._sessions = Sessions(survey.bounds)
        self._seeks_sitemaps = sitemaps
        if sitemaps and (folder := survey.bounds.folder) is not None and serves(folder.base):
            self._sitemaps.look_near(folder.base.removesuffix("/"), "/")
        self._asked: set[str] = set()
        self._asked_again: set[str] = set()

    def seed(self, url: str) -> Request:
        """With a callback it stays a page, and its refresh a link to check."""
        return replace(self._request(url, "seed", 0), callback=self.parse)

    def wants_body(self, request: Request, response: Response) -> bool:
        if response.status >= 400 and _verdicts.is_broken(response.status, self._survey.accept):
            # Its body may show it to be a challenge. One that is long enough to be asked about twice is none.
            return not response.body and mime.media_type(response.headers) == "text/html"
        purpose = request.meta["purpose"]
        if not (200 <= response.status < 300 and self._is_read(request.url, purpose)):
            return False
        if purpose in _ANY_FILE or self._may_be_sitemap(purpose, response):
            return True
        if mime.media_type(response.headers) == CSS:
            return self._bounds.is_inside(request.url)
        return mime.may_be_html(response.headers, response.body)

    async def parse(self, page: Page) -> AsyncIterator[Request]:
        bounds, contents, purpose = self._bounds, self._survey.contents, page.meta["purpose"]
        if self._was_respelled(page.meta["asked"]) or not 200 <= page.status < 300:
            return
        has_landed = purpose == "seed" or (purpose == "moved" and bounds.is_own(page.url))
        if has_landed:
            way = self._survey.trails.follow(page.meta["asked"])
            earlier = [hop.url for hop in way.redirects]
            bounds.join([page.url])
            if bounds.keeps_to_folders and not _content.read(page, with_links=True).only_leads_on:
                bounds.add_folder(page.url, earlier)
            if self._seeks_sitemaps and bounds.folder is None:
                self._sitemaps.look_near(urls.split(page.url)[0], folder_of(page.url, earlier))
        key, is_css = bounds.identity(page.url), mime.media_type(page.headers) == CSS
        if self._audit and mime.is_html(page.headers, page.body):
            self._survey.web_pages.add(key)
        if purpose == "symbols":
            self._survey.symbols[key] = _symbols.read(page)
        if purpose == "robots":
            self._sitemaps.read_robots(page)
        elif (sitemap := await self._as_sitemap(page)) is not None:
            if key not in contents or contents[key].anchors is None or sitemap.links:  # or it led to a page
                contents[key] = sitemap
            for request in self._first_requests(sitemap, 1):
                yield request
        elif purpose == "guess":
            return
        elif not (is_css or mime.may_be_html(page.headers)):
            contents.setdefault(key, Content(page.url, links=[]))
        elif is_css and not bounds.is_inside(page.url):
            contents.setdefault(key, Content(page.url))
        elif self._is_read(page.url, purpose) and (key not in contents or contents[key].links is None):
            follows = self._follows(page.url, is_css)
            content = _content.read(page, with_links=follows)
            if content.links and bounds.has_session(page.url):
                content = self._sessions.sift(content, page.title)
            contents[key] = content
            if follows and self._audit and content.anchors is not None:
                await _audit_into(self._survey, page)
            if has_landed and (onward := self._move_on(content, page.meta["depth"] + 1)):
                yield onward
            for request in self._first_requests(content, page.meta["depth"] + 1):
                yield request

    async def failed(self, failure: Failure) -> AsyncIterator[Request]:
        request = failure.request
        if failure.kind == "status" and self._was_respelled(request.url):
            return
        if failure.kind != "status":
            self._survey.trails.fail(failure)
        if request.meta["purpose"] == "guess" and failure.kind == "too_large":  # so it is there
            self._survey.guessed_sitemaps.append(request.url)
        is_accepted = failure.kind == "status" and failure.status in self._survey.accept
        if request.method == "HEAD" and not is_accepted and _verdicts.is_worth_a_get(failure.kind):
            # Ahead of the host's other links, or a budget would end the check with the verdict still open.
            # But behind them if it is likely to keep them waiting.
            is_slow = failure.kind == "head" or failure.status in (429, 503)
            get = self._request(request.url, "status", request.meta["depth"])
            yield replace(get, headers=request.headers, priority=int(not is_slow))

    def idle(self) -> Iterator[Request]:
        for url, search in self._sitemaps.places_to_try():
            if not self._serves(url):
                continue
            self._asked_again.add(f"sitemap {self._bounds.identity(url)}")
            yield self._request(url, search, 0, again=True)
        for target in self._survey.targets():
            if target.outcome is None or self._bounds.is_too_deep(target.depth):
                continue
            if target.is_sitemap:
                yield from filter(None, [self._once_more(target.url, "sitemap", 0, None)])
                continue
            need: _Purpose | None = "read" if any(target.mentions) else None
            first = self._first_request(target.url, need, target.depth, target.first_mention)
            if request := first or self._second_request(target):
                yield request
            yield from self._past_stubs(target, target.outcome)

    def _was_respelled(self, url: str) -> bool:
        """The crawl drops a session id that robots.txt disallows, so its answer is about another URL."""
        if not self._bounds.has_session(url) or self._survey.trails.has_answer(url):
            return False
        self._survey.trails.skip(url, "robots")
        return True

    def _is_read(self, url: str, purpose: _Purpose) -> bool:
        return self._bounds.is_inside(url) if purpose == "status" else purpose != "head"

    def _may_be_sitemap(self, purpose: _Purpose, response: Response) -> bool:
        return purpose == "seed" and self._bounds.folder is None and may_be_sitemap(response)

    async def _as_sitemap(self, page: Page) -> Content | None:
        purpose = page.meta["purpose"]
        is_likely = purpose == "seed" and self._may_be_sitemap(
            purpose, Response(200, page.headers, page.body)
        )
        return await self._sitemaps.read(page) if is_likely or purpose in _LISTS else None

    def _follows(self, url: str, is_css: bool) -> bool:
        """A folder's file has many URLs, such as `a/` and `a/index.html?v=1`. Its links count once."""
        return self._bounds.is_inside(url) and (
            self._bounds.folder is None or is_css or self._bounds.is_seed(url)
        )

    def _move_on(self, seed: Content, depth: int) -> Request | None:
        """A stub moves a seed as a redirect does, but only within its site: a preview may name another."""
        bounds, link = self._bounds, seed.moved_to
        if link is None or bounds.folder is not None or depth > MOST_STUBS or bounds.is_too_deep(depth):
            return None
        if not bounds.is_own(link.url) or bounds.is_seed(link.url) or bounds.is_excluded(link.url):
            return None
        self._asked.add(link.url)
        return self._once_more(link.url, "moved", depth, (seed.url, link))

    def _first_requests(self, content: Content, depth: int) -> Iterator[Request]:
        if self._bounds.is_too_deep(depth):
            return
        links = content.links or []
        needs: dict[str, _Purpose] = {link.url: "read" for link in links if link.fragment}
        needs |= {link.url: "symbols" for link in links if link.kind == "symbol" and link.fragment}
        firsts = {link.url: link for link in reversed(links)}
        for url in dict.fromkeys(link.url for link in links if link.is_valid and link.kind != "sitemap"):
            if request := self._first_request(url, needs.get(url), depth, (content.url, firsts[url])):
                yield request

    def _first_request(
        self, url: str, for_fragment: _Purpose | None, depth: int, source: Mention | None
    ) -> Request | None:
        bounds = self._bounds
        if url in self._asked or not (self._serves(url) and bounds.is_checked(url)) or bounds.is_seed(url):
            return None
        self._asked.add(url)
        if self._sessions.is_answered_by_another(url):
            return None
        if not self._sessions.admits(url):
            self._survey.trails.skip(url, "sessions")
            return None
        if for_fragment is not None:
            return self._request(url, for_fragment, depth, source)
        return self._request(url, "status" if bounds.is_inside(url) else "head", depth, source)

    def _second_request(self, target: Target) -> Request | None:
        """A GET that follows its redirects to the end, for a link that others' answers did not settle."""
        survey, outcome = self._survey, target.outcome
        assert outcome is not None
        purpose: _Purpose
        # It is open if the crawl took it, or a redirect's target, for the same URL in another session.
        if outcome.is_open or outcome.is_doubtful or _verdicts.needs_a_get(outcome, survey.accept):
            url, purpose = target.url, "status"
        elif _verdicts.has_arrived(outcome) and self._lacks_symbols(target, outcome):
            url, purpose = outcome.url, "symbols"
        elif _verdicts.has_arrived(outcome) and self._is_unread(target):
            url, purpose = outcome.url, "read"
        else:
            return None
        return self._once_more(url, purpose, target.depth, target.first_mention)

    def _past_stubs(self, target: Target, outcome: Outcome) -> Iterator[Request]:
        """A GET of each page to which a stub hands one of this link's fragments on."""
        survey = self._survey
        if (content := survey.content_at(outcome)) is None or content.moved_to is None:
            return
        for fragment in target.mentions:
            anchor, end, stub, _ = survey.landing(fragment, outcome)
            if not anchor or survey.content_at(end) is not None or not self._bounds.is_checked(end.url):
                continue
            is_settled = end.method == "GET" and not _verdicts.has_arrived(end)
            if not is_settled and (request := self._once_more(end.url, "read", target.depth, stub)):
                yield request

    def _once_more(self, url: str, purpose: _Purpose, depth: int, source: Mention | None) -> Request | None:
        attempt = f"{purpose} {self._bounds.identity(url)}"
        if attempt in self._asked_again or not self._serves(url):
            return None
        self._asked_again.add(attempt)
        return self._request(url, purpose, depth, source, again=True)

    def _lacks_symbols(self, target: Target, outcome: Outcome) -> bool:
        content = self._survey.content_at(outcome)
        if content is not None and (content.anchors is not None or content.problem is not None):
            return False
        is_read = self._bounds.identity(outcome.url) in self._survey.symbols
        return not is_read and any(map(target.is_symbol, target.mentions))

    def _is_unread(self, target: Target) -> bool:
        outcome = target.outcome
        assert outcome is not None
        content = self._survey.content_at(outcome)
        if content is not None:  # its site may have come inside since, by a seed's redirect
            return content.links is None and self._follows(outcome.url, content.anchors is None)
        sought = (self._survey.anchor_sought(fragment, outcome) for fragment in target.mentions)
        return self._bounds.is_inside(outcome.url) or any(sought)

    def _request(
        self, url: str, purpose: _Purpose, depth: int, source: Mention | None = None, *, again: bool = False
    ) -> Request:
        referer = source and self._sends_referer and _referers.referer(source[0], url, source[1].policy)
        return Request(
            url,
            self.parse if again else None,  # with no callback, it stops short of another request's page
            method="HEAD" if purpose == "head" else "GET",
            headers={"Referer": referer} if referer else {},
            meta={"purpose": purpose, "depth": depth, "asked": url, "any_file": purpose in _ANY_FILE},
            refetch=again or self._bounds.has_session(url),  # the crawl could take it for another
            outside=self._bounds.external or (purpose in _LISTS and not self._bounds.is_inside(url)),
        )


async def _audit_into(survey: Survey, page: Page) -> None:
    from ._audit import audit

    try:
        survey.audits[page.url] = found = await page.analyze(audit)
        survey.warnings += found.notes
    except Exception as error:  # the page's links are still worth checking
        survey.warnings.append(Note(page.url, None, "not_audited", f"the audit failed: {error}"))
