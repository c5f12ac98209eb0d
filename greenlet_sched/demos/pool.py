"""A crawler: four workers share a queue, and `join` knows when they are done."""

from collections.abc import Callable

from greenlet_sched import Queue, SimulatedSite, TaskGroup, TaskScheduler, now
from greenlet_sched.core import Steps


def worker(site: SimulatedSite, queue: Queue[str], seen: set[str]) -> Steps[None]:
    while True:
        url = yield queue.get()
        try:
            page = yield site.fetch(url)
            print(f"{now():.1f}s  {page.title}")
            for link in page.links:
                if link not in seen:
                    seen.add(link)
                    queue.put_nowait(link)
        finally:
            queue.task_done()


def main(site: SimulatedSite) -> Steps[None]:
    queue, seen, workers = Queue[str](), {"/"}, TaskGroup()
    queue.put_nowait("/")
    for _ in range(4):
        workers.spawn(worker(site, queue, seen))
    try:
        yield queue.join(timeout=30)
    finally:
        workers.cancel()
    yield workers.join()


def program(scheduler: TaskScheduler) -> Callable[[], None]:
    site = SimulatedSite(13, slow={"/2": 2, "/5": 1.5})
    scheduler.new_task(main(site))

    def check() -> None:
        assert sorted(site.requests) == sorted(site.pages), "each page should be fetched once"

    return check
