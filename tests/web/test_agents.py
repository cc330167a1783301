"""The name that a crawler answers to. The judge has its own reading, which is held to the same cases."""

import pytest

from trio_crawl import Http, RobotsTxt
from trio_crawl._web.agents import agent_token
from trio_crawl.testing import Reply, Web, simulate
from trio_crawl.testing._judge import robots as judge

HOME = "https://a.example/"
ACME = "Mozilla/5.0 (compatible; AcmeBot/2.1)"
WEBKIT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko"


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        ("Trio-Crawl/1.0", "trio-crawl"),
        (" a_b c", "a_b"),
        ("MJ12bot", "mj12bot"),
        ("360Spider", "360spider"),
        ("AcmeBot2.1", "acmebot"),
        (ACME, "acmebot"),
        (f"{ACME} (+crawl@acme.example)", "acmebot"),
        ("Mozilla/5.0 (compatible;MJ12bot/v1.4.8; http://mj12bot.example/)", "mj12bot"),
        (f"{WEBKIT}; compatible; GPTBot/1.2; +https://bot.example/)", "gptbot"),
        (f"{WEBKIT}); compatible; X/1", "x"),
        ("Mozilla/5.0 (compatible) ScholarBot (+https://bot.example/)", "scholarbot"),
        ("AcmeBot/1 (compatible; Googlebot/2.1)", "acmebot"),
        (f"{WEBKIT}) Chrome/140.0 Safari/537.36", "mozilla"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1)", "mozilla"),
        ("Mozilla/5.0 (compatible; +https://acme.example/)", "mozilla"),
        ("Mozilla/5.0 (compatible; https://acme.example/)", "mozilla"),
        ("Mozilla/5.0 (compatible; crawl@acme.example)", "mozilla"),
        ("Mozilla/5.0 (+https://acme.example/compatible;x)", "mozilla"),
        ("Mozilla/5.0 (compatible;)", "mozilla"),
        ("", ""),
    ],
)
def test_the_token(agent, token):
    assert agent_token(agent) == judge.agent_name(agent) == token


@pytest.mark.parametrize(
    ("agent", "named", "is_ours"),
    [
        (ACME, "acmebot", True),
        (ACME, ACME, True),
        (ACME, "Mozilla/5.0 (compatible; OtherBot/1)", False),
        (ACME, "Mozilla", False),
        ("360Spider/1", "360spider", True),
        ("360Spider/1", "80legs", False),
        ("MJ12bot/1", "MJ12bot", True),
        ("MJ12bot/1", "MJ13bot", False),
        ("MJ12bot/1", "MJ", False),
        ("MJ/1", "MJ12bot", False),
        ("AcmeBot2/1", "AcmeBot", True),
        ("AcmeBot2/1", "AcmeBot3", False),
        ("AcmeBot/1", "AcmeBot2.1", True),
    ],
)
def test_whose_group_it_is(agent, named, is_ours):
    content = f"User-agent: {named}\nDisallow: /".encode()
    assert RobotsTxt.parse(content).allows(agent, "/") is not is_ours
    assert judge.Answer(None, groups=judge._parse(content)).allows(agent, "/") is not is_ours


def test_the_group_that_spells_a_name_replaces_its_family():
    robots = RobotsTxt.parse(b"User-agent: AcmeBot\nDisallow: /a\nUser-agent: AcmeBot2\nDisallow: /b")
    assert [robots.allows("AcmeBot2", path) for path in ("/a", "/b")] == [True, False]


@pytest.mark.parametrize("in_header", [True, False])
@pytest.mark.parametrize(
    ("agent", "named", "pages"),
    [
        (ACME, "AcmeBot", 1),
        (ACME, "OtherBot", 2),
        ("360Spider", "360Spider", 1),
        ("AcmeBot", "360Spider", 2),
        ("AcmeBot2", "AcmeBot", 1),
    ],
)
def test_nofollow_is_read_for_the_same_name(agent, named, pages, in_header):
    home = Reply(f'<meta name="{named}" content="nofollow"><a href=/a></a>')
    if in_header:
        home = Reply("<a href=/a></a>", headers={"X-Robots-Tag": f"{named}: nofollow"})
    run = simulate(Web({HOME: home, f"{HOME}a": Reply()}), HOME, http=Http(user_agent=agent))
    assert run.report.pages == pages
