"""What becomes of the failures of a user's httpx transport."""

import httpx
import pytest

from trio_crawl import FetchError, Http, Politeness, Retry, open_client

KINDS = [
    (httpx.ConnectError, "connect"),
    (httpx.ProxyError, "connect"),
    (httpx.ConnectTimeout, "timeout"),
    (httpx.ReadTimeout, "timeout"),
    (httpx.ReadError, "protocol"),
    (httpx.RemoteProtocolError, "protocol"),
    (httpx.LocalProtocolError, "protocol"),
    (httpx.UnsupportedProtocol, "protocol"),
    (httpx.InvalidURL, "protocol"),
    (httpx.DecodingError, "decode"),
]


class Body(httpx.AsyncByteStream):
    def __init__(self, in_the_middle=None, at_closing=None):
        self.in_the_middle, self.at_closing, self.is_closed = in_the_middle, at_closing, False

    async def __aiter__(self):
        yield b"some"
        if self.in_the_middle:
            raise self.in_the_middle

    async def aclose(self):
        self.is_closed = True
        if self.at_closing:
            raise self.at_closing


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, answer):
        self.answer = answer

    async def handle_async_request(self, request):
        if isinstance(self.answer, Exception):
            raise self.answer
        return httpx.Response(200, stream=self.answer)


async def get(answer):
    http, politeness = Http(transport=Transport(answer)), Politeness(delay=0, robots=False)
    async with open_client(http=http, politeness=politeness, retry=Retry(retries=0)) as client:
        return await client.get("https://a.example/")


@pytest.mark.parametrize(("error", "kind"), KINDS)
async def test_an_error_has_the_same_kind_before_the_head_and_after_it(error, kind):
    for answer, status in [(error("no luck"), None), (body := Body(error("no luck")), 200)]:
        with pytest.raises(FetchError) as caught:
            await get(answer)
        assert (caught.value.kind, caught.value.status) == (kind, status)
    assert body.is_closed


@pytest.mark.parametrize("error", [httpx.CloseError, httpx.DecodingError, httpx.InvalidURL])
async def test_an_error_at_closing_costs_no_answer(error):
    assert (await get(Body(at_closing=error("too late")))).body == b"some"


async def test_an_error_before_the_first_chunk_is_explained_too():
    class Refusing(Body):
        def __aiter__(self):
            raise httpx.ReadTimeout("no luck")

    with pytest.raises(FetchError, match="timeout"):
        await get(Refusing())
