"""The scheduler: tasks, the operations that they yield, and the loop that resumes them.

A task is a generator. It runs until it yields, and what it yields says when to resume it:
nothing, for "after the others have had a turn", or an operation such as `sleep(1)`.

>>> def greet(name):
...     print("hello", name)
...     yield
...     print("goodbye", name)
>>> scheduler = TaskScheduler()
>>> tasks = [scheduler.new_task(greet(name)) for name in ("fox", "owl")]
>>> scheduler.run()
hello fox
hello owl
goodbye fox
goodbye owl
"""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Coroutine, Generator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import Any, Generic, Literal, NamedTuple, ParamSpec, TypeAlias, TypeVar

from .clocks import Clock, Undo
from .diagnostics import mistakes
from .diagnostics.deadlock import Deadlock

T = TypeVar("T")
P = ParamSpec("P")
Steps: TypeAlias = Generator[Any, Any, T]
Work: TypeAlias = "Steps[Any] | Coroutine[Any, Any, Any] | Operation[Any]"
TaskState = Literal["ready", "running", "sleeping", "blocked", "done", "failed", "cancelled"]

running: ContextVar[Task | None] = ContextVar("running", default=None)


class Cancelled(BaseException):
    """Raised inside a cancelled task. `except Exception` does not swallow it."""


class TaskCancelled(Exception):
    """Raised by `join` when the joined task has no result, because it was cancelled."""


class TraceEvent(NamedTuple):
    """After `step` steps, at `time`, a task entered a state. `detail` is what it waits for."""

    step: int
    time: float
    task: str
    state: TaskState
    detail: str
    on_network: bool


class Wait(NamedTuple):
    """The one way to wait. Sleeps, locks, queues and sockets all come down to yielding this.

    The scheduler calls `start(task)`, which arranges for `task.wake()` to be called and returns
    a function that undoes the arrangement. The other fields are for pictures and reports.
    """

    what: str
    start: Callable[[Task], Undo]
    state: TaskState = "blocked"
    on_network: bool = False
    holders: Collection[Task] = ()
    advice: Callable[[], str] | None = None


class Operation(Generic[T]):
    """A generator in a wrapper, so that `yield`, `yield from` and `await` all accept it."""

    def __init__(self, steps: Steps[T]) -> None:
        self.steps, self.used = steps, False
        caller = sys._getframe(2)
        self.made_at = caller.f_code, caller.f_lineno
        self.made_by = running.get()

    def __iter__(self) -> Steps[T]:
        if self.used:
            raise mistakes.used_twice(self.steps)
        self.used = True
        return self.steps

    __await__ = __iter__

    def __del__(self) -> None:
        # Python warns of a coroutine that nobody awaited, but drops a generator in silence.
        if not self.used and self.made_by and self.made_by is running.get():
            self.made_by.interrupt(mistakes.never_yielded(self))


def operation(function: Callable[P, Steps[T]]) -> Callable[P, Operation[T]]:
    """Decorate a generator function to make it an operation, like `sleep`."""

    @wraps(function)
    def make(*args: P.args, **kwargs: P.kwargs) -> Operation[T]:
        return Operation(function(*args, **kwargs))

    return make


class Task:
    """One generator, and what the scheduler knows about it."""

    def __init__(self, scheduler: TaskScheduler, generator: Steps[Any], name: str) -> None:
        self.scheduler, self.name = scheduler, name
        self.stack = [generator]  # On top of the generator go the operations that it is inside.
        self.state: TaskState = "ready"
        self.result: Any = None
        self.error: BaseException | None = None
        self.wait: Wait | None = None
        self.cancellations = 0
        self.on_finish: dict[object, Callable[[], None]] = {}
        self.context = copy_context()  # Code that runs in it can ask for current_task().
        self.context.run(running.set, self)
        self._undo: Undo | None = None
        self._interruption: BaseException | None = None

    def __repr__(self) -> str:
        return f"<Task {self.name}: {self.state}{f' ({self.wait.what})' if self.wait else ''}>"

    @property
    def finished(self) -> bool:
        return not self.stack

    @operation
    def join(self) -> Steps[Any]:
        """Wait for the task to finish. Return its result, or raise its exception."""
        yield self.ending()
        if self.state == "cancelled":
            raise TaskCancelled(f"{self.name} was cancelled, so it has no result")
        self.scheduler.raise_failures([self])
        return self.result

    def ending(self) -> Wait | None:
        """What to yield in order to wait for the task, whatever its outcome."""

        def start(waiter: Task) -> Undo:
            self.on_finish[waiter] = waiter.wake
            return partial(self.on_finish.pop, waiter)

        return None if self.finished else Wait(f"the end of {self.name}", start, holders=[self])

    def cancel(self) -> None:
        """Raise Cancelled inside the task, at the `yield` where it is paused."""
        self.cancellations += 1
        self.interrupt(Cancelled())

    def interrupt(self, error: BaseException) -> None:
        """Give up whatever the task waits for, and raise `error` in it on its next turn."""
        self._interruption = self._interruption or error
        undo, self._undo = self._undo, None
        if undo:
            undo()  # Even if the task is already awake: it may have a lock to give back.
            self.wake()

    def wake(self) -> None:
        """End the task's wait: it joins the back of the ready queue."""
        if self.wait:
            self.wait = None
            self.scheduler.ready.append(self)
            self.scheduler.record(self, "ready")

    def resume(self) -> None:
        """Run the generator until it pauses or ends."""
        value, error = None, self._interruption
        self._undo = self._interruption = None
        while self.stack:
            try:
                top = self.stack[-1]
                request = top.send(value) if error is None else top.throw(error)
            except StopIteration as stop:
                self.stack.pop()
                value, error = stop.value, None
            except (Exception, Cancelled) as raised:
                self.stack.pop()
                value, error = None, raised
            else:
                if request is None or (self._interruption and isinstance(request, Wait)):
                    self.scheduler.ready.append(self)
                    self.scheduler.record(self, "ready")
                    return
                if isinstance(request, Wait):
                    self.wait = request
                    self.scheduler.record(self, request.state)
                    self._undo = request.start(self)
                    return
                value, error = None, None
                if not isinstance(request, Operation):
                    error = mistakes.bad_yield(request, self)
                elif request.used:
                    error = mistakes.used_twice(request.steps)
                else:
                    self.stack.append(iter(request))
        self._finish(value, mistakes.explain(error, self._interruption, Operation))

    def _finish(self, result: Any, error: BaseException | None) -> None:
        self.result, self.error = result, error
        del self.scheduler.tasks[self.name]
        if isinstance(error, Exception):
            error.add_note(f"(in task {self.name})")
            self.scheduler.unjoined[self] = error
            self.scheduler.record(self, "failed")
        else:
            self.scheduler.record(self, "cancelled" if error else "done")
        for callback in list(self.on_finish.values()):
            callback()


def round_robin(ready: Sequence[Task]) -> Task:
    """Choose the task that has been ready the longest."""
    return ready[0]


class TaskScheduler:
    """Runs many tasks on one thread, one step at a time."""

    def __init__(
        self,
        *,
        clock: Clock | None = None,
        choose: Callable[[Sequence[Task]], Task] = round_robin,
        trace: bool = False,
    ) -> None:
        self.clock = clock or Clock()
        self.choose = choose
        self.trace: list[TraceEvent] | None = [] if trace else None
        self.steps = 0
        self.ready: deque[Task] = deque()
        self.tasks: dict[str, Task] = {}  # The unfinished ones, by name.
        self.unjoined: dict[Task, Exception] = {}  # Failures that no task has seen yet.
        self._names: Counter[str] = Counter()

    @property
    def now(self) -> float:
        """Seconds since the start, on the scheduler's clock."""
        return self.clock.now

    def new_task(self, work: Work, name: str | None = None) -> Task:
        """Put a generator at the back of the ready queue. It does not run yet."""
        if isinstance(work, Operation):
            generator = iter(work)
        else:
            generator = mistakes.check_generator(work, caller=running.get())
        name = base = name or getattr(generator, "__name__", "task")
        while self._names[name]:  # worker, worker-2, worker-3, ...
            self._names[base] += 1
            name = f"{base}-{self._names[base]}"
        self._names[name] = 1
        task = self.tasks[name] = Task(self, generator, name)
        self.ready.append(task)
        self.record(task, "ready")
        return task

    def run(self) -> None:
        """Step until nothing can run. Raise any failure that no task joined, or Deadlock."""
        try:
            while self.step():
                pass
        except KeyboardInterrupt as interrupt:  # Perhaps a failure is why the rest never ended.
            for task, error in self.unjoined.items():
                interrupt.add_note(f"Earlier, task {task.name} failed with {error!r}")
            raise
        self.raise_failures(list(self.unjoined))
        if self.tasks:
            raise Deadlock(list(self.tasks.values()))

    def step(self) -> bool:
        """Run one task up to its next pause. Return False if no task can run, now or later."""
        if self.clock.alarms:
            self.clock.advance(self.ready)
        if not self.ready:
            return False
        task = self.choose(self.ready)
        self.ready.remove(task)
        self.record(task, "running")
        self.steps += 1
        task.context.run(task.resume)
        return True

    def record(self, task: Task, state: TaskState) -> None:
        """Every change of state passes through here."""
        task.state = state
        if self.trace is not None:
            detail = (task.wait.what, task.wait.on_network) if task.wait else ("", False)
            time = min(self.now, self.clock.rings_for)  # A late sleeper is ready since it was due.
            self.trace.append(TraceEvent(self.steps, time, task.name, state, *detail))

    def raise_failures(self, tasks: Collection[Task]) -> None:
        """Raise the failure among `tasks`, or an ExceptionGroup if there are several."""
        for task in tasks:
            self.unjoined.pop(task, None)
        errors = [task.error for task in tasks if isinstance(task.error, Exception)]
        if errors:
            raise errors[0] if len(errors) == 1 else ExceptionGroup("tasks failed", errors)


def current_task() -> Task:
    """The task that is running this call."""
    task = running.get()
    if task is None:
        raise mistakes.Mistake("No task is running. This works only inside a TaskScheduler's task.")
    return task


def now() -> float:
    """Seconds since the start, on the clock of the running task's scheduler."""
    return current_task().scheduler.now


def block(seconds: float) -> None:
    """Keep the thread, as `time.sleep` does: time passes and no other task can run."""
    current_task().scheduler.clock.spend(seconds)


@operation
def sleep(seconds: float) -> Steps[None]:
    """Let the other tasks run for this long. `sleep(0)` is a bare `yield`."""
    clock = current_task().scheduler.clock
    deadline = clock.after(seconds)
    wait = Wait(f"sleep({seconds})", lambda task: clock.call_at(deadline, task.wake), "sleeping")
    yield wait if seconds else None


@operation
def spawn(work: Work, name: str | None = None) -> Steps[Task]:
    """Start another task, and return it without waiting for it to finish."""
    task = current_task().scheduler.new_task(work, name)
    yield
    return task


@operation
def cancel(task: Task) -> Steps[None]:
    """Cancel a task, and wait until it has cleaned up."""
    task.cancel()
    yield task.ending()
