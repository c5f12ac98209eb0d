"""What only the Redis frontier must get right: several nodes, and their failures."""

import asyncio
import contextlib
import time

import pytest

from tests.cluster.frontiers import names, on_redis, url
from tornado_crawl.frontier.protocol import LostWork
from tornado_crawl.frontier.redis.paces import RedisTime
from tornado_crawl.model.clock import SYSTEM_CLOCK
from tornado_crawl.model.messages import Notes, Response, Result, Task


@pytest.fixture
def node(server):
    with asyncio.Runner() as runner, contextlib.ExitStack() as stack:
        yield lambda address=server.url, **options: on_redis(stack, runner.run, address, **options)


def test_a_late_commit_is_refused_once_another_node_has_the_task(node):
    silent, other = node(lease=0.1), node()
    silent.offer("1")
    (late,) = silent.claim()
    (again,) = other.claim_soon()
    with pytest.raises(LostWork) as refusal:
        silent.finish(late, links=["from-the-late-one"])
    assert refusal.value.leases == [late]
    other.finish(again)
    assert silent.tally() == {"admitted": 1, "done": 1, "outcome:ok": 1}


def test_a_permit_goes_before_another_nodes_tasks_and_ends_with_its_session(node):
    busy, asking = node(), node(lease=0.5)
    busy.offer("1", "2")
    (lease,) = busy.claim()
    permit = asking.permit()
    busy.finish(lease)
    assert not busy.claim() and permit.granted()
    assert names(busy.claim_soon()) == ["2"]
    permit.leave()
    busy.offer("3")
    assert not busy.claim()


@pytest.mark.parametrize(
    ("host_state", "lent"),
    [({"is_unlimited": True, "reason": "any words"}, 6), ({}, 2)],  # layout 1 began without it
)
def test_only_an_unlimited_pace_gives_each_node_its_own_ceiling(node, host_state, lent):
    nodes = [node() for _ in range(3)]
    nodes[0].offer(*"123456789")
    nodes[0].open(limit=2, ceiling=2, **host_state)
    assert sum(len(each.claim(2)) for each in nodes) == lent


def test_a_node_fenced_out_while_idle_is_still_told_to_forget(node):
    silent, other = node(lease=0.05), node()
    silent.offer("1")
    time.sleep(0.1)
    other.offer()
    assert silent.claim() == []
    with pytest.raises(LostWork) as refusal:
        silent.offer()
    assert refusal.value.leases == []
    assert names(silent.claim()) == ["1"]


def test_a_call_whose_reply_is_lost_runs_once(node, server, relay_to):
    relay = relay_to(server)
    frontier = node(relay.url)
    frontier.offer("1")
    verdicts = iter([True, False] * 2)
    relay.loses = lambda data: b"ok\r\n" in data and next(verdicts, False)
    (lease,) = frontier.claim()
    frontier.finish(lease)
    assert next(verdicts, None) is None
    assert frontier.tally() == {"admitted": 1, "done": 1, "outcome:ok": 1}
    assert server.client.xlen("tornado-crawl:{docs}:records") == 1


def test_a_rollback_is_noticed_and_its_commits_are_redone(node, server):
    frontier = node()
    frontier.offer("1")
    (lease,) = frontier.claim()
    server.client.save()
    frontier.finish(lease, links=["2"])
    server.kill()
    server.start()
    with pytest.raises(LostWork):
        frontier.offer()
    assert names(frontier.claim()) == ["1"]


def test_a_limit_holds_over_all_nodes(node):
    one, two = node(), node()
    one.offer(*"12345")
    one.open(limit=3)
    assert [len(one.claim(2)), len(two.claim(2)), len(two.claim(2))] == [2, 1, 0]


def test_a_stale_write_shortens_no_wait_and_lifts_no_limit(node):
    one, two = node(), node()
    one.offer(*"1234")
    one.open(limit=4)
    (first,), (second,) = one.claim(1), two.claim(1)
    one.set_pace(first, limit=2, not_before=(until := time.time() + 0.4))
    one.offer()
    two.set_pace(second, limit=5, not_before=time.time() + 0.01)
    assert len(two.claim_soon()) == 2
    assert time.time() >= until


@pytest.mark.parametrize("error", [-5000, 5000])
def test_a_wait_holds_whatever_the_nodes_clock_says(node, monkeypatch, error):
    monkeypatch.setattr(SYSTEM_CLOCK, "now", lambda: time.time() + error)
    frontier = node()
    frontier.offer("1")
    before = time.time()
    frontier.open(not_before=SYSTEM_CLOCK.now() + 0.4)
    (lease,) = frontier.claim_soon()
    assert time.time() - before >= 0.3
    assert lease.host_state.not_before == pytest.approx(before + error + 0.4, abs=1)


def test_clocks_that_agree_are_left_alone():
    clock = RedisTime()
    clock.observe(100.0, 100.2, 103.0)
    assert (clock.to_redis(7.0), clock.to_local(7.0)) == (7.0, 7.0)


def test_a_redirect_stays_with_the_node_that_has_its_cookie_unless_that_leaves(node):
    one, two = node(), node()
    one.offer("1")
    one.finish(*one.claim(), tasks=[Task(url("2"), chain=(url("1"),))], outcome="redirect")
    assert not two.is_over()
    one.run(one.frontier.leave())
    assert names(two.claim()) == ["2"]


def test_a_slower_node_does_not_set_a_cursor_back(node):
    one, two = node(), node()
    one.offer(cursors={"range 0": 4000})
    two.offer(cursors={"range 0": 2000})
    assert two.run(two.frontier.cursors()) == {"range 0": 4000}


def download(frontier, body=b"page"):
    leases = frontier.claim()
    for lease in leases:
        frontier.release(lease, True)
    response = Response(200, body=body)
    frontier.offer(
        results=[(each, Result(each.task, None, [], Notes(), response)) for each in leases]
    )
    return len(leases)


def test_the_responses_of_a_silent_harvest_node_go_to_another(node, server):
    downloader = node(roles=["download"])
    silent, other = node(roles=["harvest"], lease=0.1), node(roles=["harvest"])
    downloader.offer("1")
    assert not silent.claim()
    download(downloader, b"\xff")
    downloader.offer()
    assert names(silent.claim()) == ["1"]
    (lease,) = other.claim_soon()
    assert lease.response.body == b"\xff"
    other.commit(lease)
    assert downloader.is_over()
    assert server.client.xlen("tornado-crawl:{docs}:work") == 0


@pytest.mark.parametrize(("size", "limit", "most"), [(1, 100, 1000), (2**23, 1, 8)])
def test_downloads_wait_for_harvest(node, size, limit, most):
    downloader, harvester = node(roles=["download"]), node(roles=["harvest"])
    downloader.offer(*map(str, range(1500)))
    downloader.open(limit=limit)
    assert sum(iter(lambda: download(downloader, bytes(size)), 0)) == most
    harvester.commit(*harvester.claim(1))
    assert download(downloader) == limit


def test_a_url_costs_the_seen_set_under_150_bytes_however_long_it_is(node, server):
    node().offer(*(f"{'x' * 300}{n}" for n in range(5000)))
    assert server.client.memory_usage("tornado-crawl:{docs}:seen", samples=0) < 150 * 5000
