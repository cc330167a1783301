import runpy

import httpx
import needs
import pytest
from prometheus_client import start_http_server
from prometheus_client.parser import text_string_to_metric_families

from trio_crawl import Fetched, Skipped
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
BODY = '<a href="/gone">x</a><a href="https://out.example/">x</a>'


def web():
    return Web({HOME: Reply(BODY)}, latency=(0.25, 0.25))


def test_events_tell_the_cost_and_the_referrer_and_compare_as_they_did():
    events = []
    run = simulate(web(), HOME, on_event=events.append)
    [exchange] = [each for each in run.log if each.url == HOME]
    fetched = events[events.index(Fetched(url=HOME, host="a.example", status=200, attempt=1))]
    assert (fetched.seconds, fetched.bytes) == (pytest.approx(exchange.ended - exchange.sent), len(BODY))
    assert fetched.seconds > 0
    skipped = events[events.index(Skipped(url="https://out.example/", host="out.example", reason="scope"))]
    assert skipped.referrer == HOME


def test_a_download_tells_its_bytes(tmp_path):
    events, file = [], Reply(b"x" * 300_000, headers={"Content-Type": "application/zip"})
    simulate(Web({HOME: file}), HOME, downloads=tmp_path, on_event=events.append)
    assert [event.bytes for event in events] == [300_000]


def test_the_example_serves_metrics():
    metrics = runpy.run_path(str(needs.ROOT / "examples/metrics.py"))["Metrics"]()
    simulate(web(), HOME, on_event=metrics)
    server, _ = start_http_server(0, "127.0.0.1", metrics.registry)
    try:
        text = httpx.get(f"http://127.0.0.1:{server.server_port}/metrics", trust_env=False).text
    finally:
        server.shutdown()
        server.server_close()
    families = text_string_to_metric_families(text)
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["crawl_responses_total", "200"] == values["crawl_responses_total", "404"] == 1
    assert values["crawl_skips_total", "scope"] == values["crawl_failures_total", "status"] == 1
    assert values["crawl_response_seconds_count",] == 2
    assert values["crawl_response_bytes_total",] >= len(BODY)
