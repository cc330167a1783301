"""What the pages and style sheets in a log need in order to show. It may find more than a browser would."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

from .._log import Exchange
from .links import canonical
from .trouble import is_challenge

_NAMING = re.compile(r"(data-(lazy-)?)?(src|srcset|poster)|imagesrcset|data-original|data|background")
_LOADED = re.compile(r"stylesheet|icon|preload|manifest", re.I)
_COMMENT = re.compile(r"(?s)/\*.*?\*/")
_IN_CSS = re.compile(r"""(?i)(?:url\(|@import)\s*(?:"([^"]*)|'([^']*))|url\(\s*([^)\s]*)""")
_IMAGE_SET = re.compile(r"(?i)image-set\([^;}]*")


def _in_css(text: str) -> list[str]:
    text = _COMMENT.sub("", text)
    choices = re.findall(r"""["']([^"']*)["']""", " ".join(_IMAGE_SET.findall(text)))
    return [href.replace("\\", "") for href in [*map("".join, _IN_CSS.findall(text)), *choices]]


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.hrefs: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        self.hrefs += _in_css(values.get("style", ""))
        if tag == "base":
            self.base = self.base or values.get("href", "")
        is_loaded = tag in ("use", "image", "feimage", "script") or _LOADED.search(values.get("rel", ""))
        for name, value in () if tag in ("a", "area", "frame", "iframe") else values.items():
            if name.endswith("srcset"):
                self.hrefs += re.findall(r"([^\s,](?:\S*[^\s,])?)(?:,+|[^,]*)", value)
            elif _NAMING.fullmatch(name) or (is_loaded and name in ("href", "xlink:href")):
                self.hrefs.append(value)

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "style":
            self.hrefs += _in_css(data)


def _is_sheet(exchange: Exchange) -> bool:
    return "text/css" in exchange.response_headers.get("content-type", "").lower()


def _named_in(exchange: Exchange) -> list[str]:
    if not exchange.complete or is_challenge(exchange) or not 200 <= (exchange.status or 0) < 300:
        return []
    text, reader, found = exchange.response_body.decode(errors="replace"), _Reader(), []
    if _is_sheet(exchange):
        reader.hrefs = _in_css(text)
    elif "html" in exchange.response_headers.get("content-type", "html"):
        reader.feed(text)
    for href in reader.hrefs:
        with suppress(ValueError):
            url = urljoin(urljoin(exchange.url, reader.base), href.strip())
            if href.partition("#")[0].strip() and url.startswith(("http://", "https://")):
                found.append(canonical(url))
    return found


class Requisites:
    """Owns the URLs that the `pages` need: those `named`, and `all` with where their redirects lead."""

    def __init__(self, log: Iterable[Exchange], pages: Iterable[str]) -> None:
        answers = defaultdict(list)
        for each in log:
            answers[canonical(each.url)].append(each)
        self.named = {url for page in pages for each in answers[page] for url in _named_in(each)}
        self.all: set[str] = set()
        todo = list(self.named)
        while todo:
            if (url := todo.pop()) in self.all:
                continue
            self.all.add(url)
            todo += [canonical(each.location) for each in answers[url] if each.location]
            nested = [url for each in answers[url] if _is_sheet(each) for url in _named_in(each)]
            self.named.update(nested)
            todo += nested
