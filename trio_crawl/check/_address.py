"""The address that a site was built for, if the check was not told it."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from .._web import urls
from .._web.sitemaps import read_sitemap
from ._folder import Folder
from ._report import LinkReport
from ._survey import Survey

_ANY_SITE = "https://your-site.example"
_SAMPLE = 200  # URLs are enough to agree on an address
_MOST_SLASHES = 8  # in an address


def base_url_hint(survey: Survey, report: LinkReport) -> str | None:
    """What to tell a user whose site's own links were taken for outside ones, or looked for in vain."""
    folder = survey.bounds.folder
    named = _commonest(_named_by_pages(survey))
    if folder is None:
        if named is None or survey.bounds.is_inside(named) or not _is_linked(survey, named, lambda url: True):
            return None
        return (
            f"The pages give their address as {named}, so links to it counted as outside ones. "
            f"To check them against this build, give its folder and --base-url {shlex.quote(named)}"
        )
    named = named or _commonest(_named_by_sitemap(folder))
    broken = [urls.resolve(finding.url, folder.base) for finding in report.broken if finding.status == 404]
    missing = [urls.bare(url) for url in broken if url and folder.holds(url)]
    if named is not None and named != folder.base:
        if folder.shown(named) != named:
            return _built_for(named, folder)
        lost = set(missing)
        # A version of a manual may well name another as its canonical one.
        if not folder.has_address or _is_linked(
            survey, named, lambda url: url in lost or not folder.holds(url)
        ):
            option = f"--base-url {shlex.quote(named)}"
            return f"The site gives its address as {named}. To check links to it, use {option}"
    return _built_for(below, folder) if (below := _sub_path(missing, folder)) else None


def _built_for(base: str, folder: Folder) -> str:
    path = urls.split(base)[2]
    hint = f"The site seems to be built for the path {path}. If so, use --base-url "
    if folder.shown(base) == base:
        return hint + shlex.quote(base)
    return f"{hint}{shlex.quote(_ANY_SITE + path)} with your own host."


def _commonest(bases: Iterable[str]) -> str | None:
    votes = Counter(bases)
    return min(votes, key=lambda base: (-votes[base], len(base), base), default=None)


def _is_linked(survey: Survey, base: str, is_amiss: Callable[[str], bool]) -> bool:
    links = (link for content in survey.contents.values() for link in content.links or ())
    return any(link.kind != "related" and link.url.startswith(base) and is_amiss(link.url) for link in links)


def _cuts(url: str) -> Iterator[tuple[str, str]]:
    """Each way to read a URL as a base and a path below it, the shortest base first."""
    origin, _, target = urls.split(url)
    names = target.partition("?")[0].split("/")[1:]
    for at in range(min(len(names), _MOST_SLASHES)):
        yield "/".join([origin, *names[:at], ""]), "/".join(names[at:])


def _page_name(path: str) -> str:
    """The same for `a/index.html`, `a.html`, `a/` and `a`."""
    name = f"/{unquote(path)}".removesuffix(".html").removesuffix(".htm").removesuffix(".xhtml")
    return name.removesuffix("/index").strip("/")


def _named_by_pages(survey: Survey) -> Iterator[str]:
    """A page's own address, less its place in the site, is the site's."""
    folder = survey.bounds.folder
    for content in survey.contents.values():
        if content.address is not None:
            place = urls.split(content.url)[2][1:] if folder is None else content.url[len(folder.base) :]
            name = _page_name(place.partition("?")[0])
            bases = [base for base, rest in _cuts(content.address) if _page_name(rest) == name]
            if not (bases or name or content.address.endswith((".html", ".htm"))):
                bases = [content.address.partition("?")[0] + "/"]  # a home page with no last slash
            yield from bases[:1]


def _named_by_sitemap(folder: Folder) -> Iterator[str]:
    for name in ("sitemap.xml", "sitemap.xml.gz", "sitemap_index.xml", "sitemap-index.xml"):
        sitemap = read_sitemap(folder.content_of(name), False)
        for url in urls.resolve_all([*sitemap.sitemaps, *sitemap.urls][:_SAMPLE], folder.base):
            yield from [base for base, rest in _cuts(url) if _has(folder, rest)][:1]


def _sub_path(missing: list[str], folder: Folder) -> str | None:
    """The base at which at least half of the missing files would be found."""
    sample = missing[:_SAMPLE]
    found = [
        (base, rest)
        for url in sample
        for base, rest in _cuts(url)
        if len(base) > len(folder.base) and _has(folder, rest) and not folder.has(base[len(folder.base) :])
    ]
    best = _commonest(base for base, rest in found if rest)  # any missing folder could be the home page
    return best if 2 * sum(base == best for base, _ in found) >= len(sample) else None


def _has(folder: Folder, path: str) -> bool:
    return folder.has(path) or folder.has(f"{path}.html")
