import subprocess
import sys

import needs
import pytest

from trio_crawl._model import FetchError
from trio_crawl._page import PARSERS, Page
from trio_crawl._web import limits

pytestmark = pytest.mark.slow

URL = "http://a.example/"
CLONED_LINK = "<p><a href=" + "x" * 100_000 + ">" + "<p>x" * 500


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "<br>" * (limits.MAX_TAGS + 1), "500,000 tags"),
        (lambda: "<area href=x>" * (limits.MAX_LINKS + 1), "250,000 links"),
        (lambda: CLONED_LINK, "links would be longer"),
        (
            lambda: f"<base href={'x' * 100_000}/>" + "".join(f"<a href={n}>" for n in range(500)),
            "links would",
        ),
    ],
    ids=["tags", "links", "cloned link", "long base"],
)
def test_markup_past_a_limit_is_refused_and_can_still_be_had_as_text(make, cause):
    markup = make()
    page = Page(URL, markup.encode(), headers={"Content-Type": "text/html"})
    for _ in range(2):
        with pytest.raises(FetchError, match=cause) as refusal:
            page.links()
        assert refusal.value.kind == "too_large"
    assert page.html == markup


def test_clones_cannot_multiply_the_output():
    page = Page(URL, CLONED_LINK.replace("href", "title"))
    assert len(page.select("body")[0].html) < 3 * len(CLONED_LINK)
    assert len(page.markdown()) < 3 * len(CLONED_LINK)


@pytest.mark.parametrize("parser", PARSERS)
def test_a_parse_that_runs_out_of_time_is_refused(parser, monkeypatch):
    monkeypatch.setitem(limits.MAX_SECONDS, parser, -1)
    with pytest.raises(FetchError, match="seconds to parse"):
        Page(URL, "<br>" * 40_000, parser=parser).links()


@pytest.mark.skipif(sys.platform == "win32", reason="memory is not metered on Windows")
@pytest.mark.parametrize(
    ("parser", "markup"),
    [
        ("turbohtml", "''.join(f'<p><b id={n}>x</p>' for n in range(90_000))"),
        ("turbohtml", "'<br a b c d e f g h i j k l m>' * 490_000"),
        ("turbohtml", "chr(0) * 16_000_000"),
        ("html5lib", "''.join(f'<p><b id={n}>x</p>' for n in range(3000))"),
    ],
    ids=["misnested", "attributes", "errors", "html5lib"],
)
def test_a_tree_that_outgrows_its_memory_is_refused(parser, markup):
    # In a process of its own, because memory that other tests have freed would be reused unseen.
    program = f"from trio_crawl._page import Page; Page({URL!r}, {markup}, parser={parser!r}).title"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "too_large: the page's markup takes more than 112 MiB" in run.stderr


@pytest.mark.parametrize("head", ["", "<!doctype html><html lang='a>b'><title>T</title><!-- c -->\n"])
def test_a_long_page_that_begins_with_text_keeps_it(head):
    words = "word " * 300_000
    page = Page(URL, f"{head}{words}<body class=late><a href=x>")
    assert (page.text(), page.links()) == (words.strip(), [URL + "x"])
    assert page.select("body")[0].attrs == {"class": "late"}


@pytest.mark.parametrize("name", ["contents.html", "genindex-all.html"])
def test_real_pages_are_read_at_four_times_their_size(name):
    body = needs.path(f"/usr/share/doc/python3.11/html/{name}", "Debian's python3.11-doc").read_bytes()
    once, fourfold = Page(URL, body), Page(URL, body * 4)
    assert len(once.links()) > 300
    assert (fourfold.title, fourfold.links()) == (once.title, once.links())
