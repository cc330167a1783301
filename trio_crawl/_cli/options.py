"""The options that several commands share, and the policies that they make."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._page import PARSERS
from .._policy import PURPOSES, Budget, Http, Politeness, Retry, Scope
from . import values

_MOST_AT_ONCE = 10_000
_TURNS_OFF: dict[str, Any] = {"action": "store_false", "default": None}


def add_crawling(parser: ArgumentParser) -> None:
    """All that `crawl` and `check` have in common."""
    add_verbosity(parser)
    add_pacing(parser)
    add_retries(parser)
    add_scope(parser)
    add_budgets(parser)
    add_http(parser)


def add_outputs(add: Callable[..., object]) -> None:
    meaning = "a .jsonl, .csv or .db file, or DIR/ for Markdown files (default: standard output)"
    add("-o", "--output", action="append", type=values.store, metavar="FILE", help=meaning)


def add_verbosity(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("messages").add_mutually_exclusive_group()
    group.add_argument("-q", "--quiet", action="store_true", help="say nothing but what went wrong")
    group.add_argument("-v", "--verbose", action="store_true", help="log each page, retry and skip")


def add_pacing(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("pacing").add_argument
    at_once = values.count(1, _MOST_AT_ONCE)
    add("--delay", type=values.duration, metavar="TIME", help="between requests to a host (1s)")
    add("--jitter", type=values.duration, metavar="TIME", help="add up to this to each delay (0)")
    add("--per-host", type=at_once, metavar="N", help="open requests on a host (1)")
    add("--concurrency", type=at_once, metavar="N", help="open requests in all (16)")
    add("--spacing", choices=["answer", "sent"], help="what the delay is counted from (answer)")
    meaning = "an address gets at most N times a host's rate; 0 is no limit (10)"
    add("--per-server", type=values.count(0), metavar="N", help=meaning)
    add("--bandwidth", type=values.size, metavar="SIZE", help="bytes a second from a host")
    add("--max-wait", type=values.duration, metavar="TIME", help="park a host that needs longer (10m)")
    add("--no-adaptive", dest="adaptive", **_TURNS_OFF, help="do not ease off a failing or slow host")
    add("--ignore-robots", action="store_true", help="do not read robots.txt; for sites that you run")


def add_purpose(add: Callable[..., object]) -> None:
    add("--purpose", choices=PURPOSES, help="skip what a site refuses for this use")


def add_permissions(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what sites allow").add_argument
    add_purpose(add)
    add("--ignore-nofollow", dest="nofollow", **_TURNS_OFF, help="follow links that are marked nofollow")


def add_retries(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("retries").add_argument
    add("--retries", type=values.count(0), metavar="N", help="after the first attempt (3)")
    add("--backoff", type=values.duration, metavar="TIME", help="before the first retry; it doubles (1s)")
    add("--timeout", type=values.positive_duration, metavar="TIME", help="for a whole exchange (30s)")


def add_scope(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("scope").add_argument
    add("--allow-domain", action="append", type=values.domain, metavar="DOMAIN", help="and its subdomains")
    add("--include", action="append", type=values.pattern, metavar="REGEX", help="only URLs that match")
    add("--exclude", action="append", type=values.pattern, metavar="REGEX", help="no URL that matches")
    add("--no-parent", action="store_true", help="only URLs at or below a seed's folder")
    add("--max-depth", type=values.count(0), metavar="N", help="links away from a seed")
    add("--allow-private", action="store_true", help="follow links to private addresses")


def add_budgets(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("budgets").add_argument
    add("--max-pages", type=values.count(0), metavar="N", help="stop after exactly this many pages")
    add("--max-pages-per-host", type=values.count(0), metavar="N", help="skip the rest of a host")
    add("--max-items", type=values.count(0), metavar="N", help="stop after exactly this many items")
    add("--max-errors", type=values.count(0), metavar="N", help="stop once this many pages have an error")
    add("--max-duration", type=values.duration, metavar="TIME", help="start no request after this long")
    add("--max-bytes", type=values.size, metavar="SIZE", help="of a decoded body (16MiB)")


def add_http(parser: ArgumentParser, *, pages: bool = True) -> None:
    add = parser.add_argument_group("HTTP").add_argument
    add("--user-agent", action="append", type=values.user_agent, metavar="TEXT", help="several take turns")
    add("--contact", type=values.contact, metavar="URL|EMAIL", help="tell sites whom to write to")
    add("-H", "--header", action="append", type=values.header, metavar="'NAME: VALUE'", help="send a header")
    meaning = "send one to the seeds' origins only, such as an API key"
    add("--secret-header", action="append", type=values.secret_header, metavar="'NAME: VALUE'", help=meaning)
    add("--proxy", action="append", type=values.proxy, metavar="URL", help="http(s) or socks5, used in turn")
    add("--insecure", action="store_true", help="do not verify TLS certificates")
    if pages:
        add("--no-referer", dest="referer", **_TURNS_OFF, help="do not say which page led to a link")
        add("--cache", metavar="DIR", help="keep responses here, and reuse them as HTTP allows")
        add("--render", choices=["auto", "always"], help="run scripts in Chromium; auto: only empty shells")
        add("--parser", choices=PARSERS, help="what reads links and titles (turbohtml)")


def given(arguments: Namespace, *same: str, **renamed: str) -> dict[str, Any]:
    """The options that were given, by the library's names, so that its defaults are the only ones."""
    names = {name: name for name in same} | renamed
    found = {field: getattr(arguments, option, None) for field, option in names.items()}
    return {field: value for field, value in found.items() if value is not None}


def turned_on(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The switches that were given. One that was not leaves a spider's own choice as it is."""
    return {name: True for name in names if getattr(arguments, name, False)}


def pacing_fields(arguments: Namespace) -> dict[str, Any]:
    pacing = given(arguments, "delay", "jitter", "per_host", "spacing", "max_wait")
    pacing |= given(arguments, "adaptive", "per_server", "bandwidth", "purpose", "nofollow")
    if getattr(arguments, "ignore_robots", False):
        pacing["robots"] = False
    if pacing.get("per_server") == 0:
        pacing["per_server"] = None
    return pacing


def client_options(arguments: Namespace, own: Mapping[str, Any] = {}) -> dict[str, Any]:
    """The keywords of `open_client`. Each option replaces just its field of `own`, a spider's keywords."""
    http = given(arguments, "user_agent", "timeout", "max_bytes", "max_file_bytes", "cache", proxies="proxy")
    http |= given(arguments, "contact", "referer") | _headers(arguments, own.get("http", Http()))
    http |= turned_on(arguments, "allow_private")
    if arguments.insecure:
        http["verify"] = False
    return {
        "politeness": replace(own.get("politeness", Politeness()), **pacing_fields(arguments)),
        "retry": replace(own.get("retry", Retry()), **given(arguments, "retries", "backoff")),
        "http": replace(own.get("http", Http()), **http),
        **given(arguments, "concurrency", "parser", "render"),
    }


def scope(arguments: Namespace, own: Scope | None = None) -> Scope:
    fields = given(arguments, "include", "exclude", "max_depth", domains="allow_domain")
    fields |= turned_on(arguments, "no_parent")
    return replace(own or Scope(), **fields)


def budget(arguments: Namespace, own: Budget | None = None) -> Budget:
    limits = {name: f"max_{name}" for name in ("pages", "pages_per_host", "items", "errors")}
    return replace(own or Budget(), **given(arguments, **limits, seconds="max_duration"))


def _headers(arguments: Namespace, own: Http) -> dict[str, dict[str, str]]:
    """A header replaces the spider's of that name only. One that the spider keeps secret stays so."""
    secrets = {name.lower() for name in own.secret_headers}
    typed, typed_secrets = arguments.header or [], arguments.secret_header or []
    replaced = {name.lower() for name, _ in typed + typed_secrets}

    def kept(headers: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in headers.items() if name.lower() not in replaced}

    plain = [field for field in typed if field[0].lower() not in secrets]
    hidden = [field for field in typed if field[0].lower() in secrets] + typed_secrets
    return {
        "headers": kept(own.headers) | _joined(plain),
        "secret_headers": kept(own.secret_headers) | _joined(hidden),
    }


def _joined(fields: list[tuple[str, str]]) -> dict[str, str]:
    """A header that is given twice is sent once, with both values."""
    spelling: dict[str, str] = {}
    headers: dict[str, str] = {}
    for name, value in fields:
        name = spelling.setdefault(name.lower(), name)
        separator = "; " if name.lower() == "cookie" else ", "
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers
