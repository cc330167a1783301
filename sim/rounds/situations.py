"""What really happened in a changing world, as in `sim/situations.py`."""

from __future__ import annotations

from collections.abc import Callable

from ..outcome import Outcome
from .expected import spans_of


def _told(change: str, *, by_a_spider: bool) -> Callable[[Outcome], bool]:
    return lambda o: (
        (o.world.spider is not None) == by_a_spider
        and any(each["change"] == change for run in o.world.runs[1:] for each in run.yielded)
    )


def _ended(reason: str) -> Callable[[Outcome], bool]:
    return lambda o: any(run.report and run.report.stop_reason == reason for run in o.world.runs[1:])


def _answered(status: int) -> Callable[[Outcome], bool]:
    return lambda o: any(each.status == status for each in o.case.log)


SITUATIONS: dict[str, Callable[[Outcome], bool]] = {
    **{f"a record is {how}": _told(how, by_a_spider=False) for how in ("new", "changed", "gone")},
    **{f"a ware is {how}": _told(how, by_a_spider=True) for how in ("new", "gone")},
    **{f"a run ends as {reason}": _ended(reason) for reason in ("parked", "max_pages")},
    **{f"a {status}": _answered(status) for status in (301, 304, 429)},
    "a kill between two changes": lambda o: any(run.report is None and run.yielded for run in o.world.runs),
    "a known page fails": lambda o: any(span.failed & span.before.keys() for span in spans_of(o)),
    "a page is left unasked": lambda o: (
        o.report.pages > sum(each.process == o.world.runs[-1].process for each in o.case.pages)
    ),
}
