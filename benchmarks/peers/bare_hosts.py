"""A bare loop crawls many hosts and writes each page's URL and title. Arguments: SEEDS OUTPUT AUTHORITY.

A task for each host asks for robots.txt, which it does not read, and sleeps a second before each page.
It has no retries or limits, and keeps every connection.
"""

import asyncio
import json
import ssl
import sys
from pathlib import Path
from urllib.parse import urljoin

import aiohttp
import uvloop
from selectolax.lexbor import LexborHTMLParser


async def crawl(session, start, file):
    site, seen, waiting = urljoin(start, "/"), {start}, [start]
    async with session.get(site + "robots.txt") as response:
        await response.read()
    for url in waiting:
        await asyncio.sleep(1)
        async with session.get(url) as response:
            page = LexborHTMLParser(await response.read())
        print(json.dumps({"url": url, "title": page.css_first("title").text()}), file=file)
        for href in {anchor.attrs["href"].partition("#")[0] for anchor in page.css("a[href]")}:
            if href and (link := urljoin(url, href)).startswith(site) and link not in seen:
                seen.add(link)
                waiting.append(link)


async def main(seeds, file, authority):
    connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cafile=authority))
    async with aiohttp.ClientSession(connector=connector) as session:
        await asyncio.gather(*(crawl(session, seed, file) for seed in seeds))


with open(sys.argv[2], "w") as output:
    uvloop.run(main(Path(sys.argv[1]).read_text().split(), output, sys.argv[3]))
