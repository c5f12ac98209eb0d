"""The search behind `explore`, which the player makes too when it cannot record every order.

The simplest schedule is round robin. Next come those that depart from it once, then twice, and so
on: a breadth-first search, which meets each schedule exactly once.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice

from .checks import CheckSpotter
from .replay import Move, Program, Replay, unrepeatable

BUDGET, MAX_STEPS = 10_000, 1_000

# The start of a schedule: so many moves of an earlier one, and then a different move.
Branch = tuple[Sequence[Move], int, Move]


@dataclass
class Search:
    schedules: int = 0
    failed: Replay | None = None
    out_of_budget: bool = False
    cut_short: int = 0
    checked: bool = False


def search(
    program: Program,
    cancel: str = "",
    late: bool = True,
    budget: int = BUDGET,
    max_steps: int = MAX_STEPS,
) -> Search:
    """Stop at the first failure. `cancel` is a pattern for the tasks that may be cancelled."""
    found = Search()
    pending: deque[Branch] = deque()
    start: Sequence[Move] = ()
    cancelled = False
    spotter: CheckSpotter | None = CheckSpotter()
    while found.schedules < budget:
        found.schedules += 1
        with closing(Replay(program, spotter=spotter)) as run:
            others = _play(run, start, cancel, late, max_steps)
        if run.error and not run.gave_up:
            found.failed, found.checked = run, True
            return found
        if spotter and not run.error:  # One run that gets to its check is enough to tell.
            found.checked = spotter.has_seen_one
            spotter = None if run.finished else spotter
        found.cut_short += not run.finished
        cancelled = cancelled or any(move.cancel for move in run.moves)
        # One branch past the budget is enough to know that the search was not exhaustive.
        pending += islice(_branches(run.moves, others), budget + 1 - found.schedules - len(pending))
        if not pending:
            if cancel and not cancelled:
                raise ValueError(f"nothing was cancelled: no task has a name like {cancel!r}")
            return found
        moves, length, departure = pending.popleft()
        start = [*moves[:length], departure]
    found.out_of_budget = True
    return found


def _play(
    run: Replay, start: Sequence[Move], pattern: str, late: bool, max_steps: int
) -> dict[int, list[Move]]:
    """Play `start`, then round robin. Return the options that round robin passed over, by move."""
    cancellable = partial(fnmatchcase, pat=pattern) if pattern else None
    for move in start:
        if move not in run.options(cancellable, late):
            raise unrepeatable()
        run.play(move)
        if move.cancel:
            cancellable = None
    others = {}
    while not run.finished and len(run.moves) < max_steps:
        first, *rest = run.options(cancellable, late)
        others[len(run.moves)] = rest
        run.play(first)
    return others


def _branches(moves: Sequence[Move], others: dict[int, list[Move]]) -> Iterator[Branch]:
    return ((moves, length, move) for length, options in others.items() for move in options)
