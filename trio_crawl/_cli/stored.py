"""What the commands that only read a state ask of it, beside its entries."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from .._frontier.folder import MANIFEST
from .._frontier.opening import is_shared, open_items
from .._model import CrawlError

_BATCH = 1000


def require_state(state: str) -> None:
    """A folder's own refusal asks for an empty one, which suits only a crawl."""
    with suppress(OSError):  # which opening it will name
        if not is_shared(state) and MANIFEST not in os.listdir(state):
            raise CrawlError(f"there is no state in {state}; give the folder that was the crawl's --state")


async def page_redirected_by(state: str, url: str) -> str | None:
    """The first URL of a page that `url` sent on, by its record. That of a failed page has no redirects."""
    quoted, read = json.dumps(url), 0
    async with open_items(state) as log:
        while read < log.length:
            read += len(texts := await log.read(read, min(_BATCH, log.length - read)))
            for text in texts:
                match quoted in text and json.loads(text):
                    case {"url": str(last), "redirected_from": [str(first), *steps], "location": location}:
                        if url in steps or (url == last and location):
                            return first
    return None
