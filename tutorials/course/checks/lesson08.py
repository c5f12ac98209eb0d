"""Failure, timeouts and cancellation."""

from functools import partial

from greenlet_sched import Exploration, Page, Queue, SimulatedSite, TaskScheduler, now, operation
from greenlet_sched.core import Steps

from ..checking import Answer, every_schedule, exercise, expect, returns


class _FlakySite(SimulatedSite):
    """Hangs up on its first few requests, and notes when each request came."""

    def __init__(self, failures: int) -> None:
        super().__init__()
        self.failures = failures
        self.times: list[float] = []

    @operation
    def fetch(self, url: str) -> Steps[Page]:
        self.times.append(now())
        self.broken = [url] if len(self.times) <= self.failures else []
        return (yield from super().fetch(url))


@exercise("Catch ConnectionError in a loop. The last attempt has no sleep after it.")
def fetch_with_retries(answer: Answer) -> None:
    def program(failures: int, scheduler: TaskScheduler) -> object:
        site = _FlakySite(failures)

        def worker() -> Steps[str]:
            try:
                return repr(getattr((yield from answer(site, "/1")), "title", None))
            except ConnectionError:
                return "ConnectionError"

        task = scheduler.new_task(worker())

        def check() -> None:
            situation = f"if the first {failures} fail, and each takes a second,"
            expect(f"{situation} the times of the requests", site.times, [0, 2, 5][: failures + 1])
            expect("the outcome", task.result, "'Page /1'" if failures < 3 else "ConnectionError")
            expect("the time taken", scheduler.now, site.times[-1] + 1)

        return check

    for failures in range(4):
        every_schedule(partial(program, failures))


@exercise("Put `with timeout(seconds):` inside a `try`, and catch TimeoutError outside the block.")
def title_or_none(answer: Answer) -> None:
    every_schedule(returns(lambda: answer(SimulatedSite(latency=60), "/1", 5), None, seconds=5))
    every_schedule(returns(lambda: answer(SimulatedSite(latency=2), "/1", 5), "Page /1", seconds=2))


@exercise("At which yield do you hold a URL? Catch Cancelled there; put_nowait needs no yield.")
def take_one(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        site, queue, done = SimulatedSite(latency=0), Queue[str](), list[str]()
        for url in ("/1", "/2"):
            queue.put_nowait(url)
        tasks = [scheduler.new_task(answer(site, queue, done), name) for name in ("fox", "owl")]

        def check() -> None:
            waiting = [queue.get_nowait() for _ in range(queue.qsize())]
            expect("the URLs, done or still queued,", sorted(done + waiting), ["/1", "/2"])
            expect("the queue's count of unfinished items", queue.unfinished, len(waiting))
            for task in tasks:
                expect(
                    f"{task.name}'s state",
                    task.state,
                    "cancelled" if task.cancellations else "done",
                )
            expect("the number of URLs done", len(done), sum(t.state == "done" for t in tasks))

        return check

    return every_schedule(program, cancel=True)
