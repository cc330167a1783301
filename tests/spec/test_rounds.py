"""The rules of `refresh`, and P12 across rounds. `docs/politeness.md` explains the examples."""

from collections import Counter

from spec.worlds import for_any_world

from sim.examples import example
from sim.play import play
from sim.recipes import Recipe
from sim.rounds.nights import Doc, Night
from sim.rounds.situations import SITUATIONS
from sim.rounds.world import Shopper, changing, spelled_out
from sim.spec import check_rule, hold

A, ONE, TWO = (f"https://a.example/{path}" for path in ("", "one", "two"))
ALL = ["R1", "R2", "P12-rounds"]


def check_nights(*nights, spider=None):
    """The last night comes three times more."""
    world = spelled_out([*nights, *[Night(nights[-1].docs)] * 3], spider)
    hold(outcome := play(world), ALL, "this test")
    return [
        [(each["change"], *world.entry(each["item"])) for each in run.yielded] for run in outcome.world.runs
    ]


def shop(one, two):
    return {
        A: Doc(title="Shop", links=(ONE, TWO)),
        ONE: Doc(title="1", wares=one),
        TWO: Doc(title="2", wares=two),
    }


# fmt: off

# R1. After each complete round, the changes applied in order give exactly what a fresh crawl would, but that
#     a page that fails keeps its items and its links. Nothing is gone or changed because of an outage, a
#     budget, a parked host or a kill, and each change reaches each output exactly once.

test_r1_a_round_gives_what_is_new_changed_or_gone = example("R1", """
    crawl: /
    set: refresh=true
    at 100 s: crawl again
    show: changes

    /
        HTTP/1.1 200 OK

        <a href="/same"></a><a href="/edited"></a><a href="/deleted"></a><a href="/unlinked"></a>
        HTTP/1.1 200 OK

        <a href="/same"></a><a href="/edited"></a><a href="/deleted"></a><a href="/added"></a>

    /edited
        HTTP/1.1 200 OK

        <p>Before
        HTTP/1.1 200 OK

        <p>After

    /deleted
        HTTP/1.1 200 OK
        HTTP/1.1 410 Gone

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            200
          2 s  GET /same        200
          3 s  GET /edited      200
          4 s  GET /deleted     200
          5 s  GET /unlinked    200
        101 s  GET /robots.txt  404
        102 s  GET /            200
        103 s  GET /same        200
        104 s  GET /edited      200
        105 s  GET /deleted     410
        106 s  GET /added       200
          5 s  finished: 5 fetched, 0 failed, 0 pending
               changes: / new, /deleted new, /edited new, /same new, /unlinked new
        106 s  finished: 5 fetched, 0 failed, 0 pending
               changes: /added new, /deleted gone, /edited changed, /unlinked gone
""")

test_r1_a_page_that_fails_or_is_unchanged_keeps_its_record_and_its_links = example("R1", """
    crawl: /
    set: refresh=true retries=0
    at 100 s: crawl again
    show: changes

    /
        HTTP/1.1 200 OK
        ETag: "1"

        <a href="/broken"></a>
        HTTP/1.1 304 Not Modified

    /broken
        HTTP/1.1 200 OK

        <a href="/behind"></a>
        HTTP/1.1 500 Internal Server Error

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            200
          2 s  GET /broken      200
          3 s  GET /behind      200
        101 s  GET /robots.txt  404
        102 s  GET /            304
        103 s  GET /broken      500
        104 s  GET /behind      200
          3 s  finished: 3 fetched, 0 failed, 0 pending
               changes: / new, /behind new, /broken new
        104 s  finished: 3 fetched, 0 failed, 0 pending
               changes: none
""")

test_r1_a_budget_makes_nothing_gone = example("R1", """
    crawl: /
    set: refresh=true pages=2
    at 100 s: crawl again
    show: changes

    /
        HTTP/1.1 200 OK

        <a href="/old"></a>
        HTTP/1.1 200 OK

        <a href="/new"></a><a href="/old"></a>

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            200
          2 s  GET /old         200
        101 s  GET /robots.txt  404
        102 s  GET /            200
        103 s  GET /new         200
          2 s  finished: 2 fetched, 0 failed, 0 pending
               changes: / new, /old new
        103 s  max_pages: 2 fetched, 0 failed, 1 pending
               changes: /new new
""")

test_r1_the_changes_of_a_round_in_which_no_seed_answered_wait_for_the_next = example("R1", """
    crawl: /
    set: refresh=true retries=0
    at 100 s: crawl again
    at 200 s: crawl again
    show: changes

    /
        HTTP/1.1 200 OK

        <a href="/page"></a>
        HTTP/1.1 500 Internal Server Error
        HTTP/1.1 200 OK

        <a href="/page"></a>

    /page
        HTTP/1.1 200 OK

        <p>Before
        HTTP/1.1 200 OK

        <p>After

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            200
          2 s  GET /page        200
        101 s  GET /robots.txt  404
        102 s  GET /            500
        103 s  GET /page        200
        201 s  GET /robots.txt  404
        202 s  GET /            200
        203 s  GET /page        200
          2 s  finished: 2 fetched, 0 failed, 0 pending
               changes: / new, /page new
        103 s  finished: 2 fetched, 0 failed, 0 pending
               changes: /page changed
        203 s  finished: 2 fetched, 0 failed, 0 pending
               changes: /page changed
""")

test_r1_a_killed_round_carries_on_and_gives_each_change_once = example("R1", """
    crawl: /a /b
    set: refresh=true
    at 100 s: crawl again
    at 102.5 s: kill and resume
    show: changes

    /*
        HTTP/1.1 200 OK

        <p>Before
        HTTP/1.1 200 OK

        <p>After

    log:
          0 s  GET /robots.txt  404
          1 s  GET /a           200
          2 s  GET /b           200
        101 s  GET /robots.txt  404
        102 s  GET /a           200
      103.5 s  GET /robots.txt  404
      104.5 s  GET /b           200
          2 s  finished: 2 fetched, 0 failed, 0 pending
               changes: /a new, /b new
      104.5 s  finished: 2 fetched, 0 failed, 0 pending
               changes: /a changed, /b changed
""")

# The fake clock starts at 2027-01-15T08:00:00Z.
test_r1_a_lastmod_of_today_or_of_the_future_hides_no_edit = example("R1", """
    crawl: /
    set: refresh=true trust_lastmod=true
    at 100 s: crawl again
    show: changes

    /robots.txt
        HTTP/1.1 200 OK

        Sitemap: https://a.example/map

    /map
        HTTP/1.1 200 OK

        <urlset><url><loc>https://a.example/page/today</loc><lastmod>2027-01-15</lastmod></url>
        <url><loc>https://a.example/page/future</loc><lastmod>2099-01-01</lastmod></url></urlset>

    /page/*
        HTTP/1.1 200 OK

        <p>Before
        HTTP/1.1 200 OK

        <p>After

    log:
          0 s  GET /robots.txt   200
          1 s  GET /             200
          2 s  GET /map          200
          3 s  GET /page/today   200
          4 s  GET /page/future  200
        101 s  GET /robots.txt   200
        102 s  GET /             200
        103 s  GET /map          200
        104 s  GET /page/today   200
        105 s  GET /page/future  200
          4 s  finished: 3 fetched, 0 failed, 0 pending
               changes: / new, /page/future new, /page/today new
        105 s  finished: 3 fetched, 0 failed, 0 pending
               changes: /page/future changed, /page/today changed
""")


def test_r1_an_item_that_moves_to_a_later_or_an_earlier_page_is_no_change():
    hat = (("hat", 1),)
    nights = Night(shop(hat, ())), Night(shop((), hat)), Night(shop(hat, ())), Night(shop((), (("hat", 2),)))
    changes = check_nights(*nights, spider=Shopper([A], "sku"))
    assert changes[:4] == [[("new", "hat", 1)], [], [], [("changed", "hat", 2)]]


def test_r1_two_pages_that_differ_over_an_item_do_not_take_turns():
    changes = check_nights(Night(shop((("hat", 1),), (("hat", 2),))), spider=Shopper([A], "sku"))
    assert changes == [[("new", "hat", 1)], [], [], []]


def test_r1_holds_for_a_kill_at_any_step_of_a_round():
    before, after = shop((("hat", 1),), (("cap", 1),)), shop((("hat", 2), ("bow", 1)), ())
    for step in range(2, 170, 12):
        check_nights(Night(before), Night(after, kills=(step,)), spider=Shopper([A], "sku"))


@for_any_world(examples=8)
def test_r1_holds_in_any_world(recipe):
    check_rule("R1", recipe)


# R2. A page with validators that has not changed is not sent again, and with `trust_lastmod` one whose
#     `lastmod` has not moved is not asked for. Budgets count by round, and a round in which nothing changed
#     does not grow the state.

test_r2_a_round_asks_with_the_validators_of_the_last_answer = example("R2", """
    crawl: /tagged /dated
    set: refresh=true
    at 100 s: crawl again
    show: if-none-match if-modified-since

    /tagged
        HTTP/1.1 200 OK
        ETag: "1"
        HTTP/1.1 304 Not Modified

    /dated
        HTTP/1.1 200 OK
        Last-Modified: Fri, 01 Jan 2027 00:00:00 GMT
        HTTP/1.1 304 Not Modified

    log:
          0 s  GET /robots.txt  404
          1 s  GET /tagged      200
          2 s  GET /dated       200
        101 s  GET /robots.txt  404
        102 s  GET /tagged      304  if-none-match: "1"
        103 s  GET /dated       304  if-modified-since: Fri, 01 Jan 2027 00:00:00 GMT
          2 s  finished: 2 fetched, 0 failed, 0 pending
        103 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_r2_only_a_page_whose_lastmod_has_moved_is_asked_for = example("R2", """
    crawl: /
    set: refresh=true trust_lastmod=true
    at 100 s: crawl again

    /robots.txt
        HTTP/1.1 200 OK

        Sitemap: https://a.example/map

    /map
        HTTP/1.1 200 OK

        <urlset><url><loc>https://a.example/still</loc><lastmod>2026-01-01</lastmod></url>
        <url><loc>https://a.example/moved</loc><lastmod>2026-01-01</lastmod></url></urlset>
        HTTP/1.1 200 OK

        <urlset><url><loc>https://a.example/still</loc><lastmod>2026-01-01</lastmod></url>
        <url><loc>https://a.example/moved</loc><lastmod>2026-02-01</lastmod></url></urlset>

    log:
          0 s  GET /robots.txt  200
          1 s  GET /            200
          2 s  GET /map         200
          3 s  GET /still       200
          4 s  GET /moved       200
        101 s  GET /robots.txt  200
        102 s  GET /            200
        103 s  GET /map         200
        104 s  GET /moved       200
          4 s  finished: 3 fetched, 0 failed, 0 pending
        104 s  finished: 3 fetched, 0 failed, 0 pending
""")


def test_r2_quiet_rounds_do_not_grow_the_state():
    assert check_nights(Night(shop((), ())))[1:] == [[], [], []]


@for_any_world(examples=3)
def test_r2_holds_in_any_world(recipe):
    check_rule("R2", recipe)


# Politeness, from one round to the next.

test_p12_a_pause_outlasts_its_round = example("P12", """
    crawl: /
    set: refresh=true retries=0 adaptive=false
    at 10 s: crawl again

    /
        HTTP/1.1 200 OK

        <a href="/busy"></a>

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 50
        HTTP/1.1 200 OK

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            200
          2 s  GET /busy        429
         52 s  GET /robots.txt  404
         53 s  GET /            200
         54 s  GET /busy        200
          2 s  finished: 2 fetched, 0 failed, 0 pending
         54 s  finished: 2 fetched, 0 failed, 0 pending
""")
# fmt: on


@for_any_world(examples=3)
def test_p12_holds_across_rounds(recipe):
    check_rule("P12-rounds", recipe)


def test_every_situation_occurs_in_the_first_changing_worlds():
    counts = Counter()
    for number in range(16):
        hold(
            outcome := play(changing(Recipe.from_number(number))),
            ALL,
            f"the changing world of recipe {number}",
        )
        counts.update(name for name, occurred in SITUATIONS.items() if occurred(outcome))
    assert [name for name in SITUATIONS if not counts[name]] == []
