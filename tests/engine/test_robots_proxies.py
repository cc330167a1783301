"""D5: a robots.txt that one proxy refuses is asked for through the others. A name stands in for each."""

from dataclasses import dataclass
from random import Random

import pytest
import trio

from trio_crawl import FetchError, Politeness, Response, Retry
from trio_crawl._attempt import Attempt
from trio_crawl._fetch.context import FetchContext
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._fetch.retrying import Retrier
from trio_crawl._fetch.robots_lookup import Lookup
from trio_crawl._fetch.stats import Stats
from trio_crawl._fetch.trust import Privileges, Trust

ORIGIN = "https://a.example"
DEAD, UNTOUCHED = None, "untouched"


@dataclass
class Proxies:
    """Both the gate and the network. The proxies are a, b, c and so on, and each has one status."""

    statuses: dict
    asked: str = ""
    kept_to: object = UNTOUCHED

    async def exchange(self, host, still_allowed, request, context):
        self.asked += (proxy := context.proxy or "a")
        if (status := self.statuses[proxy]) is DEAD:
            raise FetchError("connect", "it is dead")
        if status < 0:  # its answer is cut off
            (error := FetchError("protocol", "it was cut")).status = -status
            raise error
        return Response(status)

    def release(self, reservation):
        pass

    def proxies_to_ask(self, url):
        return list(self.statuses)

    def keep_to_proxies(self, origin, proxies):
        self.kept_to = proxies and "".join(proxies)


async def look_up(statuses):
    proxies, retry = Proxies(dict(zip("abcd", statuses, strict=False))), Retry(retries=1, backoff=0)
    hosts = Hosts(Politeness(), retry, Random(), lambda: 0, lambda name: True)
    retrier = Retrier(retry, 5, Random(), Stats(), trio.Event())
    lookup = Lookup(proxies, hosts, proxies, Trust(False), retrier, retry, None, ORIGIN, hosts["a.example"])
    context = FetchContext(0, Privileges(), attempt=Attempt(f"{ORIGIN}/robots.txt"))
    return proxies, await lookup.run(context, has_stand_in=True)


@pytest.mark.parametrize(
    ("statuses", "believed", "asked", "kept_to", "refusing"),
    [
        ([404, 200], 404, "a", UNTOUCHED, None),
        ([DEAD, 200], None, "aa", UNTOUCHED, None),
        ([-403, 200], 403, "aa", UNTOUCHED, None),
        ([403], 403, "a", UNTOUCHED, None),
        ([403, 401], 403, "ab", None, None),
        ([403, 200], 200, "ab", None, "a"),
        ([403, 401, 299, 200], 299, "abc", None, "a and b"),
        ([403, 300, 200], 200, "abc", None, "a"),
        ([403, 404, 401], 404, "abc", None, "a and c"),
        ([403, 500, 200], 500, "abb", None, "a"),
        ([403, -403, 200], 403, "abb", None, "a"),
        ([403, DEAD, 403], 403, "abc", "ac", None),
        ([403, DEAD, 200], 200, "abc", None, "a"),
    ],
)
async def test_the_strictest_answer_is_believed(statuses, believed, asked, kept_to, refusing, caplog):
    proxies, result = await look_up(statuses)
    assert (result.status, proxies.asked, proxies.kept_to) == (believed, asked, kept_to)
    warning = (
        f"{ORIGIN}/robots.txt answered 403 through the proxy {refusing}, but {believed} through another; "
        "check its login and rules"
    )
    assert caplog.messages == ([warning] if refusing else [])
