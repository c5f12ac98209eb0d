"""The race repaired: no `yield` stands between the check and the claim."""

from collections.abc import Callable

from greenlet_sched import SimulatedSite, TaskScheduler
from greenlet_sched.core import Steps

from . import race


def worker(site: SimulatedSite, seen: set[str], urls: list[str]) -> Steps[None]:
    for url in urls:
        if url not in seen:
            seen.add(url)
            print("fetching", url)
            yield site.fetch(url)


def program(scheduler: TaskScheduler) -> Callable[[], None]:
    return race.program(scheduler, worker)
