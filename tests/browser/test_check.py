"""What a link check makes of a page that the browser could not show as a visitor sees it."""

import pytest
from browser.rig import QUICK, app, script
from servers import HANG, Server, html, reply

from trio_crawl import Http, Scope
from trio_crawl.check import check_links

pytestmark = pytest.mark.slow

ROBOTS = {"/robots.txt": reply("User-agent: *\nDisallow: /barred")}
FILL = "root.innerHTML = '<h1 id=a>Docs</h1>'"


def shell(source, markup=""):
    return html(f"<title>App</title>{markup}<div id=root></div><script src={source}></script>")


async def verdicts(pages, others, **options):
    """Of a site whose home page links to the anchor `a` of each of `pages`."""
    home = html("<h1>Home</h1>" + "".join(f"<a href={path}#a>link</a>" for path in pages))
    with Server({"/": home, **ROBOTS, **pages, **others}) as server:
        report = await check_links(server.url(), render="auto", **QUICK, **options)
    found = report.broken, report.unchecked
    return tuple([each.url.removeprefix(server.origin) for each in some] for some in found)


async def test_a_page_is_broken_only_by_a_script_that_is():
    pages = {
        "/robots": shell("/barred.js"),
        "/excluded": shell("/excluded.js"),
        "/login": shell("/login.js"),
        "/menu": shell("/excluded.js", "<a href=/gone>menu</a>"),
        "/missing": shell("/missing.js"),
    }
    scripts = {"/barred.js": script(FILL), "/excluded.js": script(FILL), "/login.js": reply(status=403)}
    found = await verdicts(pages, scripts, scope=Scope(exclude=[r"excluded\.js"]))
    assert found == (["/gone", "/missing"], ["/excluded", "/login", "/menu", "/robots"])


async def test_a_folders_page_is_not_broken_by_a_script_from_elsewhere(tmp_path):
    (tmp_path / "index.html").write_text("<div id=root></div><script src=https://cdn.example/a.js></script>")
    report = await check_links(tmp_path, render="auto", external=False)
    assert (report.broken, [each.url for each in report.unchecked]) == ([], ["/index.html"])


async def test_a_shell_that_stays_empty_without_its_data_is_unchecked():
    def loads(path):
        return app(f"fetch('{path}').then(answer => answer.json()).then(() => {FILL})")

    pages = {
        "/refused": loads("/barred"),
        "/failed": loads("/500"),
        "/slow": loads("/never"),
        "/filled": app(f"fetch('/barred'); {FILL}"),
        "/empty": app(""),
    }
    found = await verdicts(pages, {"/500": reply(status=500), "/never": HANG}, http=Http(timeout=3))
    assert found == (["/empty#a"], ["/failed", "/refused", "/slow"])


async def test_no_image_falls_back():
    images = """<h1>Images</h1>
        <img src=/gone.png onerror="this.remove()">
        <img src=/ok.png onerror="this.onerror = null; this.src = '/spare.png'">
        <img src=https://cdn.example/a.png crossorigin=use-credentials onerror="this.src = '/spare.png'">"""
    with Server({"/": html(images), "/ok.png": reply("image")}) as server:
        report = await check_links(server.url(), render="always", external=False, **QUICK)
    assert [each.url for each in report.broken] == [server.url("/gone.png")]
    assert sorted(server.targets) == ["/", "/gone.png", "/ok.png", "/robots.txt"]
