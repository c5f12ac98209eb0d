"""Time and waiting."""

from collections.abc import Iterator

from greenlet_sched import Exploration, SimulatedSite, TaskScheduler

from ..checking import Answer, every_schedule, exercise, expect


@exercise("One task waits for one thing at a time. Make a task for each URL.")
def start_downloads(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site = SimulatedSite(slow={"/2": 2})
        answer(scheduler, site, ["/1", "/2", "/3"])

        def check() -> None:
            expect("the requests", sorted(site.requests), ["/1", "/2", "/3"])
            expect("the time taken", scheduler.now, 2)

        return check

    return every_schedule(program)


@exercise("block() keeps the thread. Which operation waits, and lets the others run?")
def polite(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        sites = SimulatedSite(), SimulatedSite()
        for site in sites:
            scheduler.new_task(answer(site, ["/1", "/2"], 2))

        def check() -> None:
            expect("the requests", [site.requests for site in sites], [["/1", "/2"]] * 2)
            expect("the time for two sites together", scheduler.now, 6)

        return check

    return every_schedule(program)


@exercise("Pop the earliest entry and set the clock to its time. Push it back at clock + seconds.")
def run_sleepers(answer: Answer) -> None:
    log: list[str] = []

    def sleeper(name: str, *naps: float) -> Iterator[float]:
        for seconds in naps:
            yield seconds
            log.append(name)

    end = answer([sleeper("a", 5), sleeper("b", 2, 2, 2), sleeper("c", 3)])
    expect("with naps a: 5, b: 2 2 2 and c: 3, the order of waking", " ".join(log), "b c b a b")
    expect("the time at the end", end, 6)
    expect("the time for two naps of 1", answer([sleeper("a", 1), sleeper("b", 1)]), 1)
