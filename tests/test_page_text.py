"""Text and Markdown say what a reader sees."""

import random
import sys
import time
import tracemalloc
from html import escape

import pytest
from markdown_it import MarkdownIt

from trio_crawl import Page
from trio_crawl._model import FetchError

URL = "https://a.example/d/p"
READER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def text(html):
    return Page(URL, html).text()


def markdown(html):
    return Page(URL, html).markdown()


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("2<sup>64</sup>-1", "2^64-1"),
        ("10<sup>-3</sup> m<sup>2</sup>", "10^-3 m^2"),
        ("2<sup>n+1</sup>", "2^(n+1)"),
        ("2<sup>2<sup>n</sup></sup>", "2^(2^n)"),
        ("2<sup>3</sup>4", "2^(3)4"),
        ("H<sub>2</sub>O, 101<sub>2</sub>", "H2O, 101_2"),
        ("Ca(OH)<sub>2</sub>, x<sub>i</sub>, log<sub>2</sub>8", "Ca(OH)2, x_i, log_(2)8"),
        ("<sup>Syntax</sup>of <sup>14</sup>C", "Syntax of ^14C"),
        (
            "<form><input type=radio><label>A</label><input type=radio><label>B</label><div>c</div><div>d",
            "A B c d",
        ),
        ("<p>Old.</p><p><b><sup>14</sup>C</b><p><sup>1</sup> A note", "Old. ^14C [1] A note"),
        ("Ca<sup>2+</sup>", "Ca^2+"),
        ("1<sup>st</sup> and n<sup>th</sup>", "1st and nth"),
        ("2<sup>e</sup> <span lang=fr>2<sup>e</sup></span>", "2^e 2e"),
        ("Tide<sup>®</sup><sup></sup>", "Tide®"),
        ("3<sup>1</sup>/<sub>2</sub>", "3 1/2"),
        ("It rose.<sup>3</sup>", "It rose.[3]"),
        ("Free<sup>while stocks last</sup>", "Free while stocks last"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby> <q>so</q>", '漢(kan) "so"'),
        ("<object>A map</object><canvas>A chart</canvas><video>A film</video>", "A map A chart A film"),
        ("<label>Name</label><label>Age</label><button>Go</button>", "Name Age Go"),
        ("<span style='display: block'>a</span><span>b</span>", "a b"),
        ("<label title=Linux>&#xf17c;</label>", "Linux"),
        ("<img class=emoji alt=😄 src=x>!", "😄!"),
        ("<span style='display:none'>0007</span>7", "7"),
        ("<span hidden>x</span><span hidden=until-found>y</span>", "y"),
        ("<span aria-hidden=true>Ann</span><span class=sr-only>Ann</span>", "Ann"),
        ("<span class=offscreen>$9.99</span><span aria-hidden=true>$9<sup>99</sup></span>", "$9.99"),
        ("Menu<span class=visually-hidden>Menu</span>", "Menu"),
        ("More<span class=sr-only>about tides</span>", "More about tides"),
        ("<div>Open daily</div><div hidden><p>Open daily</div>", "Open daily"),
        ("<div>Why?</div><div hidden>Yes</div><div>How?</div><div hidden>Yes</div>", "Why? Yes How? Yes"),
        ("<span aria-hidden=true>l</span><span aria-hidden=true>l</span>", "ll"),
        ("<svg><style>a{}</style><title>icon</title><desc>d</desc><text>A</text><text>B</text></svg>", "A B"),
        (
            "<x-card><template shadowrootmode=open><slot name=t>no</slot>: <slot></slot> <slot name=u>spare"
            "</slot></template>body<span slot=t>Title</span><span slot=z>unseen</span></x-card>",
            "Title: body spare",
        ),
    ],
)
def test_text_and_markdown_read_alike(html, seen):
    assert text(html) == seen
    assert text(READER.render(markdown(html))) == seen


@pytest.mark.parametrize(
    "mark",
    [
        "<sup><a href=#n>1</a></sup>",
        "<a href=#n><sup>1</sup></a>",
        "<sup class=reference><a href=#n>[1]</a></sup>",
        "<a href=#n role=doc-noteref>1</a>",
        "<a href=#n class=footnote-ref><sup>1</sup></a>",
    ],
)
def test_a_footnote_mark_is_no_digit_and_no_power(mark):
    assert text(f"In 2020{mark}") == text(READER.render(markdown(f"In 2020{mark}"))) == "In 2020[1]"


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("$24.<sup>95</sup>", "$24.95"),
        ("$24<sup>.95</sup>", "$24.95"),
        ("$24<sup>95</sup>", "$24.95"),
        ("$24.<sub>95</sub>", "$24.95"),
        ("12,<sup>50</sup> €", "12,50 €"),
        ("12<sup>,50 €</sup>", "12,50 €"),
        ("12€<sup>50</sup>", "12€50"),
        ("1.299<sup>00</sup> EUR", "1.299,00 EUR"),
        ("<sup>$</sup>24<sup>95</sup>", "$24.95"),
        ("<sup>US$</sup>24", "US$24"),
        ("GDP (10<sup>12</sup> €)", "GDP (10^12 €)"),
        ("<p class=price-theory>2<sup>32</sup>", "2^32"),
        ("$10<sup>99</sup>", "$10.99"),
        ("<span>$24.95</span><span aria-hidden=true>$24<sup>95</sup></span>", "$24.95"),
        ("24<sup>USD</sup>", "24 USD"),
        ("<i>£</i><b>1,024</b><span>.</span><span><sup>95</sup></span>", "£1,024.95"),
        ("$9<sup>99/mo</sup> or $99<sub>/yr</sub>", "$9.99/mo or $99/yr"),
        ("<div>$</div><div>24<sup>.95</sup></div>", "$ 24.95"),
        ("<span class=price>24<sup>95</sup></span>", "24.95"),
        ("in 2019.<sup>12</sup>", "in 2019.[12]"),
        ("<p>In $</p>2019,<sup>12</sup>", "In $ 2019,[12]"),
        ("It cost $24.50.<sup>12</sup>", "It cost $24.50.[12]"),
        ("It cost $24.<sup><a href=#n>12</a></sup>", "It cost $24.[12]"),
        ("$5 for 2<sup>64</sup>, $10<sup>6</sup>", "$5 for 2^64, $10^6"),
        ("3 \u00d7 10<sup>12</sup> €, 10<sup>.25</sup>", "3 \u00d7 10^12 €, 10^(.25)"),
    ],
)
def test_raised_cents_are_part_of_their_price(html, seen):
    assert text(html) == text(READER.render(markdown(html))) == seen


ANSWER = "Yes, within five working days."


@pytest.mark.parametrize(
    "html",
    [
        "<div>Price: $1.50</div><div hidden>Price: €1.50</div><div hidden>Price: $150</div>",
        "<div>x &lt; 5</div><div hidden>x > 5</div><div aria-hidden=true>x &lt; -5</div>",
        "<div>Canada</div><div>Yes.</div><div>Peru</div><div hidden>Yes.</div>",
        f"<h3>Canada</h3><div>{ANSWER}</div><h3>Peru</h3><div hidden>{ANSWER}</div>",
        f"<p>Canada?</p><div>{ANSWER}</div><p>Peru?</p><div aria-hidden=true>{ANSWER}</div>",
        "<pre>sudo apt-get install postgresql-client</pre><pre hidden>apt-get install postgresql</pre>",
        "<pre>pip install trio-crawl --upgrade</pre><pre hidden>pip install trio-crawl</pre>",
        "<p>It is not sold in your country or region.</p><p hidden>sold in your country or region.</p>",
    ],
)
def test_a_hidden_block_that_says_something_else_stays(html):
    assert text(html) == text(html.replace(" hidden", "").replace(" aria-hidden=true", ""))


@pytest.mark.parametrize(
    ("before", "copy", "after"),
    [
        ("<h3>Peru?</h3><p>Yes.</p>", "<p hidden> Yes. </p>", ""),
        ("<h3>Peru?</h3>", "<p hidden>Yes.</p>", "<p>Yes.</p>"),
        (f"<h3>Post</h3><p>{ANSWER}</p><p>Ask us.</p>", f"<p hidden>{ANSWER}</p>", ""),
        (f"<p>{ANSWER}</p><p>Ask us.</p><p>Or not.</p>", f"<div hidden>{ANSWER} <p>Ask us.</div>", ""),
        (f"<div>Help<p>{ANSWER}</p></div>", f"<p hidden>{ANSWER}</p>", ""),
        (f"<span>Item 1 {ANSWER}</span>", f"<span aria-hidden=true>{ANSWER}</span>", ""),
        ("", "<p hidden>Yes, within five working…</p>", f"<p>{ANSWER}</p>"),
        ("<p>A</p><p>B</p>", "<p aria-hidden=true>A</p><p aria-hidden=true>B</p>", ""),
    ],
)
def test_a_hidden_copy_goes(before, copy, after):
    assert text(before + copy + after) == text(before + after)


@pytest.mark.parametrize("runs", [9_999, 10_000, 10_001, 30_000])
def test_every_run_of_white_space_is_one_space(runs):
    assert text("<p>" + "a \n\t     " * runs + "b") == "a " * runs + "b"


def test_a_copy_with_a_picture_of_its_own_stays():
    html = "<p><img src=/a>Shoe</p><p aria-hidden=true><img src=/a>Shoe<p aria-hidden=true><img src=/b>Shoe"
    assert markdown(html) == "![](https://a.example/a)Shoe\n\n![](https://a.example/b)Shoe"


def test_neighbours_stay_apart():
    assert text("<a href=1>One</a><a href=2>Two</a> <del>10</del><ins>8</ins>") == "One Two 10 8"
    assert text("<span><a href=1>One</a></span><span><a href=2>Two</a></span>") == "One Two"
    assert markdown("<del>10</del>8") == "~~10~~ 8"


def test_what_is_asked_for_is_read_as_it_is():
    page = Page(URL, "2<sup>64</sup><span hidden>key</span><pre><code class=language-c>a\n b</code></pre>")
    assert (page.get("sup"), page.get("span"), page.markdown("code")) == ("64", "key", "```c\na\n b\n```")


MATHML = "<math><semantics><msup><mi>x</mi><mn>2</mn></msup>{}</semantics></math>"
ANNOTATED = MATHML.format("<annotation encoding=application/x-tex>x^2</annotation>")


@pytest.mark.parametrize(
    "html",
    [
        MATHML.format(""),
        ANNOTATED,
        "<math alttext='x^2'><mi>other</mi></math>",
        f"<span class=katex><span class=katex-mathml>{ANNOTATED}</span><i aria-hidden=true>x2</i></span>",
        f"<span class=mwe-math-element><span style=display:none>{ANNOTATED}</span><img alt=x^2></span>",
        r"<span class=mwe-math-element><img alt='{\displaystyle x^2}' src=m></span>",
        f"<mjx-container><mjx-math>x2</mjx-math><mjx-assistive-mml>{MATHML.format('')}</mjx-container>",
        "<i class=MathJax_Preview>x2</i><span class=MathJax>x2</span><script type=math/tex>x^2</script>",
        r"<span class='math notranslate'>\(x^2\)</span>",
        r"<span class=arithmatex>\(x^2\)</span>",
        "<img class=math src=m.png alt=x^2>",
    ],
)
def test_a_formula_is_given_once(html):
    assert (text(f"So {html}."), markdown(f"So {html}.")) == ("So x^2.", "So $x^2$.")


@pytest.mark.parametrize(
    ("html", "written"),
    [
        ("<div class=math><span class=eqno>(1)</span>\\[a % why\n\n= b\\]</div>", r"$$a = b \tag{1}$$"),
        ("a<script type='math/tex; mode=display'>x<y</script>b", "a\n\n$$x< y$$\n\nb"),
        (
            "<math display=block><mfrac><mn>1</mn><msqrt><mi>n</mi></msqrt></mfrac></math>",
            r"$$\frac{1}{\sqrt{n}}$$",
        ),
        (r"Let \(a_1 * b\) be *", r"Let $a_1 * b$ be \*"),
        ("<div class=math><p>A lesson</div>", "A lesson"),
    ],
)
def test_formulas(html, written):
    assert markdown(html) == written


@pytest.mark.parametrize(
    "source",
    [
        "E = mc^2",
        "speed = distance / time_s",
        "a_1 sin x + b_1 dx dy",
        r"x_1 \text{ if and only if } y_1 * z",
        r"\sum_i a_i for a_i \in A",
    ],
)
def test_bare_tex_may_have_spaces_and_words(source):
    assert markdown(f"So $$ {source} $$ holds") == f"So $${source}$$ holds"


@pytest.mark.parametrize(
    "words",
    [
        "Run echo $$ then a*b_c <x> and kill $$ now",
        "Run echo $$ > my_pid; kill $$ now",
        "Use a.$$.in_1*b*c.$$.out",
        "From $$ (=cheap) to $$$",
    ],
)
def test_prose_between_dollars_is_no_formula(words):
    assert text(READER.render(markdown(escape(words)))) == words


def test_a_formula_may_follow_stray_dollars():
    assert markdown("Pay $$ for a_b and get $$ a*b^2 $$") == "Pay $$ for a_b and get $$a*b^2$$"


LINES = ("if a:", "", "    1")


def lines(template, between=""):
    return between.join(template.format(n=n, line=line) for n, line in enumerate(LINES, 1))


CODE = "\n".join(LINES)
NUMBERED = {
    "pygments table": f"<table><tr><td class=linenos><pre>7\n8\n9</pre><td><pre>{CODE}</pre></table>",
    "bare table": f"<table><tr><td><pre>1\n2\n3</pre><td><pre>{CODE}</pre></table>",
    "pygments": "<pre>" + lines("<span class=linenos>{n}</span>{line}", "\n") + "</pre>",
    "prism": f"<pre class=line-numbers><code>{CODE}<span class=line-numbers-rows><i></i></span></pre>",
    "highlight.js": "<pre><code><table>"
    + lines("<tr><td class='hljs-ln-line hljs-ln-numbers'><td class='hljs-ln-line hljs-ln-code'>{line}")
    + "</table></code></pre>",
    "shiki": "<pre><code>" + lines("<span class=line>{line}</span>", "\n") + "</code></pre>",
    "shiki, minified": "<pre><code>" + lines("<span class=line>{line}</span>") + "</code></pre>",
    "chroma": "<pre>"
    + lines("<span class=line><span class=ln>{n}</span><span>{line}\n</span></span>")
    + "</pre>",
    "chroma, styled": "<pre>"
    + lines("<span style='display:flex'><span style='user-select:none'>{n}</span>{line}\n</span>")
    + "</pre>",
    "rouge": f"<pre><table><td class=rouge-gutter><pre>1\n2\n3</pre><td><pre>{CODE}</pre></table></pre>",
    "docusaurus": "<pre><button>Copy</button>" + lines("<div class=token-line>{line}<br></div>") + "</pre>",
    "github": "<table>"
    + lines("<tr><td class=blob-num>{n}<td class=blob-code>{line}</td>", "\n")
    + "</table>",
    "syntaxhighlighter": "<table><tr><td class=gutter>"
    + lines("<div class=line>{n}</div>")
    + "<td class=code>"
    + lines("<div class=line>{line}</div>").replace("    ", "&nbsp;" * 4)
    + "</table>",
    "vitepress": f"<div><pre>{CODE}</pre><div class=line-numbers-wrapper>1<br>2<br>3</div></div>",
    "breaks": "<pre>" + lines("{line}", "<br>") + "</pre>",
    "styled": f"<div style='white-space:pre'>{CODE}</div>",
    "styled to wrap": f"<div style='WHITE-SPACE: pre-wrap'>{CODE}</div>",
    "styled code": f"<code style='display:block;white-space:pre-wrap'>{CODE}</code>",
    "vs code": "<div style='font-family: Consolas, monospace; white-space: pre;'>"
    + lines("<div><span>{line}</span></div>").replace("<div><span></span></div>", "<br>")
    + "</div>",
}


@pytest.mark.parametrize("name", NUMBERED)
def test_code_keeps_its_lines_and_loses_their_numbers(name):
    assert (markdown(NUMBERED[name]), text(NUMBERED[name])) == (f"```\n{CODE}\n```", "if a: 1")


@pytest.mark.parametrize(
    ("html", "written"),
    [
        ("<div {pre}>a: 1\nb: 2</div>", "```\na: 1\nb: 2\n```"),
        ("<div {pre}>    return</div>", "```\n    return\n```"),
        ("<ul><li {pre}>a\n  b</ul>", "- ```\n  a\n    b\n  ```"),
        ("<table><tr><th>A<th>B<tr><td>x<td {pre}>a\n  b</table>", "**A:** x\n\n**B:**\n\n```\na\n  b\n```"),
        ("<div {wrap}>a\nb\n\nc</div>", "a  \nb\n\nc"),
        ("<div style='white-space:pre-line'>a\n  <b>b\nc</b></div>", "a  \n**b  \nc**"),
        ("<div {wrap}>a\n<i style='white-space:normal'>b\nc</i></div>", "a  \n*b c*"),
        ("<p {wrap}>See <a href=/x>this</a>\n  <em>now</em>", "See [this](https://a.example/x)  \n*now*"),
        ("<svg><text {pre}>\n<tspan>a</tspan>\n</text></svg>b", "a b"),
        ("<p {wrap}>a<br>  b", "a  \nb"),
        ("<div {wrap}><h2>A</h2>\n  <p>b</p>\n  <p>c</p></div>", "## A\n\nb\n\nc"),
        ("<div {wrap}>So\n$$\na*b^2\n$$</div>", "So  \n$$a*b^2$$"),
        ("<div {pre}>a\n  <a href=/b>b</a></div>", "a  \n[b](https://a.example/b)"),
        ("<span style='white-space:pre;white-space:pre-wrap'>a\nb</span>", "a  \nb"),
        ("a<span {pre}>\t</span>b <code {wrap}>c</code><div {pre}>Buy</div>", "a b `c`\n\nBuy"),
    ],
)
def test_a_style_that_keeps_white_space(html, written):
    html = html.format(pre="style='white-space:pre'", wrap="style='white-space:pre-wrap'")
    assert markdown(html) == written


def test_a_selected_block_keeps_its_styled_lines():
    assert Page(URL, NUMBERED["styled"]).markdown("div") == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    ("head", "left", "right"),
    [
        ("<tr><th>In<th>Out", "1 2", "3"),
        ("", "1 2\n3 4", "a\nb"),
        ("", "1\n2\n3\n5", "a\nb\nc\nd"),
        ("", "1\n2\n3", "6"),
        ("<tr><th>In<th>Out", "1\n2\n3", "a\nb\nc"),
        ("<thead><tr><th>In<th>Out</thead>", "1\n2\n3", "a\nb\nc"),
        ("<tr><td>In<td>Out", "1\n2\n3", "a\nb\nc"),
    ],
)
def test_a_cell_of_data_is_no_gutter(head, left, right):
    html = f"<table>{head}<tr><td><pre>{left}</pre><td><pre>{right}</pre></table>"
    assert text(html).endswith(" ".join(f"{left} {right}".split()))
    assert left in markdown(html)


def test_a_column_with_no_gutter_is_none():
    assert text("<div class=no-gutter>2024</div><pre>x</pre>") == "2024 x"


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ("<pre><code class='hljs language-c++'>x", "c++"),
        ("<pre><code class='hljs ruby'>x", "ruby"),
        ("<pre data-language=Rust>x", "rust"),
        ("<pre class='brush: js; gutter: false'>x", "js"),
        ("<pre class='sourceCode haskell'>x", "haskell"),
        ("<div class=highlight-shell-session><div class=highlight><pre>x", "shell-session"),
        ("<div class='highlight highlight-source-go'><pre>x", "go"),
        ("<div class='highlighter-rouge language-sh'><pre>x", "sh"),
        ("<div class=highlight-default><pre><span class=n>x", "python"),
        ("<div class=highlight-none><pre>x", ""),
        ("<div class=lang-en><p></p><pre>x", ""),
        ("<pre lang=en-GB>x", ""),
        ("<pre data-lang='a`b'>x", ""),
    ],
)
def test_a_fence_has_its_language(html, language):
    assert markdown(html) == f"```{language}\nx\n```"


@pytest.mark.parametrize(
    ("html", "written"),
    [
        ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
        ("<code>`a</code> <code>b<a href=c>c</a></code>", "`` `a `` `b`[`c`](https://a.example/d/c)"),
        ("<b>Note: </b>this, <b>Note:</b>that", "**Note:** this, Note:that"),
        ("<code>a</code> b <code>c_d</code>", "`a` b `c_d`"),
        ("a<code> b </code>c<code> </code>d", "a `b` c d"),
        ("a&nbsp; <code>b</code> *c*", r"a `b` \*c\*"),
        ("<i> a </i>", "*a*"),
        ("a<heading>b</heading><signature>c</signature>", "abc"),
        ("<h2>C#<br>and #</h2>", r"## C# and \#"),
        ("a<br>- b<br><br>c", "a  \n\\- b\n\nc"),
        ("<ol reversed><li>a<li>b<li>c</ol>", "3. a\n2. b\n1. c"),
        ("<ol reversed start=1><li>a<li>b<li value=7>c<li>d</ol>", "1. a\n0. b\n7. c\n6. d"),
        ("<ol start=9><li>a<ul><li>b</ul><li>c</ol>", "9. a\n   - b\n10. c"),
        ("<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"),
        ("<ul><li><input type=checkbox checked> done</ul>", "- [x] done"),
        ("<dl><dt>Ebb<dd>Out<dt>Flood<dd>In</dl>", "**Ebb**\n\nOut\n\n**Flood**\n\nIn"),
        (
            "<dl><dt>Tide<dd>Either:<dl><dt>Ebb<dd>Out<pre>a\nb</pre><dt class=sig>f()<dd>In</dl>Daily.</dl>",
            "**Tide**\n\nEither:\n\n- **Ebb**\n\n  Out\n\n  ```\n  a\n  b\n  ```\n\n"
            "- `f()`\n\n  In\n\nDaily.",
        ),
        ("<dl><dd><dl><dd>Indented</dl></dl>", "Indented"),
        ("<dl><dt class=sig>f(<em>*a</em>)<dd>Runs.</dl>", "`f(*a)`\n\nRuns."),
        ("<div class=admonition><p class=admonition-title>Note<p>Wet.</div>", "> **Note**\n>\n> Wet."),
        ("<div class=note><h3 class=title>Note</h3><p>Wet.</div>", "> **Note**\n>\n> Wet."),
        ("<div class=toc><dl><dt>A<dd><dl><dt>a</dl><dt>B</dl></div>", "- A\n  - a\n- B"),
        ("<details><summary>Why</summary>Tides</details>", "**Why**\n\nTides"),
        ("<a href='javascript:go()'>Go</a><a href=x></a>", "Go"),
        ("<a href='/a)b c'>x</a>", r"[x](https://a.example/a\)b%20c)"),
        ("<img src='data:image/gif;base64,R0' data-src=/i alt='[a]'>", r"![\[a\]](https://a.example/i)"),
        ("<img srcset='/i 1x, /j 2x'>", "![](https://a.example/i)"),
        ("<picture><source srcset=/i><img></picture>", "![](https://a.example/i)"),
        ("<img data-src=/i><noscript><img src=/i></noscript>", "![](https://a.example/i)"),
        ("<img src='data:image/png;base64,AA' alt=Boat>", "Boat"),
    ],
)
def test_markdown(html, written):
    assert markdown(html) == written


@pytest.mark.parametrize(
    "html",
    [
        "<div class=tabbed-labels><label>A</label><label>B</label></div>"
        "<div><div class=tabbed-block>one</div><div class=tabbed-block>two</div></div>",
        "<div><ul role=tablist><li role=tab>A<li role=tab>B</ul></div>"
        "<div role=tabpanel>one</div><div role=tabpanel hidden>two</div>",
        "<div><input type=radio><label title=A>&#xf17c;</label> <input type=radio><label>B</label>"
        "<section>one</section><section>two</section></div>",
        "<label class=sd-tab-label>A</label><div>one</div><label class=sd-tab-label>B</label><div>two</div>",
    ],
)
def test_a_tab_has_its_label(html):
    assert (markdown(html), text(html)) == ("**A**\n\none\n\n**B**\n\ntwo", "A one B two")


def test_tabs_with_no_panels_keep_their_labels():
    assert (
        text("<div role=tablist><a role=tab>A</a> <a role=tab>B</a></div><p role=tabpanel>one") == "A B one"
    )


@pytest.mark.parametrize(
    ("rows", "written"),
    [
        ("<tr><th>A<th>B<tr><td>a|b<td><code>|</code>", "| A | B |\n| --- | --- |\n| a\\|b | `\\|` |"),
        ("<tr><td>a<td>1<tr><td>b<td>2", "|  |  |\n| --- | --- |\n| a | 1 |\n| b | 2 |"),
        (
            "<caption>C<tr><th rowspan=2>A<th colspan=2>B<tr><th>x<th>y"
            "<tr><td rowspan=2>a<td colspan=2>1<tr><td>2<td>3",
            "C\n\n| A | B x | B y |\n| --- | --- | --- |\n| a | 1 |  |\n| a | 2 | 3 |",
        ),
        (
            "<tr><th>A<th>B<tr><td><p>a<p>b<td><ul><li><p>c<li>d</ul>",
            "| A | B |\n| --- | --- |\n| a<br>b | • c<br>• d |",
        ),
        ("<tr><th>A<th>B<tr><td>a<td><pre>x\ny</pre>", "**A:** a\n\n**B:**\n\n```\nx\ny\n```"),
        ("<tr><th>A<tr><td><p>a<p>b<tr><td>c", "A\n\n- a\n\n  b\n\n- c"),
        ("<tr><td><h1>News</h1><p>First.<td><ul><li>one</ul>", "# News\n\nFirst.\n\n- one"),
        (
            "<tr><td>Menu<td><table><tr><th>A<th>B<tr><td>1<td>2</table>",
            "Menu\n\n| A | B |\n| --- | --- |\n| 1 | 2 |",
        ),
    ],
)
def test_tables(rows, written):
    assert markdown(f"<table>{rows}</table>") == written


def test_a_page_is_left_as_it_was():
    page = Page(URL, "".join(NUMBERED.values()) + f"<a href=x>2<sup>3</sup></a>{ANNOTATED}<img data-src=i>")
    before = page.select("html")[0].html
    assert (page.text(), page.markdown()) == (page.text(), page.markdown())
    assert page.select("html")[0].html == before


SYNTAX = [
    *"*_`~[]()<>!#-+=|\\&:.1aé ",
    " ",
    "  ",
    "<b>",
    "&amp;",
    "](x)",
    "[a]: b",
    "1. ",
    "---",
    "```",
    "<!--",
]
INLINE = [
    "<b>",
    "</b>",
    "<i>",
    "</i>",
    "<code>",
    "</code>",
    "<a href=/x>",
    "</a>",
    "<br>",
    "<strike>",
    "</strike>",
]
AROUND = ["<p>", "<h2>", "<ul><li>", "<blockquote>", "<table><tr><th>A<th>B<tr><td>x<td>"]


def test_text_that_looks_like_markup_stays_text():
    chance = random.Random(1)
    for _ in range(1500):
        pieces = (
            chance.choice(INLINE) if chance.random() < 0.3 else escape(chance.choice(SYNTAX))
            for _ in range(chance.randrange(12))
        )
        html = chance.choice(AROUND) + "".join(pieces)
        written = markdown(html)
        assert text(READER.render(written)).replace(" ", "") == text(html).replace(" ", ""), (html, written)


@pytest.mark.parametrize(
    "html",
    [
        "<blockquote><ul><li>" * 200 + "<p>x" * 300,
        "<table><tr><th>A<th>B" + "<tr><td colspan=1000 rowspan=0>x<td>y" * 300,
        "<table><tr>" + "<th>x" * 300 + "<tr><td>x" * 300,
        "<math>" + "<msqrt>" * 600 + "x",
        "<sup>" * 600 + "x",
        "<pre>" + "<div class=line>" * 600 + "x",
    ],
    ids=["quotes", "spans", "ragged", "mathml", "powers", "lines"],
)
def test_nesting_and_spans_cannot_multiply_the_output(html):
    assert "x" in text(html)
    assert 0 < len(markdown(html)) < 20 * len(html)


def test_a_link_around_many_blocks_counts_for_each():
    with pytest.raises(FetchError, match="links would be longer"):
        markdown(f"<a href={'x' * 100_000}>" + "<div>x</div>" * 500)


def test_an_endless_paragraph_is_split_and_loses_nothing():
    first, second = markdown("<b>a</b>, " * 11_000).split("\n\n")
    assert f"{first} {second}" == ("**a**, " * 11_000).strip()


@pytest.mark.parametrize(
    "html",
    ["{}", "<textarea>{}", "<svg><text>{}", "<svg><text><![CDATA[{}]]>", "<math><mi>{}", "<img alt={}>"],
)
def test_a_null_character_never_parts_a_paragraph_s_runs(html):
    written = markdown("<code>a</code> " + html.format("b\0c\0d&#0;"))
    assert written.count("`") == 2
    assert "\0" not in written


def test_many_breaks_after_a_bullet_take_linear_time():
    html = "<table><tr><th>A<th>B<tr><td>a<td><li>" + " <br>" * 100_000 + "b"
    began = time.process_time()
    assert markdown(html).endswith("| a | • b |")
    assert time.process_time() - began < 20


@pytest.mark.parametrize("spans", [1, 500])
def test_a_long_paragraph_with_an_emoji_is_copied_seldom(spans):
    piece = "<code>x</code>" + " word" * (200_000 // spans)
    page = Page(URL, f"<p>😀 {piece * spans}")
    size = sys.getsizeof(page.markdown())  # which also builds the tree
    tracemalloc.start()
    try:
        page.markdown()
        assert tracemalloc.get_traced_memory()[1] < 2 * size
    finally:
        tracemalloc.stop()


def test_a_remembered_link_is_not_taken_for_one_of_another_folder_or_page():
    html = '<a href="x#a">1</a> <a href="#b">2</a>'
    for folder, rest in [("a/", "one"), ("a/", "two?to=/c/"), ("b/", "")]:
        root = f"http://a.example/{folder}"
        assert Page(root + rest, html).markdown() == f"[1]({root}x#a) [2]({root}{rest}#b)"


@pytest.mark.parametrize("name", ["lineno", "Line-Number", "gutter", "ln-numbers", "blob-num", "lnt", "gl"])
def test_no_kind_of_line_number_is_taken_for_a_colour(name):
    assert markdown(f"<pre><span class={name}>1</span><span class=k>go</span></pre>") == "```\ngo\n```"


@pytest.mark.parametrize(
    "attribute",
    [
        *(f"{name}=c" for name in ("data-language", "data-lang", "lang")),
        *(f'class="{start}c"' for start in ("lang-", "highlight-", "brush: ", "sourceCode ", "hljs ")),
    ],
)
def test_each_way_to_name_a_language_is_enough_alone(attribute):
    assert markdown(f"<pre {attribute}>go</pre>") == "```c\ngo\n```"


@pytest.mark.parametrize("character", "\v\x1c\x1d\x1e\x1f\x85\xa0")
def test_only_html_s_white_space_is_collapsed(character):
    assert markdown(f"<p>a{character}b\n  c") == f"a{character}b c"
