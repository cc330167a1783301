import subprocess

import pytest


def test_files_standard_input_and_typed_seeds_add_up(serve, start, tmp_path):
    site = serve()
    (tmp_path / "a.csv").write_text(f"Name;URL\nFirst;{site.origin}/a\n", encoding="utf-16")
    (tmp_path / "empty.txt").write_text("# nothing yet\n")
    words = ["-i", "a.csv", "-i", "-", "-i", "empty.txt", f"{site.origin}/c"]
    run = start("crawl", "--delay=0", "--retries=0", *words, stdin=subprocess.PIPE)
    run.stdin.write(f"{site.origin}/b\n")
    assert sorted(record["url"] for record in run.finish().records) == [f"{site.origin}/{x}" for x in "abc"]


def test_a_legacy_list_on_standard_input(serve, start):
    site = serve()
    run = start("crawl", "--delay=0", "--retries=0", "-i", "-", stdin=subprocess.PIPE)
    run.stdin.buffer.write(f"{site.origin}/čaj\r\n{site.origin}/příliš\r\n".encode("cp1250"))
    urls = sorted(record["url"] for record in run.finish().records)
    assert urls == [f"{site.origin}/%C4%8Daj", f"{site.origin}/p%C5%99%C3%ADli%C5%A1"]
    assert f"line 1 is not UTF-8, and was read as windows-1250: {site.origin}/čaj" in run.err


@pytest.mark.parametrize(
    ("encoding", "warnings"), [("cp1250", 1), ("cp1252", 1), ("utf-8", 0), ("utf-16", 0)]
)
def test_a_guessed_encoding_is_said_once(serve, crawl, tmp_path, encoding, warnings):
    site = serve()
    (tmp_path / "seeds.txt").write_text(
        f"{site.origin}/a\n{site.origin}/káva\n{site.origin}/café\n", encoding
    )
    run = crawl("-i", "seeds.txt", "--quiet")
    assert run.err.count("seeds.txt: line 2 is not UTF-8") == run.err.count("not UTF-8") == warnings


def test_each_doubt_about_a_list_is_said_once(serve, crawl, tmp_path):
    site = serve()
    rows = f"name,url\n#1,{site.origin}/a\n#2,{site.origin}/b\nx,{site.origin}/c d\n"
    (tmp_path / "seeds.csv").write_text(rows)
    run = crawl("-i", "seeds.csv", "--quiet")
    assert [record["url"] for record in run.records] == [f"{site.origin}/c%20d"]
    assert run.err.count("seeds.csv: line 2: ") == run.err.count("(and 1 more like it)") == 1
    assert run.err.count(f"seeds.csv: line 4: '{site.origin}/c%20d'") == 1


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("{}\n\nnot a url\n", [], "seeds.txt: line 3: 'not a url'"),
        ("PK\x03\x04", [], "seeds.txt: it is a workbook"),
        ("# {}\n", [], "no URL in seeds.txt"),
        ("{}\n", ["-i", "missing.txt"], "cannot read missing.txt"),
        ("{}\n", ["--report", "seeds.txt"], "both a seed list and an output"),
    ],
)
def test_a_bad_list_is_refused_before_any_request(serve, crawl, tmp_path, content, words, message):
    site = serve()
    (tmp_path / "seeds.txt").write_text(content.format(site.origin))
    run = crawl("-i", "seeds.txt", *words)
    assert (run.returncode, run.out) == (2, "")
    assert message in run.err
    assert not site.log
