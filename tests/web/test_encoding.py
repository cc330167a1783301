import base64
import json

import needs
import pytest
from webencodings.labels import LABELS

from trio_crawl._model import Headers
from trio_crawl._web import encoding, urls
from trio_crawl._web.html import PARSERS, Document

TITLE = "<title>Привет</title>"
XML = '<?xml version="1.0" encoding="koi8-r"?>'
XHTML = "application/xhtml+xml"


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
    ],
)
def test_decoders_are_the_standards(body, content_type, text):
    assert document(body, content_type).text == text


@pytest.mark.parametrize("name", sorted(set(LABELS.values())))
def test_every_encoding_reads_any_bytes_and_writes_any_query(name):
    text = encoding.decode(bytes(range(256)) * 2 + b"\xd8", name)
    assert urls.resolve(f"/?{text}é😀", "http://a.example/", name).startswith("http://a.example/?")
