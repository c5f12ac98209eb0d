"""Locks and deadlocks."""

from greenlet_sched import Exploration, Lock, Semaphore, SimulatedSite, TaskScheduler
from greenlet_sched.core import Steps

from ..checking import Answer, every_schedule, exercise, expect


@exercise("Hold the lock around the check and the login together, but not around the last fetch.")
def fetch_as_member(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site, session, lock = SimulatedSite(), {"logged_in": False}, Lock("login")
        for url in ("/1", "/2"):
            scheduler.new_task(answer(site, session, lock, url), "worker")

        def check() -> None:
            expect("the number of logins", site.requests.count("/login"), 1)
            expect("the requests after the first", sorted(site.requests[1:]), ["/1", "/2"])
            expect("the time for a login, then two pages at once,", scheduler.now, 2)

        return check

    return every_schedule(program)


@exercise("Find an order for two names that does not depend on which way the URL moves.")
def move_url(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        locks = {name: Lock(name) for name in ("todo", "done")}

        class Guarded(list[str]):
            def append(self, url: str) -> None:
                assert all(lock.locked() for lock in locks.values()), (
                    "hold both locks to move a URL"
                )
                super().append(url)

        lists = {"todo": Guarded(["/1"]), "done": Guarded(["/2"])}
        scheduler.new_task(answer(lists, locks, "todo", "done"), "fox")
        scheduler.new_task(answer(lists, locks, "done", "todo"), "owl")

        def check() -> None:
            expect("the lists", lists, {"todo": ["/2"], "done": ["/1"]})
            assert not any(lock.locked() for lock in locks.values()), "a lock was never released"

        return check

    return every_schedule(program)


@exercise("If the fetch raises, the line after it never runs. `with (yield ...)` always releases.")
def limited_fetch(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site, semaphore = SimulatedSite(broken=["/1", "/2"]), Semaphore(2)
        outcomes: list[str] = []

        def worker(url: str) -> Steps[None]:
            try:
                outcomes.append((yield from answer(site, semaphore, url)).title)
            except ConnectionError:
                outcomes.append("error")

        for url in ("/1", "/2", "/3"):
            scheduler.new_task(worker(url))

        def check() -> None:
            expect("the outcomes", sorted(outcomes), ["Page /3", "error", "error"])
            expect("the most requests at once", site.peak, 2)

        return check

    return every_schedule(program)
