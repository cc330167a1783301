"""`--refresh` from the command line, and the nightly job on a manual behind nginx."""

import json
import os
import shutil
import socket
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import needs
import pytest
from servers import html, own_address, reply
from workers import wait_until

ROUND = ("--state=state", "--refresh")
SPIDER = """
from trio_crawl import Spider

PREFIX = {!r}


class Titles(Spider):
    async def parse(self, page):
        yield {{"title": PREFIX + page.title}}
"""


def changes(process, origin):
    assert process.returncode == 0, process.err
    return sorted(f"{each['change']} {each['item']['url'].removeprefix(origin)}" for each in process.records)


def test_unique_passes_a_text_on_to_its_duplicate(serve, crawl):
    pages = {"/a": "<p>Same", "/b": "<p>Same", "/c": "<p>Other"}
    routes = {path: lambda seen, path=path: html(pages[path]) for path in pages}
    origin = serve({"/": html('<a href="/a">a</a><a href="/b">b</a><a href="/c">c</a>'), **routes}).origin

    def one_round():
        return changes(crawl(origin, *ROUND, "--unique", "--with=fetched_at,seconds"), origin)

    assert one_round() == ["new /", "new /a", "new /c"]
    pages["/a"] = "<p>Other"
    assert one_round() == ["gone /a", "new /b"]


def test_a_round_with_no_answer_exits_1_and_leaves_the_output(serve, crawl, tmp_path):
    answers = [reply(status=403), html("<p>Home")]
    command = (serve({"/": lambda seen: answers[-1]}).origin, *ROUND, "-o", "changes.jsonl")
    assert "items: 1 new, 0 changed, 0 same, 0 gone" in crawl(*command).err
    before = (tmp_path / "changes.jsonl").read_text()
    answers.pop()
    assert (process := crawl(*command)).returncode == 1
    assert "No seed answered" in process.err
    assert (tmp_path / "changes.jsonl").read_text() == before


def test_an_edit_of_the_spiders_file_has_pages_read_again(serve, crawl, tmp_path):
    sent = []

    def home(seen):
        sent.append(304 if "if-none-match" in seen.headers else 200)
        return reply(status=304) if sent[-1] == 304 else html("<title>Home</title>", headers={"ETag": '"1"'})

    origin = serve({"/": home}).origin
    for prefix in ("", "", "My "):
        (tmp_path / "titles.py").write_text(SPIDER.format(prefix))
        process = crawl(origin, *ROUND, "--spider=titles.py")
    assert sent == [200, 304, 200]
    assert [(each["change"], each["item"]["title"]) for each in process.records] == [
        ("new", "My Home"),
        ("gone", "Home"),
    ]


NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    types {{ text/html html; text/xml xml; }}
    log_format sizes $bytes_sent;
    access_log access.log sizes;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    server {{ listen {site}; root site; }}
}}
"""


@pytest.mark.slow
def test_the_nightly_job_on_a_manual(crawl, stack, tmp_path):
    manual = needs.path("/usr/share/doc/postgresql-doc-15/html", "postgresql-doc-15")
    site, log = Path(shutil.copytree(manual, tmp_path / "site")), tmp_path / "access.log"
    with socket.create_server((own_address(), 0)) as listener:
        address = "{}:{}".format(*listener.getsockname())
    origin = f"http://{address}"
    (tmp_path / "nginx.conf").write_text(NGINX.format(site=address))
    command = [needs.program("nginx"), "-p", f"{tmp_path}/", "-c", "nginx.conf", "-e", "error.log"]
    stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
    wait_until((tmp_path / "nginx.pid").exists)

    def write(name, text):
        (site / name).write_text(text, "utf-8")
        os.utime(site / name, (an_hour_ago := datetime.now(UTC).timestamp() - 3600, an_hour_ago))

    def edit(name, old, new):
        text = (site / name).read_text("utf-8")
        assert old in text
        write(name, text.replace(old, new, 1))

    def publish():
        dates = {page.name: datetime.fromtimestamp(page.stat().st_mtime, UTC) for page in site.glob("*.html")}
        entry = f"<url><loc>{origin}/{{}}</loc><lastmod>{{:%Y-%m-%dT%H:%M:%SZ}}</lastmod></url>".format
        write("sitemap.xml", f"<urlset>{''.join(map(entry, dates, dates.values()))}</urlset>")

    def night(state, *options):
        log.write_text("")
        process = crawl(f"{origin}/index.html", f"--state={state}", "--refresh", "--content=text", *options)
        sizes = list(map(int, log.read_text().split()))
        print(json.dumps({"state": state, "requests": len(sizes), "bytes": sum(sizes)}))
        return changes(process, origin), sizes

    publish()
    first, first_sizes = night("plain")
    assert len(first) > 1000
    assert night("dated", "--trust-lastmod")[0] == first

    edit("tutorial-join.html", "Thus far, our queries", "So far, our queries")
    edit("tutorial-agg.html", "computes a single result", "computes one result")
    edit("tutorial-views.html", "Refer back to", '<a href="added.html">More on views.</a> Refer back to')
    write("added.html", "<title>Added</title><p>More on views")
    (site / "tutorial-fk.html").unlink()
    publish()
    expected = [f"changed /tutorial-{name}.html" for name in ("agg", "join", "views")]
    expected += ["gone /tutorial-fk.html", "new /added.html"]

    found, sizes = night("plain")
    assert found == expected
    assert sum(sizes) < 0.03 * sum(first_sizes)
    found, sizes = night("dated", "--trust-lastmod")
    assert found == expected
    assert len(sizes) <= 12
