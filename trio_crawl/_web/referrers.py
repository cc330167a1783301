"""The `Referer` header, by the policy that browsers default to: strict-origin-when-cross-origin."""

from __future__ import annotations

from . import urls

_LONGEST = 4096  # as the Referrer Policy standard has it


def referer_for(source_url: str, target_url: str) -> str | None:
    """P10: what a request for `target_url` may tell of the page `source_url` that led to it.

    That is all of it but credentials and fragment within its origin, only the origin elsewhere, and nothing
    from https to http. It is None too if either is no http or https URL.
    """
    source, target = urls.resolve_quickly(source_url), urls.resolve_quickly(target_url)
    return None if source is None or target is None else _between(urls.bare(source), urls.bare(target))


def referer_after(source: str, redirected: tuple[str, ...], target: str) -> str | None:
    """The same for bare URLs, at the end of some redirects. What one of them cut stays cut."""
    referer: str | None = source
    for url in redirected:
        referer = referer and _between(referer, url)
    return referer and _between(referer, target)


def _between(source: str, target: str) -> str | None:
    root = source[: source.index("/", 8) + 1]
    if target.startswith(root):
        return source if len(source) <= _LONGEST else root
    return None if root.startswith("https:") and not target.startswith("https:") else root
