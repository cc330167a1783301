"""`trio-crawl why`."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import partial

from .._frontier.opening import open_reader
from .._frontier.protocol import AS_REQUISITE, SECOND_VISIT, WITHHELD, Entry, StateReader
from .._frontier.states import ERROR, HOP, IN_HAND, LANDED, LEASED, SITEMAP, STARTED, is_error, is_page
from .._model import is_parked, is_slowed
from .._printable import printable
from .._web import urls
from .fates import CARRY_ON, Fate, fate_of
from .stored import page_redirected_by, require_state
from .terminal import Terminal

_MOST_ENTRIES = 10  # of one URL, which a spider may ask for in any number of ways
_MOST_LINKS = 50
_MOST_SUGGESTIONS = 5


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="it is not requested; a bare example.com means https, or else http")
    add(
        "--state", required=True, metavar="DIR|redis://...", help="the state of a crawl, which may be running"
    )


async def run(arguments: Namespace, terminal: Terminal) -> int:
    url = urls.bare(urls.parse_seed(arguments.url))
    has_scheme = arguments.url.strip().lower().startswith(("http://", "https://"))
    require_state(arguments.state)
    async with open_reader(arguments.state) as state:
        entries = await _entries_of(state, url)
        if not entries and not has_scheme:
            entries = await _entries_of(state, _other_scheme(url))
        answers = [await _explain(state, entry, arguments.state) for entry in entries]
        answers = answers or [await _unseen(state, url)]
        answers.sort(key=lambda answer: not answer[0])
        lines = [line for _, answer in answers for line in answer]
        if state.round is not None:
            lines.append(f"This is round {state.round:,} of a state that is refreshed.")
    print("\n".join(map(printable, lines)))
    return 0 if answers[0][0] else 1


# Finding a URL


def _keys(url: str) -> list[str]:
    return list(dict.fromkeys(urls.identity(url, strip) for strip in (frozenset(), urls.TRACKING_PARAMS)))


def _other_scheme(url: str) -> str:
    """It may have another default port, so it is resolved again."""
    scheme, _, rest = url.partition(":")
    return urls.resolve(f"{'http' if scheme == 'https' else 'https'}:{rest}") or url


async def _by_key(state: StateReader, url: str) -> list[Entry]:
    roles = "", AS_REQUISITE, SECOND_VISIT, WITHHELD
    found = await state.get([key + role for key in _keys(url) for role in roles])
    return sorted((entry for entry in found if not _is_twin(entry)), key=lambda entry: entry.key)


def _is_twin(entry: Entry) -> bool:
    """Whether it only says that its URL was fetched in the other role, as a page or as a requisite."""
    page = entry.source.referrer or ""
    return entry.state == LANDED and entry.is_requisite != page.endswith(AS_REQUISITE)


def _at_its_address(state: StateReader, url: str) -> AsyncGenerator[list[Entry], None]:
    return state.at_address(_keys(url)[-1].partition("?")[0])


async def _entries_of(state: StateReader, url: str) -> list[Entry]:
    """Only a search finds a POST, a download, or a URL whose key lacks the crawl's own `strip_params`."""
    found = await _by_key(state, url)
    if any(fate_of(entry).outcome == "fetched" or entry.state == LANDED for entry in found):
        return found
    known, key = {entry.key for entry in found}, _keys(url)[-1]

    def is_another(entry: Entry) -> bool:
        return entry.key not in known and not _is_twin(entry) and _keys(entry.url)[-1] == key

    found += await _first(_at_its_address(state, url), is_another, _MOST_ENTRIES)
    return found or [e for e in await state.get([key.partition("?")[0]]) if _keys(e.url)[-1] == key]


async def _first(
    batches: AsyncGenerator[list[Entry], None], is_wanted: Callable[[Entry], bool], count: int = 1
) -> list[Entry]:
    found: list[Entry] = []
    async with aclosing(batches):
        async for entries in batches:
            found += filter(is_wanted, entries)
            if len(found) >= count:
                break
    return found[:count]


async def _unseen(state: StateReader, url: str) -> tuple[bool, list[str]]:
    reason = "no seed, sitemap or link that the crawl has read names it"
    remedy = (
        "Give it as a seed, or ask about a page that links to it. A page's images, styles and scripts "
        "need --requisites, and links that scripts add need --render."
    )
    if urls.split(url)[2] == "/robots.txt":
        reason = "a robots.txt is asked for before its site's pages, but a state keeps no entry for it"
        remedy = "`trio-crawl robots URL` shows what it says of a URL."
    for key in _keys(url):
        if (last := await state.last_round(key)) is not None:
            when = f"round {last:,}" if last else "the crawl before the rounds"
            reason = f"this round has not reached it, though {when} did"
            remedy = "Let the round finish. If nothing leads to it by then, it is gone."
    lines = [url, f"  not seen: {reason}", f"  what to do: {remedy}"]
    return False, lines + [f"  the state does have {other}" for other in await _similar(state, url)]


async def _similar(state: StateReader, url: str) -> list[str]:
    """With the other scheme, with or without `www.` or a last slash, or with another query."""
    origin, host, target = urls.split(url)
    path, mark, query = target.partition("?")
    slashed = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    origins = (origin, origin.replace(f"//{host}", f"//{urls.www_twin(host)}", 1))
    guesses = (urls.resolve(o + p) for o in origins for p in (target, slashed + mark + query, path))
    spellings = [each for guess in filter(None, guesses) for each in (guess, _other_scheme(guess))]
    found = await state.get([key for spelling in spellings for key in _keys(spelling)])
    found = found or await _first(_at_its_address(state, url), lambda entry: True, _MOST_SUGGESTIONS)
    return sorted({entry.url for entry in found})[:_MOST_SUGGESTIONS]


# Explaining an entry


async def _explain(state: StateReader, entry: Entry, address: str) -> tuple[bool, list[str]]:
    """Whether it was fetched, and the lines that say so."""
    fate = await _fate(state, entry, address)
    lines = [f"{fate.outcome}: {fate.reason}"]
    if is_page(entry.state):
        ends = await _first(state.in_states([LANDED]), partial(_is_end_of, entry))
        lines += [f"that was after it redirected to {end.url}" for end in ends]
    if fate.outcome in ("failed", "pending"):
        lines += await _host_trouble(state, entry)
    if fate.remedy is not None:
        lines.append(f"what to do: {fate.remedy}")
    lines += await _trail(state, entry)
    return fate.outcome == "fetched", [entry.url + _role(entry), *(f"  {line}" for line in lines)]


def _is_end_of(page: Entry, landed: Entry) -> bool:
    return landed.source.referrer == page.key and not _is_twin(landed)


def _role(entry: Entry) -> str:
    match entry.key.partition("#")[0].split(" ")[1:]:
        case _ if WITHHELD in entry.key and not is_page(entry.state):
            return " (its item)"
        case _ if entry.is_requisite:
            return " (as a requisite of a page)"
        case [*_, "file", _]:
            return " (as a download)"
        case [method, *_] if method.isupper():
            return f" (by {method})"
    return " (asked for again)" if "#" in entry.key else ""


async def _fate(state: StateReader, entry: Entry, address: str) -> Fate:
    if entry.state == LANDED:  # the page that ended here has the result
        for page in await state.get([entry.source.referrer or ""]):
            if page.state != LANDED:
                return fate_of(page)
    return await _fate_of_a_hop(state, entry, address) if entry.state == HOP else fate_of(entry)


async def _fate_of_a_hop(state: StateReader, hop: Entry, address: str) -> Fate:
    """A hop does not name its page. So it is told by the pages on their way, the failed and the records."""

    def is_heading_here(page: Entry) -> bool:
        return page.attempt is not None and page.attempt.key == hop.key

    def may_have_failed_here(page: Entry) -> bool:
        origin = page.host, page.source.referrer, page.source.seed or page.url
        return origin == (hop.host, hop.source.referrer, hop.source.seed)

    for page in await _first(state.in_states([STARTED, LEASED]), is_heading_here):
        return Fate("pending", f"{page.url} has redirected to it, and waits to go on", CARRY_ON)
    if not await _first(state.in_states([ERROR]), may_have_failed_here):
        return Fate("fetched", "a redirect led to it, and it redirected in turn")
    # Any link of the same page fits that test, so it names no culprit. A round's records are not in the log.
    if state.round is None and (first := await page_redirected_by(address, hop.url)):
        return Fate("fetched", f"a redirect led to it from {first}, and it redirected in turn")
    reason = "a redirect led to it, and the state does not keep whether it redirected in turn or failed"
    return Fate("unknown", reason, "`trio-crawl shell URL` shows how it answers now.")


async def _host_trouble(state: StateReader, entry: Entry) -> list[str]:
    if (host := await state.host(entry.host)) is None:
        return []
    # Any other problem is some page's error, so it says nothing of a URL that had none.
    may_be_cause = is_error(entry.state) or is_parked(host.problem) or is_slowed(host.problem)
    lines = [f"its host's last problem: {host.problem}"] if host.problem and may_be_cause else []
    if host.paused_until > time.time():
        with suppress(OverflowError, OSError, ValueError):  # a host may name any time
            until = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(host.paused_until))
            lines.append(f"its host gets no request before {until}")
    return lines


async def _trail(state: StateReader, entry: Entry) -> list[str]:
    """From the entry back to its seed."""
    lines: list[str] = []
    passed = {entry.key}
    while (referrer := entry.source.referrer) is not None and len(lines) < _MOST_LINKS:
        if entry.state == LANDED:
            found = await state.get([referrer])
        else:
            found = await _by_key(state, referrer) or await _entries_of(state, referrer)
        # Of a URL's entries, the one that was read is the one that led on.
        found = sorted((e for e in found if e.key not in passed), key=lambda e: not _was_read(e))
        lines.append(f"{_relation(entry, found[0] if found else None)} {found[0].url if found else referrer}")
        if not found:
            break
        passed.add((entry := found[0]).key)
    source = entry.source
    if source.referrer is None and source.seed is None:
        role = "a URL that was added while the crawl ran" if source.kind == "added" else "a seed"
        return [*lines[:-1], f"{lines[-1]}, {role}"] if lines else [f"it is {role}"]
    if source.seed is None:
        return lines
    if source.referrer is not None:
        return [*lines, f"{'and so on, ' * (len(lines) == _MOST_LINKS)}from the seed {source.seed}"]
    how = "looked for among the sitemaps of" if source.kind == "sitemap" else "redirected from"
    return [*lines, f"{how} {source.seed}, a seed"]


def _was_read(entry: Entry) -> bool:
    return is_page(entry.state) or entry.state in (LANDED, SITEMAP, *IN_HAND)


def _relation(entry: Entry, parent: Entry | None) -> str:
    if entry.state == LANDED:
        return "redirected from"
    if entry.is_requisite:
        return "needed by"
    is_listed = entry.source.kind == "sitemap" or (parent is not None and parent.source.kind == "sitemap")
    return "listed in" if is_listed or (parent is not None and parent.state == SITEMAP) else "linked from"
