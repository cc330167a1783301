import os

import pytest
import trio

from trio_crawl import Budget, Scope
from trio_crawl.check import check_links
from trio_crawl.testing import Reply, Web, check


@pytest.fixture
def site(tmp_path):
    def build(files):
        for name, text in files.items():
            path = tmp_path / "site" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return tmp_path / "site"

    return build


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>\n' for href in hrefs)


def urls(findings):
    return [finding.url for finding in findings]


def test_a_folder_answers_as_a_server_would(checked, site):
    good = [
        "/",
        "a/",
        "/a/index.html?v=1",
        "a#id",
        "//folder.invalid/a//",
        "../../a/",
        "c%20d%23.txt",
        "é.txt",
    ]
    bad = ["/A/", "/a%2Findex.html", "/empty/", "/index.html/", "/x%00", "/é.txt/more"]
    files = {"a/index.html": "<p id=id>", "c d#.txt": "", "é.txt": "", "empty/file": ""}
    report = checked(web := Web({}), site({"index.html": links(*good, *bad), **files}))
    assert sorted(urls(report.broken)) == sorted(url.replace("é", "%C3%A9") for url in bad)
    assert (urls(report.redirected), report.unchecked, web.log) == (["/a"], [], [])


def test_a_file_is_one_referrer_however_it_is_reached(checked, site):
    folder = site({"index.html": links("a/", "a/?x", "a/index.html"), "a/index.html": links("gone")})
    (finding,) = checked(Web({}), folder).broken
    assert [referrer.url for referrer in finding.referrers] == ["/a/index.html"]


def test_orphans_style_sheets_and_names_that_are_not_utf8_are_read(checked, site):
    files = {"index.html": links("caf%E9.html#no", "s.css"), "s.css": "@import 'gone.css';"}
    folder = site({**files, os.fsdecode(b"caf\xe9.html"): links("one"), "deep/100%.HTM": links("two")})
    assert urls(checked(Web({}), folder).broken) == ["/caf%E9.html#no", "/deep/two", "/gone.css", "/one"]


def test_nothing_outside_the_folder_is_read(checked, site, tmp_path):
    (tmp_path / "secret.html").write_text(links("leak"))
    escapes = ["../secret.html", "%2e%2e/secret.html", "..%2Fsecret.html"]
    folder = site(
        {"index.html": links(*escapes, "out.html", "up/secret.html", "in.html", "loop", "pipe.html")}
    )
    for name, target in {
        "out.html": "../secret.html",
        "up": "..",
        "in.html": "index.html",
        "loop": "loop",
    }.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.html")
    report = checked(Web({}), folder)
    assert urls(report.broken) == ["/..%2Fsecret.html", "/loop", "/pipe.html", "/secret.html"]
    assert urls(report.unchecked) == ["/out.html", "/up/secret.html"]


def test_what_lies_beside_the_base_url_is_fetched_politely(checked, site):
    host = "https://docs.example"
    folder = site({"index.html": links(f"{host}/v2/gone", "/v2", "/v2x", "../v1/", "http://10.0.0.1/")})
    web = Web({f"{host}/v1/": Reply(links("never"))})
    report = checked(web, folder, base_url=f"{host}/v2")
    assert urls(report.broken) == [f"{host}/v2/gone", f"{host}/v2x"]
    assert (urls(report.redirected), urls(report.unchecked)) == ([f"{host}/v2"], ["http://10.0.0.1/"])
    assert {each.url.removeprefix(host) for each in web.log} == {"/robots.txt", "/v1/", "/v2x"}
    check(web)


def test_an_excluded_file_is_no_seed(checked, site):
    folder = site({"index.html": links("old/gone", "gone"), "old/page.html": links("/lost")})
    assert urls(checked(Web({}), folder, scope=Scope(exclude="^/old/")).broken) == ["/gone"]


@pytest.mark.parametrize("pages", [1, 2])
def test_files_and_outside_links_share_a_budget(checked, site, pages):
    folder = site({"index.html": links("https://a.example/1", "https://a.example/2")})
    report = checked(Web({"https://a.example/*": Reply()}), folder, budget=Budget(pages=pages))
    assert (report.checked, len(report.unchecked), report.stop_reason) == (pages, 3 - pages, "max_pages")


def test_an_audit_reports_by_page(site):
    folder = site({"index.html": "<title>Home</title>\n<img src=index.html>"})
    report = trio.run(lambda: check_links(folder, audit=True, processes=1))
    found = [(note.url, note.line, note.kind) for note in report.warnings]
    assert found == [("/index.html", 2, "missing_alt"), ("/index.html", 2, "wrong_type")]


def test_an_outside_link_may_lead_to_the_live_site(site, checked):
    moved = Reply(status=301, headers={"Location": "https://a.example/live.html"})
    web = Web({"http://old.example/live.html": moved, "https://a.example/live.html": Reply()})
    report = checked(
        web, site({"index.html": links("http://old.example/live.html")}), base_url="https://a.example/"
    )
    assert (report.complete, report.unchecked, len(report.redirected)) == (True, [], 1)
