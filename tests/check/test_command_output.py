"""What `trio-crawl check` writes, and where."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from trio_crawl._cli.check_progress import BrokenCount
from trio_crawl._cli.main import main
from trio_crawl.check import Finding, LinkReport


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<a href=old></a>")
    return tmp_path / "site"


def test_a_baseline_may_be_the_output(site, capsys):
    file, renew = site.parent / "known", ["check", "site", "--baseline", "known", "-o", "./known"]
    assert main(["check", "site", "--format", "json", "-o", "known"]) == 1
    assert main(renew) == 0
    assert "0 broken, 1 known" in capsys.readouterr().err
    (site / "new.html").write_text("<a href=new></a>")
    assert main(renew) == 1
    assert "the next check will let them pass" in capsys.readouterr().err
    stored = json.loads(text := file.read_text())
    assert [stored[name][0]["url"] for name in ("broken", "known")] == ["/new", "/old"]
    assert main([*renew, "--format", "html"]) == 2
    assert (file.read_text(), sorted(os.listdir())) == (text, ["known", "site"])


def test_an_annotation_names_its_file_from_the_root_of_the_repository(site, capsys, monkeypatch):
    (site / "a, 100%.html").write_text("\n<a href=old>%0A ::stop</a>")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(site.parent))
    monkeypatch.chdir(site)
    assert main(["check", ".", "--format", "github"]) == 1
    assert capsys.readouterr().out.splitlines()[:2] == [
        "::error file=site/a%2C 100%25.html,line=2,title=Broken link::"
        '/old: Not Found (status 404), in /a,%2520100%2525.html line 2: "%250A ::stop"',
        "::error file=site/index.html,line=1,title=Broken link::"
        "/old: Not Found (status 404), in /index.html line 1",
    ]


@pytest.mark.parametrize(
    ("no_color", "heading"), [("", "\x1b[1;31mBROKEN\x1b[0m /old"), ("1", "BROKEN /old")]
)
def test_a_terminal_gets_colour_and_a_live_count(no_color, heading):
    screen, device = pty.openpty()
    command, shown = [sys.executable, "-m", "trio_crawl", "check", "site"], b""
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color, "COLUMNS": "200"}
    with subprocess.Popen(command, stdout=device, stderr=device, env=environment):
        os.close(device)
        with suppress(OSError):  # which is how Linux ends a terminal's output
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert heading in shown.decode()
    assert "pages/s, 0 broken" in shown.decode()


def test_the_live_count_is_that_of_the_report():
    assert BrokenCount(lambda: LinkReport(broken=[Finding("/", 404, "")] * 1200))() == ", 1,200 broken"
