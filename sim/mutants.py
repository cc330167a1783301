"""Small faults, patched into a copy of the real source. Each must be caught by the rule that it names."""

from __future__ import annotations

from typing import NamedTuple


class Mutant(NamedTuple):
    rule: str
    name: str
    edits: list[tuple[str, str, str]]  # a file, a text that stands once in it, and its replacement


def mutant(rule: str, name: str, *edits: str) -> Mutant:
    return Mutant(rule, name, list(zip(edits[::3], edits[1::3], edits[2::3], strict=True)))


GATE, HOSTS, ROBOTS, SESSION = (f"_fetch/{name}.py" for name in ("gate", "hosts", "robots", "session"))
DESK, DISPATCHER, ENTRIES = (f"_engine/{name}.py" for name in ("desk", "dispatcher", "entries"))
SCHEDULER, WORKER = "_engine/scheduler.py", "_engine/worker.py"
LEDGER, TRIP = "_frontier/ledger.py", "_trip.py"

# fmt: off
MUTANTS = [
    mutant("P1", "jitter subtracts",
           HOSTS, "self.delay + self.jitter", "self.delay - self.jitter"),
    mutant("P1", "Crawl-delay replaces a larger delay",
           HOSTS, "max(self.policy.delay, seconds)", "seconds or self.policy.delay"),
    mutant("P1", "Crawl-delay ignored",
           HOSTS, "max(self.policy.delay, seconds)", "self.policy.delay"),
    mutant("P1", "spacing counted from the send",
           GATE, 'if self._host.policy.spacing == "sent":', "if True:"),
    mutant("P1", "hops unpaced",
           DESK, "        if trip.key is not None:\n", "        if trip.key is not None:\n            job.host.mark = -1e9\n"),
    mutant("P1", "robots.txt unpaced",
           ROBOTS, "        name = urls.split(url)[1]\n", "        name = urls.split(url)[1]\n        self._gate.hosts[name].mark = -1e9\n"),
    mutant("P1", "pacing keyed by origin",
           "_web/urls.py", "def hostname(", "_split = split\n\n\ndef split(url):\n    origin, host, target = _split(url)\n    return origin, host + ' ' * origin.endswith(':8443'), target\n\n\ndef hostname("),
    mutant("P1", "an idle host forgotten with its deadline",
           SCHEDULER, "            lane.since = math.inf\n", "            lane.since = math.inf\n            host.mark = -1e9\n"),
    mutant("P2", "host limiter one too large",
           HOSTS, "CapacityLimiter(policy.per_host)", "CapacityLimiter(policy.per_host + 1)"),
    mutant("P2", "global limiter one too large",
           GATE, "CapacityLimiter(concurrency)", "CapacityLimiter(concurrency + 1)"),
    mutant("P2", "slot freed at the headers",
           GATE, "        if status in (429, 503):\n", "        self._host.limiter.release_on_behalf_of(self)\n        if status in (429, 503):\n",
           GATE, "        self._mark()\n        self._host.limiter.release_on_behalf_of(self)\n        self._gate.counts", "        self._mark()\n        if self in self._host.limiter.statistics().borrowers:\n            self._host.limiter.release_on_behalf_of(self)\n        self._gate.counts"),
    mutant("P3", "pages sent while robots.txt is pending",
           ROBOTS, "        robots = self._known.get(origin)\n", "        robots = self._known.get(origin) or (Robots(1e99, 404) if origin in self._lookups else None)\n"),
    mutant("P3", "robots.txt keyed by host",
           ROBOTS, "        robots = self._known.get(origin)\n", "        robots = self._known.get(origin) or self._known.get(origin.removesuffix(':8443'))\n"),
    mutant("P3", "robots.txt never refreshed",
           ROBOTS, "LIFETIME = 24 * 60 * 60", "LIFETIME = 1e99"),
    mutant("P3", "robots.txt fetched again and again",
           ROBOTS, "LIFETIME = 24 * 60 * 60", "LIFETIME = 60"),
    mutant("P4", "redirect target unchecked",
           DISPATCHER, "        ticket.url, ticket.attempt,", "        ticket.truncate = bool(trip.chain)\n        ticket.url, ticket.attempt,",
           SESSION, "if (refusal := robots.refusal(target)) is not None:", "if (refusal := robots.refusal(target)) is not None and not ticket.truncate:"),
    mutant("P4", "checked only when queued",
           DESK, "        if self._closed:\n            return self.give_back(job)\n", "        if self._closed:\n            return self.give_back(job)\n        self._session.__dict__.setdefault('barred', {})[origin + target] = self._session.is_refused(origin, job.host, target, True, now)\n",
           SESSION, "if (refusal := robots.refusal(target)) is not None:", "if (refusal := robots.refusal(target)) is not None and self.barred.get(request.url, True):"),
    mutant("P5", "5xx read as allow",
           ROBOTS, "if result.status not in _UNREACHABLE:", "if result.status != 429:"),
    mutant("P5", "no answer read as allow",
           ROBOTS, 'elif result.kind == "redirect":', "elif True:"),
    mutant("P6", "pause applies to the URL only",
           GATE, "host.pause(now, seconds)", "0.0",
           WORKER, "step.trip, step.wait)", "step.trip, step.wait + 300)"),
    mutant("P6", "pause capped by max_backoff",
           GATE, "host.pause(now, seconds)", "host.pause(now, min(seconds, gate.retry.max_backoff))"),
    mutant("P6", "dates ignored",
           GATE, "seconds = retry_after(headers, wall) or", "seconds = ('GMT' not in headers.get('retry-after', '') and retry_after(headers, wall)) or"),
    mutant("P6", "a shorter pause overwrites",
           HOSTS, "self.paused_until = max(self.paused_until, now + seconds)", "self.paused_until = now + seconds"),
    mutant("P7", "a bare 429 pauses nothing",
           GATE, "or backoff(gate.retry, self._ticket.attempt, gate.random)", "or 0.0"),
    mutant("P8", "one retry too many",
           TRIP, "trip.retries < retry.retries", "trip.retries <= retry.retries"),
    mutant("P8", "404 retried",
           TRIP, "result.status in retry.statuses", "result.status in {404, *retry.statuses}"),
    mutant("P8", "backoff does not grow",
           TRIP, "2.0 ** min(number - 1, 200)", "1"),
    mutant("P9", "domain matched by bare suffix",
           "_engine/scope.py", 'f".{domain}" for domain', "domain for domain"),
    mutant("P9", "depth off by one",
           LEDGER, "entry.depth > self._max_depth", "entry.depth > self._max_depth + 1"),
    mutant("P9", "nofollow ignored",
           WORKER, "output.nofollow if ending.job.host.policy.nofollow else []", "[]"),
    mutant("P10", "credentials follow a redirect",
           "_fetch/trust.py", "(ticket.credentials and origin in self._origins)", "(origin in self._origins or '/r' in ticket.url)"),
    mutant("P11", "the guard checks names only",
           "_fetch/trust.py", "if not is_private(address)]", "if not is_private(host)]"),
    mutant("P12", "middleware's own requests skip the line",
           SESSION, "            request = replace(request, url=urls.bare(url))\n", "            request = replace(request, url=urls.bare(url))\n            self.hosts[urls.split(request.url)[1]].mark = -1e9\n"),
    mutant("S1", "fragment kept in identity",
           ENTRIES, "return self._entry(urls.bare(url), request, 0, Source(kind))", "return self._entry(url, request, 0, Source(kind))"),
    mutant("S1", "tracking parameters kept in identity",
           ENTRIES, "frozenset(scope.strip_params)", "frozenset()"),
    mutant("S1", "chains that meet do not take turns",
           DESK, "if len(self._at_hop[trip.key]) > 1:", "if False:",
           DESK, "for job in self._at_hop.pop(at)[1:]:", "for job in self._at_hop.pop(at, [])[:0]:"),
    mutant("S2", "a skip not counted",
           LEDGER, "self.states[state] += 1", "self.states[state] += state != OUT_OF_SCOPE"),
    mutant("S3", "budget checked after the fetch",
           LEDGER, "limit = self._terms.max_pages", "limit = None"),
    mutant("S3", "item budget overshoots",
           LEDGER, "min(self.logged_items, allowed)", "self.logged_items"),
    mutant("S4", "unbounded item channel",
           "_engine/outlets.py", "return self.behind > 0 and", "return False and"),
    mutant("S5", "cancellation swallowed",
           "_tasks.py", "        lone = errors[0]\n", "        lone = errors[0]\n        if isinstance(lone, trio.Cancelled):\n            return\n"),
    mutant("S6", "a callback's exception escapes",
           "_engine/readers.py", "        except Exception as error:\n            blamed", "        except FetchError as error:\n            blamed"),
    mutant("S9", "iteration over a set",
           ENTRIES, "        for url in links:\n            if recent", "        for url in set(links):\n            if recent"),
    mutant("L1", "first depth wins",
           LEDGER, "or entry.depth <= depth or", "or True or"),
    mutant("L2", "ends while a retry waits",
           SCHEDULER, " and all(job.host.parked_until > now for _, _, job in self._retries)", ""),
    mutant("L3", "worker sleeps through backoff",
           WORKER, "self._desk.retry(job, step.trip, step.wait)", "await trio.sleep(step.wait)\n                self._desk.retry(job, step.trip, 0)"),
    mutant("L3", "a lost wake-up",
           DISPATCHER, "trio.current_time())\n            self.bell.ring()", "trio.current_time())"),
    mutant("L4", "one queue for all hosts",
           SCHEDULER, "(max(host.due, min(turn, now)), next", "(host.due if host.due > now else -1 / (1 + list(self._lanes).index(host.name)), next"),
    mutant("L5", "delay doubled",
           HOSTS, "self.mark + self.delay + self.jitter", "self.mark + 2 * self.delay + self.jitter"),
]
# fmt: on
