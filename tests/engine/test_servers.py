"""P16: when a server that several names share has room for one of them."""

from math import inf

import pytest

from trio_crawl import Politeness
from trio_crawl._fetch.host import Host
from trio_crawl._fetch.servers import Servers


def crowd(names, **politeness):
    servers, policy = Servers(), Politeness(**politeness)
    hosts = [Host(str(number), policy, policy.delay, -inf) for number in range(names)]
    for host in hosts:
        servers.place(host, "server")
    return servers, hosts


@pytest.mark.parametrize(("names", "per_server"), [(1, 1), (2, 2), (3, 3), (3, None)])
def test_a_server_with_no_more_names_than_its_allowance_holds_up_none(names, per_server):
    servers, hosts = crowd(names, per_server=per_server)
    for host in hosts:
        host.open, host.mark = 1, 0
    assert servers.opens_at(hosts[0], 0) == -inf


def test_a_name_stays_on_its_first_server_and_counts_once():
    servers, (a, b) = crowd(2, per_server=2)
    a.open = b.open = 1
    servers.place(b, "server")
    servers.place(b, "other")
    assert (b.server, servers.opens_at(a, 0)) == ("server", -inf)


@pytest.mark.parametrize(
    ("per_host", "opened", "opens"), [(1, 0, -inf), (1, 1, inf), (4, 3, -inf), (4, 4, inf), (9, 8, -inf)]
)
@pytest.mark.parametrize("busy", [0, 1])
def test_an_open_exchange_weighs_its_part_of_a_host(per_host, opened, opens, busy):
    servers, hosts = crowd(2, per_server=1, per_host=per_host, delay=0)
    hosts[busy].open = opened
    assert servers.opens_at(hosts[1 - busy], 0) == opens


def test_nine_ninths_are_one_hosts_worth():
    servers, hosts = crowd(9, per_server=1, per_host=9, delay=0)
    for host in hosts[1:]:
        host.open = 1
    assert servers.opens_at(hosts[0], 0) == -inf


@pytest.mark.parametrize(("delay", "per_host"), [(0, 1), (1, 4)])
def test_a_reservation_binds_only_the_scheduler(delay, per_host):
    servers, (a, b) = crowd(2, per_server=1, delay=delay, per_host=per_host)
    a.reserved = 1
    assert (servers.opens_at(b, 0), servers.opens_at(b, 0, reserved=True)) == (-inf, inf)


@pytest.mark.parametrize(("delay", "opens"), [(1, inf), (0, -inf)])
def test_a_name_that_owes_its_mark_is_in_its_delay_if_it_has_one(delay, opens):
    servers, (a, b) = crowd(2, per_server=1, per_host=4)
    a.open, a.unmarked, a.policy = 1, ["an exchange"], Politeness(delay=delay, per_host=4)
    assert servers.opens_at(b, 0) == opens


@pytest.mark.parametrize(("now", "opens"), [(3, 12), (11, 12), (12, -inf)])
def test_a_server_opens_when_enough_delays_have_ended(now, opens):
    servers, hosts = crowd(4, per_server=2, delay=10)
    hosts[0].mark, hosts[1].mark, hosts[2].mark = 2, 3, 1
    assert servers.opens_at(hosts[3], now) == opens


def test_a_name_with_no_delay_waits_for_no_others():
    servers, (a, b) = crowd(2, per_server=1, delay=10)
    a.mark, b.policy = 0, Politeness(per_server=1, delay=0)
    assert servers.opens_at(b, 1) == -inf


@pytest.mark.parametrize(("processes", "allowance"), [(0, 6), (1, 6), (2, 3), (4, 1), (7, 1)])
def test_processes_divide_the_allowance_but_each_gets_a_hosts_worth(processes, allowance):
    servers, hosts = crowd(8, per_server=6, delay=0)
    servers.divide_among(processes)
    for host in hosts:
        host.open = int(servers.opens_at(host, 0) <= 0)
        servers.note_active(host)
    assert sum(host.open for host in hosts) == allowance


def test_a_name_at_rest_is_not_looked_at_until_it_is_active_again():
    servers, (a, b) = crowd(2, per_server=1)
    assert servers.opens_at(b, 0) == -inf
    a.open = 1
    assert servers.opens_at(b, 0) == -inf
    servers.note_active(a)
    assert [servers.opens_at(b, 0), servers.opens_at(b, 0)] == [inf, inf]


def test_a_server_opens_when_the_first_of_its_names_delays_ends():
    servers, (a, b, c) = crowd(3, per_server=2)
    a.mark, b.mark = 10, 10.5
    assert [servers.opens_at(c, now) for now in (10.6, 11)] == [11, -inf]
    servers.divide_among(2)
    assert servers.opens_at(c, 11) == 11.5


def test_a_server_counts_open_requests_by_their_hosts_limit_and_reservations_for_the_scheduler():
    servers, (a, b, c) = crowd(3, per_server=2, per_host=3, delay=0)
    a.open, b.open, b.reserved = 3, 2, 1
    assert (servers.opens_at(c, 0), servers.opens_at(c, 0, reserved=True)) == (-inf, inf)
