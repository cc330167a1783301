"""A spider with two callbacks. Run this file, or `trio-crawl crawl --spider examples/books.py`."""

from collections.abc import AsyncIterator

from trio_crawl import Failure, Page, Request, Spider, callback, run


class Books(Spider):
    start_urls = ["https://books.example/"]

    async def parse(self, page: Page) -> AsyncIterator[Request]:
        for link in page.links("article h3 a"):
            yield page.follow(link, self.book, meta={"shelf": page.title})
        for link in page.links("li.next a"):
            yield page.follow(link)

    @callback
    async def book(self, page: Page) -> AsyncIterator[dict[str, object]]:
        yield {"name": page.text("h1"), "price": page.text(".price"), **page.meta}

    async def failed(self, failure: Failure) -> AsyncIterator[dict[str, object]]:
        yield {"url": failure.request.url, "problem": failure.message}


if __name__ == "__main__":
    print(run(Books(), stores=["books.jsonl"]))
