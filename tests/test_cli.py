import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest

from tests.support import cli, page, read_jsonl, reply, start_cli
from tornado_crawl.cli import COMMANDS
from tornado_crawl.job.options import OPTIONS, flag


def test_the_main_job_crawls_the_practice_site():
    done = cli("--workers", 100, cold=True)
    assert "practice site" in done.stderr
    lines = done.stdout.splitlines()
    assert sum("/article/" in line and line.startswith("200 ") for line in lines) >= 300
    assert re.search(rf"{len(lines)} URLs in .*\nFailures:\n +3  HTTP 404", done.stderr)
    assert "\ufffd" not in done.stdout


def test_a_crawl_of_the_practice_site_resumes(serve):
    cli("--workers", 5, "--join-timeout", 1, "-o", "out.jsonl", status=3)
    cli("-o", "out.jsonl")
    urls = [record["url"] for record in read_jsonl("out.jsonl")]
    assert len(urls) == len(set(urls)) > 300


def test_demo_serves_until_interrupted():
    with start_cli("demo", "--port", 0) as demo:
        try:
            url = demo.stdout.readline().strip()
            assert b"User-agent" in urlopen(url + "robots.txt").read()
            taken = cli("demo", "--port", url.split(":")[2].strip("/"), status=2)
        finally:
            demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stderr.read()
    assert "in use" in taken.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chek", "http://127.0.0.1/"], "Did you mean 'check'?"),
        (["--wokers", "3"], "--workers"),
        (["--workers", "many"], "expected a whole number"),
        (["--each", "li"], "--each needs --field"),
    ],
)
def test_mistakes_are_named(arguments, message):
    assert message in cli(*arguments, status=2).stderr


def test_help_opens_with_examples_and_lists_everything():
    text = cli("--help").stdout
    assert "Examples:" in "".join(text.splitlines()[:4])
    for word in (*COMMANDS, *(flag(name) for name, about in OPTIONS.items() if about.group)):
        assert word in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert f"Usage: tornado-crawl {name}" in cli(name, "--help", cold=True).stdout


def test_a_terminal_gets_live_progress_and_a_pipe_does_not(serve):
    pty = pytest.importorskip("pty")
    site = serve(otherwise=reply(page(), delay=0.1))
    ours, theirs = pty.openpty()
    with start_cli(site.url + "[1-10]", "--workers", 1, stderr=theirs, stdout=subprocess.DEVNULL):
        shown = b""
        while b"10 ok" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert re.search(
        rb"\d+ done \| \d+ queued \| [\d.]+ pages/s \| 0 errors \| 0:00:\d\d left", shown
    )
    assert "queued" not in cli(site.url + "[1-5]", "--workers", 1).stderr


def test_timeline_draws_a_lane_for_each_worker(serve):
    site = serve({"/": page(*(f"<b>{n}" for n in range(20)))}, otherwise=reply(page(), delay=0.05))
    cli(site.url, "--workers", 4, "--timeline", "t.svg")
    texts = [e.text for e in ElementTree.fromstring(Path("t.svg").read_text()).iter() if e.text]
    assert {"worker 1", "worker 4", "waiting for the server"} <= set(texts)
    assert "worker 5" not in texts


def test_markdown_of_nothing_is_no_success(serve):
    site = serve({"/": reply(b"GIF89a", headers={"Content-Type": "image/gif"})})
    assert "No page gave any text" in cli(site.url, "--format", "markdown", status=1).stderr
