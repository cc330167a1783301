import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._model import Headers
from trio_crawl._web import mime


def typed(*values):
    return Headers(("Content-Type", value) for value in values)


@pytest.mark.parametrize(
    ("values", "media_type", "charset"),
    [
        ([], None, None),
        ([""], None, None),
        (["html"], None, None),
        (["text/html charset=gbk"], None, None),
        (["TEXT/Html ; CHARSET=GBK "], "text/html", "GBK"),
        (['text/html;charset="g\\bk"junk;charset=x'], "text/html", "gbk"),
        (['text/html;x=",;charset=no";charset=gbk'], "text/html", "gbk"),
        (["text/html;charset =gbk"], "text/html", None),
        (["text/html;charset=;charset=gbk"], "text/html", "gbk"),
        (["text/plain;charset=gbk, text/html"], "text/html", None),
        (["text/html;charset=gbk", "text/html;x=y"], "text/html", "gbk"),
        (["text/html;charset=gbk", "x/x", "text/html"], "text/html", None),
        (["text/html", "cannot-parse", "*/*", ""], "text/html", None),
    ],
)
def test_content_type(values, media_type, charset):
    assert (mime.media_type(typed(*values)), mime.charset(typed(*values))) == (media_type, charset)


@pytest.mark.parametrize(
    ("values", "body", "expected"),
    [
        (["text/html"], b"\x89PNG", True),
        (["application/xhtml+xml"], b"", True),
        (["text/plain"], b"<html>", False),
        (["application/octet-stream"], b"<html>", False),
        ([], b"\n <!doctype HTML>", True),
        ([], b"\xef\xbb\xbf<html\nlang=en>", True),
        ([], b"<!--x-->", True),
        ([], b'<?xml version="1.0"?>\n<html xmlns="">', True),
        ([], b'<?xml version="1.0"?><!-- a feed --><rss>', False),
        ([], b"<article>", False),
        ([], b'{"a": "<html>"}', False),
        (["*/*"], b"<a href=x>", True),
        (["unknown/unknown"], b"<p>", True),
        (["nonsense"], b"<p>", True),
    ],
)
def test_is_html(values, body, expected):
    assert mime.is_html(typed(*values), body) == expected


def test_nosniff_is_obeyed():
    assert not mime.is_html(Headers({"X-Content-Type-Options": "NoSniff"}), b"<html>")


@given(st.lists(st.binary() | st.text('text/hml;,="\\ charset').map(str.encode), max_size=3), st.binary())
def test_whatever_is_html_may_be_html(values, body):
    headers = typed(*values)
    mime.charset(headers)
    assert mime.may_be_html(headers) >= mime.is_html(headers, body)
    assert mime.may_be_html(headers) == mime.is_html(headers, b"<html>")
