"""Faults that only a crash, another worker or middleware shows."""

from .planting import HOSTS, JOBS, LUA, SESSION, mutant

# fmt: off
MUTANTS = [
    mutant("P12", "pause lost on resume",
           (HOSTS, "Hosts._restore", "state.paused_until", "0.0")),
    mutant("P12", "no wait after resume",
           (HOSTS, "Hosts.resume", "self._first_mark = now", "self._first_mark = now - 1e4")),
    mutant("P12", "Crawl-delay lost on resume",
           (HOSTS, "Hosts._restore", "host.state = state", "...; state.crawl_delays = {}")),
    mutant("P12", "a pause waits for the next commit",
           (HOSTS, "Hosts._save_deadline", "True", "self.must_save")),
    mutant("P12-workers", "a lease taken over without waiting",
           (HOSTS, "Hosts.take_over", "may_be_recent", "False")),
    mutant("P12-workers", "a pause lost in a takeover",
           (LUA, "save_hosts", "pause > 0", "false")),
    mutant("P12-workers", "a borrowed host is used at once",
           (HOSTS, "Hosts.__getitem__", "not self._is_shared", "True")),
    mutant("P12-middleware", "middleware's own requests skip the line",
           (SESSION, "Session._fetch_politely", "host = self.hosts[name]", "...\nif request.url != context.attempt.url: host.mark = -1e9")),
    mutant("P12", "a page's retries are not committed",
           (JOBS, "Jobs.retry", "Move(job.entry.key, job.host.name, job.attempt, release=False)", "Move(job.entry.key, job.host.name, job.attempt._replace(retries=0), release=False)")),
    mutant("P12", "a backoff is lost on resume",
           (JOBS, "Jobs._admit", "attempt.not_before", "0.0")),
]
# fmt: on
