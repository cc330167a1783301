"""The judges of W1 to W6: what only the byte streams show."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import wraps
from itertools import pairwise
from urllib.parse import urlsplit

from trio_crawl.testing._judge import listening, rules
from trio_crawl.testing._judge.case import TOLERANCE, Breach, asked_pause, during_pauses, grouped
from trio_crawl.testing._judge.links import canonical

from .outcome import Outcome
from .wire import Line, Use, fingerprint
from .wire_answers import Answer

_Judge = Callable[[Outcome], Iterator[Breach]]
_IDLE_LIFETIME = 30.0


def uses(outcome: Outcome) -> list[Use]:
    return [use for line in outcome.lines for use in line.uses]


def with_drops(judge: _Judge) -> _Judge:
    """Show a judge the requests that met a closing connection too.

    Such a request is no failure of its host's and no attempt of its page's, so the case leaves it out.
    But it is counted, and it takes a turn like any other.
    """

    @wraps(judge)
    def judge_all(outcome: Outcome) -> Iterator[Breach]:
        if any(use.was_dropped for use in uses(outcome)):
            outcome = copy(outcome)
            outcome.case = replace(outcome.case, log=outcome.world.web.log)
        return judge(outcome)

    return judge_all


@with_drops
def w1(outcome: Outcome) -> Iterator[Breach]:
    if outcome.lines:
        for rule in (rules.p1, rules.p2, rules.p6, rules.p10, rules.p11, listening.p15):
            yield from rule(outcome.case)
        # Only P7's first pause is certain here, as a drop would be counted among its page's tries.
        least = outcome.case.backoff_ceiling(1) / 2
        yield from during_pauses(
            outcome.case, lambda each: least * (each.status in (429, 503) and asked_pause(each) is None)
        )


def w2(outcome: Outcome) -> Iterator[Breach]:
    if not outcome.lines:
        return
    by_url = grouped(outcome.case.log, lambda each: canonical(each.url))
    for item in outcome.items:
        if "body" not in item or item["error"]:  # a spider's own item, or a failure
            continue
        url, status, body = canonical(item["url"]), item["status"], item["body"]
        answers = [each for each in by_url[url] if each.status == status]
        bodies = {fingerprint(each.response_body) for each in answers if each.complete}
        if not answers or (body is not None and body not in bodies):
            yield Breach(f"{url} has an item that it never sent: {status}, {body or 'no body'}", by_url[url])


def w3(outcome: Outcome) -> Iterator[Breach]:
    for line in outcome.lines:
        for problem in line.garbled:
            yield Breach(f"a request to {line.address} could not be read: {problem}")
        for use in line.uses:
            first, url = line.uses[0].exchange, urlsplit(use.exchange.url)
            port = url.port or (443 if url.scheme == "https" else 80)
            is_named = line.tls_name in (None, url.hostname)
            if use.exchange.origin != first.origin or port != line.port or not is_named:
                yield Breach(
                    f"a request for {use.exchange.origin} went to port {line.port} of {first.host}",
                    [first, use.exchange],
                )


def w4(outcome: Outcome) -> Iterator[Breach]:
    for line in outcome.lines:
        for earlier, later in pairwise(line.uses):
            pair = [earlier.exchange, later.exchange]
            if later.exchange.sent >= earlier.kept_until:
                yield Breach(f"a connection was used again, though {_flaw(earlier)}", pair)
            elif not outcome.case.is_repeatable(later.exchange):
                yield Breach(f"a {later.exchange.method} went on a connection that may be closing", pair)


def _flaw(use: Use) -> str:
    if use.answer is None or use.answer.stray.strip():
        return "it had given no answer" if use.answer is None else "stray bytes had come"
    if use.answer.closes:
        return "its answer had ended it"
    return "it had been closed" if use.kept_until >= 0 else "its answer had not been read to the end"


def w5(outcome: Outcome) -> Iterator[Breach]:
    dropped = [use.exchange for use in uses(outcome) if use.was_dropped]
    for line in outcome.lines:
        for first in (use.exchange for use in line.uses[:1]):
            lost = {each.url for each in dropped if each.sent_step < first.sent_step}
            # Middleware's requests for a page share its attempt, whatever their URLs.
            is_repeat = first.url in lost or bool(lost and outcome.options.middleware)
            if is_repeat or not outcome.case.is_repeatable(first) or outcome.case.is_probe(first):
                continue
            for other in outcome.lines:
                idle = _idle_after(other, first.sent) if other.process == line.process else None
                if idle is not None and idle.exchange.origin == first.origin:
                    yield Breach("a connection was opened while another was idle", [idle.exchange, first])
                    break


def _idle_after(line: Line, moment: float) -> Use | None:
    """Its last use, if it is fit for another at that moment, whether or not the client has kept it."""
    last = next((use for use in reversed(line.uses) if use.exchange.sent <= moment), None)
    if last is None or last.answer is None or last.answer.stray:
        return None
    until = min(last.kept_until, last.exchange.ended + _IDLE_LIFETIME)
    return last if last.exchange.ended < moment < until - TOLERANCE else None


def w6(outcome: Outcome) -> Iterator[Breach]:
    for line in outcome.lines:
        if line.closed > outcome.ended:
            yield Breach(
                f"a connection to {line.address} was left open", [use.exchange for use in line.uses[-1:]]
            )


def _answered(test: Callable[[Answer], object]) -> Callable[[Outcome], bool]:
    return lambda o: any(use.answer and use.exchange.complete and test(use.answer) for use in uses(o))


SITUATIONS: dict[str, Callable[[Outcome], bool]] = {
    "a connection reused": lambda o: any(len(line.uses) > 1 for line in o.lines),
    "a connection dropped while idle": lambda o: any(
        0 <= line.uses[-1].kept_until <= line.closed for line in o.lines if line.uses
    ),
    "a request dropped unread": lambda o: any(use.was_dropped and not use.was_read for use in uses(o)),
    "a request dropped once read": lambda o: any(use.was_dropped and use.was_read for use in uses(o)),
    "a body left unread": lambda o: any(
        use.exchange.heard is not None and not (use.exchange.complete or use.exchange.was_lost)
        for use in uses(o)
    ),
    "a body in chunks": _answered(lambda answer: answer.framing == "chunks"),
    "a body that ends with its connection": _answered(lambda answer: answer.framing == "close"),
    "Connection: close": _answered(lambda answer: b"Connection: close" in answer.head),
    "an interim answer": _answered(lambda answer: b"HTTP/1.1 10" in answer.head),
    "stray bytes after an answer": _answered(lambda answer: answer.stray),
}
