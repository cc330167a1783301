"""A real `Session` over a scripted fetcher, for tests on a fake clock."""

from contextlib import asynccontextmanager

import trio
from trio.testing import wait_all_tasks_blocked

from trio_crawl import Politeness, Request, Response, Retry
from trio_crawl._fetch.context import FetchContext
from trio_crawl._fetch.gate import NO_LISTENER, HostListener
from trio_crawl._fetch.session import FetchOptions, Session
from trio_crawl._fetch.trust import Privileges
from trio_crawl._tasks import Halted

A, B, C = "https://a.site.example", "https://b.site.example", "https://c.other.example"


class Rig:
    """A URL's `script` has its answers in turn, and the last repeats. A number is a 200 after so long."""

    def __init__(self, script, concurrency, retry, is_crawl, politeness):
        self.script = {url: list(answers) for url, answers in script.items()}
        self.sent, self.results, self.changed, self.robots_changed = [], {}, [], []
        listener = HostListener(self.changed.append, lambda origin, host: self.robots_changed.append(origin))
        options = FetchOptions(
            politeness=politeness, retry=retry, concurrency=concurrency, fetcher=self._answer, random_seed=0
        )
        self.session = Session(options, listener=listener if is_crawl else NO_LISTENER)
        self.gate, self.hosts, self.robots = self.session.gate, self.session.hosts, self.session.robots
        self.a, self.b, self.c = (self.hosts[origin.removeprefix("https://")] for origin in (A, B, C))

    async def _answer(self, request):
        self.sent.append((request.url, trio.current_time()))
        answers = self.script.get(request.url, [0])
        answer = answers.pop(0) if answers[1:] else answers[0]
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, Response):
            return answer
        await trio.sleep(answer)
        return Response(200)

    def context(self, **fields):
        return FetchContext(trio.current_time(), Privileges(), **fields)

    async def fetch(self, url, context=None, **request):
        """One attempt. Its result is also kept, with its time."""
        context = (context or self.context())._replace(body=self.session._body)
        try:
            result = (await self.session.fetch(Request(url, **request), context)).result
        except Halted as halted:
            result = halted
        self.results[url] = result, trio.current_time()
        return result

    async def start(self, *urls, context=None, **request):
        for url in urls:
            self.nursery.start_soon(lambda url=url: self.fetch(url, context, **request))
            await wait_all_tasks_blocked()

    def times(self, url=""):
        return [time for sent, time in self.sent if sent.startswith(url)]

    def ended(self, url):
        result, time = self.results[url]
        return type(result), time


@asynccontextmanager
async def open_rig(script=(), *, concurrency=16, retry=None, is_crawl=True, **politeness):
    rig = Rig(dict(script), concurrency, retry or Retry(retries=0), is_crawl, Politeness(**politeness))
    with trio.fail_after(10**6):
        async with rig.session.running(), trio.open_nursery() as rig.nursery:
            yield rig
