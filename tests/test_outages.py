"""Outages in the simulator, where a rule's property does not pin the outcome."""

from dataclasses import replace

import httpx
import pytest
import trio

from trio_crawl import Http, Politeness, Request, Retry, open_crawl
from trio_crawl.testing import Reply, Web, check, simulate

HOME = "https://a.example/"


def site(failure, begins, ends, pages=40):
    def answer(request):
        if begins < trio.current_time() < ends:
            return failure
        return Reply("".join(f'<a href="/{n}"></a>' for n in range(pages)), latency=0.1)

    return Web({HOME + "*": answer, HOME + "maintenance": Reply(status=503)})


@pytest.mark.parametrize("failure", [Reply(status=403), Reply(status=502), Reply(fault="stall")])
@pytest.mark.parametrize(
    "options",
    [
        {"politeness": Politeness(delay=10)},  # one page spends all its retries before the fifth failure
        {"retry": Retry(retries=0)},
        {"politeness": Politeness(delay=0.5, per_host=16, spacing="sent")},
    ],
)
def test_not_even_the_first_pages_to_meet_an_outage_are_lost(failure, options):
    begins = 35 if options.get("politeness") == Politeness(delay=10) else 5
    run = simulate(site(failure, begins, 400), HOME, **options)
    run.check()
    assert run.report.statuses == {"200": 41}


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_that_ends_just_before_its_first_probe_loses_no_page(status):
    run = simulate(site(Reply(status=status, headers={"Retry-After": "60"}), 20, 320), HOME)
    run.check()
    assert run.report.statuses == {"200": 41}


def keyed(fetch):
    return lambda request: fetch(replace(request, url=f"{request.url}?key=sesame"))


@pytest.mark.parametrize(
    ("method", "status", "middleware"), [("HEAD", 200, []), ("GET", 404, []), ("GET", 200, [keyed])]
)
def test_any_request_that_was_answered_can_show_that_pages_are_broken(method, status, middleware, tmp_path):
    web = Web({HOME + "*": Reply(status=status), HOME + "broken*": Reply(status=500)})
    seeds = [Request(f"{HOME}{'broken' * (5 <= n < 35)}{n}", method=method) for n in range(40)]
    run = simulate(web, seeds, middleware=middleware, state=tmp_path)
    run.check()
    assert run.report.statuses == {str(status): 10, "500": 30}
    assert not any(b"sesame" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("retries", [3, 9])
def test_a_dead_port_does_not_park_its_host(retries):
    routes = {
        HOME: Reply('<a href="/403"></a><a href="http://a.example/1"></a>'),
        HOME + "403": Reply(status=403),
    }
    run = simulate(
        Web(routes | {"http://a.example/*": Reply(fault="reset")}), HOME, retry=Retry(retries=retries)
    )
    run.check()
    assert (run.report.stop_reason, run.report.errors) == ("finished", {"protocol": 1})


def test_no_post_is_spent_on_a_host_that_is_down():
    web = site(Reply(status=503), 3.5, 300, pages=0)
    seeds = [*(f"{HOME}{n}" for n in range(9)), *(Request(HOME, form={"n": n}) for n in range(5))]
    run = simulate(web, seeds)
    assert run.report.statuses == {"200": 14}
    assert [each.status for each in run.log if each.method == "POST"] == [200] * 5


def test_hosts_that_fail_for_good_cannot_keep_a_crawl_going_in_turn():
    routes = {}
    for n in range(40):
        routes[f"https://h{n}.example/*"] = Reply(fault="stall")
        routes[f"https://h{n}.example/robots.txt"] = Reply()
    seeds = [f"https://h{n}.example/{page}" for n in range(40) for page in range(9)]
    report = simulate(Web(routes), seeds, concurrency=2).report
    assert (report.stop_reason, report.pending) == ("parked", 360)


async def test_a_chain_of_pages_outlasts_a_server_that_refuses_connections(autojump_clock):
    def answer(request):
        if 10 < trio.current_time() < 300:
            raise httpx.ConnectError("refused")
        following = min(int(request.url.path[1:].replace("robots.txt", "0")) + 1, 29)
        return httpx.Response(200, html=f'<a href="/{following}"></a>')

    async with open_crawl(HOME + "0", http=Http(transport=httpx.MockTransport(answer))) as crawl:
        assert (await crawl.wait()).statuses == {"200": 30}


async def test_other_peoples_code_is_held_to_the_new_rules_only_on_request(autojump_clock):
    web = Web({HOME + "*": Reply(status=500)})
    async with httpx.AsyncClient(transport=web.transport) as client:
        for n in range(9):
            await client.get(f"{HOME}{n}")
            await trio.sleep(1)
    check(web, Politeness(robots=False))
    with pytest.raises(AssertionError, match="P13"):
        check(web, Politeness(robots=False), rules="all")


def test_a_probe_whose_own_page_breaks_does_not_park_a_healthy_site():
    seen = set()

    def answer(request):
        if not (name := request.url.path[1:]):
            return Reply("".join(f'<a href="/{n}"></a>' for n in range(50)))
        is_refused = 10 <= int(name) < 40 or name in seen
        seen.add(name)
        return Reply(status=403 if is_refused else 200)

    run = simulate(Web({HOME + "robots.txt": Reply(status=404), HOME + "*": answer}), HOME)
    run.check()
    assert (run.report.stop_reason, run.report.statuses) == ("finished", {"200": 21, "403": 30})


@pytest.mark.parametrize(("status", "has_failed"), [(302, True), (307, True), (301, False)])
def test_pages_that_are_sent_for_now_to_a_maintenance_page_fail_and_can_be_mended(
    status, has_failed, tmp_path
):
    def crawl(ends, **options):
        web = site(Reply(status=status, headers={"Location": "/maintenance"}), 10, ends)
        run = simulate(web, HOME, state=tmp_path, **options)
        run.check()
        return run.report

    report = crawl(1000)
    assert report.errors == ({"redirect": 40 - report.statuses["200"]} if has_failed else {})
    assert (crawl(0, retry_failed=True).statuses == {"200": 41}) == has_failed
