import base64
import json
import re

import needs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._web.robots import MAX_ROBOTS_BYTES, RobotsTxt, Rule, names_agents, rules_for, usage_rules

ALL = b"User-agent: *\n"

# Each file forbids /no to trio-crawl, and nothing else.
FILES = {
    "byte order mark": b"\xef\xbb\xbf" + ALL + b"Disallow: /no",
    "two byte order marks": b"\xef\xbb\xbf" * 2 + ALL + b"Disallow: /no",
    "utf-16": "User-agent: *\r\nDisallow: /no".encode("utf-16"),
    "utf-16, big end first": "\ufeffUser-agent: *\nDisallow: /no".encode("utf-16-be"),
    "latin-1 comment": b"# caf\xe9\x85Disallow: /\n" + ALL + b"Disallow: /no #\xe9",
    "carriage returns and odd case": b"USER-AGENT : *\rdisallow:/no # why\r",
    "indented": b" \tUser-agent:\t*\n\n  Disallow :  /no  ",
    "no-break spaces": "User-agent:\xa0*\n\xa0Disallow:\xa0/no\xa0".encode(),
    "no colons": b"User-agent *\nDisallow /no",
    "prose": ALL + b"Disallow: /no\nDisallow / to all of them\nUser agent lists follow\nDisallowed: /",
    "misspelt": b"Useragent: *\nDissallow: /no",
    "misspelt otherwise": b"User agent: *\nDisalow: /no",
    "empty disallow": ALL + b"Disallow:\nDisallow: /no",
    "an empty rule ends a group": ALL + b"Disallow: /no\n" + ALL + b"Disallow:\nUser-agent: x\nDisallow: /",
    "no leading slash": ALL + b"Disallow: yes\nDisallow: /no",
    "rule before any group": b"Disallow: /\n" + ALL + b"Disallow: /no",
    "merged groups": b"User-agent: trio-crawl\nDisallow: /x\n\nUser-agent: Trio-Crawl/2\nDisallow: /no",
    "our group replaces the general one": ALL + b"Disallow: /\nUser-agent: trio-crawl\nDisallow: /no",
    "other records split no group": b"User-agent: trio-crawl\nHost: a\nCrawl-delay: 1\nSitemap: x\n"
    b"User-agent: other\nDisallow: /no",
    "a part of our name": b"User-agent: trio\nUser-agent: trio-crawler\nDisallow: /\n"
    + ALL
    + b"Disallow: /no",
    "nameless agents": b"User-agent:\nUser-agent: *bot\nDisallow: /\n" + ALL + b"Disallow: /no",
    "inside a page": b"<html><pre>\n" + ALL + b"Disallow: /no\n</pre></html>",
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_write_them(name):
    robots = RobotsTxt.parse(FILES[name])
    assert not robots.allows("trio-crawl/1.0 (+https://a.example/)", "https://a.example/no")
    assert robots.allows("trio-crawl", "https://a.example/yes")


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("/a", "/A", False),
        ("/a$", "/a#fragment", True),
        ("/a$", "/a?", False),
        ("/a?", "/a?", True),
        ("/a*a$", "/a", False),
        ("/*ab$", "/abab", True),
        ("/a*$", "/abc", True),
        ("*.gif$", "/x.gif", True),
        ("/a$b", "/a$b", True),
        ("/a%24", "/a$", True),
        ("/a%2A", "/a*", True),
        ("/a%2A", "/ab", False),
        ("/a%2fb", "/a%2Fb", True),
        ("/a/b", "/a%2Fb", False),
        ("/a%2Fb", "/a/b", False),
        ("/%7Ejoe", "/~joe", True),
        ("/baz", "/%62%61%7a", True),
        ("/café", "/caf%c3%a9", True),
        ("/caf%C3%A9", "/café", True),
        ("/caf\udce9", "/caf%E9", True),
        ("/a b", "/a%20b", True),
        ("/a|{b}", "/a%7C{b}", True),
        ("/?q='", "/?q='", True),
        ("/*?f[", "/x?f%5B0%5D=1", True),
        ("/100%", "/100%", True),
        ("/x?u=https://b", "/x?u=https%3A%2F%2Fb", True),
        ("/x?u=https%3A%2F%2Fb", "/x?u=https://b", True),
        ("/*%2F%2F", "/x?u=https%3A%2F%2Fb", True),
        ("/*?u=https%3A%2F%2Fb", "/x?u=https://b", True),
        ("/x?*://b/c", "/x?u=https%3A%2F%2Fb%2Fc", True),
        ("/x*.html", "/y.html", False),
        ("/*//", "/x?u=https%3A%2F%2Fb", False),
        ("/no", "http://user:secret@a.example:81/x/../no", True),
        ("/no", " http://a.example/no", True),
        ("/$", "http://a.example", True),
        ("/?q", "http://a.example?q", True),
        ("/", "/robots.txt", False),
        ("/" + "*a" * 500 + "b", "/" + "a" * 8000, False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_paths(pattern, url, matches):
    robots = RobotsTxt.parse(ALL + b"Disallow: " + pattern.encode(errors="surrogateescape"))
    assert robots.allows("bot", url) is not matches


@given(
    st.lists(
        st.tuples(st.booleans(), st.from_regex(r"[/*](a|b|/|\?|\*|abab|a/ba){0,4}\$?", fullmatch=True)),
        max_size=8,
    ),
    st.lists(st.from_regex(r"/(a|b|/|\?|abab|a/ba){0,5}", fullmatch=True), min_size=5, max_size=10),
)
def test_the_index_agrees_with_trying_every_rule(lines, targets):
    text = "".join(f"{'Allow' if allow else 'Disallow'}: {path}\n" for allow, path in lines)
    rules = rules_for(RobotsTxt.parse(ALL + text.encode()), ("bot",))
    for target in targets:
        matching = [
            (len(path), allow)
            for allow, path in lines
            if re.match(path.replace("?", r"\?").replace("*", ".*"), target)
        ]
        assert (rules.refusal(target) is None) == max(matching, default=(0, True))[1]


def test_public_cases():
    lines = needs.shared("corpora/robots/cases.jsonl").read_bytes().splitlines()
    differences = {
        (case["agent"], case["url"]): case
        for case in map(json.loads, lines)
        if RobotsTxt.parse(base64.b64decode(case["robots_b64"])).allows(case["agent"], case["url"])
        != case["allowed"]
    }
    assert all("disputed" in case for case in differences.values())
    assert differences.keys() == {
        ("foobot", "http://foo.com/allowed-slash/"),  # Google alone reads index.html as its folder
        ("FooBot", "http://foo.bar/foo/bar/ツ"),  # RFC 9309 compares after escaping
        ("FooBot", "http://foo.bar/foo/bar/baz"),  # and after unescaping unreserved characters
        ("Foo Bar", "http://foo.bar/x/y"),  # we take a whole User-Agent, whose token here is Foo
    }


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        *[("5", 5), ("0", 0), ("0.5", 0.5), (".5", 0.5), ("1,5", 1.5), ("10 seconds", 10), ("2 # slow", 2)],
        *[("1e999", 1e9), ("3\nCrawl-delay: 7\nCrawl-delay: 2", 7)],
        *[(rubbish, None) for rubbish in ("", "-1", "nan", "inf", "soon", "1.2.3", "٣")],
    ],
)
def test_crawl_delay(value, seconds):
    robots = RobotsTxt.parse(ALL + b"Crawl-delay: " + value.encode())
    assert robots.crawl_delay("bot") == seconds
    assert rules_for(robots, ("bot",)).crawl_delay == (seconds or 0)


def test_a_delay_belongs_to_the_names_above_it():
    robots = RobotsTxt.parse(
        b"Crawl-delay: 99\nUser-agent: *\nCrawl-delay: 1\n\n"
        b"User-agent: a\nUser-agent: b\nDisallow: /x\nCrawl-delay: 20\n\nUser-agent: c\nDisallow:"
    )
    assert [robots.crawl_delay(agent) for agent in ("other", "a", "B/2", "c")] == [1, 20, 20, None]


def test_every_agent_must_be_allowed():
    robots = RobotsTxt.parse(
        b"User-agent: a\r\nAllow: /x # ours\r\nCrawl-delay: 2\r\n\r\n"
        b"User-agent: b\nDisallow: /x/y\nCrawl-delay: 3"
    )
    rules = rules_for(robots, ("A/1", "B/1"))
    assert rules.refusal("/x/y") == rules.deciding("/x/y") == Rule(6, "Disallow: /x/y", False)
    assert (rules.refusal("/x"), rules.deciding("/x")) == (None, Rule(2, "Allow: /x", True))
    assert rules.deciding("/") is None
    assert rules.crawl_delay == 3


def test_sitemaps_belong_to_no_group():
    robots = RobotsTxt.parse(
        b"Sitemap: http://a/1\n" + ALL + b"SITE-MAP:/2 # c\nSitemap http://a/3\nSitemap:\nsitemap: http://a/1"
    )
    assert robots.sitemaps == ["http://a/1", "/2", "http://a/3"]


@pytest.mark.parametrize(("excess", "is_read"), [(-1, True), (0, True), (1, False), (3, False)])
@pytest.mark.parametrize("ending", [b"", b"\nDisallow: /later"])
def test_a_line_cut_by_the_size_limit_is_dropped(excess, is_read, ending):
    first, last = ALL + b"Disallow: /first\n", b"\nDisallow: /last"
    robots = RobotsTxt.parse(first.ljust(MAX_ROBOTS_BYTES + excess - len(last), b"#") + last + ending)
    paths = ("/first", "/last", "/las", "/later")
    assert [robots.allows("bot", path) for path in paths] == [False, not is_read, True, True]


def test_text_is_refused_by_name():
    with pytest.raises(TypeError, match="as bytes, not str"):
        RobotsTxt.parse("User-agent: *")


WORDS = [ALL, b"Disallow: /", b"Allow: *", b"Crawl-delay:", b"Sitemap:", b"\n", b"%", b"$", b"9", b"\xff\xfe"]


@given(st.lists(st.sampled_from(WORDS) | st.binary()).map(b"".join), st.text(), st.text(st.characters()))
def test_any_bytes_are_read(content, agent, url):
    robots = RobotsTxt.parse(content)
    assert robots.allows(agent, url) in (True, False)
    assert 0 <= rules_for(robots, (agent,)).crawl_delay <= 1e9


def test_the_longest_delay_of_an_agents_groups_counts_and_none_passes_to_the_next_group():
    robots = RobotsTxt.parse(
        b"User-agent: a\nCrawl-delay: 2\nAllow: /\nUser-agent: b\nAllow: /\n"
        b"User-agent: a\nCrawl-delay: 5\nAllow: /"
    )
    assert (robots.crawl_delay("a"), robots.crawl_delay("b")) == (5, None)


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [("/*a*a", "/a", False), ("*/a", "/a", True), ("/*u=a:b/c", "/x?u=a:b/c", True), ("/no", " /no ", True)],
)
def test_the_edges_of_a_match(pattern, url, matches):
    assert RobotsTxt.parse(ALL + b"Disallow: " + pattern.encode()).allows("bot", url) is not matches


def test_words_after_the_star_are_passed_over_and_the_earlier_of_two_equal_rules_is_named():
    robots = RobotsTxt.parse(b"User-agent: * and all\nDisallow: /a\nDisallow: /a")
    assert rules_for(robots, ("bot",)).refusal("/a").line == 2


def test_rules_that_share_the_text_after_a_wildcard_all_match():
    robots = RobotsTxt.parse(ALL + b"Disallow: /a*.html\nDisallow: /b*.html\nDisallow: /c*.html")
    assert [robots.allows("bot", f"/{folder}/x.html?q") for folder in "abcd"] == [False, False, False, True]


def test_a_url_too_long_to_parse_is_refused_where_everything_is():
    assert not RobotsTxt.parse(ALL + b"Disallow: /").allows("bot", "/" + "a" * 2**21)


def test_a_line_with_no_name_names_no_agent():
    assert not names_agents(RobotsTxt.parse(b"User-agent:\nDisallow: /"))


def test_no_agents_have_no_delay():
    assert rules_for(RobotsTxt.parse(ALL + b"Crawl-delay: 5"), ()).crawl_delay == 0


def test_the_preferences_after_a_path_are_read_as_they_are_written():
    robots, read = RobotsTxt.parse(ALL + b"Content-Signal: /a search=yes ai-train=no"), []
    usage_rules(robots, ("bot",), lambda field, preferences: read.append(preferences))
    assert read == ["search=yes ai-train=no"]
