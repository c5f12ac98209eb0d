import io
import json
import os
import re
import subprocess
import sys

import pytest

from greenlet_sched.cli.classroom import main
from greenlet_sched.demos import DEMOS


def test_the_classic_demonstration_needs_only_the_standard_library(pytestconfig):
    expected = []
    for turn in range(15):
        for left in (10 - turn, 5 - turn):
            if left >= 0:
                expected.append(f"T-minus {left}" if left else "Blastoff!")
        expected.append(f"Counting up {turn}")
    command = [sys.executable, "-S", "-m", "greenlet_sched"]  # -S hides installed packages.
    output = subprocess.check_output(command, text=True, cwd=pytestconfig.rootpath)
    assert output.splitlines() == expected


@pytest.mark.parametrize("demo", DEMOS)
def test_every_demo_is_listed_and_runs_and_draws(demo, capsys, tmp_path):
    main(["--list"])
    assert f"\n{demo} " in "\n" + capsys.readouterr().out
    status = main([demo, "--timeline", "--svg", str(tmp_path / "run.svg")])
    assert status == (demo == "philosophers")
    assert "# running" in capsys.readouterr().out
    assert (tmp_path / "run.svg").read_text().startswith("<svg")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGPIPE")
def test_a_closed_pipe_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "greenlet_sched"]
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE).stderr == b""


def test_explore(capsys):
    assert main(["race", "--explore", "--timeline"]) == 1
    assert "The schedule that fails" in capsys.readouterr().out
    assert main(["race-fixed", "--explore", "--cancel"]) == 0
    assert "was exhaustive" in capsys.readouterr().out


def test_step(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("wolf\n\ncancel owl\nback\nowl owl\nrun\n"))
    assert main(["race", "--step"]) == 1
    output = capsys.readouterr().out
    assert "wolf is not ready" in output
    assert "/1 was fetched twice" in output


def test_bad_usage(capsys, tmp_path):
    assert main(["--svg", str(tmp_path / "missing" / "run.svg")]) == 2
    assert "No such file" in capsys.readouterr().err
    for arguments in ["nonsense"], ["--cancel"], ["--step", "--explore"]:
        with pytest.raises(SystemExit, match="2"):
            main(arguments)


TASKS = """\
from greenlet_sched import TaskScheduler
balance = 0
def deposit():
    global balance
    seen = balance
    yield
    balance = seen + 1
"""
PROGRAM = """\
def program(scheduler):
    scheduler.new_task(deposit(), "fox")
    scheduler.new_task(deposit(), "owl")
    def check():
        assert balance == 2, "a deposit was lost"
    return check
"""
SCRIPT = """\
def main():
    scheduler = TaskScheduler()
    scheduler.new_task(deposit(), "fox")
    scheduler.new_task(deposit(), "owl")
    scheduler.run()
    print("café", scheduler.steps)
    assert balance == 2, "a deposit was lost"
if __name__ == "__main__":
    main()
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path / "mine.py"


@pytest.mark.parametrize("ending", [PROGRAM, SCRIPT])
@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_teachers_file_starts_afresh_for_each_schedule(mine, capsys, ending, encoding, newline):
    mine.write_text(TASKS + ending, encoding, newline=newline)
    assert main(["mine.py"]) == 1
    assert "a deposit was lost\n  mine.py, line" in capsys.readouterr().out
    assert main(["mine.py", "--html", "mine.html"]) == 0
    page = mine.with_suffix(".html").read_text(encoding="utf-8")
    recording = json.loads(re.search('id="recording">(.*)</script>', page)[1])
    assert [5, "    seen = balance"] in recording["rows"]
    assert {state[3] for state in recording["states"] if state[3:]} == {"passed", "failed"}
    assert [part[2] for part in recording["parts"] if part[:2] == ["", "balance"]] == list("012")


TURNS = """\
import sys, unittest
from greenlet_sched import TaskScheduler
def verify(): assert task
def unused(): assert task
def task():
    yield
    {in_task}
assert "setting up is not checking"
"""
AS_SCRIPT = "scheduler = TaskScheduler()\nscheduler.new_task(task())\nscheduler.run()\n"
AS_PROGRAM = "def program(scheduler):\n    scheduler.new_task(task())\n    "


@pytest.mark.parametrize(
    "in_task, ending, is_checked",
    [
        ("pass", AS_SCRIPT, False),
        ("pass", AS_SCRIPT + "print('sold twice')", False),
        ("pass", AS_SCRIPT + "sys.exit(0)", False),
        ("pass", AS_PROGRAM, False),
        ("pass", AS_PROGRAM + "return lambda: 1 == 2", False),
        ("assert task", AS_SCRIPT, True),
        ("assert task", AS_PROGRAM, True),
        ("pass", AS_SCRIPT + "assert task", True),
        ("pass", AS_SCRIPT + "verify()", True),
        ("pass", AS_SCRIPT + "if not task: sys.exit('lost')", True),
        ("pass", AS_SCRIPT + "unittest.TestCase().assertTrue(task)", True),
        ("pass", AS_PROGRAM + "return verify", True),
    ],
)
def test_passed_means_that_something_was_checked(mine, capsys, in_task, ending, is_checked):
    mine.write_text(TURNS.format(in_task=in_task) + ending)
    assert main(["mine.py", "--explore", "--html", "mine.html"]) == 0
    said = capsys.readouterr().out
    assert ("PASSED" in said) == is_checked
    assert ("NOTHING WAS CHECKED" in said and "`assert " in said) != is_checked
    page = mine.with_suffix(".html").read_text(encoding="utf-8")
    states = json.loads(re.search('id="recording">(.*)</script>', page)[1])["states"]
    assert states[-1][3] == ("passed" if is_checked else "finished")


@pytest.mark.parametrize(
    "source, message",
    [
        (None, "No such file"),
        ("def program(:", "SyntaxError"),
        ("import asyncio", "greenlet_sched watch mine.py"),
        (TASKS, "has no tasks to show"),
        (TASKS + "def program(scheduler): wrong", "not defined\n  mine.py, line 8"),
        (TASKS + "TaskScheduler().new_task(deposit)", "right: TaskScheduler().new_task(deposit())"),
    ],
)
def test_a_bad_file_is_explained(mine, capsys, source, message):
    if source:
        mine.write_text(source)
    assert main(["mine.py", "--html", "mine.html"]) == 2
    assert message in capsys.readouterr().err
    assert not mine.with_suffix(".html").exists()


@pytest.mark.parametrize("option", ["--html", "--svg"])
def test_only_its_own_files_are_replaced_unasked(mine, capsys, option):
    mine.write_text("precious")
    assert main(["race", option, "mine.py"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert mine.read_text() == "precious"
    assert main(["race", option, "mine.py", "--overwrite"]) == 0
    assert main(["sleepers", option, "mine.py"]) == 0
    assert "sleeper-2" in mine.read_text(encoding="utf-8")
