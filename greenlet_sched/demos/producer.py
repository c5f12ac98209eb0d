"""A small queue makes a fast producer wait for a slow consumer."""

from greenlet_sched import Queue, TaskScheduler, now, sleep
from greenlet_sched.core import Steps

ITEMS = 5


def producer(queue: Queue[int]) -> Steps[None]:
    for item in range(ITEMS):
        yield queue.put(item)
        print(f"{now():.1f}s  put {item}")


def consumer(queue: Queue[int]) -> Steps[None]:
    for _ in range(ITEMS):
        item = yield queue.get()
        print(f"{now():.1f}s          got {item}")
        yield sleep(1)


def program(scheduler: TaskScheduler) -> None:
    queue = Queue[int](maxsize=2)
    scheduler.new_task(producer(queue))
    scheduler.new_task(consumer(queue))
