"""Faults in which of a page's links are followed."""

from .planting import mutant

HTML, DIRECTIVES, SCOPE, TRAPS = (
    "_web/html.py",
    "_web/directives.py",
    "_engine/admit/scope.py",
    "_engine/admit/traps.py",
)
# fmt: off
MUTANTS = [
    mutant("P9", "include ignored",
           (SCOPE, "ScopeFilter.__init__", "scope.include", "()")),
    mutant("P9", "an X-Robots-Tag for our agent ignored",
           (DIRECTIVES, "says", "word in agents", "False")),
    mutant("P9", "a meta tag for our agent ignored",
           (HTML, "Document.outlinks", "('robots', *agents)", "('robots',)")),
    mutant("L1", "another agent's X-Robots-Tag obeyed",
           (DIRECTIVES, "says", "word in agents", "True")),
    mutant("L1", "a refresh leads nowhere",
           (DIRECTIVES, "refresh_target", "target or None", "None")),
    mutant("L1", "the Refresh header ignored",
           (HTML, "Document._header_links", "self.is_html", "False")),
    mutant("S1", "a session id makes a new page",
           ("_web/sessions.py", "without_session", "url.lower()", "''")),
    mutant("L2-traps", "a query may grow for ever",
           (TRAPS, "Traps.mark", "cost + growth.DEAREST > growth.ALLOWANCE", "False")),
    mutant("L2-traps", "relative links may repeat for ever",
           (TRAPS, "Traps.mark", "echo.is_loud", "False")),
]
# fmt: on
