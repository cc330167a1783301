"""One paragraph of Markdown, in which the page's own characters stay text."""

from __future__ import annotations

import re
import unicodedata

from trio_crawl._web.prose import formulas
from trio_crawl._web.text import single_spaced

# How a run of characters is written: escaped, as a code span, or as it is.
TEXT, CODE, RAW = range(3)
BREAK = "\n"
TICKED, UNTICKED, BULLET = "[x]", "[ ]", "•"

# A mark is what closes it: "*", "**", "~~", or a link's "](address)".
Marks = tuple[str, ...]
Style = tuple[Marks, int]  # with a kind
PLAIN: Style = ((), TEXT)
_BARE = frozenset({PLAIN, ((), CODE)})
_BETWEEN_RUNS = "\0"  # which an HTML parser leaves in no text and no attribute

_EDGES = " \xa0\u2002\u2003\u2009\u202f\u3000"
_BLANK_RUNS = _EDGES + _BETWEEN_RUNS
_APART = " \n()[].,:;="  # emphasis may always stand beside these
_ODD_SPACE = re.compile(f"[{_EDGES[1:]}]")
_MARGIN = re.compile(r"\n *")  # most runs of white space are a line's end and the next one's margin
_MOST_MARGINS = 1000  # as a pattern holds an object for each
_LONGEST_QUICK = 100_000  # as the quick ways make several copies, or an object for each word
_SYNTAX = re.compile(
    r"""(?x) [\\`*_~<&\[\]] (?:                    # one of these, where it could be syntax:
      (?<=[`~])
    | (?<=\\)(?![^\W_])                           # unless before a letter or a digit
    | (?<=\*)(?<!\ \*) | (?<=\*)(?!\ )            # unless between spaces
    | (?<=_)(?<![^\W_]_) | (?<=_)(?![^\W_])       # unless inside a word
    | (?<=<)(?=[A-Za-z/!?]|[^\s<>]*(?:@|\Z))      # a tag or an autolink
    | (?<=&)(?=\#?\w+;|\#?\w*\Z)                  # an entity
    | (?<=\[)(?=\^) | (?<=\])(?=\()               # a footnote or a link
    )"""
)
_BLOCK_START = re.compile(
    r"(?m)^(?:\d{1,9}(?=[.)](?: |$))|(?=\#{1,6}(?: |$)|>|[-+](?: |$)|[-=:|][-=:| ]*$|"
    r"\[[ xX]\](?!\()|\[(?:[^\[\]\\]|\\.){0,999}\]:))"
)


def is_link(marks: Marks) -> bool:
    return "]" in "".join(marks)


def _backslash(match: re.Match[str]) -> str:
    return "\\" + match[0]


def _may_be_syntax(text: str) -> bool:
    """Of Markdown or of TeX. Ten searches are much quicker than a pattern or a loop."""
    if "_" in text or "*" in text or "`" in text or "~" in text or "\\" in text:
        return True
    return "[" in text or "]" in text or "<" in text or "&" in text or "$" in text


def escape(text: str, *, in_brackets: bool = False) -> str:
    if not _may_be_syntax(text):
        return text
    if in_brackets and ("[" in text or "]" in text):
        return "".join(
            "\\" + part if part in ("[", "]") else escape(part) for part in re.split(r"([][])", text)
        )
    return _SYNTAX.sub(_backslash, text)


def backticks(code: str, least: int) -> str:
    """A run of backticks longer than any in the code."""
    longest = (
        max((run.end() - run.start() for run in re.finditer("`+", code)), default=0) if "`" in code else 0
    )
    return "`" * max(least, longest + 1)


def indent(text: str, first: str, rest: str) -> str:
    """Blocks inside an item or a quote."""
    if "\n\n" not in text:
        return first + text.replace("\n", "\n" + rest)
    blank = "\n" + rest.rstrip() + "\n"
    text = text.replace("\n", "\n" + rest)
    return first + text.replace(f"\n{rest}\n", blank).replace(f"\n{rest}\n", blank)


def tex(formula: formulas.Formula) -> str:
    """It is not escaped, so spaces, which TeX ignores, part whatever would be a tag or a link."""
    source = re.sub(r"<(?=[^\s=])|\](?=\()|&(?=#?\w+;)", r"\g<0> ", formula.tex).replace("`", "\u2018")
    dollars = "$$" if formula.is_displayed else "$"
    return dollars + source + " " * source.endswith("\\") + dollars


class Paragraph:
    """Runs of text, each with its style. Marks are placed last, when their neighbours are known."""

    def __init__(self) -> None:
        self.runs: list[Style] = []
        self._pieces: list[str] = []  # of all the runs, so that white space is collapsed in one pass
        self._open: Style | None = None  # that of the last run, if more may be added to it
        self._raw = ""  # the latest raw run
        self._runs_to_raw = 0  # how many there were with it
        self._blank_until = 0  # so that white space after it is looked at only once

    def add(self, text: str, style: Style) -> None:
        if style != self._open:
            if self._pieces:
                self._pieces.append(_BETWEEN_RUNS)
            elif text.isspace():
                return
            self.runs.append(style)
            self._open = style
        self._pieces.append(text)

    def add_raw(self, markdown: str, marks: Marks = ()) -> None:
        """A run of its own, which is written as it is."""
        self.add(markdown, (marks, RAW))
        if self.runs:
            self._open, self._raw = None, markdown
            self._runs_to_raw, self._blank_until = len(self.runs), len(self._pieces) + 1  # past the divider

    def ends_in_another_link(self, mark: str) -> bool:
        for each in self.runs[-1][0] if self.runs else ():
            if each[0] == "]":
                return each != mark
        return False

    def ends_with(self, raw: str) -> bool:
        """Whether that is the last thing in it, apart from one run of white space."""
        if raw != self._raw or len(self.runs) > self._runs_to_raw + 1:
            return False
        if not all(map(str.isspace, self._pieces[self._blank_until :])):
            return False
        self._blank_until = max(self._blank_until, len(self._pieces))
        return True

    def take(self, line_break: str) -> str:
        """The Markdown so far, after which the paragraph is empty."""
        runs, pieces = self.runs, self._pieces
        if not runs:
            return ""
        self.runs, self._pieces = [], []
        self._open, self._raw = None, ""
        spaced = _collapsed("".join(pieces)).rstrip(_BLANK_RUNS)
        marks, kind = runs[0]
        if _BETWEEN_RUNS not in spaced:
            whole = _alone(spaced, marks, kind)
        else:
            may_be_plain = len(spaced) <= _LONGEST_QUICK and _BARE.issuperset(runs)
            texts = spaced.split(_BETWEEN_RUNS)
            del spaced  # one emoji makes it four bytes a character
            whole = (may_be_plain and _plain(texts, kind)) or _joined(runs, texts)
        if line_break != "  \n":
            return whole.replace(BREAK, line_break)
        if BREAK not in whole and (whole[:1].isalpha() or not _may_start_block(whole)):
            return whole
        box = whole[:3] if kind == RAW and pieces[0] in (TICKED, UNTICKED) else ""
        whole = box + _BLOCK_START.sub(lambda start: start[0] + "\\", whole[len(box) :])
        return whole.replace(BREAK, line_break)


def _collapsed(text: str) -> str:
    """Each run of white space as one space. Those at the ends may go."""
    if "\n" not in text:
        return single_spaced(text)
    # Splitting is quickest, but Python takes more characters for white space than HTML does.
    has_others = "\v" in text or "\x1c" in text or "\x1d" in text or "\x1e" in text or "\x1f" in text
    if text.isascii() and not has_others and len(text) <= _LONGEST_QUICK:
        return " ".join(text.split())
    return single_spaced(_MARGIN.sub(" ", text, _MOST_MARGINS))


def _may_start_block(line: str) -> bool:
    """It spares most lines the slow `_BLOCK_START`."""
    first = line[:1]
    if first == "[":
        return "]:" in line or line[2:3] == "]"
    return first in "#>-+=:|" or first.isdigit()


def _alone(spaced: str, marks: Marks, kind: int) -> str:
    """The commonest paragraphs have one run, whose marks have no neighbours."""
    if text := spaced.lstrip(_EDGES):
        if kind != TEXT or _may_be_syntax(text):
            text = _spell(text, kind, marks)
        while marks:
            mark, marks = marks[-1], marks[:-1]
            text = f"{'[' if mark[0] == ']' else mark}{text}{mark}"
    return text


def _plain(texts: list[str], first: int) -> str:
    """Text and code in turn, if a backtick between each two runs is all that they need. Else it is empty."""
    if first == CODE:
        texts = ["", *texts]
    prose = "".join(texts[::2])
    if _may_be_syntax(prose) or (not prose.isascii() and _ODD_SPACE.search(prose)):
        return ""
    for code in texts[1::2]:
        if not code or "`" in code or code != code.strip(_EDGES):
            return ""
    return "`".join(texts if len(texts) % 2 else [*texts, ""]).lstrip(" ")


def _joined(runs: list[Style], texts: list[str]) -> str:
    """Blank runs at the end may have no texts."""
    parts: list[str] = []
    opened: list[int] = []  # where in `parts` each of the current marks is
    emphases: list[tuple[int, int]] = []
    current: Marks = ()
    gap = ""  # white space waits, as it must stand outside the marks
    for (marks, kind), spaced in zip(runs, texts):  # noqa: B905
        text = spaced.strip(_EDGES)
        if not text:
            gap = BREAK if kind == RAW else gap or spaced[:1]  # nothing else that is raw is blank
            continue
        before, gap = gap, ""
        if text != spaced:
            if not before and spaced[0] in _EDGES:
                before = spaced[0]
            if spaced[-1] in _EDGES:
                gap = spaced[-1]
        while current and current != marks[: len(current)]:
            current = _close(current, opened.pop(), parts, emphases)
        if before and parts:
            parts.append(before)
        while current != marks:
            mark = marks[len(current)]
            if mark[0] == "]" and parts and parts[-1][-1] == "!":
                parts[-1] = parts[-1][:-1] + "\\!"
            opened.append(len(parts))
            parts.append("[" if mark[0] == "]" else mark)
            current += (mark,)
        parts.append(text if kind == TEXT and not _may_be_syntax(text) else _spell(text, kind, marks))
    while current:
        current = _close(current, opened.pop(), parts, emphases)
    if emphases and not _are_apart(parts, emphases):
        _drop_unreadable(parts, emphases)
    return "".join(parts)


def _close(marks: Marks, start: int, parts: list[str], emphases: list[tuple[int, int]]) -> Marks:
    """Close the innermost mark, which was opened at `start`. It gives the others."""
    mark = marks[-1]
    if mark[0] != "]":
        emphases.append((start, len(parts)))
    parts.append(mark)
    return marks[:-1]


def _spell(text: str, kind: int, marks: Marks) -> str:
    if kind == CODE:
        if "`" not in text:
            return f"`{text}`"
        ticks, pad = backticks(text, 1), " " * (text[0] == "`" or text[-1] == "`")
        return f"{ticks}{pad}{text}{pad}{ticks}"
    if kind == RAW or not _may_be_syntax(text):
        return text
    in_link = is_link(marks)
    if in_link or not ("\\" in text or "$$" in text):
        return escape(text, in_brackets=in_link)
    parts: list[str] = []
    position = 0
    for found in formulas.bare(text):
        formula = formulas.of(found[found.lastindex or 0], found.lastindex != 1)
        parts += escape(text[position : found.start()]), tex(formula)
        position = found.end()
    return "".join(parts) + escape(text[position:])


def _are_apart(parts: list[str], emphases: list[tuple[int, int]]) -> bool:
    """Whether each has a space, a common sign or nothing on each side, as most have."""
    for start, end in emphases:
        if start and parts[start - 1][-1] not in _APART:
            return False
        if end + 1 < len(parts) and parts[end + 1][0] not in _APART:
            return False
    return True


def _drop_unreadable(parts: list[str], emphases: list[tuple[int, int]]) -> None:
    """Take out emphasis that CommonMark would show as asterisks, such as that of `**Note:**this`."""
    marks = {place for pair in emphases for place in pair}
    ends: set[int] = set()

    def neighbour(place: int, step: int) -> str:
        place += step
        while 0 <= place < len(parts) and (not parts[place] or place in marks):
            place += step
        return parts[place][0 if step > 0 else -1] if 0 <= place < len(parts) else " "

    def is_glued(place: int, outwards: int) -> bool:
        outside = neighbour(place, outwards)
        if outside.isspace() or _is_punctuation(outside):
            return False
        return place - outwards in marks or _is_punctuation(neighbour(place, -outwards))

    for start, end in sorted(emphases):
        first = start
        while first - 1 in marks and first - 1 not in ends:
            first -= 1
        if first - 1 in ends or is_glued(start, -1) or is_glued(end, 1):
            _drop(parts, start, end)
        else:
            ends.add(end)


def _drop(parts: list[str], *places: int) -> None:
    for place in places:
        before = next((parts[each] for each in range(place - 1, -1, -1) if parts[each]), "")
        after = next((parts[each] for each in range(place + 1, len(parts)) if parts[each]), "")
        # A mark may have been all that kept two characters from being syntax.
        parts[place] = " " if before[-1:] + after[:1] in ("``", "](", "![") else ""


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"
