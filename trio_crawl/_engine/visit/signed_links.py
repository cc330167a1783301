"""A redirect to a signed URL, such as a file store's, which may expire while it waits for its host."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import datetime
from urllib.parse import parse_qsl

from ..._model import FetchError
from ..._part import part
from ..._web.inconclusive import NOT_THE_SITES


@part
class SignedLinks:
    """An expired one is not asked for: the 403s of many would pass for an outage, which no wait ends."""

    _wall_clock: Callable[[], float]
    _trusts_the_clock: bool = True

    def note(self, url: str) -> None:
        """A redirect has just led here. If it seems to have expired already, our clock may be wrong."""
        self._trusts_the_clock &= _expiry(url) > self._wall_clock()

    def refusal(self, url: str) -> FetchError | None:
        if not self._trusts_the_clock or _expiry(url) > self._wall_clock():
            return None
        return FetchError(
            "redirect", f"it led to a signed URL that expired before its turn came, {NOT_THE_SITES}"
        )


def _expiry(url: str) -> float:
    """The wall time that it states, as Amazon's, Google's and Azure's do."""
    query = dict(parse_qsl(url.partition("?")[2])) if "ignature=" in url or "sig=" in url else {}
    try:
        for prefix in ("X-Amz-", "X-Goog-"):
            if f"{prefix}Signature" in query:
                return _time(query[f"{prefix}Date"]) + int(query[f"{prefix}Expires"])
        if "Signature" in query:
            return int(query["Expires"])
        return _time(query["se"]) if "sig" in query else math.inf
    except (KeyError, ValueError, OverflowError):
        return math.inf


def _time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.timestamp() if moment.tzinfo else math.inf
