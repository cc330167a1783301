"""Each state of an entry in plain words, with what to do about it."""

from __future__ import annotations

from http import HTTPStatus
from typing import NamedTuple

from .._frontier import states
from .._frontier.protocol import Entry
from .._printable import counted
from .summary import advice_for_a_page


class Fate(NamedTuple):
    """What became of a URL."""

    outcome: str  # fetched, failed, skipped, pending or unknown
    reason: str
    remedy: str | None = None


CARRY_ON = "If the crawl has stopped, the same command carries on; a budget that ended it must be raised."
_RETRY = "--retry-failed fetches it again."

_SKIPS = {
    "depth": ("it is deeper than --max-depth", "Run the crawl again with a larger --max-depth."),
    "excluded": (
        "it matches an --exclude, or no --include",
        "Run the crawl again with other patterns, and it is judged again.",
    ),
    "invalid": ("it is not an http or https URL", "Mend the link or the request that names it."),
    "max_pages_per_host": (
        "its host had spent its page budget",
        "Run the crawl again with a larger --max-pages-per-host.",
    ),
    "nofollow": (
        "every link to it is marked nofollow, or is on a page that is",
        "Give it as a seed, or run the crawl again with --ignore-nofollow.",
    ),
    "purpose": (
        "its site refuses the crawl's --purpose, in robots.txt or in the response, so it gave no item",
        "`trio-crawl robots URL --purpose ...` shows the line, if robots.txt has it.",
    ),
    "robots": (
        "robots.txt disallows it",
        "`trio-crawl robots URL` shows the line. If the file has changed, --retry-failed asks again.",
    ),
    "scope": (
        "it is on another site than the seeds, or ruled out by --no-parent",
        "Run the crawl again with --allow-domain for its host, or without --no-parent.",
    ),
    "trap": (
        "it looks like a trap: it is overlong, or one of a line of URLs that grow from page to page",
        "Give it as a seed, which is always fetched.",
    ),
}
_ERRORS = {
    "blocked": "the site answered with a challenge or a demand for payment",
    "callback": "the spider's code raised an exception for it",
    "connect": "no connection could be made",
    "decode": "its body could not be decompressed",
    "dns": "its host's name could not be looked up",
    "file": "its file could not be saved",
    "lease": "work on it kept outlasting the worker's lease",
    "parked": "its host asked for a longer wait than --max-wait",
    "private": "it leads to a private address",
    "protocol": "the answer was malformed or cut short",
    "purpose": "its site refuses the crawl's --purpose",
    "redirect": "its redirects loop, are too many, or lead to no usable URL",
    "render": "the browser could not render it",
    "robots": "robots.txt disallows it, or could not be had",
    "timeout": "no whole answer came in time",
    "tls": "the TLS handshake failed, or the certificate was refused",
    "too_large": "it is over a limit on size",
}
_SITEMAPS = {
    states.SITEMAP: Fate("fetched", "it was read to find the site's pages, and gives no record"),
    states.UNREAD: Fate("failed", "it was tried as a sitemap, and could not be had or read", _RETRY),
    states.UNASKED: Fate(
        "pending",
        "it is a sitemap past those that the page budget allows",
        "Run the crawl again with a larger --max-pages.",
    ),
    states.UNTRIED: Fate(
        "skipped",
        "it is a guess at a sitemap, and its host had spent its page budget",
        _SKIPS["max_pages_per_host"][1],
    ),
}


def fate_of(entry: Entry) -> Fate:
    """For a redirect's target, only what its own entry shows."""
    state, detail = entry.state, states.detail(entry.state)
    if states.is_skip(state):
        reason, remedy = _SKIPS.get(detail, ("it was set aside", None))
        return Fate("skipped", f"{reason} ({detail})", remedy)
    if states.is_error(state):
        reason = _ERRORS.get(detail, "the request ended in an error")
        return Fate("failed", f"{reason} ({detail})", " ".join([*advice_for_a_page(detail), _RETRY]))
    if states.is_page(state):
        return _answered(int(detail))
    if state in states.IN_HAND:
        return Fate("pending", _progress(entry), CARRY_ON)
    return _SITEMAPS.get(state, Fate("unknown", "a redirect led to it"))


def _answered(status: int) -> Fate:
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    answer = f"the server answered {status}{phrase}"
    if status >= 400:
        return Fate("failed", answer, " ".join([*advice_for_a_page(str(status)), _RETRY]))
    if status == 304:
        return Fate("fetched", f"{answer}, so it is as it was last read")
    if status >= 300:
        answer += ", and its target was skipped or is a page in its own right"
        return Fate("fetched", answer, "Its record's `location` is the target to ask about.")
    return Fate("fetched", answer)


def _progress(entry: Entry) -> str:
    reason = "a worker holds it" if entry.state == states.LEASED else "it waits its turn"
    if (attempt := entry.attempt) is None:
        return reason
    if attempt.chain:
        reason += f", and has redirected to {attempt.url}"
    if attempt.retries:
        reason += f", after {counted(attempt.retries, 'failed attempt')}"
    return reason
