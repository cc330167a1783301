"""A rendered check on the simulated web, with a stand-in for the browser."""

from trio_crawl import Request
from trio_crawl.testing import Reply, Web

SITE, SCRIPT = "https://site.example/", "http://10.0.0.1/app.js"


class AsksForTheScript:
    async def check(self):
        pass

    async def render(self, visit):
        await visit.fetch(Request(SCRIPT), is_asset=True)
        return visit.page.html

    async def aclose(self):
        pass


def test_a_page_is_not_broken_by_a_script_at_a_private_address(checked, monkeypatch):
    monkeypatch.setattr("trio_crawl._browser.browser.Browser", AsksForTheScript)
    pages = {SITE: Reply("<a href=app>app</a>"), SITE + "app": Reply(f"<script src={SCRIPT}></script>")}
    web = Web(pages)
    report = checked(web, render="auto")
    assert (report.broken, [each.url for each in report.unchecked]) == ([], [SITE + "app"])
    assert "private" in report.unchecked[0].reason
    assert all(each.url.startswith(SITE) for each in web.log)
