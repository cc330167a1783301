"""Faults with proxies, agents and the cache."""

from .planting import HOSTS, HTTP, LOOKUP, SESSION, mutant

# fmt: off
MUTANTS = [
    mutant("D1", "a revalidation leaves no mark",
           (HOSTS, "Hosts.set_gap", "host.mark = now", "if exchange.status != 304: ...")),
    mutant("D1", "the next agent starts with no delay",
           ("_fetch/net/http.py", "HttpNetwork._exchange", "exchange.answer(status, headers)", "...; exchange.observers[0]._hosts[exchange.host].mark -= 1e9 * (len(self._agents) > 1)")),
    mutant("D2", "a fresh page revalidated",
           ("_web/caching.py", "Stored.satisfies", "return left > 0", "return False")),
    mutant("D3", "a hit skips robots.txt",
           (SESSION, "Session._fetch_politely", "await self.robots.permit(request, origin, host, target, context)", "(lambda: True) if self._cache and self._cache._files.read(request.url, lambda *_: True) else ...")),
    mutant("D4", "no other proxy is tried",
           ("_fetch/net/proxies.py", "ProxyRoute.send", "is_last or self._was_sent", "True")),
    mutant("D5", "a proxy's refusal is believed",
           (LOOKUP, "Lookup.run", "result.status in _A_PROXY_MAY_SAY", "False")),
    mutant("D5", "a proxy that could not be asked is used",
           (HTTP, "HttpNetwork.keep_to_proxies", "proxies is not None", "False")),
    mutant("D5", "a refused page is tried by the next agent",
           (HTTP, "HttpNetwork.exchange", "refused.agent", "next(self._agent_turns)")),
    mutant("D4", "a dead proxy costs the page a retry, and is not named",
           ("_fetch/net/proxies.py", "ProxyRoute.send", "self._set_aside(member, str(error))", "raise ConnectionError('no connection') from None")),
]
# fmt: on
