"""For tests of several workers on one crawl."""

import json
import threading
import time
from concurrent.futures import Future
from itertools import pairwise

import trio
from servers import Pause, html

from trio_crawl import Http, Politeness, open_crawl
from trio_crawl._frontier.opening import open_items

PATIENCE = 45


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def site_of(serve, pages, latency=0.0, routes=None):
    home = html("".join(f'<a href="/{n}">' for n in range(1, pages)))
    return serve(
        {"/": home, "/robots.txt": html("", 404), **(routes or {})}, default=[Pause(latency), html("<p>")]
    )


def pages_of(sites, pages):
    return sorted(site.url(f"/{n or ''}") for site in sites for n in range(pages))


def hits(sites, worker=None):
    log = [seen for site in sites for seen in site.log]
    return [seen for seen in log if worker in (None, seen.headers["user-agent"])]


def shortest_gap(sites):
    return min(b.arrived - a.arrived for site in sites for a, b in pairwise(site.log))


def exported(state):
    async def read():
        async with open_items(state) as log:
            return [json.loads(text) for text in await log.read(0, log.length)]

    return trio.run(read)


def urls_in(records):
    return sorted(record["url"] for record in records)


class Worker:
    """A crawl on a thread of its own. `items` is what `async for` gave it."""

    def __init__(self, target, state, name="worker", delay=0.0, **options):
        if isinstance(target, list):
            target = [site.url() for site in target]
        options = {"politeness": Politeness(delay=delay), "http": Http(user_agent=name), "lease": 5} | options
        self.items, self._outcome, self._crawl = [], Future(), None
        threading.Thread(target=self._run, args=(target, {"state": state, **options}), daemon=True).start()

    def _run(self, target, options):
        async def crawl():
            self._token = trio.lowlevel.current_trio_token()
            with trio.fail_after(PATIENCE):
                async with open_crawl(target, **options) as self._crawl:
                    async for item in self._crawl:
                        self.items.append(item)
            return self._crawl.report

        try:
            self._outcome.set_result(trio.run(crawl))
        except BaseException as error:
            self._outcome.set_exception(error)

    def stop(self):
        self._token.run_sync_soon(self._crawl.stop)
        return self.finish()

    def finish(self):
        return self._outcome.result(2 * PATIENCE)
