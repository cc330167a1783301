"""What `on_event` receives."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from .._attempt import Again, Attempt, Hop, Step, is_redirect
from .._model import FetchError, Response
from .._tasks import log
from .._web import urls


@dataclass(frozen=True, slots=True, kw_only=True)
class Fetched:
    """For `on_event`: an exchange of a page got a complete response, of any status.

    Each redirect hop and each retry that is answered has its own. robots.txt and sitemaps have none.

    Attributes:
        url: The URL of this exchange.
        host: Its hostname.
        status: The HTTP status.
        attempt: 1, and one more for each retry that the page has had.
        method: The request's method, GET by default.
        location: Where it redirects to, with any fragment. None, the default, if it does not.
        redirected_from: The URLs of the page's earlier hops, in order. There are none by default.
        seconds: How long the exchange took, without the wait for its host. 0, the default, if the cache
            or middleware answered with no exchange.
        bytes: The size of the body, decompressed, or for a download what this exchange brought. 0, the
            default, for a body that was not wanted and so not read.
    """

    url: str
    host: str
    status: int
    attempt: int
    method: str = "GET"
    location: str | None = None  # where it redirects to, with any fragment
    redirected_from: tuple[str, ...] = ()  # the page's earlier hops, in order
    # Events are equal whatever these are, as programs compare them with ones that they build.
    seconds: float = field(default=0.0, compare=False)
    bytes: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Retried:
    """For `on_event`: an attempt failed, and another will follow.

    Attributes:
        url: The URL that will be tried again.
        host: Its hostname.
        status: That of the answer, or None if there was none.
        reason: The kind of the `FetchError`, or `"status"` for one of `Retry.statuses`.
        attempt: The number of the attempt that failed, from 1.
        wait: The seconds of backoff. The host's delay or a Retry-After may make the real wait longer.
    """

    url: str
    host: str
    status: int | None
    reason: str
    attempt: int
    wait: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """For `on_event`: a URL was discovered and set aside.

    Attributes:
        url: The URL. An invalid one is escaped and cut short.
        host: Its hostname, which is empty for an invalid URL.
        reason: `robots`, `nofollow`, `scope`, `excluded`, `depth`, `trap`, `invalid`, `purpose` or
            `max_pages_per_host`, as in `Report.skipped`. For `purpose` the URL may have been fetched, if it
            was the response that refused.
        attempt: Always 0. It is here so that every event has one.
        referrer: The page or sitemap that led to it. None, the default, for a seed or its redirect.
    """

    url: str
    host: str
    reason: str
    attempt: int = 0
    referrer: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Failed:
    """For `on_event`: a page ended in an error, or in a status of 400 and up. No retry follows.

    Attributes:
        url: The page's first URL, before any redirect.
        host: Its hostname.
        status: That of the last response, or None if there was none.
        reason: The kind of the `FetchError`, or `"status"` if only the status is wrong.
        message: What happened, for a person to read.
        attempt: The number of the last attempt, from 1.
    """

    url: str
    host: str
    status: int | None
    reason: str
    message: str
    attempt: int


Event: TypeAlias = Fetched | Retried | Skipped | Failed
Emit: TypeAlias = Callable[[Event], None]


def emitter(on_event: Callable[[Event], object] | None) -> Emit | None:
    """Where to send events, or None if nobody is listening, so that none need be built."""
    if on_event is None and not log.isEnabledFor(logging.DEBUG):
        return None

    def emit(event: Event) -> None:
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", _line(event))
        if on_event is not None:
            try:
                on_event(event)
            except Exception:
                log.exception("on_event raised for %s", event.url)

    return emit


def announce(
    emit: Emit,
    attempt: Attempt,
    result: Response | FetchError,
    step: Step,
    seconds: float = 0.0,
    saved: int = 0,
) -> None:
    """Tell of one exchange, and of the retry that follows it. `saved` counts bytes that went to a file."""
    url, host, number = attempt.url, urls.split(attempt.url)[1], attempt.number
    if isinstance(result, Response):
        status, headers = result.status, result.headers
        location = urls.location(headers.raw("location")[0], url) if is_redirect(status, headers) else None
        if location is None and isinstance(step, Hop):  # a seed's refresh
            location = step.attempt.url
        emit(
            Fetched(
                url=url,
                host=host,
                status=status,
                attempt=number,
                method=attempt.method,
                location=location,
                redirected_from=attempt.chain,
                seconds=seconds,
                bytes=max(len(result.body), saved),
            )
        )
    if isinstance(step, Again) and step.attempt.retries > attempt.retries:
        reason = "status" if isinstance(result, Response) else result.kind
        emit(Retried(url=url, host=host, status=result.status, reason=reason, attempt=number, wait=step.wait))


def _line(event: Event) -> str:
    match event:
        case Fetched():
            return f"{event.status} {event.url}"
        case Retried():
            cause = event.status if event.reason == "status" else event.reason
            return f"retry in {event.wait:.1f} s ({cause}) {event.url}"
        case Skipped():
            return f"skipped ({event.reason}) {event.url}"
        case Failed():
            return f"failed ({event.reason}) {event.url}: {event.message}"
