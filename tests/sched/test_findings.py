"""`watch` names the line of each mistake, and has nothing to say of a program without one."""

import asyncio
import os
import re
import runpy
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from tornado import gen

from greenlet_sched import watch
from greenlet_sched.diagnostics.source import Line
from greenlet_sched.watching.loops import wait_in_independent_loop
from tests.support import page, reply
from tornado_crawl import crawl

from .learners import PROGRAMS, marked_lines, source_of

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")

HELPERS = """
async def fetch(url):
    await asyncio.sleep(0.02)
    return url
class Hello(web.RequestHandler):
    async def get(self):
        self.write("hello")
        self.flush()
        await gen.sleep(0.02)
        self.finish()
"""
CORRECT = {
    "gathered, and awaited later": """
    both = asyncio.gather(fetch(1), asyncio.get_running_loop().run_in_executor(None, int))
    await gen.multi([gen.sleep(0), both, asyncio.shield(fetch(2))])
    await asyncio.gather()
""",
    "tasks that are under way before the loop": """
    tasks = [asyncio.create_task(asyncio.sleep(0.02 * n)) for n in range(1, 4)]
    for task in tasks:
        await task
    tasks = [asyncio.create_task(asyncio.sleep(0.02 * n)) for n in range(1, 4)]
    for task in tasks:
        await asyncio.wait_for(task, 60)
    for first in asyncio.as_completed([asyncio.sleep(0.02 * n) for n in range(1, 4)]):
        await first
    for future in [gen.sleep(0.02 * n) for n in range(1, 4)]:
        await future
""",
    "batches, and workers with a share each": """
    for batch in "ab", "cd", "ef":
        await asyncio.gather(*map(fetch, batch))
    async def worker(urls):
        for url in urls:
            await fetch(url)
    await asyncio.gather(worker("abc"), worker("def"))
""",
    "a producer that a small queue holds back, and a consumer that is left idle": """
    items = queues.Queue(maxsize=1)
    async def consumer():
        async for item in items:
            await fetch(item)
            items.task_done()
    ioloop.IOLoop.current().spawn_callback(consumer)
    items.put("there is room for this one")
    for item in "abcd":
        await items.put(item)
    await items.join(timeout=time.time() + 60)
""",
    "background tasks that finish, or are cancelled": """
    background = {asyncio.create_task(asyncio.sleep(0))}
    for task in background:
        task.add_done_callback(background.discard)
    heartbeat = asyncio.create_task(asyncio.sleep(60))
    while background:
        await asyncio.sleep(0)
    heartbeat.cancel()
""",
    "failures and timeouts that are handled": """
    await asyncio.gather(asyncio.to_thread(int, "x"), return_exceptions=True)
    for waiting in queues.Queue().get(timeout=0.1), asyncio.wait_for(gen.sleep(60), 0):
        try:
            await waiting
        except TimeoutError:
            pass
""",
    "callbacks, and a handler that does not await its writes": """
    done = asyncio.get_running_loop().create_future()
    response = httpclient.AsyncHTTPClient().fetch(serve(Hello))
    ioloop.IOLoop.current().add_future(response, done.set_result)
    await done
""",
}


@pytest.fixture
def watched(tmp_path, io_loop):
    def run(source, **options):
        (script := tmp_path / "learner.py").write_text(source)
        seen = watch(**options)
        seen.start()
        try:
            runpy.run_path(str(script), run_name="__main__")
        except Exception as error:
            seen.note_ending(error)
        seen.stop()
        return seen

    return run


@pytest.mark.parametrize("question", PROGRAMS)
def test_it_names_the_line_of_a_learners_mistake(watched, question):
    source = source_of(PROGRAMS[question])
    seen = watched(source)
    for report in str(seen), seen.html():
        named = set(map(int, re.findall(r"learner\.py, line (\d+)", report)))
        assert named & marked_lines(source), str(seen)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_gets_no_finding(watched, name):
    source = source_of(f"{HELPERS}async def main():{CORRECT[name]}asyncio.run(main())")
    seen = watched(source, threshold=0.01)
    assert (seen.crash, seen.never_awaited, seen.sequential) == ("", [], [])
    assert "tasks in" in str(seen)


def test_nor_does_the_crawler(serve):
    site = serve({"/": page(*range(20))}, otherwise=reply(page(), delay=0.02))
    with watch() as seen:
        assert len(crawl(site.url, workers=5)) == 21
    assert (seen.never_awaited, seen.sequential) == ([], [])
    assert len(seen.timeline().lanes) > 5


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("pages[url] = await fetch(url)", "call"),
        ("link = site + url; total += len(await fetch(link))", "call"),
        ("page = await fetch(url); await save(page)", "call"),
        ("await url", "item"),
        ("await poll()", None),
        ("await asyncio.sleep(url)", None),
        ("await fetch(url); await gen.sleep(1)", None),
        ("cursor = await fetch(url, cursor)", None),
        ("link = url + token; token = await fetch(link)", None),
        ("if await fetch(url): break", None),
        ("if page := await fetch(url): return page", None),
    ],
)
def test_only_turns_that_need_nothing_of_each_other_could_overlap(tmp_path, body, verdict):
    (script := tmp_path / "loop.py").write_text(f"async def f():\n  for url in urls:\n    {body}")
    assert wait_in_independent_loop(Line(str(script), 3)) == verdict


def test_the_page_shows_a_crash_first_and_nothing_that_only_followed_from_it(watched):
    source = """
async def main():
    tasks = [asyncio.create_task(asyncio.sleep(60)) for _ in range(60)]
    await asyncio.sleep(0)
    raise KeyError("<b>")
asyncio.run(main())
"""
    seen = watched(source_of(source))
    html = seen.html()
    assert html.index("KeyError: &#x27;&lt;b&gt;&#x27;") < html.index("line 6") < html.index("<img")
    assert seen.never_awaited == []


def test_a_future_still_is_one_and_a_class_that_was_imported_meanwhile_still_works():
    async def main():
        future = gen.sleep(0)
        assert isinstance(future, asyncio.Future) and repr(future).startswith("<Future pending")
        await future
        return future, asyncio.Future()

    with watch():
        imported = gen.Future
        futures = asyncio.run(main())

    class Own(imported):
        pass

    loop = futures[0].get_loop()
    assert gen.Future is asyncio.Future is type(imported(loop=loop))
    assert type(Own(loop=loop)) is Own
    assert [(isinstance(f, imported), isinstance(f, Own)) for f in futures] == [(True, False)] * 2


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the wait for a processor")
def test_a_line_is_not_blamed_for_the_wait_for_a_processor():
    async def main():
        until = time.thread_time() + 0.03
        while time.thread_time() < until:
            pass

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(15)]
    try:
        with watch(threshold=0.25) as seen:
            asyncio.run(main())
    finally:
        os.sched_setaffinity(0, cores)
        for rival in rivals:
            with rival, suppress(ProcessLookupError):
                rival.kill()
    assert seen.timeline().end > 0.25
    assert seen.holds == []
