"""One paragraph of Markdown, in which the page's own characters stay text."""

from __future__ import annotations

import re
import unicodedata

from trio_crawl._web.prose import formulas

# How a run of characters is written: escaped, as a code span, or as it is.
TEXT, CODE, RAW = range(3)
BREAK = "\n"
TICKED, UNTICKED, BULLET = "[x]", "[ ]", "•"

# A mark is what closes it: "*", "**", "~~", or a link's "](address)".
Marks = tuple[str, ...]
_Run = tuple[Marks, int, list[str]]

_EDGES = " \xa0\u2002\u2003\u2009\u202f\u3000"
_MAY_BE_SYNTAX = re.compile(r"[\\`*_~<&\[\]]")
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
_BARE_TEX = re.compile(
    r"\\\(((?:[^\\]|\\[^()]){1,999})\\\)|\\\[((?:[^\\]|\\[^][]){1,999})\\\]|\$\$([^$]{1,999})\$\$"
)
_TEX_SIGN = re.compile(r"\\[A-Za-z]{2}|[\^_=]")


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

    def add(self, text: str, marks: Marks, kind: int) -> None:
        runs = self.runs
        if runs and runs[-1][1] == kind != RAW and runs[-1][0] == marks:
            runs[-1][2].append(text)
        elif runs or not text.isspace():
            runs.append((marks, kind, [text]))

    def ends_in_another_link(self, mark: str) -> bool:
        marks = self.runs[-1][0] if self.runs else ()
        return bool(marks) and any(each[0] == "]" and each != mark for each in marks)

    def ends_with(self, raw: str) -> bool:
        """Whether that is the last thing in it, apart from white space."""
        for _, kind, pieces in reversed(self.runs[-2:]):
            if kind == RAW or not all(map(str.isspace, pieces)):
                return kind == RAW and pieces[0] == raw
        return False

    def take(self, line_break: str) -> str:
        """The Markdown so far, after which the paragraph is empty."""
        runs, self.runs = self.runs, []
        whole = _alone(*runs[0]) if len(runs) == 1 else None
        if whole is None:
            whole = _joined(runs)
        if line_break != "  \n":
            return whole.replace(BREAK, line_break)
        if BREAK not in whole and not _BLOCK_START.match(whole):
            return whole
        box = whole[:3] if runs[0][1] == RAW and runs[0][2][0] in (TICKED, UNTICKED) else ""
        whole = box + _BLOCK_START.sub(lambda start: start[0] + "\\", whole[len(box) :])
        return whole.replace(BREAK, line_break)


def _alone(marks: Marks, kind: int, pieces: list[str]) -> str | None:
    """The commonest paragraphs, with one run that is bare or a link, need no marks placed."""
    if kind == RAW or len(marks) > 1 or (marks and marks[0][0] != "]"):
        return None
    text = _spaced(pieces).strip(_EDGES)
    if not text:
        return ""
    return f"[{_spell(text, kind, marks)}{marks[0]}" if marks else _spell(text, kind, marks)


def _spaced(pieces: list[str]) -> str:
    text = "".join(pieces)
    if not text.isprintable():
        text = text.replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\f", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text


def _joined(runs: list[_Run]) -> str:
    parts: list[str] = []
    opened: list[tuple[str, int]] = []  # each open mark, and its place in `parts`
    emphases: list[tuple[int, int]] = []
    current: Marks = ()
    gap = ""  # white space waits, as it must stand outside the marks

    def close(kept: int) -> None:
        while len(opened) > kept:
            mark, start = opened.pop()
            if mark[0] != "]":
                emphases.append((start, len(parts)))
            parts.append(mark)

    for marks, kind, pieces in runs:
        if kind == RAW and pieces[0] == BREAK:
            gap = BREAK
            continue
        spaced = _spaced(pieces)
        text = spaced.strip(_EDGES)
        if text != spaced:
            gap = gap or spaced[:1].strip(text[:1])
        if not text:
            continue
        kept = len(opened)
        if marks != current:
            kept = 0
            while kept < min(len(marks), len(current)) and marks[kept] == current[kept]:
                kept += 1
            close(kept)
        if gap and parts:
            parts.append(gap)
        for mark in marks[kept:]:
            if mark[0] == "]" and parts and parts[-1].endswith("!"):
                parts[-1] = parts[-1][:-1] + "\\!"
            opened.append((mark, len(parts)))
            parts.append("[" if mark[0] == "]" else mark)
        current = marks
        parts.append(_spell(text, kind, marks))
        gap = spaced[-1] if spaced[-1] != text[-1] else ""
    close(0)
    if emphases:
        _drop_unreadable(parts, emphases)
    return "".join(parts)


def _spell(text: str, kind: int, marks: Marks) -> str:
    if kind == RAW:
        return text
    if kind == CODE and "`" not in text:
        return f"`{text}`"
    if kind == CODE:
        ticks, pad = backticks(text, 1), " " * (text[0] == "`" or text[-1] == "`")
        return f"{ticks}{pad}{text}{pad}{ticks}"
    if text.isalnum():
        return text
    in_link = bool(marks) and "]" in "".join(marks)
    if in_link or not ("\\" in text or "$$" in text):
        return escape(text, in_brackets=in_link)
    # TeX that the page leaves in its text for a script to draw.
    parts: list[str] = []
    position = 0
    for found in _BARE_TEX.finditer(text):
        if _TEX_SIGN.search(source := found[found.lastindex or 0]):
            parts += escape(text[position : found.start()]), tex(formulas.of(source, found.lastindex != 1))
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

    for start, end in sorted(emphases):
        if parts[start - 1 : start] in ([], [" "]) and parts[end + 1 : end + 2] in ([], [" "]):
            ends.add(end)
            continue
        first = start
        while first - 1 in marks and first - 1 not in ends:
            first -= 1
        sides = (neighbour(start, -1), neighbour(start, 1)), (neighbour(end, 1), neighbour(end, -1))
        is_glued = any(
            (_is_punctuation(inside) or beside in marks)
            and not (outside.isspace() or _is_punctuation(outside))
            for (outside, inside), beside in zip(sides, (start + 1, end - 1), strict=True)
        )
        if first - 1 in ends or is_glued:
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
