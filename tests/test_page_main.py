"""`Page.main`: the main content, without the menus, banners and footers around it."""

import pickle
import random
import re
from statistics import mean

import needs
import pytest

from benchmarks import manuals, wcxb
from trio_crawl import FetchError, Page
from trio_crawl._model import Headers
from trio_crawl._web.article import Main, bulk
from trio_crawl._web.html import Document

URL = "https://harbour.example/guide/tides"
FIRST = "The tide turns twice a day, and a boat that leaves on the ebb is carried out past the bar with ease."
SECOND = "At springs the range is greatest, so the channel dries for an hour on either side of low water."
THIRD = "Pilots board at the fairway buoy, except in a gale, when they lead the way in from their own launch."
TEXT = f"<p>{FIRST}</p><p>{SECOND}</p><p>{THIRD}</p>"
MENU = "<ul>" + "".join(f'<li><a href="/{n}">Noise {n}</a></li>' for n in range(8)) + "</ul>"
MANUAL_MENU = MENU.replace('"/', '"')
CODE = "<pre><code>if tide:\n    sail()</code></pre>"


def main(html):
    return Page(URL, html).main()


LAYOUTS = {
    "landmarks": f"<header>Noise</header><nav>{MENU}</nav><main>{{}}</main><footer>Noise</footer>",
    "classes": f'<div class="topMenu">{MENU}</div><div>{{}}</div><div id="footer">Noise of all kinds</div>',
    "no names": f"<div>{MENU}</div><div>{{}}</div><div>{MENU}</div>",
    "no wrapper": f"<nav>{MENU}</nav>{{}}<footer>Noise</footer>",
    "a layout table": f"<table><tr><td>{MENU}</td><td>{{}}</td></tr></table>",
    "a misleading name": f'<div class="sidebar-layout"><div>{{}}</div><aside>{MENU}</aside></div>',
    "a form around everything": f"<form><div class=menu>{MENU}</div><div>{{}}</div></form>",
    "a menu that is never closed": f"<nav>{MENU}<div>{{}}</div>",
    "a shadow root": f"<nav>{MENU}</nav><x-page><template shadowrootmode=open>{{}}</template></x-page>",
    "a banner": '<div>{}</div><div class="cookie-banner"><p>Noise: this site keeps cookies.</p></div>',
    "a blog": f"""<a href="#main">Noise</a><main><article>{{}}<div class="share">{MENU}</div></article>
        <div id="comments"><p>Noise from a reader.</p></div><div class="related-posts">{MENU}</div></main>""",
    "MkDocs Material": """<header class="md-header">Noise</header><main class="md-main">
        <div class="md-sidebar"><nav><a href="../a/">Noise</a>
        <a href="../b/">b</a><a href="..">c</a></nav></div>
        <div class="md-content"><article class="md-typeset">{}</article></div></main>
        <footer>Noise</footer>""",
    "Docusaurus": f"""<nav class="navbar">{MENU}</nav><aside>{MENU}</aside><main><article>
        <nav class="theme-doc-breadcrumbs">{MENU}</nav><div class="theme-doc-markdown markdown">{{}}</div>
        <footer><a href="/edit">Noise</a></footer></article><nav class="pagination-nav">{MENU}</nav>
        <div class="tableOfContents">{MENU}</div></main>""",
    "VitePress": f"""<header class="VPNav">{MENU}</header><div class="VPDoc has-sidebar has-aside">
        <div class="aside">{MENU}</div><main class="main"><div class="vp-doc"><div>{{}}</div></div></main>
        <footer class="VPDocFooter">Noise</footer></div>""",
    "text in a wrapper": '<div><div><a href="/in">Noise</a><main>{}</main></div></div>',
    "a masthead": f"""<div><a href="a.html"><img src=logo.png></a><div>Noise</div><div class=menu>
        {MENU.replace('"/', '"')}</div></div><div>{{}}</div>""",
    "Hugo": f"""<main><aside class="book-menu">{MENU}</aside><div><article class="markdown">{{}}</article>
        <footer>Noise</footer></div><aside><nav id="TableOfContents">{MENU}</nav></aside></main>""",
}
PARTS = f"""<p>{FIRST}</p><h2 id="comments">Ranges</h2>
    <table><tr><th>Port<th>Range<tr><td>Dover<td>6</table>
    <ul><li><a href="/neaps">Neaps</a><li><a href="/springs">Springs</a></ul><p>Mind.</p>
    <div class="highlight">{CODE}</div><p><img src="/chart.png" alt="Chart"></p>
    <p>{SECOND}</p><p>{THIRD}</p>"""


@pytest.mark.parametrize("mark", ["", '<a class="headerlink" href="#tides">¶</a>'])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_content_stays_whole_and_the_rest_goes(layout, mark):
    found = main(LAYOUTS[layout].format(f"<h1>Tides{mark}</h1>{PARTS}"))
    assert found.markdown() == Page(URL, f"<h1>Tides</h1>{PARTS}").markdown()
    assert found.links() == ["https://harbour.example/neaps", "https://harbour.example/springs"]


@pytest.mark.parametrize(
    "heading",
    [
        'Tides<a href="#t">#</a>',
        'Tides<a href="#t">&#x200b;</a>',
        '<a href="#t"><svg><path/></svg></a>Tides',
        "Tides <button id=copy-path>Copy item path</button>",
        'Tides <a href="tides#t">Permalink</a>',
        '<a href="#t">Tides</a>',
    ],
)
def test_permalink_marks_go(heading):
    assert main(f"<h1>{heading}</h1>{TEXT}").markdown().startswith("# Tides\n")


def test_a_copy_button_goes_and_a_tab_keeps_its_label():
    tabs = "<div role=tablist><button role=tab>Linux</button><button role=tab>Windows</button></div>"
    tabs += "<div role=tabpanel><pre>ls</pre><button>Copy</button></div>"
    tabs += "<div role=tabpanel hidden><pre>dir</pre></div>"
    assert f"{FIRST} Linux ls Windows dir {SECOND}" == main(f"<p>{FIRST}</p>{tabs}<p>{SECOND}</p>").text()


def test_marks_that_only_help_to_get_about_go():
    code = "<div class=language-py><span class=lang>py</span><pre>sail()</pre></div>"
    found = main(f'<a class=skip-link href="#m">Skip</a><p>{FIRST} <a href="#fnref:1">↩︎</a></p>{code}')
    assert found.markdown() == f"{FIRST}\n\n```py\nsail()\n```"


def test_a_headline_that_stands_apart_is_kept():
    found = main(f"<header><h1>Tides</h1>{MENU}</header><div>{TEXT}</div>")
    assert found.text() == f"Tides {FIRST} {SECOND} {THIRD}"


def test_every_post_of_a_thread_is_kept():
    posts = [FIRST, "Thanks, that worked.", SECOND, THIRD]
    thread = "".join(
        f'<div class="comment"><div class="comment-body"><p>{post}</p></div>'
        '<div class="actions"><a href="/reply">Noise</a></div></div>'
        for post in posts
    )
    assert main(f"<nav>{MENU}</nav><h1>Tides</h1><div>{thread}</div>").text() == " ".join(["Tides", *posts])


@pytest.mark.parametrize("folder", ["", "/guide/"])
def test_a_table_of_contents_is_its_page_s_content(folder):
    links = "".join(f'<li><a href="{folder}{n}.html">Chapter {n}</a></li>' for n in range(40))
    found = main(f"<nav>{MENU}</nav><main><h1>Contents</h1><ul>{links}</ul></main><footer>Noise</footer>")
    assert len(found.links()) == 40
    assert "Noise" not in found.text()


def test_a_manual_keeps_its_notes_and_a_section_named_like_a_banner():
    links = "".join(f'<a href="{name}.html">Noise</a>' for name in "abc")
    content = f"""<h1>HTTP</h1><nav class="contents"><a href="#cookies">Here</a></nav>{TEXT}
        <div class="section" id="cookies"><h2>Cookies</h2><p>Short.</p></div>
        <aside class="footnote">Note</aside>"""
    found = main(f'<div class="navheader">{links}</div><div>{content}</div>')
    assert found.text() == Page(URL, content).text()


def in_main(content, folder=""):
    """The text kept of a `main` with this in it. With no folder in its links, the page is a manual's."""
    links = "".join(f'<a href="{folder}{name}.html">Noise</a>' for name in "abc")
    return main(f"<nav>{links}</nav><main><h1>Tides</h1>{TEXT}{content}{TEXT}</main>").text()


def whole(content):
    return Page(URL, f"<h1>Tides</h1>{TEXT}{content}{TEXT}").text()


@pytest.mark.parametrize("folder", ["", "/"])
@pytest.mark.parametrize(
    "rows",
    [
        "<tr><th>Port<th>Note<tr><td>Dover<td class=comment>Busy",
        "<tr class=header><th>Port<th class=next>Next<tr><td>Dover<td class=next><a href=#n>Noon</a>",
        "<tr><td>Dover<td class=contact>Ann<tr><td>Deal<td class=contact>Bob",
    ],
)
def test_a_cell_of_data_never_goes_by_its_name(rows, folder):
    assert in_main(f"<table>{rows}</table>", folder) == whole(f"<table>{rows}</table>")


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><td class=prev><a href=a.html>Noise</a><td class=next><a href=b.html>Noise</a>",
        f"<tr><td class=menu>{MANUAL_MENU}<td><tr><td class=footer>Noise<td>",
        "<tr><td class=menu>Noise<td><table><tr><th></table>",
    ],
)
def test_a_cell_of_a_layout_goes_by_its_name(rows):
    assert in_main(f"<table>{rows}</table>") == whole("")


@pytest.mark.parametrize(
    "section",
    [
        f"<div id=cookies><h2>Cookies</h2>{TEXT}</div>",
        "<div class=next-steps><h2>Next steps</h2><p>Learn to read <a href=c.html>a chart</a>.</p></div>",
        "<div id=contact><h2>Find us</h2><p>1 Quay Street</p></div>",
        "<div class=menu><h2>Starters</h2><div class=menu-item>Soup 5</div><p>Crab 6</p></div>",
        "<div class=menu><div><h2 class=menu-title>Starters</h2></div><ul><li>Soup 5</ul><input></div>",
        "<h2 class=belowStickyNavbar>Ranges</h2>",
    ],
    ids=lambda section: section[:30],
)
def test_a_section_of_a_manual_stays_whatever_its_topic(section):
    assert in_main(section) == whole(section)


@pytest.mark.parametrize(
    "box",
    [
        f"<div id=cookies><h2>Cookies</h2><p>{FIRST}</p><div><button>Accept</button></div></div>",
        f"<div id=cookies><h2>Cookies</h2><p>{FIRST}</p><a href=#>Accept</a></div>",
        f"<div class=cookie-banner><h2>Cookies</h2><p>{FIRST}</p></div>",
        f"<div class=cookie-notice><h2>Cookies</h2><p>{FIRST}</p></div>",
        f"<div id=cookies><p>{FIRST}</p></div>",
        f"<div class=newsletter><h2>News</h2><p>{FIRST}</p><form><input name=to></form></div>",
        f"<div id=comments><h2>Comments</h2><div><p>{FIRST}</p></div></div>",
        f"<div class=related><h2>See</h2><h3><a href=a.html>Neaps</a></h3><p>{FIRST}</p></div>",
        f"<div class=menu><h2>All the pages of this guide</h2>{MANUAL_MENU}</div>",
        "<div class=prev-next><h4>Previous topic</h4><a href=a.html>Ebb</a><h4>Next topic</h4></div>",
        "<h2 class=menu><a href=a.html>Noise</a></h2>",
    ],
    ids=lambda box: box[:30],
)
def test_a_heading_does_not_save_a_banner_a_thread_or_a_menu(box):
    assert in_main(box) == whole("")


def test_a_section_outside_the_marked_content_goes_by_its_name():
    links = "<a href=a.html></a>" * 3
    assert "Noise" not in main(f"{links}{TEXT}<div id=contact><h2>Noise</h2><p>Noise</p></div>").text()


@pytest.mark.parametrize("folder", ["", "/"])
@pytest.mark.parametrize(
    "content",
    [
        "<p>Sail no later <button class=glossary>on the ebb</button> than noon.</p>",
        "<p>Wait for the <span><button>ebb</button></span>.</p>",
        "<p><button>Neaps</button> are the weakest tides.</p>",
        "<p>Allow <b>for</b> <button>leeway</button> <i>too</i>.</p>",
        "<ul><li>Add for <button>springs</button> 2 m.</ul>",
        "<p>Press <button>Copy</button> to keep it.</p>",
        f"<button>Who needs a pilot?</button><div><p>{FIRST}!</p></div>",
        f"<div><button><b>Who needs a pilot?</b> +</button></div> <p>{FIRST}!</p>",
        f"<button class=accordion>Pilots</button><div><p>{FIRST}!</p></div>",
    ],
    ids=lambda content: content[:30],
)
def test_a_button_in_a_sentence_or_above_its_answer_keeps_its_words(content, folder):
    assert in_main(content, folder) == whole(content)


@pytest.mark.parametrize(
    "content",
    [
        "<p>It is done. <button>Share</button></p>",
        "<p>Posted today <button>Share</button> 3 replies</p>",
        "<div><button>Menu</button> all ports</div>",
        "<div>Ann | <button>Follow</button> | Bob</div>",
        "<p>Your key <button class=copy-key>Copy</button> is secret.</p>",
        "<pre>cd quay <button>Run</button>\nls</pre>",
        "<button>Menu</button><p>Ports</p>",
        "<div><p>Ports</p><button>Need help?</button></div>",
    ],
)
def test_other_buttons_go(content):
    assert in_main(content) == whole(re.sub("<button.*</button>", "", content))


@pytest.mark.parametrize("folder", ["", "/"])
@pytest.mark.parametrize("frame", ["<nav>{}</nav>", "<div class=menu>{}</div>", "<div>{}</div>"])
@pytest.mark.parametrize("media", ['<p><img src="/1.png" alt="A strip"></p>', '<video src="/1.mp4"></video>'])
def test_a_main_with_only_media_is_the_content(media, frame, folder):
    links = frame.format(f'<a href="{folder}a.html">Noise</a>' * 3)
    found = main(f"{links}<main>{media}</main><footer>Noise</footer>")
    assert found.select("body")[0].html == f"<body><main>{media}</main></body>"


@pytest.mark.parametrize("links", ["", "<a href=a.html></a>" * 3])
def test_a_main_that_is_still_loading_does_not_hide_the_text_beside_it(links):
    assert FIRST in main(f"{links}<main><img src=/wait.gif></main><div>{TEXT}</div>").text()


PLAIN_BLOCKS = ["div", "div", "div", "p", "section", "li", "span", "pre", "h1"]
LANDMARKS = ["main", "article", "nav", "footer", "svg", "div class=menu", "div id=sidebar", "p role=banner"]
LANDMARKS += ["div id=cookies", "h2 class=menu"]


def random_blocks(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(["tide ", "<b>a</b>", " ", "<img>"]) * chance.choice([0, 1, 10, 40, 150])
    starts = chance.choices(LANDMARKS if chance.random() < 0.2 else PLAIN_BLOCKS, k=chance.randint(1, 3))
    return "".join(f"<{start}>{random_blocks(chance, depth - 1)}</{start.split()[0]}>" for start in starts)


def test_the_blocks_of_a_manual_that_are_not_read_change_nothing(monkeypatch):
    chance = random.Random(0)
    links = "<a href=a.html></a>" * 3
    pages = ["".join(random_blocks(chance, chance.randint(1, 3)) for _ in "abc") + links for _ in range(1000)]
    found = [main(html).body for html in pages]
    monkeypatch.setattr(bulk, "stand_ins", lambda body: {})
    assert found == [main(html).body for html in pages]


@pytest.mark.parametrize(
    "html",
    [
        "Hello",
        "<p>Hello",
        "<h1>Hello</h1>",
        '<a href="/">Hello</a>',
        "<nav>Hello</nav>",
        "<footer>Hello</footer>",
        "<button>Hello</button>",
        '<div class="sidebar">Hello</div>',
        "<main></main><div>Hello</div>",
        "<svg><text>Hello</text></svg>",
        "<div>" * 5000 + "Hello",
        "<nav><div class=menu><b>" * 2000 + "Hello",
    ],
    ids=lambda html: html[:30],
)
def test_a_page_with_text_never_gives_nothing(html):
    assert main(html).text() == "Hello"


@pytest.mark.parametrize("html", ["", "<title>Tides</title>", "<frameset><frame src=a></frameset>"])
def test_a_page_with_no_text_gives_none(html):
    assert main(html).text() == ""


def test_what_describes_the_page_carries_over():
    head = (
        '<title>A &lt;/title> b</title><base href="/other/"><meta http-equiv=refresh content="9;url=/next">'
    )
    html = f'{head}<nav>{MENU}</nav>{TEXT}<p>{FIRST[::-1]} <a href="chart">Chart</a></p>'
    page = Page(URL, html, status=203, headers={"Refresh": "1;url=/x"}, depth=2, meta={"a": 1})
    found = pickle.loads(pickle.dumps(page.main()))
    assert (found.url, found.title, found.status, found.depth) == (URL, "A </title> b", 203, 2)
    assert (found.meta, found.headers) == (page.meta, page.headers)
    assert found.links() == ["https://harbour.example/other/chart"]


def test_the_original_is_unchanged():
    page = Page(URL, LAYOUTS["a blog"].format(f'<h1>Tides<a href="#t">¶</a></h1>{TEXT}'))
    before = page.select("html")[0].html
    assert page.main().text() != page.text()
    assert page.select("html")[0].html == before


def test_text_and_links_survive_a_legacy_encoding():
    html = '<meta charset="windows-1252"><p>Café <a href="/?q=é">menu</a>'
    page = Page(URL, html.encode("cp1252"))
    assert page.main().text() == "Café menu"
    assert page.main().links() == page.links() == ["https://harbour.example/?q=%E9"]


def test_a_page_that_is_not_html_gives_itself():
    page = Page(URL, b"<nav>plain</nav>", headers={"Content-Type": "text/plain"})
    assert page.main() is page


def test_a_huge_page_loses_only_its_frame():
    found = main("<nav>Noise</nav><div class=share>Share</div>" + "<br>" * 150_001 + "Hello")
    assert found.text() == "Share Hello"


def test_markup_past_the_limits_is_refused():
    with pytest.raises(FetchError, match="500,000 tags"):
        main("<p>" * 500_001)


@pytest.mark.slow
def test_the_held_out_pages_score_as_documented():
    needs.shared("corpora/content")
    pages = [page for page in wcxb.pages() if page.is_held_out]
    assert mean(wcxb.f1(Page(page.url, page.html).main().text(), page.main_content) for page in pages) > 0.88


@pytest.mark.slow
@pytest.mark.parametrize("name", manuals.MANUALS)
def test_each_page_of_a_manual_keeps_its_words_and_code(name):
    manual = manuals.MANUALS[name]
    files = sorted(needs.path(manual.folder, f"the {name} manual").rglob("*.html"))[::5]
    pages = {file: kept for file in files if (kept := manuals.compare(file, manual)).words}
    assert len(pages) > 100
    for file, kept in pages.items():
        assert kept.words_kept >= 0.98 * kept.words, file
        assert kept.blocks_kept == kept.blocks, file
    assert sum(kept.words_added for kept in pages.values()) < 0.01 * sum(
        kept.words for kept in pages.values()
    )


@pytest.mark.parametrize(
    "html",
    [
        *(layout.format(TEXT + CODE) for layout in LAYOUTS.values()),
        "<html lang=fr><p>Le 2<sup>e</sup> quai",
        "<p>x<sup>2</sup> <script></script>y and 1<sup>1</sup>/<style></style>a",
        '<base href="/other/"><p><a href="x">Tides</a>',
        "<frameset></frameset>",
    ],
    ids=lambda html: html[:30],
)
def test_the_chosen_tree_reads_as_its_markup_does(html):
    chosen, page = Main(Document(URL, html.encode(), Headers(), from_text=True)), main(html)
    assert (chosen.markdown(), chosen.text(), chosen.markup()) == (page.markdown(), page.text(), page.html)
