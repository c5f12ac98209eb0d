"""Check, then fetch: round robin hides a race that downloads a page twice. Try --explore."""

from collections.abc import Callable

from greenlet_sched import SimulatedSite, TaskScheduler
from greenlet_sched.core import Steps


def worker(site: SimulatedSite, seen: set[str], urls: list[str]) -> Steps[None]:
    for url in urls:
        if url not in seen:
            print("fetching", url)
            yield site.fetch(url)
            seen.add(url)


def program(
    scheduler: TaskScheduler, worker: Callable[..., Steps[None]] = worker
) -> Callable[[], None]:
    site = SimulatedSite(latency=0)
    seen: set[str] = set()
    scheduler.new_task(worker(site, seen, ["/1", "/2"]), "fox")
    scheduler.new_task(worker(site, seen, ["/3", "/1"]), "owl")

    def check() -> None:
        for url in site.requests:
            assert site.requests.count(url) == 1, f"{url} was fetched twice"

    return check
