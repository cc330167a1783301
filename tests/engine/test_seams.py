"""The fetch path's seams, through a real `Session` over a scripted transport."""

import httpx
import pytest
import trio

from trio_crawl import FetchError, Http, Politeness, Request, Response
from trio_crawl._fetch.body import BodyPolicy
from trio_crawl._fetch.context import FetchContext
from trio_crawl._fetch.exchange import ExchangeObserver
from trio_crawl._fetch.session import FetchOptions, Session
from trio_crawl._fetch.stats import Stats
from trio_crawl._fetch.trust import Privileges

BEFORE_THE_ANSWER = [("admitted", None, 0), ("prepared", None, 0), ("sent", None, 0)]
COUNTS = ["requests", "retries", "cache_hits", "rendered", "mishandled", "store_waits"]
SECONDS = ["fetching", "parsing", "waiting", "rendering", "store_waiting", "store_writing"]


class Server(httpx.AsyncBaseTransport, httpx.AsyncByteStream):
    """Sends these chunks, and raises any exception among them."""

    def __init__(self, *chunks, headers=()):
        self.chunks, self.headers = chunks, headers

    async def handle_async_request(self, request):
        return httpx.Response(200, headers=self.headers, stream=self)

    async def __aiter__(self):
        for chunk in self.chunks:
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk


def refuse(request):
    raise httpx.ConnectError("refused")


class Observer(ExchangeObserver):
    def __init__(self):
        self.heard, self.chunks = [], []

    def hear(self, moment, exchange):
        self.heard.append((moment, exchange.status, exchange.size))
        self.exchange = exchange

    def admitted(self, exchange):
        self.hear("admitted", exchange)

    def prepared(self, exchange):
        self.hear("prepared", exchange)

    def sent(self, exchange):
        self.hear("sent", exchange)

    def answered(self, exchange):
        self.hear("answered", exchange)

    def received(self, exchange, chunk):
        self.chunks.append(chunk)

    def ended(self, exchange):
        self.hear("ended", exchange)


class Sink:
    """A `BodySink` that keeps the body slowly, as a download would, and gives the response only a receipt."""

    def __init__(self, room=100):
        self.room, self.kept = room, b""

    async def __call__(self, exchange, codings, chunks):
        self.status, self.coding = exchange.status, exchange.headers.get("content-encoding")
        async for chunk in chunks:
            await trio.lowlevel.checkpoint()
            if len(self.kept + chunk) > self.room:
                raise FetchError("too_large", "the sink is full")
            self.kept += chunk
        return b"saved"


async def fetch(transport, limit=100, cache=None, **policy):
    http = Http(transport=transport, cache=cache)
    session = Session(FetchOptions(politeness=Politeness(robots=False), http=http))
    observer, body = Observer(), BodyPolicy(limit, **policy)
    context = FetchContext(trio.current_time(), Privileges(), observers=(observer,), body=body)
    async with session.running():
        return (await session.fetch(Request("https://a.example/"), context)).result, observer


# ExchangeObserver


async def test_an_observer_hears_every_moment_of_a_success():
    response, observer = await fetch(Server(b"abc", b"de", headers={"ETag": "1"}))
    assert response == Response(200, {"ETag": "1"}, b"abcde")
    assert observer.heard == [*BEFORE_THE_ANSWER, ("answered", 200, 0), ("ended", 200, 5)]
    exchange = observer.exchange
    assert (observer.chunks, exchange.error) == ([b"abc", b"de"], None)
    assert (exchange.host, exchange.headers["etag"], exchange.is_whole) == ("a.example", "1", True)
    assert dict(exchange.request_headers)[b"Host"] == b"a.example"


async def test_a_failed_connection_ends_with_no_answer():
    error, observer = await fetch(httpx.MockTransport(refuse))
    assert (error.kind, error.status) == ("connect", None)
    assert observer.exchange.error is error
    assert observer.heard == [*BEFORE_THE_ANSWER, ("ended", None, 0)]


async def test_a_body_that_the_server_cuts_ends_with_its_status_and_the_bytes_that_came():
    error, observer = await fetch(Server(b"abc", httpx.RemoteProtocolError("closed")))
    assert (error.kind, error.status, observer.exchange.is_whole) == ("protocol", 200, False)
    assert observer.heard == [*BEFORE_THE_ANSWER, ("answered", 200, 0), ("ended", 200, 3)]


async def test_a_body_that_is_cut_at_its_limit_is_read_no_further_and_is_not_whole():
    response, observer = await fetch(Server(b"abc", b"def", b"ghi"), limit=4, truncate=True)
    assert (response.body, observer.exchange.is_whole) == (b"abcd", False)
    assert observer.heard == [*BEFORE_THE_ANSWER, ("answered", 200, 0), ("ended", 200, 6)]


async def test_a_sessions_observer_hears_of_robots_txt_too(autojump_clock):
    class Paths(ExchangeObserver):
        def ended(self, exchange):
            ended.append(exchange.request.url)

    ended = []
    session = Session(FetchOptions(http=Http(transport=Server(b"abc"))), observers=(Paths(),))
    async with session.running():
        await session.fetch_to_the_end(Request("https://a.example/"), FetchContext(0, Privileges()))
    assert ended == ["https://a.example/robots.txt", "https://a.example/"]


# BodyPolicy


async def test_a_sink_gets_the_body_undecoded_and_says_what_the_response_holds():
    sink = Sink()
    response, observer = await fetch(Server(b"abc", b"de", headers={"Content-Encoding": "br"}), sink=sink)
    assert (sink.status, sink.coding, sink.kept, response.body) == (200, "br", b"abcde", b"saved")
    assert (observer.chunks, observer.exchange.is_whole) == ([b"abc", b"de"], True)


async def test_a_sink_gets_even_a_small_body_that_came_whole():
    sink = Sink()
    response, _ = await fetch(httpx.MockTransport(lambda _: httpx.Response(200, text="abc")), sink=sink)
    assert (sink.kept, response.body) == (b"abc", b"saved")


async def test_a_body_that_a_sink_refuses_is_read_no_further():
    error, observer = await fetch(Server(b"abc", b"def", b"ghi"), sink=Sink(room=4))
    assert (error.kind, error.status, observer.exchange.size) == ("too_large", 200, 6)


async def test_a_body_that_breaks_off_fails_whatever_the_sink_has_taken():
    sink = Sink()
    error, _ = await fetch(Server(b"abc", httpx.RemoteProtocolError("closed")), sink=sink)
    assert (error.kind, sink.kept) == ("protocol", b"abc")


async def test_a_sink_neither_fills_the_cache_nor_is_passed_over_for_it(tmp_path):
    server = Server(b"abc", headers={"Cache-Control": "max-age=100"})
    bodies = [(await fetch(server, cache=tmp_path, sink=sink))[0].body for sink in (Sink(), None, Sink())]
    assert bodies == [b"saved", b"abc", b"saved"]


@pytest.mark.parametrize(("limit", "outcome"), [(5, b"abcde"), (4, "too_large")])
async def test_with_no_sink_a_body_may_be_exactly_as_large_as_the_limit(limit, outcome):
    result, _ = await fetch(Server(b"abc", b"de"), limit)
    assert (result.body if isinstance(result, Response) else result.kind) == outcome


# Stats


def test_the_counters_are_stored_under_their_released_names():
    stored = {name: n for n, name in enumerate(COUNTS + SECONDS, 1)}
    assert Stats().plus(stored | {"unknown": 1}).take() == stored
    assert Stats(**stored).take() == stored


def test_taking_leaves_out_what_is_zero_and_starts_again():
    stats = Stats(requests=2, fetching=0.5)
    assert (stats.take(), stats) == ({"requests": 2, "fetching": 0.5}, Stats())


def test_adding_what_is_stored_changes_neither_side():
    stats, stored = Stats(requests=2, retries=1), {"requests": 3, "waiting": 0.5}
    assert stats.plus(stored) == Stats(requests=5, retries=1, waiting=0.5)
    assert (stats, stored) == (Stats(requests=2, retries=1), {"requests": 3, "waiting": 0.5})


async def test_a_session_counts_its_requests_retries_and_time(autojump_clock):
    statuses = [503, 200]

    async def answer(request):
        await trio.sleep(2)
        return httpx.Response(statuses.pop(0))

    http, politeness = Http(transport=httpx.MockTransport(answer)), Politeness(delay=5, robots=False)
    session = Session(FetchOptions(politeness=politeness, http=http, random_seed=0))
    async with session.running():
        await session.fetch_to_the_end(Request("https://a.example/"), FetchContext(0, Privileges()))
    taken = session.stats.take()
    assert 4 <= taken.pop("waiting") <= 4.5  # the delay, less the backoff
    assert taken == {"requests": 2, "retries": 1, "fetching": pytest.approx(4)}
