"""The package as a user gets it. No index is asked: its dependencies come from the tests' environment."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import needs
import pytest
from servers import Server, html

pytestmark = pytest.mark.slow

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, needs.ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the working tree, so that what is tested is what is about to be committed."""
    git = (needs.program("git"), "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    shutil.copytree(needs.ROOT / "trio_crawl", folder / "trio_crawl")
    for file in needs.ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, folder)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_crawls_outside_the_checkout(source, tmp_path):
    installed = tmp_path / "installed"
    call(*PIP, "install", *OFFLINE, "--target", installed, source(tmp_path / "source"))
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(installed)}}
    where = call(sys.executable, "-c", "import trio_crawl; print(trio_crawl.__path__[0])", **outside)
    assert where.strip() == str(installed / "trio_crawl")
    assert (installed / "trio_crawl" / "py.typed").exists()
    with Server({"/": html("<title>Home</title><a href=/a>a</a>"), "/a": html("<title>A</title>")}) as server:
        output = call(installed / "bin" / "trio-crawl", "crawl", "--delay", "0", server.url(), **outside)
    assert [json.loads(line)["title"] for line in output.splitlines()] == ["Home", "A"]


def distribution(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_every_imported_package_is_a_declared_dependency():
    project = tomllib.loads((needs.ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project.get("optional-dependencies", {}).values()]
    declared = {distribution(requirement) for group in groups for requirement in group}
    imported = set()
    for file in (needs.ROOT / "trio_crawl").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    outside = (imported - {"trio_crawl"}) & providers.keys()
    assert "httpx" in outside
    assert [name for name in outside if declared.isdisjoint(map(distribution, providers[name]))] == []
