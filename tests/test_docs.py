"""Every page's Python runs, its commands parse and its links lead somewhere.

Each `python` block is a whole program. It runs on a fake clock, and any host serves it the same small site.
"""

import ast
import dataclasses
import itertools
import logging
import re
import shlex
from pathlib import Path

import httpx
import pytest
import trio
from trio.testing import MockClock

from sim.examples import example
from trio_crawl._api.options import ClientOptions
from trio_crawl._cli import main as cli
from trio_crawl.testing._sentences import SENTENCES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = sorted(ROOT.glob("examples/*.py"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SITE_PAGE = """<title>Poems</title><main><h1>Odes</h1><p class="price">9</p>
<article><h3><a href="/odes">Odes</a></h3></article><ul><li class="next"><a href="/2">next</a></ul></main>"""


def case(path, offset, text):
    line = path.read_text("utf-8").count("\n", 0, offset) + 1
    return pytest.param(text, id=f"{path.relative_to(ROOT)}:{line}")


def programs():
    for path in PAGES:
        for block in FENCED.finditer(path.read_text("utf-8")):
            if block[1] == "python" and path.name != "tutorial.md":  # test_tutorial.py runs its files
                yield case(path, block.start(), block[2])
    for path in SCRIPTS:
        yield case(path, 0, path.read_text("utf-8"))


def commands():
    """Those in shell blocks, and those in running text that go beyond a command's name."""
    for path in PAGES + SCRIPTS:
        text = path.read_text("utf-8")
        for block in FENCED.finditer(text):
            if block[1] in ("", "sh", "bash", "console"):
                for found in re.finditer(r"(?<![\w-])trio-crawl ((?:\\\n|.)+)", block[2]):
                    yield case(path, block.start(2) + found.start(), found[1].replace("\\\n", " "))
        for found in re.finditer(r"`trio-crawl (\w+ [^`]+)`", text):
            yield case(path, found.start(), found[1])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sessions(monkeypatch):
    """The paths that each crawl or client asked of the site that stands in for the network."""
    sessions, check_options, run = [], ClientOptions.__post_init__, trio.run

    def use_the_double(options):
        check_options(options)
        if options.fetcher is None and isinstance(options.http.transport, httpx.AsyncHTTPTransport | None):
            sessions.append(paths := [])

            def answer(request):
                if request.url.path == "/robots.txt":
                    return httpx.Response(404)
                paths.append(request.url.path)
                return httpx.Response(200, html=SITE_PAGE)

            http = dataclasses.replace(options.http, transport=httpx.MockTransport(answer))
            object.__setattr__(options, "http", http)

    def run_on_a_fake_clock(*arguments, clock=None, **options):
        return run(*arguments, clock=clock or MockClock(autojump_threshold=0.005), **options)

    monkeypatch.setattr(ClientOptions, "__post_init__", use_the_double)
    monkeypatch.setattr(trio, "run", run_on_a_fake_clock)
    return sessions


@pytest.mark.parametrize("source", list(programs()))
def test_a_program_runs(source, sessions, caplog):
    exec(compile(source, "example", "exec"), {"__name__": "__main__"})
    assert all(sessions) or "simulate(" in source, "a crawl fetched no page"  # it brings its own web
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING] == []


@pytest.mark.parametrize("command", list(commands()))
def test_a_command_parses(command):
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(itertools.takewhile(lambda word: word.strip("|&;<>)"), lexer))
    try:
        assert cli._parse(words).run
    except SystemExit as stop:
        if stop.code:  # --help and --version exit with 0
            raise


@pytest.mark.parametrize("command", cli._COMMANDS)
def test_every_option_is_documented(command, capsys):
    with pytest.raises(SystemExit):
        cli.main([command, "--help"])
    option = re.compile(r"--[a-z][a-z-]+")
    documented = {name for page in PAGES for name in option.findall(page.read_text("utf-8"))}
    assert set(option.findall(capsys.readouterr().out)) - documented <= {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text("utf-8")))
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("rule", SENTENCES)
def test_a_rule_links_to_code_that_names_it(rule):
    page = (ROOT / "docs/politeness.md").read_text("utf-8").replace("\\", "")
    [row] = re.findall(rf"^\| \[{rule}\].*", page, re.MULTILINE)
    links = re.findall(r"\[([\w.]+)\]\(\.\./(trio_crawl/[^)]+)\)", row)
    assert links
    for name, file in links:
        node = ast.parse(source := (ROOT / file).read_text("utf-8"))
        for part in name.split("."):
            [node] = [inner for inner in node.body if getattr(inner, "name", None) == part]
        assert re.search(rf"\b{rule}\b", ast.get_source_segment(source, node)), name


def test_the_example_of_the_notation_gives_its_log():
    page = (ROOT / "docs/politeness.md").read_text("utf-8")
    [text] = [block for _, block in FENCED.findall(page) if block.startswith("crawl:")]
    example("P6", text)()
