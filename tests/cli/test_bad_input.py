"""A mistake in the command is named before any request, and exits 2."""

import pytest

from trio_crawl._cli import values
from trio_crawl._cli.main import main

HEAD = "from trio_crawl import Spider\n"
PARSE = "    def parse(self, page): pass\n"
FILES = {
    "kept.jsonl": "earlier",
    "empty.py": "",
    "broken.py": "def (",
    "quits.py": "raise SystemExit(0)",
    "two.py": f"{HEAD}class A(Spider):\n{PARSE}class B(Spider):\n{PARSE}",
    "needy.py": f"{HEAD}class A(Spider):\n    def __init__(self, key): pass",
    "scoped.py": f"{HEAD}class A(Spider):\n    scope = 'a.example'",
}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--delay soon", "--delay"),
        ("--delay=-1", "--delay"),
        ("--delay nan", "--delay"),
        ("--timeout 0", "--timeout"),
        ("--concurrency 0", "--concurrency"),
        ("--per-host 1e9", "--per-host"),
        ("--max-bytes 4XB", "--max-bytes"),
        ("--max-page 1", "--max-page"),
        ("--include (", "--include"),
        ("--allow-domain https://a.example/", "--allow-domain"),
        ("-H colonless", "-H"),
        ("--user-agent=", "--user-agent"),
        ("--select h1", "--select"),
        ("--select a=h1[", "--select"),
        ("--select a=h1 --select a=h2", "--select"),
        ("--content pdf", "--content"),
        ("-q -v", "-v"),
        ("-o out.xyz", "out.xyz"),
        ("-o missing/out.jsonl", "missing"),
        ("-o ./kept.jsonl", "kept.jsonl"),
        ("--report kept.jsonl", "kept.jsonl"),
        ("-o " + "x" * 300 + ".jsonl", "too long"),
        ("--report missing/r.json", "missing"),
        ("--report=", "--report"),
        ("--report -", "--report"),
        ("ftp://a.example/\x1b", r"ftp://a.example/\x1b"),
        ("--spider none.py", "none.py"),
        ("--spider empty.py", "no subclass"),
        ("--spider broken.py", "line 1"),
        ("--spider quits.py", "quits.py"),
        ("--spider two.py", "A, B"),
        ("--spider two.py:C", "called C"),
        ("--spider two.py:A --content text", "--content"),
        ("--spider needy.py", "key"),
        ("--spider scoped.py", "Scope"),
    ],
)
def test_it_is_named(words, named, serve, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    site = serve()
    try:
        code = main(["crawl", site.url(), "-o", "kept.jsonl", *words.split()])
    except SystemExit as stop:
        code = stop.code
    assert (code, site.log, (tmp_path / "kept.jsonl").read_text()) == (2, [], "earlier")
    assert named in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ([], 2, "crawl"),
        (["crawl"], 2, "give a URL"),
        (["https://a.example/"], 2, "'crawl'"),
        (["--version"], 0, "trio-crawl "),
        (["crawl", "--help"], 0, "--max-pages"),
    ],
)
def test_a_command_with_nothing_to_do(start, words, code, said):
    done = start(*words).finish()
    assert done.returncode == code
    assert said in (done.err if code else done.out)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["crawl", "--secret-heder", "X-Key: hunter2"], "--secret-heder; did you mean --secret-header?"),
        (["crawl", "--secret-heder=X-Key: hunter2"], "--secret-heder; did you mean --secret-header?"),
        (["crawl", "--secret-header X-Key: hunter2"], "--secret-header...; did you mean --secret-header?"),
        (["crawl", "-header=X-Key: hunter2"], "-h...; did you mean --header?"),
        (["crawl", "-q", "-uhunter2"], "unknown option -u..."),
        (["crawl", "--dealy", "1"], "unknown option --dealy; did you mean --delay?"),
        (["check", "--zzz=hunter2"], "unknown option --zzz\n"),
        (["robots", "--porxy", "http://me:hunter2@127.0.0.1:1"], "did you mean --proxy?"),
        (["exam", "--delay", "1", "--key=hunter2"], "unknown option --key"),
        (["--secret-header=X-Key: hunter2", "crawl"], "required: COMMAND"),
    ],
)
def test_an_unknown_option_is_named_without_its_value(words, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    err = capsys.readouterr().err
    assert said in err
    assert "hunter2" not in err


def test_a_value_is_not_taken_for_an_unknown_option(serve, crawl, tmp_path):
    done = crawl("--exclude", "--old copy", "-qoout.jsonl", "-HX-A: b", "--", serve().url())
    assert "unknown option" not in done.err
    assert (tmp_path / "out.jsonl").read_text()


def test_units():
    assert list(map(values.duration, ["2", ".5", "500ms", "2m", "1h"])) == [2, 0.5, 0.5, 120, 3600]
    assert list(map(values.size, ["9", "2kB", "4MiB"])) == [9, 2000, 4 * 2**20]
