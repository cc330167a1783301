"""What a spider's `setup` meets: where it logs in, and whether the server is in trouble."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl

from ..._api.client import Client
from ..._model import FetchError, Request, is_repeatable
from ..._page import Page
from ..._web import urls

_MOST_KEPT = 20  # a spider may go on using its client for the whole crawl
_MAY_PASS = frozenset({"dns", "connect", "tls", "timeout", "protocol", "parked"})


class Trouble(NamedTuple):
    """A failure that says nothing of the credentials."""

    host: str
    what: str

    @classmethod
    def at(cls, url: str, what: str) -> Trouble:
        return cls(urls.split(url)[1], f"{url.partition('?')[0]} {what}")  # a query may hold a password


class SetupClient(Client):
    """The client of a spider with `is_logged_out`. It only takes notes."""

    trouble: Trouble | None = None
    _kept: tuple[tuple[Request, Page], ...] = ()

    def is_where_it_logs_in(self, url: str, is_logged_out: Callable[[Page], bool]) -> bool:
        """Whether `setup` found a login page there, or sent a form there."""
        return any(
            (_is_like(url, request.url) or _is_like(url, page.url)) and is_logged_out(page)
            if is_repeatable(request)
            else _is_like(url, request.url) and _is_like(request.url, url)  # one script may serve every page
            for request, page in self._kept
        )

    async def _page(self, first: Request) -> Page:
        try:
            page = await super()._page(first)
        except FetchError as error:
            if error.kind in _MAY_PASS:
                self.trouble = Trouble.at(first.url, f"failed: {error.message}")
            raise
        if page.status >= 500 or page.status in (408, 429):
            self.trouble = Trouble.at(page.url, f"answered {page.status}")
        elif len(self._kept) < _MOST_KEPT:
            self._kept += ((first, page),)
        return page


def _is_like(url: str, known: str) -> bool:
    """The way back, as in `next=/row/1`, may differ. What chooses the page, as `do=login` does, may not."""
    (address, _, query), (known_address, _, known_query) = url.partition("?"), known.partition("?")
    needed = {(name, value) for name, value in parse_qsl(known_query) if "/" not in value}
    return address == known_address and needed <= set(parse_qsl(query))
