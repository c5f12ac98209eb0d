"""Tries many seeds, or replays one with its trace."""

import argparse
import contextlib
import gc
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.simulation.planted import PLANTED
from tests.simulation.trial import Trial


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seed", type=int, help="replay this one")
    parser.add_argument("--first", type=int, default=0, help="the first seed to try")
    parser.add_argument("--count", type=int, default=50_000, help="how many to try")
    parser.add_argument("--redis", action="store_true", help="crawl as a cluster")
    parser.add_argument("--plant", choices=PLANTED, help="put this fault into the crawler")
    given = parser.parse_args()
    with contextlib.ExitStack() as stack:
        socket = None
        if given.redis:
            from tests.cluster.support import Server

            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(Server(folder).kill)
            socket = folder / "socket"
        new_trial = partial(Trial, redis_socket=socket, plant=given.plant)
        if given.seed is None:
            seeds = range(given.first, given.first + given.count)
            return try_all(new_trial, seeds, processes=1 if socket else None)
        trial = new_trial(given.seed)
        problems = trial.run()
        print(*trial.lines, "", *problems or ["Passed."], sep="\n")
        return bool(problems)


def try_all(new_trial, seeds, processes):
    failed = 0
    gc.freeze()
    with ProcessPoolExecutor(processes) as pool:
        for verdict in pool.map(Trial.verdict, map(new_trial, seeds), chunksize=10):
            if verdict:
                failed += 1
                print(verdict, flush=True)
    print(f"{failed:,} of {len(seeds):,} seeds failed.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
