"""That each rule has one sentence, an example, a property and a row of the docs."""

import re

import pytest

from sim.mutate import own_tests
from sim.sentences import COPIES, HEADING, refreshed
from sim.spec import RULES
from trio_crawl.testing._sentences import SENTENCES, rule_of


def test_every_rule_has_a_sentence():
    assert {rule_of(name) for name in RULES} == set(SENTENCES)


def test_the_copies_of_the_sentences_are_fresh():
    stale = [path.name for path in COPIES if path.read_text("utf-8") != refreshed(path)]
    assert stale == [], "run: python -m sim sentences"


@pytest.mark.parametrize("rule", SENTENCES)
def test_a_rule_links_to_its_sentence_with_an_example_and_a_property_below_it(rule):
    docs = COPIES[0]
    [link] = re.findall(rf"(?m)^\| \[{rule}\]\(([^)]*)\)", docs.read_text("utf-8"))
    _, *parts = HEADING.split((docs.parent / link).read_text("utf-8"))
    section = dict(zip(parts[::2], parts[1::2], strict=True))[rule]
    tests = [test.load() for test in own_tests(rule) if test.name in section]
    assert f'= example("{rule}"' in section
    assert any(hasattr(test, "hypothesis") for test in tests)
