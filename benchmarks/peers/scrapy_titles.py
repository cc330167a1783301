"""Scrapy writes each page's URL and title. Arguments: URL OUTPUT CONCURRENCY WAY.

The `usual` way follows links with LinkExtractor. The `tuned` way takes a page's distinct links by XPath,
which is faster. The `markdown` way is the tuned one, and adds trafilatura's main content as Markdown.
All run with no reactor, which is faster too.
"""

import sys
from urllib.parse import urljoin, urlsplit

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess

url, output, concurrency, way = sys.argv[1:]
site = urljoin(url, "/")


class Tuned(Spider):
    name = "titles"

    async def start(self):
        yield Request(url)  # unlike `start_urls`, this marks the URL as seen

    def record(self, response):
        return {"url": response.url, "title": response.xpath("//title/text()").get()}

    def parse(self, response):
        yield self.record(response)
        for href in {href.partition("#")[0] for href in response.xpath("//a/@href").getall()}:
            if href and (link := response.urljoin(href)).startswith(site):
                yield Request(link)


class Markdown(Tuned):
    def __init__(self):
        from trafilatura import extract

        super().__init__()
        self.extract = extract

    def record(self, response):
        # `fast` leaves out the other extractors that trafilatura would compare its result with.
        content = self.extract(response.text, output_format="markdown", fast=True, include_comments=False)
        return {**super().record(response), "content": content}


class Usual(Tuned):
    def __init__(self):
        from scrapy.linkextractors import LinkExtractor  # the tuned way does not pay for this import

        super().__init__()
        self.links = LinkExtractor(allow_domains=urlsplit(url).netloc)

    def parse(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}
        yield from response.follow_all(self.links.extract_links(response))


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": int(concurrency),
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(concurrency),
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
        "FEEDS": {output: {"format": "jsonlines"}},
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "TWISTED_REACTOR_ENABLED": False,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "LOG_LEVEL": "ERROR",
        "COOKIES_ENABLED": False,
        "REFERER_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl({"tuned": Tuned, "markdown": Markdown, "usual": Usual}[way])
process.start()
