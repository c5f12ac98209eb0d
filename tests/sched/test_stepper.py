import pytest

from greenlet_sched import Stepper
from greenlet_sched.demos import countdown, philosophers, race, sleepers

from .helpers import nap


def test_it_shows_each_task_with_its_line_and_locals():
    lines = repr(Stepper(sleepers.program).step()).splitlines()
    assert lines[:3] == ["Step 1, time 0s", "ready:", "  sleeper-2"]
    asleep = lines[lines.index("sleeping:") + 1 :]
    assert asleep[0] == "  sleeper, waiting for sleep(3)"
    assert asleep[1].endswith(": yield sleep(seconds)")
    assert asleep[2:] == ["        seconds = 3", "printed:", "  0.0s  lying down for 3s"]


def test_it_shows_the_innermost_line_of_the_learner():
    def program(scheduler):
        def outer():
            yield from nap(2)

        scheduler.new_task(outer())

    assert "helpers.py" in repr(Stepper(program).step())


def test_the_learner_can_cause_the_race():
    stepper = Stepper(race.program).step("fox", "owl", "owl").run()
    assert repr(stepper).endswith("FAILED. AssertionError: /1 was fetched twice")
    assert Stepper(race.program).run().error is None


def test_its_timeline_says_what_each_step_printed_and_who_was_cancelled():
    lanes = Stepper(race.program).step("fox").cancel("fox").step("fox").timeline().lanes
    assert [span.label for span in lanes["fox"]] == ["fetching /1", "cancelled"]


def test_going_back_restores_everything():
    stepper = Stepper(countdown.program).step("countup", "countdown")
    before = repr(stepper), stepper.timeline().lanes
    stepper.step().cancel("countup").step().back(3)
    assert (repr(stepper), stepper.timeline().lanes) == before
    assert stepper.back(99).moves == []


def test_one_can_go_back_from_a_deadlock_and_avoid_it():
    stepper = Stepper(philosophers.program).run()
    assert "Cycle" in str(stepper.error)
    stepper.back(6).step("Plato", "Plato").run()
    assert (stepper.finished, stepper.error, stepper.output.count("eats")) == (True, None, 3)


def test_only_a_ready_task_can_be_chosen():
    stepper = Stepper(sleepers.program).step()
    with pytest.raises(ValueError, match="Ready: sleeper-2, sleeper-3"):
        stepper.step("sleeper")
    with pytest.raises(ValueError, match="no task wolf"):
        stepper.cancel("wolf")
