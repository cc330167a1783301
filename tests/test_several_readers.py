"""Several tasks read one crawl that has a state, and the next run must give what any of them left undone."""

import asyncio
from contextlib import suppress

import pytest
import trio

from trio_crawl import Politeness, Response, Spider, aio, open_crawl

PAGES, EACH = 60, 10  # more items than a reader may be behind
ALL = list(range(PAGES * EACH))


class Numbers(Spider):
    start_urls = ["https://a.example/0"]

    async def parse(self, page):
        number = int(page.url.rpartition("/")[2])
        for digit in range(EACH):
            yield number * EACH + digit
        if number + 1 < PAGES:
            yield page.follow(str(number + 1))


class Killed(Exception):
    pass


@pytest.fixture
def options(tmp_path):
    async def fetch(request):
        return Response(200, {}, b"")

    return {"state": tmp_path / "state", "fetcher": fetch, "politeness": Politeness(delay=0, robots=False)}


def resumed(options):
    async def read():
        async with open_crawl(Numbers(), **options) as crawl:
            return [item async for item in crawl]

    return trio.run(read)


def on_trio(options, body):
    async def main():
        with trio.fail_after(30), suppress(Killed):
            async with open_crawl(Numbers(), **options) as crawl:
                await body(crawl)

    trio.run(main)
    return resumed(options)


def on_asyncio(options, body):
    async def main():
        with suppress(Killed):
            async with asyncio.timeout(30), aio.open_crawl(Numbers(), **options) as crawl:
                await body(crawl)

    asyncio.run(main())
    return resumed(options)


async def read(crawl, stuck_on=None, then=None):
    async for item in crawl:
        if item == stuck_on:
            await then()


async def fail():
    raise Killed


@pytest.mark.parametrize("is_killed", [True, False])
def test_an_item_that_one_task_is_stuck_on_comes_again_and_holds_up_no_other(options, is_killed):
    async def body(crawl):
        async def reader():
            await read(crawl, 5, trio.sleep_forever)
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(reader)
            nursery.start_soon(reader)
        assert crawl.report.stop_reason == "finished"
        if is_killed:
            raise Killed

    assert on_trio(options, body) == ALL[5:]


@pytest.mark.parametrize("is_killed", [True, False])
def test_the_same_on_asyncio(options, is_killed):
    async def body(crawl):
        readers = [asyncio.create_task(read(crawl, 5, asyncio.Event().wait)) for _ in range(2)]
        await asyncio.wait(readers, return_when=asyncio.FIRST_COMPLETED)
        assert crawl.report.stop_reason == "finished"
        if is_killed:
            raise Killed

    assert on_asyncio(options, body) == ALL[5:]


@pytest.mark.parametrize("is_nested", [False, True])
def test_an_item_whose_task_raised_comes_again(options, is_nested):
    async def reader(crawl):
        async with trio.open_nursery() as inner:
            inner.start_soon(read, crawl, 5, fail)

    async def body(crawl):
        try:
            async with trio.open_nursery() as nursery:
                for _ in range(4):
                    nursery.start_soon(*((reader, crawl) if is_nested else (read, crawl, 5, fail)))
        except ExceptionGroup:
            raise Killed from None

    assert 5 in on_trio(options, body)


def test_on_asyncio_it_comes_again_though_the_others_read_on(options, caplog):
    async def body(crawl):
        await asyncio.gather(*(read(crawl, 5, fail) for _ in range(3)), return_exceptions=True)

    assert on_asyncio(options, body) == ALL[5:]
    assert caplog.text.count("failed with an item in hand") == 1


def test_tasks_that_finish_leave_nothing_to_repeat(options):
    async def body(crawl):
        async with trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(read, crawl)

    assert on_trio(options, body) == []


def test_one_reader_may_ask_from_a_new_task_each_time(options):
    async def body(crawl):
        async def take():
            await anext(crawl)
            race.cancel_scope.cancel()

        for _ in range(20):
            async with trio.open_nursery() as race:
                race.start_soon(take)
        raise Killed

    assert on_trio(options, body) == ALL[19:]


def test_on_asyncio_an_item_is_held_by_the_task_that_called_anext(options):
    async def body(crawl):
        async def take():
            return await anext(crawl)

        async def stuck():
            await asyncio.wait_for(anext(crawl), 30)
            taken.set()
            await asyncio.Event().wait()

        for _ in range(5):
            await asyncio.wait_for(anext(crawl), 30)
        await asyncio.create_task(take())
        await anext(crawl)
        taken = asyncio.Event()
        other = asyncio.create_task(stuck())
        await taken.wait()
        await read(crawl)
        other.cancel()

    assert on_asyncio(options, body) == ALL[7:]


@pytest.mark.parametrize("pattern", ["breaks", "races", "lives on"])
def test_one_reader_in_another_task_repeats_nothing_after_a_clean_exit(options, pattern):
    async def take(crawl, count, scope):
        for _ in range(count):
            await anext(crawl)
        scope.cancel()
        if pattern == "lives on":
            await trio.sleep_forever()

    async def main():
        async with trio.open_nursery() as outer:
            async with open_crawl(Numbers(), **options) as crawl:
                for count in [1] * 20 if pattern == "races" else [20]:
                    async with trio.open_nursery() as inner:
                        (outer if pattern == "lives on" else inner).start_soon(
                            take, crawl, count, inner.cancel_scope
                        )
                        await trio.sleep_forever()
            outer.cancel_scope.cancel()

    trio.run(main)
    assert resumed(options) == ALL[20:]


@pytest.mark.parametrize("reads_on", [False, True])
def test_what_a_cancelled_pool_had_in_hand_comes_again(options, reads_on):
    async def body(crawl):
        async def give_up():
            timeout.cancel()
            await trio.sleep_forever()

        with trio.CancelScope() as timeout:
            async with trio.open_nursery() as pool:
                for _ in range(3):
                    pool.start_soon(read, crawl, 0, give_up)
        if reads_on:
            await read(crawl)

    assert on_trio(options, body) == ALL


def test_many_tasks_that_each_return_with_an_item_leave_nothing_to_repeat(options):
    async def body(crawl):
        async def take():
            await anext(crawl)
            await trio.sleep(0.01)

        async with trio.open_nursery() as pool:
            for _ in range(100):
                pool.start_soon(take)

    assert on_trio(options, body) == ALL[100:]


def test_the_same_many_on_asyncio(options):
    async def body(crawl):
        async def take():
            await anext(crawl)
            await asyncio.sleep(0.01)

        await asyncio.gather(*(take() for _ in range(100)))

    assert on_asyncio(options, body) == ALL[100:]
