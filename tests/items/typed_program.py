"""A user's program, for type checkers. Each must find fault with just the lines that say `# wrong`."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any, assert_type

from trio_crawl import Crawl, Failure, Page, Record, Request, Spider, Store, aio, callback, open_crawl, run
from trio_crawl.testing import Web, simulate


@dataclass
class Book:
    name: str


class Books(Spider[Book]):
    async def parse(self, page: Page) -> AsyncIterator[Book | Request]:
        yield page.follow("a", self.book, meta={"n": 1}, priority=2, idempotent=True)
        yield page.submit("form", {"q": "x"}, self.book, refetch=True)
        yield page.follow("a", priorty=2)  # wrong
        yield page.follow("a", priority="high")  # wrong
        yield page.submit("form", method="GET")  # wrong
        yield page.follow("a", self.needs_two)  # wrong
        yield Request("https://a.example/", self.failed)  # wrong

    @callback
    async def book(self, page: Page) -> AsyncIterator[Book]:
        yield Book(page.url)

    @callback
    async def needs_two(self, page: Page, shelf: str) -> AsyncIterator[Book]:
        yield Book(shelf)

    async def failed(self, failure: Failure) -> AsyncIterator[Book]:
        assert_type(failure.page, Page | None)
        yield Book(failure.message)

    def item_identity(self, item: Book) -> str:
        return item.name


class Confused(Spider[Book]):
    def item_identity(self, item: int) -> int:  # wrong
        return item


class Undeclared(Spider):
    pass


class Shelf:
    async def write(self, items: Sequence[Book]) -> None: ...


class Abacus:
    async def write(self, items: Sequence[int]) -> None: ...


shelf: Store[Book] = Shelf()
abacus: Store[Book] = Abacus()  # wrong


async def main() -> None:
    async with open_crawl(Books(), stores=[Shelf(), "books.jsonl"], concurrency=2) as books:
        assert_type(books, Crawl[Book])
        async for book in books:
            assert_type(book, Book)
            print(book.price)  # wrong
    async with aio.open_crawl(Books()) as on_asyncio:
        assert_type(await anext(on_asyncio), Book)
    async with open_crawl("https://a.example/") as records:
        async for record in records:
            assert_type(record, Record)
            print(record["titel"])  # wrong
    async with open_crawl(Undeclared()) as anything:
        assert_type(anything, Crawl[Any])
    async with open_crawl("https://a.example/", extract=lambda page: page.title) as extracted:
        assert_type(extracted, Crawl[Any])


assert_type(simulate(Web({}), Books()).items, list[Book])
run(Books(), stores=[Abacus()])  # wrong
run(Books(), concurency=2)  # wrong
