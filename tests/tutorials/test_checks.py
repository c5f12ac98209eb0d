"""A check passes right answers, fails wrong ones with a hint that fits, and always comes back."""

import _thread
import re
import threading

import pytest
from course import budget
from course.checking import judge
from course.checks import exercises

from .answers import Attempt, body, change
from .attempts import WRONG_ANSWERS
from .right_answers import RIGHT_ANSWERS


def verdict_on(attempt):
    return judge(attempt.function())


def cases(attempts):
    """The checks of the lessons that run real servers are left to the long tests."""
    lessons = {name: each.examine.__module__[-2:] for name, each in exercises()}
    return [
        pytest.param(
            a, id=a.exercise, marks=[pytest.mark.long] * (lessons[a.exercise] in ("09", "10"))
        )
        for a in attempts
    ]


@pytest.mark.parametrize("attempt", cases(WRONG_ANSWERS))
def test_a_wrong_answer_fails_with_the_hint_that_fits(attempt):
    verdict = verdict_on(attempt)
    assert not verdict.passed, attempt.source
    assert attempt.verdict in verdict.text, attempt.source
    assert not re.search(r"\.py, line|0x", verdict.text), "it shows a line that is not theirs"


@pytest.mark.parametrize("attempt", cases(RIGHT_ANSWERS))
def test_another_right_answer_passes(attempt):
    verdict = verdict_on(attempt)
    assert verdict.passed, verdict.text
    assert attempt.verdict in verdict.text


def test_every_exercise_has_several_wrong_answers():
    tried = [attempt.exercise for attempt in WRONG_ANSWERS]
    assert [name for name, _ in exercises() if tried.count(name) < 4] == []


@pytest.mark.parametrize("name", [name for name, _ in exercises()])
def test_an_error_shows_the_learners_own_line(name):
    pause = (
        "\nyield"
        if re.search(r"(?m)^    (    )*\S.*yield|^ +yield", change(name, "").source)
        else ""
    )
    text = verdict_on(body(name, "", f"pages = misspelt + 1{pause}")).text
    assert re.search(
        r"NameError: .*\n  line \d+: pages = misspelt \+ 1\nHint: Check the spel", text
    )


def test_a_failure_shows_the_schedule_that_broke_it_and_what_it_printed():
    verdict = verdict_on(change("visit", "", "seen.add(url)", "print(url); yield; seen.add(url)"))
    assert re.search(r"(?s)Schedule: (fox|owl), .*It printed:.*  /1\n", verdict.text)
    assert list(verdict.picture.lanes) == ["fox", "owl"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("polite", "yield\nwhile urls: n = 1", "50,000 lines. The last was\n.*: while urls: n = 1"),
        ("finished_within", "while True: await asyncio.sleep(1)", "50,000 lines"),
        ("accept", "while True:\n  try: 1 / 0\n  except BaseException: pass", "50,000 lines"),
        ("accept", "while True: title += title", "MB of memory, at\n.*: while True: title"),
        ("accept", "list(itertools.count())", "MB of memory, at\n.*: list"),
        ("accept", "accept(tickets, records, url, ticket, title)", "calls itself"),
        ("accept", "raise SystemExit", "use `return`"),
        ("accept", "import os; os._exit(0)", "Python itself stopped"),
        ("accept", "input()", "EOFError.*\n.*: input"),
    ],
)
def test_a_runaway_is_stopped(name, code, words, monkeypatch):
    monkeypatch.setattr(budget, "MEGABYTES", 150)
    assert re.search(f"(?s)Not yet.*{words}.*", verdict_on(body(name, "", code)).text)


@pytest.mark.parametrize(
    ("limit", "code", "words"),
    [
        ("SECONDS_ON_ONE_LINE", "time.sleep(3600)", r"seconds on\n.*: time.sleep\(3600\)"),
        ("SECONDS", "while True: time.sleep(0.01)", "still running after 0.2 seconds"),
    ],
)
def test_a_wait_is_cut_short(limit, code, words, monkeypatch):
    monkeypatch.setattr(budget, limit, 0.2)
    assert re.search(words, verdict_on(body("reclaim", "", code)).text)


def test_an_interrupt_stops_the_answer_and_the_next_check_works():
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        verdict_on(body("round_robin", "", "time.sleep(3600)"))
    assert verdict_on(change("round_robin", "")).passed


def test_a_task_that_refuses_to_end_does_not_spoil_the_next_check():
    stubborn = "while True:\n  try: yield queue.get()\n  except BaseException: pass"
    assert not verdict_on(body("loyal_worker", "", stubborn)).passed
    collecting = change("shout_title", "", "title = ", "import gc; gc.collect(); title = ")
    assert verdict_on(collecting).passed


def test_an_answer_cannot_change_the_notebooks_variables():
    answer = Attempt("reclaim", "log = []\ndef reclaim(*_): log.append(1)", "").function()
    assert "Problem: at time 10" in judge(answer).text
    assert answer.__globals__["log"] == []


def test_a_variable_that_is_left_over_from_another_cell_is_named():
    source = "ready = [(n for n in 'ab')]\ndef round_robin(tasks): next(ready[0])"
    assert "it uses `ready`" in verdict_on(Attempt("round_robin", source, "")).text


def test_a_changed_name_or_signature_is_explained():
    assert "no exercise called cases" in judge(cases).text
    assert "with no ()" in judge(n for n in "ab").text
    assert "starter's parameters" in verdict_on(change("accept", "", ", title)", ")")).text
