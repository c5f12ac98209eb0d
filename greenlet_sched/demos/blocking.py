"""One blocking call stops every task: the ticker misses its beats."""

from greenlet_sched import TaskScheduler, block, now, sleep
from greenlet_sched.core import Steps


def ticker() -> Steps[None]:
    for _ in range(5):
        yield sleep(1)
        print(f"{now():.1f}s  tick")


def hog() -> Steps[None]:
    yield sleep(2.5)
    print(f"{now():.1f}s  the hog keeps the thread for 4s")
    block(4)  # As time.sleep(4) or requests.get(...) would.


def program(scheduler: TaskScheduler) -> None:
    scheduler.new_task(ticker())
    scheduler.new_task(hog())
