"""From one process to many."""

from functools import partial

from greenlet_sched import SimulatedSite, TaskScheduler, now
from greenlet_sched.core import Steps

from ..checking import Answer, every_schedule, exercise, expect


@exercise("Loop over a copy of the items, since you delete as you go. Leave live leases alone.")
def reclaim(answer: Answer) -> None:
    leases, todo = {"/1": 5, "/2": 30, "/3": 9}, ["/4"]
    for _ in range(2):
        answer(leases, todo, 10)
        expect("at time 10, with deadlines 5, 30 and 9, todo", sorted(todo), ["/1", "/3", "/4"])
        expect("the leases", leases, {"/2": 30})


@exercise("Compare the ticket with the URL's current one. A finished URL has no current ticket.")
def accept(answer: Answer) -> None:
    late, current = (1, "from the old owner"), (2, "from the new owner")
    for arrivals in [late, current], [current, late], [current, current]:
        tickets, records = {"/1": 2}, list[tuple[str, str]]()
        for ticket, title in arrivals:
            answer(tickets, records, "/1", ticket, title)
        order = [ticket for ticket, _ in arrivals]
        expect(
            f"after tickets {order}, of which 2 is current, records", records, [("/1", current[1])]
        )


@exercise("Spawn a task that sleeps and renews for ever. Cancel it in a `finally`.")
def fetch_and_renew(answer: Answer) -> None:
    def program(broken: list[str], scheduler: TaskScheduler) -> object:
        site, renewals = SimulatedSite(latency=3.5, broken=broken), list[float]()

        def renew() -> None:
            assert now() < 3.5, "the lease was renewed after the fetch had ended"
            renewals.append(now())

        def worker() -> Steps[None]:
            try:
                page = yield from answer(site, "/1", renew)
            except ConnectionError:
                return
            expect("the page's title", getattr(page, "title", None), "Page /1")

        scheduler.new_task(worker())
        return lambda: expect("the times of the renewals", [t for t in renewals if t], [1, 2, 3])

    every_schedule(partial(program, []))
    every_schedule(partial(program, ["/1"]))
