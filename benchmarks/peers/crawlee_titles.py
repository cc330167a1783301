"""Crawlee writes each page's URL and title. Arguments: URL OUTPUT CONCURRENCY WAY.

The `usual` way follows links with `enqueue_links`. The `tuned` way takes a page's distinct links by XPath,
which is faster. Both keep clear of the `same-domain` strategy, which downloads the public suffix list.
"""

import json
import sys
from urllib.parse import urljoin

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(url, output, concurrency, way):
    site = urljoin(url, "/")
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(
            min_concurrency=concurrency, desired_concurrency=concurrency, max_concurrency=concurrency
        ),
        respect_robots_txt_file=True,
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
        configure_logging=False,
    )
    with open(output, "w") as file:  # noqa: ASYNC230 (a buffered file is its fastest output)

        @crawler.router.default_handler
        async def handle(context):
            page, selector = context.request.url, context.selector
            print(json.dumps({"url": page, "title": selector.xpath("//title/text()").get()}), file=file)
            if way == "usual":
                await context.enqueue_links()
                return
            hrefs = {href.partition("#")[0] for href in selector.xpath("//a/@href").getall()}
            links = (urljoin(page, href) for href in hrefs if href)
            await context.add_requests([link for link in links if link.startswith(site)])

        await crawler.run([url])


uvloop.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]))
