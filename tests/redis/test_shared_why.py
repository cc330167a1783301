import fates


def test_every_fate_is_told(serve, start, redis):
    fates.assert_every_fate_is_told(serve, start, redis.url)


def test_a_running_crawl_is_told(serve, start, redis):
    fates.assert_a_running_crawl_is_told(serve, start, redis.url)


def test_asking_about_no_crawl_makes_none(redis, capsys):
    assert fates.why("a.example", redis.url) == (3, "")
    assert "there is no crawl" in capsys.readouterr().err
    assert redis.ask("DBSIZE") == "0"
