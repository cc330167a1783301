"""The notation of the examples: what it means, and what it refuses."""

import pytest

from sim.examples import example
from sim.notation import BadExample, read
from trio_crawl.testing import Reply, Violation

LOG = "log:\n  0 s GET /robots.txt 404\n  1 s GET / 200\n  1 s finished: 1 fetched, 0 failed, 0 pending\n"


def test_a_route_is_its_responses_in_turn():
    written = read("""
        # A comment.
        crawl: /
        set: delay=2 spacing=sent user_agent=a,b
        at 1.5 s: cancel
        /
            HTTP/1.1 429 Too Many Requests (after 2 s) (the body takes 3 s)
            Retry-After: 5

            Not: a header

            More
            (reset)
            HTTP/1.1 200 OK
        log:
            0 s   GET /  429  # another
    """)
    busy = Reply("Not: a header\n\nMore", status=429, headers=[("Retry-After", "5")], latency=2, transfer=3)
    assert written.routes == {"https://a.example/": [busy, Reply(fault="reset"), Reply(headers=[])]}
    assert written.settings == {"delay": 2, "spacing": "sent", "user_agent": ["a", "b"]}
    assert (written.events, written.log) == ([(1.5, "cancel")], ["0 s GET / 429"])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("fetch: /", "no setting, event or URL"),
        ("at 5 s: explode", "no setting, event or URL"),
        ("at the commit of /: explode", "no setting, event or URL"),
        ("set: delay", "name=value"),
        ("set: dealy=1", "no setting dealy"),
        ("set: delay=1\n  jitter=1", "nothing belongs under"),
        ("show: connections\nset: proxies=http://p.example,http://q.example", "cannot be shown with proxies"),
        ("POST /form\n  a=1", "is no header"),
        ("set for b.example: dealy=1", "no setting dealy"),
        ("/x", "needs a status line"),
        ("/x\n  Location: /y", "needs a status line"),
        ("/x\n  HTTP/1.1 OK", "no status line"),
        ("/x\n  HTTP/1.1 200 OK (after a while)", "no status line"),
        ("/x\n  (reset)\n  Location: /y", "no status line"),
        ("/x\n  HTTP/1.1 200 OK\n  <p>Hello", "a body follows an empty line"),
        ("/x\n  (reset)\nhttps://a.example/x\n  (reset)", "given twice"),
    ],
)
def test_a_mistake_is_named(text, why):
    with pytest.raises(BadExample, match=why):
        example("P1", f"crawl: /\n{text}\n{LOG}")()


@pytest.mark.parametrize("text", ["crawl: /", LOG])
def test_an_example_needs_a_seed_and_a_log(text):
    with pytest.raises(BadExample, match="needs crawl: and log:"):
        read(text)


def test_another_log_is_a_violation_that_shows_the_difference():
    example("P1", f"crawl: /\n{LOG}")()
    with pytest.raises(Violation, match=r"(?s)^P1: Two requests.*- 1 s GET / 200.*\+ 2 s GET / 200") as told:
        example("P1", f"crawl: /\nset: delay=2\n{LOG}")()
    assert told.value.rule == "P1"
