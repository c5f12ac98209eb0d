import contextvars
import itertools
import random
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenlet_sched import Lock, Mistake, Player, Queue, Stepper, explore, sleep, timeout
from greenlet_sched.demos import countdown, philosophers, race, race_fixed
from greenlet_sched.diagnostics.errors import describe
from greenlet_sched.player import recording
from greenlet_sched.player.recording import Recording
from greenlet_sched.player.replay import Move, Replay


def endings(program):
    return {state.verdict for state in Recording(program, []).states if state.verdict}


def scripted(scripts):
    """Tasks whose place in their loop, and whose shared log, no variable shows in full."""

    def program(scheduler):
        class Hidden:
            def __repr__(self):
                return "hidden"

        log, lock, queue = Hidden(), Lock(), Queue()
        log.last = 0

        def task(number, script):
            for action in script:
                if action == "write":
                    log.last = number
                elif action == "read":
                    print(number, "read", log.last)
                elif action == "release" and lock.locked():
                    lock.release()
                elif action == "put":
                    queue.put_nowait(number)
                if action == "acquire":
                    yield lock.acquire()
                elif action == "get":
                    print((yield queue.get()))
                else:
                    yield sleep(action == "sleep")

        for number, script in enumerate(scripts):
            scheduler.new_task(task(number, script))

    return program


actions = st.sampled_from(["write", "read", "acquire", "release", "put", "get", "sleep"])


@pytest.mark.long
@settings(max_examples=30)
@given(st.lists(st.lists(actions, max_size=3), min_size=2, max_size=3), st.randoms())
def test_any_walk_through_a_recording_is_what_the_program_really_does(scripts, chance):
    program = scripted(scripts)
    recorded = Recording(program, [])
    assert recorded.complete
    for _ in range(10):
        state, printed = recorded.states[0], ""
        with closing(Replay(program)) as run:
            while not run.finished:
                assert set(state.moves) == set(run.options(late=True))
                move = chance.choice(run.options(late=True))
                run.play(move)
                effect, number = state.moves[move]
                state, printed = recorded.states[number], printed + effect.printed
                assert effect.changes[-1].time == run.scheduler.trace[-1].time
            assert printed == run.output.getvalue()
            assert state.verdict[0] == ("deadlock" if run.error else "finished")


def test_schedules_that_meet_are_recorded_once():
    def program(scheduler):
        for _ in range(3):
            scheduler.new_task(countdown.countup(4))

    notebooks_own = contextvars.copy_context()
    notebooks_own.run(contextvars.ContextVar("opaque").set, threading.Lock())
    assert len(notebooks_own.run(Recording, program, []).states) == 6**3


def test_states_that_cannot_be_compared_are_kept_apart():
    def program(scheduler):
        def task(opaque):
            yield

        for _ in range(2):
            scheduler.new_task(task(threading.Lock()))

    assert len(Recording(program, []).states) > 3**2


def test_it_holds_the_good_endings_and_the_bad():
    assert endings(race.program) == {
        ("passed", ""),
        ("failed", "AssertionError: /1 was fetched twice"),
    }
    assert endings(race_fixed.program) == {("passed", "")}
    assert {kind for kind, _ in endings(philosophers.program)} == {"finished", "deadlock"}


def test_it_follows_the_moves_of_a_failure_even_a_cancellation():
    def program(scheduler):
        lock = Lock()

        def careless():
            yield lock.acquire()
            yield sleep(1)
            lock.release()

        scheduler.new_task(careless())
        scheduler.new_task(careless())

    failure = explore(program, cancel=True).failure
    recorded = Recording(program, failure.moves)
    assert recorded.schedule == failure.moves
    assert "Never released" in describe(failure.error)
    assert any(state.verdict and "Never released" in state.verdict[1] for state in recorded.states)


def test_a_timeout_that_only_lateness_caused_is_no_failure():
    def impatient(limit):
        with timeout(limit):
            yield sleep(1)
            yield sleep(1)

    def program(scheduler, limit=3):
        def nap():
            yield sleep(5)

        scheduler.new_task(impatient(limit))
        scheduler.new_task(nap())

    assert {kind for kind, _ in endings(program)} == {"finished", "late"}
    assert "failed" in {kind for kind, _ in endings(lambda scheduler: program(scheduler, 1.5))}


def test_a_full_recording_says_so_and_has_no_dead_end(monkeypatch):
    monkeypatch.setattr(recording, "MOST_STATES", 100)
    monkeypatch.setattr(recording, "BUDGET", 50)
    recorded = Recording(countdown.program, [])
    assert (recorded.complete, recorded.searched, recorded.failure) == (False, 50, [])
    assert all(state.moves or state.verdict for state in recorded.states)


def late_philosophers(scheduler):
    def philosopher(nap, left, right):
        yield sleep(nap)
        with (yield left.acquire()), (yield right.acquire()):
            pass

    forks = [Lock(f"fork {number}") for number in range(5)]
    for seat in range(5):
        scheduler.new_task(philosopher(seat + 1, forks[seat], forks[seat - 4]), f"p{seat}")


def test_even_a_full_recording_has_the_failure_that_the_explorer_finds(monkeypatch):
    monkeypatch.setattr(recording, "MOST_STATES", 50)
    recorded = Recording(late_philosophers, [])
    assert not recorded.complete
    assert recorded.failure == explore(late_philosophers).failure.moves
    state = recorded.states[0]
    for move in recorded.failure:
        state = recorded.states[state.moves[move][1]]
    assert state.verdict[0] == "deadlock"


def test_slow_steps_end_a_recording_by_their_lines_and_not_by_the_time(monkeypatch):
    def count(lines):
        for _ in range(3):
            for _ in range(lines):
                pass
            yield

    def recorded(lines):
        return Recording(lambda scheduler: [scheduler.new_task(count(lines)) for _ in "ab"], [])

    monkeypatch.setattr(recording, "MOST_WORK", 20_000)
    hours = itertools.count(step=3600)
    monkeypatch.setattr(time, "monotonic", lambda: next(hours))
    assert recorded(1).complete
    assert not recorded(1000).complete


def test_a_program_that_never_ends_is_cut_short(monkeypatch):
    monkeypatch.setattr(recording, "MOST_STEPS", 20)

    def count():
        for number in itertools.count():
            yield print(number)

    recorded = Recording(lambda scheduler: scheduler.new_task(count()), [])
    assert len(recorded.schedule) == 20


def test_too_many_tasks_are_refused():
    with pytest.raises(ValueError, match="at most 100 tasks at once, and this program has 3,000"):
        Player(lambda scheduler: [scheduler.new_task(countdown.countup(1)) for _ in range(3000)])


def test_a_loop_without_a_yield_is_named():
    def spin():
        yield
        while True:
            try:  # noqa: SIM105
                pass
            except Exception:
                pass

    with pytest.raises(Mistake, match="spin ran 1,000,000 lines and never yielded"):
        Player(lambda scheduler: scheduler.new_task(spin()))


def test_real_sleeps_and_chance_are_made_repeatable():
    def hog():
        yield sleep(random.random())
        time.sleep(3600)

    def program(scheduler):
        scheduler.new_task(hog())
        scheduler.new_task(hog())

    before = random.getstate()
    assert Player(program).html() == Player(program).html()
    assert random.getstate() == before


def test_bad_programs_and_moves_are_explained():
    total = []

    def leaky():
        total.append(1)
        yield

    with pytest.raises(Mistake, match="did something else"):
        Player(lambda scheduler: scheduler.new_task(leaky()))
    with pytest.raises(Mistake, match="cannot be rewound"):
        Player(leaky)
    with pytest.raises(ValueError, match=r"move 2 is wolf, who cannot run\. These can: owl, fox"):
        Player(race.program, ["fox", "wolf"])


def test_a_stepper_hands_its_moves_to_a_player():
    player = Stepper(race.program).step("owl").player()
    assert player.html() == Player(race.program, [Move("owl")]).html()
    assert repr(player).splitlines()[1].startswith("owl |###")
