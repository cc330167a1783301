"""What the command line shows of an exception."""

import pytest

from trio_crawl import Politeness
from trio_crawl._cli.terminal import describe_exception


def test_the_crawlers_own_frames_are_shown_only_if_the_fault_may_be_its_own():
    with pytest.raises(ValueError, match="delay") as raised:
        Politeness(delay=-1)
    theirs, ours = ("".join(describe_exception(raised.value, may_be_ours=each)) for each in (False, True))
    assert ("Politeness(delay=-1)" in theirs, "check_seconds" in theirs) == (True, False)
    assert "check_seconds" in ours
