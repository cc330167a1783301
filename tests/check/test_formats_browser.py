"""The HTML report, used in Chromium."""

import needs
import pytest
from playwright.sync_api import sync_playwright

from trio_crawl.check import Finding, LinkReport, Note, Referrer
from trio_crawl.check.formats import render

pytestmark = pytest.mark.slow

HOME, GUIDE = "https://a.example/", "https://a.example/guide"
GONE, LOGIN, OLD = HOME + "gone", HOME + "login", HOME + "old"
REPORT = LinkReport(
    checked=9,
    broken=[Finding(GONE, 404, "Not Found", [Referrer(HOME, 30, "Old odes"), Referrer(GUIDE, 4, "Sonnets")])],
    unchecked=[Finding(LOGIN, 403, "Forbidden", [Referrer(HOME, 5, "Log in")])],
    redirected=[Finding(OLD, 301, "moved", [Referrer(GUIDE, 7, "News")])],
    warnings=[Note(GUIDE, 1, "missing_title", "the page has no title")],
)


@pytest.fixture
def show(tmp_path):
    """Opens a report, and afterwards checks that it loaded nothing else and met no error.

    Playwright keeps an asyncio loop running in this thread, so it must not outlast the test.
    """
    program, file = needs.program("chromium"), tmp_path / "report.html"
    requests, errors = set(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )

        def show(report, **options):
            file.write_text(render(report, "html"))
            page = browser.new_page(**options)
            page.on("request", lambda request: requests.add(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda message: errors.append(message.text))
            page.goto(file.as_uri())
            return page

        yield show
        browser.close()
    assert (requests, errors) == ({file.as_uri()}, [])


def groups(page):
    return page.evaluate("""() => [...document.querySelectorAll('.group')].map(
        group => [...group.querySelectorAll('.url')].map(url => url.textContent))""")


def test_it_is_grouped_and_filtered(show):
    page = show(REPORT)
    assert groups(page) == [[GONE, HOME, GUIDE], [LOGIN, HOME], [OLD, GUIDE], ["missing_title", GUIDE]]
    assert page.locator(".row").first.inner_text().split("\n") == ["line 30", HOME, "Old odes"]
    page.get_by_label("By source page").check()
    assert groups(page) == [[HOME, LOGIN, GONE], [GUIDE, "missing_title", GONE, OLD]]
    page.get_by_label("Redirected").uncheck()
    page.get_by_label("Filter").fill("/GUIDE")
    assert groups(page) == [[GUIDE, "missing_title", GONE]]
    page.get_by_label("By target").check()
    page.get_by_label("Filter").fill("sonnets 404")
    assert groups(page) == [[GONE, GUIDE]]
    assert page.get_by_role("status").inner_text() == "1 target, 1 place"
    page.get_by_label("Filter").fill("limericks")
    assert page.get_by_role("status").inner_text() == "Nothing matches."


def test_it_is_sorted(show):
    def finding(number, reason, places):
        return Finding(f"/{number}", None, reason, [Referrer(HOME, line, "") for line in range(places)])

    broken, known = [finding(10, "c", 1), finding(9, "a", 2)], [finding(2, "b", 3)]
    page = show(LinkReport(3, broken, known=known))
    orders = {"count": "/2 /9 /10", "cause": "/9 /2 /10", "url": "/2 /9 /10", "verdict": "/10 /9 /2"}
    for order, expected in orders.items():
        page.get_by_label("Sort").select_option(order)
        assert [group[0] for group in groups(page)] == expected.split()
    page.get_by_label("Known").uncheck()
    assert len(groups(page)) == 2


def test_text_stays_text_and_only_web_addresses_are_links(show):
    text, script = "</script><img src=x onerror=go()><!--<script> é", "javascript:go()"
    broken = [Finding(script, None, text, [Referrer(script, 1, text)]), Finding(GONE, 404, "")]
    page = show(LinkReport(2, broken, complete=False, stop_reason=text))
    assert text in page.get_by_role("alert").inner_text()
    for grouping in ("By target", "By source page"):
        page.get_by_label(grouping).check()
        assert page.locator("q").all_inner_texts() == [text]
        assert [link.get_attribute("href") for link in page.locator("a").all()] == [GONE]


def test_a_huge_report_is_drawn_in_parts_and_searched_whole(show):
    broken = [
        Finding(f"{GONE}/{n}", 404, "", [Referrer(f"{HOME}{m}", m, f"link-{n}-{m}.") for m in range(100)])
        for n in range(100)
    ]
    page = show(LinkReport(100, broken))
    assert page.get_by_role("status").inner_text() == "100 targets, 10,000 places"
    assert page.locator(".row").count() == 400
    page.locator("#groups > .more").click()
    page.locator(".rows > .more").last.click()
    assert [len(group) - 1 for group in groups(page)] == [8] * 99 + [100]
    page.get_by_label("Filter").fill("link-98-99.")
    assert groups(page) == [[f"{GONE}/98", f"{HOME}99"]]


def test_it_follows_the_colour_scheme_and_reads_without_scripts(show):
    dark, light = show(REPORT, color_scheme="dark"), show(REPORT, color_scheme="light")
    brightness = (
        "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).reduce((a, b) => +a + +b) / 3"
    )
    assert dark.evaluate(brightness) < 50 < 200 < light.evaluate(brightness)
    assert (
        show(REPORT, java_script_enabled=False).inner_text("main").strip() == render(REPORT, "text").strip()
    )
