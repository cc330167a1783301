"""`trio-crawl shell`. The prompt has the main thread, which alone gets Ctrl-C, and the client has another."""

from __future__ import annotations

import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import trio

from .._api.client import Client
from .._api.options import ClientOptions
from .._api.rendering import Rendering
from .._fetch.session import Session
from .._model import FetchError, Request
from .._page import Page
from .._tasks import lone_exception
from .._web import urls
from . import options, values
from .prompt import Prompt
from .terminal import Terminal

_HELP = (
    "  page        the last page fetched: page.text('h1'), page.links(), help(page)",
    "  fetch(url)  fetch a URL, which may be relative, or a Request, and update page",
    "Tab completes, and Ctrl-D ends.",
)
_LONGEST_TITLE = 100


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="the first page; a bare example.com means https")
    options.add_purpose(add)
    add("--allow-private", action="store_true", help="fetch from private addresses other than the URL's")
    add("--max-bytes", type=values.size, metavar="SIZE", help="of a decoded body (16MiB)")
    options.add_verbosity(parser)
    options.add_pacing(parser)
    options.add_retries(parser)
    options.add_http(parser)


def run(arguments: Namespace, terminal: Terminal) -> int:
    seed = urls.parse_seed(arguments.url)
    with _client_on_a_thread(ClientOptions(**options.client_options(arguments)), seed) as request:
        names: dict[str, Any] = {"__name__": "__main__", "Request": Request, "page": None}
        last: Page | None = None

        def fetch(url: str | Request, **fields: Any) -> Page:
            """Fetch a URL or a `Request` politely, make the result `page`, and return it.

            A URL is resolved as a link on the last page. `fields` are more arguments of `Request`.
            If there is no response, this raises `FetchError` and leaves `page` as it was.
            """
            nonlocal last
            base = last or Page(urls.bare(seed), b"")
            if not isinstance(url, Request):
                url = base.follow(url, **fields)
            elif fields or not urls.scheme(url.url):
                url = replace(url, url=base.follow(url.url).url, **fields)
            names["page"] = last = request(url)
            return last

        names["fetch"] = fetch
        prompt = Prompt(names, terminal)
        try:
            terminal.tell(_headline(fetch(seed)))
        except FetchError as error:
            terminal.say(f"{urls.bare(seed)} could not be fetched, so page is None.")
            prompt.explain(error)
        except KeyboardInterrupt:
            if not prompt.is_interactive:
                raise
            terminal.say("", "The fetch was interrupted, so page is None.")
        if prompt.is_interactive:
            terminal.tell(*_HELP)
        return int(not prompt.run() or last is None)


def _headline(page: Page) -> str:
    with suppress(FetchError):  # a page past the limits on parsing still has its body
        if title := page.title:
            return f"{page!r} {title[:_LONGEST_TITLE]}"
    return repr(page)


@contextmanager
def _client_on_a_thread(chosen: ClientOptions, seed: str) -> Iterator[Callable[[Request], Page]]:
    """Gives a blocking `Client.request`, which an exception in the caller's thread cancels."""
    opened: Future[tuple[Client, trio.Nursery, trio.lowlevel.TrioToken]] = Future()

    async def serve() -> None:
        fitted = chosen.fitted()
        session = Session(fitted)
        # As in a crawl, only the seed is trusted: what is fetched later may be a page's link.
        session.trust.add_seed(seed)
        rendering = Rendering(session, session.hosts, session.stats, fitted)
        if fitted.render is not None:
            await rendering.check()
        async with session.running(), aclosing(rendering), trio.open_nursery() as nursery:
            client = Client(session, fitted, rendering, in_crawl=True)
            opened.set_result((client, nursery, trio.lowlevel.current_trio_token()))
            await trio.sleep_forever()

    def loop() -> None:
        try:
            with lone_exception():
                trio.run(serve)
        except BaseException as error:
            if opened.done():
                raise
            opened.set_exception(error)

    thread = threading.Thread(target=loop, name="trio_crawl shell", daemon=True)
    thread.start()
    client, nursery, token = opened.result()

    def request(asked: Request) -> Page:
        answer: Future[Page] = Future()
        scope = trio.CancelScope()

        async def fetch() -> None:
            try:
                with scope:
                    answer.set_result(await client.request(asked))
            except Exception as error:
                answer.set_exception(error)
            finally:
                answer.cancel()  # if it has no outcome, so that nobody waits for ever

        try:
            token.run_sync_soon(nursery.start_soon, fetch)
            return answer.result()
        finally:
            token.run_sync_soon(scope.cancel)

    try:
        yield request
    finally:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(nursery.cancel_scope.cancel)
        thread.join()
