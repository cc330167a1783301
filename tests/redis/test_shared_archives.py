"""Workers that are all given the same name for their archives."""

from archives import responses
from workers import pages_of, site_of, wait_until


def test_each_worker_has_its_own_archive_and_a_kill_loses_no_page(redis, serve, start, tmp_path):
    sites = [site_of(serve, 30) for _ in range(2)]
    options = "--state", redis.url, "--lease=2", "--delay=0.1", "--warc=site.warc.gz"
    workers = [start("crawl", *(site.url() for site in sites), *options) for _ in range(2)]
    wait_until(lambda: len(list(tmp_path.glob("*.warc.gz"))) == 2 and all(len(s.log) > 8 for s in sites))
    workers[0].kill()
    assert workers[1].finish().returncode == 0
    archived = responses(tmp_path / "site.warc.gz") | responses(tmp_path / "site.worker2.warc.gz")
    assert set(pages_of(sites, 30)) <= set(archived)
