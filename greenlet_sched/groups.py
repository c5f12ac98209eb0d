"""Task groups: tasks that end together, so that none is left behind and no failure is lost.

>>> from greenlet_sched import TaskScheduler, sleep
>>> def double(number):
...     yield sleep(number)
...     return 2 * number
>>> scheduler = TaskScheduler()
>>> task = scheduler.new_task(gather(double(3), double(1)))
>>> scheduler.run()
>>> task.result, scheduler.now
([6, 2], 3.0)
"""

from functools import partial
from typing import Any, Self

from .core import Cancelled, Steps, Task, Work, current_task, operation


class TaskGroup:
    """If one of its tasks fails, or the task that joins it is cancelled, all are cancelled.

    A generator ends with `yield group.join()`. `async with TaskGroup() as group:` does it for you.
    """

    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self._cancelled = False
        self._body: Task | None = None  # The task that is inside `async with`, if any.
        self._interrupted_body = False
        self._cancellations = 0  # The body's count of them when it entered.

    def spawn(self, work: Work, name: str | None = None) -> Task:
        task = current_task().scheduler.new_task(work, name)
        task.on_finish[self] = partial(self._finished, task)
        self.tasks.append(task)
        if self._cancelled:
            task.cancel()
        return task

    def cancel(self) -> None:
        """Cancel each task once. A second time would interrupt its cleaning up."""
        if not self._cancelled:
            self._cancelled = True
            for task in self.tasks:
                task.cancel()

    @operation
    def join(self) -> Steps[list[Any]]:
        """Wait for every task. Return their results in order (None if cancelled), or raise."""
        try:
            yield from self._wait_for_all()
        except Cancelled:
            self.cancel()
            yield from self._wait_for_all()
            raise
        current_task().scheduler.raise_failures(self.tasks)
        return [task.result for task in self.tasks]

    def _finished(self, task: Task) -> None:
        if task.state == "failed":
            self.cancel()
            if self._body and not self._interrupted_body:  # It may wait for the task that failed.
                self._interrupted_body = True
                self._body.cancel()

    @operation
    def _wait_for_all(self) -> Steps[None]:
        yield
        for task in self.tasks:  # The list may grow meanwhile.
            if not task.finished:
                yield task.ending()

    async def __aenter__(self) -> Self:
        self._body = current_task()
        self._cancellations = self._body.cancellations
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, GeneratorExit):  # Python is discarding the task, which cannot wait.
            return
        self._body = None
        if self._interrupted_body:
            current_task().cancellations -= 1
        if error is not None:
            self.cancel()
        if isinstance(error, Cancelled) and current_task().cancellations > self._cancellations:
            await self._wait_for_all()  # Cancelled from outside: let that go on.
        else:
            await self.join()


@operation
def gather(*works: Work) -> Steps[list[Any]]:
    """Run several things at once, and return their results in the order given."""
    group = TaskGroup()
    for work in works:
        group.spawn(work)
    return (yield from group.join())
