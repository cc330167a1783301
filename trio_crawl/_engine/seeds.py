"""Where a crawl's first URLs come from."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import TypeAlias, cast

import trio

from .._api.client import Client
from .._api.options import CrawlOptions
from .._api.spider import Spider
from .._frontier.protocol import NEVER_COUNTED, Entry, Source
from .._frontier.states import in_hand
from .._model import Request
from .._part import part
from .._tasks import Halted, Wakeup, log
from .._web import urls
from .._web.folders import folder_of
from .admit.entries import Entries
from .admit.sites import Sites
from .commit.committer import Committer
from .internals import Internals
from .schedule.jobs import Jobs
from .visit.sitemaps import ASKED_FOR, sitemaps_of

Seeds: TypeAlias = str | Request | Iterable[str | Request]
Target: TypeAlias = Seeds | Spider

_BATCH = 5000
SET_UP = "setup"  # a state's note: requests may have been sent, even if it has no entry yet


def listed_seeds(target: Target) -> Iterable[str | Request]:
    """The seeds that are known before the crawl starts. They can be read more than once."""
    if isinstance(target, type) and issubclass(target, Spider):
        raise TypeError(f"give an instance of the spider: {target.__name__}()")
    if isinstance(target, Spider):
        if inspect.isgeneratorfunction(target.start) or inspect.iscoroutinefunction(target.start):
            raise TypeError(
                f"{type(target).__name__}.start must be an async generator: async def, with yield"
            )
        if inspect.iscoroutinefunction(target.item_identity):
            raise TypeError(f"{type(target).__name__}.item_identity must be a plain method, not an async one")
        return () if streams_seeds(target) else listed_seeds(target.start_urls)
    if isinstance(target, str | Request):
        return [target]
    if not isinstance(target, Iterable) or isinstance(target, bytes):
        raise TypeError(f"the target must be a URL, an iterable of URLs or a Spider, not {target!r}")
    return list(target) if isinstance(target, Iterator) else target


def streams_seeds(spider: Spider) -> bool:
    return type(spider).start is not Spider.start


async def run_setup(spider: Spider, client: Client, sites: Sites) -> None:
    with sites.before_the_seeds() if streams_seeds(spider) else nullcontext():
        await spider.setup(client)


def resolved(seed: str | Request) -> tuple[str, Request | None]:
    """Raises `ValueError` for a URL that cannot be crawled."""
    if isinstance(seed, Request):
        return urls.parse_seed(seed.url), seed
    if not isinstance(seed, str):
        raise TypeError(f"a seed must be a URL or a Request, not {seed!r}")
    return urls.parse_seed(seed), None


@part
class Seeder:
    """Owns the crawl's input: the listed seeds, a spider's `setup`, `start` and `idle`, and added URLs.

    L2: the crawl does not end while it `expects_more`. A long `start()` is read only as the queue drains.
    """

    _spider: Spider | None
    _unloaded: Iterator[str | Request]
    _client: Client
    _sites: Sites
    _entries: Entries
    _committer: Committer
    _jobs: Jobs
    _wakeup: Wakeup
    _options: CrawlOptions
    _internals: Internals
    _is_held_up: bool = False  # `start()` has more to give, once there is room
    _seeds_read: int = 0

    def __post_init__(self) -> None:
        self.is_streaming = self._spider is not None and streams_seeds(self._spider)
        self._keep_open = self._options.keep_open
        is_resumed = bool(self._committer.states)
        self._owes_sitemaps = self._options.sitemaps and is_resumed and not self._sites.has_noted(ASKED_FOR)
        if not is_resumed:
            self._sites.begin_state()
        self._owes_folders = self._sites.lacks_folders()

    def is_open(self) -> bool:
        return self._keep_open or self.is_streaming

    def expects_more(self) -> bool:
        return self._keep_open or (self.is_streaming and not self._is_held_up)

    def close_input(self) -> None:
        self._keep_open = False
        self._wakeup.wake()

    async def set_up(self) -> None:
        if self._spider is not None:
            self._start_urls = self._spider.start_urls
            if self._options.state is not None and type(self._spider).setup is not Spider.setup:
                self._sites.note(SET_UP)  # P12: for the run that follows a crash in `setup`
                await self._committer.flush()
            await run_setup(self._spider, self._client, self._sites)

    async def load(self) -> None:
        if self._spider is not None and self._spider.start_urls is not self._start_urls:  # `setup` chose them
            self._unloaded = iter(listed_seeds(self._spider))
        while batch := list(islice(self._unloaded, _BATCH)):
            self._offer_seeds(batch)
            await self._committer.flush()
        if self._options.sitemaps and not self._sites.has_noted(ASKED_FOR):
            self._sites.note(ASKED_FOR)
            self._committer.wake()

    async def stream(self) -> None:
        assert self._spider is not None
        start = cast("Callable[[], AsyncGenerator[str | Request, None]]", self._spider.start)
        try:
            async with trio.as_safe_channel(start)() as seeds:
                async for seed in seeds:
                    self._committer.offer([self._streamed(seed)])
                    await self._wait_for_room()
            self.is_streaming = False
        except* Halted:
            pass
        self._wakeup.wake()

    async def add(self, seed: str | Request) -> bool | None:
        entry = self._entries.seed(*resolved(seed), "added")
        # The seeds go first, or one that is added again would pass for new and lose a seed's trust.
        self._offer_seeds(self._unloaded)
        self._take_in(entry)
        return await self._committer.offer_one(entry)

    async def refill(self) -> bool:
        """Queue what an idle spider still wants, and say whether any of it was new."""
        committer, before = self._committer, in_hand(self._committer.states)
        requests = () if self._spider is None else self._spider.idle()
        if entries := [self._entries.from_request(request, 0, Source(), ()) for request in requests]:
            for entry in entries:  # it is asked again and again, and need not remember its answers
                entry.order = NEVER_COUNTED
            committer.offer(entries)
            await committer.flush()
        return in_hand(committer.states) > before

    async def _wait_for_room(self) -> None:
        committer, ahead = self._committer, self._internals.seeds_ahead
        while in_hand(committer.states) + committer.open_offers() >= ahead:
            self._is_held_up = in_hand(committer.states) >= ahead
            if self._is_held_up:
                self._wakeup.wake()
            await committer.next_commit()
        self._is_held_up = False

    def _offer_seeds(self, seeds: Iterable[str | Request]) -> None:
        self._committer.offer([self._seed(*resolved(seed)) for seed in seeds])

    def _streamed(self, seed: str | Request) -> Entry:
        try:
            url, request = resolved(seed)
        except ValueError as error:
            log.warning("start() gave a seed that is skipped: %s", error)
            return self._entries.invalid(seed if isinstance(seed, str) else seed.url, 0, Source("seed"))
        entry = self._seed(url, request)
        self._sites.add_streamed(urls.split(entry.url)[0])
        return entry

    def _seed(self, url: str, request: Request | None) -> Entry:
        entry = self._entries.seed(url, request, "seed")
        entry.order = self._seeds_read = self._seeds_read + 1
        self._sites.add_seed(url, entry.host)
        if (on_seed := self._internals.on_seed) is not None:
            on_seed(entry.url)
        if self._owes_sitemaps:
            self._committer.offer([sitemaps_of(entry, self._entries)])
        if self._owes_folders:  # it may have been fetched, and where it led is not known
            self._sites.join_folder(urls.split(entry.url)[0], entry.host, folder_of(entry.url))
        self._take_in(entry)
        return entry

    def _take_in(self, entry: Entry) -> None:
        self._sites.join(urls.split(entry.url)[0], entry.host)
        if entry.source.request is not None:
            self._jobs.make_way(entry)
