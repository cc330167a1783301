"""The guard against private addresses, on the simulated web."""

from trio_crawl import Http, Scope
from trio_crawl.testing import Reply, Web, simulate

HOME, INSIDE = "https://a.example/", "http://10.0.0.1/"


def test_a_refusal_names_the_option_as_it_is_written():
    def error(**options):
        web = Web({HOME: Reply(f'<a href="{INSIDE}">x</a>'), INSIDE: Reply("")})
        return simulate(web, HOME, scope=Scope(domains=["10.0.0.1"]), **options).items[1]["error"]

    assert error()["message"].endswith("use http=Http(allow_private=True) or --allow-private")
    assert error(http=Http(allow_private=True)) is None
