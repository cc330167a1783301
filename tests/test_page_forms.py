import inspect
import io

import pytest
from forms import CASES, PAGE, without_boundary
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl import Page, Request, Scope, Spider, callback
from trio_crawl._page.requests import FollowKeywords
from trio_crawl.testing import Reply, Web, simulate

ORIGIN = "https://a.example"
SEARCH = """<form><input name=q value=old><input type=checkbox name=new value=yes>
<input type=checkbox name=used checked><button name=do value=find></button>
<button name=do value=save formaction=/save></button><input type=reset></form><p>"""


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_form_is_sent_as_a_browser_sends_it(case):
    request = Page(ORIGIN + PAGE, case.served, headers=case.headers).submit(case.css)
    assert (request.method, request.url) == ("GET" if case.body is None else "POST", ORIGIN + case.target)
    sent = without_boundary(request.headers.get("Content-Type"), request.body)
    assert sent == (case.body, case.content_type)


@pytest.mark.parametrize(
    ("value", "rails", "asp"),
    [(False, "?ok=0", "?ok=0"), (True, "?ok=0&ok=1", "?ok=1&ok=0"), ("2", "?ok=2", "?ok=2"), (None, "", "")],
)
def test_ticking_a_box_leaves_the_hidden_field_of_its_name(value, rails, asp):
    hidden, box = "<input type=hidden name=ok value=0>", "<input type=checkbox name=ok value=1 checked>"
    pages = (Page(f"{ORIGIN}/", f"<form>{controls}</form>") for controls in (hidden + box, box + hidden))
    sent = [page.submit("form", {"ok": value}).url.removeprefix(f"{ORIGIN}/").rstrip("?") for page in pages]
    assert sent == [rails, asp]


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"more": 1, "q": "new"}, "/?q=new&used=on&do=find&more=1"),
        ({"q": ["a", "b"]}, "/?q=a&q=b&used=on&do=find"),
        ([("q", "a"), ("q", "b")], "/?q=a&q=b&used=on&do=find"),
        ({"q": None, "do": None}, "/?used=on"),
        ({"new": True, "used": False}, "/?q=old&new=yes&do=find"),
        ({"do": "save"}, "/save?q=old&used=on&do=save"),
        ({"q": "1\n\ud800"}, "/?q=1%0D%0A%EF%BF%BD&used=on&do=find"),
    ],
)
def test_fields_replace_add_and_remove(fields, target):
    page = Page(ORIGIN, SEARCH)
    assert page.submit("form", fields).url == ORIGIN + target
    assert page.submit("form").url == ORIGIN + "/?q=old&used=on&do=find"


@pytest.mark.parametrize(
    ("name", "query"), [("save", "save=Save"), ("more", "more=1"), ("map", "map.x=0&map.y=0")]
)
def test_true_presses_a_button_which_sends_its_own_value(name, query):
    buttons = "<input type=submit name=save value=Save><button name=more value=1></button>"
    page = Page(ORIGIN, f"<form>{buttons}<input type=image name=map></form>")
    assert page.submit("form", {name: True}).url == f"{ORIGIN}/?{query}"


def test_a_field_finds_its_form():
    page = Page(ORIGIN, "<form action=/search></form><form action=/login><input type=password name=p></form>")
    assert page.submit("[type=password]").url == ORIGIN + "/login?p="


@pytest.mark.parametrize(
    ("action", "referer", "origin"),
    [
        ("/to", "https://a.example/in?k", ORIGIN),
        ("https://b.example/", "https://a.example/", ORIGIN),
        ("http://a.example/", None, "null"),
    ],
)
def test_origin_and_referer_tell_no_more_than_a_browser(action, referer, origin):
    page = Page("https://ann:secret@a.example/in?k#top", f"<form method=post action={action}>")
    headers = page.submit("form").headers
    assert (headers.get("Referer"), headers["Origin"]) == (referer, origin)


@pytest.mark.parametrize(
    ("location", "referer"), [("https://b.example/", ORIGIN + "/"), ("http://b.example/", None)]
)
def test_a_redirect_cuts_the_referer_of_a_form(location, referer):
    class Search(Spider):
        start_urls = [ORIGIN + "/in?secret"]
        scope = Scope(domains=["b.example"])

        async def parse(self, page):
            yield page.submit("form", callback=self.result)

        @callback
        async def result(self, page):
            yield page.text()

    web = Web(
        {
            ORIGIN + "/in?secret": Reply("<form method=post action=/to>"),
            ORIGIN + "/to": Reply(status=303, headers={"Location": location}),
            location: lambda request: Reply(str(request.headers.get("referer"))),
        }
    )
    assert simulate(web, Search()).items == [str(referer)]


def test_options_reach_the_request():
    page = Page(ORIGIN, "<form method=post action=/to>")
    request = page.submit("form", None, print, headers={"referer": "x"}, params={"v": 2}, idempotent=True)
    assert (request.url, request.callback, request.idempotent) == (ORIGIN + "/to?v=2", print, True)
    assert [value for name, value in request.headers.items() if name.lower() == "referer"] == ["x"]


def test_a_multipart_form_is_the_same_request_each_time():
    markup = "<form method=post enctype=multipart/form-data><input name=a>"
    assert Page(ORIGIN, markup).submit("form") == Page(ORIGIN, markup).submit("form")


def test_the_typed_keywords_are_those_of_a_request():
    keywords = inspect.signature(Request).parameters.keys() - {"url", "callback"}
    assert FollowKeywords.__annotations__.keys() == keywords


@pytest.mark.parametrize(
    ("markup", "css", "message"),
    [
        (SEARCH, "#login", "no form is found by '#login' on https://a.example: it matches nothing"),
        (SEARCH, "p", "matches a <p> that sends none"),
        (SEARCH, "[type=reset]", "matches a <input> that sends none"),
        (SEARCH, "form[", "not a usable CSS selector"),
        ("<template><form></form></template>", "form", "no form is found"),
        ("<form action=javascript:go()>", "form", r"'javascript:go\(\)', is no http or https URL"),
        ("<form method=dialog>", "form", "its method is dialog"),
    ],
)
def test_a_form_that_cannot_be_sent_says_why(markup, css, message):
    with pytest.raises(ValueError, match=message):
        Page(ORIGIN, markup).submit(css)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fields": "q=1"}, "must be a mapping"),
        ({"fields": print}, "callback="),
        ({"fields": {"q": io.BytesIO()}}, "q must be text"),
        ({"method": "PUT"}, "takes no method"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(TypeError, match=message):
        Page(ORIGIN, SEARCH).submit("form", **arguments)


FRAGMENTS = (  # noqa: SIM905
    "<form>|</form>|<table>|<svg>|<template>|<select name=s>|<option>|<textarea name=t>|<input name=a |"
    "<button |<fieldset |type=image |type=radio |type=range |form=f |checked |disabled |dirname=d |value=|>"
).split("|")


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join))
def test_any_markup_in_a_form_can_be_sent(markup):
    request = Page(ORIGIN, "<form id=f action=/to>" + markup).submit("form")
    assert request.url.startswith(ORIGIN + "/to?")
    assert request.url.isascii()
