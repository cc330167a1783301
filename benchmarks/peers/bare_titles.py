"""A bare loop writes each page's URL and title. Arguments: URL OUTPUT CONCURRENCY.

It has no robots.txt, pacing, retries or limits. Like the tuned peers, it resolves a page's distinct links.
"""

import asyncio
import json
import sys
from urllib.parse import urljoin

import aiohttp
import uvloop
from selectolax.lexbor import LexborHTMLParser


async def main(start, file, concurrency):
    site, seen, waiting = urljoin(start, "/"), {start}, asyncio.Queue()
    waiting.put_nowait(start)

    async def work(session):
        while True:
            url = await waiting.get()
            async with session.get(url) as response:
                page = LexborHTMLParser(await response.read())
            print(json.dumps({"url": url, "title": page.css_first("title").text()}), file=file)
            for href in {anchor.attrs["href"].partition("#")[0] for anchor in page.css("a[href]")}:
                if href and (link := urljoin(url, href)).startswith(site) and link not in seen:
                    seen.add(link)
                    waiting.put_nowait(link)
            waiting.task_done()

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        workers = [group.create_task(work(session)) for _ in range(concurrency)]
        await waiting.join()
        for worker in workers:
            worker.cancel()


with open(sys.argv[2], "w") as output:
    uvloop.run(main(sys.argv[1], output, int(sys.argv[3])))
