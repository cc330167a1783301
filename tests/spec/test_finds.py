"""Faults that generated worlds found, each as the smallest web that shows it."""

from trio_crawl.testing import Reply, Web, simulate

A = "https://a.example"


def paths(run):
    run.check()
    return [exchange.url.removeprefix(A) for exchange in run.log if not exchange.url.endswith("/robots.txt")]


def test_a_disallowed_tracking_parameter_does_not_hide_its_page():
    web = Web(
        {
            f"{A}/robots.txt": Reply("User-agent: *\nDisallow: /*?"),
            f"{A}/": Reply('<a href="/x?utm_source=feed"></a><a href="/x"></a><a href="/y?page=2"></a>'),
        }
    )
    assert paths(simulate(web, f"{A}/")) == ["/", "/x"]
