"""Tells `on_event` and the debug log what happens. Import this only when one of them is listening."""

from __future__ import annotations

import logging
from collections.abc import Callable

from .._attempt import Again, Attempt, Hop, Step, is_redirect
from .._model import FetchError, Response
from .._tasks import log
from .._web import urls
from .events import Event, Failed, Fetched, Retried, Skipped


class Announcer:
    """Builds each event. What `on_event` raises is logged."""

    def __init__(self, on_event: Callable[[Event], object] | None) -> None:
        self._on_event = on_event

    def exchanged(
        self,
        attempt: Attempt,
        result: Response | FetchError,
        step: Step,
        seconds: float = 0.0,
        saved: int = 0,
    ) -> None:
        """Tell of one exchange, and of any retry after it. `saved` counts bytes that went to a file."""
        url, host, number = attempt.url, urls.split(attempt.url)[1], attempt.number
        if isinstance(result, Response):
            status, headers = result.status, result.headers
            location = (
                urls.location(headers.raw("location")[0], url) if is_redirect(status, headers) else None
            )
            if location is None and isinstance(step, Hop):  # a seed's refresh
                location = step.attempt.url
            self._emit(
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
            self._emit(
                Retried(
                    url=url, host=host, status=result.status, reason=reason, attempt=number, wait=step.wait
                )
            )

    def skipped(self, url: str, host: str, reason: str, referrer: str | None) -> None:
        self._emit(Skipped(url=url, host=host, reason=reason, referrer=referrer))

    def failed(self, url: str, status: int | None, reason: str, message: str, attempt: int) -> None:
        host = urls.split(url)[1]
        self._emit(Failed(url=url, host=host, status=status, reason=reason, message=message, attempt=attempt))

    def _emit(self, event: Event) -> None:
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", _line(event))
        if self._on_event is not None:
            try:
                self._on_event(event)
            except Exception:
                log.exception("on_event raised for %s", event.url)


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
