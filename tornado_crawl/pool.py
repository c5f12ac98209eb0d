"""The worker pool: N coroutines, one `tornado.queues.Queue`, and a join with a timeout.

All of it runs on one thread. A worker that waits for a server hands control back to the event
loop, which lets another worker go on. That is how a hundred requests are in flight at once.

    work.take() --> feeder --> Queue --> worker 1 .. N --> work.do()
"""

import asyncio
from datetime import timedelta
from typing import Generic, Protocol, TypeVar

from tornado.queues import Queue

T = TypeVar("T")


class Work(Protocol[T]):
    """What the pool works on. It knows nothing of URLs."""

    async def take(self, at_most: int) -> list[T] | None:
        """Return tasks that may start now, perhaps none. Return None once all is done."""

    async def do(self, task: T, worker: int) -> None: ...

    async def changed(self) -> None:
        """Wait until a task has ended, or until one that had to wait may be due."""


class WorkerPool(Generic[T]):
    def __init__(self, work: Work[T], workers: int) -> None:
        self.work = work
        self.workers = workers
        self.idle = workers
        self.queue: Queue[T | None] = Queue()

    async def run(self, join_timeout: float | None = None) -> bool:
        """Work until all is done and return True, or until the timeout and return False."""
        # join() returns as soon as no item is unfinished, and between two pages that may be so.
        # We therefore take out one item now, which the feeder finishes only at the very end.
        self.queue.put_nowait(None)
        self.queue.get_nowait()

        # If one task of a group fails, the others are cancelled and the error is raised here.
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.worker(number)) for number in range(self.workers)]
            tasks.append(group.create_task(self.feeder()))
            try:
                # To Tornado a plain number is a moment, not a duration.
                await self.queue.join(timedelta(seconds=join_timeout) if join_timeout else None)
                return True
            except TimeoutError:
                return False
            finally:
                for task in tasks:
                    task.cancel()

    async def feeder(self) -> None:
        """Queue a task only for an idle worker, so that none waits until its turn has passed."""
        while (tasks := await self.work.take(self.idle)) is not None:
            self.idle -= len(tasks)
            for task in tasks:
                self.queue.put_nowait(task)
            await self.work.changed()
        self.queue.task_done()

    async def worker(self, number: int) -> None:
        """Never stop at an empty queue: another worker's page may be about to fill it."""
        while True:
            task = await self.queue.get()
            assert task is not None
            await self.work.do(task, number)
            self.idle += 1
            self.queue.task_done()
