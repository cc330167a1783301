"""Sites that never end do end, and those that only look like them lose no page."""

import base64
import html
import itertools
import random
import string
from urllib.parse import quote, urlsplit

import pytest

from trio_crawl import Budget, FetchError, Page, Politeness, Request, Scope, Spider
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://shop.example/"
NAV = ["about", "news", "shop", "help", "jobs", "team"]


class Follower(Spider):
    def __init__(self, seed):
        self.start_urls = [seed]

    async def parse(self, page):
        for link in page.links():
            yield page.follow(link)


def page(hrefs):
    return Reply("<html>" + "".join(f'<a href="{html.escape(href)}">x</a>' for href in hrefs))


def answering(answer):
    return Web({HOME + "robots.txt": Reply(status=404), HOME + "*": lambda request: answer(str(request.url))})


def site(links_of):
    return answering(lambda url: page(links_of(url)))


def crawl(web, target, pages=600, **options):
    return simulate(web, target, budget=Budget(pages=pages), politeness=Politeness(delay=0), **options)


def token(letters=string.hexdigits[:16], size=32):
    return "".join(random.choices(letters, k=size))


def target_of(url):
    return url.removeprefix(HOME[:-1])


def escaped_again(url):
    address, _, value = url.partition("=")
    return f"{address}={quote(value)}"


def in_base64(url):
    return base64.urlsafe_b64encode(url.encode()).decode()


@pytest.fixture(autouse=True)
def _same_tokens():
    random.seed(1)


# The seed, each page's links, and the most pages that it may cost.
ENDLESS = {
    "one parameter": ("?id=7", lambda url: [url + "&v=1"], 4),
    "two values": ("?id=7", lambda url: [f"{url}&v={n}" for n in (1, 2)], 15),
    "six names": ("?id=7", lambda url: [f"{url}&{name}=1" for name in NAV], 80),
    "new values": ("?id=7", lambda url: [f"{url}&v={token()}" for _ in range(3)], 40),
    "numbered names": ("?id=7", lambda url: [f"{url}&k{len(url)}{n}=1" for n in range(3)], 40),
    "new names": ("?id=7", lambda url: [f"{url}&{token('ghijklmn', 6)}=1" for _ in range(2)], 63),
    "new pagers": ("?id=7", lambda url: [f"{url}&page_{token('ghijklmn', 6)}=1"], 9),
    "a pager again": ("?id=7", lambda url: [url + "&pageNo=2"], 4),
    "a pager's folder": ("a/", lambda url: ["page/2/"], 6),
    "a pager's digits": ("?page=1", lambda url: [url + "1"], 35),
    "bare names": ("?id", lambda url: [f"{url}&{token('ghijklmn', 6)}" for _ in range(2)], 63),
    "in front": ("?id=7", lambda url: [url.replace("?", f"?v={n}&") for n in (1, 2)], 15),
    "across paths": ("a?id=7", lambda url: [f"/{p}?{urlsplit(url).query}&from={p}" for p in "ab"], 40),
    "in the path": ("a", lambda url: [f"{url};v={n}" for n in (1, 2)], 15),
    "a list": ("?f=all", lambda url: [f"{url},{name}" for name in NAV[:3]], 25),
    "next": ("", lambda url: [f"/{p}?next={quote(url, safe='')}" for p in ("login", "join")], 15),
    "next, unescaped": ("a", lambda url: [f"/{p}?next={target_of(url)}" for p in ("login", "join")], 15),
    "next, in base64": ("about", lambda url: [f"/{p}?to={in_base64(url)}" for p in ("login", "join")], 15),
    "percent": ("?q=a%20b", lambda url: [escaped_again(url)], 6),
    "ampersand": ("?a=1&b=2", lambda url: [html.escape(url)], 6),
    "mojibake": ("?q=%C3%A9", lambda url: ["?q=" + quote(latin_1(urlsplit(url).query[2:]))], 6),
    "one folder": ("", lambda url: ["more/"], 6),
    "letters": ("", lambda url: ["a/", "b/", "c/"], 50),
    "numbers": ("", lambda url: ["1/", "2/"], 70),
    "a menu": ("", lambda url: [f"{name}/" for name in NAV], 80),
    "files in folders": ("", lambda url: [f"{name}/x/index.html" for name in NAV[:3]], 25),
    "up and down": ("", lambda url: [f"../{name}/all/" for name in NAV[:3]], 40),
    "no final slash": ("a", lambda url: [f"{url}/{name}" for name in NAV[:3]], 25),
    "with a session": ("", lambda url: [f"{name}/?sid={token()}" for name in NAV[:3]], 25),
    "one number": ("c/1", lambda url: [url + ".1"], 27),
    "counted names": ("?id=7", lambda url: [f"{url}&f{url.count('&')}={n}" for n in (1, 2)], 63),
    "new folders": ("", lambda url: [token("ghijklmn", 6) + "/"], 27),
    "languages": ("about", lambda url: [f"/{code}{target_of(url)}" for code in ("en", "fr")], 40),
}


def latin_1(escaped):
    return bytes.fromhex(escaped.replace("%", "")).decode("latin-1")


@pytest.mark.parametrize("kind", [str, Follower], ids=["links", "spider"])
@pytest.mark.parametrize("name", ENDLESS)
def test_a_url_that_grows_ends(name, kind):
    seed, links_of, most = ENDLESS[name]
    report = crawl(site(links_of), kind(HOME + seed)).report
    assert (report.stop_reason, list(report.skipped)) == ("finished", ["trap"])
    assert report.pages <= most


@pytest.mark.parametrize("name", ["two values", "new names", "next", "percent", "letters", "languages"])
def test_it_ends_however_often_the_crawl_is_resumed(name, tmp_path):
    seed, links_of, most = ENDLESS[name]
    for pages in range(2, 2 * most, 1 + most // 8):
        report = crawl(site(links_of), HOME + seed, pages, state=tmp_path).report
    assert (report.pending, list(report.skipped)) == (0, ["trap"])


def test_a_url_that_grows_in_its_redirects_ends():
    def answer(url):
        if "/go?" in url:
            return Reply(status=302, headers={"Location": url.replace("/go?", "/at?") + "&seen=1"})
        return page([url.replace("/at?", "/go?")])

    report = crawl(answering(answer), HOME + "at?id=1").report
    assert (report.stop_reason, report.skipped) == ("finished", {"trap": 1})


def descent(path, end="/"):
    segments = path.split("/")
    return ["/" + "/".join(segments[: n + 1]) + end for n in range(len(segments))]


LONG = "/find?" + "&".join(f"{name}=1" for name in string.ascii_lowercase[:14])
IDS = "/compare?" + "&".join(f"ids[]={n}" for n in range(60))
JAVA = "repo/src/main/java/org/apache/commons/commons/lang/text/impl/internal/util/io/v2/spi"

# Each URL links to the next.
ORDINARY = {
    "numbered pages": [f"/list?page={n}" for n in range(1, 120)],
    "powers of ten": [f"/item/{10**n}" for n in range(12)],
    "cursors": [f"/feed?after={quote(quote(in_base64(str(7**n)) + '+' * (n % 5)))}" for n in range(60)],
    "words as cursors": [
        f"/words?from={word}{end}" for word in NAV for end in ("", "a", "ab", "abc", "abcd")
    ],
    "tags": ["/t", "/t?tag=a", "/t?tag=a&tag=b", "/t?tag=a&tag=b&tag=c", "/t?tag=a&tag=b&tag=c&page=2"],
    "filters": [*descent("a/b/c"), *("/a/b/c/?" + "&".join(NAV[: n + 1]) for n in range(5))],
    "numbered filters": ["/w", *("/w?" + "&".join(f"cat{k}=x{k}" for k in range(n)) for n in range(1, 6))],
    "first replies": ["/c/1" + ".1" * n for n in range(20)],
    "a long query": [*descent("a/b/c/d/e/f"), LONG, LONG + "&sort=up", LONG + "&sort=up&view=all"],
    "many ids": [IDS, IDS + "&ids[]=60", IDS + "&ids[]=60&page=2"],
    "java": descent(JAVA),
    "java, by index": descent(JAVA, "/index.html"),
    "java, by name": [f"/api/{path[1:].replace('/', '.')}html" for path in descent(JAVA)],
    "java, in a query": [f"/browse?dir={path}" for path in descent(JAVA)],
    "modules": descent("app/node_modules/a/node_modules/b/node_modules/c/node_modules/d/lib"),
    "namesakes": descent("django/django/django/db"),
    "dates": descent("2020/01/01/01/01"),
    "a login": ["/find?q=a%20b", "/login?next=%2Ffind%3Fq%3Da%2520b", "/join?next=%2Ffind%3Fq%3Da%2520b"],
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_trail_is_followed_to_its_end(name):
    trail = ["/", *ORDINARY[name]]
    following = {before: [after] for before, after in itertools.pairwise(trail)}
    report = crawl(site(lambda url: following.get(target_of(url), [])), HOME).report
    assert (report.pages, report.skipped) == (len(trail), {})


@pytest.mark.parametrize(("names", "levels"), [(["01", "02", "03"], 4), ("01", 5), ("abc", 3)])
def test_a_tree_of_numbers_or_letters_is_whole(names, levels):
    web = site(lambda url: [f"{name}/" for name in names if url.count("/") - 3 < levels])
    report = crawl(web, HOME).report
    assert (report.pages, report.skipped) == (sum(len(names) ** n for n in range(levels + 1)), {})


FILTERED = ["/shop/", *("/shop/?" + "&".join(f"{name}=x" for name in NAV[: n + 1]) for n in range(5))]
PAGERS = ["pageNumber", "pageNo", "page_num", "page[number]", "PAGEN_1", "currentPage", "product-page"]
PAGERS += ["pagina", "seite", "pn", "startIndex", "start_row", "skip", "from", "nextToken", "limit=9&offset"]


@pytest.mark.parametrize(
    "form", [*(f"{FILTERED[-1]}&{name}={{}}" for name in PAGERS), FILTERED[-1].replace("?", "page/{}/?")]
)
def test_the_pages_of_a_list_with_five_filters_are_followed(form):
    trail = ["/", *FILTERED, *(form.format(n) for n in (0, 50, 100, 1000))]
    following = {before: [after] for before, after in itertools.pairwise(trail)}
    report = crawl(site(lambda url: following.get(target_of(url), [])), HOME).report
    assert (report.pages, report.skipped) == (len(trail), {})


FILES = [f"f{n}.html" for n in range(20)]
FOLDERS = {
    "/": ["r/"],
    "/r/": ["tests/"],
    "/r/tests/": ["data/"],
    "/r/tests/data/": ["tests/", "data/", "client/", *FILES],
}


def test_a_folder_that_holds_its_parents_namesakes_is_whole():
    report = crawl(site(lambda url: FOLDERS.get(target_of(url), [])), HOME).report
    assert (report.pages, report.skipped) == (27, {})


def test_a_folder_that_is_like_its_parent_loses_only_what_they_share():
    folders = {**FOLDERS, "/r/tests/": ["tests/", "data/"]}
    report = crawl(site(lambda url: folders.get(target_of(url), [])), HOME).report
    assert (report.pages, report.skipped) == (26, {"trap": 2})


def test_a_folder_whose_parent_is_forgotten_loses_only_the_namesakes(tmp_path):
    for pages in (3, 100):
        report = crawl(site(lambda url: FOLDERS.get(target_of(url), [])), HOME, pages, state=tmp_path).report
    assert (report.pages, report.skipped) == (25, {"trap": 2})


FOURTH = HOME + "?id=7" + "&v=1" * 3


def appending(url):
    return [url + "&v=1"] if url != FOURTH else []


def test_a_trap_is_fetched_once_it_is_a_seed(tmp_path):
    assert crawl(site(appending), HOME + "?id=7", state=tmp_path).report.skipped == {"trap": 1}
    run = crawl(site(appending), [HOME + "?id=7", FOURTH], state=tmp_path)
    assert (run.log[-1].url, run.report.skipped) == (FOURTH, {})


def test_a_trap_is_fetched_once_another_page_links_to_it():
    others = {HOME: ["?id=7", "a"], **{HOME + a: [b] for a, b in itertools.pairwise([*"abcdef", FOURTH])}}
    run = crawl(site(lambda url: others.get(url) or appending(url)), HOME)
    assert (run.log[-1].url, run.report.skipped) == (FOURTH, {})


def test_a_spider_may_insist():
    class Insisting(Follower):
        async def parse(self, page):
            for link in page.links():
                yield Request(link, refetch=True)

    assert crawl(site(appending), Insisting(HOME + "?id=7")).log[-1].url == FOURTH


def with_sessions(url):
    return [f"/a;jsessionid={token()}", f"/b?sid={token()}&id=1", f"/(S({token(size=24)}))/c"]


@pytest.mark.parametrize("kind", [str, Follower], ids=["links", "spider"])
def test_a_session_id_is_sent_and_makes_no_new_page(kind):
    run = crawl(site(with_sessions), kind(HOME), scope=Scope(max_depth=3))
    assert (run.report.pages, run.report.skipped) == (4, {})
    assert ";jsessionid=" in run.log[2].url
    run.check()


def stories(count):
    return [f"/story?sid={token()}" for _ in range(count)]


@pytest.mark.parametrize("kind", [str, Follower], ids=["links", "spider"])
def test_pages_that_are_listed_by_a_hash_are_all_fetched(kind):
    first, last = stories(5), stories(1)

    def links_of(url):
        if "/story" in url:
            return [url.replace("/story", "/comments"), *first]
        return {HOME: [*first, "/more"], HOME + "more": last}.get(url, [])

    report = crawl(site(links_of), kind(HOME)).report
    assert (report.pages, report.skipped) == (2 + 2 * 6, {})


def test_a_session_beside_a_listed_id_makes_no_new_page():
    listed = stories(4)

    def links_of(url):
        session = token()
        return [f"{link}&session={session}" for link in ["/a?x", *listed]]

    assert crawl(site(links_of), HOME).report.pages == 2 + 4


@pytest.mark.parametrize(
    ("strip", "expected"), [({"sid"}, (2, {})), ({"utm_*"}, (4, {"trap": 9})), ((), (30, {}))]
)
def test_a_list_that_is_new_on_every_page_ends_and_is_counted(strip, expected):
    report = crawl(site(lambda url: stories(3)), HOME, 30, scope=Scope(strip_params=strip)).report
    assert (report.pages, report.skipped) == expected


def test_a_new_session_in_every_link_is_no_list():
    web = site(lambda url: [f"/{name}?sid={token()}" for name in ["", "", "", *NAV]])
    report = crawl(web, HOME).report
    assert (report.pages, report.skipped) == (7, {})


def test_listed_pages_stay_apart_through_their_redirects():
    def answer(url):
        if "/story?" in url:
            return Reply(status=301, headers={"Location": url.replace("?", "/?")})
        return page(stories(4) if url == HOME else [])

    assert crawl(answering(answer), HOME).report.statuses == {"200": 5}


def fetched(run):
    return {target_of(exchange.url) for exchange in run.log}


@pytest.mark.parametrize("kind", [str, Follower], ids=["links", "spider"])
@pytest.mark.parametrize("featured", [1, 3])
def test_links_that_were_merged_are_fetched_once_a_page_lists_them(kind, featured):
    listed = stories(6)
    links = {"/": [*(f"/{n}" for n in range(featured)), "/archive"], "/archive": listed}
    links |= {f"/{n}": listed[2 * n : 2 * n + 2] for n in range(featured)}
    assert fetched(crawl(site(lambda url: links.get(target_of(url), [])), kind(HOME))) >= set(listed)


def test_redirects_to_a_listed_form_stay_apart_and_pass_on_their_ids():
    listed = stories(7)

    def answer(url):
        if "/s/" in url:
            return Reply(status=301, headers={"Location": listed[int(url[-1])]})
        if url == HOME:
            return page([*listed[:3], *(f"/s/{n}" for n in range(2, 7))])
        return page([url.replace("/story", "/comments")])

    report = crawl(answering(answer), HOME).report
    assert (report.statuses, report.skipped) == ({"200": 1 + 2 * 7, "301": 1}, {})


def test_a_sitemap_lists_pages_too():
    listed = stories(4)
    sitemap = "<urlset>" + "".join(f"<url><loc>{HOME}{each[1:]}</loc></url>" for each in listed) + "</urlset>"
    web = answering(lambda url: Reply(sitemap) if url.endswith("/sitemap.xml") else page([]))
    assert fetched(crawl(web, HOME, sitemaps=True)) >= set(listed)


@pytest.mark.parametrize("stop", [600, 2], ids=["at once", "resumed"])
def test_listed_pages_may_list_pages_of_another_form(stop, tmp_path):
    links = {f"/series?sid={token()}": stories(3) for _ in range(3)}
    links["/"] = [*links, *stories(3)]
    for pages in (stop, 600):
        report = crawl(site(lambda url: links.get(target_of(url), [])), HOME, pages, state=tmp_path).report
    assert (report.pages, report.skipped) == (1 + 3 + 4 * 3, {})


def test_two_forms_that_list_each_other_anew_end():
    web = site(lambda url: [f"/{'b' if '/a?' in url else 'a'}?sid={token()}" for _ in range(3)])
    report = crawl(web, HOME).report
    assert (report.pages, report.skipped) == (1 + 3 + 9, {"trap": 27})


class Starter(Follower):
    async def start(self):
        for url in self.start_urls[0]:
            yield Request(url, self.parse)


class Idler(Spider):
    start_urls = ()

    def __init__(self, urls):
        self.urls = urls

    def idle(self):
        return [Request(url) for url in self.urls]

    async def parse(self, page):
        yield {}


@pytest.mark.parametrize("kind", [list, Starter, Idler])
def test_urls_that_are_given_are_never_merged_on_a_guess(kind, caplog):
    given = [HOME + each[1:] for each in stories(2)]
    run = crawl(site(lambda url: []), kind([*given, given[0]]), scope=Scope(domains=["shop.example"]))
    assert ([each.url for each in run.log[1:]], caplog.messages) == (given, [])


def test_seeds_of_one_form_pass_on_their_ids():
    given = [HOME + each[1:] for each in stories(2)]
    report = crawl(site(lambda url: [url.replace("/story", "/comments")]), given).report
    assert (report.pages, report.skipped) == (4, {})


@pytest.mark.parametrize("lasts", [600, 2, 0])
def test_a_seed_that_was_copied_with_its_session_starts_no_list(lasts):
    first, answers = token(), itertools.count()

    def links_of(url):
        session = first if next(answers) < lasts else token()
        return [f"/{name}?sid={session}" for name in ["", *NAV]]

    report = crawl(site(links_of), f"{HOME}?sid={first}").report
    assert (report.pages, report.skipped) == (7, {})


@pytest.mark.parametrize("kind", [str, Follower], ids=["links", "spider"])
def test_a_run_says_once_that_it_merges_on_a_guess(kind, caplog):
    crawl(site(lambda url: [f"/b;jsessionid={token()}", f"/a?sid={token()}"]), kind(HOME))
    assert caplog.messages == [
        f"URLs that differ only in what looks like a session id are taken for one page, as at {HOME}a; "
        "to keep them apart, give them as seeds, or in a program set Scope(strip_params=())"
    ]


class Scroller(Spider):
    def __init__(self, **options):
        self.start_urls, self.options = [HOME + "scroll"], options

    async def parse(self, page):
        if cursor := page.json()["next"]:
            yield Request(HOME + "scroll", params={"session_token": cursor}, **self.options)


def scrolling(pages):
    cursors = iter([*(token() for _ in range(pages - 1)), ""])
    return answering(lambda url: Reply(f'{{"next": "{next(cursors)}"}}'))


@pytest.mark.parametrize("refetch", [False, True])
def test_a_cursor_that_looks_like_a_session_is_followed(refetch, caplog):
    report = crawl(scrolling(9), Scroller(refetch=refetch)).report
    assert (report.pages, report.skipped, caplog.messages) == (9, {}, [])


def test_a_request_is_followed_from_a_page_whose_links_cannot_be_read(monkeypatch):
    def links(page):
        raise FetchError("too_large", "the markup is past a limit")

    monkeypatch.setattr(Page, "links", links)
    assert crawl(scrolling(3), Scroller()).report.statuses == {"200": 3}


def test_it_says_so_of_a_redirect_too(caplog):
    moved = Reply(status=302, headers={"Location": stories(1)[0]})
    crawl(answering(lambda url: moved if url == HOME else page([])), HOME)
    assert "session id" in caplog.text


@pytest.mark.parametrize(("count", "files", "warnings"), [(3, 3, 0), (2, 1, 1)])
def test_requisites_are_listed_as_links_are(count, files, warnings, caplog, tmp_path):
    images = Reply("<html>" + "".join(f'<img src="{each}">' for each in stories(count)))
    run = crawl(answering(lambda url: images), HOME, requisites=True, downloads=tmp_path)
    assert (run.report.pages, len(caplog.messages)) == (1 + files, warnings)


def test_a_spider_that_finds_its_session_outside_the_links_ends():
    class Reader(Follower):
        async def parse(self, page):
            for name in NAV:
                yield Request(HOME + name, params={"sid": page.json()["sid"]})

    report = crawl(answering(lambda url: Reply(f'{{"sid": "{token()}"}}')), Reader(HOME)).report
    assert report.pages == 1 + len(NAV)


def test_seeds_that_come_with_another_session_are_not_fetched_again(tmp_path):
    def run(session):
        return crawl(site(lambda url: []), [f"{HOME}{name}?sid={session}" for name in NAV], state=tmp_path)

    assert [run(token()).report.items for _ in range(2)] == [len(NAV)] * 2


def test_a_seed_whose_session_robots_txt_disallows_is_asked_for_without_it():
    web = Web({HOME + "robots.txt": Reply("User-agent: *\nDisallow: /*sid="), HOME: page([])})
    assert crawl(web, f"{HOME}?sid={token()}").report.statuses == {"200": 1}


def test_a_listed_page_that_robots_txt_disallows_is_not_asked_for_without_its_id():
    web = Web({HOME + "robots.txt": Reply("User-agent: *\nDisallow: /*sid="), HOME + "*": page(stories(3))})
    report = crawl(web, HOME).report
    assert (report.pages, report.skipped) == (1, {"robots": 3})


@pytest.mark.parametrize(("count", "strip"), [(3, {"utm_*"}), (2, {"sid"}), (2, ())])
def test_it_says_nothing_where_no_session_id_is_left_out(count, strip, caplog):
    links = ["/%7Ea?utm_source=b", *stories(count)]
    crawl(site(lambda url: links), HOME, scope=Scope(strip_params=strip))
    assert caplog.messages == []


def test_a_redirect_into_a_session_is_followed():
    def answer(url):
        if "(S(" in url:
            return page(["/a", "b"])
        return Reply(status=302, headers={"Location": f"/(S({token(size=24)})){target_of(url)}"})

    assert crawl(answering(answer), HOME).report.statuses == {"200": 3}


def test_a_state_whose_keys_hold_session_ids_loses_nothing(tmp_path):
    handed_out = set()

    def links_of(url):
        handed_out.update(links := with_sessions(url))
        return links

    first = crawl(site(links_of), HOME, 5, state=tmp_path, scope=Scope(strip_params=()))
    second = crawl(site(with_sessions), HOME, state=tmp_path)
    assert (first.report.pending, second.report.stop_reason) == (11, "finished")
    assert handed_out <= {target_of(exchange.url) for exchange in [*first.log, *second.log]}
    assert second.report.pages == 1 + len(handed_out) + 3
