import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import Event, Lock, Semaphore, TaskScheduler, explore, now, sleep

from .helpers import run


@given(st.integers(1, 4), st.integers(0, 12))
def test_a_semaphore_admits_its_value_at_a_time_in_order(value, visitors):
    semaphore, log = Semaphore(value), []

    async def visit(number):
        async with semaphore:
            log.append((number, now()))
            await sleep(1)

    run(*map(visit, range(visitors)))
    assert log == [(number, number // value) for number in range(visitors)]


def test_a_lock_excludes_and_survives_a_cancellation_at_any_switch():
    def program(scheduler):
        lock, inside = Lock(), []

        def visit():
            with (yield lock.acquire()):
                inside.append(1)
                try:
                    yield
                    assert len(inside) == 1
                finally:
                    inside.pop()

        for _ in range(3):
            scheduler.new_task(visit())

        def check():
            assert not lock.locked()

        return check

    assert explore(program, cancel=True).exhaustive


def test_a_lock_handed_to_a_cancelled_task_goes_to_the_next():
    scheduler, lock, log = TaskScheduler(), Lock("door"), []

    def waiter(name):
        yield lock.acquire()
        log.append(name)
        lock.release()

    def holder():
        yield lock.acquire()
        assert repr(lock) == "<lock 'door': held by holder; waiter, waiter-2 waiting>"
        lock.release()
        first.cancel()

    scheduler.new_task(holder())
    first = scheduler.new_task(waiter("first"))
    scheduler.new_task(waiter("second"))
    scheduler.run()
    assert (log, lock.locked()) == (["second"], False)


def test_acquire_times_out_only_if_it_must_wait():
    lock = Lock()

    def main():
        yield lock.acquire(timeout=0)
        with pytest.raises(TimeoutError):
            yield lock.acquire(timeout=2)
        lock.release()

    assert (run(main()).now, lock.locked()) == (2, False)


def test_misuse_is_refused():
    with pytest.raises(RuntimeError, match="nobody holds"):
        Lock().release()
    with pytest.raises(ValueError, match="zero or more"):
        Semaphore(-1)


def test_an_event_wakes_all_its_waiters():
    event, log = Event(), []

    def waiter(timeout):
        try:
            yield event.wait(timeout)
        except TimeoutError:
            log.append(("gave up", now()))
        else:
            log.append(("woke", now()))

    def setter():
        yield sleep(2)
        event.set()
        yield from waiter(0)
        event.clear()
        yield from waiter(3)

    run(waiter(None), waiter(1), waiter(9), setter())
    assert log == [("gave up", 1), *[("woke", 2)] * 3, ("gave up", 5)]
