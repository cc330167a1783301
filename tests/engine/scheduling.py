"""What the scheduler's tests play the dispatcher and the frontier with."""

import itertools
from dataclasses import dataclass, field

from trio_crawl import Politeness
from trio_crawl._attempt import Attempt
from trio_crawl._engine.schedule.job import Job
from trio_crawl._engine.schedule.scheduler import Scheduler
from trio_crawl._fetch.host import Host
from trio_crawl._frontier.protocol import Entry, Source

ORDER = itertools.count()


@dataclass
class Frontier:
    """A `JobSource` that notes what it is told. A job's `target` is its name."""

    asked: list = field(default_factory=list)
    given_back: list = field(default_factory=list)
    idle: list = field(default_factory=list)
    refused: set = field(default_factory=set)
    obstacles: dict = field(default_factory=dict)

    def ask(self, host, count):
        self.asked.append((host, count))

    def needs_no_exchange(self, job, now):
        return job.target in self.refused

    def note_idle(self, host):
        self.idle.append(host.name)

    def obstacle_to(self, host, now):
        obstacle = self.obstacles.get(host.name)
        return obstacle if obstacle and obstacle.until > now else None

    def give_back(self, job):
        self.given_back.append(job.target)


def build(concurrency=4, window=100, spare_pages=None):
    scheduler = Scheduler(frontier := Frontier(), concurrency, window)
    scheduler.note_spare_pages(spare_pages)
    return scheduler, frontier


def host(name="a", due=0, per_host=1):
    return Host(name, Politeness(delay=0, per_host=per_host), delay=0, mark=due)


def job(host, name, priority=0, started=False):
    url = f"https://{host.name}/{name}"
    entry = Entry(url, url, host.name, 0, Source(priority=priority), order=next(ORDER))
    return Job(entry, Attempt(url, retries=1) if started else None, 0, host, f"https://{host.name}", name)


def add(scheduler, host, *names, now=0):
    for name in names:
        scheduler.add(job(host, name), now)


def park(scheduler, host, until):
    host.parked_until = host.paused_until = until
    scheduler.consider(host, 0)


def instant(scheduler, now):
    return [job.target for job in iter(lambda: scheduler.take_instant(now), None)]


def starts(scheduler, now):
    """The jobs that start now. Each keeps its place on its host."""
    assert instant(scheduler, now) == []
    names = []
    while job := scheduler.take(now):
        names.append(job.target)
        job.host.reserved += 1
        scheduler.consider(job.host, now)
    return names
