"""P2, L6: the process's slots, and the failing hosts' share of them."""

from random import Random

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from trio_crawl import Politeness, Request, Retry
from trio_crawl._fetch.exchange import Exchange
from trio_crawl._fetch.health import HEALTHY, Health
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._fetch.slots import Slots


class Rig:
    """The host `ill` is failing, and `well` is not."""

    def __init__(self, concurrency, halved=True):
        self.hosts = Hosts(Politeness(), Retry(), Random(), lambda: 0, lambda name: True)
        self.well, self.ill = self.hosts["well"], self.hosts["ill"]
        self.ill.health = Health(failures=1)
        self.slots, self.answers = Slots(concurrency, self.hosts), []
        self.slots.keep_half_for_the_healthy(halved)

    def take_nowait(self, host):
        self.slots.take_nowait(exchange := Exchange(Request("https://a/"), host.name, 1), host)
        return exchange

    async def take(self, host):
        self.answers.append(await self.slots.take(Exchange(Request("https://a/"), host.name, 1), host))

    async def wait_for_one(self, nursery, host):
        nursery.start_soon(self.take, host)
        await wait_all_tasks_blocked()

    def free(self):
        return self.slots.free(), self.slots.free_for_failing()


@pytest.mark.parametrize(("concurrency", "share"), [(1, 1), (2, 1), (3, 2), (16, 8)])
async def test_the_failing_get_half_rounded_up_and_only_while_others_have_work(concurrency, share):
    rig = Rig(concurrency)
    assert rig.free() == (concurrency, share)
    rig.slots.keep_half_for_the_healthy(False)
    assert rig.free() == (concurrency, concurrency)


async def test_a_slot_is_not_free_while_it_is_reserved_or_taken():
    rig = Rig(8)
    reservations = [rig.hosts.reserve(host) for host in (rig.well, rig.ill)]
    exchanges = [rig.take_nowait(host) for host in (rig.well, rig.ill)]
    assert rig.free() == (4, 2)
    rig.ill.health = HEALTHY
    for reservation, exchange in zip(reservations, exchanges, strict=True):
        rig.hosts.release(reservation)
        rig.slots.release(exchange)
    assert rig.free() == (8, 4)


async def test_a_failing_host_needs_both_a_slot_and_a_part_of_the_share():
    rig = Rig(2)
    assert rig.slots.has_one_for(rig.ill)
    rig.take_nowait(rig.ill)
    assert (rig.slots.has_one_for(rig.ill), rig.slots.has_one_for(rig.well)) == (False, True)
    rig.take_nowait(rig.well)
    assert not rig.slots.has_one_for(rig.well)


async def test_a_failing_host_waits_for_the_share_and_holds_no_slot_meanwhile(nursery):
    rig = Rig(2)
    first = rig.take_nowait(rig.ill)
    await rig.wait_for_one(nursery, rig.ill)
    rig.slots.note_change(rig.ill)
    await rig.wait_for_one(nursery, rig.well)
    assert rig.answers == [True]
    rig.slots.release(first)
    await wait_all_tasks_blocked()
    assert (rig.answers, rig.free()) == ([True, True], (0, 0))


async def test_a_host_that_recovers_stops_waiting_for_the_share(nursery):
    rig = Rig(2)
    rig.take_nowait(rig.ill)
    await rig.wait_for_one(nursery, rig.ill)
    rig.ill.health = HEALTHY
    rig.slots.note_change(rig.well)
    rig.slots.note_change(rig.ill)
    await wait_all_tasks_blocked()
    assert rig.answers == [True]


@pytest.mark.parametrize(
    ("name", "health", "is_for_it"), [("ill", HEALTHY, True), ("well", Health(failures=1), False)]
)
async def test_a_host_that_changes_while_it_waits_for_a_slot_holds_no_share(nursery, name, health, is_for_it):
    rig = Rig(1)
    first = rig.take_nowait(rig.well)
    await rig.wait_for_one(nursery, rig.hosts[name])
    rig.hosts[name].health = health
    rig.slots.release(first)
    await wait_all_tasks_blocked()
    assert (rig.answers, rig.free()) == ([is_for_it], (0, 1))


async def test_a_slot_is_not_for_a_failing_host_if_the_share_was_halved_meanwhile(nursery):
    rig = Rig(2, halved=False)
    rig.take_nowait(rig.ill)
    other = rig.take_nowait(rig.well)
    await rig.wait_for_one(nursery, rig.ill)
    rig.slots.keep_half_for_the_healthy(True)
    rig.slots.release(other)
    await wait_all_tasks_blocked()
    assert rig.answers == [False]


async def test_a_wait_that_is_cancelled_gives_its_share_back():
    rig = Rig(1)
    rig.take_nowait(rig.well)
    async with trio.open_nursery() as nursery:
        await rig.wait_for_one(nursery, rig.ill)
        assert rig.free() == (0, 0)
        nursery.cancel_scope.cancel()
    assert (rig.answers, rig.free()) == ([], (0, 1))
