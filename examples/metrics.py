"""Serve Prometheus metrics while a crawl runs. It needs `pip install prometheus-client`."""

from prometheus_client import CollectorRegistry, Counter, Histogram, start_http_server

from trio_crawl import Event, Failed, Fetched, Retried, Skipped, run


class Metrics:
    """An `on_event`. No label is a host or a URL, as each value of a label costs Prometheus a series."""

    def __init__(self) -> None:
        self.registry = ours = CollectorRegistry()
        self._responses = Counter("crawl_responses", "Responses to pages", ["status"], registry=ours)
        self._seconds = Histogram("crawl_response_seconds", "Time to a whole response", registry=ours)
        self._bytes = Counter("crawl_response_bytes", "Bytes of bodies that were read", registry=ours)
        self._retries = Counter("crawl_retries", "Attempts that are made again", ["reason"], registry=ours)
        self._skips = Counter("crawl_skips", "URLs that were set aside", ["reason"], registry=ours)
        self._failures = Counter("crawl_failures", "Pages that were given up", ["reason"], registry=ours)

    def __call__(self, event: Event) -> None:
        match event:
            case Fetched():
                self._responses.labels(event.status).inc()
                self._seconds.observe(event.seconds)
                self._bytes.inc(event.bytes)
            case Retried():
                self._retries.labels(event.reason).inc()
            case Skipped():
                self._skips.labels(event.reason).inc()
            case Failed():
                self._failures.labels(event.reason).inc()


def main() -> None:
    metrics = Metrics()
    server, _ = start_http_server(0, "127.0.0.1", metrics.registry)  # 0 takes a free port; name your own
    print(f"metrics are at http://127.0.0.1:{server.server_port}/metrics", flush=True)
    try:
        print(run("https://docs.example/", stores=["pages.jsonl"], on_event=metrics))
    finally:
        server.shutdown()
        server.server_close()


if __name__ == "__main__":
    main()
