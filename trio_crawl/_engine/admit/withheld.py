"""The entry that counts a page whose response refused the crawl's purpose (P18)."""

from __future__ import annotations

from ..._frontier.protocol import WITHHELD, Entry
from ..._frontier.states import PURPOSE


def withheld(page: Entry, end: Entry, depth: int) -> Entry:
    """The page's own entry keeps its status, and so its place in the budgets. This one is the skip.

    A run with another purpose queues it like any other, so it is a whole request. That is for the `end` of
    the page's redirects, which a second chain would find taken. It keeps the page's kind, and with that a
    seed's exemption from the scope and an added URL's lack of privileges.
    """
    source = end.source._replace(kind=page.source.kind)
    # Like any key, it names its page before the `#`. Requests may share an end, so each keeps its own.
    name, mark, role = (end if page.source.request is None else page).key.partition("#")
    return Entry(name + WITHHELD + mark + role, end.url, end.host, depth, source, PURPOSE)


def is_withheld(entry: Entry) -> bool:
    return WITHHELD in entry.key
