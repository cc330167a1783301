"""Signals, pipes and terminals."""

import contextlib
import json
import os
import pty
import signal
import threading

import pytest
from servers import HANG, Pause, html


def endless(seen):
    return html(f"<a href=/{int(seen.target[1:] or 0) + 1}></a>")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_and_exits_with_its_number(start, serve, tmp_path, number):
    reached = threading.Event()
    site = serve({"/3": lambda seen: reached.set() or HANG}, default=endless)
    process = start("crawl", site.url(), "--delay=0", "--ignore-robots", "--report=r.json")
    assert reached.wait(30)
    process.send_signal(number)
    assert (process.finish().returncode, len(process.records)) == (128 + number, 3)
    assert process.err.startswith("interrupted: 3 pages")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["stop_reason"], report["pending"]) == ("interrupted", 1)


def test_a_second_signal_ends_a_callback_that_never_yields(start, serve, tmp_path):
    (tmp_path / "s.py").write_text(
        "import os, trio_crawl\n"
        "class Hog(trio_crawl.Spider):\n"
        "    def parse(self, page):\n"
        "        os.write(2, b'hogging\\n')\n"
        "        while True: pass\n"
    )
    process = start("crawl", serve({"/": html("")}).url(), "--delay=0", "--spider=s.py")
    assert process.stderr.readline() == "hogging\n"
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    assert process.finish().returncode in (130, 143)


def test_a_closed_pipe_ends_the_crawl_silently(start, serve, tmp_path):
    process = start("crawl", serve(default=endless).url(), "--delay=0", "--ignore-robots", "--report=r.json")
    assert json.loads(process.stdout.readline())["depth"] == 0
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (141, "")
    assert json.loads((tmp_path / "r.json").read_text())["stop_reason"] == "interrupted"


def test_a_closed_standard_error_harms_nothing(start, serve):
    process = start("crawl", serve({"/": html("")}).url(), "--delay=0", "-v")
    process.stderr.close()
    assert (len(process.stdout.readlines()), process.wait(30)) == (1, 0)


@pytest.fixture
def on_terminal(start):
    """Runs a crawl with both streams on a terminal, and gives all that it showed."""

    def run(site, term="xterm"):
        screen, device = pty.openpty()
        environment = os.environ | {"TERM": term}
        start("crawl", site.url(), "--delay=0", stdout=device, stderr=device, env=environment)
        os.close(device)
        shown = b""
        with open(screen, "rb", buffering=0) as stream, contextlib.suppress(OSError):
            while data := stream.read(65536):
                shown += data
        return shown.decode()

    return run


def test_a_terminal_gets_a_live_line_under_whole_records(on_terminal, serve):
    title = "[bold]long " * 30 + "end"
    shown = on_terminal(serve({"/": [Pause(0.3), html(f"<title>{title}</title>")]}))
    assert shown.index("pages/s") < shown.index(title) < shown.index("finished: 1 page")
    assert shown.index("\x1b[?25h") < shown.index(title), "a killed process would leave the cursor hidden"


def test_a_dumb_terminal_gets_no_escapes(on_terminal, serve):
    shown = on_terminal(serve({"/": html("")}), term="dumb")
    assert ("finished: 1 page" in shown, "\x1b" in shown) == (True, False)
