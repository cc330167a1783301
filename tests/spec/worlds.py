"""Hypothesis draws a recipe, so that a failure shrinks to few hosts, few pages and few features."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sim.recipes import FEATURES, Recipe

# A feature is on about as often as in the swarm, and shrinks to off.
features = st.fixed_dictionaries(
    {
        name: st.sampled_from([False] * (10 - round(share * 10)) + [True] * round(share * 10))
        for name, share in FEATURES.items()
    }
).map(lambda chosen: frozenset(name for name, on in chosen.items() if on))


@st.composite
def recipes(draw):
    hosts = draw(st.integers(1, 4) | st.integers(1, 30))
    return Recipe(
        draw(st.integers(0, 2**32)), hosts, draw(st.integers(1, max(3, 24 // hosts))), draw(features)
    )


def for_any_world(examples=15):
    return lambda test: settings(max_examples=examples)(given(recipe=recipes())(test))
