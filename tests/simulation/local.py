"""One command of a local crawl: the real `Run`, its state and its outputs, and perhaps a stop."""

import asyncio
import contextlib
import shutil
import sqlite3
from unittest import mock

from tests.simulation.world import SimulatedWorld
from tornado_crawl.engine.run import Run
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.store.format import decode_host_state, read_meta
from tornado_crawl.store.state import Store

KILLED = -9


class LocalCrawl:
    def __init__(self, folder, trace):
        self.folder, self._trace = folder, trace
        self._was_killed = False
        #: Of the latest command: its commits, the records that it handed on, and its summary.
        self.commits, self.stream, self.summary = 0, [], None

    async def command(self, options, server, chance, stop=None):
        """Return the exit status."""
        self.commits, self.stream, self.summary = 0, [], None
        self._world = SimulatedWorld(server, chance)
        self._client, self._stop, self._run = self._world.client, stop, None
        with (
            contextlib.chdir(self.folder),
            mock.patch.object(Store, "transaction", self._watched(Store.transaction)),
        ):
            status = await self._crawl(Job.from_options(options))
        self._was_killed = self._client.is_dead
        if self._was_killed:
            shutil.rmtree(self.folder)
            self.folder.with_suffix(".killed").rename(self.folder)
            return KILLED
        return status

    async def _crawl(self, job):
        try:
            run = self._run = Run(job, self._trace, self._world)
            await run.start()
            try:
                if not self._client.is_dead:
                    async for record in run.records():
                        if not self._client.is_dead:
                            self.stream.append(record)
            finally:
                await run.close()
        except CrawlError as error:
            self._trace(f"Error: {error}")
            return 0 if self._was_killed and " is finished. " in str(error) else 1
        self.summary = run.summary()
        return self.summary.exit_status

    def _watched(self, transaction):
        @contextlib.contextmanager
        def watched(store):
            self.commits += 1
            how = self._stop.how if self._stop and self._stop.commit == self.commits else ""
            if how == "kill before":
                self._kill()
            with transaction(store) as db:
                yield db
            if how == "kill after":
                self._kill()
            elif how == "Ctrl-C":
                asyncio.get_running_loop().call_later(
                    self._stop.moment, self._interrupt, self._stop
                )

        return watched

    def _interrupt(self, stop):
        if self._run and stop is self._stop:
            self._trace("Ctrl-C")
            self._run.expect_stop()
            self._run.stop()

    def _kill(self):
        """Keep the files as they are now. Whatever the process does from here on is thrown away."""
        self._trace(f"{self._stop.how} commit {self.commits}")
        shutil.copytree(self.folder, self.folder.with_suffix(".killed"), copy_function=shutil.copy)
        self._client.is_dead = True
        if self._run:
            asyncio.get_running_loop().call_soon(self._run.stop)

    def has_kept_a_canary(self, is_refresh):
        """A refresh that is begun afresh forgets it."""
        copy = self.folder.with_suffix(".peek")
        copy.mkdir()
        try:
            for path in self.folder.glob("*.crawl*"):
                shutil.copy(path, copy)
            with contextlib.closing(sqlite3.connect(copy / "out.jsonl.crawl")) as db:
                paces = [
                    decode_host_state(host_state)
                    for (host_state,) in db.execute("SELECT pace FROM hosts")
                ]
                is_afresh = is_refresh and not read_meta(db).draft
            return any(host_state.canary for host_state in paces) and not is_afresh
        finally:
            shutil.rmtree(copy)
