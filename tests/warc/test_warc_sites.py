"""Archives of a whole manual, and of a page that Chromium renders."""

import re

import needs
import pytest
from archives import responses, validate
from browser.rig import app
from servers import Server, reply

from benchmarks import nginx
from trio_crawl import Politeness, Scope, run

pytestmark = pytest.mark.slow


def test_the_python_manual_passes_both_validators(tmp_path):
    needs.program("nginx")
    manual, warc = needs.path("/usr/share/doc/python3.11/html", "python3.11-doc"), tmp_path / "manual.warc.gz"
    with nginx.serve(manual) as server:
        scope = Scope(exclude=[f"^(?!{re.escape(server.url)})"])
        run(server.url, politeness=Politeness(delay=0, per_host=8), scope=scope, requisites=True, warc=warc)
        hits = server.log()
    validate(warc)
    found = {url.removeprefix(server.url[:-1]): record for url, record in responses(warc).items()}
    assert {path: record.status for path, record in found.items()} == {hit.target: hit.status for hit in hits}
    assert {"/library/os.html", "/_static/py.svg", "/_static/basic.css"} <= set(found)
    for path, record in found.items():
        if record.status == 200 and path != "/":
            assert record.body == (manual / path[1:].partition("?")[0]).read_bytes()


def test_a_rendered_pages_requests_are_kept(tmp_path):
    page = app(
        "fetch('/api', {method: 'POST', body: 'q=odes'}).then(r => r.text()).then(t => root.append(t))"
    )
    with Server({"/": page, "/api": reply("answer")}) as site:
        run(site.url(), politeness=Politeness(delay=0), render="always", warc=tmp_path / "app.warc.gz")
    found = responses(tmp_path / "app.warc.gz")
    assert (set(found), found[site.url("/api")].body) == (set(map(site.url, site.targets)), b"answer")
