"""The page that `write_timeline` draws."""

import re
from dataclasses import replace

import pytest

from trio_crawl import Http, Page, Politeness
from trio_crawl.testing import Reply, Web, simulate

A, B = "https://a.example", "https://b.example"


@pytest.fixture
def draw(tmp_path):
    def draw(run):
        run.write_timeline(tmp_path / "run.html")
        return Page(A, (tmp_path / "run.html").read_bytes())

    return draw


def links(count):
    return Reply("".join(f'<a href="/{number}"></a>' for number in range(count)))


def extent(element):
    return [float(number) for number in re.findall(r"([\d.]+)%", element.attrs["style"])]


def test_each_host_has_a_lane_of_exchanges_by_kind_and_status(draw):
    web = Web(
        {
            A: Reply(status=302, headers={"Location": "/new"}),
            B: [Reply(status=500), Reply("half", fault="cut"), Reply()],
        }
    )
    lanes = {
        lane.select("b")[0].text: [
            (mark.select("i")[0].attrs["class"], mark.attrs["class"].split()[1])
            for mark in lane.select(".exchange")
        ]
        for lane in draw(simulate(web, [A, B], random_seed=0)).select(".lane")
    }
    assert lanes == {
        "a.example": [("robots", "s4xx"), ("page", "s3xx"), ("hop", "s4xx")],
        "b.example": [("robots", "s4xx"), ("page", "s5xx"), ("retry", "unfinished"), ("retry", "s2xx")],
    }


def test_a_pause_is_shaded_to_scale(draw):
    page = draw(simulate(Web({A: [Reply(status=429, headers={"Retry-After": "3"}), Reply()]}), A))
    [pause] = page.select(".pause")
    assert extent(pause) == pytest.approx([25, 75], abs=0.1)
    assert "3 s by Retry-After" in pause.attrs["data-tip"]


def test_an_outage_shows_its_rests_and_probes(draw):
    replies = iter([links(9), *[Reply(status=500)] * 7])
    web = Web({f"{A}/robots.txt": Reply(), f"{A}/*": lambda request: next(replies, Reply())})
    run = simulate(web, A, random_seed=0)
    page = draw(run)
    assert [rest.text for rest in page.select(".rest")] == ["eased 1 s", "eased 2 s", "eased 4 s"]
    probes = [mark for mark in page.select(".exchange") if mark.select("i.probe")]
    assert [mark.attrs["class"] for mark in probes] == ["exchange s5xx", "exchange s2xx"]
    assert all(mark.attrs["data-tip"].startswith(f"GET {A}/\nprobe") for mark in probes)


@pytest.mark.parametrize(
    ("reply", "options", "bands"),
    [
        (Reply(headers={"RateLimit": '"day";r=0;t=7'}), {}, [("pause", "quota 7 s")]),
        (
            Reply(status=302, headers={"Location": "/a", "Retry-After": "7"}),
            {},
            [("pause", "Retry-After 7 s")],
        ),
        (Reply(latency=3), {}, [("rest", "slow answer")]),
        (Reply(latency=3), {"adaptive": False}, []),
        (Reply("x" * 500), {"bandwidth": 100}, [("rest", "bandwidth")]),
    ],
)
def test_a_wait_is_labelled_with_its_cause(draw, reply, options, bands):
    page = draw(simulate(Web({A: reply}), [A, f"{A}/next"], politeness=Politeness(**options)))
    assert [(band.attrs["class"], band.text) for band in page.select(".pause, .rest")] == bands


@pytest.mark.parametrize(("count", "rests"), [(2, []), (3, ["parked by three challenges"])])
def test_challenges_are_marked_whatever_their_status(draw, count, rests):
    wall = Reply(headers={"cf-mitigated": "challenge"})
    page = draw(simulate(Web({A: links(count), f"{A}/robots.txt": Reply(), f"{A}/*": wall}), A))
    assert len(page.select(".exchange.challenge")) == count
    assert [rest.text for rest in page.select(".rest")] == rests


@pytest.mark.parametrize(("pause", "folds"), [("5", []), ("36000", ["10 h"])])
def test_a_long_lull_is_folded_so_that_the_rest_can_be_read(draw, pause, folds):
    web = Web({A: links(20), f"{A}/9": [Reply(status=429, headers={"Retry-After": pause}), Reply()]})
    page = draw(simulate(web, A, politeness=Politeness(max_wait=1e6), random_seed=0))
    assert [fold.text for fold in page.select(".fold")] == folds
    assert extent(page.select(".exchange")[1])[0] > 3


def test_open_exchanges_do_not_hide_each_other(draw):
    web = Web({A: links(9), f"{A}/*": Reply(latency=1)})
    page = draw(simulate(web, A, politeness=Politeness(delay=0, per_host=3)))
    assert {mark.attrs["style"].rpartition(":")[2] for mark in page.select(".exchange")} == {"0", "1", "2"}


def test_violations_are_marked_and_listed(draw):
    run = simulate(Web({}), A)
    assert not draw(run).select(".violation, .broken")
    page = draw(replace(run, _new_case=lambda: replace(run._case, politeness=Politeness(delay=5))))
    [mark] = page.select(".violation")
    assert mark.attrs["data-tip"].startswith(f"GET {A}/\n")
    assert "Breaks P1" in mark.attrs["data-tip"]
    assert page.text("header strong") == "Broken: P1"
    assert "a gap of 1.000 s" in page.text("li.broken")


def test_text_stays_text_and_secrets_stay_out(draw):
    markup = "\"'></script><img src=x>$lanes"
    web = Web({A: Reply(headers={"Location": f"{markup}\u202e", "Set-Cookie": "id=hunter2"})})
    page = draw(simulate(web, A, http=Http(headers={"Authorization": "hunter2"})))
    assert page.select(".exchange")[1].attrs["data-tip"].endswith(f"Location: {markup}\\u202e")
    assert not page.select("[src], [href]")
    assert "hunter2" not in page.html


def test_a_run_with_one_exchange_or_none_can_be_drawn(draw):
    one = simulate(Web({}), A, politeness=Politeness(robots=False))
    none = simulate(Web({}, dns={"a.example": []}), A)
    assert [draw(run).text("header p") for run in (one, none)] == [
        "1 exchange with 1 host, in 0 s of simulated time",
        "0 exchanges with 0 hosts, in 0 s of simulated time",
    ]
