import pytest

from greenlet_sched import Deadlock, Event, Lock, Queue, Semaphore, current_task, spawn

from .helpers import fail, run


def hang(*works):
    with pytest.raises(Deadlock) as caught:
        run(*works)
    return caught.value


def test_a_cycle_names_waiters_holders_and_lines():
    def take(first, second):
        yield first.acquire()
        yield second.acquire()

    a, b = Lock("a"), Lock("b")
    deadlock, line = hang(take(a, b), take(b, a)), take.__code__.co_firstlineno + 2
    assert str(deadlock).splitlines()[:6] == [
        "No task can run.",
        "  take waits for lock 'b', held by take-2",
        f"      test_deadlock.py, line {line}: yield second.acquire()",
        "  take-2 waits for lock 'a', held by take",
        f"      test_deadlock.py, line {line}: yield second.acquire()",
        "Cycle: take -> take-2 -> take",
    ]
    assert [task.name for task in deadlock.cycle] == ["take", "take-2"]


def test_a_cycle_may_pass_through_a_join():
    lock = Lock()

    async def child():
        async with lock:
            pass

    async def parent():
        async with lock:
            await (await spawn(child())).join()

    report = str(hang(parent()))
    assert "parent waits for the end of child\n" in report
    assert "async with lock:" in report
    assert "Cycle: parent -> child -> parent" in report


def test_a_task_that_waits_for_itself():
    def narcissus():
        yield current_task().join()

    assert "only it can give" in str(hang(narcissus()))


def test_a_missing_task_done_is_no_cycle_and_a_hundred_workers_are_one_line():
    queue = Queue()
    queue.put_nowait("/")

    def worker():
        while True:
            yield queue.get()

    deadlock = hang(queue.join(), *(worker() for _ in range(100)))
    assert not deadlock.cycle
    lines = str(deadlock).splitlines()
    assert len(lines) == 6
    assert lines[3] == "  worker and 99 others wait for an item from the queue"
    assert lines[5].startswith("Missing task_done(): worker took 1")


def test_each_other_cause_is_named():
    full, unserved = Queue(1), Queue()
    full.put_nowait(1)
    unserved.put_nowait(1)
    lock = Lock()
    assert "Event never set" in str(hang(Event("go").wait()))
    assert "Queue empty" in str(hang(Queue().get()))
    assert "Queue full" in str(hang(full.put(2)))
    assert "No worker" in str(hang(unserved.join()))
    assert "acquire ended while holding the lock" in str(hang(lock.acquire(), lock.acquire()))
    assert "no task calls release()" in str(hang(Semaphore(0).acquire()))


def test_a_failure_is_reported_rather_than_the_hang_that_it_caused():
    with pytest.raises(ValueError, match="broken"):
        run(Event().wait(), fail(1))
