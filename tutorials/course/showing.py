"""Small helpers that keep the notebooks' cells about their subject."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from greenlet_sched import Clock, SimulatedSite, Span, TaskScheduler, Timeline, draw
from greenlet_sched.core import Work
from greenlet_sched.diagnostics.errors import describe
from greenlet_sched.player.replay import discard


@contextmanager
def expect_failure() -> Iterator[None]:
    """Print the block's exception instead of raising it, so that "Run All" goes on."""
    try:
        yield
    except Exception as error:
        print(describe(error))
    else:
        print("Nothing failed.")


def run(*works: Work, title: str = "", until: float = 0, clock: Clock | None = None) -> None:
    """Run generators as the tasks of a new scheduler, and show the timeline even if they fail."""
    from IPython.display import display  # Slow to import, and other processes have no use for it.

    scheduler = TaskScheduler(clock=clock, trace=True)
    for work in works:
        scheduler.new_task(work)
    try:
        scheduler.run()
    finally:
        display(draw(scheduler, title=title, until=until))
        discard(scheduler)


def no_page_twice(site: SimulatedSite) -> Callable[[], None]:
    """The test for the end of a program."""

    def test() -> None:
        for url in site.requests:
            assert site.requests.count(url) == 1, f"{url} was fetched twice"

    return test


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print dictionaries as the rows of a table."""
    lines = [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def draw_turns(turns: Sequence[str], title: str = "") -> Timeline:
    """Picture a list that says who ran at each step."""
    last_turn = {name: step for step, name in enumerate(turns)}
    lanes = {
        name: [Span(n, n + 1, "running" if turns[n] == name else "ready") for n in range(last + 1)]
        for name, last in last_turn.items()
    }
    return Timeline(lanes, title, unit="step", legend={"ready": "paused"})
