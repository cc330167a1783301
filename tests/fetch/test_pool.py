"""Which idle connections are kept when there are more hosts than places, and TLS sessions for the rest."""

import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trio
import trustme
from servers import CLOSE, Server, html, own_address, reply, tls_for
from trio.testing import MockClock, wait_all_tasks_blocked

from trio_crawl import FetchError, Http, Politeness, Retry, open_client, open_crawl
from trio_crawl._fetch.exchange import Turn
from trio_crawl._fetch.net import resumption
from trio_crawl._fetch.net.pool import Pool
from trio_crawl._fetch.open_files import fit

AUTHORITY = trustme.CA()
LAST = [reply("ok", headers={"Connection": "close"}), CLOSE]


class Quiet:
    def __init__(self, origin):
        self.origin, self.is_open = origin, True

    def is_quiet(self):
        return True

    def close(self):
        self.is_open = False


async def visit(pool, hosts, rounds, pace):
    """Serve hosts in turn, each at least a second after its last. Return how many connections that opens."""
    due, opened = dict.fromkeys(hosts, trio.current_time()), 0
    for host in [*hosts] * rounds:
        await trio.sleep_until(came := due[host])
        connection = pool.take(host)
        opened += connection is None
        await trio.sleep(pace)
        due[host] = trio.current_time() + 1
        pool.put(connection or Quiet(host), Turn(came, SimpleNamespace(due=due[host])))
    return opened


@pytest.mark.parametrize("pace", [0.001, 0.5], ids=["on time", "far behind"])
async def test_with_more_hosts_than_places_each_place_saves_a_connection_a_round(pace, autojump_clock):
    assert await visit(Pool(20), range(30), 10, pace) <= 30 + 9 * 11


async def test_hosts_that_are_done_give_up_their_places(autojump_clock):
    pool = Pool(20)
    assert await visit(pool, range(20), 2, 0.001) == 20
    await trio.sleep(2)
    assert await visit(pool, range(20, 40), 5, 0.001) == 20


async def test_the_host_that_is_due_last_loses_its_connection(autojump_clock):
    pool, connections = Pool(2), {due: Quiet(due) for due in (5, 20, 1)}
    for due, connection in connections.items():
        pool.put(connection, Turn(0, SimpleNamespace(due=due)))
    assert [due for due, connection in connections.items() if not connection.is_open] == [20]


async def test_pools_that_run_at_once_divide_the_places(nursery):
    pools, connections = [Pool(10), Pool(10)], [Quiet(number) for number in range(20)]
    for pool in pools:
        nursery.start_soon(pool.run)
    await wait_all_tasks_blocked()
    for connection in connections:
        pools[connection.origin % 2].put(connection)
    assert sum(connection.is_open for connection in connections) == 10


def test_the_usual_limit_keeps_600_connections_and_leaves_room_for_the_program():
    got = fit(1024, 50, 16, 8)
    assert 600 <= got.shares.idle_connections <= 1024 - 50 - 2 * 16 - 4 * 8 - got.shares.look_ups - 150


async def test_a_crawl_keeps_connections_by_its_hosts_delays():
    """The two places go to the hosts that are due soon, though the others' answers come in between."""
    pages = {f"/{number}": html(f"<a href=/{number + 1}>") for number in range(4)}
    with ExitStack() as stack:
        quick, slow = ([stack.enter_context(Server(pages)) for _ in range(count)] for count in (2, 6))
        rare = {site.address: Politeness(delay=25, robots=False) for site in slow}
        politeness = Politeness(delay=0.05, robots=False, hosts=rare)
        stack.enter_context(pytest.MonkeyPatch.context()).setattr(
            "trio_crawl._fetch.open_files._MOST_IDLE", 2
        )
        seeds = [site.url("/0") for site in quick + slow]
        async with open_crawl(seeds, politeness=politeness, concurrency=1) as crawl:
            for _ in range(2 * 4 + 6):
                await anext(crawl)
    assert [site.connections for site in quick] == [1, 1]


def trusting(kind=ssl.SSLContext):
    AUTHORITY.configure_trust(context := kind(ssl.PROTOCOL_TLS_CLIENT))
    return context


def client(verify):
    politeness = Politeness(delay=0, robots=False)
    return open_client(
        http=Http(allow_private=True, verify=verify), politeness=politeness, retry=Retry(retries=0)
    )


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_a_new_connection_resumes_its_origins_session(version):
    context = tls_for(AUTHORITY.issue_cert(address := own_address()))
    context.maximum_version = version
    with Server(default=LAST, address=address, tls=context) as site, AUTHORITY.cert_pem.tempfile() as file:
        async with client(file) as fetching:
            assert [(await fetching.get(site.url())).body for _ in range(3)] == [b"ok"] * 3
    assert site.resumed == [False, True, True]


async def test_a_session_vouches_for_no_other_origin():
    """The servers share their ticket key, so either would resume it."""
    context = tls_for(AUTHORITY.issue_cert(address := own_address()))
    with (
        Server(default=LAST, address=address, tls=context) as site,
        Server(default=LAST, address=address, tls=context) as other_port,
        Server(default=LAST, tls=context) as other_host,
    ):
        async with client(trusting()) as fetching:
            await fetching.get(site.url())
            await fetching.get(other_port.url())
            with pytest.raises(FetchError, match="tls: "):
                await fetching.get(other_host.url())
    assert (other_port.resumed, other_host.log) == ([False], [])


async def test_a_server_that_declines_the_session_must_show_a_good_certificate():
    with Server(default=LAST, authority=AUTHORITY) as site:
        async with client(trusting()) as fetching:
            await fetching.get(site.url())
            site._tls = tls_for(trustme.CA().issue_cert(site.address))
            with pytest.raises(FetchError, match=r"tls: .*certificate"):
                await fetching.get(site.url())
    assert len(site.log) == 1


async def test_a_server_that_fails_when_offered_a_session_costs_no_retry_and_gets_no_other():
    context = tls_for(AUTHORITY.issue_cert(address := own_address()))
    with Server(default=LAST, address=address, tls=context) as site:
        context.sni_callback = lambda *_: (
            ssl.ALERT_DESCRIPTION_INTERNAL_ERROR if site.connections == 2 else None
        )
        async with client(trusting()) as fetching:
            assert [(await fetching.get(site.url())).body for _ in range(3)] == [b"ok"] * 3
    assert (site.connections, site.resumed) == (4, [False] * 3)


def test_the_certificate_is_checked_again_each_hour_however_often_the_session_is_resumed():
    clock = MockClock()

    async def main(site):
        async with client(trusting()) as fetching:
            for _ in range(4):
                await fetching.get(site.url())
                clock.jump(2000)

    with Server(default=LAST, authority=AUTHORITY) as site:
        trio.run(main, site, clock=clock)
    assert site.resumed == [False, True, False, True]


async def test_only_so_many_sessions_are_kept(monkeypatch):
    monkeypatch.setattr(resumption, "MOST_SESSIONS", 2)
    with ExitStack() as stack:
        sites = [stack.enter_context(Server(default=LAST, authority=AUTHORITY)) for _ in range(3)]
        async with client(trusting()) as fetching:
            for site in [*sites, *reversed(sites)]:
                await fetching.get(site.url())
    assert [site.resumed[1] for site in sites] == [False, True, True]


async def test_a_context_that_may_check_certificates_itself_is_always_shown_one():
    with Server(default=LAST, authority=AUTHORITY) as site:
        async with client(trusting(type("Own", (ssl.SSLContext,), {}))) as fetching:
            for _ in range(2):
                await fetching.get(site.url())
    assert site.resumed == [False, False]
