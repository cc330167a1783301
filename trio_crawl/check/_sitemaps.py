"""Sitemaps in a check: where a site keeps them, and what they list, as links."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from .. import FetchError, Page, Response
from .._tasks import in_thread
from .._web import mime
from .._web.robots import RobotsTxt
from .._web.sitemaps import is_no_sitemap, is_xml_sitemap, read_sitemap, usual_places
from ._content import Content, links_to
from ._survey import Survey

# A `guess` is a usual place that nothing has named, so it is no fault if no sitemap is there.
Search = Literal["robots", "guess"]

_MOST_NESTING = 5
_TYPES = ("xml", "text/plain", "gzip", "octet-stream")


def may_be_sitemap(response: Response) -> bool:
    """By its first bytes, or before those have come by its type. A feed or a plain list counts."""
    if not response.body:
        return any(kind in (mime.media_type(response.headers) or "xml") for kind in _TYPES)
    if is_xml_sitemap(start := response.body[:4096]):
        return True
    return not mime.is_html(response.headers, start) and bool(read_sitemap(start, False).urls)


class Sitemaps:
    """Owns the search for the seeds' sitemaps. What it finds goes in the survey."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._tried: set[str] = set()
        self._naming: set[str] = set()  # the robots.txt files that name a sitemap
        self._levels: dict[str, int] = {}  # how many indexes lead to each

    def look_near(self, root: str, folder: str) -> None:
        """`root` has no last slash, and `folder` is a path below it."""
        robots, places = f"{root}/robots.txt", self._survey.sitemap_places
        guesses = places.setdefault(robots, {})
        if robots not in self._naming:
            usual = (root + path for path in usual_places(folder))
            guesses |= dict.fromkeys(filter(self._survey.bounds.reads_sitemap, usual))

    def places_to_try(self) -> Iterator[tuple[str, Search]]:
        """For an idle crawl: robots.txt first, and the next time the usual places if it named none."""
        for robots, guesses in self._survey.sitemap_places.items():
            if robots not in self._tried:
                self._tried.add(robots)
                yield robots, "robots"
                continue
            for url in [url for url in guesses if url not in self._tried]:
                self._tried.add(url)
                yield url, "guess"

    def read_robots(self, page: Page) -> None:
        named = links_to(RobotsTxt.parse(page.body).sitemaps, page.url, "sitemap")
        self._survey.named_sitemaps += [(page.url, link) for link in named]
        if any(link.is_valid and self._survey.bounds.reads_sitemap(link.url) for link in named):
            self._naming.add(page.meta["asked"])
            self._survey.sitemap_places[page.meta["asked"]].clear()

    async def read(self, page: Page) -> Content | None:
        """None if it is no sitemap, and was not said to be one."""
        asked, purpose = page.meta["asked"], page.meta["purpose"]
        sitemap = await in_thread(read_sitemap, page.body, False)
        if is_no_sitemap(sitemap, page.body):
            return Content(page.url, links=[], problem="it is no sitemap") if purpose == "sitemap" else None
        if purpose == "guess":
            self._survey.guessed_sitemaps.append(asked)
        try:
            pages = links_to(sitemap.urls, page.url, "listed")
            further = links_to(sitemap.sitemaps, page.url, "sitemap")
        except FetchError as error:
            return Content(page.url, links=[], problem=error.message)
        level, problem = self._levels.get(asked, 0) + 1, None
        if sitemap.truncated:
            problem = "the sitemap is past the limit of 50 MiB or 50,000 URLs"
        elif sitemap.cut:
            problem = "the sitemap breaks off before its end"
        elif further and level > _MOST_NESTING:
            further, problem = [], f"sitemap indexes are nested more than {_MOST_NESTING} deep"
        elif not (pages or further) and purpose == "seed":
            problem = "the sitemap lists nothing"
        for link in further:
            self._levels.setdefault(link.url, level)
        return Content(page.url, links=further + pages, problem=problem)
