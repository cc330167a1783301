from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._model import Headers
from trio_crawl._web.headers import LONGEST_WAIT, http_date, retry_after

MOMENT = 784111777
DATE = "Sun, 06 Nov 1994 08:49:37 GMT"


@pytest.mark.parametrize(
    "text",
    [
        DATE,
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
        "sun, 6 november 1994 8:49:37 utc",
        "Sun, 06-Nov-1994 08:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:37",
        "Sun, 06 Nov 1994 10:19:37 +0130",
        "Sun Nov 06 1994 03:49:37 GMT-0500 (Eastern Standard Time)",
        "Sun, 06 Nov 1994 03:49:37 GMT-05:00",
        "Sun, 06 Nov 1994 09:49:37 +01:00",
        "Sun, 06 Nov 1994 09:49:37 UTC+0100",
        "Sun, 06 Nov 1994 08:49:37 -0000",
        "Sun, 06 Nov 1994 00:49:37 PST",
    ],
)
def test_forms_of_a_date(text):
    assert http_date(text) == MOMENT


@pytest.mark.parametrize(
    "text",
    [
        *("", "0", "-1", "never", "06 Nov 1994", "31 Nov 1994 08:49:37", "06 Nov 1994 24:00:00"),
        *("06 Nov 19944 08:49:37", "06 Nov 1994 08:49:61", f"06 Nov 1994 {'9' * 30}:00:00"),
    ],
)
def test_what_is_no_date(text):
    assert http_date(text) is None


@given(st.integers(0, 253402300799))
def test_dates_round_trip(moment):
    assert http_date(formatdate(moment, usegmt=True)) == moment


@pytest.mark.parametrize(
    ("values", "seconds"),
    [
        (["120"], 120),
        ([" 007\t"], 7),
        (["0"], 0),
        (["1.5"], 1.5),
        (["30 seconds"], 30),
        (["9" * 5000], LONGEST_WAIT),
        (["Fri, 31 Dec 9999 23:59:60 GMT"], LONGEST_WAIT),
        ([DATE], 100),
        (["Sun Nov  6 08:49:37 1994"], 100),
        (["Nov 6, 1994 08:49:37"], 100),
        (["1994-11-06T08:49:37Z"], 100),
        (["Thu, 01 Jan 1970 00:00:00 GMT"], 0),
        (["5", "soon", "60", "7"], 60),
        (["5, 60,7"], 60),
        ([f"5, {DATE}, 7"], 100),
        ([f"{DATE}, 500"], 500),
        ([], None),
        *[([rubbish], None) for rubbish in ("", "-5", "nan", "inf", "1e3", "1_0", "٣", "soon")],
    ],
)
def test_retry_after(values, seconds):
    assert retry_after(Headers(("Retry-After", value) for value in values), MOMENT - 100) == seconds


@pytest.mark.parametrize(("date", "seconds"), [("Sun, 06 Nov 1994 08:49:07 GMT", 30), ("rubbish", 5000)])
def test_a_date_is_read_against_the_servers_clock(date, seconds):
    assert retry_after(Headers({"Date": date, "Retry-After": DATE}), MOMENT - 5000) == seconds


WORDS = [*DATE.encode().split(), b" ", b"-", b"+2359", b"0001-01-01", b"T00:00", b"9999"]
VALUES = st.lists(st.sampled_from(WORDS) | st.binary(max_size=4)).map(b"".join)


@given(st.lists(st.tuples(st.sampled_from(["date", "retry-after"]), VALUES)))
def test_any_bytes_give_a_finite_wait_or_none(fields):
    assert 0 <= (retry_after(Headers(fields), MOMENT) or 0) <= LONGEST_WAIT
