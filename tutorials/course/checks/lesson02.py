"""A scheduler in twenty lines."""

from collections.abc import Iterator
from itertools import pairwise

from greenlet_sched import TaskScheduler
from greenlet_sched.core import Steps

from ..checking import Answer, every_schedule, exercise, expect


def _task(log: list[str], name: str, turns: int) -> Iterator[None]:
    for _ in range(turns):
        log.append(name)
        yield


@exercise("Start from the loop that broke. When should a task not go back into the line?")
def round_robin(answer: Answer) -> None:
    for lengths, wanted in (
        ((3, 1, 2), "abcaca"),
        ((1, 2, 2), "abcbc"),
        ((0, 2, 2), "bcbc"),
        ((), ""),
    ):
        log: list[str] = []
        answer([_task(log, name, turns) for name, turns in zip("abc", lengths, strict=False)])
        expect(f"with tasks of {lengths} turns, the order", " ".join(log), " ".join(wanted))


@exercise("One yield at the end is too late. Give way inside the loop.")
def count_words(answer: Answer) -> None:
    def program(scheduler: TaskScheduler) -> object:
        counts: list[int] = []
        sizes = [0]

        def watcher() -> Steps[None]:
            while not counter.finished:
                sizes.append(len(counts))
                yield

        counter = scheduler.new_task(answer(["a b", "c", "d e f", "g"], counts))
        scheduler.new_task(watcher())

        def check() -> None:
            expect("the counts", counts, [2, 1, 3, 1])
            greed = max(after - before for before, after in pairwise([*sizes, 4]))
            expect("the most pages counted in one turn", greed, 1)

        return check

    every_schedule(program, budget=1)


@exercise(
    "Look at what next() returned. If it is not None, append it before the task that gave it."
)
def round_robin_with_spawn(answer: Answer) -> None:
    log: list[str] = []

    def parent(name: str, child: Iterator[object]) -> Iterator[object]:
        log.append(name)
        yield child
        log.append(name)

    answer([parent("a", parent("c", _task(log, "d", 2))), _task(log, "b", 2)])
    expect("where a starts c, and c starts d, the order", " ".join(log), "a b c a b d c d")
