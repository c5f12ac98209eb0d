"""The rules for a host's health, with a clock of our own."""

import pytest

from tornado_crawl.download.health import AT_ONCE, MOST_OUTAGES_A_PAGE, Health, Origin
from tornado_crawl.download.pacer import Pacer
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import (
    NO_SUCH_HOST,
    OUTSIDE,
    Lease,
    Notes,
    Record,
    Response,
    Stored,
    Task,
)


def answer(status, at, title=None, head=""):
    body = None if title is None else f"<title>{title}</title>".encode()
    return Response(status, f"HTTP/1.1 {status}\n{head}\n", body, started=at, elapsed=0.5)


def refused(at, error="connection refused"):
    return Response(fault="passing", error=error, started=at)


class Host:
    def __init__(self, retries=2, has_answered=True, role="page"):
        self.said, pacer = [], Pacer(100, None, 0.0, Clock())
        self.health = Health(pacer, retries, 90.0, self.said.append)
        self.origin = Origin("http://a.test", was_reached=has_answered)
        self.host_state = HostState(answered_at=float(has_answered))
        pacer.open(self.host_state, "a.test", 0.0)
        self.lease = Lease(Task("http://a.test/1", role=role), 1, "a.test", self.host_state, 0)

    def answers(self, response):
        now = response.started + response.elapsed
        return self.health.answered(self.origin, self.lease, self.lease.task, response, now)

    def is_checked(self, response):
        return self.health.checked(self.origin, self.lease, response, response.started)

    def needs_check(self):
        return self.health.needs_check(self.origin, self.lease)

    def is_out_of_tries(self):
        return self.health.is_out_of_tries(self.origin, self.lease, self.lease.failure)


def test_a_page_has_its_retries_and_then_a_last_try_at_the_end():
    host, steps, ends = Host(), [], []
    for now in (10, 20, 30, 40):
        steps.append(host.answers(answer(500, now)))
        ends.append(host.is_out_of_tries())
    assert [step.at_the_end for step in steps] == [False, False, True, False]
    assert ends == [False, False, False, True]


def test_the_last_try_waits_for_a_passing_failure_but_not_for_one_that_outlived_a_run():
    for previous, least, most in ((None, 0.1, 0.45), (500, 0, 0)):  # a tenth of the usual
        host = Host()
        record = Record("", previous, "http_error", None, 0, None, None, 0, 0.0, None, None, {})
        host.lease.previous = Stored(record, [], Notes(0.0))
        *_, last = (host.answers(answer(500, now)) for now in (10, 20, 30))
        assert last.at_the_end
        assert least <= last.delay <= most


def test_the_last_try_after_a_429_goes_alone_and_after_a_full_rest():
    host = Host()
    host.answers(answer(200, 9))
    for now in (10, 11):
        host.answers(answer(429, now))
    assert host.needs_check()
    host.is_checked(answer(200, 13))
    assert (host.host_state.limit, host.host_state.not_before) == (1, 13 + 4)


def test_a_failure_counts_only_once_the_host_is_seen_up_after_it():
    host = Host(retries=0)
    host.answers(answer(503, 10))
    assert host.needs_check()
    assert host.is_checked(answer(200, 11)) is AT_ONCE
    assert not host.needs_check()
    assert host.is_out_of_tries()


def test_an_outage_gives_tries_back_but_not_for_ever():
    host, ends = Host(retries=0), []
    for now in range(10, 20 + 10 * MOST_OUTAGES_A_PAGE, 10):
        host.answers(refused(now))
        host.is_checked(refused(now + 1))
        assert (host.host_state.down, host.host_state.limit) == (True, 1)
        host.is_checked(answer(200, now + 5))
        ends.append(host.is_out_of_tries())
    assert ends == [False] * MOST_OUTAGES_A_PAGE + [True]


@pytest.mark.parametrize("is_wall", [False, True])
def test_patience_runs_out_to_the_second(is_wall):
    host, given_up = Host(), []
    for now in (100, 150, 189, 190):
        if is_wall:
            host.health.is_walled("a.test", host.host_state, "403 0 ", "HTTP 403", now)
        else:
            host.is_checked(refused(now))
        given_up.append(bool(host.host_state.abandoned))
        assert host.host_state.not_before > now
    assert given_up == [False, False, False, True]
    assert len(host.said) == 1


@pytest.mark.parametrize(
    ("error", "role", "fails_all"),
    [("connection refused", "page", False), (NO_SUCH_HOST, "page", True), ("x", OUTSIDE, True)],
)
def test_a_host_that_never_answered_is_not_waited_for(error, role, fails_all):
    host = Host(has_answered=False, role=role)
    *waits, last = (host.is_checked(refused(now, error)) for now in (1, 2, 3))
    assert waits == [AT_ONCE, AT_ONCE]
    assert (last.error, last.unreached) == (error, True)
    assert (host.origin.failure is last, bool(host.host_state.abandoned)) == (
        fails_all,
        not fails_all,
    )


def test_retry_after_pauses_the_host_and_keeps_the_tasks_place():
    host = Host()
    assert host.answers(answer(429, 10, head="Retry-After: 60")) is AT_ONCE
    assert host.host_state.not_before == 70.5
