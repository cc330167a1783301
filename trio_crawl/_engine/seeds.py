"""Where a crawl's first URLs come from."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from itertools import islice
from typing import TypeAlias, cast

import trio

from .._api.spider import Spider
from .._fetch.trust import Trust
from .._frontier.protocol import Entry, Source, pending
from .._model import Request
from .._tasks import log
from .._web import urls
from .admit.entries import Entries
from .commit.committer import Committer
from .schedule.jobs import Jobs

Target: TypeAlias = str | Request | Iterable[str | Request] | Spider

_BATCH = 5000


def listed_seeds(target: Target) -> Iterable[str | Request]:
    """The seeds that are known before the crawl starts. They can be read more than once."""
    if isinstance(target, type) and issubclass(target, Spider):
        raise TypeError(f"give an instance of the spider: {target.__name__}()")
    if isinstance(target, Spider):
        if inspect.isgeneratorfunction(target.start) or inspect.iscoroutinefunction(target.start):
            raise TypeError(
                f"{type(target).__name__}.start must be an async generator: async def, with yield"
            )
        return () if streams_seeds(target) else listed_seeds(target.start_urls)
    if isinstance(target, str | Request):
        return [target]
    if not isinstance(target, Iterable) or isinstance(target, bytes):
        raise TypeError(f"the target must be a URL, an iterable of URLs or a Spider, not {target!r}")
    return list(target) if isinstance(target, Iterator) else target


def streams_seeds(spider: Spider) -> bool:
    return type(spider).start is not Spider.start


def resolved(seed: str | Request) -> tuple[str, Request | None]:
    """Raises `ValueError` for a URL that cannot be crawled."""
    if isinstance(seed, Request):
        return urls.parse_seed(seed.url), seed
    if not isinstance(seed, str):
        raise TypeError(f"a seed must be a URL or a Request, not {seed!r}")
    return urls.parse_seed(seed), None


class Seeder:
    def __init__(
        self,
        committer: Committer,
        jobs: Jobs,
        entries: Entries,
        trust: Trust,
        listed: Iterable[str | Request],
        on_seed: Callable[[str], None] | None,
    ) -> None:
        self.unloaded = iter(listed)
        self.is_held_up = False  # `start()` has more to give, once there is room
        self.companion: Callable[[Entry], Entry] | None = None  # what to offer along with each seed
        self._committer = committer
        self._jobs = jobs
        self._entries = entries
        self._trust = trust
        self._on_seed = on_seed

    async def load(self) -> None:
        while batch := list(islice(self.unloaded, _BATCH)):
            entries = [self._seed(*resolved(seed)) for seed in batch]
            self._committer.batch.offers += entries
            await self._committer.flush()

    async def stream(self, spider: Spider, ahead: int, on_held_up: Callable[[], None]) -> None:
        committer = self._committer
        start = cast("Callable[[], AsyncGenerator[str | Request, None]]", spider.start)
        async with trio.as_safe_channel(start)() as seeds:
            async for seed in seeds:
                committer.batch.offers.append(self._streamed(seed))
                committer.wake()
                while pending(committer.states) + len(committer.batch.offers) >= ahead:
                    self.is_held_up = pending(committer.states) >= ahead
                    if self.is_held_up:
                        on_held_up()
                    await committer.next_commit()
                self.is_held_up = False

    async def add(self, seed: str | Request) -> bool | None:
        entry = self._entries.seed(*resolved(seed), "added")
        # The seeds go first, or one that is added again would pass for new and lose a seed's trust.
        seeds = [self._seed(*resolved(listed)) for listed in self.unloaded]
        self._committer.batch.offers += seeds
        self._take_in(entry)
        return await self._committer.offer(entry)

    async def refill(self, spider: Spider) -> bool:
        """Queue what an idle spider still wants, and say whether any of it was new."""
        committer, before = self._committer, pending(self._committer.states)
        if entries := [self._entries.from_request(request, 0, Source(), ()) for request in spider.idle()]:
            committer.batch.offers += entries
            await committer.flush()
        return pending(committer.states) > before

    def _streamed(self, seed: str | Request) -> Entry:
        try:
            url, request = resolved(seed)
        except ValueError as error:
            log.warning("start() gave a seed that is skipped: %s", error)
            return self._entries.invalid(seed if isinstance(seed, str) else seed.url, 0, Source("seed"))
        entry = self._seed(url, request)
        self._jobs.note_streamed_origin(urls.split(entry.url)[0])
        return entry

    def _seed(self, url: str, request: Request | None) -> Entry:
        entry = self._entries.seed(url, request, "seed")
        self._trust.add_seed(url)
        if self._on_seed is not None:
            self._on_seed(entry.url)
        if self.companion is not None:
            self._committer.batch.offers.append(self.companion(entry))
        self._jobs.note_seed_host(entry.host)
        self._take_in(entry)
        return entry

    def _take_in(self, entry: Entry) -> None:
        self._jobs.join(urls.site(urls.split(entry.url)[0], entry.host))
        if entry.source.request is not None:
            self._jobs.make_way(entry)
