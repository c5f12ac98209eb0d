import pytest

from tornado_crawl.download.pacer import Pacer
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.net.retry import retry_after


def opened(host, per_host=None):
    pacer, host_state = Pacer(workers=100, per_host=per_host, delay=0.0, clock=Clock()), HostState()
    pacer.open(host_state, host, crawl_delay=0.0)
    return pacer, host_state


@pytest.mark.parametrize(
    ("host", "per_host", "first", "last"),
    [
        ("example.org", None, 2, 8),
        ("127.0.0.1.example.org", None, 2, 8),
        ("example.org", 20, 20, 20),
        ("127.0.0.1:8000", None, 100, 100),
        ("localhost", None, 100, 100),
    ],
)
def test_a_healthy_host_grows_to_its_ceiling(host, per_host, first, last):
    pacer, host_state = opened(host, per_host)
    assert host_state.limit == first
    for now in range(1, 200):
        pacer.answered(host_state, now)
    assert host_state.limit == last


def test_a_burst_of_429s_halves_the_limit_once_and_the_longest_wait_stands():
    pacer, host_state = opened("example.org", per_host=20)
    for wait in (5, 30, 1):
        pacer.throttled(host_state, started=10, now=11, wait=wait, patience=90)
    assert (host_state.limit, host_state.not_before) == (10, 41)
    assert host_state.for_a_new_run().not_before == 41


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thursday, 01-Jan-70 00:02:00 GMT", 20),
        ("Thu Jan  1 00:02:00 1970", 20),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("9" * 400, 1e9),
        *((value, None) for value in ("", "-1", "soon", "nan", "²")),
    ],
)
def test_retry_after(value, seconds):
    assert retry_after(value, None, now=100) == seconds
