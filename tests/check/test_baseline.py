"""Checks that are held against an earlier report."""

import json
from pathlib import Path

import pytest

from trio_crawl import Budget, Scope
from trio_crawl.check.formats import render
from trio_crawl.testing import Reply, Web

SITE, OTHER = "https://site.example", "https://other.example"
RELEASED = Path(__file__).parent.parent / "stores/004e557/links.json"


def page(*hrefs):
    return Reply("".join(f'<a href="{href}">link</a>\n' for href in hrefs))


def web_of(routes, site=SITE):
    return Web({site + url if url[0] == "/" else url: route for url, route in routes.items()})


def lists(report, site=SITE):
    """The URLs that are broken, known and mended."""
    found = report.broken, report.known, report.mended
    return tuple([each.url.removeprefix(site) for each in findings] for findings in found)


def test_faults_are_new_known_or_mended(checked, tmp_path):
    before = checked(web_of({"/": page("old", "made", "dropped", "a#made", "a#dropped"), "/a": page()}))
    (file := tmp_path / "known.json").write_text(render(before, "json"))
    routes = {"/": page("new", "old", "made", "a#made", "a#new"), "/made": page(), "/a": Reply("<p id=made>")}
    for baseline in (before, file, str(file)):
        report = checked(web_of(routes), baseline=baseline)
        assert lists(report) == (["/a#new", "/new"], ["/old"], ["/a#dropped", "/a#made", "/dropped", "/made"])
    assert [each.reason for each in report.mended] == ["it is no longer linked", "it works now"] * 2
    assert report.known[0].referrers[0].line == 2
    assert lists(checked(web_of(routes), baseline=report)) == ([], ["/a#new", "/new", "/old"], [])


FAULTY = {"/": page("hub"), "/hub": page("deep"), "/deep": page("gone")}


@pytest.mark.parametrize(
    ("routes", "options"),
    [
        ({"/gone": Reply(status=429)}, {}),
        ({"/deep": Reply(status=403)}, {}),
        ({"/hub": Reply(status=500)}, {}),
        ({"/robots.txt": Reply("User-agent: *\nDisallow: /hub")}, {}),
        ({"/": Reply(status=404)}, {}),
        ({"/deep": page("more"), "/more": page("gone")}, {"budget": Budget(pages=3)}),
        ({}, {"scope": Scope(max_depth=1)}),
        ({}, {"scope": Scope(exclude=["/gone"])}),
        ({}, {"scope": Scope(exclude=["/deep"])}),
        ({}, {"scope": Scope(exclude=["/hub"])}),
        ({}, {"accept": [404]}),
        ({"/blog/": page()}, {"target": SITE + "/blog/"}),
    ],
)
def test_a_fault_that_was_not_judged_stays_known(checked, routes, options):
    report = checked(web_of(FAULTY | routes), baseline=checked(web_of(FAULTY)), **options)
    assert lists(report)[1:] == (["/gone"], [])
    assert report.known[0].reason == "not checked this time; before: Not Found"
    assert "/gone" not in lists(checked(web_of(FAULTY), baseline=report))[0]


@pytest.mark.parametrize(
    "routes",
    [
        {"/hub": page()},
        {"/deep": Reply(status=404)},
        {"/deep": page("login"), "/login": Reply(status=401)},
        {"/gone": Reply(status=301, headers={"Location": "/"})},
    ],
)
def test_ways_to_mend(checked, routes):
    report = checked(web_of(FAULTY | routes), baseline=checked(web_of(FAULTY)))
    assert lists(report)[1:] == ([], ["/gone"])


def test_links_and_anchors_that_are_left_alone_are_not_mended(checked):
    routes = {"/": page(OTHER + "/gone", "#L1")}
    options = {"external": False, "scope": Scope(exclude=[r"#L\d"]), "baseline": checked(web_of(routes))}
    assert lists(checked(web_of(routes), **options)) == ([], [OTHER + "/gone", "/#L1"], [])


def test_a_broken_seed_is_never_known(checked):
    assert lists(checked(web_of({}), baseline=checked(web_of({})))) == (["/"], [], [])


@pytest.mark.parametrize("says_where", [True, False])
def test_a_baseline_follows_its_site_to_another_address(checked, tmp_path, says_where):
    stored = json.loads(render(checked(web_of({"/": page("a", "b", "c", OTHER + "/d")})), "json"))
    if not says_where:
        del stored["site"], stored["known"], stored["mended"]
    (file := tmp_path / "known.json").write_text(json.dumps(stored))
    new = "http://preview.example:8000"
    web = web_of({"/": page("a", "d", OTHER + "/a", OTHER + "/d")}, new)
    expected = ["/d", OTHER + "/a"], ["/a", OTHER + "/d"], ["/b", "/c"]
    assert lists(checked(web, new, baseline=file), new) == expected


def test_one_part_of_a_site_excuses_no_other(checked):
    routes = {"/docs/": page("logo"), "/blog/": page("logo")}
    report = checked(web_of(routes), SITE + "/blog/", baseline=checked(web_of(routes), SITE + "/docs/"))
    assert lists(report) == (["/blog/logo"], ["/docs/logo"], [])


@pytest.mark.parametrize("first", [None, SITE + "/v1/"])
@pytest.mark.parametrize("second", [None, SITE + "/v2/", OTHER + "/"])
def test_a_folder_may_have_another_path_and_address(checked, tmp_path, first, second):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.html").write_text("<a href=gone></a>")
    (tmp_path / "one/deleted.html").write_text("<a href=dropped></a>")
    before = checked(Web({}), tmp_path / "one", base_url=first)
    report = checked(Web({}), tmp_path / "two", base_url=second, baseline=before)
    assert lists(report, second or "/") == ([], ["gone"], ["dropped"])


def test_a_released_report_opens_whole(checked):
    stored = [each["url"] for each in json.loads(RELEASED.read_text())["broken"]]
    report = checked(web_of({"/": page()}), baseline=RELEASED)
    assert len(report.known + report.mended) == len(stored) > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_opens(checked, tmp_path, encoding):
    (file := tmp_path / "known.json").write_text(render(checked(web_of(FAULTY)), "json"), encoding)
    assert lists(checked(web_of(FAULTY), baseline=file)) == ([], ["/gone"], [])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (None, "no such file"),
        (b"", "it is empty"),
        (b'{"version": 1,\n"broken": [', "damaged, or not JSON .line 2"),
        (b'{"broken": ["\xe9"]}', "not UTF-8"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="nested"),
        (b"[]", "not a JSON report of a link check"),
        (b'{"version": 1, "pages": 3}', "not a JSON report of a link check"),
        (b'{"version": 2, "faults": {}}', "version is 2, from a newer trio-crawl"),
        (b'{"version": "1", "broken": []}', "version must be a whole number"),
        (b'{"version": 1, "broken": null}', "broken must be a list"),
        (b'{"version": 1, "broken": [], "known": [{"url": "/"}, {}]}', r"known\[1\].url must be text"),
        (b'{"broken": [{"url": "/", "referrers": [3]}]}', r"broken\[0\].referrers\[0\] must be an object"),
    ],
)
def test_a_bad_baseline_is_refused_before_any_request(checked, tmp_path, data, reason):
    file, web = tmp_path / "known.json", web_of(FAULTY)
    if data is not None:
        file.write_bytes(data)
    with pytest.raises(ValueError, match=f"cannot use the baseline .*known.json: .*{reason}"):
        checked(web, baseline=file)
    assert not web.log
