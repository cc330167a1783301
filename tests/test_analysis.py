"""`page.analyze`, with real processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial

import pytest
import trio
import trio.testing
from servers import Server, html

from trio_crawl import FetchError, Page, Politeness, Spider, open_client, open_crawl, run
from trio_crawl.testing import Reply, Web, simulate

pytestmark = pytest.mark.slow

PAGE = Page("http://a.example/", "<title>Odes</title>", meta={"shelf": 3})
QUICK = Politeness(delay=0)
PATIENCE = 60  # seconds until a test that would hang fails


@dataclass
class Facts:
    title: str
    meta: dict
    pid: int


class Unsendable(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def facts(page):
    return Facts(page.title, page.meta, os.getpid())


def nap(page, seconds):
    time.sleep(seconds)
    return os.getpid()


def hang(page, folder):
    (folder / str(os.getpid())).touch()
    time.sleep(PATIENCE)


def meet(page, folder):
    """Returns only once two processes are in it together."""
    (folder / str(os.getpid())).touch()
    while len(os.listdir(folder)) < 2:
        time.sleep(0.01)
    return os.getpid()


def obey(page):
    match page.title:
        case "raise":
            raise LookupError("no such ode")
        case "unsendable":
            raise Unsendable("this", "that")
        case "interrupt":
            raise KeyboardInterrupt
        case "sys.exit":
            sys.exit(4)
        case "exit":
            os._exit(3)
        case "segfault":
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.raise_signal(signal.SIGSEGV)
        case "hang":
            time.sleep(PATIENCE)
        case "lock":
            return threading.Lock()
    return page.title


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE / 2
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


async def first_pid(folder):
    return int((await trio.to_thread.run_sync(wait_until, partial(os.listdir, folder)))[0])


async def test_a_page_built_in_a_test_is_analysed_in_a_process_that_then_ends():
    found = await PAGE.analyze(facts)
    assert found == Facts("Odes", {"shelf": 3}, found.pid)
    assert not is_running(found.pid)


@pytest.mark.parametrize("processes", [1, 2])
async def test_processes_work_together_are_bounded_and_end_with_the_block(processes, tmp_path):
    pids = []

    async def analyse():
        function = partial(meet, folder=tmp_path) if processes == 2 else partial(nap, seconds=0.05)
        pids.append(await PAGE.analyze(function))

    async with open_client(processes=processes), trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(analyse)
    assert len(set(pids)) == processes
    assert not any(map(is_running, set(pids)))


@pytest.mark.parametrize(
    ("order", "error", "message"),
    [
        ("raise", LookupError, r"(?s)no such ode.*in obey"),
        ("unsendable", RuntimeError, "Unsendable: this and that"),
        ("interrupt", RuntimeError, "KeyboardInterrupt"),
        ("sys.exit", RuntimeError, r"sys.exit\(4\)"),
        ("exit", ChildProcessError, r"during obey \(exit status 3\)"),
        ("segfault", ChildProcessError, "signal 11"),
        ("lock", TypeError, "cannot be sent back"),
    ],
)
async def test_a_failure_is_named_and_the_pool_goes_on(order, error, message):
    async with open_client(processes=1):
        with pytest.raises(error, match=message):
            await Page(PAGE.url, f"<title>{order}</title>").analyze(obey)
        assert await PAGE.analyze(obey) == "Odes"


async def test_a_page_past_the_limits_fails_as_it_would_inline():
    with pytest.raises(FetchError) as caught:
        await Page(PAGE.url, "<br>" * 600_000).analyze(facts)
    assert caught.value.kind == "too_large"


async def test_the_deadline_leaves_out_the_wait_for_a_process(tmp_path):
    async def hang_past_the_deadline():
        with pytest.raises(TimeoutError, match="hang took more than 3 s"):
            await PAGE.analyze(partial(hang, folder=tmp_path), timeout=3)

    async with open_client(processes=1), trio.open_nursery() as nursery:
        nursery.start_soon(hang_past_the_deadline)
        await trio.testing.wait_all_tasks_blocked()
        assert await PAGE.analyze(repr, timeout=2.5) == repr(PAGE)


async def test_cancellation_ends_the_child(tmp_path):
    async with open_client():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(PAGE.analyze, partial(hang, folder=tmp_path))
            pid = await first_pid(tmp_path)
            nursery.cancel_scope.cancel()
        assert not is_running(pid)


async def test_an_analysis_cannot_outlast_its_block(tmp_path):
    async def analyse():
        with pytest.raises(trio.ClosedResourceError):
            await PAGE.analyze(partial(hang, folder=tmp_path))

    async with trio.open_nursery() as nursery:
        async with open_client():
            nursery.start_soon(analyse)
            pid = await first_pid(tmp_path)
        assert not is_running(pid)


async def test_a_child_that_died_while_idle_is_replaced():
    async with open_client(processes=1):
        pid = (await PAGE.analyze(facts)).pid
        os.kill(pid, signal.SIGKILL)
        await trio.to_thread.run_sync(os.waitid, os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert (await PAGE.analyze(facts)).pid != pid


async def test_what_cannot_be_sent_is_refused_clearly():
    def local(page):
        return page.title

    for function in (lambda page: page.title, local, partial(local)):
        with pytest.raises(TypeError, match="top level of a module"):
            await PAGE.analyze(function)
    for function in (first_pid, "facts"):
        with pytest.raises(TypeError, match="plain function"):
            await PAGE.analyze(function)
    with pytest.raises(TypeError, match=r"cannot send facts.*lock"):
        await Page(PAGE.url, meta={"lock": threading.Lock()}).analyze(facts)
    with pytest.raises(ValueError, match="timeout"):
        await PAGE.analyze(facts, timeout=float("nan"))


def test_processes_must_be_a_count():
    with pytest.raises(ValueError, match="processes"):
        run("http://a.example/", processes=0)


async def test_a_bad_analysis_fails_its_own_page_only():
    class Obedient(Spider):
        async def parse(self, page):
            yield await page.analyze(obey, timeout=0.5 if page.title == "hang" else PATIENCE)

        async def failed(self, failure):
            yield "failed " + failure.request.url.rpartition("/")[2]

    orders = ["one", "raise", "exit", "hang", "two"]
    with Server({f"/{order}": html(f"<title>{order}</title>") for order in orders}) as server:
        Obedient.start_urls = [server.url(f"/{order}") for order in orders]
        async with open_crawl(Obedient(), politeness=QUICK, processes=2) as crawl:
            items = {item async for item in crawl}
    assert items == {"one", "two", "failed raise", "failed exit", "failed hang"}


def test_it_runs_inline_in_simulation():
    async def extract(page):
        return await page.analyze(facts)

    web = Web({PAGE.url: Reply("<title>Odes</title>")})
    assert simulate(web, PAGE.url, extract=extract).items == [Facts("Odes", {}, os.getpid())]


# Whole programs

SPIDER = """
import dataclasses, os, pathlib, re, sys, trio_crawl

@dataclasses.dataclass
class Title:
    text: str

def read(page):
    print("chatter")
    if page.title == "hang":
        pathlib.Path("pids", str(os.getpid())).touch()
        re.match("(a+)+b", "a" * 36)  # holds the GIL for many minutes
    return Title(page.title)

class Reader(trio_crawl.Spider):
    start_urls = [os.environ["SITE"]]

    async def parse(self, page):
        title = await page.analyze(read)
        yield {"title": title.text, "same_class": type(title) is Title}
"""
CRAWL = "trio_crawl.run(Reader(), stores=['out.jsonl'])"
COMMAND = ["-m", "trio_crawl", "crawl", "--spider"]
RECORD = {"title": "Odes", "same_class": True}


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "pids").mkdir()
    with contextlib.ExitStack() as stack:

        def launch(arguments, files, title="Odes"):
            for name, source in files.items():
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(source)
            launch.server = stack.enter_context(Server({"/": html(f"<title>{title}</title>")}))
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=tmp_path,
                env={**os.environ, "SITE": launch.server.url()},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield launch


@pytest.mark.parametrize("name", ["reader.py", "my-spider.py", "spiders/json.py"])
def test_a_spider_files_function_works_and_its_prints_stay_out_of_the_records(launch, name):
    output, errors = launch([*COMMAND, name], {name: SPIDER}).communicate(timeout=PATIENCE)
    assert json.loads(output) == RECORD
    assert "chatter" in errors


@pytest.mark.parametrize(
    ("arguments", "start"), [(["app/main.py"], "import near"), (["-m", "app.main"], "from . import near")]
)
def test_a_scripts_function_works(launch, tmp_path, arguments, start):
    source = f"{start}\n{SPIDER}\nif __name__ == '__main__':\n    {CRAWL}"
    launch(arguments, {"app/main.py": source, "app/near.py": ""}).communicate(timeout=PATIENCE)
    assert json.loads((tmp_path / "out.jsonl").read_text()) == RECORD


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["main.py"], 'if __name__ == "__main__"'), (["-c", SPIDER + CRAWL], "defined in no file")],
    ids=["unguarded", "no file"],
)
def test_a_script_that_a_child_cannot_import_is_told_so_and_crawls_once(launch, arguments, advice):
    logs = "import logging; logging.basicConfig()\n"
    _, errors = launch(arguments, {"main.py": logs + SPIDER + CRAWL}).communicate(timeout=PATIENCE)
    assert advice in errors
    assert len(launch.server.seen("/")) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a child must let go of the GIL to end")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_a_signal_to_the_terminals_group(launch, tmp_path, number):
    process = launch([*COMMAND, "reader.py"], {"reader.py": SPIDER}, title="hang")
    pid = int(wait_until(partial(os.listdir, tmp_path / "pids"))[0])
    os.killpg(process.pid, number)
    try:
        wait_until(lambda: not is_running(pid))
    except AssertionError:
        os.kill(pid, signal.SIGKILL)
        raise
    assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
