"""The code that is mutated, and the tests that may kill it: those on a fake clock, or on none."""

from pathlib import Path

from trio_crawl._web.domains import registrable_domain
from trio_crawl.testing import Reply, Web, simulate

from .changes import Mutant, mutants_of

ROOT = Path(__file__).resolve().parents[2]
FILES = [
    "_attempt.py",
    *(
        f"_fetch/{name}.py"
        for name in ("pace", "pacer", "host", "hosts", "health", "servers", "slots", "gate")
    ),
    *(f"_fetch/{name}.py" for name in ("robots", "robots_lookup", "robots_rules")),
    "_web/robots.py",
    "_engine/schedule/scheduler.py",
    "_engine/schedule/lines.py",
]
TESTS = [
    "tests/engine",
    "tests/web/test_robots.py",
    "tests/web/test_agents.py",
    "tests/web/test_usage.py",
    "tests/fetch/test_robots_shelf.py",
    "tests/test_outages.py",
    "tests/test_purpose.py",
    "tests/test_secret_headers.py",
    "tests/testing/test_simulate.py",
    "tests/spec",
    "--ignore=tests/spec/test_mutants.py",
    "--ignore=tests/spec/test_worlds.py",
]
MARKS = "not slow and not hypothesis"  # a property is slow, and what it meets drifts as the worlds change


def mutants_in(file: str) -> list[Mutant]:
    return mutants_of(file, (ROOT / "trio_crawl" / file).read_text())


def warm_up() -> None:
    """Load what a crawl loads on first use, or each child would."""
    registrable_domain("a.example")
    simulate(Web({"https://a.example/": Reply("<title>A</title>")}), "https://a.example/")
