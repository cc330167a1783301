"""Which hosts a log gives cause to park. A crawl that ends as `parked` is excused for their work alone."""

from __future__ import annotations

from urllib.parse import urlsplit

from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.case import TOLERANCE, Case, asked_pause
from trio_crawl.testing._judge.listening import quota_pause
from trio_crawl.testing._judge.trouble import TO_EASE, is_challenge, is_failure


def parked_hosts(case: Case) -> set[str]:
    """With them, each host whose robots.txt could not be had for a cause that parks."""
    parked = {host for host, exchanges in case.by_host.items() if _is_parked(case, exchanges)}
    stuck = set()
    for host, origins in case.robots.origins.items():
        for origin in origins:
            # Each worker has a look-up of its own.
            for process in {each.process for each in case.by_host[host]}:
                if _lookup_is_parked(case, host, origin, process, parked):
                    stuck.add(host)
    return parked | stuck


def _is_parked(case: Case, exchanges: list[Exchange]) -> bool:
    """Nothing goes to a parked host, so the cause is in what ended after its last request left."""
    last, policy = exchanges[-1], case.policy(exchanges[0].host)
    answers = (a for origin in case.robots.origins[last.host] for a in case.robots.answers[origin])
    agents = {each.headers.get("user-agent", "") for each in case.log}
    if any(a.delay(agent) > max(policy.max_wait, policy.delay) for a in answers for agent in agents):
        return True
    challenges = 0
    for each in sorted(exchanges, key=lambda each: each.ended_step):
        is_unsaved = each.forgotten or each.ended_unsaved
        challenges = challenges + 1 if is_challenge(each) else challenges * is_unsaved
        if each.ended < last.sent:
            continue
        if challenges >= 3 or _longest_pause(case, each) > policy.max_wait or _failed_too_long(case, each):
            return True
    return False


def _longest_pause(case: Case, answer: Exchange) -> float:
    is_refusal = answer.heard is not None and answer.status in (429, 503)
    bare = case.backoff_ceiling(case.retry.retries + 1) * is_refusal
    return max(quota_pause(answer), asked_pause(answer) or bare)


def _failed_too_long(case: Case, failure: Exchange) -> bool:
    policy, streak = case.policy(failure.host), case.trouble.streak_of(failure)
    if not (policy.adaptive and is_failure(failure) and streak.may_be_eased):
        return False
    eased = 0.0 if streak.is_unsure else streak.failures[TO_EASE - 1].ended
    return failure.ended - eased >= policy.max_wait - TOLERANCE


def _lookup_is_parked(case: Case, host: str, origin: str, process: int, parked: set[str]) -> bool:
    steps = [each for each in case.in_sent_order if each.process == process and case.robots.is_lookup(each)]
    url, last = f"{origin}/robots.txt", None
    for each in steps:
        if each.url in (url, f"{origin}/robots.txt"):
            url, last = each.location or each.url, each
    if last is None or not (last.location or is_failure(last)):
        return False
    if urlsplit(url).hostname in parked:
        return True
    return is_challenge(last) or (is_failure(last) and last.ended >= case.policy(host).max_wait - TOLERANCE)
