"""A sample of the seeds. `make simulate` tries many more."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.support import Server
from tests.simulation.planted import PLANTED
from tests.simulation.trial import Trial

ROOT = Path(__file__).parents[2]


def failures_among(seeds, **options):
    return (verdict for seed in seeds if (verdict := Trial(seed, **options).verdict()))


@pytest.mark.parametrize("first", range(0, 300, 25))
def test_faults_and_stops_change_no_output(first):
    assert not (failures := list(failures_among(range(first, first + 25)))), "\n".join(failures)


def test_nor_do_the_rare_ones_that_once_did():
    seeds = (2897, 4396, 6324, 20560, 27271, 31522)
    seeds += (34945, 35711, 35954, 47687, 56536, 61374, 65152, 66032, 69901, 77566)
    assert not (failures := list(failures_among(seeds))), "\n".join(failures)


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
@pytest.mark.long
def test_nor_do_they_in_a_cluster(tmp_path):
    server = Server(tmp_path)
    try:
        failures = list(failures_among([*range(6, 14), 259, 327], redis_socket=tmp_path / "socket"))
    finally:
        server.kill()
    assert not failures, "\n".join(failures)


@pytest.mark.long
@pytest.mark.parametrize("plant", PLANTED)
def test_a_planted_fault_is_found_by_the_sample(plant):
    assert next(failures_among(range(300), plant=plant), None)


def test_a_failing_seed_prints_a_command_that_replays_it_exactly():
    verdict = next(failures_among(range(300), plant="a disproved record stands"))
    _, *arguments = shlex.split(verdict, comments=True)
    first, second = (
        subprocess.run(
            [sys.executable, *arguments],
            cwd=ROOT,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
        )
        for hash_seed in "12"
    )
    assert first.returncode == 1
    assert first.stdout == second.stdout
    assert "GET http://" in first.stdout and verdict.partition("  # ")[2] in first.stdout
