"""Waits of 3, 2 and 1 seconds overlap, and take 3 seconds in all."""

from greenlet_sched import TaskScheduler, now, sleep
from greenlet_sched.core import Steps


def sleeper(seconds: float) -> Steps[None]:
    print(f"{now():.1f}s  lying down for {seconds}s")
    yield sleep(seconds)
    print(f"{now():.1f}s  awake after sleep({seconds})")


def program(scheduler: TaskScheduler) -> None:
    for seconds in (3, 2, 1):
        scheduler.new_task(sleeper(seconds))
