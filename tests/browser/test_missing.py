"""What is not installed is named, and what is not needed is not loaded."""

import os
import subprocess
import sys

import pytest
from servers import Server, html

pytestmark = pytest.mark.slow

NO_PLAYWRIGHT = "sys.modules['playwright'] = None"


def python(code, *words, **environment):
    command = [sys.executable, "-c", f"import sys\n{code}", *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize("command", ["crawl", "check"])
@pytest.mark.parametrize(
    ("lack", "advice"), [(NO_PLAYWRIGHT, "pip install '.[browser]'"), ("", "apt install chromium")]
)
def test_it_is_named_before_any_request(tmp_path, command, lack, advice):
    code = f"{lack}\nfrom trio_crawl._cli.main import main\nsys.exit(main())"
    nowhere = dict.fromkeys(["PATH", "PLAYWRIGHT_BROWSERS_PATH"], str(tmp_path))
    with Server() as server:
        done = python(code, command, server.url(), "--render", "auto", **nowhere)
        assert (done.returncode, server.connections) == (2, 0)
    assert advice in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_later_request_that_needs_it_fails_alone():
    code = f"""{NO_PLAYWRIGHT}
from trio_crawl import *
class Late(Spider):
    start_urls = sys.argv[1:]
    def parse(self, page): yield page.follow("/app", render=True)
    def failed(self, failure): print(failure.kind, failure.message)
print(run(Late(), politeness=Politeness(delay=0)).stop_reason)"""
    with Server(default=html("Hi")) as server:
        failure, reason = python(code, server.url()).stdout.splitlines()
    assert failure.startswith("render rendering needs the browser extra")
    assert reason == "finished"


def test_a_crawl_that_does_not_render_imports_none_of_it():
    code = """from trio_crawl import *
print(run(sys.argv[1], politeness=Politeness(delay=0)).pages)
print([name for name in sys.modules if "playwright" in name or "._browser" in name])"""
    with Server({"/": html("<script></script>")}) as server:
        assert python(code, server.url()).stdout == "1\n[]\n"
