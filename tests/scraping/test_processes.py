import asyncio
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support import cli, page, read_jsonl, reply, start_cli, wait_until
from tornado_crawl import UsageError, crawl
from tornado_crawl.engine.plan import Plan
from tornado_crawl.harvest import processes
from tornado_crawl.harvest.child import Child
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Response, Task


def is_running(pid):
    ps = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return ps.stdout.strip()[:1] not in ("", "Z")


def test_the_records_are_those_of_one_process(practice):
    def table(**options):
        records = crawl(practice + "shop/?page=1", scope="prefix", field={"h": "h1"}, **options)
        return {r.url: (r.outcome, r.title, r.fields, r.links) for r in records}

    assert table(links=True, processes=2) == table(links=True)


@pytest.mark.parametrize("options", [{}, {"depth": 3}, {"exclude": ["7$"]}], ids=str)
def test_a_child_that_reports_only_new_links_loses_none(serve, options):
    chance = random.Random(str(options))
    endings = ("", "", "", "#part", "?utm_source=x")
    routes = {
        f"/{n}": page(*(f"{chance.randrange(200)}{chance.choice(endings)}" for _ in range(6)))
        for n in range(200)
    }
    site = serve(otherwise=lambda request: request.answer(routes[request.path.partition("?")[0]]))

    def links_by_page(state, **more):
        crawl(site.url + "0", state=state, workers=4, **options, **more)
        with closing(sqlite3.connect(state)) as db:
            return dict(db.execute("SELECT key, links FROM tasks JOIN records USING (id)"))

    expected = links_by_page("one.db")
    assert len(expected) > 50
    assert links_by_page("three.db", processes=2) == expected


def test_closures_go_to_the_children_and_other_stages_steps_stay(serve):
    site = serve(otherwise=reply(page(body="x" * 10**6)))
    big, lock = 10**30, threading.Lock()

    async def handle(page):
        print("chatter")
        yield {"pid": os.getpid(), "big": big, "text": page.text + "\n"}

    steps = {"download": lambda task: lock and task, "harvest": lambda item: {**item, "step": 1}}
    records = crawl(f"{site.url}[1-12]", handler=handle, steps=steps, processes=2)
    pids = {record.fields.pop("pid") for record in records}
    expected = {"big": big, "text": page(body="x" * 10**6) + "\n", "step": 1}
    assert [record.fields == expected for record in records] == [True] * 12
    assert len(pids - {os.getpid()}) == 2
    assert not any(map(is_running, pids))


def test_a_handler_that_cannot_travel_is_refused(serve):
    lock = threading.Lock()
    with pytest.raises(UsageError, match="cannot go to another process"):
        crawl(serve().url, handler=lambda page: lock.locked(), processes=1)


def test_a_crash_costs_its_own_page(serve):
    site = serve(otherwise=page())

    def handle(page):
        if page.url.endswith(("/3", "/20")):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"fine": True}

    records = site.by_path(crawl(f"{site.url}[1-40]", handler=handle, processes=2))
    assert {path for path, record in records.items() if not record.fields} == {"/3", "/20"}
    assert len(records) == 40
    assert "crashed" in records["/3"].error


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_orphan_and_fails_no_page(serve, number):
    site = serve(otherwise=page())
    Path("h.py").write_text(
        "import os, time\n"
        "def handle(page):\n"
        "    if not os.path.exists('go'):\n"
        "        open(f'{os.getpid()}.pid', 'w').close()\n"
        "        time.sleep(100)\n"
    )
    command = (f"{site.url}[1-6]", "--handler", "h.py", "--processes", 2, "-o", "a.jsonl")
    with start_cli(*command, start_new_session=True) as process:
        wait_until(lambda: len(list(Path().glob("*.pid"))) == 2)
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    wait_until(lambda: not any(is_running(path.stem) for path in Path().glob("*.pid")))
    Path("go").touch()
    cli(*command)
    assert [record["outcome"] for record in read_jsonl("a.jsonl")] == ["ok"] * 6


@pytest.fixture
def children(monkeypatch):
    """Make any crawl seem short of processor time. Return the children that get pages."""
    used, submit = [], Child.submit
    monkeypatch.setattr(processes.busyness, "BUSY", 0.0)
    monkeypatch.setattr(processes, "_SPELL", 0.0)
    monkeypatch.setattr("tornado_crawl.engine.world.usable_cores", lambda: 2)
    monkeypatch.setattr(Child, "submit", lambda *given: used.append(given[0]) or submit(*given))
    return used


def until(is_enough):
    """A site that grows until `is_enough()`, and a little longer."""
    left = [40]

    def route(request):
        left[0] -= bool(is_enough())
        number = int(request.path[1:])
        links = [number + 1] * 5 if left[0] > 0 and number < 20_000 else []
        request.answer(page(*links, title=f"Page {number}", body=f"<h1>{number}</h1>"))

    return route


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_busy_loop_takes_another_core_and_can_do_without_it(serve, children, is_killed):
    def is_enough():
        if children and is_killed:
            subprocess.run(["pkill", "-KILL", "-P", str(os.getpid()), "-f", "harvest.child"])
        return children

    site = serve(otherwise=until(is_enough))
    records = crawl(site.url + "0", field={"n": "h1"})
    assert len(set(map(id, children))) == 1
    assert [record.fields for record in records] == [{"n": str(n)} for n in range(len(site.hits))]


def wide_listing(request):
    """Twelve pages of forty rows, each with a page of its own."""
    number = int(request.path.rpartition("/")[2])
    if request.path.startswith("/item/"):
        return request.answer(page(title=f"Item {number}", body=f"<h1>{number}</h1>"))
    items = range(40 * number, 40 * number + 40)
    rows = "".join(f"<li><a href=/item/{item}>Item {item}</a>" for item in items)
    later = f"<a rel=next href=/{number + 1}>Next</a>" if number < 11 else ""
    return request.answer(page(title=f"Page {number}", body=f"<ul>{rows}</ul>{later}"))


def test_a_listing_that_is_shared_with_a_child_keeps_its_rows_and_their_order(
    serve, children, monkeypatch
):
    def route(request):
        if request.path == "/1":
            wait_until(lambda: started and started[0].is_ready)
        wide_listing(request)

    started, live = [], Child.live
    monkeypatch.setattr(Child, "live", lambda child: started.append(child) or live(child))
    options = {"each": "li", "next": "[rel=next]", "follow": "a", "detail": {"n": "h1::number"}}
    records = crawl(
        serve(otherwise=route).url + "0", field={"name": "a"}, items_only=True, **options
    )
    assert records.rows == [{"name": f"Item {n}", "n": n} for n in range(480)]
    assert children


@pytest.mark.gen_test(timeout=60)
async def test_no_page_is_blamed_for_a_death_amid_a_parcel():
    plan = Plan(Job.from_options({"urls": ["http://127.0.0.1/"]}), print)
    child = Child(plan.job, plan.needs, parcel_weight=30_000)
    before = set(psutil.Process().children())
    life = asyncio.create_task(child.keep_alive())
    while not child.is_ready:
        await asyncio.sleep(0.01)
    (process,) = set(psutil.Process().children()) - before
    process.suspend()
    pages = [Response(200, body=b"<title>%d" % n, content_type="text/html") for n in range(5)]
    answers = [child.submit(Task("http://127.0.0.1/"), response) for response in pages]
    await asyncio.sleep(0)  # three go in the first parcel, and two in the second
    process.kill()
    titles = [answer and answer.record.title for answer in await asyncio.gather(*answers)]
    life.cancel()
    await asyncio.wait([life])
    assert titles == ["", "", "", "3", "4"]


FORKING = """
import atexit, os, sys
from tornado_crawl import crawl
from tornado_crawl.harvest import processes

processes.busyness.BUSY = processes._SPELL = 0.0
processes.usable_cores = lambda: 2
os.register_at_fork(before=lambda: print("forked", flush=True))
atexit.register(print, "the end")
print("begun", end=" ")
crawl(sys.argv[1], field={"n": "h1"}, output="out.jsonl")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_forked_child_repeats_nothing_that_its_parent_does(serve):
    site = serve(otherwise=until(lambda: True))
    command = [sys.executable, "-c", FORKING, site.url + "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("begun forked\nthe end\n", "")
    assert [r["fields"] for r in read_jsonl("out.jsonl")] == [{"n": str(n)} for n in range(40)]


def test_a_handler_stays_in_its_own_process(serve, children):
    site, seen = serve(otherwise=until(lambda: True)), []
    assert len(crawl(site.url + "0", handler=seen.append)) == len(seen) == 40
    assert not children
