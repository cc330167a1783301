"""One exchange as it happens, and the seam for watching it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from .._model import FetchError, HeaderFields, Headers, Request, Response

if TYPE_CHECKING:
    from .host import Host

# Why an exchange is made: for a job, a `Client` or a browser, to read robots.txt, or as a probe.
Role: TypeAlias = Literal["request", "client", "browser", "robots", "probe"]


class Turn(NamedTuple):
    """An exchange's place in the order in which hosts are served. The pool keeps connections by it."""

    came: float  # when its host was due and had work
    host: Host  # which knows, once there is an answer, when it is next due


class ExchangeObserver:
    """Hears of an exchange's moments, in this order. Override those that matter.

    `admitted` and `ended` always come. One that fails on the way leaves out the rest.
    """

    def admitted(self, exchange: Exchange) -> None:
        """It has passed the gate."""

    def prepared(self, exchange: Exchange) -> None:
        """It has an address and its `request_headers`. From here on it counts as a request."""

    def sent(self, exchange: Exchange) -> None:
        """The request is leaving."""

    def answered(self, exchange: Exchange) -> None:
        """The `status` and `headers` have come."""

    def received(self, exchange: Exchange, chunk: bytes) -> None:
        """More of the body has come, still encoded."""

    def ended(self, exchange: Exchange) -> None:
        """It is over, however it went."""


class Recorder(ExchangeObserver, ABC):
    """An observer that keeps all of a session's exchanges. Each gets its `recording` as it is admitted."""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """The session runs inside this, which fails if something cannot be kept."""

    @abstractmethod
    async def keep_cached(self, url: str, response: Response) -> None:
        """The cache has supplied a response."""


class Recording(ABC):
    """What an exchange that is kept needs beyond its moments: all of the body, and the right to slow it."""

    def __init__(self, limit: int) -> None:
        self.limit = limit  # a body that only the recording wants is read this far
        # The network sets these two before the answer,
        self.fields: Sequence[tuple[bytes, bytes]] = ()  # the headers in their own order and case, if known
        self.is_decoded = False  # whether the body's content codings are already undone
        # and these as it reads.
        self.is_whole = False  # even if the exchange's caller got less
        self.cut: Literal["length", "time", "disconnect"] | None = None

    @abstractmethod
    async def drain(self) -> None:
        """Wait until there is room for more of the body."""

    @abstractmethod
    async def settle(self) -> None:
        """Wait, after the exchange has ended, until its caller may act on it."""


@dataclass(slots=True, eq=False, repr=False)
class Exchange:
    """What is known of one request and its answer. The gate and the network write it; observers read it."""

    request: Request
    host: str
    tries: int  # counted from 1
    observers: tuple[ExchangeObserver, ...] = ()
    role: Role = "request"
    began: float = 0.0  # when it passed the gate
    sent: float = 0.0  # when its request left
    waited: float = 0.0  # for its host, before that
    turn: Turn | None = None
    request_headers: HeaderFields = ()
    status: int | None = None
    headers: Headers = field(init=False)  # once there is a status
    size: int = 0  # bytes of the body that were read, before decoding
    is_whole: bool = False  # whether the answer was read to its end
    error: FetchError | None = None  # None too if it was cancelled
    has_ended: bool = False
    recording: Recording | None = None

    def admit(self, now: float, waited: float) -> None:
        self.began, self.sent, self.waited = now, now, waited
        for observer in self.observers:
            observer.admitted(self)

    def prepare(self, headers: HeaderFields) -> None:
        self.request_headers = headers
        for observer in self.observers:
            observer.prepared(self)

    def send(self) -> None:
        for observer in self.observers:
            observer.sent(self)

    def answer(self, status: int, headers: Headers) -> None:
        self.status, self.headers = status, headers
        for observer in self.observers:
            observer.answered(self)

    def receive(self, chunk: bytes) -> None:
        self.size += len(chunk)
        for observer in self.observers:
            observer.received(self, chunk)

    def end(self) -> None:
        self.has_ended = True
        for observer in self.observers:
            observer.ended(self)
