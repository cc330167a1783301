"""The code that keeps a rule, and why the specification leaves some of its branches to other tests."""

_FETCH = (
    "gate health host hosts leases pace pacer probes robots robots_lookup robots_rules servers slots trust"
)
KEEPERS = [
    "_attempt.py",
    *(f"_fetch/{name}.py" for name in _FETCH.split()),
    *(f"_engine/schedule/{name}.py" for name in ("dispatcher", "doubts", "jobs", "lines", "scheduler")),
    *(f"_engine/admit/{name}.py" for name in ("budgets", "entries", "scope")),
]
UNREACHED = {}
