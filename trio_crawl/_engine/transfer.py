"""A response's body on its way into a file. Only a crawl that downloads imports this."""

from __future__ import annotations

import hashlib
import math
import os
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, TypeVar

import trio

from .._api.options import CrawlOptions
from .._attempt import PermanentError, StaleRange, is_redirect
from .._fetch.body import BodyPolicy
from .._fetch.context import Answer, FetchContext
from .._fetch.exchange import Exchange
from .._fetch.host import Host
from .._fetch.session import Session
from .._model import CrawlError, Download, FetchError, File, Headers, Request, Response
from .._page import Page, refusal_in
from .._stores.part_files import Bookmark, PartFile, Version
from .._tasks import Halted, in_thread
from .._web import mime, ranges
from .._web.codings import StreamDecoder, codings_in
from .._web.filenames import download_name
from .._web.headers import declared_length
from .._web.ranges import Span

_T = TypeVar("_T")
Chunks: TypeAlias = AsyncIterator[bytes]

_BEGINNING = 64 * 1024  # as much as `BodyPolicy.wants` is shown of any long body
_WRITE_STEP = 4 * 2**20  # a thread cannot be cancelled, and one chunk may decode to gigabytes
_GZIP = b"\x1f\x8b"


class Transfer:
    """One exchange of a job whose body may be a file: `fetch`, then perhaps `publish`, and always `close`.

    A `Download` saves any 2xx body. For a page of the built-in spider, one that is HTML stays a page.
    """

    def __init__(
        self, first: Request, host: Host, session: Session, options: CrawlOptions, strip: frozenset[str]
    ) -> None:
        self._download = first if isinstance(first, Download) else None
        self._host, self._session, self._options, self._strip = host, session, options, strip
        self._part: PartFile | None = None
        self._bookmark: Bookmark | None = None  # that the request goes on from
        self._turn = trio.Lock()  # middleware may ask twice
        self._was_streamed = False
        self._is_whole = False
        self._may_go_on = True
        self._failure: CrawlError | None = None
        self._gives_up_at = math.inf

    async def fetch(
        self,
        send: Callable[[Request, FetchContext], Awaitable[Answer]],
        request: Request,
        context: FetchContext,
    ) -> Answer:
        """Raises `CrawlError` if the disk fails, which is no fault of the job's."""
        if request.method == "HEAD":
            return await send(request, context)
        self._request, self._usual = request, context.body
        if (download := self._download) is not None:
            self._folder, self._name = download.folder, download.name
            self._usual = BodyPolicy(context.body.limit, lambda response: response.status >= 300)
        else:
            assert self._options.downloads is not None
            self._folder, self._name = os.fspath(self._options.downloads), download_name(request, self._strip)
        self._part = PartFile(Path(self._folder), self._name)
        try:
            bookmark = await self._on_disk(self._part.recall) if request.method == "GET" else None
            self._bookmark = bookmark if bookmark and bookmark.version.source == self._source() else None
            body = self._usual._replace(sink=self._stream, diverts=self._is_file)
            answer = await send(self._asking(request), context._replace(body=body))
            if isinstance(answer.result, Response):
                answer = answer._replace(result=await self._completed(answer.result))
        except FetchError as error:
            answer = Answer(error)
        if self._failure is not None:
            raise self._failure
        self._is_whole &= isinstance(answer.result, Response) and 200 <= answer.result.status < 300
        if not self._is_whole:  # now, as a retry may begin before this turn has ended
            await self.close()
        return answer

    async def publish(self) -> File | None:
        """Give the file its name, if there is one. A `FetchError` fails this file alone."""
        if not self._is_whole:
            return None
        assert self._part is not None
        try:
            return await self._on_disk(self._part.publish)
        except FetchError:
            if self._failure is not None:
                raise self._failure from None
            raise

    async def close(self) -> None:
        if self._part is not None and self._part.is_open:
            part, may_go_on = (
                self._part,
                self._failure is not None or (self._may_go_on and not self._is_whole),
            )
            with trio.CancelScope(shield=True):
                await in_thread(lambda: part.close(may_go_on=may_go_on))

    # The request and its answer

    def _source(self) -> str:
        return hashlib.sha256(self._request.url.encode()).hexdigest()[:32]

    def _asking(self, request: Request) -> Request:
        """A range counts encoded bytes, so only a body with no coding can be carried on with."""
        usual = {} if self._download is None else {"Accept": "*/*", "Accept-Encoding": "identity"}
        given = {name.lower() for name in (*request.headers, *self._options.http.headers)}
        added = {name: value for name, value in usual.items() if name.lower() not in given}
        if (bookmark := self._bookmark) is not None:
            added["Range"], added["If-Range"] = f"bytes={bookmark.size}-", bookmark.version.validator
            added["Accept-Encoding"] = "identity"
        return replace(request, headers={**request.headers, **added}) if added else request

    def _is_file(self, head: Response) -> bool:
        """P18: a body that refuses the purpose is not read."""
        if not 200 <= head.status < 300:
            return False
        if (purpose := self._host.policy.purpose) is not None:
            page = Page(self._request.url, headers=head.headers)
            if refusal_in(page, purpose, self._session.agents) is not None:
                return False
        if self._download is not None or (head.status == 206 and self._bookmark is not None):
            return True
        return head.status not in (204, 205) and not mime.is_html(head.headers, b"")

    async def _completed(self, response: Response) -> Response:
        """The response as it would be if the whole file had come at once."""
        status, headers, body = response.status, response.headers, response.body
        if status == 416 and self._bookmark is not None:
            raise self._misfit(status, "the server has no more of the file than was saved")
        if not self._is_file(response):
            self._is_whole = False
            self._may_go_on &= status >= 300 and status not in (304, 404, 410)  # any other may pass
            if self._download and 300 <= status < 400 and status != 304 and not is_redirect(status, headers):
                raise self._misfit(status, f"the server answered {status}, with no file and no Location")
            return response
        if not self._was_streamed:  # a fetcher or middleware has given it
            async with aclosing(_once(body)) as chunks:
                body = await self._take(status, headers, [], chunks)
        elif not self._is_whole and not body:
            raise FetchError("protocol", "middleware returned a response whose body was not kept")
        if status == 206:
            assert self._part is not None
            status, headers = 200, self._whole_headers(headers, self._part.size)
        return Response(status, headers, body)

    def _whole_headers(self, headers: Headers, size: int) -> Headers:
        whole = [pair for pair in headers.pairs() if pair[0] not in (b"content-range", b"content-length")]
        if "content-type" not in headers and self._bookmark and self._bookmark.version.content_type:
            whole.append((b"content-type", self._bookmark.version.content_type.encode()))
        return Headers([*whole, (b"content-length", b"%d" % size)])

    def _span(self, status: int, headers: Headers, is_coded: bool) -> Span:
        """Which bytes are coming. It raises unless they begin the file, or go on from the bookmark."""
        if status != 206:
            length = declared_length(headers) if self._was_streamed and not is_coded else None
            return Span(0, length, length)
        span, bookmark = ranges.span_of(headers), self._bookmark
        if span is not None and not is_coded:
            if span.start == 0 and span.total is not None:
                return span
            if bookmark and span.start == bookmark.size:
                version = bookmark.version
                totals = {span.total, version.total} - {None}
                if len(totals) == 1 and ranges.is_same_version(headers, version.validator):
                    return span._replace(total=totals.pop())
        raise self._misfit(status, "the server sent a range that does not continue the file")

    def _misfit(self, status: int, message: str) -> FetchError:
        """With the part gone, the next request asks for all of the file."""
        error = (PermanentError if self._bookmark is None else StaleRange)("protocol", message)
        error.status, self._may_go_on = status, False
        return error

    # The body

    async def _stream(self, exchange: Exchange, content_encodings: list[bytes], chunks: Chunks) -> bytes:
        assert exchange.status is not None
        self._was_streamed = True
        async with aclosing(self._paced(chunks, exchange)) as paced:
            return await self._take(exchange.status, exchange.headers, codings_in(content_encodings), paced)

    async def _paced(self, chunks: Chunks, exchange: Exchange) -> AsyncGenerator[bytes, None]:
        """P19: no more is read until what has come is paid for. L2: it does not outlast a crawl that stops."""
        length, timeout = declared_length(exchange.headers), self._options.http.timeout
        async for chunk in chunks:
            yield chunk
            paid_at = self._host.paid_until
            while exchange.size != length:
                now = trio.current_time()
                if self._session.is_halted:
                    self._gives_up_at = min(self._gives_up_at, now + timeout / 2)
                if now >= self._gives_up_at:
                    raise Halted
                if now >= paid_at:
                    break
                await trio.sleep_until(min(paid_at, now + timeout / 4))

    async def _take(self, status: int, headers: Headers, codings: list[str], chunks: Chunks) -> bytes:
        """Save a body, and return as much of it as its page is to hold."""
        async with self._turn:
            self._is_whole = False
            try:
                return await self._save(status, headers, codings, chunks)
            except FetchError as error:
                error.status = status
                self._may_go_on &= error.kind not in ("too_large", "decode")
                raise

    async def _save(self, status: int, headers: Headers, codings: list[str], chunks: Chunks) -> bytes:
        part = self._part
        assert part is not None
        span = self._span(status, headers, bool(codings))
        self._headers = self._whole_headers(headers, span.total or 0) if status == 206 else headers
        self._total, self._beginning = span.total, b""
        self._version = None if codings else self._version_of(span, headers)
        await self._on_disk(part.begin, span.start)
        if span.start:
            await self._check_what_was_kept(part)
        decoder = None
        async for chunk in chunks:
            if decoder is None:
                is_archive = codings == ["gzip"] and _is_mislabelled(self._name, chunk)
                decoder = StreamDecoder([] if is_archive else codings, self._largest())
            pieces = decoder.feed(chunk)
            while await self._on_disk(self._write_some, part, pieces):
                pass
        if decoder is not None:
            decoder.check_whole()
        if span.total not in (None, part.size):
            self._may_go_on &= part.size <= (span.end or 0)
            raise FetchError("protocol", f"the server sent {part.size:,} of the file's {span.total:,} bytes")
        return await self._body_for_its_page(part)

    def _version_of(self, span: Span, headers: Headers) -> Version | None:
        if span.start and self._bookmark is not None:
            return self._bookmark.version
        validator = ranges.strong_validator(headers, self._options.wall_clock())
        if validator is None or self._request.method != "GET":
            return None
        return Version(self._source(), validator, span.total, headers.get("content-type"))

    async def _check_what_was_kept(self, part: PartFile) -> None:
        while await self._on_disk(part.read_again):
            pass
        if self._bookmark is None or not part.is_at(self._bookmark):
            raise self._misfit(206, "what was saved of the file is damaged")
        self._beginning = await self._on_disk(part.read, _BEGINNING)

    def _write_some(self, part: PartFile, pieces: Iterator[bytes]) -> bool:
        """In a thread. It says whether there may be more."""
        until = part.size + _WRITE_STEP
        for piece in pieces:
            self._beginning += piece[: _BEGINNING - len(self._beginning)]
            limit = self._usual.limit if self._is_page() else self._options.http.max_file_bytes
            if max(part.size + len(piece), self._total or 0) > limit:
                what = "body" if self._is_page() else "file"
                raise FetchError("too_large", f"the {what} is larger than {limit:,} bytes")
            part.write(piece)
            if part.size >= until:
                return True
        # Never at the very end, as no range can begin there.
        if self._version is not None and 0 < part.size < (self._total or math.inf):
            part.mark_place(self._version)
        return False

    def _largest(self) -> int:
        return max(self._usual.limit, self._options.http.max_file_bytes)

    def _is_page(self) -> bool:
        """A body of no declared type may turn out to be HTML."""
        return self._download is None and mime.is_html(self._headers, self._beginning)

    async def _body_for_its_page(self, part: PartFile) -> bytes:
        """A file may be read too, as a sitemap is. HTML may be a login page, or refuse the purpose."""
        self._is_whole, self._may_go_on = not self._is_page(), False
        if self._download is not None:
            return self._beginning if mime.is_html(self._headers, self._beginning) else b""
        is_wanted = self._usual.is_wanted(Response(200, self._headers, self._beginning))
        return (
            await self._on_disk(part.read, part.size) if is_wanted and part.size <= self._usual.limit else b""
        )

    async def _on_disk(self, function: Callable[..., _T], *arguments: object) -> _T:
        """The failure is kept, as the network and middleware would take it for the page's own."""
        try:
            return await in_thread(function, *arguments)
        except OSError as error:
            self._failure = CrawlError(f"cannot write to {self._folder}: {error.strerror or error}")
            raise PermanentError("file", str(self._failure)) from error


async def _once(body: bytes) -> AsyncGenerator[bytes, None]:
    yield body


def _is_mislabelled(name: str, start: bytes) -> bool:
    """Whether `Content-Encoding: gzip` only tells of the file's own format, as it often does of a .tar.gz."""
    if not name.lower().endswith((".gz", ".tgz", ".svgz")):
        return False
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=31).decompress(start, len(_GZIP)) != _GZIP
    return False
