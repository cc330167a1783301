import pickle

import pytest

from trio_crawl import FetchError, Page
from trio_crawl._web import limits

URL = "https://a.example/feed"
RSS = """<?xml version="1.0"?>
<rss xmlns:dc="urn:dc"><channel><title>News</title>
<item><title>A <![CDATA[& <b>]]></title><link>https://a.example/1</link><pubDate>today</pubDate>
<guid isPermaLink="false">1</guid><dc:creator>Ann</dc:creator></item>
<item><title>B</title><link>https://a.example/2</link><div>4</div></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en"><entry/><entry><link href="/1"/>
<content><div xmlns="http://www.w3.org/1999/xhtml"><p>See <a href="x">this</a></p></div></content>
</entry></feed>"""


def xml(body, content_type="application/xml"):
    return Page(URL, body.encode() if isinstance(body, str) else body, headers={"Content-Type": content_type})


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("//item/link/text()", ["https://a.example/1", "https://a.example/2"]),
        ("/rss/channel/item[1]/title/text()", ["A & <b>"]),
        ("//pubDate/text()", ["today"]),
        ("//guid/@isPermaLink", ["false"]),
        ("//dc:creator/text()", ["Ann"]),
        ("//dc:*/text()", ["Ann"]),
        ("//*[local-name()='creator']/text()", ["Ann"]),
        ("//*[local-name(.) = 'pubDate']/text()", ["today"]),
        ("concat('local-name()', ' item')", ["local-name() item"]),
        ("//div div count(//item) * 3", ["6"]),
        ("//item[div and link]/child::title/text()", ["B"]),
        ("//item[2]/link = 'other'", ["false"]),
        ("count(//nothing)", ["0"]),
        ("//creator", []),
    ],
)
def test_xpath_takes_names_as_written(path, found):
    assert xml(RSS).xpath(path) == found


@pytest.mark.parametrize(
    "path",
    [
        "//pubdate/text()",
        "//guid/@ispermalink",
        "count(//pubdate)",
        "boolean(//pubdate)",
        "//pubdate/text() | //guid/text()",
        "//item[not(pubdate)]/title/text()",
        "/html/body/rss/channel/title/text()",
        "//*[name()='pubdate']/text()",
        "//*[local-name()='dc:creator']/text()",
    ],
)
def test_xpath_written_for_html_finds_the_same(path):
    assert xml(RSS).xpath(path) == xml(RSS, "text/html").xpath(path) != []


def test_names_that_differ_in_case_stay_apart():
    page = xml("<r><id>1</id><ID>2</ID></r>")
    assert (page.xpath("//id/text()"), page.xpath("//ID/text()")) == (["1"], ["2"])
    assert (page.getall("id"), page.getall("ID")) == (["1"], ["2"])


def test_selectors():
    page = xml(RSS)
    first, second = page.select("item")
    assert (first.get("link"), first.get("title"), first.get(r"dc\:creator")) == (
        "https://a.example/1",
        "A & <b>",
        "Ann",
    )
    assert (first.get("pubDate"), first.get("pubdate"), second.get("pubdate")) == ("today", "today", None)
    assert first.select("guid")[0].attrs == {"isPermaLink": "false"}
    assert first.select("guid")[0].attrs["ispermalink"] == first.get("guid", "ispermalink") == "false"
    assert second.xpath("link/text()") == ["https://a.example/2"]
    assert page.select("rss")[0].parent is None
    assert pickle.loads(pickle.dumps(page)).getall("link") == page.getall("link")


def test_a_default_namespace_is_ignored():
    page = xml(ATOM, "application/atom+xml")
    assert page.xpath("/feed/entry/link/@href | /feed/@xml:lang") == ["en", "/1"]
    assert [entry.get("link", "href") for entry in page.select("feed > entry")] == [None, "/1"]
    assert page.markdown("content") == "See [this](https://a.example/x)"


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<r><link>é</link></r>", "text/xml; charset=utf-8"),
        ("\n<?xml version='1.0'?><r><link>é</link></r>", "text/plain"),
        ("\ufeff<rss><link>é</link></rss>", "application/octet-stream"),
        ("<?xml version='1.0' encoding='iso-8859-1'?><r><link>é</link></r>".encode("latin-1"), "text/xml"),
        ("<?xml version='1.0' encoding='utf-16'?><r><link>é</link></r>".encode("utf-16"), "text/xml"),
        ("<!DOCTYPE r SYSTEM 'r.dtd'><r><link>é</link></r>", "text/xml"),
    ],
)
def test_what_is_xml(body, content_type):
    assert xml(body, content_type).get("link") == "é"


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<r><link>1</link><p>a & b</r>", "application/xml"),
        ("<r><link>1</link><p>a &amp; b</p></r>", "text/html"),
        ("<html><link>1</link><p>a &amp; b</p></html>", "application/xhtml+xml"),
        ("<html><link>1</link><p>a &amp; b</p></html>", "application/xml"),
        ("<r><link>1</link><p>a &amp; b</p>" + "<a>" * 600 + "</a>" * 600 + "</r>", "application/xml"),
    ],
    ids=["not well-formed", "said to be HTML", "XHTML", "XHTML said to be XML", "too deep"],
)
def test_what_is_read_as_html(body, content_type):
    assert xml(body, content_type).getall("link, p") == ["", "a & b"]


def test_declared_entities_are_not_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    page = xml(f'<!DOCTYPE r [<!ENTITY a "b"><!ENTITY c SYSTEM "{secret.as_uri()}">]><r>&a;&c;</r>')
    assert page.get("r") == "&a;&c;"


def test_too_many_tags_are_refused():
    with pytest.raises(FetchError, match="tags"):
        xml("<r>" + "<a/>" * limits.MAX_TAGS + "</r>").select("a")


def test_a_bad_expression_is_named_as_given():
    with pytest.raises(ValueError, match=r"'//item\[' is not a usable XPath"):
        xml(RSS).xpath("//item[")
