"""What the simulated servers saw."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from urllib.parse import urljoin

import httpx

EPOCH = 1_800_000_000.0  # the wall time when the fake clock reads 0


@dataclass(slots=True)
class Exchange:
    """One request and its response, as `Web.log` and `Run.log` list them. Times are on Trio's clock.

    Attributes:
        method: The request's method.
        url: Its whole URL.
        headers: Its headers.
        status: That of the answer, or None if no answer was sent.
        arrived: When the server got the request, in seconds.
        answered: When the server sent its headers. None, the default, if it has not.
        ended: When the client had the last byte, or gave up. Until then it is infinite.

    The other fields are the judge's evidence, and a test should not need them: `sent`, `heard`,
    `complete`, `address`, `response_headers`, `response_body`, `origin`, `host`, `process`, `forgotten`,
    `ended_unsaved`, `proxy`, `was_lost`, `sent_step` and `ended_step`.
    """

    method: str
    url: str
    headers: httpx.Headers = field(repr=False)
    status: int | None  # None if no answer was sent
    arrived: float  # at the server
    answered: float | None = None  # when the server sent its headers
    ended: float = math.inf  # when the client had the last byte, or gave up
    sent: float = field(default=0.0, repr=False)
    heard: float | None = field(default=None, repr=False)  # when the client had the headers
    complete: bool = field(default=False, repr=False)  # whether the client got the whole response
    address: str = field(default="", repr=False)
    response_headers: httpx.Headers = field(default_factory=httpx.Headers, repr=False)
    response_body: bytes = field(default=b"", repr=False)
    origin: str = field(default="", repr=False)
    host: str = field(default="", repr=False)
    process: int = field(default=0, repr=False)  # which run of a crawler sent it
    forgotten: bool = field(default=False, repr=False)  # its process crashed before it could tell any other
    # Much can happen in one instant of a fake clock, so sending and ending are also numbered in order.
    sent_step: int = field(default=0, repr=False)
    ended_step: float = field(default=math.inf, repr=False)
    ended_unsaved: bool = field(default=False, repr=False)  # like `forgotten`, but its headers may be known
    proxy: str = field(default="", repr=False)  # the one that it went through
    was_lost: bool = field(default=False, repr=False)  # its body was cut, or given up while it was awaited

    @property
    def location(self) -> str | None:
        """Where it redirects to, if the client heard that it does."""
        if self.heard is None or self.status not in (301, 302, 303, 307, 308):
            return None
        if (target := self.response_headers.get("location")) is None:
            return None
        try:
            return urljoin(self.url, target).partition("#")[0]
        except ValueError:
            return None

    def was_heard_before(self, later: Exchange) -> bool:
        """Whether the sender of `later` knew this answer. A request already on the wire is excused."""
        if self.forgotten and self.process != later.process:
            return False
        return self.heard is not None and (self.heard < later.sent or self.ended_step < later.sent_step)

    def __str__(self) -> str:
        outcome = (
            "no answer" if self.status is None else f"{self.status}{'' if self.complete else ', unfinished'}"
        )
        if pause := self.response_headers.get("retry-after"):
            outcome += f", Retry-After: {pause}"
        return f"{self.arrived:10.3f} s  {self.method} {self.url} -> {outcome}"
