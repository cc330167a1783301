"""Changes to one host's delay, pause and parking, and their return from a stored state. For `Hosts`."""

from __future__ import annotations

import math

from .._model import HostState, parked_because
from . import health, problems
from .health import HEALTHY, Health, Speed
from .host import Host, Probe
from .trust import Privileges


def recall(host: Host, now: float) -> None:
    """P12: go on from a stored state. A failing host keeps its gap, and gets `max_wait` anew."""
    state, since = host.state, math.nextafter(now, -math.inf)
    if state.health is not None and state.health["failures"] == host.health.failures:
        since = min(since, host.health.since)  # it comes back to us as we left it
    host.health = HEALTHY
    if state.health is not None and host.policy.adaptive:
        host.health = Health(**state.health, since=since if state.health["gap"] else math.inf)
    state.is_straining &= host.policy.adaptive
    host.speed = Speed(lowest=math.inf if state.usual is None else state.usual)
    if state.worked and (host.probe is None or host.probe.url != state.worked[0]):
        url, as_seed, method = state.worked
        host.probe = Probe(url, {}, Privileges(as_seed), method)
    set_delay(host)


def recall_deadline(host: Host, now: float, seconds: float) -> None:
    if host.state.is_resting:
        host.rests_until = max(host.rests_until, now + seconds)
    else:
        pause(host, now, max(0.0, seconds))


def set_delay(host: Host) -> None:
    """P1: a Crawl-delay only raises the delay."""
    asked = host.state.crawl_delay if host.policy.robots else 0.0
    host.delay = max(host.policy.delay, asked)
    park_for_crawl_delay(host)


def pause(host: Host, now: float, seconds: float, is_quota: bool = False) -> float:
    """P6: start or lengthen a pause, never shorten it, and return the time that this adds."""
    added = max(0.0, now + seconds - max(now, host.paused_until))
    host.paused_until = max(host.paused_until, now + seconds)
    if seconds > host.policy.max_wait:
        _park(host, host.paused_until, problems.asked_for_too_long(seconds, is_quota))
    return added


def park_for_crawl_delay(host: Host) -> None:
    if host.delay > max(host.policy.max_wait, host.policy.delay):
        _park(host, host.mark + host.delay, f"its Crawl-delay of {host.delay:g} s is longer than max_wait")


def park_for_trouble(host: Host, now: float, why: str) -> None:
    """Unlike a pause, this is not stored: the next run may try again."""
    _park(host, now + health.time_parked(host.health.since, now), why)


def _park(host: Host, until: float, why: str) -> None:
    host.parked_until = max(host.parked_until, until)
    host.state.problem = parked_because(why)


def replace_state(host: Host, state: HostState) -> None:
    """P12: of two Crawl-delays the longer counts, as ours may be one that a lapse kept from the state."""
    ours, theirs = host.state.crawl_delays, state.crawl_delays
    state.crawl_delays = {each: max(ours.get(each, 0.0), theirs.get(each, 0.0)) for each in [*ours, *theirs]}
    host.state = state
