"""A watch: it puts the hooks in, takes them out again, and holds what they found."""

import asyncio
import gc
import sys
from contextlib import suppress
from os import PathLike
from pathlib import Path
from types import FrameType
from typing import ClassVar, Self

from ..diagnostics.errors import describe
from ..diagnostics.source import line_of_error
from ..pictures.timeline import Timeline
from . import hooks, report, tornado_hooks, waits
from .holds import Hold, Sampler
from .patches import Patches
from .recorder import Recorder
from .sequences import Sequential
from .unawaited import Ledger, Unawaited


class Watch:
    """After its block, a notebook shows its picture and findings, and `print` the findings."""

    _is_any_running: ClassVar[bool] = False

    def __init__(self, title: str, threshold: float, all_tasks: bool) -> None:
        if not threshold > 0:
            raise ValueError(f"the threshold is a number of seconds above zero, not {threshold}")
        self.title, self.threshold, self._all_tasks = title, threshold, all_tasks
        self.holds: list[Hold] = []
        self.never_awaited: list[Unawaited] = []
        self.sequential: list[Sequential] = []
        self.crash = ""  # The exception that ended the program, and its line.
        self.waits: list[str] | None = None  # Who waited for what, if Ctrl-C was pressed.
        self._sampler = Sampler(threshold)
        self._recorder = Recorder(self._sampler)
        self._ledger = Ledger()
        self._patches = Patches()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        self.note_ending(error)
        self.stop()
        if kind and self.waits is not None:  # The cell will not get as far as showing the watch.
            print(report.text([report.waits(self.waits)]), file=sys.stderr)

    def start(self) -> None:
        if Watch._is_any_running or self._recorder.thread is None:
            raise RuntimeError(
                "A watch works once, and one at a time. Call watch() for each block."
            )
        with Patches() as patches:
            patches.replace(Watch, "_is_any_running", True)
            hooks.install(patches, self._recorder)
            tornado_hooks.install(patches, self._recorder)
            self._ledger.install(patches)
            waits.on_interrupt(patches, self._on_interrupt)
            self._sampler.start(patches)
            self._patches = patches.pop_all()
        with suppress(RuntimeError):  # No loop is running yet.
            loop = asyncio.get_running_loop()
            self._recorder.begin(asyncio.current_task())
            loop.call_soon(lambda: None)  # Any callback tells the recorder that this step is over.

    def note_ending(self, error: BaseException | None) -> None:
        """It keeps only words, since a traceback would keep the forgotten coroutines alive."""
        if isinstance(error, Exception):
            first: BaseException = error
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            self.crash = f"{describe(error)}\n    {line_of_error(first) or ''}".rstrip()

    def stop(self) -> None:
        with self._patches:
            self._recorder.finish()
            gc.collect()  # Python tells of a coroutine that never ran only when it frees it.
        self.holds = self._sampler.holds(self._recorder.seconds)
        self.never_awaited = self._ledger.close(has_crashed=bool(self.crash))
        self.sequential = self._recorder.sequences.found(self.threshold)

    def timeline(self, until: float = 0) -> Timeline:
        return self._recorder.timeline(self.title, self._all_tasks, until)

    def html(self) -> str:
        return report.page(self.title, self._repr_html_())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the timeline and the findings as one page."""
        Path(path).write_text(self.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return report.text(self._sections())

    def _repr_html_(self) -> str:
        return report.html(self.timeline(), self._sections())

    def _sections(self) -> list[report.Section]:
        """Findings come first, and the gravest of those first."""
        recorder = self._recorder
        sections = [report.crash(self.crash), *report.unawaited(self.never_awaited)]
        if recorder.fault:
            heading = "The watch broke off, and left the program to run:"
            return [*sections, report.Section(heading, [recorder.fault])]
        if not recorder.steps:
            return [*sections, report.NO_LOOP]
        if self.waits is not None:
            sections.append(report.waits(self.waits))
        return [
            *sections,
            report.sequential(self.sequential),
            report.holds(self.holds, self.threshold, self._sampler.longest_collection),
            report.summary(recorder),
        ]

    def _on_interrupt(self, frame: FrameType | None) -> None:
        if self.waits is None:  # By a second Ctrl-C, the first has cancelled the evidence.
            self._ledger.was_cut_short = True
            self.waits = waits.who_waits(self._recorder, frame, self._all_tasks)
