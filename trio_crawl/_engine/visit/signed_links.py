"""A redirect to a signed URL, such as a file store's, which may expire while it waits for its host."""

from __future__ import annotations

from collections.abc import Callable

from ..._model import FetchError
from ..._part import part
from ..._web.inconclusive import NOT_THE_SITES
from ..._web.signatures import expiry


@part
class SignedLinks:
    """An expired one is not asked for: the 403s of many would pass for an outage, which no wait ends."""

    _wall_clock: Callable[[], float]
    _trusts_the_clock: bool = True

    def note(self, url: str) -> None:
        """A redirect has just led here. If it seems to have expired already, our clock may be wrong."""
        self._trusts_the_clock &= expiry(url) > self._wall_clock()

    def refusal(self, url: str) -> FetchError | None:
        if not self._trusts_the_clock or expiry(url) > self._wall_clock():
            return None
        return FetchError(
            "redirect", f"it led to a signed URL that expired before its turn came, {NOT_THE_SITES}"
        )
