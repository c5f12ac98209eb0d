"""Finds the loops that await one thing after another, where the waits could have overlapped."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import ReferenceType, ref

from ..diagnostics.source import Line, generators, is_library, line_of
from .loops import wait_in_independent_loop
from .tasks import coroutine_of, future_of

FEWEST_TURNS = 3


@dataclass
class Sequential:
    """The `count` waits at one line took `seconds`. Together they might have taken `longest`."""

    line: Line
    count: int = 0
    seconds: float = 0
    longest: float = 0


@dataclass
class _Pass:
    """One pass through a loop."""

    waits: Sequential
    awaited: ReferenceType[Any] | None = None  # In the turn that is under way.
    seconds_of_turn: float = 0


class _Place(NamedTuple):
    generator: ReferenceType[Any]
    line: Line


@dataclass
class Progress:
    """The loops that one task is in, and since when it has waited in them."""

    passes: dict[_Place, _Pass] = field(default_factory=dict)
    waits_in: list[_Pass] = field(default_factory=list)
    since: float = 0


class Sequences:
    def __init__(self) -> None:
        self._worst: dict[Line, Sequential] = {}
        self._waiting = Counter[Line]()
        self._shared = set[Line]()  # Where tasks waited side by side, as a pool's workers do.

    def pause(self, task: Any, progress: Progress, now: float) -> None:
        """The task waits for something that would go on just as well beside its like."""
        chain = list(generators(coroutine_of(task)))
        inner = [*(generator for generator, _ in chain[1:]), future_of(task)]
        # A comprehension has a frame of its own on the same line, and the inner one counts.
        links = {
            line_of(frame): (generator, awaited)
            for (generator, frame), awaited in zip(chain, inner, strict=False)
            if not is_library(frame)
        }
        for line, (generator, awaited) in links.items():
            if awaited is None or not (kind := wait_in_independent_loop(line)):
                continue
            if kind == "item" and not any(awaited is own for own, _ in links.values()):
                continue  # Unlike a coroutine of the program's, it may have been started before.
            progress.passes = {at: each for at, each in progress.passes.items() if at.generator()}
            current = progress.passes.setdefault(
                _Place(ref(generator), line), _Pass(Sequential(line))
            )
            if not current.awaited or current.awaited() is not awaited:
                current.awaited, current.seconds_of_turn = ref(awaited), 0
                current.waits.count += 1
            progress.waits_in.append(current)
            self._waiting[line] += 1
            if self._waiting[line] > 1:
                self._shared.add(line)
        progress.since = now

    def wake(self, progress: Progress, now: float) -> None:
        while progress.waits_in:
            current = progress.waits_in.pop()
            waits = current.waits
            self._waiting[waits.line] -= 1
            current.seconds_of_turn += now - progress.since
            waits.seconds += now - progress.since
            waits.longest = max(waits.longest, current.seconds_of_turn)
            worst = self._worst.get(waits.line)
            if waits.count >= FEWEST_TURNS and (not worst or waits.seconds > worst.seconds):
                self._worst[waits.line] = replace(waits)

    def found(self, threshold: float) -> list[Sequential]:
        """Those that overlapping would have made quicker by `threshold` seconds."""
        found = [
            waits
            for line, waits in self._worst.items()
            if line not in self._shared and waits.seconds - waits.longest >= threshold
        ]
        return sorted(found, key=lambda waits: -waits.seconds)
