"""F1: files, in the worlds of `sim/downloads.py`. The rules of politeness hold there too."""

from spec.worlds import for_any_world

from sim import downloads
from sim.examples import example
from sim.play import play
from sim.recipes import Recipe
from sim.spec import check_rule

MIB = 2**20

# fmt: off

# F1. A file has its name only when it is whole, and all of one version. One that was cut is carried on with
#     if it has a strong validator. A range that does not fit is dropped, which once costs no retry.

test_f1_a_cut_file_is_carried_on_with_after_its_backoff_and_delay = example("F1", """
    crawl: /a.pdf
    set: downloads=true delay=5
    show: range if-range

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: "1"

        12345678

        HTTP/1.1 206 Partial Content
        Content-Range: bytes 4-7/8
        ETag: "1"

        5678

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       206  range: bytes=4-  if-range: "1"
        10 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_f1_a_range_of_another_version_is_dropped_and_costs_no_retry = example("F1", """
    crawl: /a.pdf
    set: downloads=true delay=5 retries=1
    show: range

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: "1"

        12345678

        HTTP/1.1 206 Partial Content
        Content-Range: bytes 4-7/8
        ETag: "2"

        efgh

        HTTP/1.1 200 OK
        Content-Type: application/pdf
        ETag: "2"

        abcdefgh

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       206  range: bytes=4-
        15 s  GET /a.pdf       200
        15 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_f1_a_file_with_a_weak_etag_starts_again = example("F1", """
    crawl: /a.pdf
    set: downloads=true delay=5
    show: range

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: W/"1"

        12345678

        HTTP/1.1 200 OK
        Content-Type: application/pdf
        ETag: W/"1"

        12345678

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       200
        10 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p12_files_a_range_that_adds_a_mebibyte_costs_no_retry = example("P12-files", f"""
    crawl: /a.pdf
    set: downloads=true delay=5 retries=1
    show: range

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: "1"

        {"x" * 4 * MIB}

        HTTP/1.1 206 Partial Content (cut short)
        Content-Range: bytes 2097152-4194303/4194304
        ETag: "1"

        {"x" * 2 * MIB}

        HTTP/1.1 206 Partial Content
        Content-Range: bytes 3145728-4194303/4194304
        ETag: "1"

        {"x" * MIB}

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       206  range: bytes=2097152-
        15 s  GET /a.pdf       206  range: bytes=3145728-
        15 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p12_files_a_range_that_adds_less_costs_one = example("P12-files", """
    crawl: /a.pdf
    set: downloads=true delay=5 retries=1
    show: range

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: "1"

        12345678

        HTTP/1.1 206 Partial Content (cut short)
        Content-Range: bytes 4-7/8
        ETag: "1"

        5678

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       206  range: bytes=4-
        10 s  finished: 1 fetched, 1 failed, 0 pending
""")

test_p12_files_the_delay_follows_a_range_as_it_does_any_answer = example("P12-files", """
    crawl: /a.pdf /next
    set: downloads=true delay=5

    /a.pdf
        HTTP/1.1 200 OK (cut short)
        Content-Type: application/pdf
        ETag: "1"

        12345678

        HTTP/1.1 206 Partial Content
        Content-Range: bytes 4-7/8

        5678

    log:
         0 s  GET /robots.txt  404
         5 s  GET /a.pdf       200
        10 s  GET /a.pdf       206
        15 s  GET /next        200
        15 s  finished: 2 fetched, 0 failed, 0 pending
""")

# fmt: on


@for_any_world()
def test_f1_holds_in_any_world(recipe):
    check_rule("F1", recipe)


@for_any_world()
def test_p12_files_holds_in_any_world(recipe):
    check_rule("P12-files", recipe)


def test_these_worlds_save_files_and_meet_every_answer_to_a_range():
    outcomes = [play(downloads.with_files(Recipe(seed, 4, 6, frozenset()))) for seed in range(12)]
    ranged = {each.status for outcome in outcomes for each in outcome.case.log if "range" in each.headers}
    assert ranged == {200, 206, 416}
    assert any(record["file"] for outcome in outcomes for record in outcome.items)
