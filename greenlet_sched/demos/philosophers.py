"""Dining philosophers: each holds one fork and waits for the next. Ends in a hang report."""

from greenlet_sched import Lock, TaskScheduler
from greenlet_sched.core import Steps

NAMES = ["Plato", "Hypatia", "Confucius"]


def philosopher(name: str, left: Lock, right: Lock) -> Steps[None]:
    with (yield left.acquire()):
        print(name, "has one fork")
        with (yield right.acquire()):
            print(name, "eats")


def program(scheduler: TaskScheduler) -> None:
    forks = [Lock(f"fork {number}") for number in range(len(NAMES))]
    for seat, name in enumerate(NAMES):
        left, right = forks[seat], forks[(seat + 1) % len(forks)]
        scheduler.new_task(philosopher(name, left, right), name)
