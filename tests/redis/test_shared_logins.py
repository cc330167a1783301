"""A login that lapses, in a crawl on Redis."""

import pytest
from workers import Worker, exported

from sim.logins import Club, Member
from trio_crawl import Http


@pytest.mark.parametrize("refusal", ["to the login", "403"])
def test_a_worker_renews_its_login_and_each_page_is_kept_once(refusal, redis):
    club = Club(rows=12, visits=5, refusal=refusal)
    report = Worker(Member(), redis.url, http=Http(transport=club.web.transport)).finish()
    assert (report.errors, report.pending, club.logins) == ({}, 0, 3)
    assert sorted(item["path"] for item in exported(redis.url)) == club.paths
