"""This source and the last release, each installed in the same way, over the same libraries."""

from __future__ import annotations

import compileall
import importlib.util
import shutil
import sysconfig
import venv
from pathlib import Path

from . import harness

RELEASE, ITS_PACKAGE = "004e557", "src/trio_crawl"
MOST_WORSE = 1.10

REPOSITORY = Path(__file__).resolve().parent.parent


def install_both(folder: Path) -> dict[str, Path]:
    """The folder with each one's `python` and `trio-crawl`, by name. This source is first."""
    ours = Path(importlib.util.find_spec("trio_crawl").origin).parent
    harness.output_of(["git", "-C", REPOSITORY, "archive", "-o", folder / "old.zip", RELEASE, ITS_PACKAGE])
    shutil.unpack_archive(folder / "old.zip", folder / "old")
    return {
        "this source": _install(ours, folder / "ours"),
        RELEASE: _install(folder / "old" / ITS_PACKAGE, folder / "release"),
    }


def _install(package: Path, home: Path) -> Path:
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    compileall.compile_dir(shutil.copytree(package, packages / "trio_crawl"), quiet=1, force=True)
    command = home / "bin" / "trio-crawl"
    command.write_text(
        f"#!{home}/bin/python\nfrom trio_crawl._cli.main import launch\nraise SystemExit(launch())\n"
    )
    command.chmod(0o755)
    return command.parent
