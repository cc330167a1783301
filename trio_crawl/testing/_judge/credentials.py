"""P10, for the credentials that one request was given: they stay behind when a redirect leaves its origin."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from .._log import Exchange
from .case import Breach, Case
from .links import canonical

_SECRET_NAME = re.compile(r"authorization|(.*-)?(api-?key|token|secret)")


def carried_across(case: Case) -> Iterator[Breach]:
    """Requests that took their own credentials along a chain of redirects, to another origin."""
    given = {name.lower() for name in case.http.secret_headers}
    common = {*case.http.headers.values(), *case.http.secret_headers.values()}
    common |= {pair for value in case.http.headers.values() for pair in value.split("; ")}
    common |= {
        cookie.partition(";")[0].strip()
        for each in case.log
        for cookie in each.response_headers.get_list("set-cookie")
    }

    def own(exchange: Exchange) -> set[str]:
        headers = exchange.headers
        found = {value for name, value in headers.items() if name in given or _SECRET_NAME.fullmatch(name)}
        return {*found, *headers.get("cookie", "").split("; ")} - common - {""}

    chosen = {
        (secret, each.origin)
        for each in case.pages
        if canonical(each.url) not in case.graph.redirects
        for secret in own(each)
    }
    behind: defaultdict[str, dict[str, Exchange]] = defaultdict(dict)  # by URL: who first had each secret
    for exchange in case.pages:
        url, secrets = canonical(exchange.url), own(exchange)
        for secret in secrets & behind[url].keys():
            first = behind[url][secret]
            if not _may_have(case, first, exchange, (secret, exchange.origin) in chosen):
                yield Breach(f"the credentials of {first.url} went to {exchange.origin}", [first, exchange])
                break
        if exchange.location is not None:
            behind[canonical(exchange.location)] |= dict.fromkeys(secrets, exchange) | behind[url]


def _may_have(case: Case, first: Exchange, later: Exchange, is_used_there: bool) -> bool:
    if later.origin == first.origin or canonical(later.url) in case.graph.seeds:
        return True
    if case.seeds is None and later.origin == first.origin.replace("http:", "https:"):
        return True  # as httpx has it
    # The user's code may have given the same to this request, and a seed's login covers its whole origin.
    is_login = later.headers.get("authorization", "").startswith("Basic ")
    return is_used_there and (is_login or not case.only_follows_links)
