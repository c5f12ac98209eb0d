"""`--require` and `--summary`, by which a scheduled job is checked."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.keeping.helpers import listing, outputs, stock
from tests.support import cli, page, reply, start_cli, wait_until
from tornado_crawl import crawl
from tornado_crawl.demo import practice_site
from tornado_crawl.model.errors import CrawlError

JOB = ("--each", "li", "--field", "name=a", "--field", "price=.price", "--next", ".next")
JOB += ("-o", "a.csv", "--refresh", "--summary", "s.json", "--retries", 0)
DOCS = Path(__file__).parents[2] / "docs"


def summary():
    return json.loads(Path("s.json").read_text())


def test_one_command_serves_every_night(serve):
    site = serve(listing(stock(30)))
    cli(site.url, *JOB)
    first = summary()
    assert (first["outcome"], first["status"], first["problem"]) == ("finished", 0, None)
    assert (first["counts"]["rows"], first["changes"]) == (30, None)
    site.routes = listing(stock(31) | {2: ""})
    cli(site.url, *JOB)
    assert summary()["fields"] == {"name": 31, "price": 30}
    assert summary()["changes"] == {"new": 1, "changed": 1, "gone": 0}
    manual = (DOCS / "watching.md").read_text()
    assert [key for key in (*first, *first["counts"]) if f"`{key}`" not in manual] == []


def test_a_row_without_a_required_field_replaces_nothing(serve):
    site = serve(listing(stock(30)))
    job = (site.url, *JOB, "--require", "name", "--require", "price")
    cli(*job)
    before = outputs()["a.csv"]
    site.routes = listing(stock(30) | {12: "", 25: ""})
    for more in ((), ("--accept-changes",)):
        said = cli(*job, *more, "-q", status=1).stderr
        assert f"2 of 30 rows lack the required 'price', as at {site.url}?page=2" in said
        assert outputs()["a.csv"] == before
        assert (summary()["outcome"], summary()["status"]) == ("requirement not met", 1)
    site.routes = listing(stock(30))
    cli(*job)


def test_a_first_run_must_meet_the_requirement_too(serve):
    site = serve(listing(stock(5) | {1: ""}))
    job = (site.url, *JOB, "--require", "price")
    assert "1 of 5 rows" in cli(*job, status=1).stderr
    site.routes = listing(stock(5))
    cli(*job)
    site.routes = {"/": page()}
    assert "no row" in cli(site.url, *JOB[:8], "--require", "price", status=1).stderr
    assert "Did you mean 'price'" in cli(site.url, *JOB, "--require", "prize", status=2).stderr
    overwriting = (site.url, *JOB[:10], "--require", "price", "--overwrite")
    assert "would replace a.csv" in cli(*overwriting, status=2).stderr


def test_the_summary_is_written_at_every_end(serve):
    site = serve(listing(stock(30)))
    cli(site.url, *JOB)
    for more, outcome, status in [
        (("--workers", 0), "error", 2),
        (("--scope", "any"), "error", 2),
        (("--delay", 9, "--join-timeout", 0.3), "join timeout", 3),
    ]:
        Path("s.json").unlink()
        cli(site.url, *JOB, *more, status=status)
        assert (summary()["outcome"], summary()["status"]) == (outcome, status)
        assert summary()["problem"]


@pytest.mark.parametrize(
    ("number", "outcome", "status"),
    [(signal.SIGTERM, "interrupted", 130), (signal.SIGKILL, "running", None)],
)
def test_a_run_that_is_stopped_leaves_no_word_of_success(serve, number, outcome, status):
    site = serve(listing(stock(30)))
    cli(site.url, *JOB)
    site.routes["/?page=2"], site.log = reply(delay=30), []
    with start_cli(site.url, *JOB) as process:
        wait_until(lambda: site.hits["/?page=2"])
        process.send_signal(number)
        process.communicate(timeout=60)
    assert (summary()["outcome"], summary()["status"]) == (outcome, status)
    site.routes, site.log = listing(stock(30)), []
    cli(site.url, *JOB)
    assert summary()["counts"]["rows"] == 30


def test_the_summary_has_no_secret_and_replaces_no_other_file(serve):
    site = serve(otherwise=page(title="Down for maintenance"))
    start = site.url.replace("//", "//me:hunter2@") + "?api_key=hunter3"
    cli(start, "--header", "X-Key: hunter4", "--summary", "s.json", status=3)
    assert site.url in summary()["problem"] and "hunter" not in Path("s.json").read_text()
    Path("mine.json").write_text("[]")
    assert "exists" in cli(site.url, "--summary", "mine.json", status=2).stderr
    assert Path("mine.json").read_text() == "[]"
    assert "twice" in cli(site.url, "--summary", "b.json", "-o", "b.json", status=2).stderr


def test_python_gets_the_same_object(serve):
    site = serve(listing(stock(8)))
    job = {"each": "li", "field": {"price": "i"}, "output": "a.csv", "summary": "s.json"}
    job |= {"require": "price", "refresh": True, "depth": 0}
    assert crawl(site.url, **job).summary.as_dict() == summary()
    site.routes = listing(stock(8) | {1: ""})
    with pytest.raises(CrawlError) as raised:
        crawl(site.url, **job)
    assert raised.value.summary.as_dict() == summary()
    assert summary()["fields"] == {"price": 7}


@pytest.mark.skipif(sys.platform == "win32", reason="there is no cron")
def test_the_manuals_scheduled_commands_load_only_a_whole_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual, home = (DOCS / "watching.md").read_text(), Path.cwd()
    cron = re.search(r"^30 3 \* \* \* (.*)", manual, re.M)[1]
    in_ci = re.search(r"- run: (tornado-crawl .*)", manual)[1]
    for folder in ("shop", ".local"):
        Path(folder).mkdir()
    Path(".local/bin").symlink_to(Path(sys.executable).parent)
    Path("shop/load.sh").write_text('#!/bin/sh\ncat "$1" >> loaded')
    Path("shop/load.sh").chmod(0o755)
    env = os.environ | {"HOME": str(home), "PATH": f"{home}/.local/bin:{os.environ['PATH']}"}

    def run(command):
        return subprocess.run(command, shell=True, cwd="shop", env=env, capture_output=True)

    with practice_site(latency=0) as url:
        job = re.search(r"```toml\n(.*?)```", manual, re.S)[1]
        Path("shop/shop.toml").write_text(job.replace("http://127.0.0.1:8888/", url))
        for good in map(run, (cron, in_ci)):
            assert (good.returncode, good.stderr) == (0, b"")
    bad = run(cron)
    assert bad.returncode == 1 and b"Nothing was replaced" in bad.stderr
    assert Path("shop/loaded").read_bytes() == Path("shop/shop.csv").read_bytes()
