"""A spider's `crawl_options` and `-a`, from the command line."""

import json
import re
import shlex
from dataclasses import dataclass, field

import pytest
from servers import html

from trio_crawl import Budget, Http, Politeness, Report, Retry, Scope, Spider
from trio_crawl._cli import crawl as command
from trio_crawl._cli import floods, main, spiders
from trio_crawl._cli.spider_options import own_options, surprises


def parsed(words):
    return main._parse(["crawl", *shlex.split(words)])


def chosen(words, **own):
    return command._options(parsed(words), own_options(type("Shop", (Spider,), {"crawl_options": own})()))


OWN = {
    "politeness": Politeness(delay=9, nofollow=False, robots=False),
    "retry": Retry(retries=7, statuses=[418]),
    "http": Http(verify=False, allow_private=True, cookies=False, timeout=3),
    "scope": Scope(exclude=["old"], max_depth=2),
    "budget": Budget(pages=5, items=6),
    "concurrency": 3,
    "sitemaps": True,
    "retry_failed": True,
    "state": "shop.state",
    "lease": 7,
    "report_path": "shop.json",
    "stores": ("shop.jsonl",),
    "on_event": print,
}


@pytest.mark.parametrize(
    ("words", "changed"),
    [
        ("", {}),
        ("--delay 0", {"politeness": Politeness(delay=0, nofollow=False, robots=False)}),
        ("--retries 0", {"retry": Retry(retries=0, statuses=[418])}),
        ("--timeout 1", {"http": Http(verify=False, allow_private=True, cookies=False, timeout=1)}),
        ("--max-depth 0", {"scope": Scope(exclude=["old"], max_depth=0)}),
        ("--max-pages 1", {"budget": Budget(pages=1, items=6)}),
        ("--state b --report b.json", {"state": "b", "report_path": "b.json"}),
        ("-o b.csv --retry-failed", {"stores": ("b.csv",)}),
    ],
)
def test_an_option_replaces_just_its_own_field(words, changed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = chosen(words, **OWN)
    assert {name: getattr(options, name) for name in OWN} == OWN | changed


def test_a_header_replaces_its_namesake_and_a_secret_stays_one():
    own = Http(headers={"A": "1", "B": "1", "C": "1"}, secret_headers={"Key": "1", "Other": "1"})
    http = chosen("-H a:2 -H key:2 --secret-header c:2", http=own).http
    assert http.headers == {"a": "2", "B": "1"}
    assert http.secret_headers == {"key": "2", "Other": "1", "c": "2"}


@pytest.mark.parametrize("name", ["politeness", "retry", "http", "scope", "budget"])
def test_a_policy_of_the_wrong_type_is_named(name):
    with pytest.raises(TypeError, match=f"{name} must be a {name.title()}"):
        chosen("--delay 1", **{name: {"delay": 2}})


def test_what_an_option_leaves_out_or_displaces_is_said():
    own = {"stores": ["a.jsonl"], "politeness": Politeness(hosts={"a.example": Politeness()})}
    assert surprises(parsed(""), own) == []
    stores, pacing = surprises(parsed("-o - --delay 5"), own)
    assert "-o replaces" in stores
    assert "a.example" in pacing


def test_advice_on_a_flood_keeps_what_the_spider_excludes():
    found = floods.Floods()
    for day in range(30):
        links = [f"https://a.example/day/{day + 1}"]
        found.note(f"https://a.example/day/{day}", links, links)
    advice = found.advice(Report(pending=1), ["-old", re.compile("DRAFT", re.I)])[1]
    assert parsed(advice.partition("add: ")[2]).exclude[1:] == ["-old", "(?i)DRAFT"]


SHOP = """
from dataclasses import dataclass
from trio_crawl import Politeness, Spider

def noting(fetch):
    async def noted(request):
        print("middleware")
        return await fetch(request)
    return noted

@dataclass
class Book:
    name: str

@dataclass(frozen=True)
class Shop(Spider[Book]):
    name: str
    crawl_options = {"middleware": [noting], "stores": "shop.jsonl", "state": "shop.state"}
    politeness = Politeness(delay=5)

    async def parse(self, page):
        yield Book(self.name)
"""


def test_a_typed_dataclass_spider_brings_its_options(crawl, serve, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    site = serve({"/": html("")})
    done = crawl("--spider=shop.py", "-a", "name= a=b", site.url())
    assert (done.returncode, done.out) == (0, "middleware\n"), done.err
    assert json.loads((tmp_path / "shop.jsonl").read_text()) == {"name": " a=b"}
    assert (tmp_path / "shop.state").is_dir()
    assert sum("politeness" in line for line in done.err.splitlines()) == 1

    done = crawl("--spider=shop.py", "-a", "name=", site.url(), "-o", "-", "--state=other")
    assert done.records == [{"name": ""}]
    assert "middleware\n" in done.err


@dataclass
class Shelf(Spider):
    shelf: str
    tags: list = field(default_factory=list)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "missing -a shelf=VALUE"),
        (["shelf=a", "shlef=a"], "-a shlef is unknown"),
        (["shelf=a", "shelf=a"], "-a shelf is given twice"),
        (["shelf"], "-a shelf is not NAME=VALUE"),
        (["shelf:secret"], "-a shelf... is not NAME=VALUE"),
        (["=secret"], "-a =... is not NAME=VALUE"),
    ],
)
def test_a_bad_argument_names_those_that_are_taken(arguments, problem):
    with pytest.raises(ValueError, match=re.escape(f"{problem}; Shelf takes shelf, tags")):
        spiders._keywords(Shelf, arguments)


def test_the_command_warns_of_an_ignored_attribute_and_counts_duplicate_items(crawl, serve, tmp_path):
    (tmp_path / "s.py").write_text(
        "from trio_crawl import Spider\n"
        "class S(Spider):\n"
        "    concurrency = 2\n"
        "    def parse(self, page): return [1, 1, 2]\n"
        "    def item_identity(self, item): return item\n"
    )
    done = crawl(serve({"/": html("")}).url(), "--spider", "s.py")
    assert (done.returncode, done.records) == (0, [1, 2])
    assert done.err.count("S.concurrency is ignored") == 1
    assert "1 duplicate item dropped" in done.err


def test_a_constructor_may_take_any_name():
    class Open(Spider):
        def __init__(self, *rest, **named):
            pass

    assert spiders._keywords(Open, ["x=1"]) == {"x": "1"}


@pytest.mark.parametrize(
    ("body", "words", "message"),
    [
        ("pass", "--spider s.py -a x=1", "-a x is unknown; S takes no arguments"),
        ("pass", "-a x=1", "name one with --spider"),
        ("crawl_options = {'dealy': 1}", "--spider s.py", "crawl_options"),
        ("crawl_options = 5", "--spider s.py", "crawl_options"),
        ("crawl_options = {'stores': ['in.csv']}", "--spider s.py -i in.csv", "a seed list and an output"),
        ("start_urls = property(list)", "--spider s.py", "S.start_urls is read-only"),
    ],
)
def test_a_mistake_is_refused_before_any_request(body, words, message, crawl, serve, tmp_path):
    (tmp_path / "s.py").write_text(f"from trio_crawl import Spider\nclass S(Spider):\n    {body}\n")
    (tmp_path / "in.csv").write_text((site := serve()).url())
    done = crawl(site.url(), *words.split())
    assert (done.returncode, site.log, len(done.err.splitlines())) == (2, [], 1)
    assert message in done.err
