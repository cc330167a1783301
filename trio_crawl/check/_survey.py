"""All that a check has learnt so far, and the links that follow from it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ._bounds import Bounds
from ._content import Content, Link
from ._report import Note
from ._trails import Outcome, Trails
from ._verdicts import fragment_at_the_end, has_anchor, has_arrived

if TYPE_CHECKING:
    from ._audit import Audit
    from ._symbols import Symbols

Mention = tuple[str, Link]  # the page, and the link on it

MOST_STUBS = 10  # in a row


@dataclass(slots=True)
class Target:
    """A URL as it was linked."""

    url: str
    depth: int
    outcome: Outcome | None  # None if it is no valid URL
    mentions: defaultdict[str, list[Mention]] = field(
        default_factory=lambda: defaultdict(list)
    )  # by fragment
    is_sitemap: bool = False  # it is to be read as one

    def is_symbol(self, fragment: str) -> bool:
        return bool(fragment) and any(link.kind == "symbol" for _, link in self.mentions[fragment])

    @property
    def first_mention(self) -> Mention | None:
        return next((each[0] for each in self.mentions.values()), None)


class Landing(NamedTuple):
    """Where a link's fragment is to be looked for."""

    anchor: str  # empty if any page will do
    outcome: Outcome
    stub: Mention | None = None  # the last one on the way
    is_endless: bool = False


class Survey:
    """Owns what was answered and what was read, and no verdict: `targets` works the links out afresh."""

    def __init__(self, seeds: list[str], bounds: Bounds, accept: Collection[int]) -> None:
        self.seeds = seeds
        self.bounds = bounds
        self.accept = accept
        self.trails = Trails(bounds.identity)
        self.contents: dict[str, Content] = {}  # by identity
        self.symbols: dict[str, Symbols] = {}  # by identity
        self.named_sitemaps: list[Mention] = []  # in robots.txt
        self.guessed_sitemaps: list[str] = []
        self.sitemap_places: dict[str, dict[str, None]] = {}  # the guesses, by their site's robots.txt
        self.left_alone: set[str] = set()  # URLs that were out of bounds when they were met
        self.renders_shells = False  # if so, a page that is still empty is known to be
        # For an audit only:
        self.warnings: list[Note] = []
        self.audits: dict[str, Audit] = {}  # by URL
        self.web_pages: set[str] = set()  # the identities that answered with HTML

    def looks_for_sitemaps(self) -> set[str]:
        """Every URL that the search for them needs, whether or not it has been asked for yet."""
        return set(self.sitemap_places).union(*self.sitemap_places.values())

    def has_sitemaps(self) -> bool:
        links = (link for content in self.contents.values() for link in content.links or ())
        is_found = bool(self.named_sitemaps or self.guessed_sitemaps)
        return is_found or any(link.kind in ("listed", "sitemap") for link in links)

    def way_out(self, outcome: Outcome) -> str | None:
        """Where a stub leads out of the scope, if no page but stubs has been read inside it."""
        if self.bounds.folder is not None or (content := self.content_at(outcome)) is None:
            return None
        if content.moved_to is None or any(each.is_page_of_the_site for each in self.contents.values()):
            return None
        for _ in range(MOST_STUBS):
            if content is None or content.moved_to is None:
                break
            outcome = self.trails.follow(content.moved_to.url)
            if not self.bounds.is_inside(outcome.url):
                return outcome.url
            content = self.content_at(outcome)
        return None

    def content_at(self, outcome: Outcome) -> Content | None:
        """What was read at the end of a link. None if it has not been read, or did not arrive."""
        if outcome.failure is not None and has_arrived(outcome):
            return Content(outcome.url, links=[], problem=outcome.failure.message)
        return self.contents.get(self.bounds.identity(outcome.url)) if has_arrived(outcome) else None

    def anchor_sought(self, fragment: str, outcome: Outcome) -> str:
        """An outside page is not read for the sake of a fragment that only its own redirect added."""
        if fragment or (outcome.redirects and self.bounds.is_inside(outcome.url)):
            return fragment_at_the_end(fragment, outcome)
        return ""

    def landing(self, fragment: str, outcome: Outcome) -> Landing:
        """Past the redirects, and past the stubs that stand in for them."""
        anchor, stub = self.anchor_sought(fragment, outcome), None
        for _ in range(MOST_STUBS + 1):
            content = self.content_at(outcome) if anchor else None
            if (
                content is None
                or not (link := content.moved_to)
                or has_anchor(anchor, content.anchors or frozenset())
            ):
                return Landing(anchor, outcome, stub)
            outcome, stub = self.trails.follow(link.url), (content.url, link)
            anchor = fragment_at_the_end(link.fragment or anchor, outcome)
        return Landing(anchor, outcome, stub, is_endless=True)

    def targets(self) -> list[Target]:
        """Every link from the seeds on, breadth first, so that the order of the answers does not matter."""
        bounds = self.bounds
        targets: dict[str, Target | None] = {
            url: Target(url, 0, self.trails.follow(url)) for url in self.seeds
        }
        for url in self.guessed_sitemaps:
            targets.setdefault(url, Target(url, 0, self.trails.follow(url), is_sitemap=True))
        for page, link in self.named_sitemaps:
            if (target := targets.setdefault(link.url, self._target(link, 1))) is not None:
                target.mentions[""].append((page, link))
        waiting = deque(filter(None, targets.values()))
        read: set[str] = set()
        while waiting:
            source = waiting.popleft()
            content = None if source.outcome is None else self.content_at(source.outcome)
            if content is None or content.url in read or bounds.is_too_deep(source.depth):
                continue
            read.add(content.url)
            for link in content.links or ():
                url = link.url
                if url not in targets or (link.kind == "sitemap" and not _is_root(targets[url])):
                    earlier = targets.get(url)
                    targets[url] = target = self._target(link, source.depth + 1)
                    if target is not None:
                        if earlier is not None:  # a page links to the sitemap too
                            target.mentions = earlier.mentions
                        (waiting.appendleft if target.is_sitemap else waiting.append)(target)
                if (target := targets[url]) is not None:
                    target.mentions[link.fragment].append((content.url, link))
        found = list(filter(None, targets.values()))
        for target in found if bounds.has_exclusions else ():
            for fragment in [f for f in target.mentions if f and bounds.is_excluded(f"{target.url}#{f}")]:
                target.mentions[""] += target.mentions.pop(fragment)
        return found

    def _target(self, link: Link, depth: int) -> Target | None:
        if not link.is_valid:
            return None if self.bounds.is_excluded(link.url) else Target(link.url, depth, None)
        if link.kind == "sitemap" and self.bounds.reads_sitemap(link.url):  # it stands for a seed
            return Target(link.url, 0, self.trails.follow(link.url), is_sitemap=True)
        if self.bounds.is_checked(link.url):
            return Target(link.url, depth, self.trails.follow(link.url))
        self.left_alone.add(link.url)
        return None


def _is_root(target: Target | None) -> bool:
    return target is not None and target.depth == 0
