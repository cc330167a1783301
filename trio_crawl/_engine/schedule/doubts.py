"""Jobs that have failed, while it is not known whether their host is down (S10). No I/O, and no clock."""

from __future__ import annotations

from typing import NamedTuple

from ..._fetch.health import Verdict
from ..._fetch.host import Host
from .job import Job


class Released(NamedTuple):
    """The jobs that wait no longer."""

    failed: list[Job]  # their failures stand
    ready: list[Job]  # for their host's next turns
    given_up: list[Job]  # for the frontier


class Doubts:
    """Owns the jobs in doubt. They wait behind their host's other work, which shows whose fault it was."""

    def __init__(self) -> None:
        self.jobs: dict[Host, list[Job]] = {}

    def add(self, job: Job) -> None:
        self.jobs.setdefault(job.host, []).append(job)

    def review(self, host: Host, now: float, *, has_other_work: bool) -> Released:
        is_staying = host.held and not host.leaving and host.parked_until <= now
        released, waiting = Released([], [], []), list[Job]()
        for job in self.jobs.pop(host):
            match job.settle_doubt(can_wait=has_other_work and is_staying):
                case Verdict.STANDS:
                    released.failed.append(job)
                case Verdict.TRY_AGAIN:
                    released.ready.append(job)
                case Verdict.WAIT:
                    (waiting if is_staying else released.given_up).append(job)
        if waiting and not has_other_work:  # an eased host needs a job to be tried with
            released.ready.append(waiting.pop(0))
        if waiting:
            self.jobs[host] = waiting
        return released
