"""Faults that leave work undone or waiting."""

from .planting import DISPATCHER, HEALTH, HOST, LEDGER, SCHEDULER, WORKER, mutant

# fmt: off
MUTANTS = [
    mutant("L1", "first depth wins",
           (LEDGER, "Ledger._lower", "entry.depth <= depth", "True")),
    mutant("L2", "ends while a retry waits",
           (SCHEDULER, "Scheduler.is_idle", "job.host.parked_until > now", "True")),
    mutant("L2", "a hung callback outlives the time budget",
           (DISPATCHER, "Dispatcher.abandon_late_jobs", "self.abandon_jobs()", "pass")),
    mutant("L2", "a slow callback gets no time after the budget",
           (DISPATCHER, "Dispatcher.abandon_late_jobs", "trio.sleep(timeout)", "trio.sleep(0)")),
    mutant("L2", "a hung setup outlives the time budget",
           ("_engine/engine.py", "Engine._stop_at", "self._setup_scope.cancel()", "pass")),
    mutant("L3", "worker sleeps through backoff",
           (WORKER, "Worker._take_step", "self._jobs.retry(job, step.attempt, step.wait)", "return step"),
           (WORKER, "Worker.handle", "await handler.end(job, first, outcome)", "if not isinstance(outcome, Again): ...\nelse: await trio.sleep(outcome.wait); self._jobs.retry(job, outcome.attempt, 0)")),
    mutant("L3", "a lost wake-up",
           (DISPATCHER, "Dispatcher.host_changed", "self._wakeup.wake()", "pass")),
    mutant("L3", "a server's line is not called on",
           (SCHEDULER, "Scheduler.consider", "self._lines.look_again(host.server, now)", "self._lines.look_again(host.server, now + 1)")),
    mutant("L3", "the pace does not return after an outage",
           (HEALTH, "health_after", "return HEALTHY", "return health if health.is_eased and not ending.is_probe else HEALTHY")),
    mutant("L4", "one queue for all hosts",
           (SCHEDULER, "Scheduler.consider", "max(host.due, min(turn, now))", "host.due if host.due > now else -1 / (1 + list(self._lanes).index(host.name))")),
    mutant("L5", "delay doubled",
           (HOST, "Host.due", "self.delay", "2 * ...")),
    mutant("L6", "failing hosts take every slot",
           (DISPATCHER, "Dispatcher._dispatch", "scheduler.has_healthy_work()", "False")),
    mutant("L6", "look-ups of robots.txt are not held to the share",
           (HOST, "Host.is_failing", "self.policy.adaptive", "... and self.has_answered")),
]
# fmt: on
