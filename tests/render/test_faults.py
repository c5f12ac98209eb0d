"""What a hung page, a crash and a kill cost."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import msgspec
import psutil
import pytest

from tests.render.support import PROSE, browser_processes, data, render, script, shell
from tests.support import COMMAND, cli, read_jsonl, reply, start_cli, wait_until
from tornado_crawl import CrawlError
from tornado_crawl.render import browser, hangs, renderer, visit

pytestmark = pytest.mark.long

WHOLE = shell("get('/data').then(show)")
PATHS = [f"/{n}" for n in range(6)]


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def suspend(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()


def renderers():
    return [each for each in browser_processes() if "--type=renderer" in str(each.cmdline())]


def assert_whole(records):
    assert {path: records[path].fields for path in PATHS} == {p: {"h1": "Done"} for p in PATHS}


def test_a_hung_or_crashed_tab_costs_one_record(serve, monkeypatch):
    monkeypatch.setattr(hangs, "LAST_CHANCE", 0.5)
    routes = {
        "/data": data("<h1>Done</h1>"),
        "/hang": shell("setTimeout(() => { for (;;); })"),
        "/crash": shell("get('/kill')"),
    }
    routes["/kill"] = lambda request: kill(renderers())
    site = serve(routes, WHOLE)
    records = render(site, "/hang", "/crash", *PATHS, timeout=3, retries=0, workers=1)
    assert records["/hang"].error == "its script hangs the browser's tab"
    assert records["/crash"].error == "it crashes the browser's tab"
    assert_whole(records)
    assert browser_processes() == []


def test_a_tab_that_gets_no_processor_is_not_taken_for_hung(serve, monkeypatch):
    def starve(request):
        for process in (starved := renderers()):
            process.suspend()
        request.follow(data("<h1>Done</h1>"))
        time.sleep(2.5)
        for process in starved:
            process.resume()

    monkeypatch.setattr(hangs, "LAST_CHANCE", 0.5)
    site = serve({"/": shell("get('/data')", "<h1>Whole</h1>"), "/data": starve})
    record = render(site, "/", timeout=1.5)["/"]
    assert (record.fields, record.rendered) == ({"h1": "Whole"}, "deadline")


def test_a_crashed_browser_costs_none(serve):
    first = threading.Lock()

    def answer(request):
        if first.acquire(blocking=False):
            kill(browser_processes())
        request.follow(data("<h1>Done</h1>"))

    assert_whole(render(serve({"/data": answer}, WHOLE), *PATHS))


@pytest.mark.slow
def test_kill_leaves_not_even_a_wedged_browser_or_its_profile_and_the_crawl_resumes(serve):
    may_answer = threading.Event()
    site = serve(
        {"/data": lambda request: may_answer.wait(30) and request.follow(data("<h1>Done</h1>"))},
        WHOLE,
    )
    job = (f"{site.url}[0-5]", "--render", "--field", "h1=h1", "-o", "out.jsonl")
    with start_cli(*job) as crawler:
        wait_until(lambda: site.hits["/data"])
        processes = browser_processes(crawler.pid)
        suspend(processes)
        crawler.kill()
    assert processes
    wait_until(lambda: not any(map(is_alive, processes)))
    wait_until(
        lambda: not [name for name in os.listdir(tempfile.gettempdir()) if "browser" in name]
    )
    may_answer.set()
    assert "Rendered 6 URLs: 6 settled." in cli(*job).stderr
    assert [record["fields"] for record in read_jsonl("out.jsonl")] == [{"h1": "Done"}] * 6


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_missing_or_wrong_browser_is_named(serve):
    job = (serve(otherwise=WHOLE).url, "--render", "-o", "out.jsonl")
    assert "none was found" in cli(*job, env={"PATH": "/nowhere"}, status=2).stderr
    assert "is not a program" in cli(*job, "--browser", "nothing", status=2).stderr
    assert "not a valid selector" in cli(*job, "--wait-for", "a[", status=2).stderr
    assert os.listdir() == []
    assert "did not start as Chromium" in cli(*job, "--browser", "false", status=1).stderr


@pytest.fixture
def wedging(serve, monkeypatch):
    """Return a site whose page /wedge stops the browser, the first time. Only that is hurried."""
    first = threading.Lock()

    def wedge(request):
        if first.acquire(blocking=False):
            suspend(browser_processes())
            in_time = browser.Browser._in_time

            def hurried(self, work, seconds):
                monkeypatch.setattr(browser.Browser, "_in_time", in_time)
                return in_time(self, work, 0)

            monkeypatch.setattr(browser.Browser, "_in_time", hurried)
        request.follow(data("<h1>Done</h1>"))

    routes = {"/wedge": shell("get('/stop').then(show)"), "/stop": wedge}
    return serve(routes | {"/data": data("<h1>Done</h1>")}, WHOLE)


def test_a_wedged_browser_is_replaced_if_it_has_worked_before(wedging):
    records = render(wedging, *PATHS, "/wedge", workers=1)
    assert_whole(records)
    assert records["/wedge"].fields == {"h1": "Done"}
    assert browser_processes() == []


def test_one_that_never_has_stops_the_crawl_which_can_go_on(wedging):
    with pytest.raises(CrawlError, match=r"stopped answering .*/wedge\. .*--browser"):
        render(wedging, "/wedge", *PATHS, workers=1, state="state")
    assert browser_processes() == []
    assert_whole(render(wedging, "/wedge", *PATHS, state="state"))


def test_a_program_that_never_answers_is_named_with_its_last_words(serve, monkeypatch):
    monkeypatch.setattr(browser, "_LONGEST_START", 1)
    Path("mute").write_text(
        f"#!/bin/sh\necho {'Many words. ' * 50}; echo $$ >{os.getcwd()}/pid; sleep 99"
    )
    Path("mute").chmod(0o700)
    said = r'It gave no answer\. It said: "Many .* (Many|words\.) \.\.\." .*--browser'
    with pytest.raises(CrawlError, match=said):
        render(serve(otherwise=WHOLE), *PATHS, browser="./mute")
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_user_who_can_have_no_sandbox_is_told_the_remedy(serve):
    """The limit holds only inside the test's own user namespace, as it does in a container."""
    as_a_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps"]
    forbidding = "echo 0 >/proc/sys/user/max_user_namespaces"
    if not shutil.which("unshare") or subprocess.call([*as_a_user, "sh", "-c", forbidding]):
        pytest.skip("needs user namespaces")
    powerless = "setpriv --inh-caps=-all --ambient-caps=-all --no-new-privs"
    command = [*as_a_user, "sh", "-c", f'{forbidding}; exec {powerless} "$@"', "sh", *COMMAND]
    job = [serve(otherwise=WHOLE).url, "--render"]
    done = subprocess.run([*command, *job], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "may not create user namespaces. On Debian, install chromium-sandbox" in done.stderr


def test_a_body_that_a_browser_cannot_be_given_is_refused_unread(serve):
    def huge(request):
        request.answer(headers={"Content-Length": 82_000_000})
        request.wfile.write(b" " * 100_000)

    site = serve({"/": shell("get('/huge').then(show)"), "/huge": huge})
    assert (
        "larger than the limit of 67,108,864 bytes" in render(site, "/", max_size="200M")["/"].error
    )


def test_a_worker_that_never_rests_is_not_waited_for(serve, monkeypatch):
    monkeypatch.setattr(visit, "_LONGEST_WORK", 0.5)
    site = serve({"/": shell("new Worker('/w.js')", PROSE), "/w.js": script("for (;;);")})
    assert render(site, "/")["/"].rendered == "unanswered"


@pytest.mark.parametrize("error", [msgspec.ValidationError("odd"), OSError(24, "No descriptor")])
def test_a_fault_outside_the_state_is_not_blamed_on_it(serve, monkeypatch, error):
    async def fail(*arguments):
        raise error

    monkeypatch.setattr(renderer.Renderer, "fetch", fail)
    with pytest.raises((CrawlError, type(error)), match=r"odd|No descriptor") as failure:
        render(serve({"/": reply(WHOLE)}), "/")
    assert "state" not in str(failure.value)


def test_a_browser_that_was_started_ahead_in_vain_leaves_nothing(serve):
    Path("idle").write_text(f"#!/bin/sh\necho $$ $PWD >{os.getcwd()}/started; exec sleep 99")
    Path("idle").chmod(0o700)

    def plain(request):
        wait_until(Path("started").exists)
        request.answer(f"<h1>Plain</h1>{PROSE}")

    job = (serve({"/": plain}).url, "--render", "--browser=./idle", "-o", "out.jsonl")
    cli(*job, "--field=h1=h1")
    pid, profile = Path("started").read_text().split()
    assert not (psutil.pid_exists(int(pid)) or os.path.exists(profile))
    os.remove("started")
    cli(*job, "--field=text=p")
    assert not os.path.exists("started")
