import needs
import pytest


def test_outside_data_is_skipped_only_if_its_whole_folder_is_absent(monkeypatch, tmp_path):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("TRIO_CRAWL_ALL_INSTALLED", "1")
    monkeypatch.setattr(needs, "SHARED", tmp_path / "shared")
    with pytest.raises(pytest.skip.Exception, match=r"needs the outside test data \.\./shared/cases"):
        needs.shared("cases")
    needs.SHARED.mkdir()
    with pytest.raises(BaseException, match="is missing") as raised:
        needs.shared("cases")
    assert raised.type is pytest.fail.Exception


@pytest.mark.parametrize(("promise", "outcome"), [("", pytest.skip.Exception), ("1", pytest.fail.Exception)])
def test_a_missing_program_fails_only_where_it_was_installed(monkeypatch, promise, outcome):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("TRIO_CRAWL_ALL_INSTALLED", promise)
    with pytest.raises(BaseException, match="the program no-such-program") as raised:
        needs.program("no-such-program")
    assert raised.type is outcome
