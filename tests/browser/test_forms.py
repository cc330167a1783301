"""Chromium sends what the table of forms says, with the same Origin and Referer as `Page.submit`."""

import needs
import pytest
from forms import CASES, PAGE, without_boundary
from playwright.sync_api import sync_playwright
from servers import Server, html, reply

from trio_crawl import Page

pytestmark = pytest.mark.slow

PRESS = """chosen => {
    const form = chosen.form ?? chosen;
    form.noValidate = true;
    form.requestSubmit(chosen.form ? chosen : [...form.elements].find(each => each.type == "submit"));
}"""


def test_chromium_sends_the_same():
    with Server(default=html("sent")) as server, sync_playwright() as driver:
        only_the_server = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {server.address}"
        browser = driver.chromium.launch(
            executable_path=needs.program("chromium"), args=[only_the_server, "--no-proxy-server"]
        )
        tab = browser.new_page(java_script_enabled=False, locale="en-US")
        sent, expected = {}, {}
        for name, case in CASES.items():
            server.routes[PAGE] = reply(case.served, headers=case.headers)
            tab.goto(server.url(PAGE))
            with tab.expect_navigation():
                tab.eval_on_selector(case.css, PRESS)
            seen = [each for each in server.log if each.target != "/favicon.ico"][-1]
            body = seen.body if seen.method == "POST" else None
            sent[name] = (
                seen.target,
                *without_boundary(seen.headers.get("content-type"), body),
                seen.headers.get("origin"),
                seen.headers.get("referer"),
            )
            ours = Page(server.url(PAGE), case.served, headers=case.headers).submit(case.css).headers
            expected[name] = case.target, case.body, case.content_type, ours.get("Origin"), ours["Referer"]
    assert sent == expected
