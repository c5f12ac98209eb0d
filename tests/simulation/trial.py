"""One seed's trial: a crawl with faults and stops must come to the same as one without."""

import asyncio
import contextlib
import os
import shlex
import tempfile
import traceback
from pathlib import Path
from random import Random

from tests.simulation import blind_spots
from tests.simulation.bad_nights import bad_nights_of, broken
from tests.simulation.faults import pick_faults
from tests.simulation.local import LocalCrawl
from tests.simulation.loop import Stuck, VirtualLoop
from tests.simulation.outputs import (
    differences,
    name_of,
    read_outputs,
    records_in,
    timeless,
    untruths,
)
from tests.simulation.planted import PLANTED
from tests.simulation.scenario import Scenario, Stop
from tests.simulation.server import Server
from tornado_crawl.model.errors import CrawlError

#: A file system in memory, where there is one.
_SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


class Trial:
    def __init__(self, seed, redis_socket=None, plant=None):
        """With the socket of a Redis, the crawl that is tried is a cluster's."""
        self._seed, self._redis_socket, self._plant = seed, redis_socket, plant
        self._server = None
        self.lines, self.problems = [], []

    def run(self):
        """Return what went wrong."""
        self.scenario = Scenario(self._seed, in_a_cluster=bool(self._redis_socket))
        with (
            tempfile.TemporaryDirectory(prefix="simulation-", dir=_SCRATCH) as scratch,
            PLANTED[self._plant] if self._plant else contextlib.nullcontext(),
            asyncio.Runner(loop_factory=VirtualLoop) as runner,
        ):
            runner.get_loop().set_exception_handler(self._on_unhandled)
            try:
                runner.run(self._both_crawls(Path(scratch)))
            except (Exception, Stuck) as error:
                self.problems.append(f"{error!r}\n{traceback.format_exc()}")
        return self.problems

    def _on_unhandled(self, loop, context):
        """The tasks of a node that was killed fail with it, and nobody is left to ask why."""
        if not isinstance(context.get("exception"), CrawlError):
            self.problems.append(f"{context['message']}: {context.get('exception')!r}")

    def verdict(self):
        """Return nothing if the seed passes, or else the command that replays it, and why."""
        if not self.run():
            return ""
        command = ["python", "-m", "tests.simulation", "--seed", str(self._seed)]
        command += ["--redis"] if self._redis_socket else []
        command += ["--plant", self._plant] if self._plant else []
        return f"{shlex.join(command)}  # {self.problems[0].splitlines()[0][:150]}"

    def _trace(self, line):
        self.lines.append(f"{asyncio.get_running_loop().time():9.3f}  {line}")
        if "in place of pages that it served" in line:
            for wall in self._server.walls_up():
                wall.was_noticed |= "/login" not in line  # which a guest's visit leads to

    async def _both_crawls(self, scratch):
        scenario = self.scenario
        for name in ("calm", "troubled"):
            (scratch / name).mkdir()
            if scenario.input:
                scenario.input.write(scratch / name)
        calm = LocalCrawl(scratch / "calm", lambda line: None)
        troubled = LocalCrawl(scratch / "troubled", self._trace)
        if self._redis_socket:
            from tests.simulation.cluster import ClusterCrawl

            troubled = ClusterCrawl(str(self._redis_socket), troubled.folder, self._trace)
        for day, site in enumerate(scenario.sites):
            options = scenario.options | ({"refresh": True} if day else {})
            if day:
                await self._bad_night(troubled, scenario.sites[0], options | scenario.pace)
            server = Server(site, options, Random(0), lambda line: None)
            status = await calm.command(options | {"workers": 1}, server, Random(0))
            assert status == 0, f"the undisturbed crawl exits {status}"
            self.problems += (f"undisturbed: {line}" for line in untruths(calm.folder, site))
            if day and site.sitemap:  # and must come to what the full refresh has
                options |= {"trust_sitemap": True}
            self._trace(f"The job is {options | scenario.pace}")
            if await self._to_the_end(troubled, site, options | scenario.pace, calm, server):
                self.problems += untruths(troubled.folder, site)
                if scenario.input:
                    self.problems += scenario.input.miscounts(records_in(troubled.folder), site)
                self.problems += differences(
                    read_outputs(calm.folder, options), read_outputs(troubled.folder, options)
                )
                self._compare_summaries(calm.summary, troubled.summary)
            if self.problems:
                return

    async def _bad_night(self, crawl, site, options):
        """A refresh of a broken site replaces nothing, though it may be stopped and go on."""
        chance = Random(f"{self._seed} at night")
        if not (ways := bad_nights_of(site, options)) or chance.random() < 0.3:
            return
        way, before = chance.choice(ways), read_outputs(crawl.folder, options)
        self._trace(f"A bad night: {way.__name__.strip('_').replace('_', ' ')}")
        first = Stop(
            chance.choice(["Ctrl-C", "kill before", "kill after"]), chance.randint(1, 12), 0, False
        )
        for stop in (first, None):
            server = self._server = Server(broken(site, way), options, chance, self._trace)
            status = await crawl.command(options, server, chance, stop)
            changed = differences(before, read_outputs(crawl.folder, options))
            self.problems += (f"a bad night has changed {line}" for line in changed)
        if status != 1:
            self.problems.append(f"a bad night exits {status}")

    async def _to_the_end(self, crawl, site, options, calm, calm_server):
        """Repeat the command until it exits 0. Return whether it ever does."""
        scenario, chance = self.scenario, self.scenario.chance
        spared = len(site.sitemap.unmoved) if "trust_sitemap" in options else 0
        expected = calm_server.requests - spared // 2
        faults = pick_faults(chance, site, scenario.has_scripts, expected)
        stops = scenario.pick_stops(calm.commits)
        server = self._server = Server(site, options, chance, self._trace, faults, scenario.slowest)
        streamed = {}
        for number, stop in enumerate([*stops, None, None]):
            if number > len(stops):
                server.end_faults()
            self._trace(f"Run {number + 1} begins")
            server.note_new_run(stop)
            status = await crawl.command(options, server, chance, stop)
            self._trace(f"Run {number + 1} exits {status}")
            self._follow_stream(crawl.stream, streamed)
            if status == 0:
                break
            if not (stop or faults):
                self.problems.append(f"it exits {status} with no fault and no stop")
            knows_site = crawl.has_kept_a_canary("refresh" in options)
            if (stop and stop.outlasts_faults) or not blind_spots.may_outlast_a_stop(knows_site):
                server.end_downtime()
            await asyncio.sleep(3)
        else:
            self.problems.append(f"it exits {status} after the faults have ended")
        self.problems += server.offences
        # A stop or a fault may keep an order's answer from the crawl, which then tries another.
        if len(server.orders) > 1 + number + len(faults) - ("refresh" in options):
            self.problems.append(f"it carries out the orders {sorted(server.orders)}")
        most = _most_requests(calm_server.requests, faults, number + 1)
        if server.requests > most:
            self.problems.append(f"it makes {server.requests} requests, where {most} would do")
        if status == 0 and spared and not (faults or stops):
            self.problems += _faults_of_trust(site.sitemap, crawl.summary, server)
        if status == 0 and streamed and "refresh" not in options:
            written = {name_of(r): timeless(r) for r in records_in(crawl.folder)}
            self.problems += (f"in the stream: {line}" for line in differences(written, streamed))
        return status == 0

    def _follow_stream(self, records, latest):
        """Keep what a reader would have who lets each record take the place of an earlier one."""
        seen = set()
        for record in (each.as_dict() for each in records):
            url, replaces = name_of(record), record.pop("replaces", False)
            if url in seen and not replaces:
                self.problems.append(f"the stream has {url} twice, with no sign of it")
            seen.add(url)
            latest[url] = timeless(record)
            if replaces and record["outcome"] == "skipped":
                del latest[url]

    def _compare_summaries(self, expected, found):
        def counts(summary):
            remarks = [line for line in summary.remarks if " rows" in line]
            refusals = {reason: count for reason, (count, _) in summary.refusals.items()}
            return {"the summary": (summary.outcomes, summary.causes, refusals, remarks)}

        if found:
            self.problems += differences(counts(expected), counts(found))


def _faults_of_trust(sitemap, summary, server):
    is_told = any("cannot be trusted" in notice for notice in summary.notices)
    if is_told != (sitemap.habit == "lies"):
        yield f"it says {summary.notices} of a sitemap that gives {sitemap.habit}"
    # A sample has three pages, the login leads to one, and the probes may choose a few.
    asked = sitemap.unmoved & server.asked
    if not is_told and len(asked) > 7:
        yield f"it asks for {sorted(asked)}, whose dates have not moved"


def _most_requests(undisturbed, faults, runs):
    """Each fault and each run may cost the whole site again, and waiting costs checks."""
    waiting = sum(getattr(fault, "seconds", 0) for fault in faults)
    return int((undisturbed + 20) * (len(faults) + runs + 1) + 2 * waiting)
