"""A crawl that lost most of what it came for says so, and what to try."""

import pytest
from servers import html, reply
from troubles import links

pytestmark = pytest.mark.slow

SHOP = """
from trio_crawl import Spider, callback
class Shop(Spider):
    def parse(self, page):
        for link in page.links():
            yield page.follow(link, self.product)
    @callback
    def product(self, page):
        yield {}
"""
PRICE = "{'price': page.select('b')[0].text}"
NO_ITEM = "The spider's callbacks raised, and it produced no item."


@pytest.fixture
def shop(crawl, tmp_path):
    def shop(site, item, *words, more=""):
        (tmp_path / "shop.py").write_text(SHOP.format(item) + more)
        return crawl(site.url(), "--spider=shop.py", *words)

    return shop


def test_callbacks_that_all_raise_exit_1_until_they_are_mended(serve, shop):
    site = serve({"/": links(["/a", "/b"])}, default=html("<p>"))
    for words in (["--max-pages=2"], ["-q"], []):  # the last run has nothing left to do
        done = shop(site, PRICE, "--state=state", *words)
        assert (done.returncode, NO_ITEM in done.err, "--retry-failed" in done.err) == (1, True, True)
    done = shop(site, "None", "--state=state", "--retry-failed")
    assert (done.returncode, NO_ITEM in done.err) == (0, False)


def test_an_item_from_an_earlier_run_counts(serve, shop):
    site = serve({"/": links(["/a", "/b"]), "/a": html("<b>1</b>"), "/b": html("<p>")})
    assert len(shop(site, PRICE, "--state=state", "--max-pages=2").records) == 1
    done = shop(site, PRICE, "--state=state")
    assert (done.returncode, "IndexError" in done.err, NO_ITEM in done.err) == (0, True, False)


def test_a_failed_that_raises_counts_though_its_page_has_another_error(serve, shop):
    site = serve({"/": links(["/a"]), "/a": html("x" * 2000)})
    done = shop(site, PRICE, "--max-bytes=1kB", more="    def failed(self, failure): 1 / 0\n")
    assert (done.returncode, "too_large (1)" in done.err, NO_ITEM in done.err) == (1, True, True)


def test_nofollow_names_its_flag(serve, crawl):
    done = crawl(serve({"/": html("<a rel=nofollow href=/a>a</a>")}).url())
    assert "skipped 1 (nofollow): marked nofollow; --ignore-nofollow follows them" in done.err


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(403, "--user-agent"), (404, "trio-crawl check"), (410, "--exclude"), (500, "--retries"), (999, "-v")],
)
def test_most_pages_failing_names_the_remedy(serve, crawl, status, remedy):
    failing = dict.fromkeys(["/a", "/b"], reply(status=status))
    done = crawl(serve({"/": links(failing), **failing}).url())
    assert (done.returncode, "most pages failed (2 of 3)" in done.err, remedy in done.err) == (0, True, True)


def test_half_is_not_most(serve, crawl):
    done = crawl(serve({"/": links(["/a"]), "/a": reply(status=404)}).url())
    assert "404 (1)" in done.err
    assert "most pages" not in done.err


def test_even_one_page_that_was_rate_limited_names_the_remedy(serve, crawl):
    done = crawl(serve({"/": links(["/a"]), "/a": reply(status=429)}).url())
    assert ("longer --delay" in done.err, "--retry-failed" in done.err) == (True, True)
