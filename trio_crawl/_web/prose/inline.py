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
_Run = tuple[Marks, int, int]  # its marks, its kind, and where its pieces begin
_BETWEEN_RUNS = "\0"  # which an HTML parser leaves in no text and no attribute

_EDGES = " \xa0\u2002\u2003\u2009\u202f\u3000"
_MARGIN = re.compile(r"\n *")  # most runs of white space are a line's end and the next one's margin
_MOST_MARGINS = 1000  # as a pattern holds an object for each
_MAY_BE_SYNTAX = re.compile(r"[\\`*_~<&\[\]]")
_MAY_BE_SYNTAX_OR_TEX = re.compile(r"[\\`*_~<&\[\]$]")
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
# Text with nothing to escape, around code that needs only a backtick at each end.
_PLAIN_TEXT = rf"[^\0\\`*_~<&\[\]${_EDGES[1:]}]*"
_PLAIN = re.compile(rf"{_PLAIN_TEXT}(?:\0(?![{_EDGES}])[^\0`]+(?<![{_EDGES}])\0{_PLAIN_TEXT}){{0,1000}}")
_LONGEST_PLAIN = 100_000  # as that way makes several copies
_BLOCK_START = re.compile(
    r"(?m)^(?:\d{1,9}(?=[.)](?: |$))|(?=\#{1,6}(?: |$)|>|[-+](?: |$)|[-=:|][-=:| ]*$|"
    r"\[[ xX]\](?!\()|\[(?:[^\[\]\\]|\\.){0,999}\]:))"
)


def _backslash(match: re.Match[str]) -> str:
    return "\\" + match[0]


def escape(text: str, *, in_brackets: bool = False) -> str:
    if not _MAY_BE_SYNTAX.search(text):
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
    if "\n" not in text:
        return first + text
    blank = "\n" + rest.rstrip() + "\n"
    text = text.replace("\n", "\n" + rest)
    return first + text.replace(f"\n{rest}\n", blank).replace(f"\n{rest}\n", blank)


def tex(formula: formulas.Formula) -> str:
    """It is not escaped, so spaces, which TeX ignores, part whatever would be a tag or a link."""
    source = re.sub(r"<(?=[^\s=])|\](?=\()|&(?=#?\w+;)", r"\g<0> ", formula.tex).replace("`", "\u2018")
    dollars = "$$" if formula.is_displayed else "$"
    return dollars + source + " " * source.endswith("\\") + dollars


class Paragraph:
    """Runs of text, each with its marks. Marks are placed last, when their neighbours are known."""

    def __init__(self) -> None:
        self.runs: list[_Run] = []
        self._pieces: list[str] = []  # of all the runs, so that white space is collapsed in one pass
        self._blank_until = 0  # so that white space after a raw run is looked at only once
        self._is_bare = True  # whether its runs are only text and code, with no marks

    def add(self, text: str, marks: Marks, kind: int) -> None:
        pieces = self._pieces
        if pieces:
            latest_marks, latest_kind, _ = self.runs[-1]
            if kind == latest_kind and marks == latest_marks and kind != RAW:
                pieces.append(text)
                return
            pieces.append(_BETWEEN_RUNS)
        elif text.isspace():
            return
        self.runs.append((marks, kind, len(pieces)))
        pieces.append(text)
        if marks or kind == RAW:
            self._is_bare = False

    def ends_in_another_link(self, mark: str) -> bool:
        marks = self.runs[-1][0] if self.runs else ()
        return bool(marks) and any(each[0] == "]" and each != mark for each in marks)

    def ends_with(self, raw: str) -> bool:
        """Whether that is the last thing in it, apart from white space."""
        pieces, end = self._pieces, len(self._pieces)
        for _, kind, start in reversed(self.runs[-2:]):
            if kind == RAW:
                self._blank_until = len(pieces)
                return pieces[start] == raw
            if not all(pieces[place].isspace() for place in range(max(start, self._blank_until), end)):
                return False
            end = start - 1
        return False

    def take(self, line_break: str) -> str:
        """The Markdown so far, after which the paragraph is empty."""
        runs, pieces, is_bare = self.runs, self._pieces, self._is_bare
        if not runs:
            return ""
        self.runs, self._pieces, self._blank_until, self._is_bare = [], [], 0, True
        spaced = single_spaced(_MARGIN.sub(" ", "".join(pieces), _MOST_MARGINS))
        marks, kind, _ = runs[0]
        if len(runs) == 1 and kind != RAW and len(marks) < 2:
            whole = _alone(spaced, marks, kind)
        elif not (is_bare and (whole := _plain(spaced, kind, runs[-1][1]))):
            texts = spaced.split(_BETWEEN_RUNS)
            del spaced  # one emoji makes it four bytes a character
            whole = _joined(runs, texts)
        if line_break != "  \n":
            return whole.replace(BREAK, line_break)
        if BREAK not in whole and (whole[:1].isalpha() or not _BLOCK_START.match(whole)):
            return whole
        box = whole[:3] if kind == RAW and pieces[0] in (TICKED, UNTICKED) else ""
        whole = box + _BLOCK_START.sub(lambda start: start[0] + "\\", whole[len(box) :])
        return whole.replace(BREAK, line_break)


def _alone(spaced: str, marks: Marks, kind: int) -> str:
    """The commonest paragraphs have one run, whose mark has no neighbours."""
    text = spaced.strip(_EDGES)
    if not (text and marks):
        return text and _spell(text, kind, marks)
    return f"{'[' if marks[0][0] == ']' else marks[0]}{_spell(text, kind, marks)}{marks[0]}"


def _plain(spaced: str, first: int, last: int) -> str:
    """Text and code in turn, if a backtick between each two runs is all that they need. Else it is empty."""
    if len(spaced) > _LONGEST_PLAIN:
        return ""
    if first == CODE:
        spaced = _BETWEEN_RUNS + spaced
    if last == CODE:
        spaced += _BETWEEN_RUNS
    return spaced.replace(_BETWEEN_RUNS, "`").strip(" ") if _PLAIN.fullmatch(spaced) else ""


def _joined(runs: list[_Run], texts: list[str]) -> str:
    parts: list[str] = []
    opened: list[int] = []  # where in `parts` each of the current marks is
    emphases: list[tuple[int, int]] = []
    current: Marks = ()
    gap = ""  # white space waits, as it must stand outside the marks
    for (marks, kind, _), spaced in zip(runs, texts, strict=True):
        text = spaced.strip(_EDGES)
        if not text:
            gap = BREAK if kind == RAW else gap or spaced[:1]  # nothing else that is raw is blank
            continue
        if not gap and spaced[0] != text[0]:
            gap = spaced[0]
        while current and current != marks[: len(current)]:
            current = _close(current, opened.pop(), parts, emphases)
        if gap and parts:
            parts.append(gap)
        if marks != current:
            for mark in marks[len(current) :]:
                if mark[0] == "]" and parts and parts[-1].endswith("!"):
                    parts[-1] = parts[-1][:-1] + "\\!"
                opened.append(len(parts))
                parts.append("[" if mark[0] == "]" else mark)
            current = marks
        parts.append(_spell(text, kind, marks))
        gap = spaced[-1] if spaced[-1] != text[-1] else ""
    while current:
        current = _close(current, opened.pop(), parts, emphases)
    if emphases:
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
    if kind == RAW or not _MAY_BE_SYNTAX_OR_TEX.search(text):
        return text
    in_link = bool(marks) and "]" in "".join(marks)
    if in_link or not ("\\" in text or "$$" in text):
        return escape(text, in_brackets=in_link)
    parts: list[str] = []
    position = 0
    for found in formulas.bare(text):
        formula = formulas.of(found[found.lastindex or 0], found.lastindex != 1)
        parts += escape(text[position : found.start()]), tex(formula)
        position = found.end()
    return "".join(parts) + escape(text[position:])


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
        if parts[start - 1 : start] in ([], [" "]) and parts[end + 1 : end + 2] in ([], [" "]):
            ends.add(end)
            continue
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
