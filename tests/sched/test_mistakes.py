import asyncio

import pytest
from tornado import gen

from greenlet_sched import (
    Lock,
    Mistake,
    Queue,
    SimulatedSite,
    TaskScheduler,
    gather,
    now,
    sleep,
    spawn,
)

from .helpers import nap, result, run


def forgets_yield():
    sleep(1)
    yield sleep(2)


async def forgets_await():
    sleep(1)


def forgets_to_acquire():
    lock = Lock()
    lock.acquire()
    lock.release()
    yield


def forgets_inside_with():
    with Lock().acquire():
        yield


def uses_the_operation_as_its_result():
    page = SimulatedSite().fetch("/")
    yield sleep(len(page.links))


def assigns_the_operation():
    _item = Queue().get()
    yield


def spawns_a_function():
    yield spawn(forgets_yield)


def yields_a_generator():
    yield nap(1)


def yields_a_task():
    task = yield spawn(nap(1))
    yield task


def yields_a_list():
    yield [nap(1), nap(2)]


def yields_a_function():
    yield sleep


def yields_a_number():
    yield 5


def yields_a_coroutine():
    yield forgets_await()


def yields_asyncio():
    yield asyncio.sleep(1)


def yields_from_asyncio():
    yield from asyncio.sleep(1)


async def awaits_asyncio():
    await asyncio.sleep(1)


def yields_tornado():
    yield gen.sleep(1)


def lines_of(function):
    with pytest.raises(Mistake) as caught:
        run(function())
    _, place, wrong, right = str(caught.value).splitlines()
    assert place.startswith("  test_mistakes.py, line ")
    return wrong.removeprefix("  wrong: "), right.removeprefix("  right: ")


@pytest.mark.filterwarnings("ignore:coroutine 'sleep' was never awaited")
@pytest.mark.parametrize(
    ("function", "wrong", "right"),
    [
        (forgets_yield, "sleep(1)", "yield sleep(1)"),
        (forgets_await, "sleep(1)", "await sleep(1)"),
        (forgets_to_acquire, "lock.acquire()", "yield lock.acquire()"),
        (
            uses_the_operation_as_its_result,
            'page = SimulatedSite().fetch("/")',
            'page = yield SimulatedSite().fetch("/")',
        ),
        (forgets_inside_with, "with Lock().acquire():", "with (yield Lock().acquire()):"),
        (assigns_the_operation, "_item = Queue().get()", "_item = yield Queue().get()"),
        (spawns_a_function, "yield spawn(forgets_yield)", "yield spawn(forgets_yield())"),
        (yields_a_generator, "yield nap(1)", "yield from nap(1)"),
        (yields_a_task, "yield task", "yield task.join()"),
        (yields_a_list, "yield [nap(1), nap(2)]", "yield gather(*things)"),
        (yields_a_function, "yield sleep", "yield sleep(...)"),
        (yields_a_number, "yield 5", "yield    (or, to give a result: return ...)"),
        (yields_a_coroutine, "yield forgets_await()", "task = yield spawn(forgets_await(...))"),
        (yields_asyncio, "yield asyncio.sleep(1)", "yield sleep(1)"),
        (yields_from_asyncio, "yield from asyncio.sleep(1)", "yield from sleep(1)"),
        (awaits_asyncio, "await asyncio.sleep(1)", "await sleep(1)"),
    ],
)
def test_the_wrong_line_and_the_right_one(function, wrong, right):
    assert lines_of(function) == (wrong, right)


@pytest.mark.gen_test
async def test_foreign_awaitables_while_a_loop_runs_as_in_a_notebook():
    assert lines_of(awaits_asyncio) == ("await asyncio.sleep(1)", "await sleep(1)")
    assert lines_of(yields_tornado) == ("yield gen.sleep(1)", "yield sleep(1)")


def test_a_function_instead_of_a_generator():
    with pytest.raises(Mistake, match=r"right: TaskScheduler\(\).new_task\(nap\(...\)\)"):
        TaskScheduler().new_task(nap)


def test_a_function_with_no_yield():
    with pytest.raises(Mistake, match="no `yield` in it"):
        TaskScheduler().new_task(print())


def test_a_generator_that_has_already_finished():
    generator = nap(1)
    run(generator)
    with pytest.raises(Mistake, match="already finished"):
        run(generator)


def test_an_operation_used_twice():
    def main():
        pause = sleep(1)
        yield pause
        yield pause

    with pytest.raises(Mistake, match="works once"):
        run(main())


def test_an_operation_may_be_kept_for_later():
    def main():
        pauses = [sleep(1), gather(sleep(1), sleep(2))]
        yield
        yield pauses[0]
        yield pauses[1]
        return now()

    assert result(main()) == 3


def test_now_outside_a_task():
    with pytest.raises(Mistake, match="No task is running"):
        now()
