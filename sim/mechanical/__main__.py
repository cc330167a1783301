"""python -m sim.mechanical [FILE ...] [--sample N] [--seed N] [--seconds S]"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path
from random import Random

import pytest

from .campaign import Campaign
from .score import LEAST, Score, read_list
from .targets import FILES, MARKS, ROOT, TESTS, mutants_in, warm_up


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sim.mechanical")
    parser.add_argument("files", nargs="*", help="such as gate.py or _web/robots.py; by default, all")
    parser.add_argument("--sample", type=int, help="try only so many mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--seconds", type=float, default=5, help="of CPU for a mutant, and then it survives")
    arguments, files = parser.parse_args(), set()
    if arguments.sample is not None and arguments.sample < 1:
        parser.error("--sample must be at least 1")
    for name in arguments.files:
        if not (found := {file for file in FILES if f"/trio_crawl/{file}".endswith(f"/{name}")}):
            parser.error(f"{name} is not one of {', '.join(FILES)}")
        files |= found
    arguments.files = [file for file in FILES if file in files or not files]
    return arguments


def main() -> int:
    arguments = parse()
    os.chdir(ROOT)
    reasons = read_list(Path(__file__).with_name("survivors.txt").read_text())
    mutants = {file: mutants_in(file) for file in FILES}
    chosen = [mutant for file in arguments.files for mutant in mutants[file]]
    if arguments.sample is not None and arguments.sample < len(chosen):
        drawn = set(Random(arguments.seed).sample(chosen, arguments.sample))
        chosen = [mutant for mutant in chosen if mutant in drawn]
    modules = {
        importlib.import_module("trio_crawl." + file.removesuffix(".py").replace("/", ".")): mutants[file]
        for file in FILES
    }
    warm_up()
    campaign = Campaign(modules, chosen, arguments.seconds, ROOT / ".mechanical")
    with tempfile.TemporaryDirectory() as folder:
        options = ["-qq", "-s", "-m", MARKS, "-p", "no:cacheprovider", f"--basetemp={folder}/tests"]
        if status := pytest.main(
            [*options, "-Wignore::pytest.PytestAssertRewriteWarning", *TESTS], [campaign]
        ):
            return status
    score = Score.of([mutant.name for mutant in chosen], campaign.killers, reasons)
    for test in campaign.unusable():
        print(f"Not used, as it fails, is skipped, is slow, or needs a socket or a process: {test}")
    for name in sorted(reasons.keys() & campaign.killers.keys()):
        print(f"Listed, but killed by {campaign.killers[name]}: {name}")
    for name in score.unlisted:
        print(f"Survived{' the tests that there was time for' * (name in campaign.cut_short)}: {name}")
    for file in arguments.files:
        names = [mutant.name for mutant in chosen if mutant.name.startswith(f"{file} ")]
        print(f"{file}: {Score.of(names, campaign.killers, reasons)}")
    print(f"In all, against {campaign.usable()} tests: {score}")
    return int(score.share < LEAST)


if __name__ == "__main__":
    sys.exit(main())
