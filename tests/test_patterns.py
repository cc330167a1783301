"""Possessive quantifiers and atomic groups give wrong matches before Python 3.11.5, so there are none."""

import ast
import re

import needs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._web import urls
from trio_crawl._web.css import references
from trio_crawl._web.patterns import many

ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)


def forbidden(source):
    """Every string is read, as a pattern may be put together from parts, or compiled only when it is used."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            text = "".join(part.value if isinstance(part, ast.Constant) else "0" for part in node.values)
        elif isinstance(node, ast.Constant) and node not in docstrings:
            text = node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)
        else:
            continue
        lists_punctuation = len(set(text)) == len(text) > 8 and not any(map(str.isalnum, text))
        if not lists_punctuation and re.search(r"[*+?}]\+|\(\?>", ESCAPE_OR_CLASS.sub("x", text)):
            yield node.lineno


def test_the_package_has_none():
    files = sorted((needs.ROOT / "trio_crawl").rglob("*.py"))
    assert files
    assert [f"{file}:{line}" for file in files for line in forbidden(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "source", ['"a*+"', 'b"[ab]++"', '"(a)?+"', '"a{1,%d}+" % n', '"(?>a)"', 'f"a{{{n}}}+"', r'r"\\*+"']
)
def test_each_kind_is_found(source):
    assert list(forbidden(f"pattern = {source}"))


@pytest.mark.parametrize("source", [r'r"\*+"', '"[*+?]+"', '"a+?"', 'f"{token}+"', '"!$&()*+,;="'])
def test_what_only_looks_like_one_is_not(source):
    assert not list(forbidden(f"pattern = {source}"))


@given(
    st.text("ab\\;", max_size=8), st.sampled_from([1, 999, 1000, 1001, 2500]), st.text("ab\\;", max_size=3)
)
def test_many_matches_what_a_star_does(unit, times, end):
    text, piece = unit * times + end, r"a+|b|\\."
    assert re.match(many(piece), text).end() == re.match(f"(?:{piece})*", text).end()


def test_many_does_not_try_other_ways_to_cut_the_text():
    assert re.match(many("a+") + ";", "a" * 200) is None  # with a star, this would never return


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ann:secret@a.example", "ann:***@a.example"),
        ("http://ann:secret@a.example/", "http://ann:***@a.example/"),
        ("http://ann@a.example/", "http://ann@a.example/"),
    ],
)
def test_a_password_is_hidden(text, shown):
    assert urls.without_password(text) == shown


def test_css_references_are_found_however_many_escapes_they_have():
    css = '@import "a.css"; p { background: url("b\'.png"), url( ' + "\\)" * 2500 + " ) }"
    assert [url for url, _ in references(css)] == ["a.css", "b'.png", ")" * 2500]
