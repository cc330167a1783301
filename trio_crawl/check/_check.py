"""One check, from its options to its report."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, Unpack

from .. import Budget, Crawl, Event, Http, Politeness, Report, Retry, Scope, open_crawl
from .._api.options import ClientKeywords
from .._foreign import require_trio
from .._model import is_parked
from .._policy import check_seconds
from .._web import urls
from ._baseline import load
from ._bounds import Bounds
from ._findings import report_of
from ._folder import Folder
from ._hints import hints_on
from ._known import compared
from ._middleware import Neighbours, Patience, revalidating, without_dead_ends
from ._report import LinkReport
from ._spider import LinkSpider
from ._survey import Survey

Target: TypeAlias = str | os.PathLike[str] | Iterable[str]

_Policy = TypeVar("_Policy")

_FILES = Politeness(delay=0, per_host=4, robots=False, nofollow=False, adaptive=False, per_server=None)


class CheckKeywords(ClientKeywords, total=False):
    """The only options that a check takes: `LinkCheck` refuses any other name."""

    base_url: str | None
    clean_urls: bool
    external: bool
    external_delay: float
    accept: Collection[int]
    audit: bool
    sitemaps: bool
    scope: Scope | None
    baseline: str | os.PathLike[str] | LinkReport | None
    budget: Budget


async def check_links(target: Target, **options: Unpack[CheckKeywords]) -> LinkReport:
    """Check the links of a site or of a folder of HTML files, and report each bad URL once.

        report = await check_links("https://docs.example/", accept=[403])
        for finding in report.broken:
            print(finding.url, finding.reason, [each.url for each in finding.referrers])

    It checks links, with their fragments, and images, media, scripts and styles. Those that lead outside
    are checked but not followed. A broken link is a finding, not an exception.

    Args:
        target: A URL, several URLs, or a folder, of which every HTML file is a seed. A URL may be a
            sitemap's.
        base_url: A folder's public address: links below it are files. With None, the default, the folder
            is the root of a site, and the report shows paths.
        clean_urls: Whether `/guide` finds a folder's `guide.html`. The default is False.
        external: Whether to check the links outside the scope. The default is True.
        external_delay: The seconds between requests to an outside host. The default is the delay of
            `politeness.outside`, or else 1.
        accept: Statuses that count as working, except for a seed. There are none by default.
        audit: Whether to add `warnings` about the pages and their links. The default is False.
        sitemaps: Whether to find the site's sitemaps and check what they list too. The default is False.
        politeness: For the site itself, as in `open_crawl`, except that nofollow links are checked too.
            Unless it has an `outside`, other hosts get one request at a time, under their robots.txt.
        scope: What is inside. A URL that `exclude` matches is neither requested nor listed, and one that
            `include` misses or `no_parent` rules out is an outside link. By default it is the seeds'
            sites, or the folder.
        baseline: An earlier report, or the path of one in JSON. Its `broken` and `known` URLs are listed
            as `known` or `mended`, and not as `broken`. There is none by default.
        budget: When to give up, by default never. Its `pages` and `items` both count each URL requested.

    `retry`, `http`, `concurrency`, `processes`, `fetcher`, `middleware`, `render`, `on_event`, `wall_clock`
    and `random_seed` are as in `open_crawl`, with the same defaults. `parser` has no effect, and
    "html5lib" logs a warning.

    Raises:
        ValueError: If the target is neither a URL nor a folder with HTML, or an option's value is unusable,
            as a damaged baseline is.
        TypeError: If an option is unknown, or it or the target is of the wrong type.
    """
    require_trio("check.check_links", "`await asyncio.to_thread(trio.run, lambda: check_links(...))`")
    check = LinkCheck(target, **options)
    await check.run()
    return check.report()


class LinkCheck:
    """It has a report even if its run was cancelled."""

    def __init__(self, target: Target, **keywords: Unpack[CheckKeywords]) -> None:
        options: dict[str, Any] = dict(keywords)
        if unknown := options.keys() - CheckKeywords.__annotations__.keys():
            raise TypeError(f"a link check has no option {min(unknown)!r}")
        if options.get("parser") == "html5lib":
            logging.getLogger("trio_crawl").warning("a link check ignores parser='html5lib'")
        self._scope = _taken(options, "scope", Scope)
        self._http = _taken(options, "http", Http)
        budget = _taken(options, "budget", Budget)
        pages = min((n for n in (budget.pages, budget.items) if n is not None), default=None)
        self._budget = replace(budget, pages=pages, items=None)  # a URL's verdict is its item
        self._politeness = _for_checking(
            _taken(options, "politeness", Politeness), options.pop("external_delay", None)
        )
        accept = _checked_statuses(options.pop("accept", ()))
        retry = _taken(options, "retry", Retry)
        options["retry"] = replace(retry, statuses=frozenset(retry.statuses) - accept)
        self._audit = options.pop("audit", False)
        self._sitemaps = options.pop("sitemaps", False)
        self._on_event = options.pop("on_event", None)
        self._baseline = None if (earlier := options.pop("baseline", None)) is None else load(earlier)
        folder = _folder(
            target, options.pop("base_url", None), self._http.max_bytes, options.pop("clean_urls", False)
        )
        bounds = Bounds(self._scope, folder, external=options.pop("external", True))
        if folder is None:
            self._seeds = _seeds(target)
        elif not (pages_inside := list(filter(bounds.is_inside, folder.pages()))):
            raise ValueError("include and exclude leave no HTML file in the folder")
        else:
            self._seeds = pages_inside
        seeds = list(dict.fromkeys(map(urls.bare, self._seeds)))
        bounds.join(seeds)
        self._survey = Survey(seeds, bounds, accept)
        self._survey.renders_shells = options.get("render") in ("auto", "always")
        self.folder = folder
        self._options = options
        self._is_over = False
        self.seeds_shown = frozenset(map(bounds.shown, seeds))
        self.crawl: Crawl | None = None  # the latest

    async def run(self) -> None:
        survey, folder = self._survey, self._survey.bounds.folder
        patience = Patience(survey.bounds, self._politeness, survey.accept)
        middleware = [patience, without_dead_ends, *self._options.get("middleware", ())]
        if self._http.cache is not None:
            middleware.append(revalidating)
        web = {
            "middleware": middleware,
            "politeness": self._politeness,
            "http": replace(self._http, referer=False),  # the spider writes each, by its page's policy
            # The spider keeps to both itself. The crawl would not know the folder that a stub leads to.
            "scope": replace(self._scope, max_depth=None, no_parent=False),
        }
        if folder is None:
            assert self._politeness.outside is not None
            middleware.insert(2, Neighbours(survey.bounds, self._politeness.outside.delay))
            await self._crawl(lambda url: True, self._seeds, budget=self._budget, **web)
        else:
            spent = await self._crawl(
                folder.holds,
                self._seeds,
                fetcher=folder,
                politeness=_FILES,
                http=Http(max_bytes=self._http.max_bytes),
                scope=Scope(strip_params=self._scope.strip_params),
                budget=self._budget,
            )
            if survey.bounds.external and spent.stop_reason == "finished":
                # With no seeds, every host is an outside one, and none is trusted.
                web["scope"] = Scope(exclude=self._scope.exclude, strip_params=self._scope.strip_params)
                await self._crawl(
                    lambda url: not folder.holds(url), [], budget=_left(self._budget, spent), **web
                )
        self._is_over = True

    async def _crawl(self, serves: Callable[[str], bool], seeds: list[str], **options: Any) -> Report:
        is_web = self.folder is None or (
            self.folder.has_address and options.get("fetcher") is not self.folder
        )
        referer = is_web and _wants_referers(self._http)
        spider = LinkSpider(self._survey, serves, audit=self._audit, referer=referer, sitemaps=self._sitemaps)
        spider.start_urls = [spider.seed(url) for url in seeds]  # type: ignore[misc]
        async with open_crawl(
            spider, refresh=False, on_event=self._note, **self._options | options
        ) as self.crawl:
            return await self.crawl.wait()

    def _note(self, event: Event) -> None:
        self._survey.trails.note(event)
        if self._on_event is not None:
            self._on_event(event)

    def report(self) -> LinkReport:
        last = Report() if self.crawl is None else self.crawl.report
        reason: str = last.stop_reason if self._is_over else "interrupted"
        parked = {
            name: str(host["problem"]) for name, host in last.hosts.items() if is_parked(host["problem"])
        }
        if reason == "parked" and not self._has_inside_work_on(parked):
            reason = "finished"  # a stranger's long pause hides none of our links
        budget = "max_duration" if self._budget.pages is None else "max_pages"
        has_budget = self._budget.pages is not None or self._budget.seconds is not None
        report = report_of(self._survey, reason, parked, budget if has_budget else "stopped")
        return report if self._baseline is None else compared(report, self._baseline, self._survey)

    def hints(self, report: LinkReport) -> list[str]:
        return list(hints_on(self._survey, report, wanted_sitemaps=self._sitemaps))

    def _has_inside_work_on(self, hosts: Collection[str]) -> bool:
        ends = (target.outcome.url for target in self._survey.targets() if target.outcome is not None)
        bounds = self._survey.bounds
        return bounds.folder is None and any(
            urls.split(url)[1] in hosts and bounds.is_inside(url) for url in ends
        )


def _taken(options: dict[str, Any], name: str, kind: type[_Policy]) -> _Policy:
    if not isinstance(value := options.pop(name, None) or kind(), kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {value!r}")
    return value


def _for_checking(given: Politeness, external_delay: float | None) -> Politeness:
    """nofollow links are checked too. Haste, or ignoring robots.txt, is for one's own site only."""
    outside = given.outside or Politeness(
        jitter=given.jitter, max_wait=given.max_wait, per_server=given.per_server, bandwidth=given.bandwidth
    )
    if external_delay is not None:
        check_seconds("external_delay", external_delay)
        outside = replace(outside, delay=external_delay)
    hosts = {name: replace(policy, nofollow=False) for name, policy in given.hosts.items()}
    outside = replace(outside, nofollow=False, adaptive=False)  # a dead link is no outage to wait for
    return replace(given, nofollow=False, hosts=hosts, outside=outside)


def _wants_referers(http: Http) -> bool:
    """Not if the user has turned them off, or has given one of their own."""
    return http.referer and "referer" not in map(str.lower, [*http.headers, *http.secret_headers])


def _checked_statuses(accept: Collection[int]) -> frozenset[int]:
    if not isinstance(accept, Iterable) or not all(isinstance(s, int) and 100 <= s <= 999 for s in accept):
        raise ValueError(f"accept must list HTTP statuses, not {accept!r}")
    return frozenset(accept)


def _folder(target: Target, base_url: str | None, max_bytes: int, clean_urls: bool) -> Folder | None:
    if isinstance(target, str | os.PathLike) and os.path.isdir(target):
        return Folder(target, base_url, max_bytes, clean_urls)
    if isinstance(target, str | os.PathLike) and os.path.exists(target):
        raise ValueError(f"{os.fspath(target)} is a file; give the folder that holds the site")
    # A mistyped folder must not be looked up as a host.
    is_path = isinstance(target, str) and re.match(r"(?!localhost\b)[^.:/]*(/|$)|[.~]", target)
    if is_path or isinstance(target, os.PathLike):
        raise ValueError(f"there is no folder {str(target)!r}; a URL begins with http:// or https://")
    if base_url is not None:
        raise ValueError("a base URL is for a folder, and the target is none")
    if clean_urls:
        raise ValueError("clean URLs are for a folder, and the target is none")
    return None


def _seeds(target: Target) -> list[str]:
    typed = list(target) if isinstance(target, Iterable) and not isinstance(target, str) else [target]
    if not all(isinstance(url, str) for url in typed):
        raise TypeError(f"the target must be a URL, an iterable of URLs or a folder, not {target!r}")
    if not typed:
        raise ValueError("there is no URL to check")
    return [urls.parse_seed(str(url)) for url in typed]


def _left(budget: Budget, spent: Report) -> Budget:
    return replace(
        budget,
        pages=budget.pages and max(0, budget.pages - spent.pages),
        errors=budget.errors and max(0, budget.errors - sum(spent.errors.values())),
        seconds=budget.seconds and max(0, budget.seconds - spent.seconds),
    )
