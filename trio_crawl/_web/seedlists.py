"""Lists of seeds as people save them: one URL a line, or a table from a spreadsheet.

The first lines decide the layout, and the rest is streamed.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, count
from typing import IO

from trio_crawl._web import encoding, urls
from trio_crawl._web.seedaddresses import is_address
from trio_crawl._web.seednotes import Notes
from trio_crawl._web.seedrows import Line, note_title, split_rows, whole_line
from trio_crawl._web.seedsample import find_layout

MAX_LINE_LENGTH = 64 * 1024

_NOT_LISTS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or an archive; save it as CSV or plain text",
    rb"\x1f\x8b": "compressed; unpack it first",
    rb"%PDF-|\{\\rtf": "a formatted document; save it as plain text",
    rb"(?i)\W*<(\?xml|!doctype|html|urlset)": "XML or HTML, not one URL a line or a table",
}
_JSON = re.compile(
    r"""\ufeff?[\s\[]*\{\s*"
    | \ufeff?(?:\#.*\n|(?!\#)[^.\n]*\n)*                  # comments and titles
      [ \t]*(?:\w+\ *=\ *)?                               # `urls =`
      (?!.*\]"?[\t,;|\ ]+["\w])                           # a table's first cell may hold an array
      \[[\s\[{]*(?:["'][^"\n]*["']\s*[,:\]]|https?://[^\s\],]*,\s)""",
    re.VERBOSE,
)
# Most lines match this, which is several times quicker than parsing them.
_SURELY_VALID = re.compile(
    r"(?:https?://)?(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+[a-z]{2,}(?::[0-9]{1,4})?(?:/[!-~]*)?"
)
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_MAC_OR_DOS_LETTER = re.compile("[\udc80-\udc9f]")  # the detector knows neither encoding
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def read_seeds(file: IO[bytes], warn: Callable[[str], None] = lambda warning: None) -> Iterator[str]:
    """The seeds in a seekable file, as typed. A `ValueError` names the first line that cannot be used.

    `warn` is told of what was guessed, and of addresses that were left out, once for each kind.
    """
    layout = find_layout(_lines(file))
    decoder = encoding.UrlDecoder(_evidence(file))
    notes = Notes()
    if layout.separator is not None:
        for number, cells in split_rows(_lines(file), layout.separator, notes):
            if number >= layout.start and cells not in layout.headings:
                for cell in layout.seeds(number, cells, notes):
                    yield _checked(number, cell, decoder, warn, notes)
            else:
                note_title(number, layout.separator.join(cells), notes)
    else:
        is_valid, start = _SURELY_VALID.fullmatch, layout.start
        for number, line in _lines(file):
            if is_valid(line):
                yield line
            elif seed := whole_line(line):
                if number >= start and [seed] not in layout.headings:
                    yield _checked(number, seed, decoder, warn, notes)
                else:
                    note_title(number, line, notes)
    for warning in notes.warnings():
        warn(warning)


def _lines(file: IO[bytes]) -> Iterator[Line]:
    return enumerate(chain.from_iterable(_blocks_of_lines(file)), 1)


def _evidence(file: IO[bytes]) -> Iterator[bytes]:
    with suppress(ValueError):  # a fault is met again in its turn
        yield from (line.encode(errors="surrogateescape") for _, line in _lines(file) if not line.isascii())


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Each reading keeps its own place, so one may begin in the middle of another."""
    for position in count(0, MAX_LINE_LENGTH):
        file.seek(position)
        if not (block := file.read(MAX_LINE_LENGTH)):
            return
        yield block


def _blocks_of_lines(file: IO[bytes]) -> Iterator[list[str]]:
    start = next(_blocks(file), b"")
    for signature, kind in _NOT_LISTS.items():
        if re.match(signature, start[:1024]):
            raise ValueError(f"it is {kind}")
    # Bytes that are not UTF-8 are kept for later: they matter only inside a URL.
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder("utf-8")("surrogateescape"), translate=True
    )
    unfinished, number = "", 1
    for block in chain(encoding.without_wide_characters(start, _blocks(file)), [b""]):
        text = unfinished + decoder.decode(block, final=not block)
        lines = text.split("\n")
        if number == 1 and _JSON.match(text[:4096]):
            raise ValueError("it is JSON or a program's list, not one URL a line or a table")
        if "\0" in text and len(_CONTROL.findall(text)) > 1 + len(text) // 50:  # exports do hold stray ones
            number += text.count("\n", 0, text.index("\0"))
            raise ValueError(f"line {number}: it holds binary data; save the list as CSV or plain text")
        if len(lines[0]) > MAX_LINE_LENGTH:  # no other line is longer than a block
            raise ValueError(f"line {number}: it is longer than {MAX_LINE_LENGTH:,} characters")
        unfinished = lines.pop() if block else ""
        yield lines
        number += len(lines)


def _checked(
    number: int, seed: str, decoder: encoding.UrlDecoder, warn: Callable[[str], None], notes: Notes
) -> str:
    if _SURELY_VALID.fullmatch(seed):
        return seed
    try:
        is_doubtful, was_known = False, decoder.legacy is not None
        if _NOT_UTF8.search(seed):
            is_doubtful = bool(_MAC_OR_DOS_LETTER.search(seed))
            seed = decoder.decode(seed.encode(errors="surrogateescape"))
        if "\ufffd" in seed or (is_doubtful and not decoder.confidence):
            raise ValueError("its URL is in an unknown encoding; save the file as UTF-8")
        if _CONTROL.search(seed):
            raise ValueError("its URL holds a control character")
        url = urls.parse_seed(seed)
        if not is_address(seed):  # a stray word or number would pass for a host
            raise ValueError(
                f"{seed[:200]!r} is not a URL to crawl: it has no scheme and is no full hostname"
            )
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None
    if decoder.legacy is not None and not was_known:
        guess = f"was read as {decoder.legacy}: {urls.without_password(seed)[:200]}"
        warn(f"line {number} is not UTF-8, and {guess} (if that is wrong, save the file as UTF-8)")
    if len(seed.split(maxsplit=1)) > 1:  # a path may have spaces, but so has a remark after a URL
        notes.add(number, url, "is how a URL with a space in it was read; put # before a remark")
    return seed
