"""What follows from an exchange: a retry, a redirect hop, or the end. Pure functions."""

from __future__ import annotations

from dataclasses import replace
from random import Random
from typing import NamedTuple, TypeAlias

from ._model import IDEMPOTENT_METHODS, FetchError, Headers, Request, Response
from ._policy import Retry
from ._web import urls
from ._web.headers import REDIRECTS, looks_secret
from ._web.mime import media_type
from ._web.referrers import referer_for

_RETRIED_KINDS = frozenset({"timeout", "connect", "protocol"})
_BODY_HEADERS = frozenset({"content-type", "content-encoding", "content-language", "content-location"})


class TransientError(FetchError):
    """Worth a retry, whatever its kind."""


class LocalError(TransientError):
    """This process has run out of something or lost its proxy, which is no fault of the page or its host."""


class Unreachable(FetchError):
    """No connection could be made, so the server saw no request."""


class PermanentError(FetchError):
    """Not worth a retry, whatever its kind."""


class StaleConnection(FetchError):
    """A kept-alive connection was closed just as it was reused, which is no fault of the page."""


class StaleRange(StaleConnection):
    """What was saved of a file cannot be gone on with. To ask for all of it is as free as to reconnect."""


class Headway(FetchError):
    """A file was cut again, but much more of it is saved. The limit on its size bounds how often that is."""


class Attempt(NamedTuple):
    """How far a page has come. A state stores it as JSON, by these field names."""

    url: str
    method: str = "GET"
    chain: tuple[str, ...] = ()  # the URLs that redirected, in order
    retries: int = 0
    not_before: float = 0.0  # wall time
    reconnect: bool = False
    status: int | None = None  # of the last response
    redirect: tuple[int, str | None] | None = None  # the status and content type of the last redirect
    key: str | None = None  # the identity of `url`, once a redirect has led there
    # Since version 2 of the state:
    idempotent: bool = False  # as its request says
    afresh: bool = False  # it is made again after a lapsed login, so the cache does not answer it

    @classmethod
    def of(cls, first: Request) -> Attempt:
        return cls(first.url, first.method, idempotent=first.idempotent)

    @property
    def is_repeatable(self) -> bool:
        return self.idempotent or self.method in IDEMPOTENT_METHODS

    @property
    def number(self) -> int:
        return self.retries + 1


class Again(NamedTuple):
    """Ask for the same URL again, after `wait` seconds."""

    attempt: Attempt
    wait: float


class Hop(NamedTuple):
    """Follow a redirect."""

    attempt: Attempt


Step: TypeAlias = Again | Hop | Response | FetchError


def is_redirect(status: int, headers: Headers) -> bool:
    return status in REDIRECTS and bool(headers.raw("location"))


def backoff(retry: Retry, number: int, random: Random) -> float:
    """P8: the wait before retry `number`, counted from 1."""
    ceiling = min(retry.max_backoff, retry.backoff * 2.0 ** min(number - 1, 200))
    return random.uniform(ceiling / 2, ceiling)


def next_step(
    attempt: Attempt, result: Response | FetchError, retry: Retry, max_redirects: int, random: Random
) -> Step:
    """P8: what to do next, or the result that the page ends with."""
    if isinstance(result, StaleConnection) and not attempt.reconnect:
        return Again(attempt._replace(reconnect=True), 0.0)
    if isinstance(result, Headway) and result.kind in _RETRIED_KINDS:
        return Again(attempt, backoff(retry, max(1, attempt.retries), random))
    if _is_retryable(result, retry) and attempt.retries < retry.retries and attempt.is_repeatable:
        again = attempt._replace(retries=attempt.retries + 1, status=result.status or attempt.status)
        return Again(again, backoff(retry, again.retries, random))
    if isinstance(result, Response) and is_redirect(result.status, result.headers):
        return _hop(attempt, result, max_redirects)
    if isinstance(result, FetchError):
        result.status = result.status or attempt.status
    return result


def _is_retryable(result: Response | FetchError, retry: Retry) -> bool:
    if isinstance(result, Response):
        return result.status in retry.statuses
    return isinstance(result, TransientError) or (
        result.kind in _RETRIED_KINDS and not isinstance(result, PermanentError)
    )


def _hop(attempt: Attempt, response: Response, max_redirects: int) -> Hop | FetchError:
    target = urls.location(response.headers.raw("location")[0], attempt.url)
    chain = (*attempt.chain, attempt.url)
    if target is None:
        problem = f"the Location {response.headers['location'][:200]!r} is not an http or https URL"
    elif len(chain) > max_redirects:
        looped = urls.bare(target) in chain
        problem = (
            f"a redirect loop through {attempt.url}" if looped else f"more than {max_redirects} redirects"
        )
    else:
        status, method = response.status, attempt.method
        if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
            method = "GET"
        redirect = status, media_type(response.headers)
        hop = Attempt(urls.bare(target), method, chain, attempt.retries, status=status, redirect=redirect)
        return Hop(hop._replace(idempotent=attempt.idempotent, afresh=attempt.afresh))
    error = FetchError("redirect", problem)
    error.status = response.status
    return error


def has_left_its_origin(attempt: Attempt) -> bool:
    return len({urls.split(url)[0] for url in (*attempt.chain, attempt.url)}) > 1


def request_for(attempt: Attempt, first: Request) -> Request:
    """The request that an attempt makes. P10: credentials stay behind once it leaves its first origin."""
    if not attempt.chain and attempt.url == first.url:
        return first
    dropped: set[str] = set()
    if has_left := has_left_its_origin(attempt):
        dropped |= {name.lower() for name, value in first.headers.items() if looks_secret(name, value)}
        dropped.add("host")
    if attempt.method != first.method:
        dropped |= {*_BODY_HEADERS, "origin"}
        first = replace(first, method=attempt.method, body=None, form=None, json=None)
    headers = {name: value for name, value in first.headers.items() if name.lower() not in dropped}
    return replace(first, url=attempt.url, headers=_told_abroad(headers, attempt) if has_left else headers)


def _told_abroad(headers: dict[str, str], attempt: Attempt) -> dict[str, str]:
    """P10: a request's own Referer and Origin, as a browser has them after a redirect to another origin."""
    told = {}
    for name, given in headers.items():
        value: str | None = given
        if name.lower() == "referer":
            for url in (*attempt.chain[1:], attempt.url):
                value = value and referer_for(value, url)
        elif name.lower() == "origin" and attempt.method not in ("GET", "HEAD"):
            value = "null"
        if value is not None:
            told[name] = value
    return told
