"""Running `setup` again, through trouble at the server."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

import trio

from ..._fetch.gate import Parked
from ..._fetch.session import Session
from ..._model import parked_because
from ..._part import part
from ..._tasks import Halted, log
from .setups import SetupClient, Trouble

_FIRST_GAP = 15.0
_GROWTH = 4  # steep, as a server may also answer a wrong password with a 500, and count it


@part
class Renewals:
    """Owns the patience with logins that meet trouble. It lasts for `max_wait`, until one has helped."""

    _set_up: Callable[[], Awaitable[None]]
    _client: SetupClient
    _session: Session
    _park: Callable[[], None]
    trouble: Trouble | None = None  # why the last login may have been in vain, whatever its credentials
    _since: float = 0.0
    _waits: int = 0

    def note_success(self) -> None:
        self.trouble, self._waits = None, 0

    async def log_in(self, *, wait_first: bool) -> None:
        """It returns once `setup` has, or the crawl has stopped."""
        try:
            if wait_first:
                await self._wait()
            while not await self._try():
                await self._wait()
        except* Halted:
            pass
        except* Parked:
            self._park()

    async def _try(self) -> bool:
        """If `setup` returns in spite of trouble, the pages will show whether it mattered."""
        log.info("the login has lapsed, so setup runs again")
        self._client.trouble = None
        try:
            await self._set_up()
        except Exception as error:
            if self._client.trouble is None or isinstance(error, Parked):
                raise
            log.info("setup raised %r", error)  # as when an error page has no form
            return False
        finally:
            self.trouble = self._client.trouble
        return True

    async def _wait(self) -> None:
        assert self.trouble is not None
        hosts, now, what = self._session.hosts, trio.current_time(), self.trouble.what
        host = hosts[self.trouble.host]
        if not self._waits:
            self._since = now
        if (left := self._since + host.policy.max_wait - now) <= 0:
            why = f"the login could not be renewed within max_wait ({what}); try again later"
            hosts.note_problem(host, parked_because(why))
            raise Parked.at(host, now)
        gap = min(left, _FIRST_GAP * _GROWTH**self._waits)
        self._waits += 1
        log.warning("the new login met trouble (%s), so setup runs again in %.0f s", what, gap)
        await self._session.sleep(gap)
