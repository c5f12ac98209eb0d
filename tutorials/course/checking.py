"""The notebook's side of a check. An exercise is known by the name of its function.

The answer runs in another process, the examiner. So whatever it does, it can be stopped, and it
can neither fill the notebook's memory nor change the notebook's variables.
"""

import atexit
import inspect
import itertools
import pickle
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import psutil

from greenlet_sched.diagnostics.source import Line

from . import budget
from .checks import Answer, find_exercise
from .packing import Sources, pack, python_command, unpicklable
from .verdicts import Verdict, not_yet

GLANCE = 0.02  # Seconds between two looks at the examiner.
WAITS = "That line goes round for ever, or waits for something that does not come."


def check(answer: Answer) -> None:
    """Show whether an answer is right. It never raises, so "Run All" goes on."""
    from IPython.display import display  # Slow to import, and the examiner has no use for it.

    verdict = judge(answer)
    print(verdict.text)
    if verdict.picture:
        display(verdict.picture)


def judge(answer: Answer) -> Verdict:
    name = getattr(answer, "__name__", "")
    if not inspect.isfunction(answer):
        return Verdict(False, "Give check() the function itself, with no () after its name.")
    if not (exercise := find_exercise(name)):
        return Verdict(False, f"There is no exercise called {name}. Keep the starter's name.")
    try:
        pickled, sources = pack(answer)
    except Exception:
        problem = f"Problem: it uses {unpicklable(answer)}, which is left over from another cell."
        return not_yet(name, problem, "Use the parameters, and make the rest inside the function.")
    examiner = _examiner()
    try:
        return examiner.ask(name, pickled, sources)
    except BaseException as error:  # Even an interrupt of the kernel must not leave it running.
        examiner.close()
        _examiner.cache_clear()
        if not isinstance(error, OverBudget):
            raise
        count, file, number = examiner.meter.read()
        place = f"\n  {Line(list(sources)[file], number)}" if count else ""
        return not_yet(name, f"Problem: {error.problem}{place}", error.hint or exercise.endless)


class OverBudget(Exception):
    def __init__(self, problem: str, hint: str = "") -> None:
        self.problem, self.hint = problem, hint


class Examiner:
    """A process that judges one answer after another, until one of them has to be stopped."""

    def __init__(self) -> None:
        with ExitStack() as stack:
            path = Path(
                stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            )
            (path / "meter").write_bytes(bytes(budget.Meter.SIZE))
            self.meter = budget.Meter(stack.enter_context((path / "meter").open("r+b")))
            self._reader = stack.enter_context(ThreadPoolExecutor(1))
            command = python_command(f"{__package__}.examiner", "serve", path / "meter")
            self._process = stack.enter_context(
                psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            self._resources = stack.pop_all()
        atexit.register(self.close)

    def ask(self, name: str, pickled: bytes, sources: Sources) -> Verdict:
        self.meter.reset()
        reply = self._reader.submit(self._exchange, (name, pickled, sources))
        self._supervise(reply)
        with suppress(EOFError, OSError):  # Then the process has ended.
            return reply.result()
        if self._process.wait() == budget.OUT_OF_LINES:
            raise OverBudget(f"it was still running after {budget.LINES:,} lines. The last was")
        raise OverBudget(
            "Python itself stopped.", "Check again. To leave a function, use `return`."
        )

    def close(self) -> None:
        atexit.unregister(self.close)
        for process in reversed(self._family()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(BrokenPipeError):
            self._resources.close()

    def _exchange(self, question: object) -> Verdict:
        pickle.dump(question, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _supervise(self, reply: Future[Verdict]) -> None:
        """Wait for the reply. Time is counted in glances, which a busy computer slows too."""
        lines, moved_at = 0, 0
        for glance in itertools.count():
            if wait([reply], GLANCE).done:
                return
            count, _, _ = self.meter.read()
            if count != lines or not count:
                lines, moved_at = count, glance
            if self._megabytes() > budget.MEGABYTES:
                hint = "Something grows and grows. Does its loop end, and must you keep it all?"
                raise OverBudget(f"it took over {budget.MEGABYTES} MB of memory, at", hint)
            if (glance - moved_at) * GLANCE > budget.SECONDS_ON_ONE_LINE:
                raise OverBudget(f"it spent {budget.SECONDS_ON_ONE_LINE:g} seconds on", WAITS)
            if glance * GLANCE > budget.SECONDS:
                raise OverBudget(f"it was still running after {budget.SECONDS:g} seconds, at")

    def _megabytes(self) -> float:
        with suppress(psutil.NoSuchProcess):
            return sum(process.memory_info().rss for process in self._family()) / 1e6
        return 0

    def _family(self) -> list[psutil.Process]:
        """On Windows, the Python of a virtual environment starts the real one as its child."""
        with suppress(psutil.NoSuchProcess):
            return [self._process, *(self._process.children() if psutil.WINDOWS else [])]
        return []


_examiner = cache(Examiner)
