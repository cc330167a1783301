"""A folder with a Markdown file for each distinct page."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from .._model import CrawlError, ItemLog
from .._tasks import in_thread
from .protocol import TextStore
from .unique import Canonicals, Fingerprint, digest_of

Fate: TypeAlias = Literal["kept", "duplicate", "noindex", "moved", "failed", "empty"]

_BATCH = 256
_FRONT_MATTER = ("title", "canonical", "language", "description", "published")


class FolderStore(TextStore):
    """Owns the choice of which items get a file, so that the outputs beside it still get them all.

    S7: the choice depends only on the order of the log. Each run goes through the log from its start, and
    writes the files that are missing.
    """

    is_folder = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.fates = Counter[Fate]()  # of all the items in the log so far
        self.canonicals = Canonicals()
        self._seen: set[bytes] = set()

    async def claim(self) -> None:
        from .markdown_files import MarkdownFiles

        self._files = await in_thread(MarkdownFiles, Path(self.name))

    async def open(self, log: ItemLog | None) -> int:
        return 0

    async def write(self, texts: Sequence[str], /) -> None:
        take = self._take_change if self.holds_changes else self._take
        await in_thread(lambda: self.fates.update(filter(None, (take(json.loads(text)) for text in texts))))

    async def mirror(self, standing: ItemLog, former_urls: Iterable[str]) -> None:
        """Have a file for just those of a refreshed state's items that earn one.

        Changes alone cannot tell: a page that is gone may leave its place to an unchanged duplicate.
        """
        self.fates, self._seen, done = Counter(), set(), 0
        while done < standing.length:
            texts = await standing.read(done, min(_BATCH, standing.length - done))
            await in_thread(self._mirror, texts)
            done += len(texts)
        for url in former_urls:
            await in_thread(self._remove_unless_kept, url)

    def close(self) -> None:
        pass

    def _take_change(self, change: Any) -> Fate | None:
        match change:
            case {"change": "gone", "item": {"url": str(url)}}:
                self._remove_unless_kept(url)
            case {"change": "new" | "changed", "item": item}:
                return self._take(item)
        return None

    def _mirror(self, texts: Sequence[str]) -> None:
        for item in map(json.loads, texts):
            if isinstance(item, dict) and "content" not in item:  # not read since the folder was asked for
                self.fates["empty"] += 1
                continue
            self.fates[fate := self._take(item)] += 1
            if fate != "kept" and (url := _text(item, "url")) is not None:
                self._remove_unless_kept(url)

    def _remove_unless_kept(self, url: str) -> None:
        if _mark(url) not in self._seen:
            self._files.remove(url)

    def _take(self, item: Any) -> Fate:
        if isinstance(item, dict) and _has_failed(item):
            return "failed"
        url, content = self._page_in(item)
        if item.get("noindex") is True:
            return "noindex"
        if _has_moved(item):
            return "moved"
        if content is None:
            return "empty"
        page = Fingerprint(url, _text(item, "canonical"), _text(item, "digest") or digest_of(content))
        self.canonicals.note(page)
        # With its own URL too, as two of a spider's items must not take turns in one file.
        marks = set(map(_mark, (*page.identities(), url)))
        if not self._seen.isdisjoint(marks):
            return "duplicate"
        self._files.put(url, {key: item.get(key) for key in _FRONT_MATTER}, content)
        self._seen |= marks
        return "kept"

    def _page_in(self, item: Any) -> tuple[str, str | None]:
        match item:
            case {"url": str(url), "content": str() | None as content}:
                return url, content
            case {"url": str(url), "status": _, "redirected_from": _}:
                raise CrawlError(
                    f"cannot write to {self.name}: the state's record of {url} has no content. "
                    "Crawl with a new state, and with --content markdown or a folder as an output"
                )
        raise CrawlError(
            f"cannot write to {self.name}: an item for a folder needs a url and a content, as text"
        )


def _mark(identity: str) -> bytes:
    return hashlib.sha256(identity.encode(errors="replace")).digest()[:16]


def _has_failed(item: dict[str, Any]) -> bool:
    status = item.get("status")
    has_error = "status" in item and bool(item.get("error"))
    return has_error or (isinstance(status, int) and not 200 <= status < 300)


def _has_moved(item: dict[str, Any]) -> bool:
    """A record with content has a digest, unless its page only refreshes to another."""
    is_stub = item["content"] is not None and item.get("digest", "") is None
    return "redirected_from" in item and (is_stub or bool(item.get("location")))


def _text(item: dict[str, Any], key: str) -> str | None:
    return value if isinstance(value := item.get(key), str) else None
