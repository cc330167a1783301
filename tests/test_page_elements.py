import re

import pytest

from trio_crawl import Page

URL = "https://a.example/shop/"
SHOP = """<base href=/books/><article id=one><h3><a href="emma#top">Emma,  <b>new</b></a></h3>
<img alt><img src=e.png class="a  b"><i>old</i><i>good</i></article>
<article><h3><a href=odes>Odes</a></h3></article>"""


@pytest.fixture
def page():
    return Page(URL, SHOP)


@pytest.mark.parametrize(
    ("arguments", "first", "every"),
    [
        (["i"], "old", ["old", "good"]),
        (["#one h3"], "Emma, new", ["Emma, new"]),
        (["#one a", "href"], "emma#top", ["emma#top"]),
        (["img", "src"], None, ["e.png"]),
        (["img", "alt"], "", [""]),
        (["[src]", "CLASS"], "a  b", ["a  b"]),
        (["table"], None, []),
    ],
)
def test_get_and_getall(page, arguments, first, every):
    for reader in (page, page.select("article")[0]):
        assert (reader.get(*arguments), reader.getall(*arguments)) == (first, every)


def test_an_element_reads_only_what_is_inside_it(page):
    first, second = page.select("article")
    assert (second.get("i"), second.getall("h3"), second.get("article")) == (None, ["Odes"], None)
    assert first.links() == first.links("h3") == ["https://a.example/books/emma"]
    assert (first.links("i"), second.select("a")[0].links()) == ([], ["https://a.example/books/odes"])
    assert second.markdown() == "### [Odes](https://a.example/books/odes)"
    assert (first.markdown("b"), second.markdown("b")) == ("**new**", None)


def test_xpath_starts_at_the_element(page):
    first, second = page.select("article")
    assert (second.xpath(".//a/@href"), second.xpath("//a/@href")) == (["odes"], ["emma#top", "odes"])
    assert (second.xpath("preceding-sibling::*"), first.xpath("count(i)")) == ([first], ["2"])


def test_parent(page):
    assert [heading.parent for heading in page.select("h3")] == page.select("article")
    assert page.select("html")[0].parent is None
    assert len({each.parent for each in page.select("i")}) == 1


@pytest.mark.parametrize(
    ("css", "advice"),
    [
        ("h3 a::text", "Write get('h3 a') for the first, or getall('h3 a') for all"),
        ("h3 ::text", "get('h3')"),
        ("a::attr(href)", "get('a', 'href')"),
        ("a::attr('href')", "getall('a', 'href')"),
        ("::text", "write .text"),
        ("::attr(id)", "write .attrs['id']"),
    ],
)
@pytest.mark.parametrize("method", ["get", "getall", "select", "links", "markdown"])
def test_scrapys_pseudo_elements_say_what_to_write(page, method, css, advice):
    for reader in (page, page.select("article")[0]):
        with pytest.raises(ValueError, match=re.escape(advice)):
            getattr(reader, method)(css)


def test_a_pseudo_element_in_quotes_is_text():
    assert Page(URL, "<p title=a::text>x").get("[title='a::text']") == "x"


def test_arguments_of_the_wrong_type_are_named(page):
    with pytest.raises(TypeError, match="selector must be a string"):
        page.get(None)
    with pytest.raises(TypeError, match="attr must be"):
        page.get("a", 0)


@pytest.mark.parametrize(
    ("block", "objects"),
    [
        ('{"name": "a  b &amp; <i>"}', [{"name": "a  b &amp; <i>"}]),
        ('[{"a": 1}, 2, {"b": 3}]', [{"a": 1}, {"b": 3}]),
        ('{"@graph": [{"a": 1}]}', [{"@graph": [{"a": 1}]}]),
        ("{broken", []),
        ('"text"', []),
        ("", []),
        pytest.param("[" * 100_000, [], id="deep"),
    ],
)
def test_json_ld(block, objects):
    page = Page(
        URL,
        f'<script type="application/ld+json">{block}</script>'
        '<script type=application/json>{"no": 1}</script>'
        '<p><script type="Application/LD+JSON; charset=utf-8">{"last": true}</script>',
    )
    assert page.json_ld() == [*objects, {"last": True}]
