import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl._model import Headers
from trio_crawl._web.html import PARSERS, Document

SITE = "http://a.example"
XHTML = {"Content-Type": "application/xhtml+xml"}


def document(markup, parser="turbohtml", headers=()):
    body = markup.encode() if isinstance(markup, str) else markup
    return Document(SITE + "/dir/page", body, Headers({"Content-Type": "text/html", **dict(headers)}), parser)


def paths(links):
    return [link.removeprefix(SITE) for link in links]


LINKS = {
    "order, no repeats": ("<a href=b#1></a><iframe src=a></iframe><a href=b#2>", ["/dir/b", "/dir/a"]),
    "itself": ("<a href=''></a><a href=#top></a><a name=x>", ["/dir/page"]),
    "other schemes": ("<a href=mailto:x></a><a href='javascript:go()'></a><a href=data:,x>", []),
    "credentials": ("<a href=//u:p@a.example/x>", ["/x"]),
    "resources": ("<img src=i><link href=l><script src=s></script><form action=f>", []),
    "frames": ("<frameset><frame src=/f><frame src=''></frameset>", ["/f"]),
    "srcdoc wins": ("<iframe src=/f srcdoc=x></iframe>", []),
    "area": ("<map><area href=/m></map>", ["/m"]),
    "first base with href": ("<a href=x></a><base target=t><base href=/1/><base href=/2/>", ["/1/x"]),
    "invalid base": ("<base href='http://['><a href=x>", ["/dir/x"]),
    "javascript base": ("<base href='javascript:/x/'><a href=x>", ["/dir/x"]),
    "ftp base": (f"<base href=ftp://f/><a href=x></a><a href={SITE}/y>", ["/y"]),
    "refresh": ("<base href=/b/><meta http-equiv=Refresh content='3;url=n'>", ["/b/n"]),
    "reload": ("<meta http-equiv=refresh content=30>", []),
    "noscript": ("<body><noscript><a href=/n></a></noscript>", ["/n"]),
    "template": ("<body><template><base href=/t/><a href=t></a></template><a href=x>", ["/dir/x"]),
    "shadow root": ("<div><template shadowrootmode=open><a href=/s></a></template></div>", ["/s"]),
    "svg": ("<svg><a href=/1 /><a xlink:href=/2 /><base href=/no/ /></svg><a xlink:href=/3>", ["/1", "/2"]),
    "raw text": ("<title><a href=1></title><style><a href=2></style><xmp><a href=3></xmp>", []),
    "deep": ("<div>" * 600 + "<a href=/deep>", ["/deep"]),
}


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize("name", LINKS)
def test_links(name, parser):
    markup, expected = LINKS[name]
    assert paths(document(markup, parser).links()) == expected


@pytest.mark.parametrize("name", LINKS)
def test_a_long_page_is_read_like_a_short_one(name):
    markup, expected = LINKS[name]
    assert paths(document("<!---->" * 40_000 + markup).links()) == expected


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<p>none", None),
        ("<title></title>", ""),
        ("<title>\n a \t &amp;\xa0b </title><title>second</title>", "a &\xa0b"),
        ("<svg><title>icon</title></svg>", None),
        ("<svg><title>icon</title></svg><title>late</title>", "late"),
        ("<body><template><title>inert</title></template>", None),
        ("<title>a <b>c", "a <b>c"),
    ],
)
def test_titles(markup, title, parser):
    assert document(markup, parser).title == title


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<title/><script src='a>b'/><a href='/x'/>", ""),
        ("<title><![CDATA[a<b]]></title><textarea /><iframe/><a href='/x'/>", "a<b"),
        ("<script>//<![CDATA[\n'<a href=\"/no\"/>'//]]></script><!-- <![CDATA[ --><a href='/x'/>", None),
        ("<p><![CDATA[ > <a href='/no'> ]]><br/>&nbsp;<a href=/x>not well-formed", None),
    ],
)
def test_xhtml(markup, title, parser):
    page = document(markup, parser, XHTML)
    assert (page.title, paths(page.links())) == (title, ["/x"])


def test_a_refresh_header_comes_first_and_ignores_base():
    page = document("<base href=/b/><a href=x>", headers={"Refresh": b"0; url=caf\xe9#f"})
    assert paths(page.links()) == ["/dir/caf%E9", "/b/x"]


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize(
    ("markup", "headers", "follow", "nofollow"),
    [
        ("", {}, ["/x"], []),
        ("<a rel='me\nNOFOLLOW' href=/n></a><a rel=nofollowing href=/y></a>", {}, ["/y", "/x"], ["/n"]),
        ("<a rel=nofollow href=/x#part></a>", {}, ["/x"], []),
        ("<meta name=ROBOTS content=none>", {}, [], ["/x"]),
        ("<meta name=robots content=all><meta name=Ours content=nofollow>", {}, [], ["/x"]),
        ("<meta name=other content=nofollow>", {}, ["/x"], []),
        ("", {"X-Robots-Tag": "ours: nofollow"}, [], ["/x"]),
        ("", {"X-Robots-Tag": "other: nofollow"}, ["/x"], []),
        ("", {"X-Robots-Tag": "other: noindex", "x-robots-tag": "nofollow"}, [], ["/x"]),
    ],
)
def test_nofollow(markup, headers, follow, nofollow, parser):
    found = document(markup + "<a href=/x>", parser, headers).outlinks(("ours",))
    assert tuple(map(paths, found)) == (follow, nofollow)


# html5lib predates today's rules for `template`, for what `select` may hold, and for `</p>` in SVG.
CONTAINERS = (
    "a b i nobr div li table caption tr td form button title script style textarea xmp iframe noscript"
)
number = st.integers(0, 30)
pieces = st.one_of(
    st.sampled_from([f"<{slash}{tag}>" for tag in CONTAINERS.split() for slash in ("", "/")]),
    st.sampled_from(
        ["<p>", "<head>", "<body>", "</body>", "</html>", "<frameset>", "<plaintext>", "<!doctype html>"]
    ),
    st.sampled_from(["<!--", "-->", "<![CDATA[", "]]>", "&amp;", "&copy", "&#x80;", *"<>\"'/ \r\n\0xé"]),
    st.builds(
        str.format,
        st.sampled_from(
            [
                "<a href={}>",
                '<A HREF="/{}?é&amp;b&copy=1" href=no>',
                "<a rel=nofollow href=' ../{}#f '/>",
                "<area href={}>",
                "<frame src={}>",
                "<iframe src={}></iframe>",
                "<base href=/{}/>",
                "<title> {} </title>",
                "<svg><title>icon</title><a href={} /></svg>",
                "<meta http-equiv=refresh content='0;url={}'>",
                "<meta charset=iso-8859-{}>",
            ]
        ),
        number,
    ),
)


@settings(max_examples=600)
@given(st.lists(pieces, min_size=3, max_size=25).map("".join))
def test_the_default_parser_agrees_with_html5lib(markup):
    ours, reference = (document(markup, parser) for parser in PARSERS)
    assert (ours.title, ours.outlinks(())) == (reference.title, reference.outlinks(()))
