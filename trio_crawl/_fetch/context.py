"""What travels with a request through middleware, the gate and the network."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from .._model import Headers, Request, Response
from .hosts import Host

if TYPE_CHECKING:
    from .._web.cookies import CookieJar


@dataclass(slots=True)
class Receipt:
    """What the cache must know of an exchange, filled in by the network."""

    headers: Headers = field(default_factory=Headers, repr=False)  # as they were sent
    asked: float = 0.0  # wall time
    is_whole: bool = True  # whether the body was read to its end


@dataclass(slots=True)
class FetchContext:
    url: str  # already normalised, unlike any other URL that middleware may ask for
    since: float  # when the caller began to wait for the host
    tries: int = 1
    reserved: Host | None = None
    exempt: bool = True  # whether the seeds' exemptions from the private-address guard apply
    credentials: bool = True  # whether a seed's origin may be sent the credentials
    asked_origin: str | None = None  # one more origin that may, for a client with no seeds
    reconnect: bool = False
    is_page: bool = True  # middleware sees pages only
    from_cache: bool = False  # set by the fetch path
    wants_body: Callable[[Response], bool] | None = None
    max_bytes: int | None = None
    truncate: bool = False  # keep the first `max_bytes` of a longer body, instead of failing
    receipt: Receipt | None = None
    on_wire: Callable[[int], None] | None = None  # told 1 as an exchange passes the gate, and -1 as it ends


# Middleware passes on a bare Request, so its ticket goes round by the task's context.
current_context: ContextVar[FetchContext] = ContextVar("current_ticket")


class Progress(Protocol):
    """How the network tells the gate of the moments that pacing depends on."""

    def began(self) -> None: ...

    def sent(self) -> None: ...

    def answered(self, status: int, headers: Headers) -> None: ...


class Network(Protocol):
    jar: CookieJar | None

    def headers_for(self, request: Request, context: FetchContext) -> list[Headers]:
        """What would be sent now, by each of the agents."""

    async def exchange(self, request: Request, context: FetchContext, progress: Progress) -> Response: ...

    async def aclose(self) -> None: ...
