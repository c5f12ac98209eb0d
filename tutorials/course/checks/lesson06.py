"""Races without threads."""

from greenlet_sched import Exploration, SimulatedSite, Stepper, TaskScheduler
from greenlet_sched.demos import race

from ..checking import Answer, every_schedule, exercise, expect


@exercise("Owl must check /2 after fox has checked it, and before fox has added it to `seen`.")
def unlucky_schedule(answer: Answer) -> None:
    site = SimulatedSite(latency=0)

    def program(scheduler: TaskScheduler) -> None:
        seen: set[str] = set()
        scheduler.new_task(race.worker(site, seen, ["/1", "/3", "/2"]), "fox")
        scheduler.new_task(race.worker(site, seen, ["/2"]), "owl")

    stepper = Stepper(program)
    for name in answer():
        stepper.step(name)
    stepper.run()
    assert site.requests.count("/2") == 2, f"no page was fetched twice: {site.requests}"


@exercise("Which line lets another task in between the check and the claim?")
def visit(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site, seen = SimulatedSite(latency=0), set[str]()
        scheduler.new_task(answer(site, seen, ["/1", "/2", "/4"]), "fox")
        scheduler.new_task(answer(site, seen, ["/3", "/1", "/2"]), "owl")
        return lambda: expect("the requests", sorted(site.requests), ["/1", "/2", "/3", "/4"])

    return every_schedule(program)


@exercise("`+=` reads the old total before the yield on its right. Fetch first, on its own line.")
def count_links(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site, totals = SimulatedSite(latency=0), {"links": 0}
        for url in ("/", "/1", "/9"):
            scheduler.new_task(answer(site, totals, url))
        return lambda: expect("the total of 4, 4 and 1 links", totals["links"], 9)

    return every_schedule(program)
