"""Keeps a lane for each real task, from the steps that the event loop runs."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from threading import get_ident
from time import perf_counter
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ..diagnostics.source import Line, is_library, line_of
from ..pictures.timeline import Span, State, Timeline
from .holds import Sampler
from .sequences import Progress, Sequences
from .tasks import (
    GATHERERS,
    Origin,
    has_ended,
    maker_of_task,
    origin_of,
    origin_of_future,
    stack_of,
)

T = TypeVar("T")

MOST_SPANS = 200_000
LEGEND = {"blocked": "waiting: network or other", "stalled": "waiting: another task"}


@dataclass(eq=False, slots=True)
class Lane:
    name: str
    born: float = 0
    function: str = ""
    is_own: bool = False  # The program started the task, or the task runs the program's code.
    line: Line | None = None  # Where it last paused.
    state: State = ""
    since: float = 0
    resumed: float = 0  # When its latest step began.
    due: float | None = None  # When its sleep should end.
    woken: bool = False  # It was made ready while it ran, as `sleep(0)` does.
    spans: list[Span] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)


def harmless(method: Callable[["Recorder", T], None]) -> Callable[["Recorder", T], None]:
    """Inside the loop, an error of ours would lose a wake-up and hang the program."""

    @wraps(method)
    def guarded(recorder: "Recorder", task: T) -> None:
        if recorder.thread == get_ident():
            try:
                method(recorder, task)
            except Exception as error:
                recorder.fault, recorder.thread = repr(error), None

    return guarded


class Recorder:
    def __init__(self, sampler: Sampler) -> None:
        self.thread: int | None = get_ident()  # None once the recording is over.
        self.lane_of = WeakKeyDictionary[Any, Lane]()  # Weak: a watch keeps no task alive.
        self.holder_of = WeakKeyDictionary[Any, Lane]()  # By lock.
        self.callbacks = Lane("callbacks")
        self.sequences = Sequences()
        self.running: Lane | None = None
        self.fault = ""
        self.steps = self.tasks = 0
        self.busy = self.seconds = 0.0
        self._sampler = sampler
        self._task: Any = None
        self._lanes: list[Lane] = []
        self._names = Counter[str]()
        self._spans = 0
        self._full_at: float | None = None
        self._zero: float | None = None

    def now(self) -> float:
        """Seconds since the loop's first sign of life. Importing the program does not count."""
        if self._zero is None:
            self._zero = perf_counter()
        return perf_counter() - self._zero

    def lane(self, task: Any) -> Lane:
        lane = self.lane_of.get(task)
        if lane is None:
            lane = self.lane_of[task] = Lane("", self.now())
            self.tasks += 1
            self._locate(task, lane)
            if self._full_at is None:
                self._lanes.append(lane)
        return lane

    @harmless
    def adopt(self, task: Any) -> None:
        """A task has just been made."""
        lane = self.lane(task)
        lane.is_own |= not is_library(maker_of_task(GATHERERS))
        if not lane.state:  # It has had its first step already, inside its maker's.
            self.pause(task)

    @harmless
    def wake(self, task: Any) -> None:
        lane = self.lane(task)
        if lane is self.running:
            lane.woken = True
        else:
            self._enter(lane, "ready", self.now())

    @harmless
    def begin(self, task: Any) -> None:
        """The loop starts a step of `task`, or a plain callback if that is None."""
        self._task = task
        lane = self.running = self.callbacks if task is None else self.lane(task)
        self._enter(lane, "running", self.now())
        self._sampler.begin()

    @harmless
    def credit(self, task: Any) -> None:
        """The callback that is running has turned out to be a step of `task`."""
        if self.running is self.callbacks and task in self.lane_of:
            self._task, self.running, self.callbacks.state = task, self.lane(task), ""
            self._enter(self.running, "running", self.callbacks.since)

    def end(self) -> None:
        if self.running:
            self._end(self.running)

    @harmless
    def _end(self, lane: Lane) -> None:
        task, now = self._task, self.now()
        step, self._sampler.step, self.running, self._task = self._sampler.step, None, None, None
        resumed_at, seconds = lane.line, now - lane.since
        self.steps += 1
        self.busy += seconds
        if task is not None:
            self._christen(task, lane)
        blamed = step and self._sampler.account(step, lane.name, resumed_at)
        self._enter(lane, "", now, blamed.code if blamed else "")
        if task is not None:
            self.pause(task)

    @harmless
    def pause(self, task: Any) -> None:
        """Note where a task has stopped, and for what."""
        if has_ended(task):
            return
        lane, now = self.lane(task), self.now()
        stack = self._locate(task, lane)
        self._christen(task, lane)
        if lane.woken:
            lane.woken = False
            self._enter(lane, "ready", now)
        else:
            origin = origin_of(task, stack)
            self._enter(lane, self._state_in(origin), now)
            lane.due = now + origin.subject if origin.call == "sleep" else None
            if lane.is_own and self._could_overlap(origin, lane.resumed):
                self.sequences.pause(task, lane.progress, now)

    def finish(self) -> None:
        if self._task is not None:  # The task that leaves the `with` block does not pause.
            self.name_of(self._task)
            self._task = None
        self.end()
        self.thread, self.seconds = None, self.now()
        for lane in self._lanes:
            self._enter(lane, "", self.seconds)

    def name_of(self, task: Any) -> str:
        self._christen(task, lane := self.lane(task))
        return lane.name

    def timeline(self, title: str, all_tasks: bool, until: float) -> Timeline:
        all_tasks = all_tasks or not any(lane.is_own for lane in self._lanes)
        lanes: dict[str, list[Span]] = {}
        others = list(self.callbacks.spans)
        for lane in sorted(self._lanes, key=lambda lane: lane.born):
            if lane.name and (all_tasks or lane.is_own):
                lanes[lane.name] = lane.spans
            else:
                others += [span for span in lane.spans if span.state == "running"]
        if others:
            lanes["(callbacks)" if all_tasks else "(libraries)"] = sorted(others)
        if self._full_at is not None:
            title = f"{title} (the first {self._full_at:.2f}s of {self.seconds:.2f}s)"
        return Timeline(lanes, title, legend=LEGEND, until=until)

    def awaited_tasks(self, origin: Origin) -> list[Any]:
        """The program's own unfinished tasks among those that a wait is for."""
        found = []
        for part in origin.subject if origin.call == "gather" else ():
            if lane := self.lane_of.get(part):
                found += [part] if lane.is_own and not has_ended(part) else []
            elif not isinstance(part, asyncio.Task):
                found += self.awaited_tasks(origin_of_future(part))
        return found

    def _state_in(self, origin: Origin) -> State:
        if origin.call == "sleep":
            return "sleeping"
        if origin.call == "gather":
            return "stalled" if self.awaited_tasks(origin) else "blocked"
        return "stalled" if origin.call else "blocked"

    def _could_overlap(self, origin: Origin, resumed: float) -> bool:
        """Not if it waits for a lock or a queue, for many at once, or for a task started before."""
        if origin.call != "gather":
            return origin.call in ("", "sleep")
        parts = [self.lane_of.get(part) for part in origin.subject]
        return len(parts) == 1 and all(not lane or lane.born >= resumed for lane in parts)

    def _locate(self, task: Any, lane: Lane) -> list[Any]:
        stack = stack_of(task)
        own = [frame for frame in stack if not is_library(frame)]
        if stack:
            lane.line = line_of(own[-1] if own else stack[0])
            # A server's task becomes the program's own when it gets as far as a handler.
            if not lane.function or (own and not lane.is_own):
                lane.is_own, lane.name = lane.is_own or bool(own), ""
                lane.function = (own or stack)[0].f_code.co_qualname.rpartition("<locals>.")[2]
        return stack

    def _christen(self, task: Any, lane: Lane) -> None:
        """This waits for the first step, since a task is given its name after it is made."""
        if not lane.name:
            given = task.get_name() if isinstance(task, asyncio.Task) else ""
            name = given if given and not re.fullmatch(r"Task-\d+|None", given) else lane.function
            name = "cell" if name == "<module>" else name or "task"
            self._names[name] += 1
            lane.name = name if self._names[name] == 1 else f"{name}-{self._names[name]}"

    def _enter(self, lane: Lane, state: State, now: float, label: str = "") -> None:
        now = max(now, lane.since)
        if lane.state == "sleeping" and lane.due is not None and lane.due < now:
            due, lane.due = lane.due, None
            self._enter(lane, "ready", due)  # A loop that is held wakes its sleepers late.
        if lane.state == state:
            return
        if lane.progress.waits_in:
            self.sequences.wake(lane.progress, now)
        if lane.state and (self._full_at is None or lane.since < self._full_at):
            if lane.state not in ("ready", "running") and lane.line:
                label = _awaited_in(lane.line)
            lane.spans.append(Span(lane.since, self._full_at or now, lane.state, label))
            self._spans += 1
            if self._spans == MOST_SPANS:
                self._full_at = now
        lane.state, lane.since = state, now
        if state == "running":
            lane.resumed = now


@lru_cache(maxsize=1024)
def _awaited_in(line: Line) -> str:
    """Of `page = await fetch(url)`, the `fetch(url)`."""
    return re.sub(r"^[\w, ]*=? ?(await|yield from|yield) |  # .*", "", line.code)
