"""Turns a scheduler's trace into a Timeline."""

from collections.abc import Mapping
from typing import Literal

from ..core import TaskScheduler, TraceEvent
from ..diagnostics.mistakes import Mistake
from .timeline import LOOKS, Span, State, Timeline

LEGEND: dict[State, str] = {"blocked": "blocked: network", "stalled": "blocked: another task"}


def draw(
    scheduler: TaskScheduler,
    by: Literal["step", "time"] | None = None,
    title: str = "",
    until: float = 0,
    captions: Mapping[int, str] | None = None,
) -> Timeline:
    """Picture a run so far. Left out, `by` is "time" if any has passed, and "step" if not.

    `captions` labels steps by number. A step in which a task fails or is cancelled says so.
    """
    if scheduler.trace is None:
        raise Mistake(
            "This scheduler kept no trace to draw.\n"
            "  wrong: TaskScheduler()\n"
            "  right: TaskScheduler(trace=True)"
        )
    if by not in ("step", "time", None):
        raise ValueError(f'by is "step" or "time", not {by!r}')
    # The real clock runs on after the last task has ended.
    now = scheduler.trace[-1].time if scheduler.trace and not scheduler.tasks else scheduler.now
    by_time = by == "time" or (by is None and now > 0)

    end = now if by_time else scheduler.steps
    waiting = [task.wait for task in scheduler.tasks.values()]
    if waiting and all(waiting) and not scheduler.clock.alarms:
        # The waits of a deadlock have only just begun, but they will never end.
        end = max(until, (end * 1.5 or 1) if by_time else end + max(2, end // 4))

    histories: dict[str, list[TraceEvent]] = {}
    captions = dict(captions or {})
    for event in scheduler.trace:
        if event.state in ("failed", "cancelled"):
            captions[event.step - 1] = event.state
        histories.setdefault(event.task, []).append(event)

    lanes: dict[str, list[Span]] = {}
    for name, events in histories.items():
        starts = [event.time if by_time else event.step for event in events]
        ends = [*starts[1:], end]
        lanes[name] = [
            Span(start, stop, look_of(event), _label(event, captions))
            for event, start, stop in zip(events, starts, ends, strict=True)
            # Running takes no virtual time, yet it is what we most want to see.
            if event.state in LOOKS and (stop > start or event.state == "running")
        ]
    return Timeline(lanes, title, "s" if by_time else "step", LEGEND, until)


def _label(event: TraceEvent, captions: Mapping[int, str]) -> str:
    return captions.get(event.step, "") if event.state == "running" else event.detail


def look_of(event: TraceEvent) -> State:
    """A worker that waits for a page must not look like one that waits for work."""
    return "stalled" if event.state == "blocked" and not event.on_network else event.state
