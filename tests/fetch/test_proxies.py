"""Real proxies on loopback, and agents that take turns."""

import base64
import itertools
import socket
import ssl
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial

import httpx
import pytest
import trio
import trustme
from servers import CLOSE, HANG, Server, html, in_turn, own_address, reply, tls_for

from trio_crawl import FetchError, Http, Politeness, Request, Retry, open_client, run
from trio_crawl._cli.main import main
from trio_crawl._fetch.net.errors import ProxyDown
from trio_crawl._fetch.net.proxy_env import NoProxy
from trio_crawl._policy import checked_proxy
from trio_crawl.testing import Reply, Web, simulate

AUTHORITY = trustme.CA()
TRUSTING = ssl.create_default_context()
AUTHORITY.configure_trust(TRUSTING)
NAME = "only-the-proxy-knows.invalid"
LOGIN = "me:hunter2%40x@"
BASIC = b"Basic " + base64.b64encode(b"me:hunter2@x")
ONCE = Retry(retries=0)


class Relay:
    """A proxy that takes every connection to one server, whatever name is asked for."""

    def __init__(self, scheme, site, wants_login):
        self.scheme, self.site, self.wants_login = scheme, site, wants_login
        self.asked = []

    async def serve(self, client):
        with suppress(trio.BrokenResourceError):
            if (first := await (self._socks if "socks" in self.scheme else self._http)(client)) is None:
                return
            site = await trio.open_tcp_stream(self.site.address, self.site.port)
            async with site, trio.open_nursery() as nursery:
                await site.send_all(first)
                nursery.start_soon(self._pump, client, site, nursery)
                nursery.start_soon(self._pump, site, client, nursery)

    async def _pump(self, source, sink, nursery):
        with suppress(trio.BrokenResourceError):
            async for data in source:
                await sink.send_all(data)
        nursery.cancel_scope.cancel()

    async def _http(self, client):
        request = await client.receive_some()
        if self.wants_login and BASIC not in request:
            return await client.send_all(reply("who?", 407))
        self.asked.append(request.split()[1].decode())
        if not request.startswith(b"CONNECT"):
            return request
        await client.send_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return b""

    async def _socks(self, client):
        methods = (await client.receive_some())[2:]
        if self.wants_login and 2 not in methods:
            return await client.send_all(b"\5\xff")
        await client.send_all(b"\5\2" if self.wants_login else b"\5\0")
        if self.wants_login:
            if await client.receive_some() != b"\1\2me\x09hunter2@x":
                return await client.send_all(b"\1\1")
            await client.send_all(b"\1\0")
        request = await client.receive_some()
        self.asked.append(f"{request[5:-2].decode()}:{int.from_bytes(request[-2:])}")
        for byte in b"\5\0\0\1\0\0\0\0\0\0":
            await client.send_all(bytes([byte]))
        return b""


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *routes, **settings: stack.enter_context(Server(*routes, **settings))


@pytest.fixture
def relay(nursery):
    async def start(scheme, site, wants_login=True):
        proxy, address = Relay(scheme, site, wants_login), own_address()
        listen = partial(trio.serve_tcp, proxy.serve, 0, host=address)
        if scheme == "https":
            tls = tls_for(AUTHORITY.issue_cert(address))
            listen = partial(
                trio.serve_ssl_over_tcp, proxy.serve, 0, tls, host=address, https_compatible=True
            )
        [listener] = await nursery.start(listen)
        port = getattr(listener, "transport_listener", listener).socket.getsockname()[1]
        proxy.url = lambda login=LOGIN: f"{scheme}://{login}{address}:{port}"
        return proxy

    return start


@pytest.fixture
def refusing():
    with socket.socket() as bound:
        bound.bind((own_address(), 0))
        yield "{}:{}".format(*bound.getsockname())


@asynccontextmanager
async def client_with(*proxies, **http):
    http = Http(proxies=proxies or None, verify=TRUSTING, **http)
    async with open_client(http=http, retry=ONCE, politeness=Politeness(delay=0, robots=False)) as client:
        yield client


@pytest.mark.parametrize("scheme", ["http", "https", "socks5", "socks5h"])
@pytest.mark.parametrize("secure", [False, True])
async def test_every_kind_carries_the_url_as_a_browser_sends_it(serve, relay, scheme, secure):
    body = bytes(range(256)) * 1000
    site = serve(default=reply(body), tls=tls_for(AUTHORITY.issue_cert(NAME)) if secure else None)
    proxy, target = await relay(scheme, site), "/a[1]/%zz?q={x}|^`"
    url = f"{'https' if secure else 'http'}://{NAME}{target}"
    async with client_with(proxy.url()) as client:
        assert [(await client.get(url)).body for _ in range(2)] == [body] * 2
    forwarded = not secure and "socks" not in scheme
    assert proxy.asked == [url if forwarded else f"{NAME}:{443 if secure else 80}"]
    assert site.targets == [url if forwarded else target] * 2
    assert site.log[0].headers["host"] == NAME
    assert ("proxy-authorization" in site.log[0].headers) == forwarded


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
async def test_a_session_is_resumed_through_a_tunnel_but_not_through_another_proxy(serve, relay, scheme):
    last = [reply("ok", headers={"Connection": "close"}), CLOSE]
    site = serve(default=last, tls=tls_for(AUTHORITY.issue_cert(NAME)))
    async with client_with(*[(await relay(scheme, site)).url() for _ in range(2)]) as client:
        assert [(await client.get(f"https://{NAME}/")).body for _ in range(4)] == [b"ok"] * 4
    assert site.resumed == [False, False, True, True]


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
async def test_a_sites_certificate_is_verified_through_a_tunnel(serve, relay, scheme):
    proxy = await relay(scheme, serve(authority=AUTHORITY), wants_login=False)
    async with client_with(proxy.url("")) as client:
        with pytest.raises(FetchError, match=f"tls: the certificate of https://{NAME}"):
            await client.get(f"https://{NAME}/")


@pytest.mark.parametrize(("scheme", "site"), [("http", "http"), ("http", "https"), ("socks5", "http")])
@pytest.mark.parametrize(("login", "words"), [("", "wants a login"), ("me:hunter2@", "refused the user")])
async def test_a_refused_login_is_explained(relay, scheme, site, login, words):
    proxy = await relay(scheme, None)
    async with client_with(proxy.url(login)) as client:
        with pytest.raises(FetchError, match=words) as caught:
            await client.get(f"{site}://{NAME}/")
    assert proxy.url("***@" if login else "") in caught.value.message


@pytest.mark.parametrize("fault", ["refuses", "closes", "hangs", "407", "no socks"])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_one_bad_proxy_costs_no_page_even_with_no_retries(serve, refusing, caplog, fault, position):
    page = html("".join(f"<a href=/{number}></a>" for number in range(5)))
    good = [serve(default=page) for _ in range(2)]
    bad = serve(default={"closes": CLOSE, "hangs": HANG, "407": reply(status=407)}.get(fault))
    where = refusing if fault == "refuses" else f"{bad.address}:{bad.port}"
    proxies = [each.origin for each in good]
    proxies.insert(position, f"{'socks5' if fault == 'no socks' else 'http'}://{LOGIN}{where}")
    http = Http(proxies=proxies, timeout=1)
    report = run([f"http://{NAME}/"], http=http, retry=ONCE, politeness=Politeness(delay=0))
    assert sorted(len(each.log) for each in good) == [3, 4]
    assert (report.pages, report.retries) == (6, 0)
    assert len(bad.log) <= 1
    assert caplog.text.count("set aside") == 1
    assert f"***@{where}" in caplog.text
    assert "hunter2" not in caplog.text + repr(report) + repr(http)


async def test_a_refused_tunnel_is_tried_through_another_proxy(serve, relay):
    site = serve(default=reply("ok"), tls=tls_for(AUTHORITY.issue_cert(NAME)))
    broken, good = serve(default=reply(status=502)), await relay("http", site)
    async with client_with(broken.origin, good.url()) as client:
        assert (await client.get(f"https://{NAME}/")).body == b"ok"
    async with client_with(broken.origin) as client:
        with pytest.raises(FetchError, match=f"CONNECT was 502 .through the proxy {broken.origin}"):
            await client.get(f"https://{NAME}/")


async def test_a_post_that_may_have_arrived_is_not_sent_again(serve, refusing):
    closing, good = serve(default=CLOSE), serve()
    async with client_with(refusing, closing.origin, good.origin) as client:
        with pytest.raises(FetchError, match="protocol"):
            await client.request(Request(f"http://{NAME}/", body="once"))
    assert (len(closing.log), good.log) == (1, [])


async def test_a_kept_alive_connection_that_closes_is_no_fault(serve):
    proxy = serve(default=in_turn(reply("1"), CLOSE, reply("2")))
    async with client_with(proxy.origin) as client:
        assert [(await client.get(f"http://{NAME}/")).body for _ in range(2)] == [b"1", b"2"]


async def test_the_error_names_a_lone_dead_proxy(refusing):
    async with client_with(f"{LOGIN}{refusing}") as client:
        with pytest.raises(FetchError) as caught:
            await client.get(f"http://{NAME}/")
    expected = f"connect: could not connect to the proxy http://***@{refusing}: the connection was refused"
    assert str(caught.value) == f"{expected}, which is no fault of the site"


class Blip(Web):
    """Every proxy is away for a time."""

    away = (0.5, 100)

    def _latency_of(self, request):
        if self.away[0] <= trio.current_time() < self.away[1]:
            raise ProxyDown("it is down")
        return 0, 0


def sites(count):
    return {f"https://site{number}.example/": Reply() for number in range(count)}


@pytest.mark.parametrize("proxies", [["a.example"], ["a.example", "b.example"]])
@pytest.mark.parametrize("latecomers", [0, 200])
def test_an_outage_of_every_proxy_costs_no_page(proxies, latecomers, caplog):
    early, every = sites(20), sites(20 + latecomers)
    web = Blip({url + "robots.txt": Reply(status=404, latency=0.2) for url in every} | every)
    done = simulate(web, [*early, *every], http=Http(proxies=proxies))
    assert [item["status"] for item in done.items] == [200] * len(every)
    assert caplog.text.count("the only proxy does not work") == (len(proxies) == 1)


def test_pages_stay_pending_if_the_proxy_does_not_come_back():
    web = Blip(sites(20))
    web.away = (0.5, 10**9)
    report = simulate(web, list(sites(20)), http=Http(proxies=["a.example"])).report
    assert (report.stop_reason, report.pending, report.errors) == ("parked", 20, {})


def test_a_resumed_crawl_waits_for_a_proxy_that_is_not_back_yet(tmp_path):
    web, options = Blip(sites(20)), {"http": Http(proxies=["a.example"]), "state": tmp_path}
    web.away = (30, 200)
    assert simulate(web, list(sites(20))[:2], **options).report.statuses == {"200": 2}
    assert simulate(web, list(sites(20)), **options).report.statuses == {"200": 20}


def test_a_proxy_that_has_never_worked_is_not_waited_for():
    web = Blip(sites(1))
    web.away = (0, 10**9)
    report = simulate(web, list(sites(1)), http=Http(proxies=["a.example"])).report
    assert (report.stop_reason, report.errors, report.seconds < 60) == ("finished", {"connect": 1}, True)


@pytest.mark.parametrize(("status", "warnings"), [(401, 1), (503, 1), (404, 0)])
def test_a_proxy_that_only_refuses_is_named_and_keeps_its_turns(status, warnings, caplog):
    class Refusing(Web):
        def _reply(self, request, exchange):
            return Reply(status=status if "bad.example" in exchange.proxy else 200)

    seeds = [f"http://a.example/{number}" for number in range(12)]
    http = Http(proxies=["good.example", "bad.example"])
    done = simulate(Refusing({}), seeds, http=http, retry=ONCE, politeness=Politeness(robots=False))
    assert sum("bad.example" in each.proxy for each in done.log) >= 6
    assert caplog.text.count("through the proxy http://bad.example:80 were all refusals") == warnings


def test_dead_sites_bring_no_warning_of_working_proxies(caplog):
    routes = {
        f"https://site{number}.example/": Reply(fault="reset" if 4 <= number < 9 else None)
        for number in range(12)
    }
    http = Http(proxies=["a.example", "b.example"])
    options = {"retry": ONCE, "politeness": Politeness(robots=False), "concurrency": 1}
    with caplog.at_level("INFO"):
        simulate(Web(routes), list(routes), http=http, **options)
    assert {each.levelname for each in caplog.records if "set aside" in each.message} == {"INFO"}


def test_a_proxy_rests_for_longer_each_time_and_then_takes_its_turns_again():
    tried = []

    class Flaky(Web):
        def _latency_of(self, request):
            if request.extensions["proxy"].host == "flaky.example":
                tried.append(trio.current_time())
                if tried[-1] < 50:
                    raise ProxyDown("it is down")
            return 0, 0

    seeds = [f"https://a.example/{number}" for number in range(95)]
    http = Http(proxies=["flaky.example", "good.example"])
    simulate(Flaky({}), seeds, http=http, politeness=Politeness(robots=False)).check()
    assert tried == [0, 30, 90, 92, 94]


@pytest.mark.parametrize(
    ("environment", "settings", "proxied"),
    [
        ({"http_proxy": "{}"}, {}, True),
        ({"HTTP_PROXY": "{}"}, {}, True),
        ({"ALL_PROXY": "{}", "http_proxy": ""}, {}, True),
        (
            {"http_proxy": "{}", "HTTP_PROXY": "no good", "https_proxy": "{}", "all_proxy": "no good"},
            {},
            True,
        ),
        ({"HTTPS_PROXY": "{}"}, {}, False),
        ({"HTTP_PROXY": "{}", "REQUEST_METHOD": "GET"}, {}, False),
        ({"http_proxy": "{}", "NO_PROXY": "a.example, 127.0.0.0/8"}, {}, False),
        ({"http_proxy": "{}", "no_proxy": "*"}, {}, False),
        ({"http_proxy": "{}"}, {"proxies": ()}, False),
        ({"http_proxy": "{}"}, {"transport": httpx.MockTransport(lambda _: httpx.Response(200))}, False),
    ],
)
def test_the_environment(serve, monkeypatch, environment, settings, proxied):
    site, proxy = serve(default=reply()), serve(default=reply())
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(proxy.origin))
    report = run([site.url()], http=Http(**settings), politeness=Politeness(delay=0))
    assert (report.statuses, bool(proxy.log)) == ({"200": 1}, proxied)


@pytest.mark.parametrize(
    ("entry", "url", "covered"),
    [
        ("a.example", "http://a.example/", True),
        (".A.example", "https://b.a.example:8/", True),
        ("*.a.example", "http://b.a.example./", True),
        ("a.example", "http://nota.example/", False),
        ("a.example:443", "https://a.example/", True),
        ("a.example:443", "http://a.example/", False),
        ("192.0.2.0/24", "http://192.0.2.7/", True),
        ("192.0.2.1", "http://192.0.2.11/", False),
        ("2001:db8::1", "http://[2001:db8::1]:8/", True),
        ("[2001:db8::1]:8", "http://[2001:db8::1]:8/", True),
    ],
)
def test_no_proxy(entry, url, covered):
    assert NoProxy([entry]).covers(url) == covered


@pytest.mark.parametrize("text", ["ftp://me:hunter2@host", "host:80:me:hunter2", "me:hunter2@", "me:hunter2"])
def test_a_malformed_proxy_is_refused_and_not_repeated(serve, monkeypatch, capsys, text):
    site = serve()
    with pytest.raises(SystemExit, match="2"):
        main(["crawl", site.url(), "--proxy", text])
    monkeypatch.setenv("HTTPS_PROXY", text)
    assert main(["crawl", site.url()]) == 2
    said = capsys.readouterr().err
    assert ("--proxy: a proxy" in said, "HTTPS_PROXY: a proxy" in said, "hunter2" in said) == (
        True,
        True,
        False,
    )


def test_proxies_are_not_silently_bypassed_by_a_transport():
    with pytest.raises(ValueError, match="cannot be used with a transport"):
        run(["https://a.example/"], http=Http(proxies="p.example", transport=Web({}).transport))


def test_agents_take_turns_share_the_delay_and_must_all_be_allowed():
    rules = "User-agent: a\nDisallow: /1\n\nUser-agent: b\nDisallow: /2\nCrawl-delay: 5"
    page = Reply("".join(f"<a href=/{number}></a>" for number in range(1, 5)))
    web = Web({"https://a.example/robots.txt": Reply(rules), "https://a.example/*": page})
    log = simulate(web, ["https://a.example/"], http=Http(user_agent=["a/1", "b/1"])).log
    assert [exchange.url.rpartition("/")[2] for exchange in log] == ["robots.txt", "", "3", "4"]
    assert [exchange.headers["user-agent"] for exchange in log] == ["a/1", "b/1"] * 2
    assert {later.arrived - earlier.arrived for earlier, later in itertools.pairwise(log)} == {5}


def test_neither_text_nor_repr_of_a_proxy_shows_its_login():
    proxy = checked_proxy("proxies", "http://me:hunter2@[::1]:3128")
    assert {str(proxy), repr(proxy), f"{proxy}"} == {"http://***@[::1]:3128"}
