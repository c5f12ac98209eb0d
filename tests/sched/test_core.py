import threading
import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import (
    Cancelled,
    RealClock,
    TaskCancelled,
    TaskScheduler,
    block,
    cancel,
    current_task,
    now,
    primed,
    sleep,
    spawn,
)

from .helpers import fail, nap, result, run, tidy


@given(st.lists(st.integers(0, 6), max_size=6))
def test_bare_yields_take_strict_turns(lengths):
    log = []

    def count(name, length):
        for turn in range(length):
            log.append((turn, name))
            yield

    run(*(count(name, length) for name, length in enumerate(lengths)))
    assert log == sorted((turn, name) for name, n in enumerate(lengths) for turn in range(n))


@given(st.lists(st.integers(1, 3600), min_size=1, max_size=20))
def test_sleepers_wake_by_deadline_and_then_in_order_of_arrival(durations):
    log = []

    def sleeper(number, seconds):
        yield sleep(seconds)
        log.append((now(), number))

    scheduler = run(*(sleeper(*pair) for pair in enumerate(durations)))
    assert log == sorted((seconds, number) for number, seconds in enumerate(durations))
    assert scheduler.now == max(durations)


def test_the_trace_lists_every_change_of_state():
    assert [event[:5] for event in run(nap(2)).trace] == [
        (0, 0, "nap", "ready", ""),
        (0, 0, "nap", "running", ""),
        (1, 0, "nap", "sleeping", "sleep(2)"),
        (1, 2, "nap", "ready", ""),
        (1, 2, "nap", "running", ""),
        (2, 2, "nap", "done", ""),
    ]


def test_yield_and_yield_from_and_await_do_the_same():
    def with_yield():
        child = yield spawn(nap(2, "page"))
        yield sleep(1)
        yield cancel((yield spawn(nap(9))))
        assert (yield child.join()) == "page"

    def with_yield_from():
        child = yield from spawn(nap(2, "page"))
        yield from sleep(1)
        yield from cancel((yield from spawn(nap(9))))
        assert (yield from child.join()) == "page"

    async def with_await():
        child = await spawn(nap(2, "page"))
        await sleep(1)
        await cancel(await spawn(nap(9)))
        assert await child.join() == "page"

    traces = []
    for main in with_yield, with_yield_from, with_await:
        scheduler = TaskScheduler(trace=True)
        scheduler.new_task(main(), "main")
        scheduler.run()
        assert scheduler.now == 2
        traces.append(scheduler.trace)
    assert traces[0] == traces[1] == traces[2]


def test_the_choice_of_who_runs_is_replaceable():
    scheduler = run(nap(0), nap(0), choose=lambda ready: ready[-1])
    ran = [event.task for event in scheduler.trace if event.state == "running"]
    assert ran == ["nap-2", "nap-2", "nap", "nap"]


def test_step_runs_one_task_once():
    scheduler = TaskScheduler()
    task = scheduler.new_task(nap(5, "rested"))
    assert scheduler.step()
    assert repr(task) == "<Task nap: sleeping (sleep(5))>"
    assert [scheduler.step(), scheduler.step(), task.result] == [True, False, "rested"]


@given(st.lists(st.sampled_from(["a", "a-2", "a-3", "a-2-2"])))
def test_names_are_unique(names):
    scheduler = TaskScheduler()
    assert len({scheduler.new_task(nap(0), name).name for name in names}) == len(names)


def test_fractions_of_a_second_add_up():
    def main():
        yield sleep(0.1)
        yield sleep(timedelta(seconds=0.2))

    assert run(main()).now == 0.3


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), "1", None])
def test_a_bad_duration_is_raised_in_the_task(seconds):
    with pytest.raises(ValueError, match="number of seconds"):
        run(nap(seconds))


def test_block_makes_everyone_late():
    def hog():
        block(5)
        yield

    trace = run(nap(1), hog()).trace
    assert [(e.task, e.time) for e in trace if e.state == "done"] == [("hog", 5), ("nap", 5)]


def test_the_real_clock_waits_and_rings_while_another_task_spins():
    scheduler, started = TaskScheduler(clock=RealClock()), time.monotonic()
    sleeper = scheduler.new_task(nap(0.02))

    def spin():
        while not sleeper.finished:
            yield
        yield sleep(0.01)

    scheduler.new_task(spin())
    scheduler.run()
    assert time.monotonic() - started >= 0.029


def test_a_failure_that_nobody_joins_comes_out_of_run():
    with pytest.raises(ValueError, match="in task fail"):
        run(fail(1), nap(2))


def test_several_failures_come_out_together():
    with pytest.raises(ExceptionGroup) as caught:
        run(fail(2, "second"), fail(1, "first"))
    assert [str(error) for error in caught.value.exceptions] == ["first", "second"]


@pytest.mark.parametrize("delay", [0, 5])
def test_a_failure_goes_to_whoever_joins_early_or_late(delay):
    def main():
        child = yield spawn(fail(1))
        yield sleep(delay)
        try:
            yield child.join()
        except ValueError as error:
            return str(error)

    assert result(main()) == "broken"


def test_an_interrupt_mentions_earlier_failures():
    def interrupted():
        yield sleep(2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="task fail failed"):
        run(fail(1), interrupted())


def test_cancel_waits_for_cleanup_and_drops_the_alarm():
    log = []

    def main():
        child = yield spawn(tidy(log, cleanup=2))
        yield cancel(child)
        log.append((child.state, now()))
        with pytest.raises(TaskCancelled):
            yield child.join()

    assert run(main()).now == 2
    assert log == [("tidy", 2), ("cancelled", 2)]


def test_cancelling_before_the_start_or_after_the_end():
    scheduler = TaskScheduler()
    early, late = scheduler.new_task(fail(0)), scheduler.new_task(nap(0, "kept"))
    early.cancel()
    scheduler.run()
    late.cancel()
    assert (early.state, late.state, late.result) == ("cancelled", "done", "kept")
    assert not scheduler.step()


def test_a_task_may_cancel_itself():
    def main():
        current_task().cancel()
        with pytest.raises(Cancelled):
            yield sleep(10)
        return now()

    assert result(main()) == 0


def test_each_thread_has_its_own_current_task():
    both_running, names = threading.Barrier(2, timeout=10), {}

    def meet(name):
        both_running.wait()
        names[name] = current_task().name
        both_running.wait()
        yield

    schedulers = {name: TaskScheduler() for name in "ab"}
    for name, scheduler in schedulers.items():
        scheduler.new_task(meet(name), name)
    thread = threading.Thread(target=schedulers["a"].run)
    thread.start()
    schedulers["b"].run()
    thread.join()
    assert names == {"a": "a", "b": "b"}


def test_a_primed_generator_accepts_its_first_send():
    @primed
    def total(amount):
        while True:
            amount += yield amount

    assert total(10).send(5) == 15
