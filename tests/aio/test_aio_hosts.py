"""`trio_crawl.aio` in the programs that host it: a script, FastAPI and a Jupyter kernel."""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import pytest
from servers import Server, html

DOCS = (Path(__file__).parents[2] / "docs/asyncio.md").read_text("utf-8")
OPTIONS = "politeness=Politeness(delay=0.01), stores=['out.jsonl'], report_path='report.json'"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def page(seen):
        return html(f"<a href=/{int(seen.target[1:] or 0) + 1}>next</a>")

    with Server({"/robots.txt": html("", 404)}, default=page) as server:
        yield server


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_interrupted_and_flushed():
    report = json.loads(Path("report.json").read_text())
    assert report["stop_reason"] == "interrupted"
    assert report["items"] == len(Path("out.jsonl").read_text().splitlines()) > 0


def example(containing, site):
    """The docs' example, on the endless site and with outputs to look at."""
    [block] = [text for text in re.findall(r"```\w+\n(.*?)```", DOCS, re.DOTALL) if containing in text]
    block = re.sub(r'"https://docs.example/", budget=Budget\(.*?\)', f"{site.url()!r}, {OPTIONS}", block)
    return f"from trio_crawl import Politeness\n{block}"


def script(site, body):
    return f"""
import asyncio, signal
from trio_crawl import Politeness, aio
signal.signal(signal.SIGINT, signal.default_int_handler)
block = aio.open_crawl({site.url()!r}, {OPTIONS})
{body}
"""


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_flushes(site, presses):
    body = "async def main():\n async with block as crawl:\n  await crawl.wait()\nasyncio.run(main())"
    with subprocess.Popen([sys.executable, "-c", script(site, body)], stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(site.log) > 5)
            for _ in range(presses):
                process.send_signal(signal.SIGINT)
                time.sleep(0.002)
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert_interrupted_and_flushed()


def test_a_program_that_never_leaves_the_block_flushes_and_exits(site):
    body = "async def main():\n await anext(await block.__aenter__())\n"
    body += "asyncio.new_event_loop().run_until_complete(main())"
    subprocess.run([sys.executable, "-c", script(site, body)], check=True, timeout=30)
    assert_interrupted_and_flushed()


@pytest.mark.slow
def test_a_fastapi_stream_stops_its_crawl_when_the_client_goes(site):
    import uvicorn

    exec(example("FastAPI()", site), names := {})
    server = uvicorn.Server(uvicorn.Config(names["app"], log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/pages"
        (serving := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            for _ in range(3):  # each needs the last to have let go of the output
                with httpx.stream("GET", url, timeout=20) as response:
                    lines = response.iter_lines()
                    urls = [json.loads(next(lines))["url"] for _ in range(3)]
                assert urls == [site.url(), site.url("/1"), site.url("/2")]
                wait_until(lambda: all(thread.name != "trio_crawl.aio" for thread in threading.enumerate()))
                assert_interrupted_and_flushed()
        finally:
            server.should_exit = True
            serving.join()


@pytest.mark.slow
def test_a_jupyter_cell_can_be_interrupted_and_the_next_one_crawls(site, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    from jupyter_client.manager import start_new_kernel

    def reply_to(cell):
        return client.execute(cell, reply=True, timeout=30)["content"]

    manager, client = start_new_kernel()
    try:
        asked = client.execute(cell := example("records = ", site), stop_on_error=False)
        wait_until(lambda: len(site.log) > 5)
        manager.interrupt_kernel()
        while (reply := client.get_shell_msg(timeout=30))["parent_header"]["msg_id"] != asked:
            pass  # a kernel that was slow to start was greeted twice, and answers twice
        assert reply["content"]["status"] == "error"
        assert_interrupted_and_flushed()
        assert reply_to(cell.replace("stores=", "budget=Budget(pages=3), stores="))["status"] == "ok"
        check = "import threading\nassert len(records) == 3\n"
        check += "assert all(thread.name != 'trio_crawl.aio' for thread in threading.enumerate())"
        assert reply_to(check)["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
