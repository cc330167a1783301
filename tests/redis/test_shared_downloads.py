"""Downloads, among workers."""

from servers import reply
from workers import Worker, pages_of, site_of

from trio_crawl import Spider


class Manuals(Spider):
    def __init__(self, urls, manual, folder):
        self.start_urls, self.manual, self.folder = urls, manual, folder

    async def parse(self, page):
        yield (download := page.download(self.manual, self.folder, outside=True))
        yield {"manual": str(download.path)}


def test_workers_fetch_a_shared_file_once(redis, serve, tmp_path):
    files = serve({"/a.pdf": reply(b"%PDF")})
    urls = pages_of([site_of(serve, 2) for _ in range(4)], 2)
    spiders = {name: Manuals(urls, files.url("/a.pdf"), tmp_path / "files") for name in ("first", "second")}
    workers = [Worker(spider, redis.url, name, 0.05) for name, spider in spiders.items()]
    assert [worker.finish().errors for worker in workers] == [{}, {}]
    [path] = (tmp_path / "files").rglob("*.pdf")
    assert workers[0].items + workers[1].items == [{"manual": str(path)}] * 8
    assert (path.read_bytes(), len(files.seen("/a.pdf"))) == (b"%PDF", 1)
