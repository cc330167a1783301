"""A file's path from its URL."""

import itertools
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl import Request
from trio_crawl._web.filenames import download_name, path_for, tagged_name

PARTS = [
    *(
        "",
        "a",
        "A",
        "%61",
        "a.",
        "a%20",
        "a_",
        "a.md",
        "a.MD",
        "a.pdf",
        "index",
        "index.md",
        "..",
        "%2e%2e",
        ".git",
    ),
    *(
        "..%2f..%2fb",
        "..%5cb",
        "C:",
        "a:b",
        "con",
        "_con",
        "NUL.txt",
        "com%C2%B9",
        "-rf",
        "%00",
        "%ff",
        "%fe",
    ),
    *(
        "%C3%A9",
        "%c3%a9",
        "e%CC%81",
        "é",
        "%C3%9F",
        "ss",
        "%C4%B1",
        "i",
        "a%E2%80%8D",
        "a%EF%B8%8F",
        "a?",
        "a?b",
    ),
    *("x" * 99, "x" * 300, "x" * 301, "%E6%97%A5" * 200),
]
ORIGINS = ["https://a.example", "http://a.example", "https://a.example:80", "https://a.example+80"]
ORIGINS += [
    "https://a.example.",
    "https://aux.example",
    "http://[::1]",
    "https://u:secret@a.example",
    "https://..",
]


def assert_safe(path):
    assert not path.is_absolute()
    assert len(str(path).encode()) <= 200
    for part in path.parts:
        assert part.isprintable()
        assert not re.search(
            r'[<>:"\\|?* ]|^[.-]|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', part, re.IGNORECASE
        )


def as_a_lax_system_sees_it(path):
    return unicodedata.normalize("NFKD", str(path)).upper().casefold().replace("\ufe0f", "")


@pytest.mark.parametrize("suffix", [".md", ""])
def test_no_two_urls_meet_and_no_file_is_a_folder(suffix):
    urls = {f"{ORIGINS[0]}/{a}/{b}" for a, b in itertools.product(PARTS, repeat=2)}
    urls |= {f"{origin}/{part}" for origin in ORIGINS for part in PARTS}
    paths = [path_for(url, suffix) for url in urls]
    files = set(map(as_a_lax_system_sees_it, paths))
    assert len(files) == len(urls)
    assert files.isdisjoint(as_a_lax_system_sees_it(folder) for path in paths for folder in path.parents)
    for path in paths:
        assert_safe(path)
        assert path.name.endswith(suffix)
        assert "secret" not in str(path)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(["", "https://a.example/", "https://a.example" + "/deep" * 300]), st.text())
def test_any_text_gives_a_safe_path(start, text):
    assert_safe(path_for(start + text, ".md"))
    assert "/" not in tagged_name(start + text)


def test_a_file_keeps_its_own_extension():
    assert str(path_for("https://a.example/v1.2/report.pdf")) == "a.example/v1.2/report.pdf"
    assert re.fullmatch(r"Report_v=2~\w{12}\.pdf", path_for("https://a.example/Report.pdf?v=2").name)


@pytest.mark.parametrize(
    ("last", "name"),
    [("A-1.2.tar.gz", "A-1.2~.tar.gz"), ("a.pdf;v=1.x", "a_v=1.x~.pdf"), ("main.c", "main~.c")],
)
def test_a_tag_goes_before_the_whole_extension(last, name):
    assert re.sub(r"~\w{12}", "~", path_for(f"https://a.example/{last}").name) == name
    assert re.search(r"~\w{12}\.md$|^main.c.md$", path_for(f"https://a.example/{last}", ".md").name)


def test_an_added_extension_takes_no_other_urls_name():
    requests = [Request(f"https://a.example/{last}") for last in PARTS if "é" not in last]
    paths = {download_name(request, frozenset(), extension=".pdf") for request in requests}
    assert len(paths) == len({download_name(request, frozenset()) for request in requests})
    for path in paths:
        assert_safe(Path(path))


def test_the_names_are_those_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/corpus.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(http\S+)` \| `(\S+)` \|$", manual, re.MULTILINE))
    assert rows
    assert {url: str(path_for(url, ".md")) for url in rows} == rows
