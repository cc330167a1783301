"""What a page says about itself."""

import dataclasses
import json
import lzma
import pickle
from collections import Counter

import needs
import pytest

from trio_crawl import Page

URL = "https://a.example/d/p"


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


@pytest.mark.parametrize(
    ("html", "headers", "said"),
    [
        ("<p>Founded on 2020-01-02", {}, {}),
        (
            '<base href="/b/"><link rel="x Canonical" href=" c#top">',
            {},
            {"canonical": "https://a.example/b/c"},
        ),
        ('<link rel=canonical href=""><link rel=canonical href="javascript:go()">', {}, {}),
        ('<template><link rel=canonical href="/t"><meta name=robots content=none></template>', {}, {}),
        ("", {"Link": '</n,1>; rel=next, </c>; rel="canonical"'}, {"canonical": "https://a.example/c"}),
        ('<html lang=" en-GB ">', {"Content-Language": "de"}, {"language": "en-GB"}),
        ('<html lang="">', {"Content-Language": "de, fr"}, {"language": "de"}),
        (
            '<meta property=og:description content=B><meta name=Description content=" A\n a">',
            {},
            {"description": "A a"},
        ),
        (
            '<meta name=description content=""><meta property=og:description content=B>',
            {},
            {"description": "B"},
        ),
        (
            '<meta property="article:published_time" content="2026-03-04T23:30-08:00">',
            {},
            {"published": "2026-03-04"},
        ),
        ('<meta property="article:published_time" content="soon">', {}, {}),
        (json_ld({"@graph": [3, {"datePublished": "1989-03-12"}]}), {}, {"published": "1989-03-12"}),
        (json_ld({"datePublished": "0001-01-01"}), {}, {}),
        ('<time datetime="2019-05-06">then</time>', {}, {"published": "2019-05-06"}),
        ('<meta name=ROBOTS content="follow, NoIndex">', {}, {"noindex": True}),
        ('<meta name=otherbot content=noindex><meta name=robots content="max-image-preview:none">', {}, {}),
        ("", {"X-Robots-Tag": "none"}, {"noindex": True}),
        ("", {"X-Robots-Tag": "otherbot: noindex"}, {}),
        ('<html lang="en">', {"Content-Type": "text/plain", "X-Robots-Tag": "noindex"}, {"noindex": True}),
    ],
)
def test_what_is_said(html, headers, said):
    found = dataclasses.asdict(Page(URL, html, headers=headers).metadata)
    assert {key: value for key, value in found.items() if value not in (None, False)} == said


def test_it_is_frozen_and_stays_with_the_main_content():
    page = Page(URL, "<html lang=en><meta name=description content=Odes><main><p>Words</main>")
    assert pickle.loads(pickle.dumps(page.main())).metadata.description == "Odes"
    with pytest.raises(dataclasses.FrozenInstanceError):
        page.metadata.language = "de"


@pytest.mark.slow
def test_dates_of_real_pages():
    counts = Counter()
    with lzma.open(needs.shared("corpora/content/pages.jsonl.xz")) as lines:
        for row in map(json.loads, lines):
            found = Page(row["url"] or URL, row["html"]).metadata.published
            if label := row["publish_date"]:
                counts["right" if found == label[:10] else "other" if found else "none"] += 1
            else:
                counts["unlabelled, dated" if found else "unlabelled, none"] += 1
    print(dict(counts))
    assert counts["right"] > 0.77 * (counts["right"] + counts["other"] + counts["none"])
