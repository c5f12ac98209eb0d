import pytest

from greenlet_sched import Event, TaskGroup, explore, gather, now, sleep, timeout

from .helpers import fail, nap, result, run, tidy


def test_results_come_in_the_order_given():
    assert result(gather(nap(2, "slow"), nap(1, "quick"), sleep(1))) == ["slow", "quick", None]
    assert result(gather()) == []


def test_a_failure_cancels_the_others_and_waits_for_their_cleanup():
    log = []

    def main():
        with pytest.raises(ValueError, match="broken"):
            yield gather(tidy(log, cleanup=2), fail(1))
        log.append(("main", now()))

    run(main())
    assert log == [("tidy", 3), ("main", 3)]


def test_a_failure_during_cleanup_is_kept_too():
    def messy():
        try:
            yield sleep(9)
        finally:
            raise KeyError("cleanup")

    with pytest.raises(ExceptionGroup) as caught:
        run(gather(fail(1), messy()))
    assert [type(error) for error in caught.value.exceptions] == [ValueError, KeyError]


@pytest.mark.parametrize("body_waits", [0, 9])
def test_a_timeout_around_a_group_reaches_its_tasks(body_waits):
    log = []

    async def main():
        with pytest.raises(TimeoutError), timeout(1):
            async with TaskGroup() as group:
                group.spawn(tidy(log, cleanup=1))
                await sleep(body_waits)
        log.append(("main", now()))

    run(main())
    assert log == [("tidy", 2), ("main", 2)]


def test_a_failure_interrupts_the_body_of_async_with():
    async def main():
        with pytest.raises(ValueError, match="broken"), timeout(5):
            async with TaskGroup() as group:
                group.spawn(fail(1))
                await Event().wait()
        return now()

    assert result(main()) == 1


def test_a_failing_body_cancels_the_tasks():
    log = []

    async def main():
        async with TaskGroup() as group:
            group.spawn(tidy(log))
            await sleep(1)
            raise KeyError

    with pytest.raises(KeyError):
        run(main())
    assert log == [("tidy", 1)]


def test_a_task_may_add_to_its_group():
    def parent(group):
        yield sleep(1)
        group.spawn(nap(1, "late"))

    def main():
        group = TaskGroup()
        group.spawn(parent(group))
        return (yield group.join())

    assert result(main()) == [None, "late"]


def test_no_task_outlives_its_group_wherever_the_owner_is_cancelled():
    def program(scheduler):
        def owner():
            group = TaskGroup()
            tasks = [group.spawn(nap(1)) for _ in range(2)]
            try:
                yield group.join()
            finally:
                assert all(task.finished for task in tasks)

        scheduler.new_task(owner())

    assert explore(program, cancel=True).exhaustive
