"""`--unique` and a folder, among workers."""

from servers import html
from workers import exported


def test_workers_fill_one_folder_with_one_of_each_page(redis, serve, start, tmp_path):
    def site(name):
        pages = {f"/{n}": html(f"<p>Shared text {n}") for n in range(5)}
        pages["/own"] = html(f'<link rel=canonical href="https://a.example/"><p>Text of {name}')
        return serve({"/": html("".join(f'<a href="{path}">Link</a>' for path in pages)), **pages})

    words = ["crawl", *(site(name).url() for name in "abcd"), "--delay=0.1", "--state", redis.url]
    workers = [start(*words, "--unique", "-o", "out/") for _ in range(2)]
    assert [worker.finish().returncode for worker in workers] == [0, 0]
    assert len(exported(redis.url)) == 7
    names = sorted(path.name for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert names == ["0.md", "1.md", "2.md", "3.md", "4.md", "index.md", "own.md"]
    assert any("left out 21 with the text" in worker.err for worker in workers)
