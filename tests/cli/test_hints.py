"""The summary's hints at hosts that are out of scope."""

from trio_crawl import Scope
from trio_crawl._cli.hints import scope_hints
from trio_crawl._engine.admit.outsiders import Outsiders
from trio_crawl._engine.admit.scope import ScopeFilter
from trio_crawl._frontier.protocol import Entry, Source
from trio_crawl._frontier.states import OUT_OF_SCOPE


def options_for(seed, links, scope=None, later=(), inherited=()):
    outsiders = Outsiders(scope_filter := ScopeFilter(scope or Scope()))
    scope_filter.join(seed)
    outsiders.note(Entry(url, url, "", 1, Source(), OUT_OF_SCOPE) for url in links)
    for site in later:
        scope_filter.join(site)
    return [line.partition("add: ")[2] for line in scope_hints(outsiders, inherited)]


def many(host, count=10):
    return [f"https://{host}/{number}" for number in range(count)]


def test_one_link_is_enough_for_a_twin_and_it_comes_first():
    links = [*many("few.test", 9), *many("some.test"), *many("most.test", 30), "https://www.a.test/"]
    assert options_for("a.test", links) == [f"--allow-domain {n}.test" for n in ("www.a", "most", "some")]
    assert options_for("www.a.test", ["http://a.test/"]) == ["--allow-domain a.test"]


def test_no_option_is_given_that_would_change_nothing():
    assert options_for("a.test", many("b.test"), later=["b.test"]) == []
    assert options_for("a.test", many("b.test"), Scope(exclude=["b"])) == []
    assert options_for("a.test", many("a.test") + many("www.a.test"), Scope(no_parent=True)) == []


def test_a_hint_is_safe_to_paste_and_keeps_a_spiders_domains():
    links = [*many("$(id).test"), *many("-v.test"), *many("[2001:db8::1]")]
    hints = options_for("a.test", links, inherited=["own.test"])
    assert hints == ["--allow-domain '[2001:db8::1]' --allow-domain own.test"]


def test_a_common_host_and_a_twin_outlast_thousands_of_others():
    links = ["https://www.a.test/"]
    for number in range(3000):
        links += [f"https://h{number}.test/", *[f"https://b.test/{number}"] * (number % 100 == 0)]
    assert options_for("a.test", links) == ["--allow-domain www.a.test", "--allow-domain b.test"]
