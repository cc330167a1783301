"""A short crawl's time goes on imports, so what it does not use stays unloaded."""

import copy
import importlib
import pkgutil
import re
import subprocess
import sys

import pytest
import trustme
from servers import Server, html, in_turn, reply

import trio_crawl
from trio_crawl._web.patterns import deferred

CRAWL = """import sys
from trio_crawl._cli.main import main
status = main(["crawl", sys.argv[1], "-q", "--delay=0", "-o", "out.jsonl"])
print(status, *sys.modules)"""
UNUSED = {"httpx", "pydantic", "rich", "sqlite3", "trio_crawl._api.events", "trio_crawl._web.prose"}


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_plain_crawl_loads_nothing_optional(is_secure, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    with Server({"/": html("<title>Home</title>")}, authority=authority if is_secure else None) as server:
        command = [sys.executable, "-c", CRAWL, server.url()]
        status, *loaded = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60).split()
    assert (status, UNUSED.intersection(loaded)) == ("0", set())
    assert '"Home"' in (tmp_path / "out.jsonl").read_text()


def test_nothing_is_imported_for_an_answer_as_the_process_may_have_no_file_left(tmp_path):
    watching = """import sys
def note(event, arguments):
    if event == "socket.connect":
        connected.append(True)
    elif event == "import" and connected:
        print("late", arguments[0])
connected = []
sys.addaudithook(note)
"""
    past = "Thu, 01 Jan 2015 00:00:00 GMT"
    busy = reply("", 429, {"Date": past, "Retry-After": past, "Set-Cookie": f"a=b; Expires={past}"})
    xhtml = reply("<html><![CDATA[<]]><a href='/b'/></html>", 200, {"Content-Type": "application/xhtml+xml"})
    with Server({"/": in_turn(busy, xhtml), "/b": html("<title>Last</title>")}) as server:
        program = watching + CRAWL.replace('"-q"', '"-q", "--warc=a.warc.gz"')
        out = subprocess.check_output([sys.executable, "-c", program, server.url()], cwd=tmp_path, timeout=60)
    assert [line for line in out.decode().splitlines() if line.startswith("late")] == []
    assert '"Last"' in (tmp_path / "out.jsonl").read_text()


def test_a_deferred_pattern_is_compiled_on_first_use():
    assert copy.copy(deferred("A+", re.IGNORECASE)).findall("a Aa") == ["a", "Aa"]
    broken = deferred("(")
    with pytest.raises(re.error):
        broken.match("")


def test_every_deferred_pattern_compiles():
    names = (each.name for each in pkgutil.walk_packages(trio_crawl.__path__, "trio_crawl."))
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if type(value) is type(deferred(""))]
    assert len(patterns) > 20
    assert all(each.pattern for each in patterns)
