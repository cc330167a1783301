"""Addresses, logins, TLS, clusters, and what is found on the server."""

import json
import sys

import pytest
import trustme
from workers import Worker, exported, pages_of, site_of, urls_in, wait_until

from trio_crawl import CrawlError, Spider, run
from trio_crawl._frontier.opening import check_state

pytestmark = pytest.mark.slow

META = "trio-crawl:{default}:meta"


def with_login(url, login):
    return url.replace("://", f"://{login}@")


@pytest.fixture
def site(serve):
    return site_of(serve, 3)


def test_a_wrong_address_or_login_is_told_at_once(start_redis, unused_url, site, start, tmp_path):
    url = start_redis("--requirepass", "right").url
    cases = {
        with_login(unused_url, ":hunter2"): "cannot reach",
        with_login(url, ":hunter2"): "refused the login",
        url: "refused the login",
    }
    runs = [start("crawl", site.url(), "--state", state, "-v", "--report=report.json") for state in cases]
    for process, message in zip(runs, cases.values(), strict=True):
        assert process.finish().returncode == 3
        assert message in process.err
        assert len(process.err.splitlines()) == 1
        assert "hunter2" not in process.err + process.out + (tmp_path / "report.json").read_text()
    assert not site.log


@pytest.mark.parametrize(
    "state",
    [
        "redis://:hunter2",
        "redis://:hunter2/x@127.0.0.1",
        "redis://:1#hunter2@127.0.0.1",
        "redis://:[hunter2]@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1/name",
        "redis://127.0.0.1?password=hunter2",
        "redis://:hunter2@127.0.0.1?crawl=a}b",
        "rediss://:hunter2@127.0.0.1?ssl_ca_certs=missing.pem",
        "postgres://:hunter2@127.0.0.1",
    ],
)
def test_a_malformed_address_is_refused_without_its_password(state):
    with pytest.raises(ValueError, match=r"^state: ") as refusal:
        check_state(state)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_extra_is_named(monkeypatch, site, unused_url):
    monkeypatch.setitem(sys.modules, "coredis", None)
    with pytest.raises(ValueError, match="needs the redis extra"):
        run(site.url(), state=unused_url)


def test_an_acl_user_needs_only_the_crawls_keys(redis, site):
    redis.ask("ACL", "SETUSER", "crawler", "on", ">p@ss/word", "~trio-crawl:*", "+@all", "-@dangerous")
    redis.ask("ACL", "SETUSER", "stranger", "on", ">hunter2", "~other:*", "+@all")
    with pytest.raises(CrawlError, match="permission"):
        Worker([site], with_login(redis.url, "stranger:hunter2")).finish()
    with pytest.raises(CrawlError, match="refused the login"):
        Worker([site], with_login(redis.url, "crawler:hunter2")).finish()
    assert Worker([site], with_login(redis.url, "crawler:p%40ss%2Fword")).finish().pages == 3


def test_a_user_without_a_password_is_not_taken_for_the_default_one(redis, site):
    with pytest.raises(CrawlError, match="refused the login"):
        Worker([site], with_login(redis.url, "nobody")).finish()


def test_tls_checks_the_authority_and_the_name(start_redis, site, tmp_path):
    authority, trusted = trustme.CA(), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(trusted)

    def certificate(name):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / name)
        return tmp_path / name

    def address(name):
        file = certificate(name)
        files = "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", trusted
        port = start_redis(*files, tls=True).tls_port
        return f"rediss://127.0.0.1:{port}?ssl_certfile={certificate('client.example')}"

    right, wrong = address("127.0.0.1"), address("other.example")
    assert Worker([site], f"{right}&ssl_ca_certs={trusted}").finish().pages == 3
    with pytest.raises(CrawlError, match="certificate verify failed"):
        Worker([site], right).finish()
    with pytest.raises(CrawlError, match="mismatch"):
        Worker([site], f"{wrong}&ssl_ca_certs={trusted}").finish()


def form_cluster(nodes):
    nodes[0].ask("--cluster", "create", *(f"127.0.0.1:{node.port}" for node in nodes), "--cluster-yes")
    wait_until(lambda: all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in nodes))


def test_a_cluster_keeps_each_crawl_on_one_node(start_redis, serve, caplog):
    nodes = [start_redis("--maxmemory-policy", "allkeys-lru", cluster=True) for _ in range(3)]
    form_cluster(nodes)
    sites = [site_of(serve, 6) for _ in range(3)]
    workers = [Worker(sites, node.url, delay=0.05) for node in nodes]
    assert [worker.finish().pages for worker in workers] == [18] * 3
    assert urls_in(exported(nodes[0].url)) == pages_of(sites, 6)
    assert sum(node.ask("DBSIZE") != "0" for node in nodes) == 1
    assert "may evict" in caplog.text


def test_workers_follow_a_failover_of_the_very_node_that_they_were_given(start_redis, serve):
    options = "--cluster-node-timeout", 1000, "--repl-diskless-sync-delay", 0, "--repl-ping-replica-period", 1
    *nodes, replica = [start_redis(*options, cluster=True) for _ in range(4)]
    form_cluster(nodes)
    primary = next(node for node in nodes if "MOVED" not in node.ask("GET", "{default}"))
    primary.ask("CLUSTER", "MEET", "127.0.0.1", replica.port, replica.bus_port)
    wait_until(lambda: replica.ask("CLUSTER", "REPLICATE", primary.ask("CLUSTER", "MYID")) == "OK")
    wait_until(lambda: all(str(replica.port) in node.ask("CLUSTER", "SLOTS").split() for node in nodes))
    sites = [site_of(serve, 25)]
    worker = Worker(sites, primary.url, delay=0.05)
    wait_until(lambda: len(worker.items) > 3)
    primary.kill()
    assert worker.finish().stop_reason == "finished"
    assert urls_in(exported(replica.url)) == pages_of(sites, 25)


def test_named_crawls_and_databases_do_not_meet(redis, serve):
    states = [redis.url, f"{redis.url}?crawl=news", redis.url.removesuffix("0") + "1"]
    sites = [site_of(serve, 3) for _ in states]
    for site, state in zip(sites, states, strict=True):
        Worker([site], state).finish()
    assert [urls_in(exported(state)) for state in states] == [pages_of([site], 3) for site in sites]
    with pytest.raises(CrawlError, match=r"there is no crawl in .*crawl=typo"):
        exported(f"{redis.url}?crawl=typo")


class Other(Spider):
    async def parse(self, page):
        yield {}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("PING",), "belongs to the spider"),
        (("HSET", META, "manifest", json.dumps({"format": "trio-crawl state", "version": 99})), "upgrade"),
        (("HSET", META, "manifest", "{"), "is not trio-crawl's"),
        (("SET", META, "mine"), "is not trio-crawl's"),
    ],
)
def test_a_crawl_that_is_not_ours_is_refused_untouched(redis, site, command, message):
    Worker([site], redis.url).finish()
    redis.ask(*command)
    before, spider = redis.digest(), Other()
    spider.start_urls = [site.url()]
    with pytest.raises(CrawlError, match=message):
        Worker(spider, redis.url).finish()
    assert redis.digest() == before


@pytest.mark.parametrize(
    ("options", "warnings"),
    [
        (("--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"), []),
        (("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"), ["set maxmemory-policy to noeviction"]),
        (("--appendonly", "no"), ["set appendonly yes"]),
    ],
)
def test_a_server_that_may_lose_the_crawl_is_warned_of(start_redis, site, caplog, options, warnings):
    Worker([site], start_redis(*options).url).finish()
    assert [message.rpartition("; ")[2] for message in caplog.messages] == warnings
