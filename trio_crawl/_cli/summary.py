"""What a crawl says as it ends, and its exit code."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace

from .._api.options import StrPath
from .._api.report import Report
from .._fetch.stats import Stats
from .._model import is_parked, is_slowed
from .._printable import counted

_MOST_HOSTS = 5
_MOST_CAUSES = 3
_ENDED_EARLY = ("parked", "max_errors")

_PARKED = (
    "With --state, the same command carries on later. A longer --max-wait waits out a pause or an outage."
)

_SKIPS = {
    "depth": "deeper than --max-depth",
    "excluded": "ruled out by --include or --exclude",
    "invalid": "not http or https URLs",
    "max_pages_per_host": "past --max-pages-per-host",
    "nofollow": "marked nofollow; --ignore-nofollow follows them",
    "purpose": "refused by their site for this --purpose",
    "robots": "disallowed by robots.txt",
    "scope": "on other sites; --allow-domain takes one in",
    "trap": "URLs that grow from page to page, or are overlong; -v lists them, and a seed is always fetched",
}
_ADVICE = {
    "dns": "Check the spelling of the name, and your network.",
    "connect": "Check that the server is up, and the port and scheme; a bare name means https://.",
    "tls": "If a certificate is not trusted, set SSL_CERT_FILE to its authority; --insecure skips the check.",
    "timeout": "A longer --timeout may help.",
    "protocol": "Check the scheme and the port.",
    "too_large": "--max-bytes raises the limit on a page, and a crawl's --max-file-bytes that on a download.",
    "file": "Each error's message says why. Move away what is at the file's path, or use another folder.",
    "private": "If you trust the site, use --allow-private.",
    "redirect": "-v shows each hop.",
    "blocked": "The site keeps crawlers out with a challenge or a paywall; ask its operator for access.",
    "lease": "Raise --lease, or keep the spider from blocking the event loop.",
    "callback": "The mistake is in the spider; the run that met it printed its traceback.",
    "decode": "The server's compression is broken; -H 'Accept-Encoding: identity' asks for none.",
    "render": "Each error's message says why; a longer --timeout helps a slow page.",
    "parked": "Try later, or with a longer --max-wait.",
    "robots": "`trio-crawl robots URL` shows why. For a site that you run, there is --ignore-robots.",
    "purpose": "The site refuses this use. `trio-crawl robots URL --purpose ...` shows the line.",
    "401": "Credentials can be sent with -H 'Authorization: ...'.",
    "403": "The site may want a login, or a --user-agent that says who you are.",
    "404": "Check the address.",
    "429": "The site is rate-limiting; try later, with a longer --delay.",
    "3xx": "-v shows each hop, and a record's `location` a redirect that was not followed.",
    "4xx": "The server refuses these requests; -v lists them, and --exclude leaves them out.",
    "5xx": "The server is failing; try later, or with more --retries.",
}
# Where some pages worked, the seed is not what is wrong.
_ADVICE_FOR_LINKS = _ADVICE | {
    "404": "Links lead to missing pages; `trio-crawl check` shows from where, and --exclude leaves them out.",
    "connect": "The server refuses connections; try later, with a longer --delay.",
    "protocol": "The server's answers are malformed or cut short; try a longer --delay, or more --retries.",
}
_RETRY = "With --state, --retry-failed fetches the failed pages again."


def advice_for(kind: str) -> list[str]:
    return [_ADVICE[kind]] if kind in _ADVICE else []


def advice_for_a_page(cause: str) -> list[str]:
    """For one page's kind of error, or its status."""
    cause = _cause(cause) if cause.isdigit() else cause
    return [_ADVICE_FOR_LINKS[cause]] if cause in _ADVICE_FOR_LINKS else []


def got_nothing(report: Report) -> bool:
    """No seed gave a 2xx page, and not merely because a budget ended the run first."""
    tried = report.pages > 0 or report.stop_reason == "finished"
    return tried and not any(status.startswith("2") for status in report.statuses)


def _only_raised(report: Report, has_raised: bool) -> bool:
    """Callbacks raised, and no run of this crawl has produced an item.

    `has_raised` is of this run. It covers a `failed` that raises for a page which has another error.
    """
    return (has_raised or "callback" in report.errors) and not (report.items or report.changes.get("same"))


def exit_code(report: Report, mishandled: int, has_raised: bool = False) -> int:
    """`mishandled` counts the 2xx pages whose callback raised."""
    if report.stop_reason in _ENDED_EARLY:
        return 4
    return int(_only_raised(report, has_raised) or (got_nothing(report) and not mishandled))


def is_unanswered(report: Report, stats: Stats) -> bool:
    """Of a round. A budget that ended it before any page is not to blame."""
    tried = report.pages > 0 or report.stop_reason in ("finished", *_ENDED_EARLY)
    return tried and not stats.seed_answers and report.stop_reason != "interrupted"


def unanswered(stats: Stats) -> str:
    outputs = "" if stats.answers else ", and the outputs were left as they were"
    return f"No seed answered in this round, so no page that it missed counts as gone{outputs}."


def resumption(report: Report) -> list[str]:
    queued, seen = report.recovered["queued"], report.recovered["seen"]
    items = counted(report.items, "change" if report.changes else "item")
    if queued or (seen and report.changes):
        return [f"resuming: recovered {counted(queued, 'queued URL')} of {seen:,} seen, and {items}"]
    if seen:
        return [f"the state's crawl is already finished ({seen:,} URLs seen); only new seeds are fetched"]
    return []


def totals(report: Report, *, no_parent: bool = False) -> list[str]:
    meanings = _SKIPS | {"scope": "on other sites, or ruled out by --no-parent"} if no_parent else _SKIPS
    lines = str(replace(report, skipped={})).splitlines()
    lines += [f"  skipped {count:,} ({why}): {meanings[why]}" for why, count in report.skipped.items()]
    if not got_nothing(report):  # or else `problems` gives the advice
        lines += _remedies(report)
    hosts = report.hosts.items()
    return lines + _few(
        [f"  {name}: {host['problem']}" for name, host in hosts if is_slowed(host["problem"])]
    )


def files(stats: Stats, folder: StrPath | None) -> list[str]:
    """`folder` is that of `--download`. A spider chooses its own."""
    saved = f"  saved {counted(int(stats.files), 'file')}"
    return [saved] * bool(stats.files) if folder is None else [f"{saved} in {os.fspath(folder)}"]


def _remedies(report: Report) -> list[str]:
    """What to try if most pages failed, for the commonest causes, or if any was blocked or limited."""
    causes = Counter(report.errors)
    for status, count in report.statuses.items():
        if int(status) >= 400:
            causes[_cause(status)] += count
    if 2 * causes.total() <= report.pages:
        is_blocked = "blocked" in causes and report.stop_reason != "parked"
        lines = [f"  blocked: {_ADVICE['blocked']}"] if is_blocked else []
        lines += [f"  too_large: {_ADVICE['too_large']}"] * ("too_large" in causes)
        return lines + [f"  429: {_ADVICE['429']} {_RETRY}"] * ("429" in causes)
    shown = [cause for cause, _ in causes.most_common(_MOST_CAUSES) if cause != "file"]  # see `problems`
    shown += ["blocked"] * ("blocked" in causes)
    return [
        f"  most pages failed ({causes.total():,} of {report.pages:,}). {_RETRY}",
        *(f"  {cause}: {_ADVICE_FOR_LINKS.get(cause, '-v lists them.')}" for cause in dict.fromkeys(shown)),
    ]


def _cause(status: str) -> str:
    return status if status in _ADVICE else f"{status[0]}xx"


def problems(report: Report, has_raised: bool = False) -> list[str]:
    """Why the crawl got nothing or ended early, and what to try."""
    lines = _fetching_problems(report)
    if unsaved := report.errors.get("file"):  # which is the user's to mend, however few they are
        lines = [line for line in lines if line != _ADVICE["file"]]
        lines.append(f"{counted(unsaved, 'download')} could not be saved. {_ADVICE['file']}")
    if not _only_raised(report, has_raised) or report.stop_reason in ("interrupted", "error"):
        return lines
    raised = ["The spider's callbacks raised, and it produced no item.", _RETRY, _ADVICE["callback"]]
    return [line for line in lines if line not in raised] + raised


def _fetching_problems(report: Report) -> list[str]:
    is_shown = is_parked if report.stop_reason == "parked" else _is_trouble
    known = [
        f"  {name}: {host['problem']}" for name, host in report.hosts.items() if is_shown(host["problem"])
    ]
    if report.stop_reason == "parked":
        return ["Work is left on parked hosts.", *_few(known), _PARKED]
    if report.stop_reason == "max_errors":
        return ["The crawl stopped at --max-errors.", *_few(known)]
    if report.stop_reason in ("interrupted", "error") or not got_nothing(report):
        return []
    statuses = map(_cause, report.statuses)
    causes = dict.fromkeys([*report.errors, *statuses, *report.skipped])
    advice = [_ADVICE[cause] for cause in causes if cause in _ADVICE]
    unexplained = [f"  the server answered {status}" for status in report.statuses]
    return ["No seed gave a usable page.", *_few(known or unexplained), *advice]


def _is_trouble(problem: str | None) -> bool:
    return bool(problem) and not is_slowed(problem)


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_HOSTS
    return lines[:_MOST_HOSTS] + ([f"  and {more:,} more hosts; --report lists them all"] if more > 0 else [])
