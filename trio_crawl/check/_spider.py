"""The spider that asks for whatever the survey lacks.

It asks eagerly as pages arrive. What only the whole picture shows, it asks for when the crawl is idle.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Literal

from .. import Failure, Page, Request, Response, Spider
from .._web import mime
from .._web.mime import CSS
from .._web.sessions import guesses
from . import _content, _referers, _verdicts
from ._content import Content
from ._report import Note
from ._survey import Mention, Survey, Target
from ._trails import Outcome

# `status` is a GET for want of a working HEAD: its body is read only if it lands inside.
_Purpose = Literal["seed", "read", "status", "head"]


class LinkSpider(Spider):
    """It requests only the URLs that it `serves`, as a folder and the web beyond it are two crawls."""

    def __init__(self, survey: Survey, serves: Callable[[str], bool], *, audit: bool, referer: bool) -> None:
        self._survey = survey
        self._bounds = survey.bounds
        self._serves = serves
        self._audit = audit
        self._sends_referer = referer
        self._asked: set[str] = set()
        self._asked_again: set[str] = set()

    def seed(self, url: str) -> Request:
        """Every file of a folder is one. With a callback it stays a page, and its refresh a link to check."""
        request = self._request(url, "seed", 0)
        return request if self._bounds.folder is None else replace(request, callback=self.parse)

    def wants_body(self, request: Request, response: Response) -> bool:
        if response.status >= 400:  # only its body may show it to be a challenge, which is never long
            return not response.body and mime.media_type(response.headers) == "text/html"
        if not (200 <= response.status < 300 and self._is_read(request.url, request.meta["purpose"])):
            return False
        if mime.media_type(response.headers) == CSS:
            return self._bounds.is_inside(request.url)
        return mime.may_be_html(response.headers, response.body)

    async def parse(self, page: Page) -> AsyncIterator[Request]:
        bounds, contents, purpose = self._bounds, self._survey.contents, page.meta["purpose"]
        if not 200 <= page.status < 300:
            return
        if purpose == "seed":
            way = self._survey.trails.follow(page.seed or page.url)
            bounds.land(page.url, [hop.url for hop in way.redirects])
        key, is_css = bounds.identity(page.url), mime.media_type(page.headers) == CSS
        if not (is_css or mime.may_be_html(page.headers)):
            contents.setdefault(key, Content(page.url, links=[]))
        elif is_css and not bounds.is_inside(page.url):
            contents.setdefault(key, Content(page.url))
        elif self._is_read(page.url, purpose) and (key not in contents or contents[key].links is None):
            follows = self._follows(page.url, is_css)
            content = contents[key] = _content.read(page, with_links=follows)
            if follows and self._audit and content.anchors is not None:
                self._survey.warnings += await _audited(page)
            for request in self._first_requests(content, page.meta["depth"] + 1):
                yield request

    async def failed(self, failure: Failure) -> AsyncIterator[Request]:
        request = failure.request
        if failure.kind != "status":
            self._survey.trails.fail(failure)
        is_accepted = failure.kind == "status" and failure.status in self._survey.accept
        if request.method == "HEAD" and not is_accepted and _verdicts.is_worth_a_get(failure.kind):
            yield replace(
                self._request(request.url, "status", request.meta["depth"]), headers=request.headers
            )

    def idle(self) -> Iterator[Request]:
        for target in self._survey.targets():
            if target.outcome is None or self._bounds.is_too_deep(target.depth):
                continue
            first = self._first_request(target.url, any(target.mentions), target.depth, target.first_mention)
            if request := first or self._second_request(target):
                yield request
            yield from self._past_stubs(target, target.outcome)

    def _is_read(self, url: str, purpose: _Purpose) -> bool:
        return purpose in ("seed", "read") or (purpose == "status" and self._bounds.is_inside(url))

    def _follows(self, url: str, is_css: bool) -> bool:
        """A folder's file has many URLs, such as `a/` and `a/index.html?v=1`. Its links count once."""
        return self._bounds.is_inside(url) and (
            self._bounds.folder is None or is_css or self._bounds.is_seed(url)
        )

    def _first_requests(self, content: Content, depth: int) -> Iterator[Request]:
        if self._bounds.is_too_deep(depth):
            return
        links = content.links or []
        with_fragments = {link.url for link in links if link.fragment}
        firsts = {link.url: link for link in reversed(links)}
        for url in dict.fromkeys(link.url for link in links if link.is_valid):
            if request := self._first_request(url, url in with_fragments, depth, (content.url, firsts[url])):
                yield request

    def _first_request(
        self, url: str, has_fragment: bool, depth: int, source: Mention | None
    ) -> Request | None:
        bounds = self._bounds
        if url in self._asked or not (self._serves(url) and bounds.is_checked(url)) or bounds.is_seed(url):
            return None
        self._asked.add(url)
        if has_fragment:
            return self._request(url, "read", depth, source)
        return self._request(url, "status" if bounds.is_inside(url) else "head", depth, source)

    def _second_request(self, target: Target) -> Request | None:
        """A GET that follows its redirects to the end, for a link that others' answers did not settle."""
        survey, outcome = self._survey, target.outcome
        assert outcome is not None
        purpose: _Purpose
        if outcome.is_doubtful or _verdicts.needs_a_get(outcome, survey.accept):
            url, purpose = target.url, "status"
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
            meta={"purpose": purpose, "depth": depth},
            refetch=again or bool(guesses(url)),  # the crawl could take it for another
            outside=self._bounds.external,
        )


async def _audited(page: Page) -> list[Note]:
    from ._audit import audit

    try:
        return await page.analyze(audit)
    except Exception as error:  # the page's links are still worth checking
        return [Note(page.url, None, "not_audited", f"the audit failed: {error}")]
