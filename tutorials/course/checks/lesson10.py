"""A polite crawler."""

from functools import cache

from greenlet_sched import Exploration, Page, SimulatedSite, TaskScheduler, now, operation, sleep
from greenlet_sched.core import Steps
from tornado_crawl.demo.products import product

from ..checking import Answer, every_schedule, exercise, expect, on_its_own_loop
from ..network import start_practice_site


@exercise(
    'Book your moment and move pace["next"] on, both before you sleep. It may be in the past.'
)
def paced_fetch(answer: Answer) -> Exploration:
    def program(scheduler: TaskScheduler) -> object:
        times: list[float] = []

        class Site(SimulatedSite):
            @operation
            def fetch(self, url: str) -> Steps[Page]:
                times.append(now())
                return (yield from super().fetch(url))

        site, pace = Site(latency=3), {"next": 0}

        def worker(arrival: float) -> Steps[None]:
            if arrival:
                yield sleep(arrival)
            yield from answer(site, pace, "/1", 2)

        for arrival in (0, 0, 0, 20, 21):
            scheduler.new_task(worker(arrival))
        what = "for workers that come at 0, 0, 0, 20 and 21, with a delay of 2, the requests' times"
        return lambda: expect(what, times, [0, 2, 4, 20, 22])

    return every_schedule(program)


@exercise("First rule out what is not worth another try. Then take the longer of the two waits.")
def retry_delay(answer: Answer) -> None:
    cases = [(503, 1, None, 2), (500, 2, None, 4), (404, 1, None, None), (200, 1, None, None)]
    limits = [(503, 3, None, None), (429, 1, 30, 30), (429, 2, 1, 4)]
    for status, attempt, retry_after, wanted in [*cases, *limits]:
        what = f"for {status=}, {attempt=} and {retry_after=}, the delay"
        expect(what, answer(status, attempt, retry_after), wanted)


@cache
def _site() -> str:
    return start_practice_site(latency=0)


@exercise('Add login=, form= and field={"price": ".price"}. A field is text, with a € in front.')
def members_prices(answer: Answer) -> None:
    async def examine() -> None:
        prices = sorted(float(product(number).price) for number in (1, 2, 3))
        expect("the prices", await answer(site), prices)

    site = _site()
    on_its_own_loop(examine())
