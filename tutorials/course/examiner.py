"""The process in which answers run. It reads questions from stdin, and replies with verdicts."""

import gc
import io
import os
import pickle
import signal
import traceback
from contextlib import closing, redirect_stdout, suppress

from greenlet_sched import Deadlock, Exploration, Mistake
from greenlet_sched.diagnostics.errors import describe
from greenlet_sched.diagnostics.source import Line
from greenlet_sched.player.replay import Replay

from .budget import Meter
from .checks import Exercise, Wrong, find_exercise
from .checks.schedules import BrokenBy, Endless, as_task
from .packing import Sources, remember
from .verdicts import Verdict, not_yet

# For errors that any answer can raise, by words in the error. An exercise's own hints come first.
COMMON_HINTS = {
    "wrong: ": "Change the line that is marked wrong.",
    "run again with the same choices": "Leave chance out of it, and keep no state between calls.",
    "NameError": "Check the spelling. If the name comes from a cell above, run that cell.",
    "UnboundLocalError": "Give that variable a value before this line can be reached.",
    "RecursionError": "The function calls itself without end.",
    "positional argument": "Compare the call with the `def`. Keep the starter's parameters.",
    "Deadlock": "Some tasks wait for ever. Who was meant to give them what they wait for?",
    "SystemExit": "To leave a function, use `return`.",
    "": "That is an ordinary Python error. Mend it, and check again.",
}


def serve(meter_path: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The notebook decides what an interrupt ends.
    with (
        open(meter_path, "r+b") as file,
        open(os.dup(0), "rb") as questions,
        open(os.dup(1), "wb") as replies,
        open(os.devnull, "r+b") as nowhere,
        suppress(EOFError),
    ):
        meter = Meter(file)
        for descriptor in 0, 1, 2:  # An answer's `input` or `print` must not reach the pipes.
            os.dup2(nowhere.fileno(), descriptor)
        while True:
            verdict = examine(*pickle.load(questions), meter)
            gc.collect()  # Or a task that refused to end would wake in the next answer's check.
            gc.freeze()  # What is left is mostly modules, which need no second look.
            pickle.dump(verdict, replies)
            replies.flush()


def examine(name: str, pickled: bytes, sources: Sources, meter: Meter) -> Verdict:
    exercise, printed = find_exercise(name), io.StringIO()
    assert exercise
    remember(sources)
    try:
        answer, _ = pickle.loads(pickled)
        meter.start(list(sources))
        with redirect_stdout(printed):
            return _passed(name, exercise.examine(as_task(answer) if exercise.is_task else answer))
    except BrokenBy as broken:
        failure, picture = broken.failure, None
        by, title = (None, "") if broken.by_round_robin else ("step", "The schedule that fails")
        with suppress(Mistake), closing(Replay(failure.program, failure.moves)) as run:
            printed, picture = run.output, run.timeline(by, title)
        report, hint = _explain(failure.error, exercise, sources)
        if not broken.by_round_robin:
            report = f"{failure.schedule}\n{report}"
        return not_yet(name, report + _last_lines(printed), hint, picture)
    except BaseException as error:
        report, hint = _explain(error, exercise, sources)
        return not_yet(name, report + _last_lines(printed), hint)
    finally:
        meter.stop()


def _passed(name: str, exploration: Exploration | None) -> Verdict:
    if exploration is None or exploration.schedules == 1:
        return Verdict(True, f"Passed: {name}.")
    count = f"{exploration.schedules:,}"
    which = f"all {count}" if exploration.exhaustive else f"the {count} simplest"
    return Verdict(True, f"Passed: {name}, under {which} schedules.")


def _explain(error: BaseException, exercise: Exercise, sources: Sources) -> tuple[str, str]:
    """Say what went wrong, at which of the learner's lines, and what to do about it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Wrong):
        return f"Problem: {error.problem}", error.hint
    if isinstance(error, Endless):
        return f"Problem: {error}", exercise.endless
    remember(sources)  # Again, since Tornado's templates make Python forget.
    lines = [line[:200] for line in describe(error).splitlines()[:20]]
    if isinstance(error, Deadlock):  # Its report also quotes the lines of the check's own tasks.
        theirs = {line.strip() for source in sources.values() for line in source}
        lines = [line for line in lines if line[:3] != "   " or line.partition(": ")[2] in theirs]
    elif not any("wrong: " in line for line in lines):
        lines += [f"  {line}" for line in _learners_lines(error, sources)[-1:]]
    report = "\n".join(lines)
    hints = [*exercise.hints.items(), *COMMON_HINTS.items()]
    return report, next(hint for words, hint in hints if words in describe(error))


def _learners_lines(error: BaseException, sources: Sources) -> list[Line]:
    """The learner's part of a traceback. Python cuts some off, but keeps them as the cause."""
    lines = [
        Line(frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename in sources
    ]
    return lines or (_learners_lines(error.__cause__, sources) if error.__cause__ else [])


def _last_lines(printed: io.StringIO) -> str:
    lines = printed.getvalue().splitlines()
    shown = ["..."] * (len(lines) > 5) + [line[:200] for line in lines[-5:]]
    return "\n  ".join(["\nIt printed:", *shown]) if lines else ""
