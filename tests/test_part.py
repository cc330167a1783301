"""`part` builds what `dataclass` would."""

from dataclasses import dataclass, field

import pytest

from trio_crawl._part import part


def classes(decorate):
    @decorate
    class Base:
        first: int

    @decorate
    class Derived(Base):
        second: int = 2
        own: list = field(default_factory=list)

        def __post_init__(self):
            self.own.append(self.first + self.second)

    return Derived


@pytest.mark.parametrize(("values", "named"), [((1,), {}), ((1, 5), {}), ((), {"second": 3, "first": 4})])
def test_it_has_the_same_attributes_each_time(values, named):
    ours, theirs = classes(part), classes(dataclass)
    assert vars(ours(*values, **named)) == vars(ours(*values, **named)) == vars(theirs(*values, **named))


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), ((1, 2, [], 4), {}), ((1,), {"first": 1}), ((1,), {"other": 1})]
)
def test_wrong_arguments_are_refused(values, named):
    with pytest.raises((TypeError, AttributeError), match="first"):
        classes(part)(*values, **named)
