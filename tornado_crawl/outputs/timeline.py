"""`--timeline`: what each worker of a real crawl did, drawn by the classroom scheduler's code."""

import math
from bisect import bisect
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

from greenlet_sched.pictures.timeline import Span, State, Timeline
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.host_state import Shortage
from tornado_crawl.outputs.export import check_target
from tornado_crawl.outputs.tracked import writing

_MOST_TASKS = 50_000
_LABEL_LENGTH = 200
_SAMPLES = 400
#: Seconds. A page that was passed on sooner has needed no browser.
_SHORTEST_RENDERING = 0.002
_TITLE = "workers on one thread: "
#: With no shortage, a worker's next task waits only for the thread to hand it over.
_IDLE: dict[Shortage | None, State] = {
    None: "ready",
    "no work": "no work",
    "limit": "limit",
    "delay": "sleeping",
}
_LEGEND = {
    "blocked": "waiting for the server",
    "running": "reading the page",
    "ready": "waiting for the thread",
    "no work": "idle: no work",
    "limit": "idle: the host's limit",
    "sleeping": "idle: a delay",
    "check": "waiting for a check of the site",
    "login": "waiting for the login",
    "browser": "in the browser",
}


class Recorder:
    def __init__(self, job: Job, path: Path, start: float) -> None:
        if path.suffix.lower() != ".svg":
            raise UsageError("--timeline: the name must end in .svg.")
        check_target(path, job.overwrite, ours=rf">[\d,]+ {_TITLE}".encode())
        self._path = path
        self._start = start
        self._lanes: list[list[Span]] = [[] for _ in range(job.workers)]
        self._tasks = 0
        self._claimed_at = 0.0
        #: Each moment at which the reason for being idle changed.
        self._changes = [(-math.inf, "login" if job.login or job.cookies else "no work")]
        self._renders = job.renders

    def turn(self, worker: int, moments: tuple[float, float, float, float], url: str) -> None:
        self._tasks += 1
        if self._tasks <= _MOST_TASKS:
            path = unquote(url[url.index("/", 8) :])[-_LABEL_LENGTH:]
            started, downloaded, built, ended = (moment - self._start for moment in moments)
            lane = self._lanes[worker]
            lane.append(Span(started, downloaded, "blocked", path))
            if self._renders and built - downloaded > _SHORTEST_RENDERING:
                lane.append(Span(downloaded, built, "browser", path))
            lane.append(Span(lane[-1].end, ended, "running"))

    def claim(self, now: float, shortage: Shortage | None) -> None:
        """Until the next claim, this is why any worker is idle."""
        self._claimed_at = now - self._start
        self._change_to(_IDLE[shortage])

    def note_check(self) -> None:
        """The last claim may have found no work only because answers wait to be believed."""
        if self._changes[-1][1] == "no work":
            self._change_to("check")

    def _change_to(self, state: State) -> None:
        if self._tasks < _MOST_TASKS and state != self._changes[-1][1]:
            self._changes.append((self._claimed_at, state))

    def save(self) -> None:
        turns = f"{self._tasks:,}"
        if self._tasks > _MOST_TASKS:
            turns = f"the first {_MOST_TASKS:,} of {turns}"
        end = max((lane[-1].end for lane in self._lanes if lane), default=0.0)
        reasons = _reasons(self._changes, end)
        timeline = Timeline(
            {f"worker {n}": _filled(lane, reasons) for n, lane in enumerate(self._lanes, 1)},
            title=f"{len(self._lanes):,} {_TITLE}{turns} turns",
            legend=_LEGEND,
        )
        with writing(self._path):
            timeline.save(self._path)


def _reasons(changes: list[tuple[float, State]], end: float) -> list[Span]:
    """Sample the reason at even steps, since a picture cannot show every flicker."""
    step, moments = end / _SAMPLES, [moment for moment, _ in changes]
    states = (changes[bisect(moments, (n + 0.5) * step) - 1][1] for n in range(_SAMPLES))
    reasons: list[Span] = []
    for state, run in groupby(states):
        start = reasons[-1].end if reasons else 0.0
        reasons.append(Span(start, start + step * len(list(run)), state))
    return reasons


def _filled(turns: list[Span], reasons: list[Span]) -> list[Span]:
    """Return a worker's turns, and between them why it was idle, where that is wide enough."""
    spans, end = list(turns), reasons[-1].end
    gaps = zip([0.0, *(turn.end for turn in turns)], [*(t.start for t in turns), end], strict=True)
    for since, until in gaps:
        first = bisect(reasons, since, key=lambda reason: reason.end)
        last = bisect(reasons, until, key=lambda reason: reason.start)
        for reason in reasons[first:last]:
            start, stop = max(since, reason.start), min(until, reason.end)
            if stop - start > end / _SAMPLES / 2:
                spans.append(Span(start, stop, reason.state))
    return spans
