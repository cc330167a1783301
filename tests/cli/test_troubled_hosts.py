"""What the command says of a host that was slowed, parked or blocked, and how it carries on."""

import json

import pytest
from servers import RESET, Pause, html, reply
from troubles import CHALLENGE, Ailing, links

pytestmark = pytest.mark.slow


@pytest.fixture
def crawl(start, tmp_path):
    def crawl(site, *words):
        options = ["--delay=0", "--backoff=10ms", "--report=report.json", "-o", "pages.jsonl"]
        done = start("crawl", site.url(), *options, *words).finish()
        done.report = json.loads((tmp_path / "report.json").read_text())
        done.problem = done.report["hosts"][site.address]["problem"]
        done.pages = list(map(json.loads, (tmp_path / "pages.jsonl").read_text().splitlines()))
        done.statuses = [page["status"] for page in done.pages]
        return done

    return crawl


def test_an_outage_that_passes_is_named_and_costs_nothing(serve, crawl):
    done = crawl(site := serve(default=Ailing(10, well=4, ill=8)))
    assert (done.returncode, done.statuses) == (0, [200] * 10)
    assert (
        done.problem
        == "slowed: it failed 8 times in a row (the server answered 500), so it was asked less often"
    )
    assert f"{site.address}: {done.problem}" in done.err


def test_without_adaptive_an_outage_fails_its_pages(serve, crawl):
    done = crawl(serve(default=Ailing(10, well=4)), "--no-adaptive")
    assert (done.returncode, done.statuses, done.problem) == (0, [200] * 3 + [500] * 7, None)


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (reply(status=500), "(the server answered 500); try again later"),
        (reply(status=429), "try again later, with a longer delay"),
        (reply(status=403), "it may not want this crawler; ask its operator"),
        (RESET, "try again later"),
    ],
    ids=["500", "429", "403", "reset"],
)
def test_a_host_that_keeps_failing_is_parked_and_the_same_command_carries_on(serve, crawl, failure, advice):
    site = serve(default=Ailing(10, well=4, failure=failure))
    done = crawl(site, "--state=state", "--max-wait=0.5")
    assert (done.returncode, done.report["stop_reason"], done.report["pending"]) == (4, "parked", 7)
    assert done.statuses == [200] * 3
    assert done.problem.startswith("parked: it kept failing for ")
    assert done.problem.endswith(advice)
    assert done.problem in done.err
    assert "With --state, the same command carries on later." in done.err

    site.default.recover()
    done = crawl(site, "--state=state", "--max-wait=0.5")
    assert (done.returncode, done.statuses) == (0, [200] * 10)
    assert "parked" not in done.err


def test_a_resume_that_meets_a_failing_robots_txt_keeps_its_queue(serve, crawl):
    site = serve(default=Ailing(10, well=4))
    assert crawl(site, "--state=state", "--max-pages=3").returncode == 0
    done = crawl(site, "--state=state", "--max-wait=0.3")
    assert (done.returncode, done.report["pending"], done.report["errors"]) == (4, 7, {})
    assert set(site.targets[4:]) == {"/robots.txt"}
    site.default.recover()
    assert crawl(site, "--state=state").statuses == [200] * 10


def test_three_challenges_park_a_host_and_are_its_only_errors(serve, crawl):
    site = serve(default=Ailing(10, well=3, failure=CHALLENGE))
    done = crawl(site, "--state=state")
    assert (done.returncode, done.report["errors"], done.report["pending"]) == (4, {"blocked": 3}, 5)
    assert len(site.log) == 6
    assert done.pages[-1]["error"] == {
        "kind": "blocked",
        "message": "the server answered 403 with a Cloudflare challenge",
    }
    assert done.problem.startswith("parked: it keeps refusing crawlers")
    assert done.problem in done.err

    site.default.recover()
    done = crawl(site, "--state=state", "--retry-failed")
    assert (done.returncode, done.report["statuses"], done.report["errors"]) == (0, {"200": 10}, {})


def test_a_seed_behind_a_challenge_says_whom_to_ask(serve, crawl):
    done = crawl(serve({"/": CHALLENGE}))
    assert (done.returncode, done.report["errors"]) == (1, {"blocked": 1})
    assert "ask its operator for access" in done.err


def test_a_slow_host_is_named(serve, crawl):
    done = crawl(serve({"/": [Pause(1.1), html("")]}), "--delay=10ms")
    assert done.problem.startswith("slowed: it took ")
    assert done.problem in done.err


def test_a_quota_that_outlasts_max_wait_parks_its_host(serve, crawl):
    site = serve({"/": links(["/a", "/b"]), "/a": html("", 200, {"RateLimit": '"day";r=0;t=3600'})})
    done = crawl(site)
    assert (done.returncode, site.targets) == (4, ["/robots.txt", "/", "/a"])
    assert "parked: its quota is spent for 3600 s, longer than max_wait" in done.err
