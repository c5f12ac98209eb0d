"""The order in which many hosts are served."""

from collections import deque

from tornado_crawl.frontier.host_scheduler import Host, HostScheduler
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Lease, Task


def order_of(hosts, pages, workers=10):
    turns, known = HostScheduler(refill=None, connections=4 * workers), {}
    for name in map(str, range(hosts)):
        host = known[name] = Host(name, HostState(limit=2, crowded_limit=2))
        host.has_more = False
        host.ready += [Lease(Task(name), n, name, host.state, 0) for n in range(pages)]
        turns.wake(host)
    in_flight, order = deque(), []
    while in_flight := in_flight + deque(turns.claim(workers - len(in_flight), 1.0, True)):
        order.append(in_flight.popleft().host)
        turns.release(known[order[-1]], sent=True)
    assert len(order) == hosts * pages
    return order


def test_a_host_among_thousands_is_finished_while_its_connection_is_open():
    order = order_of(hosts=1000, pages=5)
    latest = {}
    for place, host in enumerate(order[:4000]):
        assert place - latest.get(host, place) <= 40
        latest[host] = place


def test_large_hosts_do_not_keep_the_others_waiting():
    order = order_of(hosts=200, pages=100)
    assert len(set(order[: len(order) // 2])) == 200


def test_hosts_that_can_all_stay_connected_all_start_at_once():
    assert len(set(order_of(hosts=200, pages=40, workers=100)[:400])) == 200
