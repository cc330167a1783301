"""A seed that has moved by a refresh, as one does on a host that serves only files."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..._attempt import Attempt, Hop
from ..._model import FetchError, Response
from ..._web import mime
from ..._web.agents import names_for
from ..._web.html import Document

_PRAGMA = re.compile(rb"""-equiv\s*=\s*["']?refresh""", re.IGNORECASE)  # spares most seeds a second parse


class MetaRefreshes:
    """Turns a seed's immediate refresh into a redirect hop. It holds no state."""

    def __init__(self, agents: tuple[str, ...], max_redirects: int, key: Callable[[str], str]) -> None:
        self._agents = names_for(agents)
        self._max_redirects = max_redirects
        self._key = key

    def hop(self, attempt: Attempt, response: Response, *, heeds_nofollow: bool) -> Hop | None:
        """None leaves it a page, whose refresh is a link. So a loop, unlike one of redirects, is no error."""
        chain = (*attempt.chain, attempt.url)
        if attempt.method != "GET" or not 200 <= response.status < 300 or len(chain) > self._max_redirects:
            return None
        if "refresh" not in response.headers and not _PRAGMA.search(response.body):
            return None
        document = Document(attempt.url, response.body, response.headers)
        try:
            target = document.moved_to()
            if target is None or self._key(target) in map(self._key, chain):
                return None
            if heeds_nofollow and target in document.outlinks(self._agents)[1]:  # P9
                return None
        except FetchError:  # it is met again as the page is read, and then fails it
            return None
        redirect = response.status, mime.media_type(response.headers)
        hop = Attempt(target, "GET", chain, attempt.retries, status=response.status, redirect=redirect)
        return Hop(hop._replace(idempotent=attempt.idempotent, afresh=attempt.afresh))
