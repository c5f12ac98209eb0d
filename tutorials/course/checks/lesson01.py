"""A function that pauses."""

import inspect

from ..checking import Answer, exercise, expect


@exercise("Write a loop, and hand out each URL as you come to it.")
def article_urls(answer: Answer) -> None:
    assert inspect.isgenerator(answer(7, 9)), "it should give a generator, not a finished list"
    expect("the URLs from 7 to 9", list(answer(7, 9)), [f"/article/{n}.htm" for n in (7, 8, 9)])
    expect("the URLs from 5 to 5", list(answer(5, 5)), ["/article/5.htm"])


@exercise("Keep a set. `url = yield is_new` gives the last answer and receives the next URL.")
def link_filter(answer: Answer) -> None:
    for urls, wanted in ("aba", [True, True, False]), ("bbab", [True, False, True, False]):
        receiver, links = answer(), [f"/{letter}" for letter in urls]
        expect(f"the answers to {links}", [receiver.send(link) for link in links], wanted)


@exercise("The error is raised at the yield. Catch it there, inside a loop of three turns.")
def ask_for(answer: Answer) -> None:
    for failures in range(4):
        asker, requests = answer("/a"), []
        try:
            requests.append(next(asker))
            for _ in range(failures):
                requests.append(asker.throw(ConnectionError("the server hung up")))
            asker.send("<html>")
        except StopIteration as stop:
            expect(
                f"the requests after {failures} failures", requests, ["/a"] * min(failures + 1, 3)
            )
            expect("the result", stop.value, "<html>" if failures < 3 else None)
        else:
            raise AssertionError("it should return after one page, or after three failures")
