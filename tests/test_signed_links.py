"""Redirects to signed URLs that expire."""

from datetime import UTC, datetime

import pytest
import trio

from trio_crawl import Politeness
from trio_crawl.testing import Reply, Web, simulate
from trio_crawl.testing._log import EPOCH

SEEDS = [f"https://site.example/{number}" for number in range(8)]
QUERIES = {
    "CloudFront": "Expires={end:.0f}&Signature=x",
    "S3": "X-Amz-Date={start:%Y%m%dT%H%M%SZ}&X-Amz-Expires=15&X-Amz-Signature=x",
    "Google": "X-Goog-Date={start:%Y%m%dT%H%M%SZ}&X-Goog-Expires=15&X-Goog-Signature=x",
    "Azure": "se={until:%Y-%m-%dT%H%%3A%M%%3A%SZ}&sig=x",
}


def store(query):
    """Its links last 15 s, and it has each file asked for at most every 10 s."""

    def sign(request):
        now = EPOCH + int(trio.current_time())
        start, until = (datetime.fromtimestamp(each, UTC) for each in (now, now + 15))
        signed = query.format(start=start, end=now + 15, until=until)
        return Reply(
            status=302, headers={"Location": f"https://files.example{request.url.path}/{now}?{signed}"}
        )

    def serve(request):
        is_fresh = EPOCH + trio.current_time() < float(request.url.path.rpartition("/")[2]) + 15
        return Reply(status=200 if is_fresh else 403)

    robots = {"https://files.example/robots.txt": Reply("User-agent: *\nCrawl-delay: 10")}
    return Web({**dict.fromkeys(SEEDS, sign), "https://files.example/*": serve, **robots})


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_an_expired_one_fails_unasked_and_a_retry_gets_another(query, tmp_path):
    web = store(query)
    run = simulate(web, SEEDS, state=tmp_path)
    run.check()
    assert (run.report.stop_reason, list(run.report.errors)) == ("finished", ["redirect"])
    assert "expired before its turn came" in run.items[-1]["error"]["message"]
    report = simulate(web, SEEDS, state=tmp_path, retry_failed=True, politeness=Politeness(delay=10)).report
    assert (report.statuses, report.errors) == ({"200": len(SEEDS)}, {})
    assert 403 not in [each.status for each in web.log]


def test_a_clock_that_is_ahead_fails_none():
    options = {"wall_clock": lambda: EPOCH + 3600 + trio.current_time(), "politeness": Politeness(delay=10)}
    assert simulate(store(QUERIES["S3"]), SEEDS, **options).report.statuses == {"200": len(SEEDS)}


@pytest.mark.parametrize(
    "query", ["Expires={end:.0f}", "Expires=soon&Signature=x", "se=2026&sig=x", "X-Amz-Signature=x"]
)
def test_one_that_states_no_signed_expiry_is_asked_for(query):
    web = store(query)
    simulate(web, SEEDS[:3], politeness=Politeness(adaptive=False))
    assert sum(each.host == "files.example" for each in web.log) == 4
