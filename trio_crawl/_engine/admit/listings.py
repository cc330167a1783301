"""Links that are pages of their own, though their ids look like a session's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from ..._frontier.protocol import Entry, Finish
from ..._frontier.states import QUEUED, TRAP
from ..._model import FetchError
from ..._tasks import log
from ..._web import urls
from ..._web.sessions import guesses

_MARK = " id="  # in a key, which is stored, before the id that keeps it apart
_FEWEST = 3
_REMEMBERED = 10_000

_T = TypeVar("_T")


class Listings:
    """Owns the forms that are known under several ids. A form is an identity, as `/story` is of `?sid=...`.

    A visitor has one session, so a page that links to several is listing pages. A few sites do make an id
    for every link, though, and they must end: so ids are added only two lists deep.
    """

    def __init__(self, strip_params: frozenset[str]) -> None:
        self._strip = strip_params
        self._listed: dict[str, None] = {}
        self._given: dict[str, tuple[str, ...]] = {}  # by form, the ids that the user gave first
        self._heads: dict[str, None] = {}  # the keys of the listed pages that may list others
        self._has_told = False

    def keep_given(self, entry: Entry) -> Entry:
        """The URLs that the user names are all fetched. A form's first id may be this run's session."""
        form, ids = _parts(entry.url, self._strip) if entry.key != entry.url else ("", ())
        if ids and form not in self._given:
            _remember(self._given, form, ids)
        elif ids and ids != self._given[form]:
            _mark(entry, ids)
            _remember(self._listed, form, None)
        return entry

    def keep_requisites(self, found: Sequence[Entry], needed: Sequence[str]) -> None:
        """Give their own keys to those of a listed form. `needed` is all that their page has."""
        if guessed := [each for each in found if each.key != each.url and _parts(each.url, self._strip)[1]]:
            self._learn(needed)
        for entry in guessed:
            form, ids = _parts(entry.url, self._strip)
            if form in self._listed:
                _mark(entry, ids)
            self.tell_if_merged(entry)

    def keep_cursor(self, page: Finish, requests: Sequence[Entry], links: Callable[[], list[str]]) -> None:
        """A spider asks for its page again with an id that no other request has, nor any of its `links`."""
        guessed = [(e, *_parts(e.url, self._strip)) for e in requests if e.key != e.url]
        here = page.at.partition(" ")[0].partition("#")[0]
        if again := [(entry, ids) for entry, form, ids in guessed if ids and form == here]:
            uses = Counter([*self._ids_in(links), *(each for _, _, ids in guessed for each in ids)])
            for entry, ids in again:
                if cursor := [each for each in ids if uses[each] == 1]:
                    _mark(entry, cursor)

    def _ids_in(self, links: Callable[[], list[str]]) -> set[str]:
        try:
            return {each for link in links() for each in _parts(link, self._strip)[1]}
        except FetchError:  # its markup is past a limit, so the spider read no links either
            return set()

    def trace(self, entry: Entry) -> None:
        """Note whether a link was listed by a page with no id. Its referrer shows that in any run."""
        if _MARK in entry.key and not guesses(entry.source.referrer or ""):
            _remember(self._heads, entry.key, None)

    def keep_apart(self, page: Finish, found: Sequence[Entry], links: Sequence[str]) -> list[Entry]:
        """Give listed links their own keys. Return the others with ids: a later page may list them."""
        merged = (each for each in found if each.key != each.url and not is_kept_apart(each.key))
        guessed = [each for each in merged if _parts(each.url, self._strip)[1]]
        unlisted = self._sort(page, guessed, self._learn(links)) if guessed else []
        for entry in unlisted:
            self.tell_if_merged(entry)
        return unlisted

    def follow(self, page: Entry, hop: Entry) -> None:
        """A redirect stays apart from the others if it keeps its page's id, or leads to a listed form."""
        form, ids = _parts(hop.url, self._strip)
        if kept := [each for each in sorted(_own_ids(page.key)) if each in hop.url and each not in hop.key]:
            _mark(hop, kept)
        elif ids and form in self._listed:
            _mark(hop, ids)
        self.tell_if_merged(hop)

    def tell_if_merged(self, entry: Entry) -> None:
        """Said at the first guess, as the URL that it meets may be another run's."""
        if self._has_told or entry.key == entry.url or entry.state != QUEUED or is_kept_apart(entry.key):
            return
        form, ids = _parts(entry.url, self._strip)
        if ids:
            self._has_told = True
            log.warning(
                "URLs that differ only in what looks like a session id are taken for one page, as at %s; "
                "to keep them apart, give them as seeds, or in a program set Scope(strip_params=())",
                urls.without_password(form).partition("?")[0][:200],
            )

    def _sort(self, page: Finish, guessed: list[Entry], ids_of: dict[str, list[set[str]]]) -> list[Entry]:
        here, own = page.key.partition(" ")[0], _own_ids(page.key) | _own_ids(page.at)
        is_listed = _MARK in page.key and page.depth > 0
        if is_listed:
            _remember(self._listed, here, None)
        # One that all of several links have is a session's after all.
        shared = {form: set.intersection(*ids) for form, ids in ids_of.items() if len(ids) > 1}
        unlisted = []
        for entry in guessed:
            form, ids = _parts(entry.url, self._strip)
            if ids == self._given.get(form):
                continue
            if form in self._listed or own.intersection(ids):
                _mark(entry, kept := [each for each in ids if each not in shared.get(form, ())] or ids)
                may_add = not is_listed or (page.key in self._heads and form != here)
                if entry.state == QUEUED and not (may_add or own.issuperset(kept)):
                    entry.state = TRAP
                    unlisted.append(entry)
            else:
                unlisted.append(entry)
        return unlisted

    def _learn(self, links: Sequence[str]) -> dict[str, list[set[str]]]:
        """Note the forms that a page lists, and return each link's ids by its form."""
        ids_of: dict[str, list[set[str]]] = {}
        for link in links:
            form, ids = _parts(link, self._strip)
            if ids:
                ids_of.setdefault(form, []).append(set(ids))
        pooled = {form: set().union(*ids) for form, ids in ids_of.items()}
        lists = {form: ids for form, ids in pooled.items() if len(ids) >= _FEWEST}
        # Where each link has a new session, the few that lead to one place are outnumbered.
        if 2 * len(set().union(*lists.values())) > len(set().union(*pooled.values())):
            for form in lists:
                _remember(self._listed, form, None)
        return ids_of


def is_kept_apart(key: str) -> bool:
    return _MARK in key


def _parts(url: str, strip: frozenset[str]) -> tuple[str, tuple[str, ...]]:
    """A URL's form, and what only a guess took out of it. The user's `strip_params` are no guess."""
    return _guessed_parts(url, strip) if strip and "=" in url else ("", ())


@lru_cache(maxsize=2048)  # a site's menu comes again on every page
def _guessed_parts(url: str, strip: frozenset[str]) -> tuple[str, tuple[str, ...]]:
    if not (guessed := guesses(url)):
        return "", ()
    form = urls.identity(url, strip)
    ids = (v for v in guessed if v not in form and urls.identity(url.replace(v, "0"), strip) != form)
    return form, tuple(ids)


def _remember(table: dict[str, _T], name: str, value: _T) -> None:
    table[name] = value
    if len(table) > _REMEMBERED:
        del table[next(iter(table))]


def _mark(entry: Entry, ids: Sequence[str]) -> None:
    entry.key += _MARK + ",".join(ids)


def _own_ids(key: str) -> set[str]:
    return set(key.partition(_MARK)[2].partition("#")[0].split(",")) if _MARK in key else set()
