"""The HTTP cache, through the public API."""

import gzip
from contextlib import asynccontextmanager
from email.utils import formatdate

import pytest
from servers import Server, head, html, in_turn, redirect, reply

from trio_crawl import Disallowed, FetchError, Http, Politeness, Request, Response, Retry, open_client, run
from trio_crawl._fetch.cache_files import MOST_VARIANTS
from trio_crawl.testing import Reply, Web, simulate

NOW, DAY = 1_800_000_000, 86_400
FRESH = {"Cache-Control": "max-age=100"}
QUICK = {"politeness": Politeness(delay=0, robots=False), "retry": Retry(retries=0)}


def date(offset=0):
    return formatdate(NOW + offset, usegmt=True)


def control(text, **others):
    return {"Cache-Control": text, **others}


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def client(tmp_path):
    """Each client is a run of its own, `after` seconds on."""

    @asynccontextmanager
    async def opened(after=0, options=(), **http):
        http = Http(allow_private=True, cache=tmp_path / "cache", **http)
        async with open_client(http=http, wall_clock=lambda: NOW + after, **QUICK | dict(options)) as client:
            yield client

    return opened


@pytest.fixture
def get(client, server):
    async def get(path="/", asking=None, **settings):
        async with client(**settings) as each:
            return await each.get(server.url(path), headers=asking)

    return get


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("status", "headers", "lifetime"),
    [
        (200, FRESH, 100),
        (200, control('Private, MAX-AGE="100", s-maxage=5'), 100),
        (200, control('x="a, no-store, max-age=5", max-age=100'), 100),
        (200, FRESH | {"Expires": date(5)}, 100),
        (200, FRESH | {"Age": "30"}, 70),
        (200, FRESH | {"Date": date(-40)}, 60),
        (200, {"Expires": date(3650), "Date": date(3600)}, 50),
        (200, {"Last-Modified": date(-1000)}, 100),
        (200, {"Last-Modified": date(-1000 * DAY)}, DAY),
        (200, control("max-age=" + "9" * 5000), 2**31),
        (404, {"Last-Modified": date(-1000)}, 100),
        (200, {}, 0),
        (200, {"Expires": "0", "Last-Modified": date(-1000)}, 0),
        (200, {"Pragma": "no-cache", "Expires": date(50)}, 0),
        (200, control("max-age=-5"), 0),
        (200, control("max-age=100, no-cache"), 0),
        (200, control("max-age=100, no-store"), 0),
        (200, FRESH | {"Vary": "Accept, *"}, 0),
        (302, {"Last-Modified": date(-1000)}, 0),
        (206, FRESH, 0),
        (500, FRESH, 0),
    ],
)
async def test_freshness(server, get, status, headers, lifetime):
    server.default = reply("body", status, headers)
    assert not (await get()).from_cache
    if lifetime:
        page = await get(after=lifetime - 1)
        assert (page.from_cache, page.status, page.body, len(server.log)) == (True, status, b"body", 1)
        assert int(page.headers["age"]) >= lifetime - 1
    assert not (await get(after=lifetime)).from_cache
    assert len(server.log) == 2


@pytest.mark.parametrize(
    ("asking", "after", "hit"),
    [
        (control("no-cache"), 0, False),
        ({"Pragma": "no-cache"}, 0, False),
        (control("no-store"), 0, False),
        (control("max-age=0"), 0, False),
        (control("max-age=10"), 9, True),
        (control("min-fresh=50"), 60, False),
        (control("max-stale=50"), 140, True),
        (control("max-stale=50"), 160, False),
        (control("max-stale"), DAY, True),
        ({"Range": "bytes=0-1"}, 0, False),
        ({"If-None-Match": '"mine"'}, 0, False),
        ({}, -5, False),
    ],
)
async def test_what_a_request_asks_for(server, get, asking, after, hit):
    server.default = reply("body", headers=FRESH)
    await get()
    assert (await get(asking=asking, after=after)).from_cache == hit


async def test_only_if_cached_and_no_store_leave_no_trace(server, get, tmp_path):
    server.default = reply("body", headers=FRESH)
    assert (await get(asking=control("only-if-cached"))).status == 504
    await get(asking=control("no-store"))
    assert (len(server.log), files(tmp_path)) == (1, [])


@pytest.mark.parametrize(
    ("validator", "condition", "value"),
    [("ETag", "if-none-match", 'W/"1"'), ("Last-Modified", "if-modified-since", date(-9))],
)
async def test_a_304_renews_the_entry_and_its_headers(server, get, validator, condition, value):
    first = control("no-cache", Age="500") | {validator: value, "X": "old", "Content-Encoding": "gzip"}
    server.default = in_turn(reply(gzip.compress(b"body"), headers=first), head(304, FRESH | {"X": "new"}))
    await get()
    for page in await get(after=10), await get(after=109):
        assert (page.status, page.body, page.headers["x"], page.from_cache) == (200, b"body", "new", True)
    assert [seen.headers.get(condition) for seen in server.log] == [None, value]


async def test_a_304_for_another_version_is_not_believed(server, get):
    server.default = in_turn(reply("old", headers={"ETag": '"1"'}), head(304, {"ETag": '"2"'}), reply("new"))
    await get()
    assert (await get()).body == b"new"
    await get()
    assert [seen.headers.get("if-none-match") for seen in server.log] == [None, '"1"', None, None]


async def test_an_entry_outlives_a_server_error(server, get):
    server.default = in_turn(reply("body", headers={"ETag": '"1"'}), reply(status=500), head(304))
    assert [(await get()).status for _ in range(3)] == [200, 500, 200]


async def test_variants_are_kept_side_by_side_up_to_a_limit(server, get, tmp_path):
    varying = FRESH | {"Vary": "accept-language"}
    server.default = lambda seen: reply(seen.headers["accept-language"], headers=varying)
    pages = [await get(headers={"Accept-Language": name}) for name in ("en", "de", "en", "de")]
    assert ([page.body for page in pages], len(server.log)) == ([b"en", b"de"] * 2, 2)
    for number in range(MOST_VARIANTS):
        await get(headers={"Accept-Language": str(number)})
    assert len(files(tmp_path)) == MOST_VARIANTS


async def test_a_variant_is_revalidated_by_the_agent_that_got_it(server, get):
    headers = {"Vary": "User-Agent", "ETag": '"1"'}
    server.default = lambda seen: head(304) if "if-none-match" in seen.headers else reply("x", 200, headers)
    await get(user_agent="b/1")
    assert (await get(user_agent=["a/1", "b/1"])).from_cache
    assert not (await get(user_agent="a/1")).from_cache
    assert [seen.headers["user-agent"] for seen in server.log] == ["b/1", "b/1", "a/1"]


@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Api-Key"])
async def test_credentials_select_an_entry_and_are_not_written(server, get, tmp_path, name):
    server.default = reply("body", headers=FRESH | {"Set-Cookie": "id=s3cret", "Vary": "Accept"})
    runs = [{name: "k=s3cret"}, {}, {name: "k=other"}, {name: "k=s3cret"}]
    assert [(await get(headers=headers)).from_cache for headers in runs] == [False, False, False, True]
    assert not any(b"s3cret" in path.read_bytes() for path in files(tmp_path))


async def test_a_page_behind_a_login_form_stays_with_its_session(server, client, get):
    server.routes["/login"] = reply(headers={"Set-Cookie": "id=1"})
    server.default = lambda seen: reply(seen.headers.get("cookie", "stranger"), headers=FRESH)
    async with client() as user:
        await user.request(Request(server.url("/login"), form={"password": "x"}))
        assert (await user.get(server.url())).body == b"id=1"
    assert (await get()).body == b"stranger"


@pytest.mark.parametrize(("text", "hit"), [("max-age=9", True), ("max-age=9, private", False)])
async def test_a_visitors_cookie_matters_only_to_private_pages(server, client, get, text, hit):
    server.routes = {"/a": reply(headers={"Set-Cookie": "id=1"}), "/": reply(headers=control(text))}
    async with client() as visitor:
        await visitor.get(server.url("/a"))
        await visitor.get(server.url())
    assert (await get()).from_cache == hit


@pytest.mark.parametrize(("status", "hits"), [(201, [False, False, True]), (403, [True] * 3)])
async def test_an_unsafe_method_invalidates(server, client, get, status, hits):
    changed = reply(status=status, headers={"Location": "/b"})
    server.default = lambda seen: changed if seen.method == "PUT" else reply(headers=FRESH)
    for path in "/a", "/b", "/c":
        await get(path)
    async with client() as writer:
        await writer.request(Request(server.url("/a"), method="PUT"))
    assert [(await get(path)).from_cache for path in ("/a", "/b", "/c")] == hits


@pytest.mark.parametrize(("more", "asked"), [({}, 1), ({"Set-Cookie": "a=1"}, 2)])
async def test_a_redirect_is_kept_unless_it_sets_a_cookie(server, get, more, asked):
    server.routes = {"/": redirect("/new", 301, FRESH | more), "/new": reply("moved")}
    assert [(await get()).body for _ in range(2)] == [b"moved"] * 2
    assert len(server.seen("/")) == asked


async def test_robots_txt_is_not_kept_and_rules_over_hits(server, get):
    polite = {"politeness": Politeness(delay=0)}
    server.default = reply(headers=FRESH)
    server.routes["/robots.txt"] = in_turn(reply("", 200, FRESH), reply("User-agent: *\nDisallow: /"))
    await get(options=polite)
    with pytest.raises(Disallowed):
        await get(options=polite)


async def test_max_bytes_holds_for_a_hit(server, get):
    server.default = reply("x" * 100, headers=FRESH)
    await get()
    with pytest.raises(FetchError, match="too_large"):
        await get(max_bytes=99)
    assert len(server.log) == 1


def test_a_body_that_was_not_read_is_not_kept(server, tmp_path):
    server.default = reply(b"\0" * 200_000, headers=FRESH | {"Content-Type": "application/pdf"})
    server.routes["/"] = html("<a href=/big>", headers=FRESH)
    for _ in range(2):
        run([server.url()], http=Http(cache=tmp_path), **QUICK)
    assert server.targets == ["/", "/big", "/big"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:100],
        lambda data: data.replace(b"body", b"b0dy"),
        lambda data: data.replace(b"200", b"404"),
        lambda data: data.replace(b"cache 1\n", b"cache 2\n"),
        lambda data: data.replace(b'["host"]', b"[7, []]"),
    ],
)
async def test_a_damaged_or_newer_entry_is_a_miss(server, get, tmp_path, damage):
    server.default = reply("body", headers=FRESH)
    await get()
    [path] = files(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    pages = [await get(), await get()]
    assert [(page.body, page.from_cache) for page in pages] == [(b"body", False), (b"body", True)]


async def test_a_bad_folder_is_named_before_any_request(server, get, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ValueError, match="cache is not a folder"):
        await get()
    assert server.log == []


async def test_a_cache_that_cannot_be_written_warns_once(server, client, tmp_path, caplog):
    server.default = reply("body", headers=FRESH)
    async with client() as each:
        (tmp_path / "cache").touch()
        assert [(await each.get(server.url())).body for _ in range(3)] == [b"body"] * 3
    assert caplog.text.count("cannot be written") == 1


async def test_it_stands_before_a_fetcher(get):
    async def fetcher(request):
        return Response(304) if "If-None-Match" in request.headers else Response(200, {"ETag": '"1"'}, "mine")

    pages = [await get(options={"fetcher": fetcher}) for _ in range(2)]
    assert [(page.body, page.from_cache) for page in pages] == [(b"mine", False), (b"mine", True)]


def test_fresh_hits_cost_no_delay_and_are_counted_apart(tmp_path):
    links = "".join(f"<a href=/{number}></a>" for number in range(20))
    web = Web({"https://a.example/*": Reply(links, headers=control("max-age=9999"))})
    options = {"http": Http(cache=tmp_path), "politeness": Politeness(delay=10, robots=False)}
    cold, warm = (simulate(web, ["https://a.example/"], **options).report for _ in range(2))
    assert (cold.requests, cold.cache_hits, warm.requests, warm.cache_hits) == (21, 0, 0, 21)
    assert warm.seconds < 10 < cold.seconds
