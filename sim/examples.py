"""Runs the real engine on an example's web, and compares the servers' log with the example's."""

from __future__ import annotations

import difflib
import json
import logging
import math
import re
import shutil
import socket
import ssl
import tempfile
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import httpx
import trio

from trio_crawl import Budget, CrawlError, Http, Politeness, Request, Retry, Scope, Spider
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl._fetch.net.errors import ProxyDown
from trio_crawl._frontier.redis import RedisFrontier, read_items
from trio_crawl.testing import Exchange, Reply, Violation, Web
from trio_crawl.testing._clockwork import run_seeded
from trio_crawl.testing._sentences import sentence
from trio_crawl.testing._simulate import FOR_EVER, fake_wall_clock

from .cluster import Link
from .crashes import MortalTransport
from .notation import HOME, BadExample, Example, read, whole
from .redis import Server
from .stand_ins import Browser, ExampleSpider, UnluckyLink, also_fetching
from .wire import Line, Wire

_MOST_REQUESTS = 100  # so that a crawl that never ends gives a wrong log
_POLICIES = {"politeness": Politeness, "retry": Retry, "scope": Scope, "budget": Budget, "http": Http}


def example(rule: str, text: str) -> Callable[[], None]:
    """A test that raises the rule's `Violation` unless the text's web gives the text's log."""

    def test() -> None:
        written = read(text)
        if (log := log_of(written)) != written.log:
            lines = [line for line in difflib.ndiff(written.log, log) if not line.startswith("?")]
            heading = [f"{rule}: {sentence(rule)}", "The example says (-), but the servers saw (+):"]
            raise Violation("\n".join(heading + lines), rule)

    test.is_example = True
    return test


class _OldestFirst(Random):
    """Breaks ties between tasks by their age. A shuffle would swap them at any change to the checkpoints."""

    def shuffle(self, tasks: list) -> None:
        tasks.reverse()  # Trio has sorted them by age, and runs the last one first


def log_of(written: Example) -> list[str]:
    logging.disable(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as folder:
            stage = _Stage(written, Path(folder))
            run_seeded(stage.play, _OldestFirst())
    finally:
        logging.disable(logging.NOTSET)
    seen = stage.web.log

    def place(exchange: Exchange) -> tuple[float, str, int, str]:
        """Within an instant, only the order of a host's requests that did not overlap means anything."""
        ended = sum(each.host == exchange.host and each.ended_step < exchange.sent_step for each in seen)
        return round(exchange.arrived, 2), exchange.host, ended, exchange.url

    log = sorted(seen, key=place)
    opened = {use.exchange.sent_step: id(line) for line in stage.lines for use in line.uses}
    order = list(dict.fromkeys(opened.get(each.sent_step) for each in log))  # as the log first shows them
    shown = written.lists["show"]
    return [_line(each, shown, order.index(opened.get(each.sent_step)) + 1) for each in log] + stage.endings


def _time(seconds: float) -> str:
    return f"{round(seconds, 2):.10g} s"


def _line(exchange: Exchange, shown: list[str], connection: int) -> str:
    words = [_time(exchange.arrived), exchange.method, _short(exchange.url), str(exchange.status or "-")]
    for name in shown:
        if name == "worker":
            words.append(f"from worker {exchange.process + 1}")
        elif name == "proxy":
            words.append(f"via {httpx.URL(exchange.proxy).host}")
        elif name == "address":
            words.append(f"at {exchange.address}")
        elif name == "ends":
            words.append(f"until {_time(exchange.ended)}")
        elif name == "connections":
            words.append(f"on connection {connection}")
        elif name in exchange.headers:
            words.append(f"{name}: {exchange.headers[name]}")
    return " ".join(words)


def _short(url: str) -> str:
    return url.removeprefix(HOME) if url.startswith(f"{HOME}/") else url


def _options(settings: dict[str, Any], host_settings: dict[str, dict[str, Any]]) -> CrawlOptions:
    """Each setting goes to the policy that has a field of its name."""
    left, policies = dict(settings), {}
    if host_settings:
        left["hosts"] = {name: _options(own, {}).politeness for name, own in host_settings.items()}
    for keyword, policy in _POLICIES.items():
        if own := {each.name: left.pop(each.name) for each in fields(policy) if each.name in left}:
            policies[keyword] = policy(**own)
    if unknown := set(left) - {each.name for each in fields(CrawlOptions)}:
        raise BadExample(f"there is no setting {min(unknown)}")
    return CrawlOptions(**policies, **left, wall_clock=fake_wall_clock, random_seed=0)


class _Web(Web):
    """What has no route is an empty page, or a missing robots.txt. A proxy with a route answers by itself."""

    def __init__(self, written: Example) -> None:
        super().__init__(written.routes, dns=written.dns)
        self._written = written.routes
        self._uncertified = {whole(url) for url in written.lists["bad certificate at"]}
        self.watchdog = trio.CancelScope(deadline=FOR_EVER)
        self.has_dns = True

    def _addresses(self, name: str) -> list[str]:
        if not self.has_dns:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return super()._addresses(name)

    def _own_reply(self, request: httpx.Request) -> Reply | None:
        proxy = request.extensions.get("proxy")
        return proxy and self._written.get(f"http://{proxy.host}/", [None])[0]

    def _latency_of(self, request: httpx.Request):
        if (reply := self._own_reply(request)) and reply.fault:
            raise ProxyDown("the proxy is dead")
        if str(request.url) in self._uncertified:
            raise httpx.ConnectError("no handshake") from ssl.SSLError("a bad certificate")
        return super()._latency_of(request)

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        if len(self._exchanges) > _MOST_REQUESTS:
            self.watchdog.cancel()
        if reply := self._own_reply(request):
            return reply
        if exchange.url in self._written:
            return super()._reply(request, exchange)
        if request.url.path == "/robots.txt":
            return Reply(status=404)
        has_route = any(url.endswith("*") and exchange.url.startswith(url[:-1]) for url in self._written)
        return super()._reply(request, exchange) if has_route else Reply()


class _Bug(Exception):
    """In the user's code."""


class _Stage:
    """The processes of one example, and what befalls them."""

    def __init__(self, written: Example, folder: Path) -> None:
        self.web, self.endings = _Web(written), list[str]()
        self.lines: list[Line] = []
        self._written, self._folder = written, folder
        settings = dict(written.settings)
        self._sizes = {name: settings.pop(name) for name in ("window", "buffer") if name in settings}
        self._rounds = {name: settings.pop(name) for name in ("refresh", "trust_lastmod") if name in settings}
        self._has_spider = settings.pop("spider", False) or "setup" in written.lists["hang on"]
        settings["middleware"] = [also_fetching(whole(url)) for url in written.lists["middleware fetches"]]
        if settings.get("cache"):
            settings["cache"] = folder / "cache"
        if settings.get("downloads"):
            settings["downloads"] = folder / "files"
        self._options = _options(settings, written.host_settings)
        self._is_wired = "connections" in written.lists["show"]
        if self._is_wired and self._options.http.proxies:
            raise BadExample("connections cannot be shown with proxies")
        events = {event for _, event in written.events}
        self._has_state = "kill and resume" in events or bool(self._rounds)
        self._redis = Server() if "start a second worker" in events or "lease" in settings else None
        self._processes: list[tuple[MortalTransport, trio.CancelScope]] = []
        self._links: list[UnluckyLink] = []
        self._mishaps = dict(written.mishaps)

    async def play(self) -> None:
        with self.web.watchdog:
            async with trio.open_nursery() as nursery:
                self._start(nursery)
                for time, event in self._written.events:
                    await trio.sleep_until(time)
                    self._befall(event, nursery)
        if self._redis and "items" in self._written.lists["show"]:
            log = await read_items(Link(self._redis, Random(0)))
            urls = [json.loads(text)["url"] for text in await log.read(0, log.length)]
            self.endings.append(" ".join(["items:", *urls]))

    def _befall(self, event: str, nursery: trio.Nursery) -> None:
        transport, scope = self._processes[-1]
        if event == "cancel":
            scope.cancel()
        elif event == "cut the first off from Redis":
            self._links[0].cut()
        elif event.startswith("DNS"):
            self.web.has_dns = event == "DNS recovers"
        else:
            if self._has_state:  # the heir gets the disk as it is, with no clean-up
                old, new = (self._folder / str(transport.process + n) for n in (0, 1))
                shutil.copytree(old, new, ignore=shutil.ignore_patterns("*-shm"))
            if event == "kill and resume":
                transport.die()
                scope.cancel()
            self._start(nursery)

    def _start(self, nursery: trio.Nursery) -> None:
        self._processes.append((MortalTransport(self.web, len(self._processes)), trio.CancelScope()))
        nursery.start_soon(self._crawl, *self._processes[-1])

    async def _crawl(self, transport: MortalTransport, scope: trio.CancelScope) -> None:
        lists, items, browser = self._written.lists, [], Browser()
        options = replace(
            self._options, http=replace(self._options.http, transport=transport), extract=self._extract
        )
        if self._has_state:
            (folder := self._folder / str(transport.process)).mkdir(exist_ok=True)
            options = replace(options, state=folder / "state", stores=[folder / "items.jsonl"])
        if self._rounds:
            options = replace(options, extract=None, **self._rounds)
        opener = partial(self._open_shared, scope) if self._redis else None
        internals = Internals(transport.resolve, browser, open_frontier=opener, **self._sizes)
        target: list[str | Request] | Spider = [*map(whole, lists["crawl"]), *self._written.requests]
        if self._has_spider:
            target = ExampleSpider(target, self._extract, hangs_in_setup="setup" in lists["hang on"])
            options = replace(options, extract=None)
        open_crawl = Wire(transport, 0, self.lines, is_plain=True).open_crawl if self._is_wired else open_with
        try:
            with scope:
                async with open_crawl(target, options, internals) as crawl:
                    async for item in crawl:
                        items.append(url := item.get("url"))
                        if url in lists["stop reading after"]:
                            await trio.sleep_forever()
        except (_Bug, CrawlError) as error:
            self.endings.append(f"{_time(trio.current_time())} the crawl raised {error!r}")
            return
        if transport.is_dead or self._redis:  # which worker notices the end first means nothing
            return
        if scope.cancel_called and not scope.cancelled_caught:
            self.endings.append("the cancellation was swallowed")
        report = crawl.report
        counts = f"{report.pages} fetched, {sum(report.errors.values())} failed, {report.pending} pending"
        self.endings.append(f"{_time(trio.current_time())} {report.stop_reason}: {counts}")
        if "skipped" in lists["show"]:
            reasons = (f"{reason}={count}" for reason, count in sorted(report.skipped.items()))
            self.endings.append(" ".join(["skipped:", *reasons]))
        if "items" in lists["show"]:
            if self._has_state:
                items = re.findall(r'"url": ?"([^"]*)"', options.stores[0].read_text())
            self.endings.append(" ".join(["items:", *items]))
        if "changes" in lists["show"]:
            changes = map(json.loads, options.stores[0].read_text().splitlines())
            told = sorted(f"{_short(each['item']['url'])} {each['change']}" for each in changes)
            self.endings.append(f"changes: {', '.join(told) or 'none'}")
        if self._is_wired:
            self.endings.append(
                f"connections left open: {sum(line.closed == math.inf for line in self.lines)}"
            )
        if options.render:
            self.endings.append(f"the browser is {'running' if browser.is_running else 'closed'}")

    async def _extract(self, page) -> dict[str, str]:
        if _short(page.url) in self._written.lists["hang on"]:
            await trio.sleep_forever()
        if _short(page.url) in self._written.lists["block on"]:
            trio.lowlevel.current_clock().jump(1.5 * self._options.lease)
        if _short(page.url) in self._written.lists["raise on"]:
            raise _Bug
        return {"url": _short(page.url)}

    @asynccontextmanager
    async def _open_shared(self, scope: trio.CancelScope, config):
        link = UnluckyLink(
            self._redis, Random(0), mishaps=self._mishaps, lease_seconds=self._options.lease, worker=scope
        )
        self._links.append(link)
        frontier = RedisFrontier(link, config, f"worker{len(self._links)}")
        await frontier.open()
        yield frontier
