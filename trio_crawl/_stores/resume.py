"""What stores share as they compare themselves with a state."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile

from .._model import CrawlError, ItemLog
from .._tasks import in_thread

_BATCH = 256


async def count_leading(log: ItemLog, accepts: Callable[[str], bool]) -> int:
    """Offer the items in order, off the event loop, and count those before the first that is refused.

    S7: a store resumes from what it really holds, so no item is lost or written twice.
    """
    count = 0
    while count < log.length:
        texts = await log.read(count, min(_BATCH, log.length - count))
        accepted = await in_thread(lambda texts: sum(1 for _ in takewhile(accepts, texts)), texts)
        count += accepted
        if accepted < len(texts):
            break
    return count


def mismatch(name: str, held: int, log: ItemLog) -> CrawlError:
    why = f"its item {held + 1:,} differs"
    if held == log.length:
        why = f"it holds more than the state's {held:,} items"
    return CrawlError(
        f"{name} does not match the state: {why}. It was left untouched; "
        "move it away, and it is written again from the state"
    )
