from contextlib import nullcontext

from frontier.contract import TABLE, FrontierContract
from frontier.tour import BY_REOPENING, tour
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from trio_crawl._frontier.memory import MemoryFrontier
from trio_crawl._frontier.opening import open_frontier


def holds_for(opener):
    class Contract(FrontierContract):
        def __init__(self):
            super().__init__()
            self.open = opener()

    run_state_machine_as_test(Contract, settings=settings(max_examples=40, stateful_step_count=30))


def test_the_frontier_in_memory():
    holds_for(lambda: lambda config: nullcontext(MemoryFrontier(config)))


def test_the_frontier_in_sqlite(tmp_path_factory):
    def opener():
        folder = tmp_path_factory.mktemp("state")
        return lambda config: open_frontier(folder, config)

    holds_for(opener)


async def test_in_memory_every_transition_is_made_that_needs_no_reopening():
    assert await tour(None) == TABLE - BY_REOPENING


async def test_in_sqlite_every_transition_is_made(tmp_path):
    assert await tour(tmp_path / "state") == TABLE
