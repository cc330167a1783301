"""What travels with a request down the fetch path, and what comes back up."""

from __future__ import annotations

from typing import NamedTuple

from .._attempt import Attempt
from .._model import FetchError, Response
from .._policy import Proxy
from .._web.referrers import referer_after
from .body import BodyPolicy
from .exchange import ExchangeObserver, Role
from .host import Reservation
from .trust import Privileges


class FetchContext(NamedTuple):
    """What the caller says of one fetch. It never changes: a layer that needs another passes on a copy."""

    since: float  # when the caller began to wait for the host
    privileges: Privileges
    reservation: Reservation | None = None
    observers: tuple[ExchangeObserver, ...] = ()
    attempt: Attempt = Attempt("")
    body: BodyPolicy = BodyPolicy(0)  # whoever sets the attempt sets this too
    is_page: bool = True  # middleware sees pages only
    role: Role = "request"
    proxy: Proxy | None = None  # the one to go through, if not the next in turn
    referrer: str | None = None  # the bare URL of the page that led here, if a Referer is to tell of it

    def referer(self, url: str) -> str | None:
        """P10: it is judged as the request leaves, since middleware may have changed the URL."""
        return self.referrer and referer_after(self.referrer, self.attempt.chain, url)


class Answer(NamedTuple):
    """What a fetch came to. A failure is an ordinary result here."""

    result: Response | FetchError
    from_cache: bool = False
