"""Fetch a list of URLs from many tasks. The client keeps them polite."""

import trio

from trio_crawl import Client, FetchError, open_client

URLS = ["https://docs.example/", "https://docs.example/guide/", "https://books.example/"]


async def show(client: Client, url: str) -> None:
    try:
        page = await client.get(url)
    except FetchError as error:
        print(url, error)
    else:
        print(url, page.status, page.title)


async def main() -> None:
    async with open_client() as client, trio.open_nursery() as nursery:
        for url in URLS:
            nursery.start_soon(show, client, url)


if __name__ == "__main__":
    trio.run(main)
