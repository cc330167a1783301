"""Archives, as two other readers see them."""

import gzip
import subprocess
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

from warcio.archiveiterator import ArchiveIterator


class Record(NamedTuple):
    type: str
    url: str | None
    fields: object
    http: object
    body: bytes  # as it is stored

    @property
    def status(self):
        return int(self.http.get_statuscode())

    @property
    def cut(self):
        return self.fields.get_header("WARC-Truncated")


def read(path):
    """Every record, each of which must be one whole gzip member with the right digests."""
    with Path(path).open("rb") as file:
        records = [
            Record(
                r.rec_type,
                r.rec_headers["WARC-Target-URI"],
                r.rec_headers,
                r.http_headers,
                r.raw_stream.read(),
            )
            for r in ArchiveIterator(file, check_digests="raise")
        ]
    assert len(member_ends(Path(path).read_bytes())) == len(records)
    return records


def member_ends(data):
    ends, place = [], 0
    while place < len(data):
        inflate = zlib.decompressobj(31)
        while not inflate.eof:
            assert place < len(data), "the last member is cut"
            inflate.decompress(piece := data[place : place + 65536])
            place += len(piece) - len(inflate.unused_data)
        ends.append(place)
    return ends


def responses(path):
    return {record.url: record for record in read(path) if record.type == "response"}


def content(path):
    return gzip.decompress(Path(path).read_bytes())


def validate(path):
    for program, *words in (["warcio", "check"], ["fastwarc", "check", "-p"]):
        command = [Path(sys.executable).with_name(program), *words, path]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
