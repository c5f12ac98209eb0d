"""Virtual time comes out the same whatever the wall says."""

import threading
import time

from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import (
    Event,
    RealClock,
    SimulatedSite,
    Span,
    Stepper,
    block,
    draw,
    now,
    sleep,
)

from .helpers import run


def ticker_and_hog(blocking_call, seconds, ticks):
    def ticker():
        for _ in range(3):
            yield sleep(seconds / 3)
            ticks.append(now())

    def hog():
        yield sleep(seconds / 2)
        blocking_call(seconds)

    return ticker(), hog()


def test_block_makes_the_others_late_and_they_are_drawn_as_ready_meanwhile():
    lanes = draw(run(*ticker_and_hog(block, 3, ticks := []))).lanes
    assert ticks == [1, 4.5, 5.5]
    assert lanes["hog"][-1] == Span(1.5, 4.5, "running")
    assert lanes["ticker"][3:5] == [Span(1, 2, "sleeping", "sleep(1.0)"), Span(2, 4.5, "ready")]


@given(st.integers(1, 9), st.sampled_from(["sleep", "fetch", "timeout"]))
def test_any_wait_that_ends_during_a_block_is_drawn_to_its_own_end(seconds, kind):
    def waiter():
        site, event = SimulatedSite(latency=seconds), Event()
        try:
            if kind == "fetch":
                yield site.fetch("/")
            else:
                yield sleep(seconds) if kind == "sleep" else event.wait(seconds)
        except TimeoutError:
            pass

    def hog():
        block(10)
        yield

    spans = draw(run(waiter(), hog())).lanes["waiter"]
    assert (spans[1].end, spans[2]) == (seconds, Span(seconds, 10, "ready"))


def test_no_real_call_moves_the_virtual_clock(monkeypatch):
    def calculate(seconds):
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            pass

    def suspend(seconds):
        for name in "monotonic", "time", "perf_counter":
            real = getattr(time, name)
            monkeypatch.setattr(time, name, lambda real=real: real() + 3600)

    expected = run(*ticker_and_hog(float, 0.03, [])).trace
    for call in time.sleep, threading.Event().wait, calculate, suspend:
        assert run(*ticker_and_hog(call, 0.03, [])).trace == expected


def test_on_the_real_clock_a_real_sleep_makes_the_others_late():
    scheduler = run(*ticker_and_hog(time.sleep, 0.03, []), clock=RealClock())
    last = draw(scheduler).lanes["hog"][-1]
    assert last.state == "running" and last.end - last.start >= 0.03


def test_a_replay_takes_a_real_sleep_for_block_and_leaves_other_threads_alone():
    real, ticks = time.sleep, []

    def hog(seconds):
        time.sleep(seconds)
        thread = threading.Thread(target=time.sleep, args=[0.01])
        thread.start()
        thread.join()

    Stepper(lambda scheduler: [*map(scheduler.new_task, ticker_and_hog(hog, 3600, ticks))]).run()
    assert ticks == [1200, 5400, 6600]
    assert time.sleep is real
