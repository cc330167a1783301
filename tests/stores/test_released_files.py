"""A state, a cache and a link report, as commit 004e557 wrote them. Never change the files."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest
import released
import trio
from released import FILES, WRITTEN, A, B
from trio.testing import MockClock

from trio_crawl import Budget, Http, Politeness, Retry, Scope, open_client
from trio_crawl.check import check_links
from trio_crawl.check.formats import render
from trio_crawl.testing import Reply, Web


def on_a_fake_clock(function):
    return trio.run(function, clock=MockClock(autojump_threshold=0))


def get(web, cache, path, seconds_later=60, **headers):
    async def fetch():
        http = Http(transport=web.transport, cache=cache)
        async with open_client(http=http, wall_clock=lambda: WRITTEN + seconds_later) as client:
            return await client.get(A + path, headers=headers)

    return on_a_fake_clock(fetch)


def asked(web):
    return [exchange for exchange in web.log if exchange.url != A + "robots.txt"]


@pytest.fixture
def cache(tmp_path):
    return shutil.copytree(FILES / "cache", tmp_path / "cache")


@pytest.mark.parametrize(
    ("path", "headers", "end", "body"),
    [
        ("fresh", {}, "fresh", "café"),
        ("moved", {}, "fresh", "café"),
        ("varied", {"Accept-Language": "en"}, "varied", "in en"),
        ("varied", {"Accept-Language": "fr"}, "varied", "in fr"),
    ],
)
def test_a_fresh_entry_is_a_hit(cache, path, headers, end, body):
    page = get(web := Web({}), cache, path, **headers)
    assert (page.url, page.status, page.body.decode(), page.from_cache) == (A + end, 200, body, True)
    assert (page.headers["content-type"], page.headers["age"]) == ("text/html; charset=utf-8", "60")
    assert asked(web) == []


def test_another_variant_or_an_expired_entry_is_a_miss(cache):
    web = Web({A + "*": Reply("new")})
    assert get(web, cache, "varied", **{"Accept-Language": "de"}).body == b"new"
    assert get(web, cache, "fresh", seconds_later=3601).body == b"new"


def test_a_stale_entry_is_revalidated(cache):
    page = get(web := Web({A + "stale": Reply(status=304)}), cache, "stale")
    assert (page.status, page.body, page.from_cache) == (200, b"kept", True)
    (exchange,) = asked(web)
    assert exchange.headers["if-none-match"] == '"v1"'
    assert exchange.headers["if-modified-since"] == "Fri, 01 Jan 2027 00:00:00 GMT"


def checked(**options):
    """The report, and when the outside host was asked."""
    links = ["/gone", "/old", "/page#nowhere", "/private", B + "one", B + "forbidden", B + "reset"]
    web = Web(
        {
            A + "robots.txt": Reply("User-agent: *\nDisallow: /private"),
            A: Reply("<title>Home</title>\n" + "\n".join(f'<a href="{url}">é {url}</a>' for url in links)),
            A + "old": Reply(status=301, headers={"Location": "/page"}),
            A + "page": Reply("<img src=/logo.png>"),
            B + "one": Reply(),
            B + "forbidden": Reply(status=403),
            B + "reset": Reply(fault="reset"),
        }
    )
    options |= {"http": Http(transport=web.transport), "retry": Retry(retries=0), "random_seed": 0}
    report = on_a_fake_clock(partial(check_links, A, **options))
    return report, sorted(exchange.arrived for exchange in web.log if B in exchange.url)


def cut_to(old, today):
    """Today's value without the keys that were added since."""
    if isinstance(old, dict):
        return {key: cut_to(value, today[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [cut_to(*pair) for pair in zip(old, today, strict=True)]
    return today


def test_a_link_report_has_every_released_key_and_value():
    old = json.loads((FILES / "links.json").read_bytes())
    report, _ = checked(audit=True)
    assert cut_to(old, json.loads(render(report, "json"))) == old


def test_a_link_check_has_the_released_defaults():
    assert checked() == checked(base_url=None, external=True, external_delay=1, accept=(), audit=False)


@pytest.fixture
def state(tmp_path):
    folder = shutil.copytree(FILES / "state", tmp_path / "state")
    dump = folder / "frontier.db.sql"
    with closing(sqlite3.connect(dump.with_suffix(""))) as database:
        database.executescript(dump.read_text("utf-8") + "PRAGMA journal_mode = WAL;")
    dump.unlink()
    return folder


def test_a_state_exports_whole(state):
    assert released.exported(state) == released.STORED


def test_a_state_keeps_its_totals(state):
    report = released.resume(state, seconds_later=10, budget=released.NO_PAGES).report
    released.assert_totals_are_kept(
        report,
        26,
        {"fetching": 0.154, "parsing": 0.072, "waiting": 0.445, "rendering": 5.671},
        {"waits": 2, "waiting": 0.457, "writing": 0.457},
    )


def test_a_state_resumes_whole(state):
    # The crawl was cut off before it had noted that its readers had the last item.
    released.assert_resumes_whole(state, repeated=released.STORED[3:])


def test_a_store_that_cannot_count_goes_on_from_its_place(state):
    released.resume(state, stores=[chute := released.Chute()])
    assert released.by_name(chute.items) == released.by_name(released.STORED[3:] + released.TO_COME)


@pytest.mark.parametrize(
    "change",
    [
        {"scope": Scope(exclude=["/excluded"], max_depth=1, domains=["out.example"])},
        {"scope": Scope(max_depth=1)},
        {"scope": Scope(exclude=["/excluded"], max_depth=2)},
        {"budget": Budget(pages=0, pages_per_host=11)},
        {"politeness": Politeness(nofollow=False)},
        {"politeness": Politeness(robots=False)},
    ],
    ids=["domains", "exclude", "max_depth", "pages_per_host", "nofollow", "robots"],
)
def test_a_changed_option_queues_the_one_url_that_it_had_skipped(state, change):
    run = released.resume(state, **{"budget": released.NO_PAGES} | change)
    assert run.report.recovered == {"queued": 5, "seen": 34}
