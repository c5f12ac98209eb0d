"""Tasks and results."""

import inspect

from greenlet_sched import Exploration, SimulatedSite

from ..checking import Answer, every_schedule, exercise, returns


@exercise("Calling title_of() only makes a generator. `yield from` runs it and gives its result.")
def shout_title(answer: Answer) -> Exploration:
    return every_schedule(returns(lambda: answer(SimulatedSite(), "/7"), "PAGE /7", seconds=1))


@exercise("Use two loops: spawn every task in the first, and join them in the second.")
def all_titles(answer: Answer) -> Exploration:
    urls, titles = ["/1", "/2", "/3"], ["Page /1", "Page /2", "Page /3"]
    return every_schedule(
        returns(lambda: answer(SimulatedSite(slow={"/1": 3, "/2": 2}), urls), titles, seconds=3)
    )


@exercise("Write `async def`, and put `await` wherever there was a `yield`.")
def follow_first_link(answer: Answer) -> Exploration:
    assert inspect.iscoroutinefunction(answer), "it should be an `async def` with no `yield` in it"
    return every_schedule(returns(lambda: answer(SimulatedSite(), "/1"), "Page /4", seconds=2))
