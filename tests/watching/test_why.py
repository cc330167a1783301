import shutil
import sqlite3
from contextlib import closing

import fates
import pytest
import released
from fates import listed, why

from trio_crawl import Budget, Politeness, Scope
from trio_crawl._cli.fates import fate_of
from trio_crawl._frontier import states
from trio_crawl._frontier.protocol import Entry, Source
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def page(*targets):
    return Reply("".join(f'<a href="{target}">x</a>' for target in targets))


def test_every_fate_is_told(serve, start, state):
    fates.assert_every_fate_is_told(serve, start, state)


def test_a_running_crawl_is_told(serve, start, state):
    fates.assert_a_running_crawl_is_told(serve, start, state)


def test_a_released_state_is_read_and_left_as_it_is(state):
    shutil.copytree(released.FILES / "state", state)
    with closing(sqlite3.connect(state / "frontier.db")) as database:
        database.executescript((state / "frontier.db.sql").read_text("utf-8") + "PRAGMA journal_mode = WAL;")
    before = {path: path.read_bytes() for path in state.iterdir()}
    fates.assert_the_released_state_is_told(state)
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_every_state_has_words_and_a_remedy():
    known = set().union(*states.TRANSITIONS.values()) - {
        states.HOP,
        states.LANDED,
        states.STATUS,
        states.ERROR,
    }
    for state in known:
        fate = fate_of(Entry(HOME, HOME, "a.example", 0, Source(), state))
        assert fate.outcome == "fetched" or fate.remedy, state


def test_a_long_chain_is_cut_short(state):
    web = Web({f"{HOME}{n}": page(f"/{n + 1}") for n in range(60)})
    simulate(web, f"{HOME}0", state=state)
    lines = why(f"{HOME}59", state)[1].splitlines()
    assert lines[-2:] == [f"  linked from {HOME}9", f"  and so on, from the seed {HOME}0"]


def test_the_crawls_own_strip_params_do_not_hide_a_url(state):
    web = Web({HOME: page("/a?ref=1"), HOME + "a*": page("/b")})
    simulate(web, HOME, state=state, scope=Scope(strip_params=["ref"]))
    assert why(HOME + "a?ref=1", state)[0] == 0
    assert f"linked from {HOME}a?ref=1\n  linked from {HOME}, a seed" in why(HOME + "b", state)[1]


@pytest.mark.parametrize("link", ["/a", "/old"])
def test_a_page_that_refused_the_purpose_says_why_it_gave_no_item(link, state):
    moved, refusal = Reply(status=301, headers={"Location": "/a"}), Reply(headers={"X-Robots-Tag": "noai"})
    web = Web({HOME: page(link), HOME + "old": moved, HOME + "a": refusal})
    simulate(web, HOME, state=state, politeness=Politeness(purpose="ai-train"))
    code, answer = why(HOME + "a", state)
    assert code == 0
    assert f"{HOME}a (its item)\n  skipped: its site refuses the crawl's --purpose" in answer


def test_a_parked_host_explains_its_pending_pages(state):
    web = Web({HOME: page("/a", "/b"), HOME + "a": Reply(status=429, headers={"Retry-After": "86400"})})
    simulate(web, HOME, state=state)
    code, answer = why(HOME + "b", state)
    assert code == 1
    assert "pending: it waits its turn\n  its host's last problem: parked" in answer


def test_another_pages_error_is_not_given_as_a_cause(state):
    routes = {
        HOME + "robots.txt": Reply("User-agent: *\nDisallow: /private"),
        HOME: page("/loop", "/private", "/missing", "/left"),
        HOME + "loop": Reply(status=301, headers={"Location": "/loop"}),
    }
    simulate(Web(routes), HOME, state=state, budget=Budget(pages=3))
    assert "last problem: a redirect loop" in why(HOME + "loop", state)[1]
    outcomes = {"private": "skipped: robots.txt disallows it (", "missing": "failed", "left": "pending"}
    for path, outcome in outcomes.items():
        answer = why(HOME + path, state)[1]
        assert outcome in answer
        assert "loop" not in answer


@pytest.mark.parametrize("options", [{}, {"refresh": True}, {"extract": lambda page: page.url}])
def test_a_step_of_a_redirect_is_not_blamed_for_another_page(state, options):
    moves = {"r1": "/r2", "r2": "/r3", "loop1": "/loop2", "loop2": "/loop1"}
    routes = {HOME + path: Reply(status=301, headers={"Location": to}) for path, to in moves.items()}
    simulate(Web({HOME: page("/r1", "/loop1"), HOME + "r3": page(), **routes}), HOME, state=state, **options)
    code, answer = why(HOME + "r2", state)
    assert (code, answer.split()[1]) == ((1, "unknown:") if options else (0, "fetched:"))
    assert "loop" not in answer
    assert "--retry-failed" not in answer


def test_an_image_that_was_not_seen_needs_requisites(state):
    simulate(Web({HOME: Reply('<img src="/i.png">')}), HOME, state=state)
    assert "--requisites" in why(HOME + "i.png", state)[1]


@pytest.mark.parametrize("words", [["why", HOME], ["export"], ["export", "--urls=failed"]])
def test_a_reader_is_not_told_to_give_an_empty_folder(start, tmp_path, words):
    (tmp_path / "notes.txt").touch()
    done = start(*words, "--state=.").finish()
    assert done.returncode == 3
    assert done.err == "trio-crawl: there is no state in .; give the folder that was the crawl's --state\n"


def test_a_round_that_has_not_reached_a_page_says_which_did(state):
    routes = {HOME: page("/a"), HOME + "a": page("/b"), HOME + "b": page()}
    simulate(Web(routes), HOME, state=state, refresh=True)
    assert why(HOME + "b", state)[0] == 0
    simulate(Web(routes), HOME, state=state, refresh=True, budget=Budget(pages=1))
    code, answer = why(HOME + "b", state)
    assert code == 1
    assert "though round 1 did" in answer
    assert "This is round 2" in answer


def test_a_list_longer_than_one_read_is_whole(state, start, tmp_path):
    targets = [f"{HOME}{n}" for n in range(2500)]
    options = {"budget": Budget(pages=1), "politeness": Politeness(delay=0)}
    simulate(Web({HOME: page(*targets)}), HOME, state=state, **options)
    assert listed(start, state, "pending") == sorted(targets)
    done = start("export", "--state", state, "--urls", "pending", "-o", "left.txt").finish()
    assert "exported 2,500 pending URLs" in done.err
    assert (tmp_path / "left.txt").read_text().split() == targets


def test_a_list_does_not_overwrite_items(state, start):
    done = start("export", "--state", state, "--urls", "failed", "-o", "pages.jsonl").finish()
    assert (done.returncode, "try -o urls.txt" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("url", "code", "cause"), [("htp://a", 2, "should begin"), ("a.example", 3, "no state")]
)
def test_a_mistake_is_named(state, capsys, url, code, cause):
    assert why(url, state) == (code, "")
    assert cause in capsys.readouterr().err
    assert not state.exists()
