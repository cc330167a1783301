"""`--download`, in real processes that are killed and run out of room."""

import os
import random
import resource
import time
from functools import partial

from servers import HANG, head, in_turn, reply

BODY = random.Random(0).randbytes(3_000_000)
HEADERS = {"Content-Type": "application/zip", "ETag": '"1"'}


def ranged(seen):
    if "range" not in seen.headers:
        return reply(BODY, 200, HEADERS)
    start = int(seen.headers["range"][len("bytes=") : -1])
    return reply(BODY[start:], 206, HEADERS | {"Content-Range": f"bytes {start}-{len(BODY) - 1}/{len(BODY)}"})


def files(folder):
    return [path for path in (folder / "files").rglob("*") if path.is_file()]


def assert_carried_on(site, done, folder):
    [record] = done.records
    assert (done.returncode, files(folder)) == (0, [folder / record["file"]["path"]])
    assert files(folder)[0].read_bytes() == BODY
    assert ["range" in seen.headers for seen in site.seen("/a.zip")] == [False, True]


def test_a_download_goes_on_after_a_kill(serve, start, crawl, tmp_path):
    half = [head(200, HEADERS | {"Content-Length": len(BODY)}), BODY[:1_500_000], HANG]
    site = serve({"/a.zip": in_turn(half, ranged)})
    words = site.url("/a.zip"), "--download=files", "--state=state"
    process = start("crawl", "--delay=0", *words)
    while sum(path.stat().st_size for path in files(tmp_path)) < 1_500_000:
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.finish()
    assert all(path.name.startswith(".") for path in files(tmp_path))
    assert_carried_on(site, crawl(*words), tmp_path)


def test_a_full_disk_ends_the_run_and_the_download_goes_on(serve, crawl, tmp_path):
    site = serve({"/a.zip": ranged})
    words = site.url("/a.zip"), "--download=files", "--state=state"
    restrict = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    no_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # as -B: the limit could cut it short
    full = crawl(*words, preexec_fn=restrict, env=no_bytecode)
    assert (full.returncode, full.records) == (3, [])
    assert "trio-crawl: cannot write to files: File too large" in full.err
    assert_carried_on(site, crawl(*words), tmp_path)


def test_a_text_file_has_its_content_too_and_a_limit_of_its_own(serve, crawl, tmp_path):
    site = serve({"/a.txt": reply("Words", 200, {"Content-Type": "text/plain"}), "/a.zip": ranged})
    urls = site.url("/a.txt"), site.url("/a.zip")
    records = crawl(*urls, "--download=files", "--max-file-bytes=1MB", "--content=text").records
    text, large = sorted(records, key=lambda record: record["url"])
    assert (text["content"], text["file"]["size"], large["error"]["kind"]) == ("Words", 5, "too_large")
    assert files(tmp_path) == [tmp_path / text["file"]["path"]]


def listing(*targets):
    return reply("".join(f'<a href="{each}">x</a>' for each in targets), 200, {"Content-Type": "text/html"})


def test_the_summary_counts_the_files_and_names_the_host_that_redirects_lead_to(serve, crawl):
    cdn = serve({"/a.zip": ranged})
    site = serve({"/": listing("/a.zip"), "/a.zip": reply("", 302, {"Location": cdn.url("/a.zip")})})
    words = site.url(), "--download=files"
    hint = f"1 redirect led to {cdn.address}, which is out of scope. To save files from it, add: "
    assert "saved 0 files in files" in crawl(*words).err
    option = crawl(*words, "-q").err.partition(hint)[2].split()
    said = crawl(*words, *option).err
    assert ("saved 1 file in files" in said, hint in said) == (True, False)
    assert "saved" not in crawl(site.url()).err


def test_a_file_that_is_not_saved_gets_advice(serve, crawl, tmp_path):
    site = serve({"/": listing("/a.zip"), "/a.zip": ranged})
    for seed in (site.url(), site.url("/a.zip")):
        assert "--max-file-bytes" in crawl(seed, "--download=files", "--max-file-bytes=100").err
    assert crawl(site.url(), "--download=files", "-q").err == ""
    files(tmp_path)[0].write_text("mine")
    for seed in (site.url(), site.url("/a.zip")):
        said = crawl(seed, "--download=files", "-q").err
        assert ("1 download could not be saved" in said, said.count("Move away")) == (True, 1)


def test_a_state_that_was_saving_files_asks_for_the_option_again(serve, crawl):
    site = serve({"/": listing("/a.zip"), "/a.zip": ranged})

    def is_warned(*words):
        return "was saving files" in crawl(site.url(), "--state=state", "--max-pages=1", "-q", *words).err

    assert [is_warned(), is_warned("--download=files"), is_warned()] == [False, False, True]
