"""`--main`, `--within`, `--with`, `--unique` and `-o DIR/`."""

import json
import time
from datetime import datetime

import pytest
from servers import CLOSE, HANG, Pause, html, in_turn, reply
from workers import wait_until

pytestmark = pytest.mark.slow

WORDS = "The harbour opened in spring, and the first ships came from the north with timber and salt. " * 4


def article(name, head="", links=()):
    menu = "".join(f'<a href="{link}">Menu</a>' for link in links)
    return html(f"<title>{name}</title>{head}<nav>{menu}</nav><main><h1>{name}</h1><p>{WORDS}</main>")


def canonical(href):
    return f'<link rel=canonical href="{href}">'


def by_path(site, records):
    return {record["url"].removeprefix(site.origin): record for record in records}


def files(folder):
    return {path.name: path.read_text("utf-8") for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def site(serve):
    routes = {
        "/a": article("A"),
        "/copy": article("A", links=["/deep"]),
        "/print": article("A, to print", canonical("/a")),
        "/hidden": article("Hidden", "<meta name=trio-crawl content=noindex>"),
        "/gone": html("Not here", 404),
        "/notes": reply("# Notes\n\n  kept  as it is\n", headers={"Content-Type": "text/markdown"}),
        "/logo": reply(b"x" * 200_000, headers={"Content-Type": "image/png", "Set-Cookie": "id=1"}),
    }
    return serve({"/": article("Home", links=routes), "/deep": article("Deep"), **routes})


KEPT = ["a.md", "deep.md", "index.md", "notes.md"]
LEFT_OUT = "left out 2 with the text or canonical URL of another, 1 marked noindex, 1 failed or not 2xx"


def test_main_alone_gives_markdown(site, crawl):
    records = by_path(site, crawl(site.url(), "--main").records)
    assert records["/"]["content"].startswith("# Home\n")
    assert "Menu" not in records["/"]["content"]
    assert records["/notes"]["content"] == "# Notes\n\n  kept  as it is\n"
    assert records["/logo"]["content"] is None


def test_within_says_where_it_found_nothing_and_main_stands_in(site, crawl):
    run = crawl(site.url("/copy"), "--within", "nav a", "--content", "text")
    assert [record["content"] for record in run.records] == ["Menu", None]
    assert "--within matched nothing in 1 page" in run.err
    run = crawl(site.url("/copy"), "--within", "nav a", "--content", "text", "--main")
    assert [record["content"][:4] for record in run.records] == ["Menu", "Deep"]


def test_with_gives_every_record_the_same_keys(site, crawl):
    site.routes |= {"/a": [Pause(0.1), article("A")], "/deep": CLOSE}
    run = crawl(site.url(), "--with", "headers, bytes,digest", "--with=seconds,fetched_at,links")
    records = by_path(site, run.records)
    assert len({tuple(record) for record in run.records}) == 1
    assert records["/a"]["digest"] == records["/copy"]["digest"] != records["/"]["digest"]
    assert records["/a"]["seconds"] >= 0.1
    assert abs(datetime.fromisoformat(records["/a"]["fetched_at"]).timestamp() - time.time()) < 120
    assert records["/logo"]["headers"] == {"content-type": "image/png", "content-length": "200000"}
    assert (records["/logo"]["bytes"], records["/logo"]["digest"]) == (200_000, None)
    assert (records["/deep"]["bytes"], records["/deep"]["links"]) == (None, None)


def test_unique_counts_what_it_leaves_out(site, crawl):
    run = crawl(site.url(), "--unique", "--concurrency=1")
    assert sorted(by_path(site, run.records)) == ["/", "/a", "/deep", "/logo", "/notes"]
    assert f"--unique {LEFT_OUT}" in run.err
    assert "all name" not in run.err


@pytest.mark.parametrize("words", [["--unique"], ["-o", "out/"]])
def test_a_site_that_names_one_canonical_everywhere_is_noticed(serve, crawl, words):
    links = ["/", "/1", "/2", "/3"]
    site = serve({link: article(f"Page {link}", canonical("/"), links) for link in links})
    assert f"3 pages with different text all name {site.url()} " in crawl(site.url(), *words).err


def test_wrong_canonicals_can_be_ignored(serve, crawl, tmp_path):
    links = ["/", "/1", "/2", "/2?again"]
    site = serve({link: article(f"Page {link[:2]}", canonical("/"), links) for link in links})
    run = crawl(site.url(), "--ignore-canonical", "--unique", "--concurrency=1", "-o", "out/", "-o", "-")
    assert (sorted(files(tmp_path / "out")), len(run.records)) == (["1.md", "2.md", "index.md"], 3)
    assert "all name" not in run.err


@pytest.mark.parametrize("unique", [[], ["--unique"]])
def test_a_stub_that_refreshes_never_stands_for_its_target(serve, crawl, tmp_path, unique):
    def stub(to):
        return html(f'{canonical(to)}<meta http-equiv=refresh content="0; url={to}">Redirecting')

    routes = {"/": article("Home", links=["/old"]), "/old": stub("/new"), "/new": article("New")}
    routes |= {"/taken": stub("/"), "/shut": stub("/private")}
    site = serve(routes | {"/robots.txt": reply("User-agent: *\nDisallow: /private")})
    run = crawl(*map(site.url, ["/", "/taken", "/shut"]), "--concurrency=1", "-o", "out/", *unique)
    assert sorted(files(tmp_path / "out")) == ["index.md", "new.md"]
    assert "left out 3 moved by a refresh" in run.err


def test_a_folder_takes_nothing_from_other_outputs_and_can_be_exported(site, crawl, start, tmp_path):
    run = crawl(site.url(), "--concurrency=1", "-o", "new/out/", "-o", "-", "--state=state")
    assert (sorted(files(tmp_path / "new/out")), len(run.records)) == (KEPT, 9)
    assert f"new/out/ has 4 pages of this crawl; {LEFT_OUT}, 1 with no content" in run.err
    assert start("export", "--state=state", "-o", "again/").finish().returncode == 0
    assert files(tmp_path / "again") == files(tmp_path / "new/out")


def test_a_state_without_content_cannot_fill_a_folder(site, crawl, start):
    crawl(site.url("/a"), "--state=state")
    run = start("export", "--state=state", "-o", "out/").finish()
    assert (run.returncode, "has no content" in run.err) == (3, True)


@pytest.mark.parametrize("unique", [[], ["--unique"]])
def test_a_kill_changes_nothing(site, crawl, start, tmp_path, unique):
    site.routes["/copy"] = in_turn(HANG, site.routes["/copy"])
    words = [site.url(), "--concurrency=1", "--state=state", "-o", "out/", "-o", "all.jsonl", *unique]
    first = start("crawl", "--delay=0", *words)
    wait_until(lambda: site.seen("/copy") and list(tmp_path.rglob("a.md")))
    first.kill()
    first.finish()
    next(tmp_path.rglob("index.md")).unlink()
    assert LEFT_OUT in crawl(*words).err
    assert sorted(files(tmp_path / "out")) == KEPT
    records = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert len(records) == (5 if unique else 9)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--with", "langauge"], "'langauge' is not one of canonical, language"),
        (["--within", "a["], "--within"),
        (["--unique", "--spider", "x.py"], "--unique shapes records"),
        (["--content=html", "-o", "out/"], "are Markdown"),
        (["-o", "out/", "--state", "out"], "part of the state"),
        (["-o", "."], "write ./"),
        (["-o", f"{__file__}/out/"], "is not a folder"),
    ],
)
def test_a_mistake_is_named_before_anything_is_done(site, crawl, tmp_path, words, said):
    run = crawl(site.url(), *words)
    assert (run.returncode, site.log, list(tmp_path.iterdir())) == (2, [], [])
    assert said in run.err


@pytest.mark.parametrize("choice", [["--main"], ["--within", "main"]])
def test_pages_that_only_show_a_picture_are_told_apart(serve, crawl, tmp_path, choice):
    pictures = {"/a": 1, "/b": 2, "/copy": 1}
    routes = {path: html(f"<nav>Menu</nav><main><img src=/{n}.png></main>") for path, n in pictures.items()}
    site = serve({"/": article("Home", links=routes), **routes})
    crawl(site.url(), *choice, "-o", "out/")
    assert sorted(files(tmp_path / "out")) == ["a.md", "b.md", "index.md"]


def test_a_field_that_is_never_found_and_a_page_that_needs_its_scripts_are_named(serve, crawl):
    shell = html("<div id=root></div><script src=/app.js></script>")
    site = serve({"/": article("Home", links=["/app"]), "/app": shell})
    said = crawl(site.url(), "--main", "--select", "name=h1", "--select", "price=.price").err
    assert ("--select price matched nothing" in said, "--select name" in said) == (True, False)
    assert "1 page seemed empty without JavaScript; try --render auto" in said
    assert "1 page seemed empty without JavaScript" in crawl(site.url(), "--unique").err
    assert "JavaScript" not in crawl(site.url(), "--with", "language").err


@pytest.mark.parametrize(
    "words", [["--main"], ["--select", "name=h1"], ["--download", "files"], ["-o", "out/"], ["--unique"]]
)
def test_resuming_with_other_options_for_the_records_gets_a_warning(site, crawl, words):
    def is_warned(pages, *options):
        return "other options" in crawl(site.url(), "--state=state", f"--max-pages={pages}", *options).err

    assert [is_warned(1, *words), is_warned(1), is_warned(2, *words)] == [False, True, False]


@pytest.mark.parametrize("css", ["a::attr(href)", "h1::text"])
def test_scrapys_selectors_get_the_commands_own_spelling(site, crawl, css):
    done = crawl(site.url(), "--select", f"x={css}")
    assert (done.returncode, "NAME=CSS@attribute" in done.err) == (2, True)
