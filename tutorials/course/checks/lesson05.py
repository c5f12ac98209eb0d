"""Queues and worker pools."""

from functools import partial

from greenlet_sched import Exploration, Queue, SimulatedSite, TaskGroup, TaskScheduler, sleep
from greenlet_sched.core import Steps

from ..checking import Answer, every_schedule, exercise, expect


def _crawl(worker: Answer, broken: list[str], scheduler: TaskScheduler) -> object:
    links = {"/": ["/1", "/2"], "/1": ["/"], "/2": ["/3", "/4"], "/3": [], "/4": []}
    site = SimulatedSite(links, broken=broken)

    def main() -> Steps[None]:
        queue, seen, workers = Queue[str](), {"/"}, TaskGroup()
        queue.put_nowait("/")
        for _ in range(2):
            workers.spawn(worker(site, queue, seen), "worker")
        yield queue.join()
        workers.cancel()

    def check() -> None:
        expect("the requests", sorted(site.requests), sorted(site.pages))
        expect("the most requests at once, with two workers,", site.peak, 2)
        expect("the time taken", scheduler.now, 3)

    scheduler.new_task(main())
    return check


@exercise("An empty queue is not a finished crawl. Loop for ever, and let get() do the waiting.")
def loyal_worker(answer: Answer) -> Exploration:
    return every_schedule(partial(_crawl, answer, []))


@exercise("Catch ConnectionError inside the loop, and call task_done() in a `finally`.")
def sturdy_worker(answer: Answer) -> Exploration:
    return every_schedule(partial(_crawl, answer, ["/1"]))


@exercise("join(timeout=...) raises TimeoutError. Cancel the workers whichever way it ends.")
def finish(answer: Answer) -> Exploration:
    def program(work: float, scheduler: TaskScheduler) -> object:
        queue = Queue[str]()
        queue.put_nowait("/")

        def worker() -> Steps[None]:
            while True:
                yield queue.get()
                yield sleep(work)
                queue.task_done()

        task = scheduler.new_task(answer(queue, [scheduler.new_task(worker()) for _ in "ab"], 5))

        def check() -> None:
            expect(f"with {work}s of work and 5s allowed, the result", task.result, work < 5)
            expect("the time taken", scheduler.now, min(work, 5))

        return check

    every_schedule(partial(program, 9))
    return every_schedule(partial(program, 2))
