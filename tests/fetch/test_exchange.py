"""Real sockets, through the public API."""

import base64
import datetime
import gc
import gzip
import itertools
import random
import socket
import ssl
import tempfile
import tracemalloc
import zlib
from contextlib import asynccontextmanager

import brotli
import httpx
import pytest
import trio
import trustme
from servers import (
    CLOSE,
    HANG,
    RESET,
    Pause,
    Server,
    chunk,
    head,
    html,
    in_turn,
    own_address,
    redirect,
    reply,
    tls_for,
)

from trio_crawl import FetchError, Http, Politeness, Request, Retry, open_client, open_crawl, run
from trio_crawl._web.codings import BodyReader

try:
    from compression import zstd
except ImportError:
    from backports import zstd

MIB = 2**20
AUTHORITY = trustme.CA()
QUICK = {"politeness": Politeness(delay=0, robots=False, per_host=16), "retry": Retry(retries=0)}
CHUNKED = {"Transfer-Encoding": "chunked"}
CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
CODINGS["br"] = lambda data: brotli.compress(data, quality=2)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def secure():
    with Server(default=html("secret"), authority=AUTHORITY) as server:
        yield server


@pytest.fixture
def ca_file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@asynccontextmanager
async def client_with(**http):
    async with open_client(http=Http(allow_private=True, **http), **QUICK) as client:
        yield client


async def get(url, **http):
    async with client_with(**http) as client:
        return await client.get(url)


async def failure(url, **http):
    with pytest.raises(FetchError) as caught:
        await get(url, **http)
    return caught.value


def endless(start, piece):
    return lambda seen: itertools.chain([start], itertools.repeat(piece))


# TLS


async def test_an_authority_is_trusted_by_path_context_or_environment(secure, ca_file, monkeypatch):
    for verify in (ca_file, str(ca_file), ssl.create_default_context(cafile=ca_file), False):
        assert (await get(secure.url(), verify=verify)).body == b"secret"
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file))
    assert (await get(secure.url())).body == b"secret"


async def test_an_unknown_authority_is_sent_nothing(secure):
    error = await failure(secure.url())
    assert (error.kind, secure.log) == ("tls", [])
    assert f"the certificate of {secure.origin} is not trusted" in error.message


@pytest.mark.parametrize("fault", ["expired", "mismatch"])
async def test_a_bad_certificate_is_named(fault, ca_file):
    address = own_address()
    if fault == "expired":
        certificate = AUTHORITY.issue_cert(address, not_after=datetime.datetime(2020, 1, 1))
    else:
        certificate = AUTHORITY.issue_cert("other.example")
    with Server(address=address, tls=tls_for(certificate)) as server:
        error = await failure(server.url(), verify=ca_file)
    assert error.kind == "tls"
    assert fault in error.message


async def test_a_demand_for_a_client_certificate_is_a_tls_error():
    context = tls_for(AUTHORITY.issue_cert("other.example"))
    context.verify_mode = ssl.CERT_REQUIRED
    with Server(tls=context) as server:
        error = await failure(server.url(), verify=False)
    assert error.kind == "tls"
    assert "certificate required" in error.message


async def test_authorities_that_cannot_be_loaded_are_named(secure, ca_file, monkeypatch):
    ca_file.write_text("no certificate")
    error = await failure(secure.url(), verify=ca_file)
    assert error.kind == "tls"
    assert error.message == f"the authorities in {ca_file} cannot be loaded: it holds no PEM certificate"
    monkeypatch.setenv("SSL_CERT_FILE", f"{ca_file}.missing")
    assert "tls: the authorities in SSL_CERT_FILE cannot be loaded" in str(await failure(secure.url()))


async def test_tls_to_a_plain_port(server):
    error = await failure(server.url().replace("http:", "https:"))
    assert error.kind == "tls"
    assert "does not speak TLS" in error.message


# Connections


async def test_a_refused_connection():
    with socket.socket() as unheard:
        unheard.bind((own_address(), 0))
        origin = "http://{}:{}".format(*unheard.getsockname())
        error = await failure(origin)
    assert str(error) == f"connect: could not connect to {origin}: the connection was refused"


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (CLOSE, None, "closed without an answer"),
        (RESET, None, "the connection was reset"),
        (b"220 mail ready\r\n", None, "it is not HTTP"),
        ([reply("hello")[:-1], CLOSE], 200, "before the end of the body"),
        ([head(200, CHUNKED) + chunk(b"a"), CLOSE], 200, "before the end of the body"),
        (head(429, CHUNKED) + b"no chunk", 429, "chunk size"),
    ],
)
async def test_a_broken_answer_is_explained(server, answer, status, words):
    server.default = answer
    error = await failure(server.url())
    assert (error.kind, error.status) == ("protocol", status)
    assert words in error.message


@pytest.mark.parametrize("ending", [CLOSE, RESET, [b"\r\n", CLOSE]])
async def test_a_kept_connection_closed_under_us_costs_no_retry(server, ending):
    server.default = in_turn(reply("a"), reply("b"), ending, reply("c"))
    async with client_with() as client:
        assert [(await client.get(server.url())).body for _ in range(3)] == [b"a", b"b", b"c"]
    assert [seen.connection for seen in server.log] == [1, 1, 1, 2]


async def test_a_late_body_of_a_204_is_not_the_next_answer(server):
    server.default = in_turn([head(204, {"Content-Length": 2}), Pause(0.1), b"no"], reply("yes"))
    async with client_with() as client:
        assert [(await client.get(server.url())).body for _ in range(2)] == [b"", b"yes"]


@pytest.mark.parametrize(
    "answer",
    [
        HANG,
        endless(b"HTTP/1.1 200 OK\r\nX: ", [b"a", Pause(0.02)]),
        endless(head(200), [b"a", Pause(0.02)]),
    ],
    ids=["silence", "dripping head", "dripping body"],
)
async def test_the_timeout_is_on_the_whole_exchange(server, answer):
    server.default = answer
    assert (await failure(server.url(), timeout=0.2)).kind == "timeout"


@pytest.mark.parametrize("authority", [None, AUTHORITY], ids=["plain", "tls"])
async def test_cancellation_at_any_step_leaves_nothing_open(authority, monkeypatch):
    made = []

    def recording(original):
        def init(self, *args, **options):
            original(self, *args, **options)
            if trio.lowlevel.in_trio_task():
                made.append(self)

        return init

    with Server(default=[head(200, CHUNKED), chunk(b"a"), chunk(b"")], authority=authority) as server:
        monkeypatch.setattr(socket.socket, "__init__", recording(socket.socket.__init__))

        async def fetch(scope):
            await get(server.url(), verify=False)
            scope.shield = True  # marks that the fetch got to its end

        for steps in itertools.count():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(fetch, nursery.cancel_scope)
                for _ in range(steps + steps**2 // 20):
                    await trio.lowlevel.checkpoint()
                nursery.cancel_scope.cancel()
            assert all(each.fileno() == -1 for each in made)
            if nursery.cancel_scope.shield:
                break
    assert made
    gc.collect()


# Heads and bodies


@pytest.mark.parametrize(("location", "target"), [("/é b".encode(), "/%C3%A9%20b"), (b"/\xe9", "/%E9")])
async def test_raw_bytes_in_headers(server, location, target):
    server.routes = {"/": redirect(location), target: reply(headers={"A": b"\xe9", "B": "é"})}
    page = await get(server.url())
    assert (page.url, page.headers["a"], page.headers["b"]) == (server.url(target), "é", "é")


@pytest.mark.parametrize(
    "rest",
    [
        [b"Content-Length: 9\r\n\r\n", HANG],
        [b"Content-Length: 9\r\n\r\n", CLOSE],
        b"Transfer-Encoding: chunked\r\n\r\nno chunk",
    ],
    ids=["stalled", "cut", "malformed"],
)
async def test_a_redirect_is_followed_whatever_its_body(server, rest):
    server.routes = {"/": [b"HTTP/1.1 302 Found\r\nLocation: /a\r\n", rest], "/a": reply("a")}
    assert (await get(server.url())).body == b"a"


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"HTTP/1.1 200 OK\r\n", b"A: b\r\n"),
        (b"HTTP/1.1 200 OK\r\nA: ", b"b"),
        (b"", b"\r\n"),
        (b"", head(100)),
        (head(200, CHUNKED) + b"0\r\n", b"A: b\r\n"),
        (head(200, CHUNKED) + b"1;", b"a"),
        (head(200), b"a"),
        (head(200, CHUNKED), chunk(b"a" * 50)),
        (head(200, {"Content-Length": 10**12}), b"a"),
        (head(200, {"Content-Encoding": "gzip"}), gzip.compress(b"a" * 50_000)),
    ],
    ids=range(10),
)
async def test_nothing_is_endless(server, start, piece):
    server.default = endless(start, piece * 5000)
    assert (await failure(server.url(), max_bytes=5 * MIB)).kind == "too_large"


@pytest.mark.parametrize("size", [1000, 5 * MIB])
@pytest.mark.parametrize("label", [*CODINGS, "identity", "gzip, br, zstd"])
async def test_codings_up_to_the_limit_exactly(server, label, size):
    body = data = random.Random(0).randbytes(size // 2).hex().encode()
    for name in label.split(", "):
        data = gzip.compress(data, 1) if name == "gzip" else CODINGS.get(name, bytes)(data)
    server.default = [head(200, {"Content-Encoding": label}), data, CLOSE]
    assert (await get(server.url(), max_bytes=size)).body == body
    assert (await failure(server.url(), max_bytes=size - 1)).kind == "too_large"


@pytest.mark.parametrize("coding", CODINGS)
async def test_a_cut_coding_is_noticed(server, coding):
    data = CODINGS[coding](random.Random(0).randbytes(5000).hex().encode())
    server.default = reply(data[:-500], headers={"Content-Encoding": coding})
    assert (await failure(server.url())).kind == "decode"


@pytest.mark.parametrize("coding", ["identity", "gzip", "br"])
def test_a_large_body_holds_no_memory_between_chunks(coding):
    body = b"".join(b"<p>%d" % number + b"a" * 4096 for number in range(3000))
    data = CODINGS.get(coding, bytes)(body)
    reader, step = BodyReader([coding.encode()], 16 * MIB), len(data) // 50
    tracemalloc.start()
    try:
        for start in range(0, len(data), step):
            reader.feed(data[start : start + step])
            assert tracemalloc.get_traced_memory()[0] < 5 * MIB
    finally:
        tracemalloc.stop()
    assert reader.received() == body
    assert reader.finish() == body


def test_a_bomb_is_not_decoded_far_past_the_limit(monkeypatch):
    sizes, decompressor = [], brotli.Decompressor

    class Counting:
        def __init__(self):
            self._stream = decompressor()
            self.is_finished = self._stream.is_finished

        def process(self, data, **options):
            piece = self._stream.process(data, **options)
            sizes.append(len(piece))
            return piece

    bomb = brotli.compress(bytes(64 * MIB), quality=5, lgwin=24)
    monkeypatch.setattr(brotli, "Decompressor", Counting)
    reader = BodyReader([b"br"], MIB)
    with pytest.raises(FetchError, match="too_large"):  # noqa: PT012
        reader.feed(bomb)
        reader.finish()
    assert sum(sizes) < 8 * MIB


async def test_with_no_temporary_folder_a_large_body_fails_alone(server, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    server.default = reply(b"a" * 3 * MIB)
    assert "too_large: the body cannot be kept in a temporary file" in str(await failure(server.url()))


@pytest.mark.parametrize("headers", [{"Content-Type": "video/mp4"}, {}], ids=["declared", "sniffed"])
async def test_a_crawl_does_not_download_what_is_not_html(server, headers):
    server.default = endless(head(200, headers), bytes(65536))
    async with open_crawl(server.url(), http=Http(max_bytes=2**30), **QUICK) as crawl:
        assert [(record["status"], record["error"]) async for record in crawl] == [(200, None)]
    assert server.log[0].sent < 32 * MIB  # what the kernel's buffers can take


# What is sent


async def test_the_request_as_sent(server):
    await get(server.url("/a|b/%7e?q=[1]&r=%zz#part"), user_agent="bot/1")
    assert server.targets == ["/a|b/%7e?q=[1]&r=%zz"]
    assert server.log[0].fields == [
        ("Host", f"{server.address}:{server.port}"),
        ("User-Agent", "bot/1"),
        ("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
        ("Accept-Encoding", "gzip, deflate, br, zstd"),
    ]


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", b""), (307, "POST", b"a=%C3%A9")])
async def test_post_and_its_redirect(server, status, method, body):
    server.routes = {"/": redirect("/next", status)}
    async with client_with() as client:
        await client.request(Request(server.url(), form={"a": "é"}))
    assert [(seen.method, seen.body) for seen in server.log] == [("POST", b"a=%C3%A9"), (method, body)]
    assert server.log[0].headers["content-type"] == "application/x-www-form-urlencoded"


async def test_post_is_never_sent_twice(server):
    server.routes = {"/post": CLOSE}
    async with client_with() as client:
        await client.get(server.url())
        with pytest.raises(FetchError, match="protocol"):
            await client.request(Request(server.url("/post"), json={}))
    assert server.targets == ["/", "/post"]


async def test_a_refusal_in_the_middle_of_an_upload_is_read():
    async def refuse(stream):
        await stream.receive_some()
        await stream.send_all(reply("too much", 413))

    async with trio.open_nursery() as nursery, client_with() as client:
        listeners = await trio.open_tcp_listeners(0, host=own_address())
        await nursery.start(trio.serve_listeners, refuse, listeners)
        url = "http://{}:{}/".format(*listeners[0].socket.getsockname())
        assert (await client.request(Request(url, body=bytes(32 * MIB)))).status == 413
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize(("cookies", "sent"), [(True, "given=1; a=\xe9"), (False, "given=1; a=old")])
async def test_cookies_follow_a_redirect_and_stay_with_their_host(server, cookies, sent):
    with Server() as other:
        server.routes = {
            "/": redirect("/a", headers={"Set-Cookie": b"a=\xe9"}),
            "/a": redirect(other.url()),
        }
        await get(server.url(), cookies=cookies, headers={"Cookie": "given=1; a=old"})
    assert server.log[1].headers["cookie"] == sent
    assert "cookie" not in other.log[0].headers


@pytest.mark.parametrize("given", ["header", "userinfo"])
@pytest.mark.parametrize("by", ["client", "crawl"])
def test_credentials_stay_with_their_origin(server, given, by):
    login = "Basic " + base64.b64encode(b"me:p@ss").decode()
    url = server.url().replace("//", "//me:p%40ss@") if given == "userinfo" else server.url()
    headers = {"X-Plain": "1"} | ({"Authorization": login} if given == "header" else {})
    with Server(address=server.address) as other_port:
        server.routes = {"/": redirect("/a"), "/a": redirect(other_port.url())}
        if by == "crawl":
            run(url, http=Http(headers=headers), **QUICK)
        else:
            trio.run(lambda: get(url, headers=headers))
    assert [seen.headers.get("authorization") for seen in server.log + other_port.log] == [login, login, None]
    assert other_port.log[0].headers["x-plain"] == "1"


# Other transports


async def test_a_mock_transport():
    def answer(request):
        if request.url.path == "/down":
            raise httpx.ConnectError("no luck")
        body = gzip.compress(str(request.url).encode())
        return httpx.Response(200, headers={"Content-Encoding": "gzip"}, content=body)

    transport = httpx.MockTransport(answer)
    for url in ("https://a.example/a|b[1]%7e%zz?c=[]{}|^`%", "https://a.example//a?"):
        assert (await get(url, transport=transport)).body == url.encode()
    assert (await failure("https://a.example/down", transport=transport)).kind == "connect"


async def test_a_transport_with_a_proxy_is_given_the_whole_url(server):
    async with httpx.AsyncHTTPTransport(proxy=server.url()) as transport:
        await get("http://a.example/a?b", transport=transport)
        await failure("https://a.example/a?b", transport=transport)
    assert server.targets == ["http://a.example/a?b", "a.example:443"]
