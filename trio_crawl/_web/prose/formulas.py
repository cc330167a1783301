"""Formulas as TeX. A page often holds one several times: as source, as MathML and as drawn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element, Node, Text

from trio_crawl._web.prose.tags import names

CLASSES = names(
    """math arithmatex katex katex-display mwe-math-element math-container latex MathJax MathJax_Preview
    MathJax_Display MathJax_CHTML MathJax_SVG MathJax_SVG_Display MJXc-display"""
)

_DELIMITED = re.compile(r"(?s)\\\((.*)\\\)|\$([^$]*)\$|\\\[(.*)\\\]|\$\$(.*)\$\$|(\\begin\{.*\})")
_STYLED = re.compile(r"(?s)\{\\(?:display|text)style\s(.*)\}")
_COMMENT = re.compile(r"(?<!\\)%.*\n")
_DISPLAYED = "math[display=block], .katex-display, mjx-container[display=true]"
_UNREAD = names("annotation annotation-xml mphantom script style")
_DEEPEST = 40
_BARE = re.compile(
    r"\\\(((?:[^\\]|\\[^()]){1,999})\\\)|\\\[((?:[^\\]|\\[^][]){1,999})\\\]|\$\$([^$]{1,999})\$\$"
)
_TEX_SIGN = re.compile(r"\\[A-Za-z]{2}|[\^_=]")
_COMMAND = re.compile(r"\\[A-Za-z]{2}")
_GROUP = re.compile(r"\{[^{}]*\}")
_CUT_SHORT = re.compile(r"\A(?:[,;:)/]|\.\D)|[_^(/]\Z")
# A word that is no function, and has no operator beside it.
_LOOSE_WORD = re.compile(
    r"""(?x) (?<![^ ]) (?<![-+*/=<>^_]\ ) (?!(?:sin|cos|tan|log|exp|lim|max|min|mod|det)\b)
    (?:[^\W\d_]{3,}|a[nst]|i[fnst]|o[fnr]|to|by) [,.;:]? (?![^ ]) (?!\ [-+*/=<>^_])"""
)
_LAYOUTS = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "mover": "{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
}


class Formula(NamedTuple):
    tex: str
    is_displayed: bool = False


def of(tex: str, is_displayed: bool) -> Formula:
    tex = tex.strip()
    if styled := _STYLED.fullmatch(tex):
        tex = styled[1]
    if "\n" in tex:
        tex = _COMMENT.sub(" ", tex + "\n")
    return Formula(re.sub(r"\s+", " ", tex).strip(), is_displayed)


def read(node: Element) -> Formula | None:
    """The formula that the element is. It is empty for a drawing of one whose source comes next."""
    if node.tag == "script":
        return of(node.text, "display" in (node.attr("type") or "")) if _is_source(node) else None
    if node.tag == "img":
        return of(node.attr("alt") or "", False) if node.attr("alt") else None
    if node.tag == "math":
        return _from_mathml(node, node.attr("display") == "block")
    if _precedes_source(node):
        return Formula("")
    is_block = node.tag == "div"
    if node.tag == "mjx-container" or not {"math", "latex"} & set((node.attr("class") or "").split()):
        found = node.select("math")  # only a renderer's own wrapper is sure to hold nothing else
        if len(found) == 1:
            return _from_mathml(found[0], node.matches(_DISPLAYED) or bool(node.select_one(_DISPLAYED)))
    source = "".join(child.data for child in node if type(child) is Text).strip()
    if delimited := _DELIMITED.fullmatch(source):
        group = delimited.lastindex or 0
        if re.search(r"\\\)|\$\$|\\\]", delimited[group]):
            return None  # several formulas
        number = node.select_one(".eqno")
        tag = rf" \tag{{{number.text.strip('()¶#')}}}" if number is not None else ""
        return of(delimited[group] + tag, group > 2)
    images = node.select("img[alt]")
    if len(images) == 1 and not node.text.strip():
        return of(images[0].attr("alt") or "", is_block)
    if node.has_class("math") and (node.has_class("inline") or node.has_class("display")):
        return of(source, node.has_class("display")) if "\\" in source else None
    return None


def bare(text: str) -> Iterator[re.Match[str]]:
    """TeX that the page leaves in its text for a script to draw. The last group is its source."""
    position, whole = 0, text.strip()
    while found := _BARE.search(text, position):
        source = found[found.lastindex or 0]
        if _TEX_SIGN.search(source) and not (found[3] and found[0] != whole and _is_prose(source)):
            yield found
            position = found.end()
        else:
            position = found.end() - 2  # the second dollars may open a formula


def _is_prose(source: str) -> bool:
    """Two dollars are also a shell's process, a quote in SQL and a restaurant's prices."""
    source = " ".join(source.split())
    words = _LOOSE_WORD.findall(_GROUP.sub("{}", source))
    commands = _COMMAND.findall(source)
    return len(words) > len(commands) or (not commands and bool(_CUT_SHORT.search(source)))


def _is_source(node: Node | None) -> bool:
    return type(node) is Element and node.tag == "script" and (node.attr("type") or "").startswith("math/tex")


def _precedes_source(node: Element) -> bool:
    """MathJax 2 puts a preview and then its drawing before the script that holds the TeX."""
    if not re.search("MathJax|MJX", node.attr("class") or ""):
        return False
    following = (each for each in node.next_siblings if type(each) is not Text or each.data.strip())
    return _is_source(next(following, None)) or _is_source(next(following, None))


def _from_mathml(math: Element, is_displayed: bool) -> Formula:
    source = math.select_one("annotation[encoding*=tex i]:not([encoding^=text])")
    tex = source.text if source is not None else math.attr("alttext") or math.attr("data-latex")
    return of(tex or _spell(math, 0), is_displayed)


def _spell(node: Node, depth: int) -> str:
    """Presentation MathML as TeX."""
    if type(node) is Text:
        return re.sub(r"[{}%#&$]", r"\\\g<0>", re.sub("[\u2061-\u2064]", "", node.data.strip()))
    if type(node) is not Element or node.tag in _UNREAD:
        return ""
    if depth > _DEEPEST:
        return node.text
    tag = node.tag
    children = (each for each in node if type(each) is Element or (type(each) is Text and each.data.strip()))
    parts = [_spell(child, depth + 1) for child in children]
    if tag in _LAYOUTS and len(parts) == _LAYOUTS[tag].count("{}"):
        base = parts[0] if parts[0].isalnum() or parts[0].endswith(")") else _group(parts[0])
        return _LAYOUTS[tag].format(base, *map(_group, parts[1:]))
    if tag == "mfrac" and len(parts) == 2:
        return rf"\frac{{{parts[0]}}}{{{parts[1]}}}"
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "mfenced":
        return (node.attr("open") or "(") + ",".join(parts) + (node.attr("close") or ")")
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    if tag == "mtr":
        return " & ".join(parts)
    if tag == "mtext":
        return rf"\text{{{node.text}}}"
    whole = "".join(parts)
    if tag == "msqrt":
        return rf"\sqrt{{{whole}}}"
    return whole + " " if tag == "mspace" or (tag == "mi" and len(whole) > 1) else whole


def _group(tex: str) -> str:
    return tex if len(tex) == 1 else f"{{{tex.strip()}}}"
