"""`nox` runs the linters and the tests. `nox --list` shows the slower sessions, which run on request."""

import os
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

PROJECT = nox.project.load_toml("pyproject.toml")
ACCEPTANCE = Path(__file__).resolve().parent.parent / "shared" / "acceptance"
ACCEPTANCE_FILES = [
    "test_crawl.py",
    "test_library.py",
    "test_testing.py",
    "test_web.py",
    "test_corpora.py",
    "test_durable.py",
    "test_check.py",
    "test_check_in_ci.py",
    "test_cluster.py",
    "test_browser.py",
    "test_listening.py",
    "test_faults.py",
    "test_exam.py",
    "test_refresh.py",
    "test_spiders.py",
    "test_files.py",
    "test_content.py",
    "test_watching.py",
]
# What leans most on the libraries and on Python itself, and takes under a minute.
SAMPLE = [
    "tests/web",
    "tests/test_page.py",
    "tests/test_purpose.py",
    "tests/test_library.py",
    "tests/items/test_item_types.py",
    "tests/stores/test_stores.py",
    "tests/stores/test_platforms.py",
    "tests/fetch/test_exchange.py",
    "tests/fetch/test_transport.py",
    "tests/fetch/test_proxies.py",
    "tests/cli/test_process.py",
    "tests/redis/test_refusals.py",
    "tests/test_analysis.py::test_a_bad_analysis_fails_its_own_page_only",
    "tests/browser/test_troubles.py",
    "--deselect=tests/web/test_limits.py::test_a_tree_that_outgrows_its_memory_is_refused",
    "--deselect=tests/web/test_urls.py::test_remembering_and_short_cuts_change_no_result",
]
# Not every Python's OpenSSL has DHE, and conda-forge's does.
TLS, DHE = "tests/fetch/test_tls.py", "test_a_small_dhe_key_is_avoided_and_never_accepted"
WITH_EXTRAS = f".[{','.join(PROJECT['project']['optional-dependencies'])}]"


def install(session: nox.Session, *groups: str, editable: bool = True) -> None:
    tools = nox.project.dependency_groups(PROJECT, *groups)
    session.env["PYTHONDONTWRITEBYTECODE"] = ""  # or each of many subprocesses would compile it all again
    session.install(*(["-e"] if editable else []), WITH_EXTRAS, *tools)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, mypy --strict on the source (also as for Windows), and the import layers."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy", "--strict")
    session.run("mypy", "--strict", "--platform", "win32", "--cache-dir", ".mypy_cache/win32")
    session.run("lint-imports")


def run_pytest(session: nox.Session, *arguments: str) -> None:
    workers = str((os.cpu_count() or 1) + 1)  # one more, as many tests wait on a server or a timer
    session.run("pytest", "-q", "-n", workers, "--dist", "worksteal", *arguments, *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """The project's tests, but for the slow ones."""
    install(session, "test")
    run_pytest(session, "-m", "not slow", f"--deselect={TLS}::{DHE}")


@nox.session(default=False)
def slow(session: nox.Session) -> None:
    """The tests on whole sites, those that run Chromium, and those that start many processes."""
    install(session, "test", "generators")
    run_pytest(session, "-m", "slow")


def run_sample(session: nox.Session, resolution: str, *more: str) -> None:
    # Only the simulator needs lupa, which takes minutes to compile where it has no wheel.
    tools = [tool for tool in nox.project.dependency_groups(PROJECT, "test") if tool != "lupa"]
    uv = (sys.executable, "-m", "uv", "pip", "install", "--python", session.virtualenv.location)
    session.env["PYTHONDONTWRITEBYTECODE"] = ""
    session.run_install(*uv, "--resolution", resolution, "-e", WITH_EXTRAS, external=True, silent=True)
    session.run_install(*uv, *tools, external=True, silent=True)  # which keeps the versions that are there
    session.run("python", "--version")
    run_pytest(session, *SAMPLE, *more)


@nox.session(default=False, reuse_venv=False)
def lowest(session: nox.Session) -> None:
    """A sample of the tests, on the lowest version that is declared of each dependency."""
    run_sample(session, "lowest-direct")


@nox.session(default=False, reuse_venv=False, venv_backend="micromamba", venv_params=["-c", "conda-forge"])
def newest(session: nox.Session) -> None:
    """The same sample, on conda-forge's newest Python. It needs micromamba, and may need a C++ compiler."""
    run_sample(session, "highest", TLS)


@nox.session(default=False)
def acceptance(session: nox.Session) -> None:
    """Black-box tests that are kept outside the project, if their folder is there."""
    if not ACCEPTANCE.parent.is_dir():
        session.skip("the acceptance tests are kept in ../shared, and that folder is absent")
    install(session, "test")
    files = (str(ACCEPTANCE / name) for name in ACCEPTANCE_FILES)
    session.run("pytest", "-q", "-n", "2", "--dist", "worksteal", *files)


@nox.session(default=False)
def mutants(session: nox.Session) -> None:
    """Check that the specification catches each planted fault. Arguments name the rules to try."""
    install(session, "test")
    session.run("python", "-m", "sim", "mutants", *session.posargs)


@nox.session(default=False)
def mechanical(session: nox.Session) -> None:
    """Try every small change to the code that keeps the rules. Arguments: files, `--sample N`, `--seed N`."""
    install(session, "test")
    session.run("python", "-m", "sim.mechanical", *session.posargs)


@nox.session(default=False)
def swarm(session: nox.Session) -> None:
    """Run generated worlds on all cores. The argument is the time in seconds."""
    install(session, "test")
    session.run("python", "-m", "sim", "swarm", *session.posargs)


@nox.session(default=False, reuse_venv=False)
def bench(session: nox.Session) -> None:
    """Race the peers. Arguments name the rows to run."""
    install(session, editable=False)
    session.run("python", "-m", "benchmarks", *session.posargs)


@nox.session(default=False)
def coverage(session: nox.Session) -> None:
    """Check that tests/spec alone takes every branch that keeps a rule, but those in sim/unreached.py."""
    install(session, "test")
    session.install("coverage>=7.6")  # the first to report by function
    folder = Path(session.create_tmp())
    session.env["COVERAGE_FILE"] = str(folder / "data")
    session.run("coverage", "run", "--branch", "--source=trio_crawl", "-m", "pytest", "-q", "tests/spec")
    session.run("coverage", "json", "-q", "-o", str(folder / "report.json"))
    session.run("python", "-m", "sim.branches", str(folder / "report.json"))
