"""Which item is which from round to round, and when it counts as changed."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..._api.spider import Spider
from ..._frontier.history import BY_VALUE, Yield, split_change
from ..._frontier.protocol import BETWEEN_IDENTITIES
from ..._frontier.states import is_skip
from ..._model import Headers
from ..._page import Page, is_html
from ..._part import part
from ..._stores.items import identity_text
from ..._stores.unique import digest_of
from ..._web import mime
from ..._web.signatures import is_signed, without_signature
from ..commit.cursors import Item
from .basis import digest

if TYPE_CHECKING:
    from ..._stores.item_type import ItemType

BY_URL, _BY_SPIDER = "url ", "id "  # how an identity begins, which is stored

# The keys of a record that tell how and when its page was fetched, and not what it says.
_CIRCUMSTANCES = frozenset(
    {"url", "depth", "seed", "referrer", "redirected_from", "content_type"}
    | {"headers", "bytes", "seconds", "fetched_at"}
)


def is_text(headers: Headers) -> bool:
    kind = mime.media_type(headers) or ""
    return kind.startswith("text/") or kind.endswith(("json", "javascript", "/xml", "+xml"))


@part
class Items:
    """Gives items their identities and digests. It is the frontier's `Comparer`, and holds no state."""

    are_records: bool
    _spider: Spider | None
    _item_type: ItemType | None
    _key: Callable[[str], str]

    def yielded(self, item: Item, key: str, page: Page | None) -> Yield:
        """`key` is that of the page's URL."""
        assert item.text is not None
        if not self.are_records:
            return _of_a_spider(item.text, item.identity)
        record = item.value
        said = self._said(record)
        has_text = record.get("content") is not None or any(map(record.get, ("fields", "digest", "file")))
        compared = digest(identity_text([said, None if has_text or page is None else _main_text(page)]))
        marks = item.identity.split(BETWEEN_IDENTITIES) if item.identity else []
        return Yield(self._identity(record, key), compared, item.text, *marks)

    def _identity(self, record: dict[str, Any], key: str) -> str:
        """As in a file's name, the link that led to a signed URL takes the signature's place."""
        if record.get("redirected_from") and is_signed(url := record["url"]):
            key = f"{without_signature(self._key(url))} {self._key(record['redirected_from'][0])}"
        return BY_URL + key

    def _said(self, record: dict[str, Any]) -> dict[str, Any]:
        """What is compared of it. A redirect's target may have a new signature or session each time."""
        said = {name: None if name in _CIRCUMSTANCES else value for name, value in record.items()}
        if location := record.get("location"):
            said["location"] = without_signature(self._key(location))
        return said

    def inherit(self, item: str, identity: str | None, state_of: Callable[[str], str | None]) -> Yield | None:
        if not self.are_records:
            return _of_a_spider(item, identity or self._identity_now(item))
        match record := json.loads(item):
            case {"url": str(url), "status": int(status), "error": None, "location": location}:
                if status < 400 and (location is None or is_skip(state_of(self._key(location)))):
                    return Yield(self._identity(record, self._key(url)), None, item)
                return None
            case {"url": _, "status": _, "error": _}:
                return None
        return _of_a_spider(item, None)  # `extract` made it

    def is_like(self, old: str, new: str) -> bool:
        """As far as the old record can tell."""
        before, now = self._said(json.loads(old)), self._said(json.loads(new))
        if "fields" in before and "fields" in now:
            shared = before["fields"].keys() & now["fields"].keys()
            if any(before["fields"][name] != now["fields"][name] for name in shared):
                return False
        shared = (before.keys() & now.keys()) - {"fields"}
        return all(before[name] == now[name] for name in shared)

    def _identity_now(self, item: str) -> str | None:
        """A spider that wants its own class cannot tell from JSON. The item is then matched by value."""
        with suppress(Exception):
            value = json.loads(item) if self._item_type is None else self._item_type.load(item)
            if self._spider is not None and (identity := self._spider.item_identity(value)) is not None:
                return identity_text(identity)
        return None


@part
class TypedChanges:
    """Makes a `Change` again from its JSON, with an item of the spider's type."""

    _item_type: ItemType

    @property
    def name(self) -> str:
        return self._item_type.name

    def load(self, text: str) -> dict[str, Any]:
        change, item = split_change(text)
        return {"change": change, "item": self._item_type.load(item)}


def _of_a_spider(text: str, identity: str | None) -> Yield:
    compared = digest(identity_text(json.loads(text)))
    return Yield(BY_VALUE + compared if identity is None else _BY_SPIDER + identity, compared, text)


def _main_text(page: Page) -> str | None:
    """Of a file that is not read, only the length is known."""
    if is_html(page):
        return digest_of(page.main().text() or "")
    is_read = is_text(page.headers) and page.body
    return digest_of(page.html) if is_read else page.headers.get("content-length")
