import io
import os
import subprocess
import sys

import pytest

from greenlet_sched.cli import main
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
