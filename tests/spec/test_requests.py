"""What a spider's own request sends, when it is sent again, and what its failure shows."""

import pytest

from sim.notation import HOME
from trio_crawl import Budget, Http, Request, Spider
from trio_crawl.testing import Reply, Web, simulate


class Asks(Spider):
    def __init__(self, request):
        self.request = request

    async def start(self):
        yield self.request

    async def parse(self, page):
        yield page.status

    async def failed(self, failure):
        yield failure


def redirect(location, status=307):
    return Reply(status=status, headers={"Location": location})


@pytest.mark.parametrize(
    ("url", "keywords", "query"),
    [
        ("/", {"params": {"q": "a b&c", "n": 2}}, "/?q=a+b%26c&n=2"),
        ("/?page=1&x=%7e#top", {"params": {"page": 2}}, "/?x=%7e&page=2#top"),
        ("/?cursor=old", {"params": {"cursor": None}}, "/"),
        ("/", {"params": {"tag": ["a", "é"]}}, "/?tag=a&tag=%C3%A9"),
        ("/", {"params": iter([("a", 1), ("a", 2)])}, "/?a=1&a=2"),
        ("/?a", {"params": {}}, "/?a"),
        ("/", {"method": "get", "form": {"q": "x"}, "params": {"v": 2}}, "/?v=2&q=x"),
    ],
)
def test_params_and_a_form_by_get_go_in_the_query(url, keywords, query):
    assert Request(HOME + url, **keywords) == Request(HOME + query)


@pytest.mark.parametrize("keywords", [{"params": "a=1"}, {"params": {"a": {"b": 1}}}, {"idempotent": "no"}])
def test_a_value_of_the_wrong_type_is_named(keywords):
    with pytest.raises(TypeError, match=min(keywords)):
        Request(HOME, **keywords)


@pytest.mark.parametrize(("idempotent", "statuses"), [(True, [307, 429, 200]), (False, [307, 429])])
def test_only_an_idempotent_post_is_retried(idempotent, statuses):
    web = Web({f"{HOME}/v1": redirect("/v2"), f"{HOME}/v2": [Reply(status=429), Reply()]})
    run = simulate(web, [Request(f"{HOME}/v1", json={}, idempotent=idempotent)], random_seed=1)
    assert [each.status for each in run.log if each.method == "POST"] == statuses
    run.check()


def test_a_state_remembers_that_a_post_is_idempotent(tmp_path):
    class Pages(Asks):
        async def parse(self, page):
            yield page.follow("/query", json={}, idempotent=True) if page.url == f"{HOME}/" else page.status

    web = Web({f"{HOME}/": Reply(), f"{HOME}/query": [Reply(status=503), Reply()]})
    assert simulate(web, Pages(Request(HOME)), state=tmp_path, budget=Budget(pages=1)).items == []
    assert simulate(web, Pages(Request(HOME)), state=tmp_path).items == [200]


def test_a_failure_has_its_response_if_there_was_one():
    web = Web({f"{HOME}/closed": Reply('{"why": "no key"}', status=401), f"{HOME}/cut": Reply(fault="reset")})
    [refused] = simulate(web, Asks(Request(f"{HOME}/closed", meta={"n": 1}))).items
    assert (refused.page.status, refused.page.json(), refused.page.meta) == (401, {"why": "no key"}, {"n": 1})
    [cut] = simulate(web, Asks(Request(f"{HOME}/cut", json={}))).items
    assert (cut.status, cut.page) == (None, None)


@pytest.mark.parametrize(
    ("location", "status", "told"),
    [
        (f"{HOME}/next", 307, (f"{HOME}/form?key=1", HOME)),
        ("https://b.example/", 307, (f"{HOME}/", "null")),
        ("https://b.example/", 303, (f"{HOME}/", None)),
        ("http://b.example/", 307, (None, "null")),
    ],
)
def test_a_forms_referer_and_origin_are_cut_by_a_redirect(location, status, told):
    headers = {"Referer": f"{HOME}/form?key=1", "Origin": HOME, "Accept": "text/html"}
    request = Request(f"{HOME}/send", form={}, headers=headers)
    last = simulate(Web({f"{HOME}/send": redirect(location, status)}), Asks(request)).log[-1]
    assert (last.url, last.headers.get("referer"), last.headers.get("origin")) == (location, *told)


@pytest.mark.parametrize(("referer", "told"), [(True, f"{HOME}/?a=1"), (False, None)])
def test_a_links_referer_has_no_password_or_fragment_and_can_be_turned_off(referer, told):
    web = Web({f"{HOME}/?a=1": Reply('<a href="/next">next</a>')})
    run = simulate(web, "https://ann:secret@a.example/?a=1#top", http=Http(referer=referer))
    assert [each.headers.get("referer") for each in run.log] == [None, None, told]
    run.check()
