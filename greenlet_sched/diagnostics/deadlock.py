"""The hang report: who waits for what, held by whom, at which line, and why it cannot end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from .source import line_of, paused_frame
from .views import TaskView, WaitView


class Deadlock(Exception):
    """Tasks remain, yet none is ready and no alarm is set. `cycle` may be empty."""

    def __init__(self, tasks: Sequence[TaskView]) -> None:
        waits = {task: task.wait for task in tasks if task.wait}
        self.tasks = list(tasks)
        self.cycle = _find_cycle(waits)
        lines = ["No task can run.", *_who_waits(waits), *_causes(waits, self.cycle)]
        super().__init__("\n".join(lines))


def names(tasks: Collection[TaskView]) -> str:
    """A list of tasks that stays short."""
    listed = [task.name for task in tasks]
    return ", ".join(listed) if len(listed) <= 4 else f"{listed[0]} and {len(listed) - 1} others"


def _who_waits(waits: dict[TaskView, WaitView]) -> list[str]:
    alike: defaultdict[str, list[TaskView]] = defaultdict(list)  # A hundred workers make one entry.
    for task, wait in waits.items():
        is_join = any(task in holder.on_finish for holder in wait.holders)
        held = f", held by {names(wait.holders)}" if wait.holders and not is_join else ""
        alike[f"for {wait.what}{held}\n      {line_of(paused_frame(task))}"].append(task)
    return [
        f"  {names(tasks)} {'waits' if len(tasks) == 1 else 'wait'} {where}"
        for where, tasks in alike.items()
    ]


def _find_cycle(waits: dict[TaskView, WaitView]) -> list[TaskView]:
    """Tasks of which each waits for the next, and the last for the first."""
    try:
        TopologicalSorter({task: wait.holders for task, wait in waits.items()}).prepare()
    except CycleError as error:
        return list(reversed(error.args[1][1:]))
    return []


def _causes(waits: dict[TaskView, WaitView], cycle: list[TaskView]) -> list[str]:
    if len(cycle) == 1:
        return [f"Cycle: {cycle[0].name} waits for something that only it can give."]
    if cycle:
        ring = " -> ".join(task.name for task in [*cycle, cycle[0]])
        return [f"Cycle: {ring}", "Each waits for the next. Take locks in one agreed order."]
    advisers = dict.fromkeys(wait.advice for wait in waits.values() if wait.advice)
    return [advice for advice in dict.fromkeys(advise() for advise in advisers) if advice]
