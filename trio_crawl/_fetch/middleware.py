"""Users' middleware. It wraps the polite path from outside, so all that it asks for is paced (P12)."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace

import trio

from .._model import Fetcher, FetchError, Middleware, Request, Response
from .._part import part
from .._tasks import lone_exception
from .._web import urls
from .body import BodyPolicy
from .context import Answer, FetchContext
from .trust import Privileges


@dataclass(eq=False, repr=False)
class _Call:
    """One page's way through the middleware."""

    context: FetchContext
    from_cache: bool = False  # whether the last answer for the page's own URL was


# Middleware passes on a bare Request, so the rest goes round it by the task's context.
_current_call: ContextVar[_Call] = ContextVar("middleware call")


@part
class MiddlewareChain:
    """The middleware, built once round `inner`. Its only way to the network is `inner`."""

    _layers: Sequence[Middleware]
    _inner: Callable[[Request, FetchContext], Awaitable[Answer]]
    _body: BodyPolicy  # for a request that belongs to no page

    def __post_init__(self) -> None:
        self._outermost: Fetcher = self._innermost
        for wrap in reversed(self._layers):
            self._outermost = wrap(self._outermost)
            if not callable(self._outermost):
                raise TypeError(f"middleware {wrap!r} must return a Fetcher")

    async def fetch(self, request: Request, context: FetchContext) -> Answer:
        previous = _current_call.set(call := _Call(context))
        try:
            with lone_exception():  # middleware may call us from a nursery of its own
                response = await self._outermost(request)
        except FetchError as error:
            return Answer(error)
        finally:
            _current_call.reset(previous)
        if not isinstance(response, Response):
            raise TypeError(f"middleware must return a Response, not {response!r}")
        return Answer(response, call.from_cache)

    async def _innermost(self, request: Request, /) -> Response:
        if (call := _current_call.get(None)) is None:
            call = _Call(FetchContext(trio.current_time(), Privileges(), body=self._body))
        context = call.context
        if request.url == context.attempt.url:
            result, call.from_cache = await self._inner(request, context)
        elif (url := urls.resolve(request.url)) is not None:
            # What the page's parser wants of the page's body says nothing of this one.
            if not (context.body.sink and _adds_to_the_query(url, context.attempt.url)):
                context = context._replace(body=BodyPolicy(context.body.limit))
            result, _ = await self._inner(replace(request, url=urls.bare(url)), context)
        else:
            raise ValueError(f"middleware asked for {request.url!r}, which is not an http or https URL")
        if isinstance(result, FetchError):
            raise result
        return result


def _adds_to_the_query(url: str, own: str) -> bool:
    """As middleware does with a key or a signature. It is still the same file, which may be large."""
    return url.startswith(own + ("&" if "?" in own else "?"))
