import base64
import json

import needs
import pytest

from trio_crawl._model import Headers
from trio_crawl._web import encoding, urls
from trio_crawl._web.html import PARSERS, Document

TITLE = "<title>Привет</title>"
XML = '<?xml version="1.0" encoding="koi8-r"?>'
XHTML = "application/xhtml+xml"
ENCODINGS = [
    *("utf-8", "utf-16le", "utf-16be", "replacement", "x-user-defined", "ibm866", "koi8-r", "koi8-u"),
    *(
        "big5",
        "euc-jp",
        "euc-kr",
        "gb18030",
        "gbk",
        "iso-2022-jp",
        "shift_jis",
        "macintosh",
        "x-mac-cyrillic",
    ),
    *(f"iso-8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, "8-i", 10, 13, 14, 15, 16)),
    *(f"windows-{page}" for page in (874, *range(1250, 1259))),
]


def document(body, content_type="text/html", parser="turbohtml"):
    return Document("http://a.example/", body, Headers({"Content-Type": content_type}), parser)


@pytest.mark.parametrize("parser", PARSERS)
def test_the_html5lib_cases_differ_only_in_the_fallback(parser):
    cases = [
        json.loads(line) for line in needs.shared("corpora/encoding/cases.jsonl").read_bytes().splitlines()
    ]
    assert len(cases) == 82
    for case in cases:
        body = base64.b64decode(case["html_b64"])
        found = document(body, parser=parser).encoding
        if (found, case["encoding"]) == ("utf-8", "windows-1252"):
            # The cases assume windows-1252 where nothing is declared, and we recognise UTF-8 there.
            # That it was not declared shows once the body is no longer valid UTF-8.
            found = document(body + b"\xff", parser=parser).encoding
        assert found == case["encoding"], case["id"]


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize(
    ("markup", "codec", "content_type"),
    [
        ("\ufeff<meta charset=gbk>", "utf-8", "text/html; charset=koi8-r"),
        ("\ufeff", "utf-16-le", "text/html; charset=koi8-r"),
        ("\ufeff", "utf-16-be", "text/html"),
        ("<meta charset=gbk>", "koi8-r", "text/html; charset=KOI8"),
        ("<meta charset=koi8-r>", "koi8-r", "text/html; charset=hex"),
        ("<meta charset=nonsense><meta charset=koi8-r><meta charset=gbk>", "koi8-r", "text/html"),
        ("<meta content='text/html;charset=\"cp1251\"' http-equiv=Content-Type>", "cp1251", "text/html"),
        ("<!--" + " " * 2000 + "--><meta charset=koi8-r>", "koi8-r", "text/html"),
        ("<!-- <meta charset=gbk> -->", "utf-8", "text/html"),
        ("<meta charset=utf-16>", "utf-8", "text/html"),
        (XML, "koi8-r", "text/html"),
        (XML + "<meta charset=cp1251>", "cp1251", "text/html"),
        (XML + "<meta charset='cp1251'/>", "koi8-r", XHTML),
        ("<meta charset='cp1251'/>", "utf-8", XHTML),
        ("<meta charset='cp1251'/>", "cp1251", XHTML),
        ('<?xml version="1.0"?>', "utf-16-le", XHTML),
    ],
    ids=range(16),
)
def test_the_order_of_declarations(markup, codec, content_type, parser):
    body = (markup + TITLE).encode(codec)
    assert document(body, content_type, parser).title == "Привет"
    assert document(body, content_type, parser).text == markup.removeprefix("\ufeff") + TITLE


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b"\x93\xe9\x81", "text/html", "“é\x81"),
        (b"\x80", "text/html; charset=us-ascii", "€"),
        (b"a\xff", "text/html; charset=utf-8", "a\ufffd"),
        (b"\x87\x40", "text/html; charset=shift_jis", "①"),
        (b"\x94\x39\xfc\x36", "text/html; charset=gb2312", "😀"),
        (b"<a href=x>", "text/html; charset=iso-2022-kr", "\ufffd"),
        ("<meta charset=gbk>é".encode(), "text/plain", "<meta charset=gbk>é"),
        ('["<meta charset=latin1>é"]'.encode(), "application/json", '["<meta charset=latin1>é"]'),
        ('\ufeff["é"]'.encode(), "application/json; charset=nonsense", '["é"]'),
        ("é".encode("utf-16"), "text/plain", "é"),
        (b"\xa35", "text/plain", "£5"),
        (b"<p>\xa35 na\xefve", "text/html", "<p>£5 naïve"),
        ((XML + TITLE).encode("koi8-r"), "text/xml", XML + TITLE),
    ],
)
def test_decoders_are_the_standards(body, content_type, text):
    assert document(body, content_type).text == text


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_reads_any_bytes_and_writes_any_query(name):
    assert encoding.given(b"", name.upper()) == name
    text = encoding.decode(bytes(range(256)) * 2 + b"\xd8", name)
    assert urls.resolve(f"/?{text}é😀", "http://a.example/", name).startswith("http://a.example/?")


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize("length", [0, 100_000, 2**20])
@pytest.mark.parametrize(
    ("head", "codec", "query"),
    [
        ("", "utf-8", "%C3%A9"),
        ("", "cp1252", "%E9"),
        ("<meta charset=utf-8>", "utf-8", "%C3%A9"),
        (f"<style>{' ' * 5000}</style><meta charset=macintosh>", "mac-roman", "%8E"),
    ],
    ids=["undeclared", "undeclared legacy", "meta", "late meta"],
)
def test_a_page_of_any_size_whose_only_accent_is_at_its_end(head, codec, query, length, parser):
    body = f"{head}<p>{'x' * length}<a href='/é?é'>".encode(codec)
    assert document(body, parser=parser).links() == [f"http://a.example/%C3%A9?{query}"]


@pytest.mark.parametrize(("head", "query"), [("", "%C3%A9"), ("<meta charset=latin1>", "%E9")])
def test_an_ascii_page_is_utf8_unless_it_says_otherwise(head, query):
    assert document(f"{head}<a href='/?&eacute;'>".encode()).links() == [f"http://a.example/?{query}"]


def test_a_style_sheets_charset_means_nothing_in_a_page():
    body = '@charset "koi8-r";<title>é</title>'.encode()
    assert Document("https://a.example/", body, Headers({"Content-Type": "text/html"})).title == "é"
