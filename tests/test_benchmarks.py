"""The benchmark harness measures what it says, and notices a contestant that does less."""

import shutil
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmarks run on Linux", allow_module_level=True)

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.contestants import Contestant
from benchmarks.machine import BenchError, program
from benchmarks.measure import measure
from benchmarks.servers import nginx

needs_time = pytest.mark.skipif(not shutil.which("time"), reason="needs Debian's time")
needs_nginx = pytest.mark.skipif(
    not Path("/usr/lib/nginx/modules/ngx_http_echo_module.so").exists(),
    reason="needs Debian's nginx and libnginx-mod-http-echo",
)

WALK = """
import re, sys, urllib.parse, urllib.request
urls, limit = [sys.argv[1]], int(sys.argv[2])
for url in urls:
    for href in re.findall('href="(.*?)"', urllib.request.urlopen(url).read().decode()):
        if (link := urllib.parse.urljoin(url, href)) not in urls and len(urls) < limit:
            urls.append(link)
"""


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


@needs_time
def test_memory_is_the_child_s_own(tmp_path):
    ballast = b"x" * 100_000_000
    assert measure([python("pass")], tmp_path).memory < len(ballast) / 2e6


@needs_time
def test_the_processor_time_of_a_child_that_nobody_waits_for_counts(tmp_path):
    code = """if True:
        import os, time
        done, working = os.pipe()
        if not os.fork():
            while time.process_time() < 0.4: pass
            time.sleep(0.3)
            os._exit(0)
        os.close(working)
        os.read(done, 1)
    """
    assert measure([python(code)], tmp_path).cpu > 0.25


@needs_time
def test_memory_adds_up_over_a_process_pool(tmp_path):
    code = (
        "import os, time; pid = os.fork(); b = b'x' * 50_000_000; time.sleep(1); pid and os.wait()"
    )
    assert measure([python(code)], tmp_path).memory > 100


@needs_time
def test_a_failure_shows_what_the_contestant_said(tmp_path):
    with pytest.raises(BenchError, match="exit status 1: out of cheese"):
        measure([python("raise SystemExit('out of cheese')")], tmp_path)


def test_a_missing_program_names_its_package():
    with pytest.raises(BenchError, match="apt-get install no-such-program"):
        program("no-such-program")


@needs_time
@needs_nginx
@pytest.mark.parametrize("make_site", [lambda: sites.grid(2), lambda: sites.generated(100)])
def test_a_contestant_that_skips_a_page_is_caught(make_site, capsys):
    bench = Bench(small=True, once=True, only=("",))
    with nginx(make_site()) as server:
        whole = Contestant("whole", python(WALK, server.url, "1000"))
        short = Contestant("short", python(WALK, server.url, "99"))
        assert len(bench.race(server, whole)[0].pages) == 100
        assert not bench.failures
        bench.race(server, whole, short)
    assert "**FAILED** pages of whole against short: 1 of 100 differ" in capsys.readouterr().out


def test_a_target_is_met_missed_or_not_measured():
    bench = Bench(small=True, once=True, only=("",))
    for value in (10, 9.9, float("nan")):
        bench.target("speed", value, at_least=10)
        bench.target("time", value, at_most=9.9)
    assert [row[-1] for row in bench.verdicts] == ["met", "MISSED", "MISSED", "met", "", ""]
