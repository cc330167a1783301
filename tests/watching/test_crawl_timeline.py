import json
import os

import needs
import pytest
from fates import links
from servers import CLOSE, HANG, html, in_turn, redirect, reply
from workers import wait_until

MARK = '<script type="application/jsonl" id="exchanges">\n'
MARKUP = "</script><script>document.title='run'</script><!--"


def rows_in(path):
    return [
        json.loads(line) for line in path.read_text().partition(MARK)[2].split("\n")[:-1] if line[0] == "["
    ]


@pytest.fixture
def drawn(serve, crawl, tmp_path):
    site = serve(
        {
            "/": links(
                "/old", "/busy", "/cut", "/odd", "/file?api_key=s3cret&q=shown&X-Amz-Signature=s3cret"
            ),
            "/old": redirect("/new?access_token=s3cret&page=2#s3cret", headers={"Set-Cookie": "id=s3cret"}),
            "/new": html(""),
            "/busy": in_turn(reply(status=429, headers={"Retry-After": 1}), html("")),
            "/cut": CLOSE,
            "/odd": reply(headers={"Content-Type": MARKUP, "X-Key": "s3cret"}),
        }
    )
    seed = site.url("/").replace("//", "//me:s3cret@")
    options = "--retries=1", "--backoff=0.01", "--secret-header=X-Key: s3cret", "--timeline=crawl.html"
    assert crawl(seed, *options).returncode == 0
    return site, tmp_path / "crawl.html"


def test_it_has_every_exchange_and_no_secret(drawn):
    site, path = drawn
    rows, text = rows_in(path), path.read_text()
    assert len(rows) == len(site.log)
    assert {row[3] for row in rows} == {"robots", "page", "hop", "retry"}
    assert [round(row[9]) for row in rows if row[4] == 429] == [1]
    assert "s3cret" not in text
    assert "q=shown" in text
    assert MARKUP not in text
    assert [row[-1] for row in rows if row[4] in (301, 302)] == [f"Location: {site.url('/new')}"]
    hops = [row[6] for row in rows if row[3] == "hop"]
    assert hops == [f"GET {site.url('/new')}?access_token=REDACTED&page=2"]


def test_it_can_be_read_while_the_crawl_runs(serve, start, tmp_path):
    site, path = serve({"/": links("/a"), "/a": HANG}), tmp_path / "crawl.html"
    process = start("crawl", site.url("/"), "--delay=0", "--timeline", path)
    wait_until(lambda: path.exists() and len(rows_in(path)) == 2)
    assert process.poll() is None


@pytest.mark.parametrize("words", [["-"], ["no/such.html"], ["a.jsonl", "-o", "a.jsonl"], ["s", "--state=s"]])
def test_a_bad_file_is_refused_before_any_request(serve, crawl, words):
    site = serve()
    assert (crawl(site.url("/"), "--timeline", *words).returncode, site.log) == (2, [])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_costs_the_picture_and_not_the_crawl(serve, crawl):
    done = crawl(serve({"/": links("/a"), "/a": html("")}).url("/"), "--timeline=/dev/full")
    assert (done.returncode, len(done.records)) == (3, 2)
    assert "cannot write the timeline" in done.err


@pytest.mark.slow
def test_it_works_in_chromium_with_100_000_exchanges_and_a_cut_line(drawn):
    from playwright.sync_api import sync_playwright

    site, path = drawn
    more = (
        [f"h{n % 500}.example", n / 100, 0.2, "page", 200, "", f"GET https://h.example/{n}", 9, 1, 0, 0]
        for n in range(100_000 - len(site.log))
    )
    rows = "".join(json.dumps(row) + "\n" for row in more)
    path.write_text(path.read_text().removesuffix("</script>\n") + rows + '["cut",0')
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needs.program("chromium"), args=["--disable-background-networking"]
        )
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        assert page.inner_text("#summary").startswith("100,000 exchanges with 501 hosts")
        assert page.evaluate("document.querySelectorAll('*').length") < 100
        page.fill("#filter", "/odd")
        assert page.inner_text("#summary").startswith("1 of 100,000")
        page.hover("canvas", position={"x": 236, "y": 48})
        assert MARKUP in page.inner_text("#tip")
        assert (page.title(), errors) == ("Crawl timeline", [])
