"""What the engine may expect of any frontier. Every test runs on SQLite and on Redis."""

import asyncio
import contextlib
import random
import time
from itertools import count

import pytest

from tests.cluster.frontiers import Driver, names, on_redis, result, url
from tornado_crawl.frontier.sqlite import SqliteFrontier
from tornado_crawl.model.doubts import Doubt, Mark
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.store.state import Store


@pytest.fixture(params=["sqlite", "redis"])
def new(request, tmp_path):
    """Return a function that makes an empty frontier with the given limits."""
    server = request.getfixturevalue("server") if request.param == "redis" else None
    numbers = count()
    with asyncio.Runner() as runner, contextlib.ExitStack() as stack:

        def make(depth=None, max_pages=None, has_assets=False):
            name, limits = f"crawl{next(numbers)}", {"depth": depth, "max_pages": max_pages}
            if server:
                return on_redis(
                    stack,
                    runner.run,
                    server.url,
                    name,
                    handler=print,
                    output=["a.warc"] * has_assets,
                    **limits,
                )
            state = stack.enter_context(Store.create(tmp_path / name, {}))
            return Driver(SqliteFrontier(state, **limits, has_assets=has_assets), runner.run)

        yield make


def test_a_task_is_admitted_once_and_comes_back_whole(new):
    frontier = new()
    task = Task(url("é"), 2, url("r"), "asset", "POST", b"\xff\0", {"A": "b"}, {"n": [2**60, {}]})
    frontier.offer(task, task)
    frontier.offer(task)
    (lease,) = frontier.claim()
    assert (lease.task, lease.host, lease.depth) == (task, "a.test", 2)
    frontier.finish(lease)
    frontier.offer(task)
    assert frontier.is_over()
    assert frontier.tally() == {"admitted": 1, "done": 1, "outcome:ok": 1}


def test_requests_that_differ_in_their_bodies_are_two_tasks(new):
    frontier = new()
    frontier.offer(*(Task(url("1"), method="POST", body=body) for body in (b"a", b"b")), "1")
    assert frontier.tally()["admitted"] == 3


def test_only_one_of_two_can_begin_a_trial_that_was_given_back(new):
    driver = new()

    def swap(expected, new):
        return driver.run(driver.frontier.swap_trial("shape", expected, new))

    given_back, mine, theirs = Trial(until=float("0")), Trial(sent=("a",)), Trial(sent=("b",))
    assert swap(Trial(), given_back) == Trial()
    assert swap(Trial(), mine) == Trial()
    assert swap(Trial(), theirs) == mine
    assert driver.run(driver.frontier.trials()) == {"shape": mine}


def test_a_batch_may_be_large(new):
    frontier = new()
    frontier.offer(*map(str, range(12_000)))
    frontier.open(limit=10_000)
    assert len({lease.task.url for lease in frontier.claim(9000)}) == 9000


def test_a_new_host_gets_one_request_and_then_its_limit(new):
    frontier = new()
    frontier.offer(*"12345")
    (first,) = frontier.claim()
    assert not frontier.claim()
    frontier.set_pace(first, limit=3, reason="three at once")
    leases = frontier.claim()
    assert names(leases) == ["1", "2", "3"]
    assert all(
        lease.host_state is leases[0].host_state and lease.host_state.limit == 3 for lease in leases
    )
    assert frontier.frontier.held_back() == ("a.test", "three at once")
    frontier.release(leases[0], True)
    assert names(frontier.claim()) == ["4"]


def test_workers_are_shared_evenly_between_hosts(new):
    frontier = new()
    frontier.offer(*"123456", *(f"b/{n}" for n in range(6)))
    frontier.open(limit=6)
    assert sorted(lease.host for lease in frontier.claim(4)) == ["a.test"] * 2 + ["b.test"] * 2


def test_the_crowded_limit_holds_only_while_another_host_has_work(new):
    frontier = new()
    frontier.offer(*"123456", "b/1")
    frontier.open(limit=4, crowded_limit=2)
    leases = sorted(frontier.claim(), key=lambda lease: lease.host)
    assert names(leases) == ["1", "2", "b/1"]
    frontier.finish(leases[2])
    frontier.finish(leases[0])
    assert len(frontier.claim()) == 3


def test_an_interval_separates_requests_but_not_unsent_ones(new):
    frontier = new()
    frontier.offer(*"123")
    frontier.open(limit=5, interval=0.3)
    (unsent,) = frontier.claim()
    frontier.release(unsent, False)
    before = time.time()
    (sent,) = frontier.claim()
    frontier.release(sent, True)
    assert len(frontier.claim_soon()) == 1
    assert time.time() - before >= 0.3


def test_a_paused_host_waits_and_the_others_go_on(new):
    frontier = new()
    frontier.offer("1")
    frontier.open(not_before=time.time() + 100)
    frontier.offer("b/1")
    (other,) = frontier.claim()
    assert names([other]) == ["b/1"]
    frontier.finish(other)
    assert not frontier.is_over()


@pytest.mark.parametrize("why", ["abandoned", "not_before"])
def test_the_tasks_of_a_host_that_is_given_up_stay_pending(new, why):
    frontier = new()
    frontier.offer("1", "2")
    frontier.open(**{why: "no answer" if why == "abandoned" else time.time() + 10**6})
    frontier.offer("3")
    assert frontier.is_over()
    assert frontier.tally() == {"admitted": 3}


def test_a_deferred_task_returns_on_time_with_its_attempts(new):
    frontier = new()
    frontier.offer("1")
    (lease,) = frontier.claim()
    lease.attempts, lease.failure = 2, Response(503, "HTTP/1.1 503 \xff\r\n", b"\xff")
    frontier.release(lease, True)
    frontier.defer(lease, until := time.time() + 0.2)
    (again,) = frontier.claim_soon()
    assert time.time() >= until
    assert (again.id, again.task) == (lease.id, lease.task)
    assert (again.attempts, again.failure) == (2, lease.failure)


def test_a_task_that_is_deferred_long_after_its_release_returns(new):
    frontier = new()
    frontier.offer("1")
    (lease,) = frontier.claim()
    frontier.release(lease, True)
    assert frontier.claim() == []  # its answer is being held in doubt
    frontier.defer(lease, 0.0)
    assert [again.id for again in frontier.claim()] == [lease.id]


def test_the_crawl_is_not_over_while_a_task_is_out(new):
    frontier = new()
    frontier.offer("1")
    (lease,) = frontier.claim()
    frontier.release(lease, True)
    assert not frontier.is_over()
    frontier.commit(lease)
    assert frontier.is_over()


def test_max_pages_counts_neither_assets_nor_redirects(new):
    frontier = new(max_pages=2)
    frontier.offer(*"123", Task(url("css"), role="asset"), Task(url("to"), chain=(url("1"),)))
    frontier.open(limit=9)
    assert names(frontier.claim()) == ["1", "2", "css", "to"]
    assert frontier.tally() == {"admitted": 4, "pages": 2}


def test_a_shorter_path_admits_what_it_uncovers_without_refetching(new):
    frontier = new(depth=2)
    frontier.offer(Task(url("far"), 2))
    frontier.finish(*frontier.claim(), links=["beyond"])
    assert frontier.is_over()
    frontier.offer(Task(url("far"), 1))
    (lease,) = frontier.claim()
    assert (lease.task.url, lease.task.referrer, lease.depth) == (url("beyond"), url("far"), 2)


def test_a_pages_assets_come_nearer_with_it(new):
    frontier = new(depth=2)
    frontier.offer(Task(url("far"), 2), Task(url("css"), 3, role="asset"))
    (lease,) = frontier.claim()
    finished = result(lease)
    finished.notes.assets = [url("css")]
    frontier.release(lease, True)
    frontier.offer(results=[(lease, finished)])
    frontier.offer(Task(url("far"), 1))
    assert [(lease.task.url, lease.depth) for lease in frontier.claim()] == [(url("css"), 1)]


def test_a_task_may_be_brought_nearer_while_it_is_out(new):
    frontier = new(depth=2)
    frontier.offer(Task(url("far"), 2))
    (lease,) = frontier.claim()
    frontier.offer(Task(url("far"), 1))
    frontier.finish(lease, links=["beyond"])
    assert names(frontier.claim()) == ["beyond"]


@pytest.mark.parametrize("seed", range(3))
def test_depth_gives_the_set_of_a_breadth_first_walk_in_any_order(new, seed):
    chance = random.Random(seed)
    for _ in range(5):
        links = {str(n): [str(chance.randrange(60)) for _ in range(3)] for n in range(60)}
        within = {"0"}
        for _ in range(4):
            within |= {link for name in within for link in links[name]}
        frontier, out, fetched = new(depth=4), [], []
        frontier.offer("0")
        frontier.open(limit=100)
        while out := out + frontier.claim():
            lease = out.pop(chance.choice([-1, -1, chance.randrange(len(out))]))
            fetched += names([lease])
            frontier.finish(lease, links[fetched[-1]])
        assert sorted(fetched) == sorted(within)


def test_a_redirect_into_its_own_chain_supersedes_the_record(new):
    frontier = new()
    frontier.offer(Task(url("1"), 1, url("home")))
    away = Task(url("2"), 1, url("1"), chain=(url("1"),))
    frontier.finish(*frontier.claim(), tasks=[away], outcome="redirect")
    back = Task(url("1"), 1, url("2"), chain=(url("1"), url("2")))
    frontier.finish(*frontier.claim(), tasks=[back], outcome="redirect")
    (again,) = frontier.claim()
    assert (again.task.chain, again.task.referrer) == (back.chain, url("home"))
    frontier.finish(again)
    assert frontier.is_over()
    assert frontier.tally() == {"admitted": 2, "done": 2, "outcome:ok": 1, "outcome:redirect": 1}


@pytest.mark.parametrize("moment", ["waiting", "out", "done"])
def test_a_handlers_metadata_outlives_a_plain_link_that_came_first(new, moment):
    frontier = new()
    frontier.offer("1")
    out = [] if moment == "waiting" else frontier.claim()
    if moment == "done":
        frontier.finish(out.pop())
    frontier.offer(Task(url("1"), meta={"n": 1}))
    metas = []
    while out := out + frontier.claim():
        metas.append(out[0].task.meta)
        frontier.finish(out.pop())
    assert metas[-1] == {"n": 1} and metas.count({"n": 1}) == 1
    frontier.offer(Task(url("1"), meta={"n": 2}))
    assert frontier.is_over()
    assert frontier.tally() == {"admitted": 1, "done": 1, "outcome:ok": 1}


@pytest.mark.parametrize("moment", ["together", "waiting", "deferred", "out", "done"])
def test_a_page_takes_the_place_of_an_asset_that_came_first(new, moment):
    frontier = new(has_assets=True)
    asset, page = Task(url("1"), 0, url("a"), "asset"), Task(url("1"), 2, url("b"))
    frontier.offer(asset, *[page] * (moment == "together"))
    out = [] if moment in ("together", "waiting") else frontier.claim()
    if moment == "done":
        frontier.finish(out.pop(), outcome="failed")
    frontier.offer(page)
    if moment == "deferred":
        frontier.set_pace(out.pop())
    pages = []
    while out := out + frontier.claim():
        lease = out.pop()
        pages += [(lease.task, lease.depth)] * (lease.task.role == "page")
        frontier.finish(lease, outcome="ok" if lease.task.role == "page" else "failed")
    frontier.offer(asset, page)
    assert pages == [(page, 2)] and frontier.is_over()
    assert frontier.tally() == {"admitted": 1, "done": 1, "pages": 1, "outcome:ok": 1}


@pytest.mark.parametrize("seed", range(6))
def test_assets_change_neither_which_pages_are_fetched_nor_their_number(new, seed):
    chance, nodes = random.Random(seed), [str(number) for number in range(25)]
    links, assets = ({name: chance.sample(nodes, 2) for name in nodes} for _ in range(2))

    def pages(**limits):
        frontier, out, fetched = new(has_assets=True, **limits), [], []
        frontier.offer("0")
        frontier.open(limit=5)
        while out := out + frontier.claim():
            lease = out.pop(chance.randrange(len(out)))
            (name,), is_page = names([lease]), lease.task.role == "page"
            needed = [Task(url(other), lease.depth, role="asset") for other in assets[name]]
            frontier.finish(lease, links[name] if is_page else ())
            frontier.offer(*needed)
            fetched += [name] * is_page
        assert frontier.tally()["outcome:ok"] == frontier.tally()["admitted"]
        return sorted(fetched)

    within = {"0"}
    for _ in range(3):
        within |= {link for name in within for link in links[name]}
    assert pages(depth=3) == sorted(within)
    assert len(set(pages(max_pages=4))) == min(4, len(within))


def test_a_permit_takes_a_place_and_its_changes_to_the_pace_last(new):
    frontier, news = new(), []
    frontier.frontier.on_news = lambda: news.append(True)
    permit = frontier.permit()
    host_state = permit.granted()
    frontier.offer(*"123")
    assert host_state.limit == 1 and not frontier.is_over()
    host_state.limit = host_state.crowded_limit = 2
    news.clear()
    permit.leave()
    assert news and names(frontier.claim()) == ["1", "2"]


def test_permits_go_before_tasks_and_in_order(new):
    frontier = new()
    frontier.offer("1", "2")
    (lease,) = frontier.claim()
    first, second = frontier.permit(), frontier.permit()
    assert not first.paces
    frontier.finish(lease)
    assert not frontier.is_over()
    assert first.granted() and not second.paces
    first.leave()
    assert second.granted() and not frontier.claim()
    second.leave()
    assert names(frontier.claim()) == ["2"]


def test_a_permit_keeps_the_interval_of_a_host_that_has_no_tasks(new):
    frontier, before = new(), time.time()
    first = frontier.permit()
    first.granted().interval = 0.2
    first.leave()
    for _ in range(2):
        frontier.claim()
        frontier.offer()  # lets go of idle hosts
        permit = frontier.permit()
        assert permit.granted().interval == 0.2
        permit.leave()
    assert time.time() - before >= 0.25 and frontier.is_over()


def test_a_host_that_is_given_up_grants_no_permit(new):
    frontier = new()
    frontier.offer("1")
    (lease,) = frontier.claim()
    waiting = frontier.permit()
    frontier.set_pace(lease, abandoned="it is down")
    for permit in (waiting, frontier.permit()):
        assert permit.granted() is None
        permit.leave()
    assert frontier.is_over()


def test_a_cancelled_permit_keeps_no_place(new):
    frontier = new()

    async def hold():
        async with frontier.frontier.permit("a.test"):
            await asyncio.sleep(60)

    async def cancel_after(turns):
        tasks = [asyncio.create_task(hold()) for _ in range(3)]
        for _ in range(turns):
            await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert all(task.cancelled() for task in tasks)

    for turns in range(0, 60, 2):
        frontier.run(cancel_after(turns))
    frontier.offer("1", "2")
    assert names(frontier.claim_soon()) == ["1"]


def test_cursors_and_backlog(new):
    frontier = new()
    frontier.offer(*"123", cursors={"range 0": 10**15 - 1})
    assert frontier.run(frontier.frontier.cursors()) == {"range 0": 10**15 - 1}
    questions = [("a.test", 3), ("a.test", 4), ("b.test", 1)]
    assert [frontier.run(frontier.frontier.backlog(*q)) for q in questions] == [3, 3, 0]


def test_robots_txt_is_shared(new):
    driver = new()
    frontier, run = driver.frontier, driver.run
    assert run(frontier.robots("http://a.test")) is None
    run(frontier.share_robots("http://a.test", "Disallow: /é", 2e9))
    assert run(frontier.robots("http://a.test")) == ("Disallow: /é", pytest.approx(2e9, abs=1))


DOUBT = Doubt("login", "a.test", "the first")


def with_marks(frontier, *marked):
    """Finish tasks 1 to 3, of which some are provisional."""
    frontier.offer(*"123")
    frontier.open(limit=9)
    leases = frontier.claim()
    for lease in leases:
        frontier.release(lease, True)
    marks = [Mark(DOUBT, lease, 200) for lease in leases if names([lease])[0] in marked]
    frontier.offer(results=[(lease, result(lease)) for lease in leases], marks=marks)
    return frontier


def doubts_of(frontier):
    return frontier.run(frontier.frontier.doubts())


def test_a_confirmed_doubt_leaves_its_records(new):
    frontier = with_marks(new(), "1", "3")
    assert doubts_of(frontier) == [DOUBT]
    total, sample = frontier.run(frontier.frontier.provisional(DOUBT, 5))
    assert (total, sorted(task.url for task in sample)) == (2, [url("1"), url("3")])
    assert len(frontier.run(frontier.frontier.provisional(DOUBT, 1)).sample) == 1
    frontier.offer(confirmed=[DOUBT])
    assert doubts_of(frontier) == [] and frontier.is_over()


@pytest.mark.parametrize("new", ["redis"], indirect=True)
@pytest.mark.parametrize(
    ("first", "second", "redone"),
    [
        ("confirmed", "confirmed", []),
        ("confirmed", "disproved", ["1", "2"]),
        ("disproved", "confirmed", ["1", "2"]),
    ],
)
def test_twin_doubts_stand_only_if_both_do(new, first, second, redone):
    frontier = new()
    frontier.offer(*"123")
    frontier.open(limit=9)
    leases = frontier.claim()
    for lease in leases:
        frontier.release(lease, True)
    doubts = [Doubt("alike", "a.test", detail) for detail in ("x @a1", "x @b2", "y @a1")]
    marks = [Mark(doubt, lease, 200) for doubt, lease in zip(doubts, leases, strict=True)]
    frontier.offer(results=[(lease, result(lease)) for lease in leases], marks=marks)
    frontier.offer(**{first: doubts[:1]})
    frontier.offer(**{second: doubts[1:2]})
    leases = frontier.claim()
    assert sorted(names(leases)) == redone
    for lease in leases:
        frontier.finish(lease)
    assert doubts_of(frontier) == doubts[2:]


def test_a_disproved_doubt_has_its_records_made_again(new):
    frontier = with_marks(new(), "1", "3")
    frontier.offer(disproved=[DOUBT])
    assert frontier.tally() == {"admitted": 3, "done": 1, "outcome:ok": 3}
    leases = frontier.claim()
    assert names(leases) == ["1", "3"]
    assert {lease.task.redone for lease in leases} == {("login",)}
    for lease in leases:
        frontier.finish(lease, outcome="failed")
    assert frontier.tally() == {"admitted": 3, "done": 3, "outcome:ok": 1, "outcome:failed": 2}
    assert doubts_of(frontier) == [] and frontier.is_over()


def test_a_mark_whose_record_is_yet_to_come_outlasts_its_disproof(new):
    frontier = new()
    frontier.offer("1")
    (lease,) = frontier.claim()
    frontier.offer(marks=[Mark(DOUBT, lease, 200)], disproved=[DOUBT])
    assert doubts_of(frontier) == []  # its host has work pending
    frontier.finish(lease)
    assert doubts_of(frontier) == [DOUBT]
