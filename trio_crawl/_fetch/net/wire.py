"""An HTTP/1.1 response, read from bytes by llhttp, but for its chunks. No I/O."""

from __future__ import annotations

import re
from typing import Any

import httptools

from ..._web.patterns import deferred
from .chunked import ChunkedBody
from .errors import BrokenAnswer, HeadTooLarge, Http2Only

MAX_HEAD_BYTES = 256 * 1024  # as in Chromium; interim responses and trailers count too

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"HTTP/(1\.[01]|\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_FIELD = deferred(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:(.*)", re.DOTALL)
_HTTP2_FRAME = deferred(rb"\0..[\4\7]\0{5}", re.DOTALL)  # SETTINGS or GOAWAY, on stream 0
_FRAME_HEAD_BYTES = 9
_CONTROLS_TO_SPACES = bytes(32 if byte < 32 or byte == 127 else byte for byte in range(256))


class ResponseReader:
    """Feed it bytes until `status` is set, and then until `complete`, taking `chunks` as they come.

    A fault in the body is left in `fault`, not raised, so that the status and headers that came in the
    same packet are still heeded.
    """

    def __init__(self, method: str) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.chunks: list[bytes] = []
        self.started = False
        self.complete = False
        self.reusable = False
        self.fault: BrokenAnswer | None = None
        self._method = method
        self._head = b""
        self._overhead = 0  # bytes since the last byte of body
        self._in_head = True
        self._chunked: ChunkedBody | None = None
        self._parser: Any = None

    def feed(self, data: bytes) -> None:
        if not data:
            return self._end_of_stream()
        self.started = self.started or bool(data.lstrip(b"\r\n"))  # blank lines may trail the last answer
        if self.status:
            self._parse(data)
            self._overhead = 0 if self.chunks else self._overhead + len(data)
            if self._overhead > MAX_HEAD_BYTES:
                raise HeadTooLarge(f"the trailers are larger than {MAX_HEAD_BYTES:,} bytes")
        else:
            self._feed_head(data)
        return None

    def _feed_head(self, data: bytes) -> None:
        searched = max(0, len(self._head) - 2)
        self._head += data
        while not self.status:
            if self._head[:5].upper() != b"HTTP/":
                self._drop(len(self._head) - len(self._head.lstrip(b"\r\n")))
                searched = 0
                if self._head[:1] == b"\0" and len(self._head) < _FRAME_HEAD_BYTES:
                    return
                if _HTTP2_FRAME.match(self._head):
                    raise Http2Only("it answered with an HTTP/2 frame")
                if not b"HTTP/".startswith(self._head[:5].upper()):
                    raise BrokenAnswer(f"it is not HTTP: it begins {self._head[:24]!r}")
            end = _END_OF_HEAD.search(self._head, searched)
            if self._overhead + (end.end() if end else len(self._head)) > MAX_HEAD_BYTES:
                raise HeadTooLarge(f"the headers are larger than {MAX_HEAD_BYTES:,} bytes")
            if end is None:
                return
            line = _STATUS_LINE.match(self._head)
            if line is None or line[2] == b"101":
                raise BrokenAnswer(f"a bad status line: {self._head.splitlines()[0][:60]!r}")
            if line[2] >= b"200":
                self._start(self._head[: end.end()], line)
                if rest := self._head[end.end() :]:
                    self._parse(rest)
                self._head, self._overhead = b"", 0
                return
            self._drop(end.end())
            searched = 0

    def _drop(self, size: int) -> None:
        self._overhead += size
        self._head = self._head[size:]

    def _start(self, head: bytes, line: re.Match[bytes]) -> None:
        try:
            self._new_parser()
            self._parser.feed_data(head)
            is_usual = not self._in_head and not self._has_odd_transfer_coding
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            is_usual = False
        if not is_usual:
            self._new_parser()
            self._parse(_tidy(head, line))
            if self.fault:
                raise self.fault
        self.status = int(line[2])
        if self._method == "HEAD" or self.status in (204, 304):
            self.complete = True
        if self.status == 204 and any(_promises_body(*field) for field in self.headers):
            self.reusable = False  # the body may yet come, and be taken for the next answer
        if self._is_chunked:
            self._chunked = ChunkedBody()

    def _new_parser(self) -> None:
        self.headers, self.complete, self._in_head = [], False, True
        self._is_chunked = self._has_odd_transfer_coding = False
        self._parser = httptools.HttpResponseParser(self)

    def _parse(self, data: bytes) -> None:
        if self.complete or self.fault:
            self.reusable = False
            return
        if self._chunked is not None:
            self._parse_chunks(self._chunked, data)
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.reusable = False
            if not self.complete:  # whatever follows a whole response is no part of it
                self.fault = BrokenAnswer(str(error).lower())

    def _parse_chunks(self, body: ChunkedBody, data: bytes) -> None:
        try:
            if body.feed(data, self.chunks):
                self.reusable = False
            self.complete = body.complete
        except BrokenAnswer as error:
            self.fault, self.reusable = error.with_traceback(None), False

    def _end_of_stream(self) -> None:
        """W2: it ends a body only if nothing else was to."""
        if not self.status:
            when = "in the middle of the headers" if self.started else "without an answer"
            raise BrokenAnswer(f"the connection was closed {when}")
        for name, value in self.headers:
            name = name.lower()
            if name == b"content-length" or (name == b"transfer-encoding" and b"chunked" in value.lower()):
                raise BrokenAnswer("the connection was closed before the end of the body")
        self.complete, self.reusable = True, False

    def close(self) -> None:
        """The parser and this reader hold each other, which would keep the body until a collection."""
        self._parser = None

    # llhttp's callbacks

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("a second response")

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._in_head:
            self.headers.append((name, value.rstrip(b" \t")))
            if len(name) == 17 and name.lower() == b"transfer-encoding":
                self._is_chunked = value.lower() == b"chunked"
                self._has_odd_transfer_coding |= not self._is_chunked

    def on_headers_complete(self) -> None:
        self._in_head = False
        self.reusable = self._parser.should_keep_alive()

    def on_body(self, chunk: bytes) -> None:
        self.chunks.append(chunk)

    def on_message_complete(self) -> None:
        self.complete = True


def _promises_body(name: bytes, value: bytes) -> bool:
    return name.lower() == b"transfer-encoding" or (name.lower() == b"content-length" and value != b"0")


def _tidy(head: bytes, line: re.Match[bytes]) -> bytes:
    """Rewrite a head that llhttp refuses or misreads but browsers read. Its connection is not used again."""
    lines = re.sub(rb"\r?\n[ \t]+", b" ", head).split(b"\n")[1:]
    matches = (_FIELD.match(text.translate(_CONTROLS_TO_SPACES)) for text in lines)
    fields = [(match[1].lower(), match[2].strip()) for match in matches if match]
    chunked = any(name == b"transfer-encoding" and b"chunked" in value.lower() for name, value in fields)
    lengths = {
        part.strip() for name, value in fields if name == b"content-length" for part in value.split(b",")
    }
    if len(lengths) > 1 and not chunked:
        raise BrokenAnswer("its Content-Length headers disagree")
    framing = (b"content-length", b"transfer-encoding", b"connection", b"upgrade")
    fields = [field for field in fields if field[0] not in framing]
    if chunked:
        fields.append((b"transfer-encoding", b"chunked"))
    else:
        fields += [(b"content-length", length) for length in lengths if length.isdigit()]
    fields.append((b"connection", b"close"))
    return b"HTTP/1.1 %s OK\r\n%s\r\n" % (line[2], b"".join(b"%s: %s\r\n" % field for field in fields))
