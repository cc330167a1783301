"""Log in with a form, crawl with the session's cookie, and log in again when the session lapses."""

import os
from collections.abc import AsyncIterator

from trio_crawl import Client, Page, Request, Scope, Spider, run


class Wiki(Spider):
    start_urls = ["https://wiki.example/"]
    scope = Scope(exclude=["/login", "/logout"])

    async def setup(self, client: Client) -> None:
        form = {"user": "crawler", "password": os.environ.get("WIKI_PASSWORD", "")}
        page = await client.request(Request("https://wiki.example/login", form=form))
        if page.status >= 400 or page.select("input[type=password]"):
            raise RuntimeError(f"the login failed, with status {page.status}")

    def is_logged_out(self, page: Page) -> bool:
        # A redirect to an excluded URL is not followed, so only its address shows the lapse.
        return page.url.startswith("https://wiki.example/login") or bool(page.select("input[type=password]"))

    async def parse(self, page: Page) -> AsyncIterator[object]:
        yield {"url": page.url, "markdown": page.markdown("main")}
        for link in page.links():
            yield page.follow(link)


if __name__ == "__main__":
    print(run(Wiki(), stores=["wiki.jsonl"]))
