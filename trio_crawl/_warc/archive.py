"""The recorder that `warc=` gives a crawl."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

import trio

from .._fetch.exchange import Exchange, Recorder
from .._fetch.session import FetchOptions
from .._frontier.protocol import Frontier, SharedFrontier
from .._frontier.states import pages
from .._model import Response
from .._policy import user_agents
from .._tasks import in_thread, log
from .capture import Capture, target_uri
from .file import WarcFile, claim_among_workers, mend_abandoned
from .records import Block, Record, date, new_id, response_head, warcinfo
from .secrets import public_fields
from .writer import Writer, explaining

_CUTS = {
    "length": "passed the limit on size",
    "time": "took too long",
    "disconnect": "lost the connection",
    "unspecified": "stopped for another reason",
}


class Archive(Recorder):
    """Hears of every exchange, and owns the file that they go to. Use it inside `opened`.

    With a state, whoever made an exchange gets its answer only once the records are synced. So nothing that
    follows from an answer is committed before them, and no commit ever waits for the archive.
    """

    def __init__(self, path: Path, options: FetchOptions) -> None:
        self._path = path
        self._options = options
        self._secret = frozenset(name.lower().encode() for name in options.http.secret_headers)
        self._info_id = new_id()
        self._cut = Counter[str]()

    @asynccontextmanager
    async def opened(self, frontier: Frontier, *, is_round: bool) -> AsyncIterator[None]:
        """Claim the file, and begin this run's part of it."""
        recovered = frontier.recovered
        has_pages = pages(recovered.states) > 0 or (is_round and bool(recovered.hosts))
        is_durable, is_shared = frontier.durable, isinstance(frontier, SharedFrontier)
        with explaining(self._path):
            file = await in_thread(claim_among_workers if is_shared else WarcFile, self._path)
        with closing(file):
            with explaining(file.path):
                await in_thread(file.mend)
                if file.size and not is_durable:
                    log.warning("%s already holds an archive, and this crawl is added to it", file.path)
                elif not file.size and has_pages and not is_shared:
                    log.warning("%s is new, so it lacks what the state's earlier runs fetched", file.path)
                await in_thread(file.append, [self._warcinfo(file.path)], False)
            self._writer = Writer(file, is_durable=is_durable)
            try:
                yield
            finally:
                if is_shared:
                    with trio.CancelScope(shield=True):
                        await in_thread(mend_abandoned, self._path)
        if self._cut:
            causes = ", ".join(f"{count:,} {_CUTS[cause]}" for cause, count in self._cut.items())
            log.warning("some bodies in %s are cut short, and marked so: %s", file.path, causes)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._writer.running():
            yield

    async def keep_cached(self, url: str, response: Response) -> None:
        """A 200 is a `resource`, as no exchange brought it. Any other is nothing without its status."""
        if response.status != 200:
            kind, content_type = "response", "application/http; msgtype=response"
            block = Block(self._cached_head(response), response.body)
        elif response.body:
            kind, content_type = "resource", response.headers.get("content-type", "application/octet-stream")
            block = Block(b"", response.body)
        else:
            return
        fields = {"WARC-Type": kind, "WARC-Record-ID": new_id()}
        fields |= self._shared_fields(url, self._options.wall_clock()) | {"Content-Type": content_type}
        await self._writer.wait_for(self._writer.add([Record(fields, block)]))

    def _cached_head(self, response: Response) -> bytes:
        """The cache keeps a body decoded, and none of a redirect's, so the server's length may not hold."""
        fields = public_fields(response.headers.pairs(), self._secret | {b"content-length"})
        return response_head(response.status, fields, is_decoded=True)

    # As the `ExchangeObserver`

    def admitted(self, exchange: Exchange) -> None:
        exchange.recording = Capture(exchange, self._writer, self._secret, self._options.http.max_bytes)

    def sent(self, exchange: Exchange) -> None:
        _capture(exchange).sent_at = self._options.wall_clock()

    def answered(self, exchange: Exchange) -> None:
        _capture(exchange).begin_response()

    def received(self, exchange: Exchange, chunk: bytes) -> None:
        _capture(exchange).add(chunk)

    def ended(self, exchange: Exchange) -> None:
        capture = _capture(exchange)
        if (reason := capture.truncation()) is not None:
            self._cut[reason] += 1
        if capture.sent_at is not None:
            capture.end(self._shared_fields(exchange.request.url, capture.sent_at))

    def _shared_fields(self, url: str, when: float) -> dict[str, str]:
        return {
            "WARC-Date": date(when),
            "WARC-Target-URI": target_uri(url),
            "WARC-Warcinfo-ID": self._info_id,
        }

    def _warcinfo(self, path: Path) -> Record:
        options = self._options
        about = {
            "robots": "obey" if options.politeness.robots else "ignore",
            "http-header-user-agent": user_agents(options.http)[0],
        }
        return warcinfo(self._info_id, options.wall_clock(), path.name, about)


def _capture(exchange: Exchange) -> Capture:
    assert isinstance(exchange.recording, Capture)
    return exchange.recording
