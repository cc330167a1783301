"""Gzip members, one for each record, and where the whole ones end in a file. Every call blocks.

Each member's gzip header holds its own offset in the file. So the last one can be found from the end, and is
never confused with a member of another archive that a record holds as its payload.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from io import FileIO
from itertools import chain

# Deflate, no time, an unknown system, and an extra field "tc" of eight bytes. Readers skip that field.
_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x0c\0tc\x08\0"
_HEADER_SIZE = len(_HEADER) + 8
_ZLIB_HEADER_SIZE = 10
_GZIP = 16 + zlib.MAX_WBITS
_LEVEL = 1
_SAMPLE = 16 * 1024
_STEP = 2**20


class Damaged(Exception):
    """The file holds something that is neither a whole record nor the torn end of one of ours."""


def member(pieces: Iterator[bytes], offset: int) -> Iterator[bytes]:
    """The member that holds these pieces, for that place in its file."""
    header, first = _header(offset), next(pieces)
    if (second := next(pieces, None)) is None:
        yield header + zlib.compress(first, _LEVEL, _GZIP)[_ZLIB_HEADER_SIZE:]
        return
    # Most large files are compressed already, and deflate is slowest on those.
    sample = first[-_SAMPLE:]
    shrinks = len(zlib.compress(sample, 1)) < 0.95 * len(sample)
    deflate = zlib.compressobj(_LEVEL if shrinks else 0, wbits=_GZIP)
    yield header + (deflate.compress(first) + deflate.flush(zlib.Z_SYNC_FLUSH))[_ZLIB_HEADER_SIZE:]
    yield from map(deflate.compress, chain([second], pieces))
    yield deflate.flush()


def whole_length(file: FileIO, size: int) -> int:
    """Where the last whole record ends. Of a file that we wrote, only the last record is read."""
    start = _last_start(file, size)
    while start < size:
        if (end := _end_of_member(file, start, size)) is None:
            _check_torn(file, start, size)
            break
        start = end
    return start


def _header(offset: int) -> bytes:
    return _HEADER + offset.to_bytes(8, "little")


def _read(file: FileIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _last_start(file: FileIO, size: int) -> int:
    for end in range(size, 0, -_STEP):
        start = max(0, end - _STEP)
        data = _read(file, start, end + _HEADER_SIZE)
        place = len(data)
        while (place := data.rfind(_HEADER, 0, place)) >= 0:
            if data.startswith(_header(start + place), place):
                return start + place
    return 0


def _inflated(file: FileIO, start: int, size: int) -> Iterator[tuple[bytes, int | None]]:
    """A member's content in pieces. With the last comes the member's end, unless it is cut."""
    inflate, place = zlib.decompressobj(_GZIP), start
    while not inflate.eof and (data := _read(file, place, min(place + _SAMPLE, size))):
        place += len(data)
        yield inflate.decompress(data), place - len(inflate.unused_data) if inflate.eof else None


def _end_of_member(file: FileIO, start: int, size: int) -> int | None:
    beginning, end = b"", None
    try:
        for content, end in _inflated(file, start, size):  # noqa: B007
            beginning = (beginning + content[:5])[:5]
    except zlib.error:
        return None
    return end if beginning == b"WARC/" else None


def _check_torn(file: FileIO, start: int, size: int) -> None:
    """A kill leaves the beginning of a member, and a power cut may leave zeros after that."""
    while size > start and (data := _read(file, low := max(start, size - _STEP), size)):
        if (size := low + len(data.rstrip(b"\0"))) > low:
            break
    is_ours = _HEADER.startswith(_read(file, start, min(size, start + len(_HEADER))))
    try:
        if is_ours and size > 0 and all(end is None for _, end in _inflated(file, start, size)):
            return
    except zlib.error:
        pass
    raise Damaged(f"what it holds from byte {start:,} is no gzipped WARC record")
