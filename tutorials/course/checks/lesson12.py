"""Testing without waiting."""

import random
from collections.abc import Callable
from itertools import product

from greenlet_sched import Exploration, TaskScheduler
from greenlet_sched.core import Steps

from ..budget import next_trial
from . import Answer, exercise, expect, require
from .schedules import TITLES, Check, NotingSite, outcome, prove


class _Reshuffled(str):
    """The same text, which a set puts in another place, as it would in another run of Python."""

    def __hash__(self) -> int:
        return ~super().__hash__()


@exercise()
def pick_latencies(answer: Answer) -> None:
    urls = [f"/{number % 20}" for number in range(25)]

    def pick(seed: int, kind: type[str] = str) -> dict[str, float]:
        picked = answer(seed, [kind(url) for url in urls])
        hint = "Return a dictionary that has a latency for each URL."
        require(isinstance(picked, dict), f"it returned {type(picked).__name__}", hint)
        return {str(url): latency for url, latency in picked.items()}

    random.seed()  # Or an earlier answer may have left the dice just as this one will.
    shared = random.getstate()
    picked = pick(7)
    require(
        random.getstate() == shared,
        "it used the dice that the whole program shares, so other code can change its throws",
        "Make dice of your own: `dice = random.Random(seed)`, and then `dice.uniform(0, 2)`.",
    )
    expect("the URLs", sorted(picked), sorted(set(urls)), "Give every URL a latency.")
    require(
        all(isinstance(each, int | float) and 0 <= each <= 2 for each in picked.values()),
        "not every latency is a number between 0 and 2",
        "Throw `dice.uniform(0, 2)`.",
    )
    require(
        len(set(picked.values())) > 1,
        "every URL has the same latency",
        "Make the dice once, before the loop. New dice begin their throws again.",
    )
    hint = "Make the dice inside the function, and give them the seed."
    require(pick(7) == picked, "the same seed gave other latencies", hint)
    require(pick(8) != picked, "another seed gave the same latencies", hint)
    require(
        pick(7, _Reshuffled) == picked,
        "in another run of Python, the same seed gives other latencies",
        "The order of a set decides who gets which throw. Go through `sorted(...)` instead.",
    )


@exercise(
    endless="Stop when you have tried to leave out each item, and none can go.",
    hints={"IndexError": "The list gets shorter as you go. After each success, start again."},
)
def shrink(answer: Answer) -> None:
    bugs: list[Callable[[list[int]], bool]] = [
        lambda items: 3 in items and 8 in items and items.index(8) < items.index(3),
        lambda items: {9, 1, 5} <= set(items),
        lambda items: items.count(6) == 2,
        # The 8 can go only after the 2 has gone.
        lambda items: 4 in items and (8 in items or 2 not in items),
        lambda items: 4 in items and (2 in items or 8 not in items),
    ]
    for fails in bugs:
        next_trial()
        whole = [9, 8, 1, 6, 7, 3, 4, 6, 2, 5]
        small = answer(given := list(whole), fails)
        hint = "Make a new list for each try: `items[:place] + items[place + 1 :]`."
        expect("afterwards, the list that it was given", given, whole, hint)
        require(isinstance(small, list), f"it returned {small!r}", "Return the smallest list.")
        rest = iter(whole)
        hint = "Only leave items out. Keep the others in their order."
        require(all(item in rest for item in small), f"{small} is no part of {whole}", hint)
        hint = "Keep a shorter list only if `fails` is still true of it."
        require(fails(small), f"it returned {small}, which does not fail", hint)
        for place, item in enumerate(small):
            if small == whole:
                hint = "Try the list without each item in turn, and go on with one that fails."
            else:
                hint = "When one item has gone, another may be able to. Go on until none can."
            problem = f"it returned {small}, which still fails without its {item}"
            require(not fails(small[:place] + small[place + 1 :]), problem, hint)


@exercise(
    is_task=True,
    endless="Nobody needs to wait here, except for the page.",
    hints={"KeyError": "The screen starts empty. Write your note before the fetch."},
)
def latest_search(answer: Answer) -> Exploration:
    def trial(scheduler: TaskScheduler) -> Check:
        site, screen, begun = NotingSite(), dict[str, object](), list[str]()

        def press_a_key(text: str) -> Steps[None]:
            begun.append(text)
            yield from outcome(answer(site, screen, text))

        for text in "/1", "/2", "/3":
            scheduler.new_task(press_a_key(text), text)

        def check(punctual: bool) -> None:
            if screen.get("shows") in TITLES.values():
                hint = "Before the fetch, note which search is wanted. After it, look at the note."
            else:
                hint = 'The search that began last must put its page\'s title in screen["shows"].'
            story = f"after searches for {begun}, what the screen shows"
            expect(story, screen.get("shows"), TITLES[begun[-1]], hint)
            if punctual:
                hint = "Send each search at once. None has to wait for another, or for the clock."
                expect("the times of the requests", site.times, [0, 0, 0], hint)

        return check

    return prove(trial)


@exercise()
def earliest_request(answer: Answer) -> None:
    for not_before, now, seconds in product((0, 130, 100.5), (100, 120), (1, 30, 0)):
        wanted, given = max(not_before, now + seconds), answer(not_before, now, seconds)
        if given == now + seconds:
            hint = "An earlier answer asked for a longer wait. A new one must not cut that short."
        elif isinstance(given, int | float) and given > wanted:
            hint = "Waits do not add up. Wait as long as you must, and no longer."
        else:
            hint = "The wait counts from `now`. Return the time at which it is over."
        expect(f"for {not_before=}, {now=} and {seconds=}, the earliest time", given, wanted, hint)
