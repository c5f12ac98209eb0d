"""Times greenlet_sched, untraced, beside asyncio, and prints Markdown tables.

Run it on a quiet machine: python benchmarks/scheduler.py
"""

import argparse
import asyncio
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from greenlet_sched import TaskScheduler, sleep


def take_turns(turns: int) -> Iterator[None]:
    for _ in range(turns):
        yield


def on_a_deque(tasks: int, turns: int) -> None:
    ready = deque(take_turns(turns) for _ in range(tasks))
    while ready:
        task = ready.popleft()
        if next(task, "finished") is None:
            ready.append(task)


def on_the_scheduler(tasks: int, turns: int, work: Callable[[int], Any] = take_turns) -> None:
    scheduler = TaskScheduler()
    for _ in range(tasks):
        scheduler.new_task(work(turns))
    scheduler.run()


def on_asyncio(tasks: int, turns: int) -> None:
    async def take_turns() -> None:
        for _ in range(turns):
            await asyncio.sleep(0)

    async def main() -> None:
        await asyncio.gather(*(take_turns() for _ in range(tasks)))

    asyncio.run(main())


def take_naps(naps: int) -> Iterator[object]:
    for _ in range(naps):
        yield sleep(1)


def command(*arguments: str) -> None:
    program = [sys.executable, "-m", "greenlet_sched", *arguments]
    subprocess.run(program, stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5, help="runs, of which the fastest counts")
    repeat = parser.parse_args().repeat

    def best(function: Callable[..., None], *arguments: object) -> float:
        times = []
        for _ in range(repeat):
            started = time.perf_counter()
            function(*arguments)
            times.append(time.perf_counter() - started)
        return min(times)

    loops = {"asyncio": on_asyncio, "greenlet_sched": on_the_scheduler, "bare deque": on_a_deque}
    seconds = {name: best(loop, 100, 5_000) for name, loop in loops.items()}
    print("| 100 tasks, 5,000 turns each | Million switches a second | Against asyncio |")
    print("|---|--:|--:|")
    for name, taken in seconds.items():
        print(f"| {name} | {0.5 / taken:.2f} | {seconds['asyncio'] / taken:.1f}x |")

    print("\n| Tasks | µs a task, 3 turns | The same on asyncio | µs a task, 3 virtual sleeps |")
    print("|--:|--:|--:|--:|")
    for tasks in (1_000, 10_000, 100_000):
        row = (
            best(on_the_scheduler, tasks, 3),
            best(on_asyncio, tasks, 3),
            best(on_the_scheduler, tasks, 3, take_naps),
        )
        print(f"| {tasks:,} | {' | '.join(f'{taken / tasks * 1e6:.1f}' for taken in row)} |")

    print("\n| `python -m greenlet_sched` | Seconds |\n|---|--:|")
    for arguments in ("countdown", "pool --timeline", "race-fixed --explore --cancel"):
        print(f"| `{arguments}` | {best(command, *arguments.split()):.2f} |")


if __name__ == "__main__":
    main()
