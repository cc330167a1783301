"""Scrapy's scheduler and duplicate filter take a list of URLs, and fetch none. Arguments: LIST OUTPUT."""

import json
import sys

from scrapy import Request, Spider
from scrapy.core.scheduler import Scheduler
from scrapy.utils.test import get_crawler

crawler = get_crawler(
    Spider,
    {
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",  # the default needs a downloader
        "TWISTED_REACTOR_ENABLED": False,
    },
)
scheduler = Scheduler.from_crawler(crawler)
scheduler.open(Spider("queue"))
with open(sys.argv[1]) as urls:
    for url in urls:
        scheduler.enqueue_request(Request(url.strip()))
with open(sys.argv[2], "w") as output:
    print(json.dumps({"pending": len(scheduler)}), file=output)
