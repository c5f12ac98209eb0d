"""Timeouts: a cancellation on an alarm, which turns into TimeoutError at the end of the block.

>>> from greenlet_sched import TaskScheduler, now, sleep
>>> def impatient():
...     try:
...         with timeout(5):
...             yield sleep(3600)
...     except TimeoutError:
...         print("gave up at", now())
>>> scheduler = TaskScheduler()
>>> task = scheduler.new_task(impatient())
>>> scheduler.run()
gave up at 5.0
"""

from collections.abc import Iterator
from contextlib import contextmanager

from .clocks import Duration
from .core import Cancelled, current_task


@contextmanager
def timeout(duration: Duration | None) -> Iterator[None]:
    """Limit all the waits in a block to `duration` together. None sets no limit."""
    if duration is None:
        yield
        return
    task = current_task()
    clock, cancellations = task.scheduler.clock, task.cancellations
    expired = False

    def expire() -> None:
        nonlocal expired
        expired = True
        task.cancel()

    unset_alarm = clock.call_at(clock.after(duration), expire)
    try:
        yield
    except Cancelled:
        # If somebody else cancelled the task too, that matters more than the timeout.
        if expired and task.cancellations == cancellations + 1:
            raise TimeoutError(f"timed out (the limit was {duration})") from None
        raise
    finally:
        unset_alarm()
        if expired:
            task.cancellations -= 1
