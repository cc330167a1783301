"""`--requisites`."""

from servers import html


def test_a_requisite_gets_a_record_at_the_depth_of_its_page(crawl, serve):
    site = serve({"/": html('<img src="/i.png">')})
    done = crawl(site.url("/"), "--requisites")
    assert [(each["url"], each["depth"], each["referrer"]) for each in done.records] == [
        (site.url("/"), 0, None),
        (site.url("/i.png"), 0, site.url("/")),
    ]
