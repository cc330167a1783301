"""How a request goes on with a file that was cut, and whether its answer fits what was saved."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from .._attempt import PermanentError, StaleRange
from .._model import FetchError, Headers, Request
from .._stores.part_files import Bookmark, Version
from .._web import ranges
from .._web.filenames import lasting_url
from .._web.headers import with_fields
from .._web.ranges import Span
from .._web.signatures import without_signature


@dataclass(eq=False, repr=False)
class Resuming:
    """Owns the `bookmark` that one request goes on from. It does no I/O."""

    _request: Request
    _strip_params: frozenset[str]
    bookmark: Bookmark | None = None

    def go_on_from(self, bookmark: Bookmark | None) -> None:
        """A validator means something only at the URL that gave it, which may have been signed anew."""
        is_ours = bookmark is not None and (
            bookmark.version.source == self._source()
            or bookmark.version.lasting_source == self._lasting_source()
        )
        self.bookmark = bookmark if is_ours else None

    def request_headers(self) -> dict[str, str]:
        """A range counts encoded bytes, so only a body with no coding can be carried on with."""
        if (bookmark := self.bookmark) is None:
            return {}
        rest, validator = f"bytes={bookmark.size}-", bookmark.version.validator
        return {"Range": rest, "If-Range": validator, "Accept-Encoding": "identity"}

    def fitting_span(self, headers: Headers) -> Span | None:
        """F1: the bytes of a 206, if they begin the file or continue the same version."""
        span, bookmark = ranges.span_of(headers), self.bookmark
        if span is None or not ranges.has_its_length(span, headers):
            return None
        if span.start == 0 and span.total is not None:
            return span
        if bookmark and span.start == bookmark.size and self._is_same_file(bookmark.version, span, headers):
            totals = {span.total, bookmark.version.total} - {None}
            if len(totals) == 1 and ranges.is_same_version(headers, bookmark.version.validator):
                return span._replace(total=totals.pop())
        return None

    def as_if_whole(self, headers: Headers, size: int) -> Headers:
        """Those of a 206. One that continues a file need not say again what that is."""
        own = {b"content-range": None, b"content-length": str(size)}
        if self.bookmark is not None and (span := ranges.span_of(headers)) is not None and span.start:
            own[b"content-type"] = self.bookmark.version.content_type
            own[b"content-disposition"] = self.bookmark.version.disposition
        return with_fields(headers, own)

    def version(self, span: Span, headers: Headers, now: float) -> Version | None:
        """What a later request needs in order to go on with this body, if one could."""
        if span.start and self.bookmark is not None:
            return self.bookmark.version
        validator = ranges.strong_validator(headers, now)
        if validator is None or self._request.method != "GET":
            return None
        labels = headers.get("content-type"), headers.get("content-disposition")
        # Many files share a date, so only an ETag and a length can identify one under another URL.
        lasting = self._lasting_source() if "etag" in headers and span.total is not None else None
        return Version(self._source(), validator, span.total, *labels, lasting)

    def misfit(self, message: str) -> FetchError:
        """Asking again can help only if a range was asked for."""
        return (PermanentError if self.bookmark is None else StaleRange)("protocol", message)

    def _is_same_file(self, version: Version, span: Span, headers: Headers) -> bool:
        """What looks like a signature or a session may choose the file, so another URL must show proof."""
        is_proven = (headers.get("etag"), span.total) == (version.validator, version.total)
        return is_proven or version.source == self._source()

    def _source(self) -> str:
        return _digest(self._request.url)

    def _lasting_source(self) -> str:
        return _digest(without_signature(lasting_url(self._request.url, self._strip_params)))


def _digest(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:32]
