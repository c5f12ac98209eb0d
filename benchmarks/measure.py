"""Runs commands side by side, and measures their wall time, CPU time and peak memory."""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.machine import BenchError, program

TIME_LIMIT = 900


class Cost(NamedTuple):
    """NaN stands for "not measured", and carries through every ratio."""

    started: float = math.nan  # seconds since the epoch, as in nginx's log
    wall: float = math.nan
    cpu: float = math.nan
    memory: float = math.nan  # peak resident MB, summed over all processes
    busy: float = math.nan  # the percentage of the time for which the main thread ran


def measure(commands: Sequence[Sequence[str]], folder: Path, exits: Sequence[int] = (0,)) -> Cost:
    """Run the commands in `folder`, where they leave stdout.txt and stderr.txt."""
    # A child's ru_maxrss starts at its parent's size, so the parent is GNU time, which is tiny.
    timer = [program("time"), "--quiet", "--format", "%U %S %M", "--append", "--output", "cost.txt"]
    # A proxy would take the requests off loopback.
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with (folder / "stdout.txt").open("a") as stdout, (folder / "stderr.txt").open("a") as stderr:
        started, clock = time.time(), time.perf_counter()
        processes = [
            subprocess.Popen(
                [*timer, *command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            for command in commands
        ]
    watcher = _Watcher(processes)
    watcher.start()
    try:
        statuses = [process.wait() for process in processes]
        wall = time.perf_counter() - clock
    finally:
        watcher.done.set()
        watcher.join()
    if wall > TIME_LIMIT:
        raise BenchError(f"stopped after {TIME_LIMIT} s")
    for status in set(statuses) - set(exits):
        said = (folder / "stderr.txt").read_text(errors="replace").strip()[-400:]
        raise BenchError(f"exit status {status}: {said}")
    costs = [line.split() for line in (folder / "cost.txt").read_text().splitlines()]
    waited_for = sum(float(user) + float(system) for user, system, _ in costs)
    cpu = max(waited_for, sum(watcher.cpu.values()))
    kibibytes = max(watcher.peak, sum(int(largest) for _, _, largest in costs))
    return Cost(started, wall, cpu, kibibytes * 1024 / 1e6, watcher.busy)


class _Watcher(threading.Thread):
    """Adds up the memory of process pools, of which GNU time reports only the largest member.

    It notes their processor time, since GNU time misses those that nobody waits for, as with a
    browser that is killed. It also ends whatever outlives the time limit or the measurement.
    """

    def __init__(self, processes: list[subprocess.Popen[bytes]]) -> None:
        super().__init__()
        self.processes = processes
        self.done = threading.Event()
        self.peak = 0
        self.cpu: dict[int, float] = {}
        self.busy = math.nan

    def run(self) -> None:
        started = time.monotonic()
        while not self.done.wait(0.1) and time.monotonic() < started + TIME_LIMIT:
            members = [pid for process in self.processes for pid in _descendants(process.pid)]
            self.peak = max(self.peak, sum(map(_resident_kibibytes, members)))
            for pid in members:
                with suppress(OSError):
                    self.cpu[pid] = _processor_seconds(pid)
            with suppress(OSError, IndexError):
                nanoseconds = int(Path(f"/proc/{members[0]}/schedstat").read_text().split()[0])
                self.busy = nanoseconds / 1e7 / (time.monotonic() - started)
        for process in self.processes:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):  # it may end at any moment
        for thread in os.listdir(f"/proc/{pid}/task"):
            for child in map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split()):
                yield child
                yield from _descendants(child)


def _processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _resident_kibibytes(pid: int) -> int:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") // 1024
