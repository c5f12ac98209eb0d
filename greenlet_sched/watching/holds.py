"""Finds the lines that hold the loop. While a step lasts, a thread looks at where it has got to."""

import gc
import os
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from types import FrameType
from typing import BinaryIO, NamedTuple

from ..diagnostics.source import Line, is_library, line_of

INTERVAL = 0.004  # Seconds between looks. A step that is shorter holds nobody up.
_STATISTICS = Path("/proc/thread-self/schedstat")


class Site(NamedTuple):
    line: Line
    is_exact: bool = True  # If not, the step began at this line, and no look caught it.


@dataclass(slots=True)
class Step:
    queued: float  # What `Sampler._queued` said when it began.
    last_look: float = field(default_factory=perf_counter)
    looks: list[tuple[Site, float]] = field(default_factory=list)  # With the seconds before each.


@dataclass
class Hold:
    """A line that kept the loop from everything else: `count` times, and for `seconds` in all."""

    line: Line
    is_exact: bool
    task: str = ""  # The one that held it longest.
    seconds: float = 0
    longest: float = 0
    count: int = 0


class Sampler:
    def __init__(self, threshold: float) -> None:
        self.step: Step | None = None
        self.longest_collection = 0.0
        self._threshold = threshold
        self._holds: dict[Site, Hold] = {}
        self._collection_began: float | None = None
        self._statistics: BinaryIO | None = None

    def start(self, stack: ExitStack) -> None:
        stopped = threading.Event()
        thread = threading.Thread(
            target=self._sample, args=[threading.get_ident(), stopped], name="watch", daemon=True
        )
        thread.start()
        stack.callback(thread.join)
        stack.callback(stopped.set)
        gc.callbacks.append(self._on_collection)
        stack.callback(gc.callbacks.remove, self._on_collection)
        with suppress(OSError):  # Only Linux has it.
            self._statistics = stack.enter_context(_STATISTICS.open("rb"))

    def begin(self) -> None:
        self.step = Step(self._queued())

    def account(self, step: Step, task: str, resumed_at: Line | None) -> Line | None:
        """Share a finished step's time among its lines. Return the line that took the most."""
        rest = perf_counter() - step.last_look
        if rest >= self._threshold and resumed_at:
            step.looks.append((Site(resumed_at, is_exact=False), rest))
        elif step.looks:
            step.looks.append((step.looks[-1][0], rest))
        else:
            return None
        shares = defaultdict[Site, float](float)
        total = sum(seconds for _, seconds in step.looks)
        own_share = max(0, 1 - (self._queued() - step.queued) / total) if total > 0 else 0
        for site, seconds in step.looks:
            shares[site] += seconds * own_share
        for site, seconds in shares.items():
            if seconds >= INTERVAL:
                hold = self._holds.setdefault(site, Hold(*site))
                hold.seconds += seconds
                hold.count += 1
                if seconds > hold.longest:
                    hold.longest, hold.task = seconds, task
        worst = max(shares, key=shares.__getitem__)
        return worst.line if worst.is_exact and shares[worst] >= INTERVAL else None

    def holds(self, seconds: float) -> list[Hold]:
        """Lines that held the loop long at once, or often enough to fill a tenth of the run."""
        often = max(self._threshold, seconds / 10)
        found = [
            h for h in self._holds.values() if h.longest >= self._threshold or h.seconds >= often
        ]
        return sorted(found, key=lambda hold: -hold.seconds)

    def _queued(self) -> float:
        """The seconds for which this thread has waited for a processor. No line is to blame."""
        if not self._statistics or self._statistics.closed:
            return 0
        return int(os.pread(self._statistics.fileno(), 80, 0).split()[1]) / 1e9

    def _sample(self, thread: int, stopped: threading.Event) -> None:
        while not stopped.wait(INTERVAL):
            step, now = self.step, perf_counter()
            if step and self._collection_began is None:
                line = line_in_step(sys._current_frames().get(thread))
                if line and step is self.step:
                    step.looks.append((Site(line), now - step.last_look))
                    step.last_look = now

    def _on_collection(self, phase: str, details: object) -> None:
        """The collector stops at whatever line it likes, and that line is not to blame."""
        if phase == "start":
            self._collection_began = perf_counter()
        elif self._collection_began is not None:
            if step := self.step:
                seconds = perf_counter() - self._collection_began
                step.last_look += seconds
                self.longest_collection = max(self.longest_collection, seconds)
            self._collection_began = None


def line_in_step(frame: FrameType | None) -> Line | None:
    """The innermost line of the program's own in the running step, or failing that any line."""
    fallback = None
    while frame and frame.f_code.co_qualname != "TimedCallback.__call__":
        if not is_library(frame) and frame.f_code.co_filename != "<string>":
            return line_of(frame)
        if frame.f_code.co_qualname == "Handle._run":  # Below it is whoever started the loop.
            break
        if frame.f_globals.get("__package__") != __package__:
            fallback = fallback or line_of(frame)
        frame = frame.f_back
    return fallback
