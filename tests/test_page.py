import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._model import Request
from trio_crawl._page import PARSERS, Page, check_selector, is_html, outlinks

URL = "https://a.example/shop/list"
SHOP = """<title>Shop</title><style>p {}</style><base href="/books/">
<h1>All <em>new</em>est</h1>
<ul class="a  b" hidden><li><a href="one#top">One</a><li><a href="two" rel=nofollow>Two</a></ul>
<p>First<br>second<img src="i.png" alt="cover"><script type="application/ld+json">{"a": 1}</script>
<template><a href="inert">inert</a></template><!--note--><a href="mailto:me@a.example">mail</a>"""


@pytest.fixture(params=PARSERS)
def page(request):
    return Page(URL, SHOP, parser=request.param, depth=2, meta={"k": 1})


@pytest.mark.parametrize(
    ("css", "names"),
    [
        (None, ["one", "two"]),
        ("li + li a", ["two"]),
        ("ul", ["one", "two"]),
        ("*", ["one", "two"]),
        ("p, p a", []),
        ("table", []),
    ],
)
def test_links(page, css, names):
    assert page.links(css) == [f"https://a.example/books/{name}" for name in names]


def test_markdown_resolves_every_clone_of_a_misnested_link():
    page = Page(URL, "<p><a href=x>1<p>2<iframe>fallback</iframe>")
    assert page.markdown() == "[1](https://a.example/shop/x)\n\n[2](https://a.example/shop/x)"
    assert page.xpath("//@href") == ["x", "x"]


@pytest.mark.parametrize(
    ("css", "text"),
    [
        (None, "All newest One Two First second mail"),
        ("li", "One"),
        ("title", "Shop"),
        ("script", '{"a": 1}'),
        ("img", ""),
        ("table", None),
    ],
)
def test_text(page, css, text):
    assert page.text(css) == text


def test_markdown_has_absolute_links_and_leaves_the_page_alone(page):
    assert (
        page.markdown("ul")
        == "- [One](https://a.example/books/one#top)\n- [Two](https://a.example/books/two)"
    )
    assert page.markdown("a") == "[One](https://a.example/books/one#top)"
    whole = page.markdown()
    assert whole.startswith("# All *new*est\n")
    assert whole.endswith("![cover](https://a.example/books/i.png) [mail](mailto:me@a.example)")
    assert page.markdown("table") is None
    assert page.select("a")[0].attrs == {"href": "one#top"}


def test_elements(page):
    [shelf] = page.select("ul")
    assert shelf.attrs == {"class": "a  b", "hidden": ""}
    assert shelf.text == "One Two"
    assert shelf.select("a")[0].html == '<a href="one#top">One</a>'
    assert shelf.select("li") == page.select("li") != shelf.select("a")


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("//li/a/@href", ["one#top", "two"]),
        ("//h1/text()", ["All ", "est"]),
        ("//comment()", ["note"]),
        ("string(//h1)", ["All newest"]),
        ("count(//li)", ["2"]),
        ("//table", []),
    ],
)
def test_xpath_strings(page, path, found):
    assert page.xpath(path) == found


def test_xpath_elements(page):
    assert page.xpath("//li") == page.select("li")
    assert page.xpath("/") == page.select("html")


@pytest.mark.parametrize("query", ["a[", "", "a::text", "//a[["])
@pytest.mark.parametrize("method", ["links", "text", "markdown", "select", "xpath"])
def test_a_bad_query_is_named(page, method, query):
    with pytest.raises(ValueError, match="is not a usable") as refusal:
        getattr(page, method)(query)
    assert repr(query) in str(refusal.value)


def test_check_selector():
    check_selector("ul > li:nth-child(2) a[href]")
    with pytest.raises(ValueError, match="'li >'"):
        check_selector("li >")


def test_follow(page):
    assert page.follow("x?y#z", print, priority=2) == Request(
        "https://a.example/books/x?y#z", print, priority=2
    )
    assert page.follow("mailto:me").url == "mailto:me"
    with pytest.raises(TypeError, match="not None"):
        page.follow(None)


def test_a_page_that_is_not_html_has_no_title_or_links():
    body = '{"é": "<title>t</title> <a href=x>"}'
    page = Page(URL, body.encode(), headers={"Content-Type": "application/json", "Refresh": "0;url=x"})
    assert (is_html(page), page.title, page.links(), page.links("a")) == (False, None, [], [])
    assert outlinks(page, ()) == ([], [])
    assert page.html == page.text() == page.markdown() == body
    assert list(page.json()) == ["é"]
    assert page.follow("next").url == "https://a.example/shop/next"


@pytest.mark.parametrize("body", ["", "{", "[" * 100_000], ids=len)
def test_bad_json_is_a_value_error(body):
    with pytest.raises(ValueError, match=r"Expecting|nested"):
        Page(URL, body).json()


def test_a_text_body_is_not_decoded_again():
    page = Page(
        URL, "<meta charset=koi8-r><title>é</title>", headers={"Content-Type": "text/html;charset=gbk"}
    )
    assert page.title == pickle.loads(pickle.dumps(page)).title == "é"


def test_bytes_with_no_type_are_sniffed():
    untyped = {"Server": "x"}
    assert is_html(Page(URL, b"<p>x", headers=untyped))
    assert not is_html(Page(URL, b"x", headers=untyped))


@pytest.mark.parametrize("body", ["<article><a href=/x>x</a>", b"<article><a href=/x>x</a>"])
def test_a_page_built_with_no_headers_is_html(body):
    assert Page("https://a.example/", body).links() == ["https://a.example/x"]


def test_a_page_pickles_without_its_tree(page):
    unread = pickle.dumps(page)
    links = page.links("ul")
    assert pickle.dumps(page) == unread
    copy = pickle.loads(unread)
    assert (copy.links(), copy.depth, copy.meta, copy.body) == (links, 2, {"k": 1}, SHOP.encode())


def test_an_unknown_parser_is_named():
    with pytest.raises(ValueError, match="turbohtml or html5lib, not 'lxml'"):
        Page(URL, parser="lxml")


@pytest.mark.parametrize("tag", ["div", "b", "blockquote", "ul><li", "table><td", "svg", "template"])
def test_deep_nesting_is_read(tag):
    page = Page(URL, "<p>word</p>" + f"<{tag}>" * 5000 + "x")
    assert page.text().startswith("word")
    assert page.markdown().startswith("word")
    assert page.select("body")[0].html.startswith("<body><p>word")


FRAGMENTS = (
    b"<a |href=|<base |<meta charset=|utf-16|iso-2022-jp|<title>|<svg>|<table>|<template>|<select>|"
    b"<frameset>|<?xml encoding='|\xff\xfe|\x1b$B|<![CDATA[|http://|&#xD800;|/>|>| |'|?|0;url=|<math>|"
    b"<b>|</b>|</p>"
).split(b"|")
soup = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=20).map(b"".join)


@pytest.mark.parametrize("parser", PARSERS)
@given(soup, st.sampled_from([b"text/html", b"application/xhtml+xml", b"text/html;charset=big5", b""]), soup)
def test_any_bytes_can_be_read(parser, body, content_type, field):
    headers = {"Content-Type": content_type, "Refresh": field, "X-Robots-Tag": field}
    page = Page(URL, body, headers=headers, parser=parser)
    follow, nofollow = outlinks(page, ("ours",))
    assert sorted(follow + nofollow) == sorted(page.links())
    for text in (page.title or "", page.html, page.text(), page.markdown(), *page.links("*")):
        assert text.encode().decode() == text  # no lone surrogate, which no output could hold
