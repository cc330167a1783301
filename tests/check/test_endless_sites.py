"""A check ends on sites that do not."""

import uuid

from trio_crawl.testing import Reply, Web

SITE = "https://site.example"


def web_of(answer):
    return Web({SITE + "/robots.txt": Reply(status=404), SITE + "/*": answer})


def page(*hrefs):
    return Reply("".join(f'<a href="{href}">link</a>\n' for href in hrefs))


def test_links_that_grow_are_listed_as_unchecked(checked):
    report = checked(web_of(page("news/", "shop/", "help/")))
    assert (report.complete, report.broken) == (True, [])
    assert all("repeats itself" in finding.reason for finding in report.unchecked)
    assert 0 < len(report.unchecked) < 100


def test_a_pages_links_count_once_whatever_its_session(checked):
    def answer(request):
        url, session = str(request.url), f";jsessionid={uuid.uuid4().hex}"
        if "/gone" in url:
            return Reply(status=404)
        if ";" not in url:
            return Reply(status=302, headers={"Location": url + session})
        return page("/" + session, "/a" + session, "/b", "/gone" + session)

    report = checked(web := web_of(answer))
    assert {finding.url.partition(";")[0] for finding in report.broken} == {SITE + "/gone"}
    assert (report.complete, report.unchecked, report.redirected) == (True, [], [])
    assert len(web.log) <= 1 + 4 * 2  # each of four pages in a session, and in none
