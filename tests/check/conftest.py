from dataclasses import replace
from functools import partial

import pytest
import trio
from trio.testing import MockClock

from trio_crawl import Http, Retry
from trio_crawl.check import check_links


@pytest.fixture(scope="session")
def checked():
    """Checks a simulated web, or a folder that links to one, on a fake clock."""

    def checked(web, target="https://site.example/", *, http=None, **options):
        http = replace(http or Http(), transport=web.transport)
        options = {"retry": Retry(retries=0), "random_seed": 0, **options}
        run = partial(check_links, target, http=http, **options)
        return trio.run(run, clock=MockClock(autojump_threshold=0))

    return checked
