"""Worlds whose pages link to files that are cut, that change, and whose servers get ranges wrong."""

from __future__ import annotations

import hashlib
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import httpx

from trio_crawl.testing import Reply, Web
from trio_crawl.testing._judge.case import Breach
from trio_crawl.testing._log import Exchange

from .outcome import Outcome
from .recipes import Recipe
from .worlds import World, mixed

_FILE = re.compile(r"/file\d\.bin$")
_MANNERS = ["sound", "sound", "no ranges", "ignores If-Range", "weak", "from elsewhere", "416"]
_VERSIONS = 3


def content(url: str, version: int) -> bytes:
    """Every version is as long as the others, so that only a validator tells them apart."""
    return hashlib.shake_128(f"{url} {version}".encode()).digest(240)


class FileWeb(Web):
    """Another web's sites, with a few files on each."""

    def __init__(self, web: Web, recipe: Recipe) -> None:
        vars(self).update(vars(web))
        self._recipe = recipe
        self._asked: Counter[str] = Counter()

    def manner(self, url: str) -> str:
        return self._recipe.random("manner", url).choice(_MANNERS)

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        reply = super()._reply(request, exchange)
        if _FILE.search(exchange.url):  # an outage or a rate limit holds for it too
            return (
                self._file(request, exchange.url) if reply.status in (200, 404) and not reply.fault else reply
            )
        if reply.status == 200 and isinstance(reply.body, str) and re.search(r"/p\d+$", exchange.url):
            number = self._recipe.random("links to", exchange.url).randrange(3)
            return replace(reply, body=f'<a href="/file{number}.bin"></a>{reply.body}')
        return reply

    def _file(self, request: httpx.Request, url: str) -> Reply:
        self._asked[url] += 1
        random, manner = self._recipe.random(url, self._asked[url]), self.manner(url)
        version = random.randrange(1, _VERSIONS) if random.random() < 0.25 else 0
        body, etag = content(url, version), 'W/"all"' if manner == "weak" else f'"{version}"'
        status, headers = 200, {"Content-Type": "application/octet-stream", "ETag": etag}
        is_current = request.headers.get("if-range") == etag or manner == "ignores If-Range"
        if (asked := request.headers.get("range")) and is_current and manner != "no ranges":
            if manner == "416":
                return Reply(status=416)
            start = int(asked[len("bytes=") : -1]) - (manner == "from elsewhere")
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        fault = "cut" if random.random() < 0.5 else None
        return Reply(body, status=status, headers=headers, transfer=random.choice([0, 0.3, 4]), fault=fault)


def with_files(recipe: Recipe) -> World:
    """A mixed world, crawled by the built-in spider with a folder for its downloads."""
    world = mixed(replace(recipe, features=recipe.features - {"bugs", "hangs"}))
    world.web = FileWeb(world.web, recipe)
    world.options["downloads"] = folder = tempfile.mkdtemp(prefix="trio-crawl-sim-")
    weakref.finalize(world, shutil.rmtree, folder)
    return world


def f1(outcome: Outcome) -> Iterator[Breach]:
    files = [each for each in outcome.case.log if _FILE.search(each.url)]
    versions = {content(each.url, version) for each in files for version in range(_VERSIONS)}
    for path in Path(outcome.options.downloads).rglob("file?.bin"):
        if path.read_bytes() not in versions:
            yield Breach(f"{path.name} is no version of its file", files)
    for record in outcome.items:
        if _FILE.search(record["url"]) and record["status"] == 200 and record["error"] is None:
            yield from _unless_saved(record)
    if not outcome.world.has("middleware"):  # which makes requests of its own
        yield from _begun_again(outcome, files)


def _unless_saved(record: dict) -> Iterator[Breach]:
    url, file = record["url"], record["file"]
    if file is None or not Path(file["path"]).is_file():
        yield Breach(f"{url} has a record and no file")
        return
    saved = Path(file["path"]).read_bytes()
    is_its_own = saved in [content(url, version) for version in range(_VERSIONS)]
    if not is_its_own or (file["size"], file["sha256"]) != (len(saved), hashlib.sha256(saved).hexdigest()):
        yield Breach(f"the record of {url} does not describe its file")


def _begun_again(outcome: Outcome, files: list[Exchange]) -> Iterator[Breach]:
    """A crawler that always started again would pass so far."""
    for url in dict.fromkeys(each.url for each in files):
        if outcome.world.web.manner(url) != "sound":
            continue
        tries = [each for each in files if each.url == url and not outcome.case.is_probe(each)]
        for cut, later in pairwise(tries):
            is_cut = cut.status in (200, 206) and cut.was_lost and not (cut.forgotten or cut.ended_unsaved)
            if is_cut and len(cut.response_body) > 1 and "range" not in later.headers:
                yield Breach(f"{url} was cut, and asked for from its start", [cut, later])
