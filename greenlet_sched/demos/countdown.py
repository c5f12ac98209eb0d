"""Three tasks take turns, each giving way at a bare `yield`."""

from greenlet_sched import TaskScheduler
from greenlet_sched.core import Steps


def countdown(n: int) -> Steps[None]:
    while n > 0:
        print("T-minus", n)
        yield
        n -= 1
    print("Blastoff!")


def countup(stop: int) -> Steps[None]:
    for n in range(stop):
        print("Counting up", n)
        yield


def program(scheduler: TaskScheduler) -> None:
    scheduler.new_task(countdown(10))
    scheduler.new_task(countdown(5))
    scheduler.new_task(countup(15))
