"""What `on_event` receives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias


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
