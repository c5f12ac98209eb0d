"""`python -m tests.simulation`: tries many seeds, or replays one with its trace."""

import argparse
import gc
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.trial import Trial


def problems_of(seed):
    return Trial(seed).run()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seed", type=int, help="replay this one")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=50_000)
    given = parser.parse_args()
    if given.seed is not None:
        trial = Trial(given.seed)
        problems = trial.run()
        print(*trial.lines, "", *problems or ["Passed."], sep="\n")
        return bool(problems)
    seeds, failed = range(given.first, given.first + given.count), 0
    gc.freeze()
    with ProcessPoolExecutor() as pool:
        for seed, problems in zip(seeds, pool.map(problems_of, seeds, chunksize=10), strict=True):
            if problems:
                failed += 1
                print(
                    seed,
                    problems[0].strip().splitlines()[-1 if "Traceback" in problems[0] else 0][:150],
                    flush=True,
                )
    print(f"{failed:,} of {len(seeds):,} seeds failed.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
