import asyncio
from contextlib import suppress
from datetime import timedelta

import pytest
import tornado.queues
from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import (
    Queue,
    QueueEmpty,
    QueueFull,
    TaskScheduler,
    current_task,
    explore,
    gather,
    sleep,
)

from .helpers import result, run


async def crawl(queue, start_task, pause, links, workers, lose=None):
    """One worker pool, for either library."""
    seen, fetched = {0}, []

    async def worker():
        while True:
            page = await queue.get()
            await pause(0)
            fetched.append(page)
            for link in links[page]:
                if link not in seen:
                    seen.add(link)
                    await queue.put(link)
            if page != lose:
                queue.task_done()

    await queue.put(0)
    tasks = [start_task(worker()) for _ in range(workers)]
    try:
        await queue.join(timeout=None if lose is None else timedelta(seconds=0.01))
    except TimeoutError:
        return "timed out"
    finally:
        for task in tasks:
            task.cancel()
    return sorted(fetched), queue.qsize(), queue.empty()


@given(
    st.lists(st.lists(st.integers(0, 7), max_size=4), min_size=8, max_size=8),
    st.integers(1, 5),
    st.sampled_from([None, 0]),
)
def test_a_worker_pool_gives_the_same_result_as_on_tornado(links, workers, lose):
    def start_task(work):
        return current_task().scheduler.new_task(work)

    ours = crawl(Queue(), start_task, sleep, links, workers, lose)
    theirs = crawl(tornado.queues.Queue(), asyncio.create_task, asyncio.sleep, links, workers, lose)
    assert result(ours) == asyncio.run(theirs)


@pytest.mark.parametrize("maxsize", [0, 1])
@pytest.mark.long
def test_no_item_is_lost_or_doubled_whenever_a_task_is_cancelled(maxsize):
    def program(scheduler):
        queue, sent, received = Queue(maxsize), [], []

        def put(item):
            yield queue.put(item, timeout=1)
            sent.append(item)

        def get():
            received.append((yield queue.get(timeout=1)))

        def patiently(steps):
            with suppress(TimeoutError):
                yield from steps

        for steps in put("a"), put("b"), get(), get():
            scheduler.new_task(patiently(steps))

        def check():
            assert received + [queue.get_nowait() for _ in range(queue.qsize())] == sent
            assert not queue.full()

        return check

    assert explore(program, cancel=True, on_time=True, budget=50_000).exhaustive


def test_an_item_promised_to_a_cancelled_getter_stays_first():
    scheduler, queue = TaskScheduler(), Queue()
    getter = scheduler.new_task(queue.get())
    scheduler.step()
    queue.put_nowait("first")
    queue.put_nowait("second")
    getter.cancel()
    scheduler.run()
    assert repr(queue) == "<the queue: ['first', 'second']; 2 unfinished>"
    assert [queue.get_nowait(), queue.get_nowait()] == ["first", "second"]


def test_getters_are_served_in_order():
    queue = Queue(maxsize=1)
    gets, puts = [queue.get() for _ in "abc"], [queue.put(item) for item in "abc"]
    assert result(gather(*gets, *puts))[:3] == ["a", "b", "c"]


def test_join_has_a_timeout():
    queue = Queue()

    def main():
        yield queue.join(timeout=0)
        queue.put_nowait("never done")
        with pytest.raises(TimeoutError):
            yield queue.join(timeout=30)

    assert run(main()).now == 30


def test_what_cannot_be_done_at_once_is_refused():
    queue = Queue(maxsize=1)
    with pytest.raises(QueueEmpty):
        queue.get_nowait()
    with pytest.raises(ValueError, match="more often than put"):
        queue.task_done()
    queue.put_nowait(1)
    with pytest.raises(QueueFull):
        queue.put_nowait(2)
    with pytest.raises(ValueError, match="maxsize"):
        Queue(-1)
