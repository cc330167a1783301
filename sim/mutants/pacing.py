"""Faults in delays, limits and pauses."""

from .planting import HOST, HOSTS, JOBS, LOOKUP, PACE, PACER, SCHEDULER, SLOTS, WORKER, mutant

# fmt: off
MUTANTS = [
    mutant("P1", "jitter subtracts",
           (HOST, "Host.due", "self.jitter", "-self.jitter")),
    mutant("P1", "Crawl-delay replaces a larger delay",
           (PACE, "set_delay", "max(host.policy.delay, asked)", "asked or host.policy.delay")),
    mutant("P1", "Crawl-delay ignored",
           (PACE, "set_delay", "max(host.policy.delay, asked)", "host.policy.delay")),
    mutant("P1", "spacing counted from the send",
           (PACER, "Pacer.sent", "host.policy.spacing == 'sent'", "True")),
    mutant("P1", "hops unpaced",
           (JOBS, "Jobs._admit", "self._at_hop.setdefault(attempt.key, []).append(job)", "...; job.host.mark = -1e9")),
    mutant("P1", "robots.txt unpaced",
           (LOOKUP, "Lookup._exchange", "host = self._hosts[name]", "...; host.mark = -1e9")),
    mutant("P1", "pacing keyed by origin",
           ("_web/urls.py", "split", "host.removesuffix('.') or host", "... + 'x' * url[:path].endswith(':8443')")),
    mutant("P1", "an idle host forgotten with its deadline",
           (SCHEDULER, "Scheduler.consider", "lane.since = math.inf", "...; host.mark = -1e9")),
    mutant("P2", "host limit one too large",
           (HOST, "Host.room", "self.policy.per_host", "... + 1")),
    mutant("P2", "global limit one too large",
           (SLOTS, "Slots.__init__", "self._all = trio.CapacityLimiter(concurrency)", "self._all = trio.CapacityLimiter(concurrency + 1)")),
    mutant("P2", "slot freed at the headers",
           (HOSTS, "Hosts.set_gap", "host.open -= 1", "host.open -= exchange.status is None"),
           (PACER, "Pacer.answered", "self._hosts.set_gap(host, exchange, now)", "...; host.open -= 1")),
    mutant("P6", "pause applies to the URL only",
           (HOSTS, "Hosts._heed_headers", "pace.pause(host, now, seconds, is_quota=seconds == quota)", "0.0"),
           (WORKER, "Worker._take_step", "step.wait", "... + 300")),
    mutant("P6", "pause capped by max_backoff",
           (HOSTS, "Hosts._heed_headers", "max(quota, asked)", "min(..., self._retry.max_backoff)")),
    mutant("P6", "dates ignored",
           ("_web/headers.py", "wait_until", "date - now", "None")),
    mutant("P6", "a shorter pause overwrites",
           (PACE, "pause", "max(host.paused_until, now + seconds)", "now + seconds")),
    mutant("P7", "a bare 429 pauses nothing",
           (HOSTS, "Hosts._heed_headers", "backoff(self._retry, exchange.tries, self._random)", "0.0")),
]
# fmt: on
