"""What a suite works with: it races contestants, checks that they agree, and judges targets."""

import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from benchmarks import report
from benchmarks.contestants import Contestant
from benchmarks.machine import PEERS_PYTHON, BenchError, call, install_peers, program
from benchmarks.measure import measure
from benchmarks.results import Result, difference
from benchmarks.servers import Server

# A contestant that takes less than this runs three times, and its median run counts.
QUICK_SECONDS = 6

Size = TypeVar("Size")


class Bench:
    def __init__(self, small: bool, once: bool, only: tuple[str, ...]) -> None:
        self.small = small
        self.once = once
        self.only = tuple(name.lower() for name in only)
        self.suite = ""
        self.verdicts: list[list[str]] = []
        self.failures: list[str] = []

    def size(self, full: Size, small: Size) -> Size:
        return small if self.small else full

    def race(
        self, server: Server, *contestants: Contestant, whole_site: bool = True
    ) -> list[Result]:
        """Time each in turn, and print the table. Their files last as long as the server.

        With `whole_site`, all must fetch the same pages, and as many as the site is known to have.
        """
        if any(map(self._takes_part, contestants)):
            report.heading(server.site.name)
        results = [self._enter(server, contestant) for contestant in contestants]
        if finished := [result for result in results if result]:
            report.costs(finished)
        excused = {contestant.name for contestant in contestants if contestant.may_miss_pages}
        if whole_site and (judged := [r for r in finished if r.name not in excused]):
            self.agree("pages", judged, Result.distinct_pages)
            first, known = judged[0], server.site.pages
            if known and len(first.pages) != known:
                self.fail(f"{first.name} fetched {len(first.pages):,} of {known:,} pages")
            for result in finished:
                if result.name in excused and (missed := first.pages - result.pages):
                    report.note(f"{result.name} missed {len(missed):,} of those pages.")
        return results

    def _takes_part(self, contestant: Contestant) -> bool:
        return contestant.name.lower().startswith(self.only)

    def _enter(self, server: Server, contestant: Contestant) -> Result:
        if not self._takes_part(contestant):
            return Result(contestant.name)
        try:
            if contestant.command[0] == str(PEERS_PYTHON):
                install_peers()
            program(contestant.command[0])
            started = time.monotonic()
            runs = [_run(server, contestant)]
            if not self.once and time.monotonic() - started < QUICK_SECONDS:
                runs += [_run(server, contestant), _run(server, contestant)]
        except BenchError as error:
            self.fail(f"{contestant.name}: {error}")
            return Result(contestant.name)
        median = sorted(runs, key=lambda run: run.cost.wall)[len(runs) // 2]
        return Result(median.name, median.cost, len(runs), median.log, median.folder)

    def agree(
        self,
        what: str,
        results: list[Result],
        read: Callable[[Result], Mapping[str, object]],
        oracle: tuple[str, Mapping[str, object]] | None = None,
    ) -> None:
        """Check that all give the same table by URL as the oracle, or else as the last of them."""
        tables = [(result.name, read(result)) for result in results if result]
        if len(tables) + bool(oracle) < 2:
            return
        source, expected = oracle or tables.pop()
        differences = {name: difference(found, expected) for name, found in tables}
        for name, how in differences.items():
            if how or not expected:
                self.fail(f"{what} of {name} against {source}: {how or 'there are none'}")
        if expected and not any(differences.values()):
            report.note(f"Checked: the same {what} as {source} ({len(expected):,}).")

    def target(
        self,
        what: str,
        value: float,
        unit: str = "x",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        if at_least is not None:
            goal, met = f"at least {at_least:g}{unit}", value >= at_least
        else:
            goal, met = f"at most {at_most:g}{unit}", value <= at_most
        verdict = "" if math.isnan(value) else "met" if met else "MISSED"
        self.verdicts.append([self.suite, what, report.figure(value, unit), goal, verdict])
        if verdict:
            report.note(f"Target {verdict}: {what}, {report.figure(value, unit)} ({goal}).")

    def tenfold(self, what: str, once: Result, ten_times: Result) -> None:
        self.target(f"{what}: time for 10x the input", once.times_as_fast_as(ten_times), at_most=12)

    def fail(self, reason: str) -> None:
        self.failures.append(self.suite)
        report.note(f"**FAILED** {reason}")

    def summarise(self) -> None:
        for verdict in self.verdicts:
            # A contestant that skipped work would look fast.
            if verdict[0] in self.failures and verdict[-1]:
                verdict[-1] += " (suite failed)"
        if self.verdicts:
            report.heading("Targets", level=2)
            report.table(["Suite", "Measure", "Result", "Target", "Verdict"], self.verdicts)
        if self.failures:
            report.note(f"Suites with failures: {', '.join(dict.fromkeys(self.failures))}.")


def _run(server: Server, contestant: Contestant) -> Result:
    folder = Path(mkdtemp(dir=server.log.parent))
    os.chmod(folder, 0o755)  # when root starts LinkChecker, it reads its settings as nobody
    for name, text in contestant.files.items():
        (folder / name).write_text(text)
    for command in contestant.before:
        call(*command, cwd=folder)
    server.take_log()
    cost = measure([contestant.command] * contestant.copies, folder, contestant.exits)
    log = server.take_log()
    for command in contestant.after:
        call(*command, cwd=folder)
    return Result(contestant.name, cost, 1, log, folder)
