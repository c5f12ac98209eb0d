import pytest

from greenlet_sched import TaskScheduler, now, sleep, timeout

from .helpers import result, run, tidy


def test_a_timeout_covers_the_whole_block():
    def main():
        with pytest.raises(TimeoutError), timeout(2.5):
            while True:
                yield sleep(1)

    assert run(main()).now == 2.5


def test_a_timeout_that_was_not_needed_leaves_nothing_behind():
    def main():
        with timeout(2), timeout(None):
            yield sleep(1)
        yield sleep(0.5)

    assert run(main()).now == 1.5


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [(5, 1, ("inner", 1)), (1, 5, ("outer", 1)), (1, 1, ("outer", 1))],
)
def test_nested_timeouts_are_told_apart(outer, inner, expected):
    def main():
        try:
            with timeout(outer):
                try:
                    with timeout(inner):
                        yield sleep(9)
                except TimeoutError:
                    return "inner", now()
        except TimeoutError:
            return "outer", now()

    assert result(main()) == expected


def test_a_cancellation_at_the_deadline_is_not_mistaken_for_the_timeout():
    def victim():
        with timeout(1):
            yield sleep(9)

    def canceller():
        yield sleep(1)
        task.cancel()

    scheduler = TaskScheduler()
    scheduler.new_task(canceller())
    task = scheduler.new_task(victim())
    scheduler.run()
    assert task.state == "cancelled"


def test_cleanup_after_a_cancellation_can_have_its_own_timeout():
    log = []

    def main():
        try:
            yield sleep(9)
        finally:
            with pytest.raises(TimeoutError), timeout(2):
                yield from tidy(log)

    scheduler = TaskScheduler()
    task = scheduler.new_task(main())
    scheduler.step()
    task.cancel()
    scheduler.run()
    assert (log, task.state) == ([("tidy", 2)], "cancelled")
