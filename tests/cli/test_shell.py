"""`trio-crawl shell`, on a pipe and on a terminal."""

import itertools
import os
import pty
import select
import signal
import subprocess
import time
from functools import partial

import pytest
from servers import HANG, html, reply

from trio_crawl._cli.prompt import _statements


@pytest.fixture
def shell(start):
    def run(script, *words):
        process = start("shell", "--delay=0", "--retries=0", *words, stdin=subprocess.PIPE)
        process.out, process.err = process.communicate(script, timeout=60)
        return process

    return run


def test_one_polite_client_serves_the_session(shell, serve):
    other = serve({"/": html("")})
    site = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /closed"),
            "/a/": html("<title>Front\x1b]0;x\x07</title>", headers={"Set-Cookie": "id=1; Path=/"}),
            "/a/next": html("<title>Next</title>"),
            "/post": html("<title>Posted</title>"),
        }
    )
    script = f"""\ufefffor link in ["next"]:
    _ = fetch(link)

    print(page.title)
fetch("/closed")
page.title
_ = fetch(Request("/post", method="POST", form={{"q": "é"}}))
print(page.title)
_ = fetch("{other.url()}")
"""
    done = shell(script, site.url("/a/"), "--delay=0.1", "--secret-header=Key: 1")
    assert done.out == "Next\n'Next'\nPosted\n"
    assert "Front\\x1b]0;x\\x07\nDisallowed: robots: " in done.err
    assert done.returncode == 1
    assert site.targets == ["/robots.txt", "/a/", "/a/next", "/post"]
    assert all(b.arrived - a.arrived >= 0.099 for a, b in itertools.pairwise(site.log))
    last = site.log[-1]
    assert (last.body, last.headers["cookie"], last.headers["key"]) == (b"q=%C3%A9", "id=1", "1")
    assert "key" not in other.seen("/")[0].headers


def test_a_first_fetch_that_fails_says_why(shell, serve):
    site = serve({"/robots.txt": reply("User-agent: *\nDisallow: /")})
    done = shell("print(page)", site.url(), "-q")
    assert (done.returncode, done.out, site.targets) == (1, "None\n", ["/robots.txt"])
    assert "robots.txt disallows" in done.err
    assert "Traceback" not in done.err


@pytest.mark.parametrize(
    ("script", "code", "said"),
    [
        ("raise ValueError(page.title)", 1, "ValueError: a\\x1b[2J"),
        ("fetch(3)", 1, "line 1, in <module>\nTypeError: url must be a string"),
        ("1 +* 2", 1, "SyntaxError"),
        ("print(", 1, "SyntaxError"),
        ("exit(7)", 7, ""),
    ],
)
def test_a_script_that_fails_is_no_success(script, code, said, shell, serve):
    done = shell(script, serve({"/": html("<title>a\x1b[2J</title>")}).url())
    assert done.returncode == code
    assert said in done.err
    assert "\x1b" not in done.err


def test_a_script_is_cut_into_its_statements():
    whole = [
        "x = 1\n",
        "\n",
        "if x: y = 1\nelse: y = 2\n",
        "@staticmethod\ndef f():\n    a = 1\n\n# why\n    return a\n\n",
        's = """\nnot code\n\n"""\n',
        "try:\n    f()\nexcept Exception:\n    pass\n",
        "z = [\n1,\n]",
    ]
    assert list(_statements("".join(whole).splitlines(keepends=True))) == whole


def test_a_terminal_has_completion_history_and_ctrl_c(start, serve, stack):
    site = serve({"/": html("<title>Front</title>"), "/slow": HANG, "/next": html("<title>Next</title>")})
    ours, theirs = pty.openpty()
    stack.callback(os.close, ours)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
    terminal = {"env": os.environ | {"TERM": "xterm"}, "preexec_fn": hear, **streams}
    process = start("shell", site.url(), "--delay=0", **terminal)
    os.close(theirs)

    def answer(keys=""):
        os.write(ours, keys.encode())
        shown = b""
        while not shown.endswith(b">>> "):
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096)
        return shown.decode()

    assert "fetch(url)" in answer()
    assert "FrontFront" in answer("2 * page.titl\t\n")
    assert "FrontFront" in answer("\x1b[A\n")
    os.write(ours, b"fetch('/slow')\n")
    deadline = time.monotonic() + 30
    while not site.seen("/slow"):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in answer()
    # The host's one slot is free again, so the fetch was cancelled and not just left.
    assert "NextNext" in answer("2 * fetch('/next').title\n")
    os.write(ours, b"\x04")
    assert process.wait(30) == 0
