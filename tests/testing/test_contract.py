"""The simulated transport behaves as httpx's own does on real sockets. Every test runs against both."""

from contextlib import ExitStack

import httpx
import pytest
import trio
from servers import CLOSE, HANG, RESET, Pause, Server, head

from trio_crawl.testing import Reply, Web

HTML = {"Content-Type": "text/html; charset=utf-8"}
IMPATIENT = httpx.Timeout(30, read=0.05)


@pytest.fixture(params=["simulated", "sockets"])
def serve(request):
    """Takes one behaviour twice, as a route and as a script for a socket. Gives a client of one of them."""
    with ExitStack() as servers:

        def serve(route, script):
            if request.param == "simulated":
                web = Web({"http://a.example/*": route})
                return httpx.AsyncClient(base_url="http://a.example", transport=web.transport, timeout=30)
            server = servers.enter_context(Server(default=script))
            return httpx.AsyncClient(base_url=server.origin, timeout=30)

        yield serve


def opening(length, status=200):
    return head(status, {**HTML, "Content-Length": length})


@pytest.mark.parametrize("status", [200, 201, 302, 404, 429, 500, 599])
async def test_a_status_comes_with_its_body(serve, status):
    async with serve(Reply("café", status=status), opening(5, status) + "café".encode()) as client:
        response = await client.get("/")
    assert (response.status_code, response.text) == (status, "café")
    assert response.headers == {**HTML, "Content-Length": "5"}
    assert response.http_version == "HTTP/1.1"


@pytest.mark.parametrize("status", [204, 304])
async def test_some_statuses_have_no_body(serve, status):
    async with serve(Reply("ignored", status=status), head(status, HTML)) as client:
        response = await client.get("/")
    assert (response.status_code, response.content, response.headers) == (status, b"", HTML)


async def test_head_has_a_length_but_no_body(serve):
    async with serve(Reply("hello"), opening(5)) as client:
        response = await client.head("/")
    assert (response.content, response.headers["content-length"]) == (b"", "5")


async def test_headers_repeat_in_order_and_may_be_utf8(serve):
    headers = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Location", "/é")]
    async with serve(Reply(headers=headers), head(200, [*headers, ("Content-Length", 0)])) as client:
        response = await client.get("/")
    assert response.headers.raw[:3] == [(name.encode(), value.encode()) for name, value in headers]
    assert dict(client.cookies) == {"a": "1", "b": "2"}


@pytest.mark.parametrize("body", [b"", bytes(range(256)) * 1000], ids=["empty", "large"])
async def test_bytes_arrive_unchanged(serve, body):
    async with serve(Reply(body), opening(len(body)) + body) as client:
        assert (await client.get("/")).content == body


async def test_the_server_sees_the_request(serve):
    def route(request):
        return Reply(b"%s %s %s" % (request.method.encode(), request.url.raw_path, request.content))

    def script(seen):
        echo = b"%s %s %s" % (seen.method.encode(), seen.target.encode(), seen.body)
        return opening(len(echo)) + echo

    async with serve(route, script) as client:
        response = await client.post("/é?q=1#part", content=b"data")
    assert response.text == "POST /%C3%A9?q=1 data"


async def test_a_reset_is_a_read_error(serve):
    async with serve(Reply(fault="reset"), RESET) as client:
        with pytest.raises(httpx.ReadError):
            await client.get("/")


@pytest.mark.parametrize(
    ("route", "script"),
    [
        (Reply(fault="stall"), HANG),
        (Reply(latency=600), [Pause(600), opening(0)]),
        (Reply("late", transfer=600), [opening(4), Pause(600), b"late"]),
    ],
    ids=["stall", "slow answer", "slow body"],
)
async def test_silence_ends_in_a_timeout_or_a_cancellation(serve, route, script):
    async with serve(route, script) as client:
        with pytest.raises(httpx.ReadTimeout):
            await client.get("/", timeout=IMPATIENT)
        with trio.move_on_after(0.05) as scope:
            await client.get("/", timeout=None)
    assert scope.cancelled_caught


async def test_a_cut_body_gives_its_first_half_and_then_an_error(serve):
    script = [opening(8), b"half", CLOSE]
    async with serve(Reply("halfgone", fault="cut"), script) as client, client.stream("GET", "/") as response:
        chunks = response.aiter_bytes()
        assert (response.headers["content-length"], await anext(chunks)) == ("8", b"half")
        with pytest.raises(httpx.RemoteProtocolError):
            await anext(chunks)


async def test_headers_do_not_wait_for_a_slow_body(serve):
    script = [opening(4), Pause(600), b"late"]
    async with serve(Reply("late", transfer=600), script) as client, client.stream("GET", "/") as response:
        assert response.status_code == 200


async def test_a_slow_body_arrives_whole(serve):
    async with serve(Reply("late", transfer=0.02), [opening(4), Pause(0.02), b"late"]) as client:
        assert (await client.get("/")).text == "late"


async def test_only_http_is_spoken(serve):
    async with serve(Reply(), opening(0)) as client:
        with pytest.raises(httpx.UnsupportedProtocol):
            await client.get(client.base_url.copy_with(scheme="ftp"))
