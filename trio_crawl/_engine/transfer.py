"""What a job that may bring a file asks for, and makes of the answer. Only such a job imports this."""

from __future__ import annotations

import math
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import trio

from .._api.options import CrawlOptions
from .._attempt import Headway, PermanentError, is_redirect
from .._fetch.body import BodyPolicy
from .._fetch.context import Answer, FetchContext
from .._fetch.exchange import Exchange
from .._fetch.host import Host
from .._fetch.session import Session
from .._model import Download, FetchError, File, Headers, Request, Response
from .._page import Page, refusal_in
from .._stores.part_files import PartFile
from .._tasks import Halted, in_thread, log
from .._web import attachments, mime
from .._web.codings import codings_in
from .._web.filenames import download_name, extension_for
from .._web.headers import declared_length
from .._web.ranges import Span
from .resuming import Resuming
from .saving import Disk, Saving

Chunks: TypeAlias = AsyncIterator[bytes]
Send: TypeAlias = Callable[[Request, FetchContext], Awaitable[Answer]]

_HEADWAY = 2**20  # a range that saves this much before it is cut costs no retry


class Transfer:
    """One exchange whose body may be a file: `fetch`, then perhaps `publish`, and always `close`.

    A `Download` saves any 2xx body, and the built-in spider an attachment or one that is not HTML. A
    failure of the disk is no fault of the job's, so it is raised as a `CrawlError` and the job stays pending.
    """

    def __init__(
        self, request: Request, host: Host, session: Session, options: CrawlOptions, strip: frozenset[str]
    ) -> None:
        folder = request.folder if isinstance(request, Download) else options.downloads
        assert folder is not None
        self._request, self._host, self._session, self._options = request, host, session, options
        self._is_download = isinstance(request, Download)
        self._folder, self._strip = Path(folder), strip
        self._link: str | None = None  # that redirected here
        self._disk, self._resuming = Disk(os.fspath(folder)), Resuming(request, strip)
        self._as_a_page = BodyPolicy(options.http.max_bytes, lambda response: response.status >= 300)
        self._turn = trio.Lock()  # middleware may ask twice
        self._was_streamed = False
        self._is_whole = False
        self._is_mislabelled = False  # as HTML, which its body has shown that it is not
        self._is_worth_keeping = True  # the part, for another try
        self._gives_up_at = math.inf
        self.earlier: set[str] = set()  # the digests of what earlier rounds saved, which may be replaced

    async def fetch(self, send: Send, request: Request, context: FetchContext) -> Answer:
        if request.method == "HEAD":
            return await send(request, context)
        if not self._is_download:
            self._as_a_page = context.body
        self._link = next(iter(context.attempt.chain), None)
        try:
            # An archive needs the whole file in one record, so with one a cut file starts again.
            if not self._options.warc:
                self._resuming.go_on_from(await self._disk.run(self._part.recall))
            body = self._as_a_page._replace(sink=self._stream, diverts=self._is_file)
            answer = await send(self._asking(request), context._replace(body=body))
            if isinstance(answer.result, Response):
                answer = answer._replace(result=await self._completed(answer.result))
        except FetchError as error:
            answer = Answer(error)
        self._disk.check()
        self._is_whole &= isinstance(answer.result, Response)
        if not self._is_whole:  # now, as a retry may begin before this turn has ended
            await self.close()
        if isinstance(cut := answer.result, FetchError) and self._has_made_headway(cut):
            answer = Answer(headway := Headway(cut.kind, cut.message))
            headway.status = cut.status
        return answer

    async def publish(self) -> File | None:
        """Give the file its name, if there is one. A `FetchError` fails this file alone."""
        if not self._is_whole:
            return None
        try:
            file = await self._disk.run(self._part.publish, self.earlier)
        except FetchError:
            self._disk.check()
            raise
        self._session.stats.files += 1
        return file

    async def close(self) -> None:
        if self._part.is_open:
            keep = self._is_worth_keeping or self._disk.failure is not None
            with trio.CancelScope(shield=True):
                await in_thread(partial(self._part.close, keep=keep))

    @cached_property
    def _part(self) -> PartFile:
        """Made at first use, as its name depends on the link, which `fetch` is told."""
        return PartFile(self._folder, self._name())

    def _name(self, extension: str = "") -> str:
        if isinstance(self._request, Download):
            return self._request.name
        return download_name(self._request, self._strip, self._link, extension)

    # The request and its answer

    def _asking(self, request: Request) -> Request:
        """A `Download` asks for no coding, as a coded body that is cut must start again."""
        usual = {"Accept": "*/*", "Accept-Encoding": "identity"} if self._is_download else {}
        given = {name.lower() for name in (*request.headers, *self._options.http.headers)}
        added = {name: value for name, value in usual.items() if name.lower() not in given}
        added |= self._resuming.request_headers()
        return replace(request, headers={**request.headers, **added}) if added else request

    def _is_file(self, head: Response) -> bool:
        """As far as its headers show. P18: one that refuses the purpose is not worth reading."""
        if not 200 <= head.status < 300:
            return False
        if (purpose := self._host.policy.purpose) is not None:
            page = Page(self._request.url, headers=head.headers)
            if refusal_in(page, purpose, self._session.agents) is not None:
                return False
        if self._is_download or (head.status == 206 and self._resuming.bookmark is not None):
            return True
        return head.status not in (204, 205) and not self._is_page(head.headers, b"")

    async def _completed(self, response: Response) -> Response:
        """The response as it would be if the whole file had come at once."""
        status, headers, body = response.status, response.headers, response.body
        if status == 416 and self._resuming.bookmark is not None:
            raise self._misfit(status, "the server has no more of the file than was saved")
        if not self._is_file(response):
            self._is_whole = False
            self._is_worth_keeping &= status >= 300 and status not in (304, 404, 410)  # any other may pass
            if (
                self._is_download
                and 300 <= status < 400
                and status != 304
                and not is_redirect(status, headers)
            ):
                raise self._misfit(status, f"the server answered {status}, with no file and no Location")
            return response
        if not (self._is_whole or self._is_page(headers, body)):  # a fetcher or middleware has given it
            if self._was_streamed and not body:
                raise PermanentError("file", "middleware returned a response whose body was not kept")
            self._was_streamed = False
            async with aclosing(_once(body)) as chunks:
                body = await self._take(status, headers, [], chunks)
        if status == 206:
            status, headers = 200, self._resuming.as_if_whole(headers, self._part.size)
        return Response(status, self._relabelled(headers), body)

    def _relabelled(self, headers: Headers) -> Headers:
        return attachments.as_any_file(headers) if self._is_mislabelled else headers

    def _span(self, status: int, headers: Headers, is_coded: bool) -> Span:
        """Which bytes are coming. It raises for a range that does not fit."""
        if status != 206:
            length = declared_length(headers) if self._was_streamed and not is_coded else None
            return Span(0, length, length)
        if is_coded or (span := self._resuming.fitting_span(headers)) is None:
            raise self._misfit(status, "the server sent a range that does not continue the file")
        return span

    def _has_made_headway(self, cut: FetchError) -> bool:
        """P8: a try from the first byte never has, or a file that always starts again would never end."""
        is_kept = self._is_worth_keeping and type(cut) is FetchError  # each subclass has its own rule
        has_grown = 0 < self._part.began_at <= self._part.marked_at - _HEADWAY
        return is_kept and has_grown and self._options.retry.retries > 0

    def _misfit(self, status: int, message: str) -> FetchError:
        """With the part gone, the next request asks for all of the file."""
        error = self._resuming.misfit(message)
        error.status, self._is_worth_keeping = status, False
        return error

    # The body

    async def _stream(self, exchange: Exchange, content_encodings: list[bytes], chunks: Chunks) -> bytes:
        assert exchange.status is not None
        self._was_streamed = True
        async with aclosing(self._paced(chunks, exchange)) as paced:
            return await self._take(exchange.status, exchange.headers, codings_in(content_encodings), paced)

    async def _paced(self, chunks: Chunks, exchange: Exchange) -> AsyncGenerator[bytes, None]:
        """P19: no more is read until what has come is paid for. L2: once the crawl stops, so does this."""
        length, timeout = declared_length(exchange.headers), self._options.http.timeout
        async for chunk in chunks:
            yield chunk
            paid_at = self._host.paid_until
            while exchange.size != length:
                now = trio.current_time()
                if self._session.is_halted:  # one that is nearly done may yet finish
                    self._gives_up_at = min(self._gives_up_at, now + timeout / 2)
                if now >= self._gives_up_at:
                    raise Halted
                if now >= paid_at:
                    break
                await trio.sleep_until(min(paid_at, now + timeout / 8))

    async def _take(self, status: int, headers: Headers, codings: list[str], chunks: Chunks) -> bytes:
        """Save a body, and return as much of it as its page is to hold."""
        async with self._turn:
            self._is_whole = False
            try:
                span = self._span(status, headers, bool(codings))
                whole = self._resuming.as_if_whole(headers, span.total or 0) if status == 206 else headers
                beginning = await self._save(span, whole, codings, chunks)
            except FetchError as error:
                error.status = status
                self._is_worth_keeping &= error.kind not in ("too_large", "decode")
                raise
            self._is_whole, self._is_worth_keeping = not self._is_page(whole, beginning), False
            self._is_mislabelled = not self._is_download and attachments.is_mislabelled(whole, beginning)
            return await self._body_for_its_page(Response(200, self._relabelled(whole), beginning))

    async def _save(self, span: Span, headers: Headers, codings: list[str], chunks: Chunks) -> bytes:
        part, resuming = self._part, self._resuming
        part.rename(self._name(extension_for(headers)))  # first, as a .gz is not to be unpacked
        version = None if codings else resuming.version(span, headers, self._options.wall_clock())
        saving = Saving(part, self._disk, span.total, version, partial(self._limit_for, headers))
        if not await saving.begin(resuming.bookmark if span.start else None):
            raise self._misfit(206, "what was saved of the file is damaged")
        await saving.write(chunks, codings, max(self._as_a_page.limit, self._options.http.max_file_bytes))
        if span.total not in (None, part.size):
            self._is_worth_keeping &= part.size <= (span.end or 0)
            raise FetchError("protocol", f"the server sent {part.size:,} of the file's {span.total:,} bytes")
        return saving.beginning

    def _is_page(self, headers: Headers, beginning: bytes) -> bool:
        """A body of no declared type may turn out to be HTML."""
        is_always_saved = self._is_download or attachments.is_attachment(headers)
        return not is_always_saved and mime.is_html(headers, beginning)

    def _limit_for(self, headers: Headers, beginning: bytes) -> int:
        return (
            self._as_a_page.limit if self._is_page(headers, beginning) else self._options.http.max_file_bytes
        )

    async def _body_for_its_page(self, start: Response) -> bytes:
        """A file may be read too, as a sitemap is. HTML in a file's place may be a login form."""
        if self._is_download:
            return start.body if mime.is_html(start.headers, start.body) else b""
        if not self._as_a_page.is_wanted(start):
            return b""
        if self._part.size <= self._as_a_page.limit:
            return await self._disk.run(self._part.read, self._part.size)
        if mime.is_html(start.headers, start.body) or mime.media_type(start.headers) == mime.CSS:
            log.warning(
                "%s is larger than --max-bytes (max_bytes), so it is not read for links", self._part.name
            )
        return b""


async def _once(body: bytes) -> AsyncGenerator[bytes, None]:
    yield body
