"""Faults in parsing robots.txt, and in matching its rules."""

from .planting import mutant

FILE = "_web/robots.py"
# fmt: off
MUTANTS = [
    mutant("P4", "a byte-order mark is kept",
           (FILE, "_records", "_BYTE_ORDER_MARKS.sub(b'', content, count=1)", "content")),
    mutant("P4", "a bare CR ends no line",
           (FILE, "_records", "_BYTE_ORDER_MARKS.sub(b'', content, count=1).splitlines()", "_BYTE_ORDER_MARKS.sub(b'', content, count=1).split(b'\\n')")),
    mutant("P4", "a comment is part of its line",
           (FILE, "_records", "line.partition(b'#')[0]", "line")),
    mutant("P4", "only the last of stacked agents counts",
           (FILE, "RobotsTxt.parse", "robots._join(value, rules, delays, signals)", "rules = []; ...")),
    mutant("P4", "only the first of an agent's groups counts",
           (FILE, "RobotsTxt._matcher", "self._agents.get(name, _Agent()).groups", "...[:1]")),
    mutant("P4", "the query is left out of matching",
           (FILE, "_Matcher.deciding", "target.encode(errors='replace')", "target.partition('?')[0].encode()")),
    mutant("P4", "a wildcard with a long text after it never matches",
           (FILE, "_Matcher.deciding", "candidates += self._by_run[run]", "pass")),
    mutant("P4", "an anchored wildcard stops at its first match",
           (FILE, "_Pattern.matches", "target.endswith(self.pieces[-1])", "position == len(target)")),
    mutant("P4", "escapes are compared as they are written",
           (FILE, "_canonical", "_RESPELLED.sub(_respell, path)", "path")),
    mutant("P1", "a fractional Crawl-delay is cut",
           (FILE, "RobotsTxt.parse", "float(seconds[1].replace(b',', b'.'))", "int(...)")),
    mutant("L1", "a $ anchors nothing",
           (FILE, "_Pattern.matches", "self.is_anchored", "False")),
    mutant("L1", "Disallow wins a tie",
           (FILE, "_Pattern.of", "rule.allow is tie_allows", "rule.allow is not tie_allows")),
]
# fmt: on
