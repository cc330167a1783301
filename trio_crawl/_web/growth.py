"""How a link's URL has grown out of its page's. Pure functions of bare URLs.

No URL is a trap by its looks here: a long query or a deep path that was linked whole has not grown.
"""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple
from urllib.parse import unquote

from trio_crawl._web.patterns import deferred

# What a step costs, by how seldom an ordinary site takes it. A run of steps may cost `ALLOWANCE`.
ALLOWANCE = 25
_LONGER = 1  # one more folder, or a longer name or value
_NEW = 5  # one more parameter, or a prefix to the path
_AGAIN = 10  # a name or a word once more, escapes escaped, or the page's own URL inside the link
DEAREST = 15  # a parameter once more, with the same value

_PAGING = deferred(
    r"(?i)pag[ei]|seite|offset|cursor|^[\W_]*(?:start|skip|next|limit|(?:p|pg|pn|from|after|before)\b)"
)
_MOST_PAGING = 3  # parameters, so that new names which look like a pager's still end
_COUNTER = deferred(r"(?<=[?&;])([^&;=]+)=[0-9]{1,9}(?![^&;])")
_PAGE_FOLDER = deferred(r"(?:/page/[0-9]{1,9})?/?(?=\?)")
# What gets longer each time it is escaped: `%`, `&`, a backslash, and UTF-8 that is read as Latin-1.
_ESCAPED = deferred(r"%(?:25)+|(?:amp(?:;|%(?:25)*3B))+|(?:%5C|\\){2,}|%C3%83(?:%[89A-F].)+")
_PERCENTS = deferred("%(?:25)+")
_SEPARATOR = deferred("[&;]")
_WORD = deferred(r"[^\W\d_]{2,}")
_NUMBERED = deferred(r"[a-f]{0,32}[0-9]\w*")
_ONE_OF_A_FEW = deferred(r"[A-Za-z_]+[0-9]")
_URL_SAFE = str.maketrans("+/", "-_")

_ECHO = 30  # what the repeated end of a URL must weigh
_MOST_LEVELS = 4  # the page, its folder, and two `../`
_LONGEST_STEP = 6  # segments


class Step(NamedTuple):
    """One link's growth."""

    cost: int
    most: int = 1  # how many such steps the link's URL has room for


def step(page: str, link: str) -> Step | None:
    """None if the link owes nothing to the page. One that only keeps what the page has costs nothing."""
    root = page.index("/", 8)
    if len(link) < len(page) or not link.startswith(page[: root + 1]):
        return None
    old, new = _unescaped(page[root:]), _unescaped(link[root:])
    if "?" in new and _holds(new.partition("?")[2], old):
        return Step(_AGAIN, new.count("?"))
    if 0 < _escaping(page) < (run := _escaping(link)):
        return Step(_AGAIN, run // 2)
    if len(new) > len(old) * 4 // 3 > 8 and _holds_in_base64(new, page, page[root:]):
        return Step(_AGAIN, len(new) // 50)
    if ("?" in new or ";" in new) and (added := _added_parameters(old, new)):
        return added
    if len(new) > len(old) and (inserted := _insertion(old, new)):
        return Step(0) if "?" in old and _unpaged(old) == _unpaged(new) else inserted
    return (
        Step(0) if "?" in old and "?" in new and _parameters(old).keys() <= _parameters(new).keys() else None
    )


def _unescaped(text: str) -> str:
    return (unquote(_PERCENTS.sub("%", text)) if "%" in text else text).replace("amp;", "")


def _escaping(url: str) -> int:
    """The longest run, and not their number, which rises and falls by chance in a cursor."""
    return max(map(len, _ESCAPED.findall(url)), default=0) if "%" in url or ";" in url or "\\" in url else 0


def _holds(query: str, target: str) -> bool:
    return len(target) > 1 and f"{target}&".replace("+", " ") in f"{query}&".replace("+", " ")


def _holds_in_base64(target: str, *texts: str) -> bool:
    target = target.translate(_URL_SAFE)
    for text in texts:
        groups = len(text) // 3  # only whole ones, as the padding varies
        if (
            4 * groups <= len(target)
            and base64.urlsafe_b64encode(text.encode()[: 3 * groups]).decode() in target
        ):
            return True
    return False


def _parameters(target: str) -> dict[str, list[str]]:
    """By name, with `f[1]` and `f[2]` as one, but not `cat1` and `cat2`. Those after a `;` count too."""
    found: dict[str, list[str]] = {}
    for parameter in filter(None, _SEPARATOR.split(target.replace("?", "&", 1))[1:]):
        name = parameter.partition("=")[0]
        kind = name if _ONE_OF_A_FEW.fullmatch(name) else _NUMBERED.sub("0", name)
        found.setdefault(kind, []).append(parameter)
    return found


def _added_parameters(old: str, new: str) -> Step | None:
    before, after = _parameters(old), _parameters(new)
    if any(len(after.get(name, ())) < len(values) for name, values in before.items()):
        return None
    count = sum(map(len, after.values()))
    if again := [name for name, values in before.items() if len(after[name]) > len(values)]:
        was, now = (Counter(each for name in again for each in found[name]) for found in (before, after))
        is_copy = any(0 < was[parameter] < times for parameter, times in now.items())
        return Step(DEAREST if is_copy else _AGAIN, count - len(after) + 1)
    if (names := after.keys() - before.keys()) and _path(old) == _path(new):
        paging = set(filter(_PAGING.search, after))
        return Step(0) if names <= paging and len(paging) <= _MOST_PAGING else Step(_NEW, count)
    return None


def _unpaged(target: str) -> str:
    """Without its page's number, which may gain a digit or come as `/page/2/` before the query."""
    target = _PAGE_FOLDER.sub("", target, 1)
    return _COUNTER.sub(lambda found: found[1] if _PAGING.search(found[1]) else found[0], target)


def _path(target: str) -> str:
    return target.partition("?")[0].partition(";")[0]


def _insertion(old: str, new: str) -> Step | None:
    """For a link that is the page's URL with one piece put in."""
    at = next(compress(count(), map(ne, old, new)), len(old))  # where they first differ
    if not new.endswith(old[at:]):
        return None
    piece, path = new[at : at + len(new) - len(old)], _path(old)
    if at <= path.rindex("/") and "/" in piece:  # as `/fr/en/about`, but not `/docs/api/index.html`
        segments = _path(new).split("/")
        repeats = len(segments) - len(set(segments))
        is_repeat = len(set(segments)) == len(set(path.split("/")))
        return Step(_AGAIN, repeats) if is_repeat else Step(_NEW)
    words = _WORD.findall(piece)
    # Folders do repeat, as `node_modules` does. `echoes` judges those.
    if words and "/" not in piece and set(words) <= set(_WORD.findall(old[path.rindex("/") :])):
        return Step(_NEW, new.count(piece))
    return Step(_LONGER, new.count("/"))


class Echo(NamedTuple):
    """A start of a page's URL that ends in steps which the page's links add to it again."""

    base: str
    steps: set[str]  # all that the links add
    taken: list[str]  # those that the base ends in, last first

    @property
    def is_loud(self) -> bool:
        """Whether that is more than names often repeat."""
        if len(set(self.taken)) > 1:
            return sum(map(_weight, self.taken)) >= _ECHO
        # One name twice over is common, as in `/django/django/`, and so is a first part's first part.
        return any(map(str.isalpha, self.taken[0])) and sum(map(_weight, self.taken[1:])) >= _ECHO

    def is_made_by(self, link: str, steps: Container[str]) -> bool:
        """Whether a link goes on from the base by one of the steps."""
        return any(each in steps for each in _steps_from(self.base, [link]))


def echoes(page: str, links: Sequence[str], new: str, depth: int) -> Iterator[Echo]:
    """Where a page's URL ends in the very steps that its links add to it again.

    That is the mark of relative links on a page that answers every path: `/news/shop/` offers `news/` and
    `shop/` once more. It shows in two steps however many such links there are, where a limit on any one
    URL would let all their permutations through.

    `new` has the identities of the links that were not seen before, between spaces, so that an ordinary page
    costs a few searches of one string. `depth` is the most steps that can have led here.
    """
    for base in _bases(page):
        if base in new and _may_echo(base, new):
            steps = _steps_from(base, [*links, *new.split()])
            if taken := _taken(base[base.index("/", 8) :], steps, depth):
                yield Echo(base, steps, taken)


def _bases(page: str) -> Iterator[str]:
    if not page.endswith("/"):
        yield page
    folder = page.partition("?")[0].removesuffix("/") + "/"
    for _ in range(_MOST_LEVELS):
        if folder.count("/") < 4:  # the root ends in no step
            return
        yield folder
        folder = folder[: folder.rindex("/", 0, -1) + 1]


def _may_echo(base: str, new: str) -> bool:
    """Whether a new link goes on from the base as its last step might have begun."""
    if not base.endswith("/"):
        return True
    segments = base.split("/")[3:-1][-_LONGEST_STEP:]
    return any(base + segment in new for segment in segments)


def _steps_from(base: str, links: Sequence[str]) -> set[str]:
    """What the links add to a base: to a folder, each run of segments that they begin with."""
    rests = [link.removeprefix(base) for link in links if link.startswith(base)]
    if not base.endswith("/"):
        return {rest for rest in rests if rest and not rest.isdigit()}
    paths = (rest.partition("?")[0].split("/")[:_LONGEST_STEP] for rest in rests)
    return {"/".join(path[: n + 1]) + "/" for path in paths for n, segment in enumerate(path) if segment}


def _taken(target: str, steps: set[str], depth: int) -> list[str]:
    taken: list[str] = []
    while len(taken) < depth:
        ends = [each for each in steps if target.endswith(f"/{each}" if each.endswith("/") else each)]
        if not ends:
            break
        taken.append(last := max(ends, key=len))
        target = target.removesuffix(last)
    return taken


def _weight(piece: str) -> int:
    """Dates and numbered sections repeat themselves most, and then indexes by letter."""
    if not any(map(str.isalpha, piece)):
        return _ECHO // 5
    return _ECHO // 3 if len(piece.strip("/")) <= 2 else _ECHO // 2
