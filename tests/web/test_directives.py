import json

import needs
import pytest

from trio_crawl._web import urls
from trio_crawl._web.directives import refresh_target, says_nofollow


def test_the_web_platform_refresh_cases():
    def resolved(target):
        return target and urls.resolve(target, "http://a.example/dir/page")

    lines = needs.shared("corpora/links/refresh.jsonl").read_bytes().splitlines()
    assert len(lines) == 69
    for case in map(json.loads, lines):
        # A malformed refresh and a reload are alike to a crawler: neither leads anywhere.
        expected = case["expected"] and case["expected"]["url"]
        assert resolved(refresh_target(case["input"])) == resolved(expected), case


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("NoFollow", True),
        ("noindex,nofollow", True),
        ("noindex nofollow", True),
        ("none", True),
        ("noindex, follow", False),
        ("nofollowing", False),
        ("max-image-preview: none", False),
        ("max-snippet:-1, nofollow", True),
        ("unavailable_after: 25 Jun 2010 15:00:00 PST, nofollow", True),
        ("unavailable_after: 2030-01-01T15:00:00+01:00, nofollow", True),
        ("Ours: noindex, nofollow", True),
        ("other: noindex, nofollow", False),
        ("other: noindex, ours: none", True),
        ("", False),
    ],
)
def test_nofollow(rules, expected):
    assert says_nofollow(rules, ("ours",)) == expected
