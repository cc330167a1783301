"""One contract for our transport and httpx's own, and where ours reads more, as a browser does."""

from contextlib import aclosing

import httpx
import pytest
import trio
import trustme
from hypothesis import given
from hypothesis import strategies as st
from servers import CLOSE, RESET, Pause, Server, chunk, head, reply

from trio_crawl._fetch.net.errors import BrokenAnswer, TransportError
from trio_crawl._fetch.net.httpx_transport import HttpxTransport
from trio_crawl._fetch.net.messages import Outgoing, parse_origin
from trio_crawl._fetch.net.tls import tls_context
from trio_crawl._fetch.net.transport import DirectTransport
from trio_crawl._fetch.net.wire import ResponseReader
from trio_crawl._web import urls

AUTHORITY = trustme.CA()
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HELLO = b"Content-Length: 5\r\n\r\nhello"
HELLO_CHUNKS = b"5\r\nhello\r\n0\r\n\r\n"

# Each of these is a 200 whose body is "hello".
BOTH_READ = {
    "length": OK + HELLO,
    "chunks": CHUNKED + chunk(b"he") + chunk(b"llo") + chunk(b""),
    "extensions and trailers": CHUNKED + b"5;a=b\r\nhello\r\n0\r\nX: y\r\n\r\n",
    "quoted extension": CHUNKED + b'5;a="b; c"\r\nhello\r\n0\r\n\r\n',
    "spaces in an extension": CHUNKED + b"5; a = b ;c\r\nhello\r\n0; d\r\n\r\n",
    "zeros before a chunk size": CHUNKED + b"0005\r\nhello\r\n000\r\n\r\n",
    "space after a chunk size": CHUNKED + b"5 \r\nhello\r\n0\r\n\r\n",
    "ended by closing": OK + b"\r\nhello",
    "HTTP/1.0": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "no reason": b"HTTP/1.1 200\r\n" + HELLO,
    "interim responses": head(100) + head(103, {"Link": "</a>"}) + OK + HELLO,
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    "folded header": OK + b"X: a\r\n b\r\n" + HELLO,
    "repeated length": OK + b"Content-Length: 5\r\n" + HELLO,
    "length and chunks": OK + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n" + HELLO_CHUNKS,
    "offer to upgrade": OK + b"Upgrade: h2\r\nConnection: Upgrade\r\n" + HELLO,
    "raw bytes": b"HTTP/1.1 200 \xe9\r\nX: \xff\xfe\r\n" + HELLO,
    "more than its length": OK + HELLO + b" and more",
    "a second response": OK + HELLO + reply("other"),
}
ONLY_OURS_READS = {
    "blank lines first": b"\r\n\r\n" + OK + HELLO,
    "lower-case version": b"http/1.1 200 OK\r\n" + HELLO,
    "line with no colon": OK + b"nonsense\r\n" + HELLO,
    "space before a colon": OK + b"Content-Length : 5\r\n\r\nhello",
    "NUL in a value": OK + b"X: a\0b\r\n" + HELLO,
    "length that is no number": OK + b"Content-Length: many\r\n\r\nhello",
    "identity transfer coding": OK + b"Transfer-Encoding: identity\r\n" + HELLO,
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\n" * 2 + b"\r\n" + HELLO_CHUNKS,
    "chunked not last": OK + b"Transfer-Encoding: chunked, identity\r\n\r\n" + HELLO_CHUNKS,
    "spaces before an extension": CHUNKED + b"5 \t; a\t=\tb\r\nhello\r\n0 ;\r\n\r\n",
    "line feed after a chunk": CHUNKED + b"5\r\nhello\n0\r\n\r\n",
}
BOTH_REFUSE = {
    "nothing": b"",
    "not HTTP": b"SSH-2.0-OpenSSH\r\n\r\n",
    "bad status": b"HTTP/1.1 2000 OK\r\n" + HELLO,
    "cut head": OK + b"Content-Le",
    "cut body": OK + HELLO[:-1],
    "cut chunk": CHUNKED + b"5\r\nhel",
    "no last chunk": CHUNKED + chunk(b"hello"),
    "bad chunk size": CHUNKED + b"zz\r\nhello\r\n0\r\n\r\n",
    "two chunk sizes": CHUNKED + b"5 5\r\nhello\r\n0\r\n\r\n",
    "chunk longer than its size": CHUNKED + b"4\r\nhello\r\n0\r\n\r\n",
    "HTTP/2": b"\0\0\0\4\0\0\0\0\0",
    "line feed after a chunk size": CHUNKED + b"5\nhello\n0\n\n",
    "lengths that disagree": OK + b"Content-Length: 4\r\n" + HELLO,
    "absurd length": OK + b"Content-Length: " + b"9" * 30 + b"\r\n\r\nhello",
    "unasked upgrade": head(101, {"Upgrade": "websocket", "Connection": "Upgrade"}),
    "interim only": head(100),
}


@pytest.fixture(params=[None, AUTHORITY], ids=["plain", "tls"])
def server(request):
    with Server(authority=request.param) as server:
        yield server


@pytest.fixture(params=[DirectTransport, httpx.AsyncHTTPTransport])
async def transport(request):
    context = tls_context(False)
    context.check_hostname = True
    AUTHORITY.configure_trust(context)
    async with aclosing(request.param(verify=context)) as transport:
        yield transport if request.param is DirectTransport else HttpxTransport(transport)


async def fetch(transport, url, method="GET", content=b""):
    origin, _, target = urls.split(url)
    fields = [(b"Host", origin.partition("//")[2].encode()), (b"Content-Length", b"%d" % len(content))]
    with trio.fail_after(20):
        answer = await transport.send(Outgoing(method, origin, target, fields, content))
        async with aclosing(answer.stream):
            return answer.status, b"".join([piece async for piece in answer.stream])


@pytest.mark.parametrize(
    "origin",
    ["http://a.example", "https://a.example.", "https://1.2.3.4:80", "http://[::1]", "https://[1::2]:8"],
)
def test_both_read_an_origin_alike(origin):
    url = httpx.URL(origin)
    assert parse_origin(origin) == (url.scheme, url.host, url.port or {"http": 80, "https": 443}[url.scheme])


async def refused(transport, url):
    with pytest.raises(TransportError) as caught:
        await fetch(transport, url)
    assert isinstance(caught.value, BrokenAnswer) or isinstance(
        caught.value.__cause__, httpx.RemoteProtocolError
    )


@pytest.mark.parametrize("case", BOTH_READ)
async def test_both_read(transport, server, case):
    server.default = [BOTH_READ[case], CLOSE]
    assert await fetch(transport, server.url()) == (200, b"hello")


@pytest.mark.parametrize("case", ONLY_OURS_READS)
async def test_only_ours_reads(transport, server, case):
    server.default = [ONLY_OURS_READS[case], CLOSE]
    if isinstance(transport, DirectTransport):
        assert await fetch(transport, server.url()) == (200, b"hello")
    else:
        await refused(transport, server.url())


@pytest.mark.parametrize("case", BOTH_REFUSE)
async def test_both_refuse(transport, server, case):
    server.default = [BOTH_REFUSE[case], CLOSE]
    await refused(transport, server.url())


async def test_a_reset_is_a_transport_error(transport, server):
    server.default = [OK + HELLO[:-1], Pause(0.02), RESET]
    with pytest.raises(TransportError):
        await fetch(transport, server.url())


async def test_one_connection_carries_every_kind_of_exchange(transport, server):
    large = bytes(range(256)) * 20_000
    server.routes = {
        "/head": head(200, {"Content-Length": 5}),
        "/204": head(204),
        "/304": head(304, {"Content-Length": 5}),
        "/chunks": BOTH_READ["chunks"],
        "/echo": lambda seen: reply(seen.body),
    }
    assert await fetch(transport, server.url("/head"), "HEAD") == (200, b"")
    assert await fetch(transport, server.url("/204")) == (204, b"")
    assert await fetch(transport, server.url("/304")) == (304, b"")
    assert await fetch(transport, server.url("/chunks")) == (200, b"hello")
    assert await fetch(transport, server.url("/echo?a=b"), "POST", content=large) == (200, large)
    assert server.connections == 1


async def test_connection_close_is_obeyed(transport, server):
    server.default = reply("a", headers={"Connection": "close"})
    for _ in range(2):
        assert await fetch(transport, server.url()) == (200, b"a")
    assert server.connections == 2


def read(data, cuts):
    reader, body = ResponseReader("GET"), b""
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    try:
        for piece in (data[start:end] for start, end in zip(edges, [*edges[1:], None], strict=True)):
            reader.feed(piece)  # the last piece is empty: the end of the stream
            body += b"".join(reader.chunks)
            reader.chunks.clear()
            if reader.fault:
                raise reader.fault
            if reader.complete:
                return reader.status, reader.headers, body
    except BrokenAnswer:
        return reader.status, None, None
    raise AssertionError("the stream ended with neither a response nor an error")


@st.composite
def damaged_responses(draw):
    data = draw(st.sampled_from([*BOTH_READ.values(), *ONLY_OURS_READS.values(), *BOTH_REFUSE.values()]))
    patches = st.binary(max_size=4) | st.sampled_from([b"\r", b"\n", b"\r\n", b" ", b":", b"\0", OK, HELLO])
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(patches) + data[at + draw(st.integers(0, 3)) :]
    return data


@given(damaged_responses() | st.binary(), st.lists(st.integers(0, 200)))
def test_any_bytes_read_alike_in_any_pieces(data, cuts):
    assert read(data, cuts) == read(data, []) == read(data, range(len(data)))
