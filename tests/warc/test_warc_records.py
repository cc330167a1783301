"""What an archive holds."""

import gzip
import itertools
from random import Random

import httpx
import pytest
import trio
from archives import content, read, responses, validate
from servers import CLOSE, HANG, Server, chunk, head, html, in_turn, redirect, reply

from trio_crawl import Http, Politeness, Request, Response, Retry, Spider, run
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
NOISE = Random(0).randbytes(3 * 2**20 + 5)
PDF = {"Content-Type": "application/pdf"}
CHUNKED = {"Transfer-Encoding": "chunked"}


@pytest.fixture
def warc(tmp_path):
    return tmp_path / "site.warc.gz"


def crawl(target, warc, **options):
    items = []

    class Shelf:
        async def write(self, batch):
            items.extend(batch)

    usual = {"politeness": Politeness(delay=0), "retry": Retry(retries=0)}
    run(target, warc=warc, stores=[Shelf()], **usual | options)
    return items


def links(*paths):
    return html("".join(f"<a href={path}>a</a>" for path in paths))


def test_every_exchange_is_kept_with_its_body_as_it_came(warc):
    zipped, text = gzip.compress(b"<title>Zipped</title>"), b"words " * 2**19
    bodies = {
        "/robots.txt": (404, b"no robots " * 10_000),
        "/zipped": (200, zipped),
        "/old": (301, b"moved"),
        "/new": (200, b"<p>new"),
        "/error": (500, b"sorry"),
        "/a.pdf": (200, NOISE),
        "/a.txt": (200, text),
        "/untyped": (200, b"\0" + NOISE[:300_000]),
        "/empty": (204, b""),
    }
    routes = {path: reply(body, status) for path, (status, body) in bodies.items()} | {
        "/": links(*set(bodies) - {"/robots.txt", "/new"}),
        "/zipped": [
            head(200, {**CHUNKED, "Content-Encoding": "gzip", "X-Name": "café".encode("latin-1")}),
            *map(chunk, [zipped[:9], zipped[9:], b""]),
        ],
        "/old": [head(301, {"Location": "/new", **CHUNKED}), chunk(b"moved"), chunk(b"")],
        "/a.pdf": reply(NOISE, headers=PDF),
        "/a.txt": [head(200, {"Content-Type": "text/plain"}), text, CLOSE],
    }
    with Server(routes) as site:
        without = crawl(site.url(), None)
        site.log.clear()
        assert sorted(crawl(site.url(), warc), key=str) == sorted(without, key=str)
    validate(warc)
    info, *records = read(warc)
    assert (info.type, info.fields["WARC-Filename"]) == ("warcinfo", "site.warc.gz")
    assert [record.url for record in records[::2]] == list(map(site.url, site.targets))
    for response, request, seen in zip(records[::2], records[1::2], site.log, strict=True):
        assert (response.type, request.type, response.cut) == ("response", "request", None)
        assert request.fields["WARC-Concurrent-To"] == response.fields["WARC-Record-ID"]
        assert request.fields["WARC-Warcinfo-ID"] == info.fields["WARC-Record-ID"]
        assert (request.http.statusline, request.http.headers) == (f"{seen.target} HTTP/1.1", seen.fields)
        assert seen.target == "/" or (response.status, response.body) == bodies[seen.target]
    assert (
        b"X-Crawler-Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\nX-Name: caf\xe9\r\n"
        in content(warc)
    )


@pytest.mark.parametrize("kind", ["text/html", "application/pdf"])
@pytest.mark.parametrize(
    ("ending", "reason"),
    [(CLOSE, "disconnect"), (HANG, "time"), (itertools.repeat(chunk(b"x" * 9999)), "length")],
    ids=["closed", "silent", "endless"],
)
def test_a_cut_body_is_marked_and_fails_only_a_page_that_needed_it(warc, caplog, kind, ending, reason):
    http = Http(timeout=0.7 if reason == "time" else 30, max_bytes=100_000)
    with Server({"/": [head(200, {"Content-Type": kind, **CHUNKED}), chunk(b"begun"), ending]}) as site:
        [item] = crawl(site.url(), warc, http=http)
    record = responses(warc)[site.url()]
    assert (record.cut, record.body[:5], len(record.body) < 300_000) == (reason, b"begun", True)
    assert (item["error"] is None) == (kind == "application/pdf")
    assert "are cut short, and marked so: 1 " in caplog.text


def test_a_download_is_kept_whole_even_if_its_first_try_was_cut(warc, tmp_path):
    whole = reply(NOISE, headers={**PDF, "ETag": '"1"'})
    with Server({"/a.pdf": in_turn([whole[: 2**21], CLOSE], whole)}) as site:
        options = {"http": Http(max_bytes=1000), "retry": Retry(backoff=0), "downloads": tmp_path / "files"}
        [item] = crawl(site.url("/a.pdf"), warc, **options)
    cut, kept = [each for each in read(warc) if each.type == "response" and each.status == 200]
    assert (cut.cut, kept.cut, kept.body, item["file"]["size"]) == ("disconnect", None, NOISE, len(NOISE))
    assert "range" not in site.log[-1].headers
    validate(warc)


def test_a_redirects_slow_body_is_cut_and_the_redirect_followed(warc):
    slow = Reply("moved", status=302, headers={"Location": "/new"}, transfer=5)
    simulate(Web({HOME: slow, HOME + "new": Reply("new")}), HOME, warc=warc).check()
    assert [record.cut for record in responses(warc).values()] == [None, "time", None]


def test_retries_probes_and_unanswered_requests_are_kept(warc):
    paths = [f"{HOME}{n}" for n in range(8)]
    routes = {HOME: Reply("".join(f"<a href={path}>a</a>" for path in paths)), HOME + "*": Reply(status=500)}
    web = Web(
        routes | {HOME + "robots.txt": Reply(status=404), paths[0]: [Reply(fault="reset"), Reply(status=500)]}
    )
    simulate(web, HOME, warc=warc).check()
    asked = [record.url for record in read(warc) if record.type == "request"]
    assert asked == [exchange.url for exchange in web.log]
    assert asked.count(HOME) > 1
    assert sum(record.type == "response" for record in read(warc)) == len(asked) - 1


def test_a_proxied_exchange_is_kept_under_the_sites_url_without_the_proxys_login(warc):
    with Server(default=html("<p>through")) as proxy, Server() as site:
        crawl(site.url(), warc, http=Http(proxies=[proxy.origin.replace("//", "//me:hunter2@")]))
    assert "proxy-authorization" in proxy.log[0].headers
    assert responses(warc)[site.url()].body == b"<p>through"
    assert b"authorization" not in content(warc).lower()


def test_no_credential_is_kept(warc):
    class Member(Spider):
        async def setup(self, client):
            await client.request(Request(site.url("/in"), form={"u": "me", "p": "sesame"}))

        async def parse(self, page):
            yield Request(site.url("/again"), self.ignore, json={"user": {"newPassword": "sesame"}})
            yield Request(site.url("/search"), self.ignore, form={"q": "odes"})
            yield Request(
                site.url("/api?api_key=sesame&n=2"), self.ignore, headers={"X-CSRF-Token": "sesame"}
            )
            yield Request(site.url("/git?private_token=sesame&authToken=sesame"), self.ignore)
            yield Request(
                site.url("/away"), self.ignore, headers={"X-Access-Key": "sesame", "X-Me": "Bearer sesame"}
            )

        async def ignore(self, page):
            pass

    with Server(default=html("<p>in", headers={"Set-Cookie": "id=sesame", "X-Shop": "sesame"})) as site:
        site.routes["/away"] = redirect(site.url("/there").replace("//", "//me:sesame@"))
        spider = Member()
        spider.start_urls = [site.url().replace("//", "//me:sesame@")]
        crawl(spider, warc, http=Http(secret_headers={"X-Shop": "sesame"}, headers={"X-Plain": "kept"}))
    assert {"authorization", "cookie", "x-shop"} <= set(site.seen("/search")[0].headers)
    assert not any(word in content(warc).lower() for word in (b"sesame", b"authorization", b"cookie"))
    asked = {
        record.url.removeprefix(site.origin): record for record in read(warc) if record.type == "request"
    }
    assert [(asked[path].body, asked[path].cut) for path in ("/in", "/again", "/search")] == [
        (b"", "unspecified"),
        (b"", "unspecified"),
        (b"q=odes", None),
    ]
    assert asked["/api?api_key=REDACTED&n=2"].http["X-Plain"] == "kept"
    validate(warc)


@pytest.mark.parametrize("way", ["fetcher", "transport"])
def test_a_body_that_came_decoded_is_not_labelled_as_encoded(warc, way):
    body, headers = b"\0" + NOISE[:200_000], {"Content-Encoding": "gzip", "X-Odd": "a\r\n\r\nb"}

    async def fetcher(request):
        await trio.lowlevel.checkpoint()
        return Response(200, headers, body)

    transport = httpx.MockTransport(
        lambda _: httpx.Response(200, headers=headers, content=gzip.compress(body))
    )
    crawl(HOME, warc, **({"fetcher": fetcher} if way == "fetcher" else {"http": Http(transport=transport)}))
    record = responses(warc)[HOME]
    assert (record.body, record.cut, record.http["Content-Encoding"]) == (body, None, None)


def conditional(request):
    is_known = "if-none-match" in request.headers
    return Reply("<title>Home</title>", status=304 if is_known else 200, headers={"ETag": '"1"'})


def kinds(warc):
    return [record.type for record in read(warc) if record.url == HOME and record.type != "request"]


def test_a_round_adds_a_revisit_for_an_unchanged_page(warc, tmp_path, caplog):
    web = Web({HOME: conditional})
    for _ in range(2):
        simulate(web, HOME, warc=warc, state=tmp_path / "state", refresh=True)
    assert (kinds(warc), caplog.text) == (["response", "revisit", "metadata"], "")
    [revisit] = [record for record in read(warc) if record.type == "revisit"]
    assert revisit.fields["WARC-Profile"].endswith("/1.1/revisit/server-not-modified")
    assert (revisit.http, revisit.fields["WARC-Refers-To-Target-URI"]) == (None, HOME)
    assert read(warc)[-1].body.startswith(b'status-line: HTTP/1.1 304 Not Modified\r\nETag: "1"\r\n')
    validate(warc)


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        (conditional, ["revisit", "metadata", "resource"]),
        (Reply("<title>Home</title>", headers={"Cache-Control": "max-age=9999"}), ["resource"]),
    ],
    ids=["confirmed", "fresh"],
)
def test_a_page_from_the_cache_is_kept_as_a_resource(warc, tmp_path, route, expected):
    web, http = Web({HOME: route}), Http(cache=tmp_path / "cache")
    simulate(web, HOME, http=http)
    simulate(web, HOME, http=http, warc=warc)
    assert (kinds(warc), read(warc)[-1].body) == (expected, b"<title>Home</title>")
    validate(warc)


def test_a_redirect_and_an_error_from_the_cache_are_kept_with_their_status(warc, tmp_path):
    fresh = {"Cache-Control": "max-age=9999"}
    moved = Reply("moved", status=301, headers={**fresh, "Location": "/gone", "X-Token": "sesame"})
    gone = Reply(gzip.compress(b"gone"), status=404, headers={**fresh, "Content-Encoding": "gzip"})
    web, http = Web({HOME: moved, HOME + "gone": gone}), Http(cache=tmp_path / "cache")
    simulate(web, HOME, http=http)
    assert simulate(web, HOME, http=http, warc=warc).report.cache_hits == 2
    hop, end = responses(warc)[HOME], responses(warc)[HOME + "gone"]
    assert (hop.status, hop.http["Location"], hop.http["Content-Length"]) == (301, "/gone", None)
    assert (end.status, end.body, end.http["Content-Encoding"]) == (404, b"gone", None)
    assert b"sesame" not in content(warc)
    validate(warc)


def test_the_cache_does_not_take_an_unwanted_body_for_an_empty_one(warc, tmp_path):
    web = Web({HOME: Reply(NOISE, headers={**PDF, "Cache-Control": "max-age=9999"})})
    for _ in range(2):
        simulate(web, HOME, http=Http(cache=tmp_path / "cache"), warc=warc)
    assert kinds(warc) == ["response", "response"]


def test_bytes_that_only_the_archive_wants_count_against_the_bandwidth(warc):
    web = Web({HOME + "*": Reply(NOISE[:500_000], headers=PDF), HOME + "robots.txt": Reply(status=404)})
    simulate(web, [HOME + "1", HOME + "2"], politeness=Politeness(bandwidth=10_000), warc=warc).check()
    assert web.log[2].arrived - web.log[1].arrived >= 50
