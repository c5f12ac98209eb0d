"""Runs the crawler's own simulation, which is among its tests, from a notebook."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tornado_crawl.download.pacer import Pacer
from tornado_crawl.model.host_state import HostState

with patch.object(sys, "path", [str(Path(__file__).parents[2]), *sys.path]):
    Trial = import_module("tests.simulation.trial").Trial


class Crawl(NamedTuple):
    """What happened, and what went wrong."""

    lines: list[str]
    problems: list[str]

    def show_around(self, words: str) -> None:
        """Print the first line that has these words, and its neighbours."""
        place = next((n for n, line in enumerate(self.lines) if words in line), 0)
        print(*self.lines[max(0, place - 3) : place + 6], sep="\n")


def simulate(
    seed: int, plant: str | None = None, rule: Callable[[float, float, float], float] | None = None
) -> Crawl:
    """A `rule` takes the place of the crawler's own, for how long to leave a site alone."""

    def pause(pacer: Pacer, host: HostState, now: float, seconds: float) -> None:
        assert rule
        host.not_before = rule(host.not_before, now, seconds)

    trial = Trial(seed, plant=plant)
    # The simulation brings its own event loop, and this thread already runs the notebook's.
    with (
        patch.object(Pacer, "pause", pause) if rule else nullcontext(),
        ThreadPoolExecutor() as pool,
    ):
        problems = pool.submit(trial.run).result()
    return Crawl(trial.lines, problems)
