"""A function that pauses."""

import inspect
import tracemalloc
from contextlib import suppress
from itertools import islice

from . import Answer, Wrong, exercise, expect, require


@exercise(
    endless="The loop never reaches its `yield`, or its end. Does the number go up each time?"
)
def article_urls(answer: Answer) -> None:
    require(
        inspect.isgenerator(answer(7, 9)),
        "calling it should give a generator",
        "Write a loop, and `yield` each URL as you come to it.",
    )
    for first, last in (7, 9), (5, 5), (98, 101):
        wanted = [f"/article/{number}.htm" for number in range(first, last + 1)]
        urls = list(islice(answer(first, last), len(wanted) + 1))
        if urls and isinstance(urls[0], list):
            hint = "That yields one list. Yield the URLs one at a time, in a loop."
        elif urls and "{" in str(urls[0]):
            hint = 'The braces are still there. Put an `f` before the quote: f"/article/...".'
        elif len(urls) > 1 and urls[0] == urls[1]:
            hint = "The same URL comes again. Does the number go up on each turn of the loop?"
        elif urls == wanted[:-1] or urls[:-1] == wanted:
            hint = "It stops at the wrong place. `last` should be the last number that it uses."
        else:
            hint = 'Yield f"/article/{number}.htm" for each number from `first` to `last`.'
        expect(f"the URLs from {first} to {last}", urls, wanted, hint)

    tracemalloc.start()
    try:
        next(answer(1, 5_000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    require(
        peak < 30_000,
        "asked for the first of 5,000 URLs, it prepared them all",
        "Build no list. Make each URL just before you yield it.",
    )


@exercise(
    endless="Each turn of the loop must reach a `yield`, to wait for the next URL.",
    hints={
        "just-started generator": "Keep `@primed`, so that it stands at its first `yield`.",
        "StopIteration": "The generator ended. It must loop for ever, to take any number of URLs.",
        "UnboundLocalError": (
            "The right side of `url = yield ...` runs first, before any URL has come. Start with "
            "`is_new = None`, write `url = yield is_new`, and work out `is_new` after that."
        ),
        "not an iterator": "Without a `yield`, it is not a generator.",
    },
)
def link_filter(answer: Answer) -> None:
    require(
        inspect.isgenerator(answer()),
        "calling it should give a generator",
        "Keep the `yield`. `url = yield is_new` gives the last answer, and receives the next URL.",
    )
    for links in ["/a", "/b", "/a"], ["/b", "/b", "/a", "/b"], ["/ab", "/a", "/c", "/d", "/ab"]:
        receiver = answer()
        answers = [receiver.send(link) for link in links]
        wanted = [link not in links[:position] for position, link in enumerate(links)]
        if None in answers[1:]:
            hint = "Use one `yield`, which both answers and receives: `url = yield is_new`."
        elif links[0] == "/b" and not answers[0]:
            hint = "This is a new filter, yet it remembers. Make the set inside the function."
        elif answers == [not each for each in wanted]:
            hint = "That is the wrong way round. True means that the URL is new."
        elif not any(answers[1:]):
            hint = (
                "Ask whether the URL is new before you add it to the set. By the next `yield` it "
                "is too late to ask, so keep the answer in a variable: `url = yield is_new`."
            )
        else:
            hint = "Keep a set of every URL that was sent, and make it once, before the loop."
        expect(f"the answers to {links}", answers, wanted, hint)


@exercise(
    endless="Each turn of the loop must reach the `yield`, and count one attempt.",
    hints={"ConnectionError": "The error is raised at the `yield`. Put a `try` around that."},
)
def ask_for(answer: Answer) -> None:
    require(inspect.isgenerator(answer("/a")), "it is not a generator", "Keep `page = yield url`.")
    for failures in range(4):
        url, page = f"/{failures}", f"<p>Page {failures}</p>"
        asker, requests = answer(url), []
        try:
            requests.append(next(asker))
            for _ in range(failures):
                requests.append(asker.throw(ConnectionError("the server hung up")))
            requests.append(asker.send(page))
        except StopIteration as stop:
            result = stop.value
        else:
            result = None
        if failures == 3 or len(requests) <= failures:
            hint = "It should ask three times in all, and then give up."
        else:
            hint = "Yield the URL. As soon as the page has come, return it."
        wanted = [url] * min(failures + 1, 3)
        expect(f"after {failures} failures, the requests", requests, wanted, hint)
        hint = "Return what the `yield` gave you, or None after the third failure."
        expect(
            f"after {failures} failures, the result", result, page if failures < 3 else None, hint
        )

    asker = answer("/a")
    next(asker)
    with suppress(ZeroDivisionError):
        with suppress(StopIteration):
            asker.throw(ZeroDivisionError())
        raise Wrong("it swallowed a ZeroDivisionError too", "Catch only ConnectionError.")
