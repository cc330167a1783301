"""`page.assets()`, and crawls with `requisites=True`."""

from collections import Counter

import pytest

from trio_crawl import Budget, FetchError, Http, Page, Politeness, Scope, Spider
from trio_crawl._web import limits, mentions
from trio_crawl._web.html import Document
from trio_crawl.testing import Reply, Violation, Web, simulate

A, CDN = "https://a.example", "https://cdn.example"
PNG = Reply(b"\x89PNG", headers={"Content-Type": "image/png"})


def sheet(text, **headers):
    return Reply(text, headers={"Content-Type": "text/css", **headers})


def moved(url):
    return Reply(status=302, headers={"Location": url})


def web(routes, **options):
    return Web({A + url if url[0] == "/" else url: reply for url, reply in routes.items()}, **options)


def crawl(site, target=f"{A}/", **options):
    run = simulate(site if isinstance(site, Web) else web(site), target, **{"requisites": True, **options})
    run.check()
    return run


def asked(run):
    return sorted(each.url.removeprefix(A) for each in run.log if not each.url.endswith("/robots.txt"))


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ('<img src=a srcset="b 1x, c,d 2x"><img src=a#again>', "a b c,d"),
        ("<picture><source srcset=a><img data-src=b data-srcset='c 9w' src='data:,'></picture>", "a b c"),
        ("<link rel='Alternate StyleSheet' href=a><link rel='shortcut icon' href=b>", "a b"),
        ("<link rel=modulepreload href=a><link rel=preload as=font href=b><script src=c></script>", "a b c"),
        ("<style>@import 'a'; /* url(no) */ p { b: url(b) }</style><p style='b: url(c)'>", "a b c"),
        ("<video src=a poster=b><source src=c><track src=d></video><audio src=e>", "a b c d e"),
        ("<svg><use href='a#x'/><use href='#own'/><image xlink:href=b /></svg>", "a b"),
        ("<object data=a></object><embed src=b><input type=image src=c><input src=no>", "a b c"),
        ("<noscript><img src=a></noscript><template><img src=no></template>", "a"),
        ("<base href=/in/><img src=a><img src=''><img src=' '><img src='http://['>", "in/a"),
        ("<a href=no></a><iframe src=no></iframe><meta property=og:image content=no>", ""),
        ("<link rel=canonical href=no><link rel=preconnect href=no><link rel=prefetch href=no>", ""),
    ],
)
def test_a_pages_assets(markup, names):
    assert Page(f"{A}/", markup).assets() == [f"{A}/{name}" for name in names.split()]


def test_a_sheet_has_assets_and_other_text_has_none():
    text = "@import 'é.css'; a { b: url(../i.png) }".encode("latin-1")
    css = Page(f"{A}/s/", text, headers={"Content-Type": "text/css; charset=latin1"})
    assert css.assets() == [f"{A}/s/%C3%A9.css", f"{A}/i.png"]
    assert Page(f"{A}/", text, headers={"Content-Type": "text/plain"}).assets() == []


def test_too_many_assets_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINKS", 3)
    with pytest.raises(FetchError, match="more than 3"):
        Page(f"{A}/", "".join(f"<img src={n}>" for n in range(9))).assets()


def test_the_finder_tags_previews_lazy_images_and_symbols():
    markup = (
        b"<meta property=og:image content=a><meta name=twitter:image content=b><meta name=x content=no>"
        b"<img data-src=c><svg><use href='d#x'/></svg>"
    )
    page = Page(f"{A}/", markup)
    found = [
        each[:2] for each in mentions.in_markup(Document(page.url, markup, page.headers, from_text=True).tree)
    ]
    assert found == [("preview", "a"), ("preview", "b"), ("lazy", "c"), ("symbol", "d#x")]


def test_nothing_more_is_fetched_unless_it_is_asked_for():
    assert asked(crawl({"/": Reply("<img src=i.png>")}, requisites=False)) == ["/"]


def test_they_come_from_past_every_bound_but_an_exclusion():
    site = {
        "/docs/": Reply(
            f"<img src=/up.png><img src=/ad.png><img src=/away><link rel=stylesheet href={CDN}/s>"
        ),
        "/away": moved(f"{CDN}/i.png"),
        f"{CDN}/s": sheet("@import 't'; a { b: url(i.png) }"),
        f"{CDN}/t": sheet("@import 's';"),
    }
    scope = Scope(max_depth=0, no_parent=True, include=["/docs/"], exclude=["/ad"])
    run = crawl(site, f"{A}/docs/", scope=scope)
    assert asked(run) == ["/away", "/docs/", "/up.png", f"{CDN}/i.png", f"{CDN}/s", f"{CDN}/t"]
    assert run.report.skipped == {"excluded": 1}


def test_robots_txt_the_guard_and_credentials_hold():
    routes = {
        "/": Reply(f"<img src={CDN}/no><img src={CDN}/yes><img src=https://inner.example/i>"),
        f"{CDN}/robots.txt": Reply("User-agent: *\nDisallow: /no"),
    }
    run = crawl(web(routes, dns={"inner.example": ["10.0.0.1"]}), http=Http(headers={"Authorization": "x"}))
    assert asked(run) == ["/", f"{CDN}/yes"]
    assert (run.log[-1].headers.get("authorization"), run.log[-1].headers["referer"]) == (None, f"{A}/")
    assert (run.report.skipped, sum(run.report.errors.values())) == ({"robots": 1}, 1)


def test_the_judge_catches_requisites_that_were_not_asked_for():
    run = simulate(web({"/": Reply(f"<img src={CDN}/i>")}), f"{A}/", requisites=True)
    run._case.wants_requisites = False
    with pytest.raises(Violation, match="out of scope"):
        run.check()


def test_an_endless_chain_of_sheets_ends():
    def endless(request):
        return sheet(f"@import '{int(request.url.path[3:]) + 1}';")

    run = crawl({"/": Reply(f"<link rel=stylesheet href={CDN}/s/1>"), f"{CDN}/s/*": endless})
    assert (len(asked(run)), run.report.skipped) == (11, {"trap": 1})


USES = ["<a href=/both></a>", "<object data=/both></object>"]


@pytest.mark.parametrize("uses", [USES, USES[::-1]])
@pytest.mark.parametrize("both", [Reply("<a href=/behind>"), moved("/landing")])
def test_a_requisite_that_is_linked_to_is_still_a_page(uses, both):
    site = {"/": Reply(f"{uses[0]}<a href=/2>"), "/2": Reply(uses[1]), "/both": both}
    assert "/behind" in asked(crawl({**site, "/landing": Reply("<a href=/behind>")}))


@pytest.mark.parametrize("uses", [USES, USES[::-1]])
def test_a_link_does_not_keep_a_requisite_from_its_redirect(uses):
    site = {"/": Reply(f"{uses[0]}<a href=/2>"), "/2": Reply(uses[1]), "/both": moved(f"{CDN}/i.png")}
    assert f"{CDN}/i.png" in asked(crawl(site))


@pytest.mark.parametrize("uses", [USES, USES[::-1], ["".join(USES), ""]])
@pytest.mark.parametrize(
    "reply", [Reply(b"x", headers={"Content-Type": "image/png"}, latency=1), Reply(status=404)]
)
def test_a_file_in_both_roles_is_fetched_once(uses, reply):
    site = {"/": Reply(f"{uses[0]}<a href=/2>"), "/2": Reply(uses[1]), "/both": reply}
    run = crawl(site, politeness=Politeness(delay=0, per_host=4))
    assert (asked(run), run.report.pages, len(run.items)) == (["/", "/2", "/both"], 3, 3)


def test_a_budget_goes_to_requisites_first_and_a_state_carries_on(tmp_path):
    pages = {"/": Reply("<a href=/2></a><img src=i.png>"), "/2": Reply("<a href=i.png></a><img src=j.png>")}
    site = web({**pages, "/i.png": PNG, "/j.png": PNG})
    assert asked(crawl(site, state=tmp_path, budget=Budget(pages=2))) == ["/", "/i.png"]
    assert asked(crawl(site, state=tmp_path)) == ["/2", "/j.png"]


def test_no_callback_sees_a_requisite_unless_it_asks_for_it():
    class Titles(Spider):
        start_urls = (f"{A}/",)

        def parse(self, page):
            yield {"url": page.url}
            yield page.follow("asked.png")

        def failed(self, failure):
            yield {"url": failure.request.url}

        def is_logged_out(self, page):
            return page.url.endswith("/i.png")

        async def setup(self, client):
            pass

    site = {"/": Reply("<img src=i.png><img src=gone><img src=asked.png>"), "/i.png": PNG, "/asked.png": PNG}
    run = crawl(site, Titles())
    assert set(asked(run)) == {"/", "/i.png", "/gone", "/asked.png"}
    assert (run.items, run.report.stop_reason) == ([{"url": f"{A}/"}, {"url": f"{A}/asked.png"}], "finished")


def test_extract_and_a_folder_get_only_pages(tmp_path):
    site = {
        "/": Reply("home<object data=o></object><link rel=stylesheet href=s>"),
        "/o": Reply("o"),
        "/s": sheet("a{}"),
    }
    assert crawl(site, extract=lambda page: page.url).items == [f"{A}/"]
    crawl(site, stores=[f"{tmp_path}/out/"])
    assert ["home" in each.read_text() for each in tmp_path.rglob("*.md")] == [True]


def test_a_round_asks_for_the_requisites_of_an_unchanged_page(tmp_path):
    def tagged(body, kind):
        def reply(request):
            is_known = request.headers.get("if-none-match") == '"1"'
            return (
                Reply(status=304) if is_known else Reply(body, headers={"ETag": '"1"', "Content-Type": kind})
            )

        return reply

    home = tagged("<link rel=stylesheet href=s><a href=i.png><img src=i.png></a><img src=m>", "text/html")
    routes = {"/": home, "/s": tagged("a { b: url(bg) }", "text/css"), "/i.png": tagged("x", "image/png")}
    site = web({**routes, "/bg": [PNG, Reply(status=404)], "/m": moved("/n"), "/n": tagged("x", "image/png")})
    rounds = [simulate(site, f"{A}/", requisites=True, refresh=True, state=tmp_path) for _ in range(3)]
    assert Counter(each["change"] for each in rounds[0].items) == {"new": 5}
    assert [(each["change"], each["item"]["url"]) for each in rounds[1].items] == [("gone", f"{A}/bg")]
    assert (rounds[2].items, rounds[2].report.changes["same"]) == ([], 4)
    assert [each.status for each in site.log if each.url == f"{A}/i.png"] == [200, 304, 304]


def test_downloads_save_them_and_a_saved_sheet_is_still_read(tmp_path):
    film = Reply(b"f" * 5000, headers={"Content-Type": "video/mp4"})
    home = Reply("<link rel=stylesheet href=s.css><a href=f.mp4></a><video src=f.mp4>")
    site = {"/": home, "/s.css": sheet("a { b: url(i.png) }"), "/i.png": PNG, "/f.mp4": film}
    run = crawl(site, downloads=tmp_path, http=Http(max_bytes=1000))
    assert asked(run) == ["/", "/f.mp4", "/i.png", "/s.css"]
    assert sorted(each.stat().st_size for each in tmp_path.rglob("*") if each.is_file()) == [4, 19, 5000]
