"""On Ctrl-C, says who waits for what. It must look before the program starts to clear up."""

import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from types import FrameType
from typing import Any

from ..diagnostics.source import is_library
from .holds import line_in_step
from .patches import Patches
from .recorder import Recorder
from .tasks import Origin, has_ended, origin_of, stack_of

_WORDS = {
    "Queue.get": "an item from {}",
    "Queue.put": "room in {}",
    "Queue.join": "a task_done() for every item of {}",
    "Event.wait": "{} to be set",
    "Condition.wait": "{} to be notified",
}


def on_interrupt(patches: Patches, look: Callable[[FrameType | None], None]) -> None:
    """Call `look` ahead of the program's handler of Ctrl-C, whichever that is by then.

    The program sees only its own handlers, since `asyncio.run` acts on what it finds there.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    set_handler, theirs = signal.signal, signal.getsignal(signal.SIGINT)
    if theirs is None:  # It was not set from Python, so we could neither call nor restore it.
        return

    def ours(number: int, frame: FrameType | None) -> None:
        look(frame)
        if callable(theirs):
            theirs(number, frame)

    def set_theirs(original: Any, signalnum: int, handler: Any) -> Any:
        nonlocal theirs
        if signalnum != signal.SIGINT:
            return original(signalnum, handler)
        original(signalnum, ours if callable(handler) else handler)
        previous, theirs = theirs, handler
        return previous

    def get_theirs(original: Any, signalnum: int) -> Any:
        return theirs if signalnum == signal.SIGINT else original(signalnum)

    patches.callback(lambda: set_handler(signal.SIGINT, theirs))
    set_theirs(set_handler, signal.SIGINT, theirs)
    patches.wrap(signal, "signal", set_theirs)
    patches.wrap(signal, "getsignal", get_theirs)


def who_waits(recorder: Recorder, interrupted: FrameType | None, all_tasks: bool) -> list[str]:
    lines = []
    if recorder.running:
        name = recorder.running.name or recorder.running.function
        lines.append(f"{name} holds the loop\n    {line_in_step(interrupted) or ''}".rstrip())
    waiting = [(task, lane) for task, lane in list(recorder.lane_of.items()) if not has_ended(task)]
    all_tasks = all_tasks or not any(lane.is_own for _, lane in waiting)
    alike = defaultdict[str, list[str]](list)  # A hundred workers make one entry.
    needs: dict[str, list[str]] = {}
    for task, lane in waiting:
        if lane is not recorder.running and (all_tasks or lane.is_own):
            name = recorder.name_of(task)
            what, needs[name] = ("its turn", []) if lane.state == "ready" else _need(recorder, task)
            alike[f"for {what}\n    {lane.line or ''}".rstrip()].append(name)
    lines += [f"{_few(names)} wait{'s' * (len(names) == 1)} {at}" for at, names in alike.items()]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        lines.append(f"Cycle: {' -> '.join(reversed(error.args[1]))}. Each waits for the next.")
    return lines


def _need(recorder: Recorder, task: Any) -> tuple[str, list[str]]:
    """What a task waits for, and the names of the tasks that alone can give it."""
    stack = stack_of(task)
    origin = origin_of(task, stack)
    if origin.call == "sleep":
        return "the end of a sleep", []
    if origin.call == "as_completed":
        return "one of its tasks to end", []
    if others := [recorder.name_of(other) for other in recorder.awaited_tasks(origin)]:
        return f"the end of {_few(others)}", others
    if origin.call in ("", "gather"):
        return "the network, a thread or a future", []
    what = _WORDS.get(origin.call, "{}").format(_call_it(origin, stack))
    if holder := recorder.holder_of.get(origin.subject):
        alive = any(lane is holder and not has_ended(t) for t, lane in recorder.lane_of.items())
        return f"{what}, held by {holder.name}{'' if alive else ', which has ended'}", [holder.name]
    return what, []


def _call_it(origin: Origin, stack: list[FrameType]) -> str:
    """A lock or a queue has no name, so it goes by that of a variable that holds it."""
    kind = origin.call.partition(".")[0].lower()
    name = next((name for name, value in _variables(stack) if value is origin.subject), None)
    return f"{kind} {name!r}" if name and name != kind else f"the {kind}"


def _variables(stack: list[FrameType]) -> Iterator[tuple[str, object]]:
    for frame in stack:
        if not is_library(frame):
            yield from [(name, value) for name, value in frame.f_globals.items() if name[0] != "_"]
            yield from frame.f_locals.items()
            yield from getattr(frame.f_locals.get("self"), "__dict__", {}).items()


def _few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} others"
