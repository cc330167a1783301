"""WARC 1.1 records (ISO 28500), and the HTTP messages in them."""

from __future__ import annotations

import hashlib
import tempfile
from base64 import b32encode
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from random import Random
from typing import IO, NamedTuple
from uuid import UUID

from .._version import __version__
from .secrets import Fields

NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"

_SPECIFICATION = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"
_REASONS = {status.value: status.phrase.encode() for status in HTTPStatus}
_PIECE = 2**20
_ids = Random()  # not the crawl's own, whose seed would repeat them


class Block:
    """Owns a record's content: the head of an HTTP message if it is one, and a payload of any size.

    `add` and `close` are quick, and the rest blocks. One thread uses it at a time.
    """

    def __init__(self, head: bytes, payload: bytes = b"") -> None:
        self.head = head
        self.size = self.in_memory = len(payload)  # of the payload
        self._chunks = [payload] if payload else []
        self._file: IO[bytes] | None = None
        self._whole = hashlib.sha1(head, usedforsecurity=False)  # what every reader and index expects
        self._payload = hashlib.sha1(usedforsecurity=False)

    def add(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self.size += len(chunk)
        self.in_memory += len(chunk)

    def spill(self, folder: Path) -> None:
        """Move what is in memory to a file, which has no name and so does not outlast a kill."""
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        data, self._chunks, self.in_memory = self._digested(), [], 0
        while data:
            data = data[self._file.write(data) :]

    def digests(self) -> tuple[str, str]:
        """Those of the block and of its payload. Ask once, when all is added."""
        self._chunks = [self._digested()]
        whole, payload = (b32encode(each.digest()).decode() for each in (self._whole, self._payload))
        return f"sha1:{whole}", f"sha1:{payload}"

    def payload(self) -> Iterator[bytes]:
        if self._file is not None:
            self._file.seek(0)
            while piece := self._file.read(_PIECE):
                yield piece
        yield from self._chunks

    def close(self) -> None:
        self._chunks = []
        if self._file is not None:
            self._file.close()

    def _digested(self) -> bytes:
        data = b"".join(self._chunks)
        self._whole.update(data)
        self._payload.update(data)
        return data


class Record(NamedTuple):
    """Its fields are all but those that follow from its block."""

    fields: dict[str, str]
    block: Block

    def pieces(self) -> Iterator[bytes]:
        """Its bytes, which can be had once. A record whose block is all in memory is one piece."""
        block, (whole, payload) = self.block, self.block.digests()
        fields = {**self.fields, "WARC-Block-Digest": whole}
        # FastWARC fails any other that has one, and a revisit's would be that of a body not at hand.
        if fields["WARC-Type"] in ("request", "response"):
            fields["WARC-Payload-Digest"] = payload
        fields["Content-Length"] = str(len(block.head) + block.size)
        rest = block.payload()
        piece = b"WARC/1.1\r\n%s\r\n%s%s" % (_lines(fields), block.head, next(rest))
        for following in rest:
            yield piece
            piece = following
        yield piece + b"\r\n\r\n"


def new_id() -> str:
    return f"<urn:uuid:{UUID(int=_ids.getrandbits(128), version=4)}>"


def date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def warcinfo(record_id: str, now: float, filename: str, about: dict[str, str]) -> Record:
    software = f"trio-crawl/{__version__}"
    content = {"software": software, "format": "WARC File Format 1.1", "conformsTo": _SPECIFICATION, **about}
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Record-ID": record_id,
        "WARC-Date": date(now),
        "WARC-Filename": filename,
        "Content-Type": "application/warc-fields",
    }
    return Record(fields, Block(b"", _lines(content)))


def request_head(method: str, target: str, fields: Fields) -> bytes:
    return _head(f"{method} {target} HTTP/1.1".encode(), fields)


def response_head(status: int, fields: Fields, *, is_decoded: bool) -> bytes:
    """Headers that no longer describe the stored body are renamed, as Common Crawl's are."""
    stale = {b"transfer-encoding"}
    names = {name.lower() for name, _ in fields}
    if is_decoded and b"content-encoding" in names:
        stale |= {b"content-encoding", b"content-length"}
    if b"transfer-encoding" in names:
        stale.add(b"content-length")
    renamed = ((b"X-Crawler-" + name if name.lower() in stale else name, value) for name, value in fields)
    return _head(b"HTTP/1.1 %d %s" % (status, _REASONS.get(status, b"Unknown")), renamed)


def _head(first: bytes, fields: Iterable[tuple[bytes, bytes]]) -> bytes:
    return _joined([first, *(b"%s: %s" % field for field in fields), b""])


def _lines(fields: dict[str, str]) -> bytes:
    return _joined(f"{name}: {value}".encode(errors="replace") for name, value in fields.items())


def _joined(lines: Iterable[bytes]) -> bytes:
    """A line break in a value, as a fetcher could give, must not begin another field."""
    return b"".join(line.replace(b"\r", b" ").replace(b"\n", b" ") + b"\r\n" for line in lines)
