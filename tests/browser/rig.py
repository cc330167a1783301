"""What the tests in a real Chromium share."""

import os
import time
import uuid
from pathlib import Path

import needs
from servers import html, reply

from trio_crawl import Http, Politeness, Retry, Spider, run

needs.program("chromium")

QUICK = {"politeness": Politeness(delay=0, per_host=4), "retry": Retry(retries=0)}
MARK = "TRIO_CRAWL_TEST_MARK"


def app(code, markup="", headers=None):
    """A shell. Its script may await, and `say` sets the title."""
    script = f"const say = (...words) => document.title = words.join(' ');\n{code}"
    return html(
        f"<!doctype html>{markup}<div id=root></div><script type=module>{script}</script>", 200, headers
    )


def script(code, headers=None):
    return reply(code, headers={"Content-Type": "text/javascript", **(headers or {})})


class Keeper(Spider):
    """Follows every link, and keeps pages and failures by their paths."""

    def __init__(self, *start_urls):
        self.start_urls = start_urls
        self.pages, self.failures = {}, {}

    def parse(self, page):
        self.pages[_path(page.url)] = page
        yield from map(page.follow, page.links())

    def failed(self, failure):
        self.failures[_path(failure.request.url)] = failure

    @property
    def titles(self):
        return {path: page.title for path, page in self.pages.items()}


def _path(url):
    return "/" + url.split("/", 3)[3]


def crawl(*seeds, http=None, **options):
    spider = Keeper(*seeds)
    spider.report = run(spider, http=Http(**http or {}), **{**QUICK, "render": "auto", **options})
    return spider


class Family:
    """The processes that inherit a mark in their environment, and all that descend from them."""

    def __init__(self):
        self.mark = uuid.uuid4().hex
        self._known = set()

    def alive(self):
        """Each one's command line, by its id."""
        found = {}
        for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
            try:
                folder = Path(f"/proc/{pid}")
                state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
                is_ours = not self._known.isdisjoint((pid, int(parent)))
                if state != "Z" and (is_ours or self.mark.encode() in (folder / "environ").read_bytes()):
                    found[pid] = (folder / "cmdline").read_text()
                    self._known.add(pid)
            except OSError:
                continue
        return found

    def survivors(self):
        """A process takes a moment to notice that its parent has gone."""
        wait_until(lambda: not self.alive())
        return self.alive()


def wait_until(condition):
    for _ in range(400):
        if condition():
            return
        time.sleep(0.05)
