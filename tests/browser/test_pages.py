"""What a rendered page holds, and what its server sees."""

import gzip
from itertools import pairwise

import pytest
from browser.rig import QUICK, app, crawl, script
from servers import HANG, Server, html, in_turn, redirect, reply

from trio_crawl import Http, Politeness, Request, Retry, Scope, open_client
from trio_crawl.check import check_links

pytestmark = pytest.mark.slow


def test_the_document_is_as_its_scripts_leave_it():
    shadow = "root.attachShadow({mode: 'open'}).innerHTML = '<a href=/in-shadow>inside</a>'"
    latin = "<meta charset=latin1><script>document.write('<title>é</title><a href=/q?é>é</a>')</script>"
    routes = {
        "/timer": app("setTimeout(() => say('late'), 900)", "<noscript>Turn scripts on</noscript>"),
        "/restless": app("say('ticking'); setInterval(() => root.textContent = Date.now(), 50)"),
        "/shadow": app(shadow),
        "/pushed": app("history.pushState(0, '', '/deep/er'); root.innerHTML = '<a href=near>near</a>'"),
        "/latin": reply(
            gzip.compress(latin.encode("latin-1")),
            headers={"Content-Type": "text/html", "Content-Encoding": "gzip", "X-Kept": "1"},
        ),
        "/rude": app("alert(1); JSON = Array.prototype.slice = XMLSerializer = 0; say('\\ud800'); throw 1"),
        "/huge": app("root.textContent = 'é'.repeat(60000)"),
    }
    with Server(routes, default=html("plain")) as server:
        found = crawl(*map(server.url, routes), http={"max_bytes": 100_000})
    assert found.titles == {
        "/timer": "late",
        "/restless": "ticking",
        "/latin": "é",
        "/rude": "\ufffd",
        **dict.fromkeys(["/shadow", "/in-shadow", "/pushed", "/deep/near", "/q?%E9"]),
    }
    assert found.pages["/timer"].text() == ""
    assert dict(found.pages["/latin"].headers) == {"content-type": "text/html; charset=utf-8", "x-kept": "1"}
    assert found.failures["/huge"].kind == "too_large"
    assert found.report.rendered == 6
    assert found.report.timings["rendering"] > 0.9
    assert len(set(server.targets)) == len(server.targets)


def test_a_navigation_is_a_link_and_never_leaves_the_scope():
    with Server() as outside, Server({"/robots.txt": reply("User-agent: *\nDisallow: /no")}) as server:
        server.routes |= {
            "/": html("<script>location.replace('/next')</script><p>unparsed"),
            "/next": app(f"say('stayed'); location = '{outside.url()}'"),
            "/forbidden": app("location = '/no'"),
            "/form": app("document.forms[0].submit()", "<form method=post action=/sent></form>"),
            "/again": app("location.reload()"),
        }
        found = crawl(*map(server.url, ["/", "/forbidden", "/form", "/again"]))
    assert sorted(server.targets) == ["/", "/again", "/forbidden", "/form", "/next", "/robots.txt"]
    assert (found.titles["/next"], found.pages["/next"].depth) == ("stayed", 1)
    assert found.report.skipped == {"robots": 1, "scope": 1}
    assert not found.failures
    assert not outside.connections


def test_cookies_pass_both_ways_and_the_jar_alone_sends_them():
    code = """
        const first = document.cookie;
        document.cookie = 'made=1'; document.cookie = 'secret=forged'; document.cookie = 'old=; max-age=0';
        await fetch('/api');
        say(first, '|', document.cookie.split('; ').sort(), '|', navigator.userAgent);
        document.cookie = 'last=1';
        root.innerHTML = '<a href=/next>next</a>';
    """
    routes = {
        "/": app(code, headers={"Set-Cookie": "secret=1; HttpOnly", "set-cookie": "old=1"}),
        "/api": reply(headers={"Set-Cookie": "answered=1"}),
    }
    with Server(routes) as server:
        found = crawl(server.url(), http={"user_agent": "tester/1"})
    assert found.titles["/"] == "old=1 | answered=1,made=1 | tester/1"
    assert server.seen("/api")[0].headers["cookie"] == "secret=1; made=1"
    assert server.seen("/next")[0].headers["cookie"] == "secret=1; made=1; answered=1; last=1"
    assert {seen.headers["user-agent"] for seen in server.log} == {"tester/1"}
    assert not [name for seen in server.log for name in seen.headers if name.startswith("sec-ch-")]


def test_other_origins_are_under_cors_and_get_no_credentials():
    allowing = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "x-key"}
    cdn_routes = {
        "/latest.js": redirect("/v2/main.js", headers=allowing),
        "/v2/main.js": script("export {word} from './word.js'", allowing),
        "/v2/word.js": script("export const word = 'imported'", allowing),
        "/open": reply("shared", headers=allowing),
        "/closed": reply("private"),
    }
    with Server(cdn_routes) as cdn, Server({"/echo": lambda seen: reply(seen.body.hex())}) as server:
        server.routes["/"] = app(f"""
            import {{word}} from '{cdn.url("/latest.js")}';
            const read = (...asked) => fetch(...asked).then(answer => answer.text(), () => 'refused');
            say(word, await read('{cdn.url("/open")}', {{headers: {{'x-key': 1}}}}),
                await read('{cdn.url("/closed")}'),
                await read('/echo', {{method: 'POST', body: new Uint8Array([0, 255])}}));
        """)
        found = crawl(server.url(), http={"headers": {"Authorization": "Bearer s3cret"}})
    assert found.titles == {"/": "imported shared refused 00ff"}
    assert [seen.method for seen in cdn.seen("/open")] == ["OPTIONS", "GET"]
    assert server.seen("/echo")[0].headers["authorization"] == "Bearer s3cret"
    assert not any("authorization" in seen.headers for seen in cdn.log)


def test_a_shared_script_is_fetched_once_and_waits_are_outside_the_deadline():
    routes = {f"/{n}": html("<script src=/app.js></script>") for n in range(3)}
    code = "(async () => { for (const n of [1, 2, 3]) await fetch('/api'); document.title = 'done' })()"
    with Server({**routes, "/app.js": script(code), "/api": reply()}) as server:
        found = crawl(*map(server.url, routes), politeness=Politeness(delay=0.5), http={"timeout": 3})
    assert found.titles == dict.fromkeys(routes, "done")
    assert (len(server.seen("/app.js")), len(server.seen("/api"))) == (1, 9)
    assert min(later.arrived - earlier.arrived for earlier, later in pairwise(server.log)) >= 0.499


def test_requests_are_retried_and_bounded():
    worker = "new Worker('/worker.js').onmessage = message => say(message.data)"
    routes = {
        "/polls": app("for (let n = 0; ; n++) await fetch('/poll?' + n)"),
        "/loops": app("await fetch('/loop').catch(() => say('gave up'))"),
        "/retries": app("say((await fetch('/flaky')).status)"),
        "/works": app(worker),
    }
    resources = {
        "/loop": redirect("/loop"),
        "/flaky": in_turn(reply(status=500), reply()),
        "/worker.js": script("fetch('/word').then(answer => answer.text()).then(postMessage)"),
        "/word": reply("worked"),
    }
    with Server(routes | resources) as server:
        found = crawl(*map(server.url, routes), retry=Retry(backoff=0.01), http={"max_redirects": 3})
    assert found.titles == {"/polls": None, "/loops": "gave up", "/retries": "200", "/works": "worked"}
    assert sum(target.startswith("/poll?") for target in server.targets) == 25
    assert len(server.seen("/loop")) == 4


def test_at_the_deadline_a_loaded_page_is_taken_and_an_unloaded_one_fails():
    routes = {"/loaded": app("say('so far'); fetch('/never')"), "/not": html("<script src=/never></script>")}
    with Server({**routes, "/never": HANG}) as server:
        found = crawl(*map(server.url, routes), retry=Retry(backoff=0), http={"timeout": 2})
    assert found.titles == {"/loaded": "so far"}
    assert found.failures["/not"].kind == "render"
    assert "did not arrive within 2 s" in found.failures["/not"].message


async def test_a_client_renders_by_predicate_or_by_request():
    with Server(default=app("say('rendered')")) as server:
        options = {"http": Http(allow_private=True), **QUICK}
        async with open_client(render=lambda page: page.url.endswith("yes"), **options) as client:
            assert (await client.get(server.url("/yes"))).title == "rendered"
            assert (await client.get(server.url("/no"))).title is None
            assert (await client.request(Request(server.url("/no"), render=True))).title == "rendered"


@pytest.mark.parametrize(
    ("render", "broken", "unchecked"), [(None, [], ["/#made"]), ("auto", ["/#absent", "/gone"], [])]
)
async def test_check_finds_the_links_and_anchors_that_scripts_make(render, broken, unchecked):
    code = "root.innerHTML = '<h2 id=made></h2><a href=/gone></a><a href=#absent></a>'"
    with Server({"/": app(code, "<a href=#made></a>")}) as server:
        report = await check_links(server.url(), render=render, **QUICK)
    assert sorted(finding.url.removeprefix(server.origin) for finding in report.broken) == broken
    assert [finding.url.removeprefix(server.origin) for finding in report.unchecked] == unchecked


async def test_check_runs_the_scripts_of_a_folder(tmp_path):
    (tmp_path / "index.html").write_text("<div id=root></div><script type=module src=app.js></script>")
    (tmp_path / "app.js").write_text("root.innerHTML = await (await fetch('menu.txt')).text()")
    (tmp_path / "menu.txt").write_text("<a href=gone.html></a>")
    assert [finding.url for finding in (await check_links(tmp_path, render="auto")).broken] == ["/gone.html"]


def test_a_page_goes_on_past_what_is_not_loaded_or_allowed():
    frame = "const frame = document.createElement('iframe'); frame.src = '/f'; frame.onload = () => say('on')"
    splash = "<style>@keyframes k {to {opacity: 0}} #root {animation: k 1.2s}</style>"
    routes = {
        "/image": app("const image = new Image(); image.onload = () => say('on'); image.src = '/i.png'"),
        "/frame": app(f"{frame}; document.body.append(frame)"),
        "/domain": app("document.domain = location.hostname; say('on')"),
        "/back": app("history.back(); setTimeout(() => say('on'), 200)"),
        "/blank": app("location = 'about:blank'; setTimeout(() => say('on'), 200)"),
        "/splash": app("await root.getAnimations()[0]?.finished; say('on')", splash),
        "/reloads": html("<script>location.reload()</script><title>on</title>"),
        "/leaves": html("<script>location = '/next'</script><title>on</title>"),
    }
    with Server(routes) as server:
        found = crawl(*map(server.url, routes), scope=Scope(max_depth=0))
    assert found.titles == dict.fromkeys(routes, "on")
    assert found.pages["/leaves"].links() == [server.url("/next")]
    assert found.pages["/reloads"].links() == []
    assert sorted(server.targets) == sorted([*routes, "/robots.txt"])


def test_an_excluded_url_is_not_requested_and_a_page_that_lacks_its_script_fails(caplog):
    routes = {
        "/calls": app("await fetch('/logout').catch(() => say('refused'))"),
        "/empty": html("<script src=/down.js></script>"),
        "/little": html("<script src=/tracker.js></script><a href=/calls>in</a>"),
    }
    with Server({**routes, "/down.js": reply(status=500)}) as server:
        found = crawl(*map(server.url, routes), scope=Scope(exclude=["logout|tracker"]))
    assert found.titles == {"/calls": "refused", "/little": None}
    assert found.failures["/empty"].message.endswith("/down.js: the server answered 500")
    assert "/tracker.js: it is excluded" in caplog.text
    assert sorted(server.targets) == sorted([*routes, "/down.js", "/robots.txt"])


def test_pages_on_a_paced_host_take_turns():
    code = "for (const n of [1, 2, 3]) await fetch('/api' + location.pathname)"
    with Server({"/a": app(code), "/b": app(code)}, default=reply()) as server:
        crawl(server.url("/a"), server.url("/b"), politeness=Politeness(delay=0.25))
    assert [target for target in server.targets if "api" in target] == ["/api/a"] * 3 + ["/api/b"] * 3
