import gzip
import random
import sys
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._model import FetchError
from trio_crawl._web.codings import ACCEPT_ENCODING, MAX_CODINGS, BodyReader
from trio_crawl._web.decompressors import MAX_MEMBERS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# name: (its label, its compressor)
FORMS = {
    "gzip": ("gzip", gzip.compress),
    "zlib": ("deflate", zlib.compress),
    "raw deflate": ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    "stored deflate": ("deflate", lambda body: zlib.compress(body, 0, wbits=-15)),
    "br": ("br", lambda body: brotli.compress(body, quality=4)),
    "zstd": ("zstd", zstd.compress),
}
LABELS = ACCEPT_ENCODING.decode().split(", ")
PAGE = b"<!DOCTYPE html>" + b"".join(b'<a href="/%d">link</a>\n' % number**2 for number in range(300))
BODIES = [b"", b"x", b"<p>hi", PAGE, random.Random(0).randbytes(40_000), bytes(128 * 1024), PAGE * 100]

every_form = pytest.mark.parametrize(("label", "compress"), FORMS.values(), ids=FORMS)


def read(label, data, step=2**16, limit=2**20):
    reader = BodyReader([field.encode() for field in label.splitlines()], limit)
    for start in range(0, len(data), step):
        reader.feed(data[start : start + step])
    return reader.finish()


def outcome(*args, **options):
    try:
        return read(*args, **options)
    except FetchError as error:
        return error.kind


@every_form
@pytest.mark.parametrize("step", [1, 7, 2**20])
@pytest.mark.parametrize("rubbish", [b"", b"\n", bytes(300), b"<!-- served in 3 ms -->"], ids=len)
def test_bodies_decode_however_they_arrive_and_whatever_follows(label, compress, step, rubbish):
    for body in BODIES if step > 1 else BODIES[:4]:
        assert read(label, compress(body) + rubbish, step) == body


@every_form
@pytest.mark.parametrize("named", LABELS)
def test_the_wrong_coding_fails_as_in_a_browser(label, compress, named):
    assert outcome(named, compress(PAGE)) == (PAGE if named == label else "decode")


@pytest.mark.parametrize("label", LABELS)
def test_a_coding_named_and_not_applied_fails_unless_the_body_is_empty(label):
    for body in [PAGE, b"\n\n" + PAGE, b"User-agent: *\n", b'{"a": 1}', b"\x89PNG\r\n\x1a\n\0\0"]:
        assert outcome(label, body) == "decode"
    assert outcome(f"{label}, gzip", gzip.compress(PAGE)) == "decode"
    assert read(label, b"") == b""


@pytest.mark.parametrize("label", ["", "identity", "none", "UTF-8", ",,"])
def test_a_label_that_is_no_coding(label):
    assert read(label, PAGE) == PAGE


@pytest.mark.parametrize("label", ["X-GZip", " gzip\t", "identity, gzip", "gzip\nutf-8"])
def test_spellings_of_a_label(label):
    assert read(label, gzip.compress(PAGE)) == PAGE


def test_an_unlabelled_archive_stays_one():
    assert read("", archive := gzip.compress(PAGE)) == read("identity", archive) == archive


def test_stacked_codings():
    data = zstd.compress(brotli.compress(gzip.compress(zlib.compress(PAGE))))
    assert read("deflate, gzip\nbr,zstd", data, 5) == PAGE


def test_too_many_codings():
    data = PAGE
    for _ in range(MAX_CODINGS):
        data = gzip.compress(data)
    assert read("gzip," * MAX_CODINGS, data) == PAGE
    assert outcome("gzip," * (MAX_CODINGS + 1), gzip.compress(data)) == "decode"


@pytest.mark.parametrize(("label", "compress"), [FORMS["gzip"], FORMS["zstd"]])
@pytest.mark.parametrize("step", [1, 3, 2**16])
def test_several_members(label, compress, step):
    data = compress(PAGE) + compress(b"") + compress(b"end")
    assert read(label, data, step) == PAGE + b"end"
    assert outcome(label, data + compress(PAGE)[:50], step) == "decode"


def test_too_many_members():
    assert read("gzip", gzip.compress(b"x") * MAX_MEMBERS) == b"x" * MAX_MEMBERS
    assert outcome("gzip", gzip.compress(b"x") * (MAX_MEMBERS + 1)) == "decode"


def test_a_skippable_zstd_frame():
    assert read("zstd", b"\x50\x2a\x4d\x18\x02\0\0\0hi" + zstd.compress(PAGE)) == PAGE


@pytest.mark.parametrize("name", FORMS)
def test_a_cut_is_noticed_unless_it_takes_only_the_checksum(name):
    label, compress = FORMS[name]
    data = compress(PAGE)
    content = len(data) - {"gzip": 8, "zlib": 4}.get(name, 0)
    for end in [*range(8, 300), *range(content - 20, len(data))]:
        assert outcome(label, data[:end]) == (PAGE if end >= content else "decode"), end


@pytest.mark.parametrize(
    ("label", "data"),
    [
        ("gzip", gzip.compress(PAGE)[:-8] + bytes(8)),
        ("deflate", zlib.compress(PAGE)[:-4] + bytes(4)),
        ("br", brotli.compress(PAGE * 9)[:300] + b"\xff" * 900),
        ("zstd", zstd.compress(PAGE)[:20] + b"\xff" * 9000),
        *[(label, b"\xff\x00\x01" * 200) for label in LABELS],
        ("deflate", zlib.compress(b"a short text, whose start holds no control byte", wbits=-15)[:6]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_corruption(label, data):
    assert outcome(label, data) == "decode"


@pytest.mark.parametrize(("label", "compress"), [*FORMS.values(), ("", bytes)], ids=[*FORMS, "identity"])
@pytest.mark.parametrize("body", BODIES[2:5], ids=len)
def test_the_limit_is_exact_and_leaves_a_prefix(label, compress, body):
    assert read(label, compress(body), limit=len(body)) == body
    for limit in (len(body) - 1, len(body) // 3):
        reader = BodyReader([label.encode()], limit)
        with pytest.raises(FetchError, match="too_large"):
            reader.feed(compress(body)) or reader.finish()
        assert reader.received() == body[:limit]


@every_form
def test_a_prefix_is_there_before_the_end(label, compress):
    reader, data = BodyReader([label.encode()], 2**20), compress(body := BODIES[4] * 2 + PAGE * 100)
    reader.feed(data[:-20])
    assert body.startswith(reader.received())
    assert reader.received()
    reader.feed(data[-20:])
    assert reader.finish() == body


@every_form
def test_a_bomb_is_stopped_in_little_memory(label, compress):
    bomb = compress(bytes(32 * 2**20))
    tracemalloc.start()
    try:
        assert outcome(label, bomb) == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()


def test_input_that_decodes_to_nothing_is_limited_at_every_stage():
    padded = gzip.compress(PAGE) + bytes(2**21)
    assert outcome("gzip", padded) == outcome("gzip, gzip", gzip.compress(padded)) == "too_large"


@given(st.sampled_from(list(FORMS.values())), st.binary(max_size=600) | st.text().map(str.encode))
def test_any_body_round_trips(form, body):
    assert read(form[0], form[1](body)) == body


@given(
    st.lists(st.sampled_from(LABELS), max_size=3).map(",".join),
    st.sampled_from([compress(PAGE) for _, compress in FORMS.values()]),
    st.integers(0, 2000),
    st.binary(),
    st.integers(1, 500),
)
def test_any_bytes_give_one_outcome_however_they_are_divided(label, valid, kept, noise, step):
    data = valid[:kept] + noise
    assert outcome(label, data, step) == outcome(label, data)
