import asyncio
import gc
import logging
import re
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref

import pytest
from tornado import gen, httpclient, locks, queues, web

from greenlet_sched import watch
from greenlet_sched.watching import recorder


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    return pytest.importorskip(request.param).run


def watched(run, main, **options):
    with watch(**options) as seen:
        run(main())
    return seen


def waits(seen, lane):
    spans = seen.timeline().lanes[lane]
    return [(span.state, span.label) for span in spans if span.state not in ("running", "ready")]


def held(seen):
    return [hold.line.code for hold in seen.holds]


def test_each_task_has_a_lane_that_says_what_it_waited_for(run):
    async def worker(queue):
        await queue.get()
        await asyncio.sleep(0.01)
        await asyncio.to_thread(time.sleep, 0.05)

    async def main():
        queue = asyncio.Queue()
        tasks = [asyncio.create_task(worker(queue), name=name) for name in (None, "owl")]
        await asyncio.sleep(0)
        for _ in tasks:
            queue.put_nowait(None)
        await asyncio.gather(*tasks)

    seen = watched(run, main)
    assert waits(seen, "owl") == waits(seen, "worker")
    assert waits(seen, "owl") == [
        ("stalled", "queue.get()"),
        ("sleeping", "asyncio.sleep(0.01)"),
        ("blocked", "asyncio.to_thread(time.sleep, 0.05)"),
    ]
    assert waits(seen, "main") == [("stalled", "asyncio.gather(*tasks)")]
    assert seen.never_awaited == []


def test_it_sees_through_wait_for_and_async_generators(run):
    async def ticks():
        await asyncio.sleep(0.01)
        yield

    async def main():
        async for _ in ticks():
            await asyncio.wait_for(asyncio.sleep(0.01), 5)

    assert [state for state, _ in waits(watched(run, main), "main")] == ["sleeping", "sleeping"]


def test_it_names_the_line_that_held_the_loop_and_draws_the_sleeper_as_late(run):
    def helper():
        time.sleep(0.2)

    async def hog():
        helper()

    async def ticker():
        await asyncio.sleep(0.01)

    async def main():
        await asyncio.gather(ticker(), hog())

    seen = watched(run, main)
    hold = seen.holds[0]
    assert (hold.task, hold.line.filename, hold.line.code) == ("hog", __file__, "time.sleep(0.2)")
    assert hold.seconds >= 0.15
    assert f"test_watch.py, line {helper.__code__.co_firstlineno + 1}: time.sleep" in str(seen)
    assert max(s.end - s.start for s in seen.timeline().lanes["ticker"] if s.state == "ready") > 0.1


def test_it_finds_a_callback_a_call_that_keeps_the_gil_and_many_short_calls(run):
    def callback():
        time.sleep(0.1)

    async def main():
        asyncio.get_running_loop().call_later(0, callback)
        for _ in range(2):  # Another thread that waits for the GIL may take the one look's turn.
            re.match("(a+)+$", "a" * 22 + "b")
            await asyncio.sleep(0)
        for _ in range(20):
            await asyncio.sleep(0)
            time.sleep(0.02)

    lines = {"time.sleep(0.1)", 're.match("(a+)+$", "a" * 22 + "b")', "time.sleep(0.02)"}
    assert lines <= set(held(watched(run, main)))


def test_waiting_properly_holds_nothing(run):
    async def main():
        await asyncio.gather(asyncio.sleep(0.3), asyncio.to_thread(time.sleep, 0.3))

    assert "Nothing held the loop" in str(watched(run, main, threshold=0.25))


def test_what_was_never_awaited(run):
    async def job(seconds=0, error=None):
        await asyncio.sleep(seconds)
        if error:
            raise error
        return "a result"

    async def main():
        job()
        forgotten = [asyncio.create_task(job()) for _ in range(3)]
        forgotten += [asyncio.create_task(job(60))]
        forgotten += [asyncio.ensure_future(job(error=KeyError(1)))]
        late, cancelled, waited = (asyncio.create_task(job(n)) for n in (0, 60, 0))
        async with asyncio.TaskGroup() as group:
            group.create_task(job(0.01))
        cancelled.cancel()
        await late
        await asyncio.wait([waited])

    with pytest.warns(RuntimeWarning, match="job' was never awaited$") as caught:
        seen = watched(run, main)
    assert __file__ in [warning.filename for warning in caught]
    first = main.__code__.co_firstlineno
    assert sorted((u.line.number - first, u.fate, u.times) for u in seen.never_awaited) == [
        (1, "never ran", 1),
        (2, "finished, and nobody took its result", 3),
        (3, "had not finished at the end", 1),
        (4, "failed unseen, with KeyError: 1", 1),
    ]


if sys.version_info >= (3, 12):  # Eager tasks came with it.

    def test_eager_tasks_stay_eager():
        order = []

        async def job():
            order.append("job")
            await asyncio.sleep(0.01)

        async def main():
            asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
            task = asyncio.create_task(job())
            order.append("main")
            await task

        assert waits(watched(asyncio.run, main), "job") == [("sleeping", "asyncio.sleep(0.01)")]
        assert order == ["job", "main"]


def test_inside_a_running_loop_as_in_a_notebook(run):
    async def cell():
        with watch() as seen:
            time.sleep(0.1)
            await asyncio.sleep(0.1)
            time.sleep(0.11)
        before = seen.timeline().lanes
        await asyncio.sleep(0.01)
        assert seen.timeline().lanes == before
        return seen

    seen = run(cell())
    assert {"time.sleep(0.1)", "time.sleep(0.11)"} <= set(held(seen))
    assert waits(seen, "cell") == [("sleeping", "asyncio.sleep(0.1)")]


class Slow(web.RequestHandler):
    async def get(self):
        await gen.sleep(0.01)
        time.sleep(0.1)


@pytest.fixture
def app():
    return web.Application([("/", Slow)])


@pytest.mark.gen_test
async def test_tornados_coroutines_queues_and_handlers(http_server, base_url):
    queue = queues.Queue()

    @gen.coroutine
    def worker():
        url = yield queue.get()
        yield httpclient.AsyncHTTPClient().fetch(url)
        queue.task_done()

    with watch() as seen:
        done = worker()
        queue.put_nowait(base_url)
        await queue.join()
        await done
    assert waits(seen, "worker") == [
        ("stalled", "queue.get()"),
        ("blocked", "httpclient.AsyncHTTPClient().fetch(url)"),
    ]
    assert waits(seen, "Slow.get") == [("sleeping", "gen.sleep(0.01)")]
    assert (seen.holds[0].task, seen.holds[0].line.code) == ("Slow.get", "time.sleep(0.1)")
    assert len(seen.timeline().lanes) == 4  # The client's and the server's own tasks share one.


def interrupted(run, main):
    async def and_interrupt():
        asyncio.get_running_loop().call_later(0.05, signal.raise_signal, signal.SIGINT)
        await main()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), watch() as seen:
            run(and_interrupt())
    finally:
        signal.signal(signal.SIGINT, previous)
    return [entry.partition("\n")[0] for entry in seen.waits]


@pytest.mark.parametrize("kinds", [(asyncio.Lock, asyncio.Queue), (locks.Lock, queues.Queue)])
def test_ctrl_c_says_who_waits_for_what(run, kinds, capsys):
    async def take(first, second):
        async with first:
            await asyncio.sleep(0)
            async with second:
                pass

    async def worker(jobs):
        await jobs.get()

    async def main():
        a, b, jobs = kinds[0](), kinds[0](), kinds[1]()
        await asyncio.gather(take(a, b), take(b, a), *(worker(jobs) for _ in range(5)))

    assert interrupted(run, main)[-4:] == [
        "take waits for lock 'second', held by take-2",
        "take-2 waits for lock 'second', held by take",
        "worker and 4 others wait for an item from queue 'jobs'",
        "Cycle: take -> take-2 -> take. Each waits for the next.",
    ]
    assert ": async with second:" in capsys.readouterr().err


def test_it_puts_everything_back_even_after_an_error():
    def state():
        owners = asyncio.selector_events.BaseSelectorEventLoop, asyncio.Lock, gen.Runner
        return (
            [dict(vars(owner)) for owner in (*owners, queues.Queue, signal, gen)],
            [asyncio.tasks._GatheringFuture, *logging.getLogger("asyncio").filters],
            warnings._warn_unawaited_coroutine,
            signal.getsignal(signal.SIGINT),
            sys.get_coroutine_origin_tracking_depth(),
            list(gc.callbacks),
            [thread for thread in threading.enumerate() if thread.name == "watch"],
        )

    before = state()
    with pytest.raises(RuntimeError, match="one at a time"), watch(), watch():
        pass
    assert state() == before


def test_it_keeps_no_task_alive_and_stops_drawing_when_full(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_SPANS", 50)

    async def main():
        for _ in range(200):
            task = asyncio.create_task(asyncio.sleep(0))
            await task
            tasks.add(task)
        assert len(tasks) <= 2
        time.sleep(0.1)

    tasks = weakref.WeakSet()
    seen = watched(asyncio.run, main)
    assert sum(map(len, seen.timeline().lanes.values())) < 60
    assert "(the first " in seen.timeline().title
    assert "time.sleep(0.1)" in held(seen)


def test_a_loop_in_another_thread_is_left_alone_and_that_is_said():
    with watch() as seen:
        thread = threading.Thread(target=lambda: asyncio.run(asyncio.sleep(0.01)))
        thread.start()
        thread.join()
    assert str(seen).startswith("No event loop ran")


def test_names_stay_text():
    async def named():
        await asyncio.create_task(hog(), name="<script>\x1b[2J")

    async def hog():
        time.sleep(0.1)

    seen = watched(asyncio.run, named, title="<script>")
    assert "by <script>?[2J" in str(seen)
    assert "<script>" not in seen.html()


SCRIPT = """\
import asyncio, os, signal, sys, time
import neighbour

async def main():
    print(__name__, sys.argv[1:], signal.getsignal(signal.SIGPIPE).name, flush=True)
    os.chdir("..")
    time.sleep(0.1)
    {ending}

asyncio.run(main())
"""


@pytest.fixture
def command(tmp_path, pytestconfig):
    def start(ending, *arguments):
        (tmp_path / "script.py").write_text(SCRIPT.format(ending=ending))
        (tmp_path / "neighbour.py").touch()
        return subprocess.Popen(
            # -S hides installed packages.
            [sys.executable, "-S", "-m", "greenlet_sched", "watch", *arguments],
            cwd=tmp_path,
            env={"PYTHONPATH": str(pytestconfig.rootpath)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


def test_the_command_runs_a_script_as_python_would(command, tmp_path):
    files = ["--svg", "a.svg", "--html", "a.html"]
    process = command("sys.exit(3)", "script.py", "-n", "5", *files, "--", "--svg")
    output, report = process.communicate()
    assert (process.returncode, output) == (3, "__main__ ['-n', '5', '--svg'] SIG_IGN\n")
    assert re.search(r"main \|\.*#", report)  # on a busy machine, it first waits for its turn
    for text in report, (tmp_path / "a.html").read_text():
        assert "script.py, line 7: time.sleep(0.1)" in text
    assert "time.sleep(0.1)" in (tmp_path / "a.svg").read_text()


def test_a_script_that_fails_has_its_own_traceback_and_a_report(command):
    process = command("1 / 0", "script.py")
    report = process.communicate()[1]
    assert process.returncode == 1
    assert "ZeroDivisionError" in report and "Held the loop" in report
    assert "runpy" not in report and "watch.py" not in report


def test_ctrl_c_in_a_blocking_call(command):
    process = command(
        "signal.signal(2, signal.default_int_handler); print(flush=True); time.sleep(60)",
        "script.py",
    )
    process.stdout.readline(), process.stdout.readline()
    process.send_signal(signal.SIGINT)
    report = process.communicate()[1]
    assert process.returncode == 130
    assert "At Ctrl-C:\n  main holds the loop\n      script.py, line 8" in report


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nowhere.py"], "No such file"),
        (["script.py", "--html", "script.py"], "holds something else"),
        (["script.py", "--threshold", "0"], "above zero"),
    ],
)
def test_bad_usage_is_refused_before_the_script_runs(command, arguments, message):
    process = command("pass", *arguments)
    output, report = process.communicate()
    assert (process.returncode, output) == (2, "")
    assert message in report


def test_a_fault_of_the_watch_does_not_harm_the_program(monkeypatch):
    monkeypatch.setattr(recorder, "origin_of", lambda *_: 1 / 0)
    with watch() as seen:
        assert asyncio.run(asyncio.sleep(0.01, "done")) == "done"
    assert "broke off" in str(seen) and "ZeroDivisionError" in str(seen)
