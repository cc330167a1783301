"""python -m sim swarm | replay | sentences | mutants"""

import argparse
import random
import sys

from trio_crawl.testing import Violation

from .mutate import run_mutants
from .recipes import Recipe
from .sentences import copy_sentences
from .spec import check_world
from .swarm import swarm


def replay(number: int) -> int:
    print(Recipe.from_number(number))
    outcome = check_world(number)
    print(*outcome.case.log, outcome.report, "Every rule holds.", sep="\n")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m sim")
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("swarm", help="run numbered worlds on all cores")
    command.add_argument("seconds", type=float, nargs="?", default=60)
    command.add_argument("--first", type=int, default=random.randrange(10**9), help="a world's number")
    command.add_argument("--processes", type=int)
    command.set_defaults(run=swarm)
    command = commands.add_parser("replay", help="run one numbered world")
    command.add_argument("number", type=int)
    command.set_defaults(run=replay)
    command = commands.add_parser("sentences", help="copy each rule's sentence to the docs and the tests")
    command.set_defaults(run=copy_sentences)
    command = commands.add_parser("mutants", help="check that each mutant is caught by its rule's tests")
    command.add_argument("only", nargs="*", help="rules whose mutants to try")
    command.set_defaults(run=run_mutants)
    arguments = vars(parser.parse_args())
    try:
        return min(arguments.pop("run")(**arguments), 1)
    except Violation as broken:
        print(broken)
        return 1


if __name__ == "__main__":
    sys.exit(main())
