"""An archive's file: one that exists, one that is torn, and one that cannot be written."""

import gzip
import resource
import subprocess
import sys
from contextlib import closing
from functools import partial
from io import FileIO
from random import Random

import pytest
import trio
import trio.testing
from archives import content, member_ends, read, responses
from servers import Server, html, reply

from trio_crawl import Budget, CrawlError
from trio_crawl._warc.file import WarcFile, claim_among_workers, mend_abandoned
from trio_crawl._warc.members import whole_length
from trio_crawl._warc.records import Block, Record
from trio_crawl._warc.writer import Writer
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
NOISE = Random(0).randbytes(2 * 2**20)


@pytest.fixture
def warc(tmp_path):
    return tmp_path / "site.warc.gz"


def web():
    return Web({HOME + "*": Reply("<a href=/1>a</a><a href=/2>a</a>")})


def record(body, spill_to=None):
    block = Block(b"", body)
    if spill_to is not None:
        block.spill(spill_to)
    return Record({"WARC-Type": "resource"}, block)


def write(path, *records):
    with closing(WarcFile(path)) as file:
        file.mend()
        file.append(records, False)
    for each in records:
        each.block.close()
    return path.read_bytes()


class CountingFile(FileIO):
    taken = 0

    def read(self, size):
        self.taken += len(data := super().read(size))
        return data


def length_kept(path, data):
    path.write_bytes(data)
    with FileIO(path) as file:
        return whole_length(file, len(data))


@pytest.mark.parametrize("zeros", [0, 5000], ids=["by a kill", "by a power cut"])
def test_a_file_cut_at_any_byte_keeps_its_whole_records(warc, zeros):
    data = write(warc, record(b"one"), record(b"two"))
    for cut in range(1, len(data) + 1):
        torn = data[:cut] + bytes(zeros)
        whole = [end for end in member_ends(data) if torn.startswith(data[:end])]
        assert length_kept(warc, torn) == max(whole, default=0)


def test_an_archive_inside_a_torn_record_is_not_taken_for_records(warc, tmp_path):
    inner = write(tmp_path / "inner.warc.gz", *(record(NOISE[n::400]) for n in range(400)))
    data = write(warc, record(b"one"), record(inner, tmp_path))
    assert inner[-3000:-2000] in data  # it is stored as it is
    assert length_kept(warc, data[:-500]) == member_ends(data)[0]


def test_only_the_end_of_a_large_file_is_read(warc, tmp_path):
    data = write(warc, *(record(NOISE, tmp_path) for _ in range(8)), record(b"last"), record(b"torn"))
    with CountingFile(warc, "r+") as file:
        file.truncate(len(data) - 9)
        assert whole_length(file, len(data) - 9) == member_ends(data)[-2]
        assert file.taken < 2 * 2**20


def test_a_second_crawl_is_added_and_says_so(warc, caplog):
    simulate(web(), HOME, warc=warc)
    first = warc.read_bytes() + gzip.compress(content(warc).partition(b"\r\n\r\nWARC/")[0] + b"\r\n\r\n")
    warc.write_bytes(first)  # it ends in another program's record
    simulate(web(), HOME, warc=warc)
    assert warc.read_bytes().startswith(first)
    assert sum(each.type == "warcinfo" for each in read(warc)) == 3
    assert "already holds an archive" in caplog.text


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"notes",
        lambda data: gzip.compress(b"notes"),
        lambda data: data + b"notes",
        lambda data: gzip.compress(gzip.decompress(data))[:-20],
        lambda data: data[:-6] + b"??" + data[-4:],
    ],
    ids=["text", "zipped text", "text after records", "another program's, cut", "a wrong checksum"],
)
def test_a_file_that_is_no_archive_is_refused_and_left_alone(warc, spoil):
    warc.write_bytes(data := spoil(write(warc, record(b"one"), record(b"two"))))
    with pytest.raises(CrawlError, match=r"cannot add to .*site\.warc\.gz: .* no gzipped WARC record"):
        simulate(site := web(), HOME, warc=warc)
    assert (warc.read_bytes(), site.log) == (data, [])


@pytest.mark.parametrize(
    ("name", "said"), [("site.warc", "must end in .warc.gz"), ("", "must end"), ("no/a.warc.gz", "no folder")]
)
def test_a_bad_name_is_refused(tmp_path, name, said):
    with pytest.raises(ValueError, match=said):
        simulate(web(), HOME, warc=name and tmp_path / name)


def test_two_crawls_do_not_share_a_file(warc):
    with closing(WarcFile(warc)), pytest.raises(CrawlError, match="another crawl"):
        simulate(web(), HOME, warc=warc)


def test_a_resumed_crawl_drops_a_torn_record(warc, tmp_path, caplog):
    options = {"warc": warc, "state": tmp_path / "state"}
    simulate(site := web(), HOME, budget=Budget(pages=1), **options)
    size = warc.stat().st_size
    warc.write_bytes(write(warc, record(b"torn"))[: size + 40])
    simulate(site, HOME, **options)
    assert set(responses(warc)) == {HOME + path for path in ("robots.txt", "", "1", "2")}
    assert "ended in an unfinished record" in caplog.text


@pytest.mark.parametrize("refresh", [False, True])
def test_an_archive_begun_after_a_states_first_run_says_what_it_lacks(warc, tmp_path, caplog, refresh):
    options = {"state": tmp_path / "state", "refresh": refresh}
    simulate(site := web(), HOME, budget=Budget(pages=None if refresh else 1), **options)
    simulate(site, HOME, warc=warc, **options)
    assert "lacks what the state's earlier runs fetched" in caplog.text


def test_with_a_state_a_page_is_in_the_file_before_it_is_read(warc, tmp_path):
    done = simulate(
        web(), HOME, warc=warc, state=tmp_path / "state", extract=lambda page: page.url in responses(warc)
    )
    assert done.items == [True] * 3


def test_workers_take_free_names_and_mend_only_what_is_abandoned(warc):
    with closing(claim_among_workers(warc)) as first, closing(claim_among_workers(warc)) as second:
        assert [first.path.name, second.path.name] == ["site.warc.gz", "site.worker2.warc.gz"]
        second.close()
        whole = write(second.path, record(b"one"))
        torn = write(second.path, record(b"two"))[:-9]
        for file in (first, second):
            file.path.write_bytes(torn)
        mend_abandoned(warc)
    assert (first.path.read_bytes(), second.path.read_bytes()) == (torn, whole)


@pytest.mark.parametrize(
    ("is_durable", "size", "waits"), [(False, 9, False), (False, 2**24, True), (True, 9, True)]
)
async def test_an_exchange_waits_for_the_disk_with_a_state_or_a_backlog(warc, is_durable, size, waits):
    with closing(WarcFile(warc)) as file:
        writer = Writer(file, is_durable=is_durable)
        place = writer.add([record(bytes(size))])
        with trio.move_on_after(0) as scope:
            await writer.wait_for(place)
        async with writer.running():
            await writer.wait_for(place)
    assert (scope.cancelled_caught, len(read(warc))) == (waits, 1)


@pytest.mark.parametrize("size", [100_000, len(NOISE)], ids=["under the archive", "under a large body"])
def test_a_full_disk_is_exit_3_and_the_crawl_resumes(warc, tmp_path, size):
    paths = [f"/{n}" for n in range(12 if size < len(NOISE) else 2)]
    index = html("".join(f"<a href={path}>a</a>" for path in paths))
    with Server({"/": index}, default=reply(NOISE[:size], headers={"Content-Type": "image/png"})) as site:
        command = [sys.executable, "-B", "-m", "trio_crawl", "crawl", site.url(), "--delay=0", "-q"]
        command += ["--ignore-robots", "--state=state", "--warc=site.warc.gz", "-o", "out.jsonl"]
        crawl = partial(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        full = crawl(preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (800_000, 800_000)))
        assert (full.returncode, full.stderr) == (
            3,
            "trio-crawl: cannot write to site.warc.gz: File too large\n",
        )
        assert site.url() in responses(warc)
        assert crawl().returncode == 0
    assert [responses(warc)[site.url(path)].body for path in paths] == [NOISE[:size]] * len(paths)


def test_a_crawl_with_no_archive_imports_none_of_it():
    program = "import sys, trio_crawl._engine.crawl; sys.exit('trio_crawl._warc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
