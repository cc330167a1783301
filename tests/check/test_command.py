import json
import signal
import subprocess
import sys
import threading

import pytest
from servers import HANG, Server, html, reply

COMMAND = [sys.executable, "-m", "trio_crawl", "check", "--delay=0", "--retries=0"]


@pytest.fixture
def check(tmp_path):
    return lambda *words: subprocess.run([*COMMAND, *words], cwd=tmp_path, capture_output=True, text=True)


def test_the_report_goes_to_a_file_in_the_format_of_its_name(check, tmp_path):
    with Server({"/": html("<a href=a></a><a href=b></a>"), "/b": reply(status=410)}) as server:
        done = check(server.url(), "-o", "links.json", "--accept", "410,418")
    assert (done.returncode, done.stdout) == (1, "")
    assert "1 broken" in done.stderr
    assert [each["url"] for each in json.loads((tmp_path / "links.json").read_text())["broken"]] == [
        server.url("/a")
    ]


def test_a_refused_connection_is_broken(check):
    with Server() as closed:
        pass
    with Server({"/": html(f"<a href={closed.url()}>")}) as server:
        done = check(server.url(), "--format=json", "--external-delay=0")
    assert [each["url"] for each in json.loads(done.stdout)["broken"]] == [closed.url()]


@pytest.mark.parametrize(
    ("routes", "words", "code", "message"),
    [
        ({"/": html("<a href=a>"), "/a": reply(status=403)}, [], 0, ""),
        ({"/": reply(status=401)}, [], 1, "could not be checked: Unauthorized"),
        ({}, [], 1, "could not be checked: Not Found"),
        ({"/": html("<a href=a>")}, ["--max-pages=1"], 0, "incomplete (max_pages)"),
        ({"/robots.txt": reply("User-agent: *\nCrawl-delay: 9999")}, [], 4, "incomplete (parked)"),
    ],
)
def test_exit_codes(check, routes, words, code, message):
    with Server(routes) as server:
        done = check(server.url(), "-q", *words)
    assert done.returncode == code
    assert message in done.stderr if message else done.stderr == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["build/html"], "there is no folder"),
        (["site/index.html"], "is a file"),
        (["empty"], "no HTML file"),
        (["site", "empty"], "checked alone"),
        (["site", "--base-url", "ftp://docs.example/"], "the base URL"),
        (["site", "--accept", "ok"], "--accept"),
        (["site", "-o", "no/report.txt"], "no folder no"),
    ],
)
def test_bad_input_is_named(check, tmp_path, words, message):
    for name in ("site", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "site/index.html").touch()
    done = check(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_an_interrupted_check_reports_what_it_found():
    stuck = threading.Event()
    routes = {"/": html("<a href=gone></a><a href=slow></a>"), "/slow": lambda seen: stuck.set() or HANG}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        Server(routes) as server,
        subprocess.Popen([*COMMAND, server.url(), "--format=json"], **pipes) as process,
    ):
        assert stuck.wait(30)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    report = json.loads(out)
    assert (process.returncode, report["complete"], report["stop_reason"]) == (130, False, "interrupted")
    assert [report[name][0]["url"] for name in ("broken", "unchecked")] == [
        server.url("/gone"),
        server.url("/slow"),
    ]
    assert "incomplete" in err


@pytest.mark.parametrize(
    ("href", "words", "code", "is_suggested"),
    [
        ("guide", [], 1, True),
        ("guide", ["--base-url=https://docs.example/v2/"], 1, True),
        ("guide", ["--clean-urls"], 0, False),
        ("guide/", [], 1, False),
        ("gone", [], 1, False),
    ],
)
def test_clean_urls_are_suggested_if_they_would_mend_a_link(check, tmp_path, href, words, code, is_suggested):
    (tmp_path / "guide.html").write_text(f'<a href="{href}">')
    done = check(".", "--no-external", *words)
    assert (done.returncode, "--clean-urls" in done.stderr) == (code, is_suggested)


def test_a_parser_that_it_would_not_use_is_refused(check, tmp_path):
    (tmp_path / "index.html").touch()
    done = check(".", "--parser=html5lib")
    assert (done.returncode, "cannot use --parser html5lib" in done.stderr) == (2, True)
