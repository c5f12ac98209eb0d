import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import Deadlock, Lock, Mistake, explore
from greenlet_sched.demos import philosophers, race, race_fixed


def writers(lengths, judge):
    """A program whose tasks log their numbers. `judge` sees the log of each run."""

    def program(scheduler):
        log = []

        def write(number, length):
            log.append(number)
            for _ in range(length - 1):
                yield
                log.append(number)

        for number, length in enumerate(lengths):
            scheduler.new_task(write(number, length))
        return lambda: judge(tuple(log))

    return program


@given(st.lists(st.integers(1, 2), max_size=3))
def test_every_interleaving_is_met_exactly_once(lengths):
    orders = []
    exploration = explore(writers(lengths, orders.append))
    turns = [number for number, length in enumerate(lengths) for _ in range(length)]
    assert sorted(orders) == sorted(set(itertools.permutations(turns)))
    assert (exploration.schedules, exploration.exhaustive) == (len(orders), True)


def test_the_failure_has_the_fewest_departures_from_round_robin():
    def judge(log):
        assert log not in [(1, 1, 1, 0, 0, 0), (0, 1, 0, 1, 1, 0)]

    failure = explore(writers([3, 3], judge)).failure
    assert [move.task == "write-2" for move in failure.moves] == [0, 1, 0, 1, 1, 0]


def test_the_budget_is_reported_and_is_exact():
    program, total = writers([3, 3], lambda log: None), math.comb(6, 3)
    assert "was exhaustive" in repr(explore(program, budget=total))
    short = explore(program, budget=total - 1)
    assert (short.exhaustive, short.failure, short.schedules) == (False, None, total - 1)
    assert "NOT exhaustive: it hit its budget" in repr(short)


def test_a_program_that_never_ends_does_not_pass():
    def program(scheduler):
        scheduler.new_task(None for _ in itertools.count())

    assert "NOT exhaustive: 1 had not ended" in repr(explore(program, max_steps=50))


def test_it_finds_the_race_and_passes_the_repair(capsys):
    failure = explore(race.program).failure
    assert str(failure.error) == "/1 was fetched twice"
    assert failure.replay().output.count("fetching /1") == 2
    assert list(failure.timeline().lanes) == ["fox", "owl"]
    assert explore(race_fixed.program, cancel=True).exhaustive
    assert capsys.readouterr().out == ""


def test_a_deadlock_is_a_failure():
    assert isinstance(explore(philosophers.program).failure.error, Deadlock)


def test_cancelling_finds_a_missing_finally():
    def program(scheduler):
        lock = Lock()

        def careless():
            yield lock.acquire()
            yield
            lock.release()

        scheduler.new_task(careless(), "fox")
        scheduler.new_task(careless(), "owl")

    assert explore(program).exhaustive
    failure = explore(program, cancel="f*").failure
    assert "cancel fox" in repr(failure)
    assert "Never released: fox" in str(failure.replay().error)
    with pytest.raises(ValueError, match="no task has a name like 'wolf'"):
        explore(program, cancel="wolf")


def test_a_program_that_keeps_state_between_runs_is_refused():
    lengths = [2, 2]
    with pytest.raises(Mistake, match="inside the function"):
        explore(writers(lengths, lambda log: lengths.pop()))


@pytest.mark.parametrize("program", [race.worker, race.worker(None, set(), [])])
def test_a_generator_is_no_program(program):
    with pytest.raises(Mistake, match="cannot be rewound"):
        explore(program)
