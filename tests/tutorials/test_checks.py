"""Typical wrong answers must fail, each for its own reason.

A wrong answer is a solution with one slip made in it.
"""

import pytest
from course.checking import exercises, judge

from tutorials.build import FOLDER

# Exercise, lesson, the right text, the wrong text, and what the verdict must say.
SLIPS = [
    ("article_urls", 1, "last + 1", "last", "from 7 to 9"),
    ("link_filter", 1, "@primed\n", "", "just-started generator"),
    ("link_filter", 1, "url not in seen", "url in seen", "the answers"),
    ("ask_for", 1, "range(3)", "range(2)", "after 2 failures"),
    ("ask_for", 1, "range(3)", "range(9)", "after 3 failures"),
    ("round_robin", 2, "popleft()", "pop()", "the order"),
    ("round_robin", 2, "continue", "break", "the order"),
    (
        "count_words",
        2,
        "        yield",
        "        if len(counts) % 2:\n            yield",
        "one turn",
    ),
    ("round_robin_with_spawn", 2, "append(child)", "appendleft(child)", "the order"),
    ("start_downloads", 3, "[url]))", "urls))", "the requests"),
    ("polite", 3, "yield sleep(delay)", "sleep(delay)", "never yielded"),
    ("polite", 3, "yield sleep(delay)", "yield", "the time"),
    ("run_sleepers", 3, "clock + seconds", "seconds", "order of waking"),
    ("shout_title", 4, "yield from title_of", "yield title_of", "use `yield from`"),
    ("all_titles", 4, "for task in tasks", "for task in tasks[::-1]", "the result"),
    ("all_titles", 4, "(yield task.join())", "task.result", "the result"),
    ("follow_first_link", 4, "linked = await", "linked =", "never awaited"),
    (
        "loyal_worker",
        5,
        "        queue.task_done()\n\n\ndef sturdy",
        "\n\ndef sturdy",
        "Missing task_done",
    ),
    (
        "loyal_worker",
        5,
        "queue.get()\n        page",
        "queue.get()\n        queue.task_done()\n        page",
        "requests",
    ),
    ("sturdy_worker", 5, "finally:", "else:", "Missing task_done"),
    ("sturdy_worker", 5, "print(error)", "return", "the time"),
    ("finish", 5, "    finally:\n", "    else:\n", "Cancel idle workers"),
    ("finish", 5, "timeout=seconds", "", "the result"),
    ("unlucky_schedule", 6, '"fox", "owl"', '"fox", "fox", "owl"', "no page was fetched twice"),
    (
        "visit",
        6,
        "            seen.add(url)",
        "            yield\n            seen.add(url)",
        "the requests",
    ),
    ("count_links", 6, "+= len(page.links)", "= len(page.links)", "the total"),
    ("fetch_as_member", 7, "True\n    yield site", "True\n        yield site", "two pages at once"),
    ("fetch_as_member", 7, 'if not session["logged_in"]', "if True", "number of logins"),
    ("move_url", 7, "sorted([source, target])", "target, source", "Cycle"),
    ("move_url", 7, ", (yield locks[second].acquire())", "", "hold both"),
    ("limited_fetch", 7, "with (yield semaphore.acquire())", "if True", "at once"),
    ("fetch_with_retries", 8, "(1, 2)", "(1, 1)", "times of the requests"),
    ("fetch_with_retries", 8, "(1, 2)", "(1, 2, 4)", "times of the requests"),
    ("title_or_none", 8, "except TimeoutError", "except ConnectionError", "TimeoutError"),
    ("take_one", 8, "        raise\n", "", "state"),
    ("take_one", 8, "finally:", "else:", "unfinished"),
    ("receive_all", 9, "data += piece", "data = piece", "the bytes"),
    ("fetch_statuses", 9, "force_instance=True, ", "", "not 10"),
    ("fetch_statuses", 9, ", raise_error=False", "", "404"),
    ("finished_within", 9, "timeout=timedelta(seconds=seconds)", "", "give up"),
    ("paced_fetch", 10, 'max(now(), pace["next"])', "now()", "the requests"),
    ("paced_fetch", 10, 'max(now(), pace["next"])', 'pace["next"]', "duration"),
    (
        "paced_fetch",
        10,
        '    pace["next"] = turn + delay\n    yield sleep(turn - now())',
        '    yield sleep(turn - now())\n    pace["next"] = turn + delay',
        "the requests",
    ),
    ("retry_delay", 10, "max(2**attempt, retry_after or 0)", "2**attempt", "retry_after=30"),
    ("retry_delay", 10, "(429, 500, 502, 503, 504)", "range(400, 600)", "404"),
    ("members_prices", 10, 'login=site + "login", form=form, ', "", "prices"),
    ("members_prices", 10, "float(", "str(", "prices"),
    ("reclaim", 11, "list(leases.items())", "leases.items()", "changed size"),
    ("reclaim", 11, "            del leases[url]\n", "", "the leases"),
    ("accept", 11, "tickets.get(url) == ticket", "url in tickets", "old owner"),
    ("accept", 11, "        del tickets[url]\n", "", "2, 2"),
    ("fetch_and_renew", 11, "task.cancel()", "pass", "after the fetch"),
]


@pytest.mark.parametrize(("name", "lesson", "right", "wrong", "reason"), SLIPS)
def test_a_typical_slip_fails(name, lesson, right, wrong, reason):
    source = (FOLDER / "solutions" / f"lesson{lesson:02}.py").read_text(encoding="utf-8")
    assert right in source
    namespace = {}
    exec(source.replace(right, wrong), namespace)
    verdict = judge(namespace[name])
    assert not verdict.passed
    assert reason in verdict.text.partition("\nHint: ")[0]


def test_every_exercise_has_a_slip():
    assert {slip[0] for slip in SLIPS} == set(exercises())


def test_a_failure_shows_the_schedule_that_broke_it():
    def visit(site, seen, urls):
        for url in urls:
            if url not in seen:
                yield site.fetch(url)
                seen.add(url)

    verdict = judge(visit)
    assert "Schedule: fox, owl" in verdict.text
    assert list(verdict.picture.lanes) == ["fox", "owl"]


def test_an_answer_that_never_ends_fails():
    def polite(site, urls, delay):
        while True:
            yield

    assert "still running" in judge(polite).text


def test_a_renamed_answer_is_told_so():
    assert "no exercise called len" in judge(len).text
