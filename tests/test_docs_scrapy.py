"""Our column of each table in docs/scrapy.md runs. test_docs.py runs that page's program and commands."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import trio_crawl
from trio_crawl.testing import Reply, Web, simulate

TEXT = (Path(__file__).parent.parent / "docs/scrapy.md").read_text("utf-8")
URL = "https://books.example/"
CARD = '<article id="1"><h3><a href="emma">Emma</a></h3><i class="tag">old</i></article>'
SHOP = f"<h1>Books</h1>{CARD}<form><input name=q><button name=find></button><button name=save>"


def ours(heading):
    section = TEXT.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"\| `([^`]+)` \|$", section, re.MULTILINE)


def evaluate(code):
    page = trio_crawl.Page(URL, SHOP)
    names = {name: getattr(trio_crawl, name) for name in trio_crawl.__all__}
    given = {"page": page, "card": page.select("article")[0], "url": URL, "self": SimpleNamespace(book=print)}
    return eval(code, names | given)


def test_reading():
    found = ["Books", ["old"], "emma", "", ["Books"], "Emma", "1", CARD, SHOP, [URL + "emma"]]
    assert [evaluate(code) for code in ours("Reading a page")] == found


def test_requests():
    requests = map(evaluate, ours("Requests"))
    assert [f"{request.method} {request.url.removeprefix(URL)}".strip() for request in requests] == [
        "GET emma",
        "GET",
        "GET",
        "POST",
        "POST",
        "GET ?q=emma&find=",
        "GET ?q=&save=",
    ]


@pytest.mark.parametrize("keyword", ours("Settings"))
def test_a_setting_is_accepted(keyword, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert simulate(Web({URL: Reply()}), URL, **evaluate(f"dict({keyword})")).report.pages == 1
