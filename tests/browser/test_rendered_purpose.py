"""P18 for pages that go through the browser."""

import pytest
from browser.rig import app
from servers import Server, html

from trio_crawl import Disallowed, Http, Politeness, open_client, run

pytestmark = pytest.mark.slow

TRAINING = Politeness(delay=0, purpose="ai-train")
NOAI = "<meta name=robots content=noai>"
PAGES = {
    "/adds": app("document.head.innerHTML += `<meta name=robots content=no${'ai'}>`"),
    "/removes": app("document.querySelector('meta').remove(); root.innerHTML = '<a href=/free>a</a>'", NOAI),
    "/free": html("<p>Free"),
}


def test_a_script_may_add_a_refusal_and_lifts_none():
    items = []
    with Server(PAGES) as site:
        seeds = [site.url("/adds"), site.url("/removes")]
        report = run(seeds, politeness=TRAINING, render="always", extract=lambda page: items.append(page.url))
    assert (items, report.skipped) == ([site.url("/free")], {"purpose": 2})


async def test_a_client_raises_for_a_refusal_that_a_script_adds():
    with Server(PAGES) as site:
        async with open_client(politeness=TRAINING, render="always", http=Http(allow_private=True)) as client:
            with pytest.raises(Disallowed, match="noai"):
                await client.get(site.url("/adds"))
