"""What programs could do with the first release, beyond what its signatures show."""

import dataclasses
import json
import typing

import httpx
import pytest

from trio_crawl import Failure, FetchError, Http, Page, Politeness, Request, Retry, Spider, open_client
from trio_crawl.testing import Reply, Web, simulate

URL = "https://a.example/"


@pytest.mark.parametrize("as_item", [lambda failure: failure, dataclasses.asdict])
def test_a_failure_can_be_stored_as_an_item(as_item, tmp_path):
    class Failures(Spider):
        start_urls = (URL,)

        async def failed(self, failure):
            assert dataclasses.replace(failure, kind="other").page.text() == "Not here"
            yield as_item(failure)

    simulate(Web({URL: Reply("Not here", status=404)}), Failures(), stores=[tmp_path / "out.jsonl"])
    item = json.loads((tmp_path / "out.jsonl").read_text())
    assert (list(item), item["status"]) == (["request", "status", "kind", "message"], 404)


@pytest.mark.parametrize(("kind", "name"), [(Request, "url"), (Failure, "kind")])
def test_type_hints_can_be_read(kind, name):
    assert typing.get_type_hints(kind)[name] is str


def test_a_spider_may_look_its_attributes_up_in_a_dict():
    class Configured(Spider):
        start_urls = (URL,)

        def __getattr__(self, name):
            return {"shelf": "top"}[name]

        async def parse(self, page):
            yield {"shelf": self.shelf}

    assert simulate(Web({URL: Reply("Home")}), Configured()).items == [{"shelf": "top"}]


def test_a_page_may_be_given_metadata_of_the_users_own():
    page = Page(URL)
    page.metadata = {"shelf": "top"}
    assert page.metadata == {"shelf": "top"}


async def test_the_error_of_a_users_transport_is_the_cause():
    error = httpx.ReadTimeout("slow")

    def fail(request):
        raise error

    http, politeness = Http(transport=httpx.MockTransport(fail)), Politeness(robots=False)
    async with open_client(http=http, politeness=politeness, retry=Retry(retries=0)) as client:
        with pytest.raises(FetchError) as caught:
            await client.get(URL)
    assert caught.value.__cause__ is error
