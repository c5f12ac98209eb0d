"""`export`: copies a crawl's stream of commits into a state file, and so into any output."""

import asyncio
import os
from collections.abc import Callable

from tornado_crawl.cluster.crawls import Crawl, Standing
from tornado_crawl.engine.files import Files
from tornado_crawl.engine.finishing import finish
from tornado_crawl.engine.joiner import Joiner
from tornado_crawl.engine.shortfalls import Shortfall, shortfall_of
from tornado_crawl.engine.stream import streamed
from tornado_crawl.frontier.protocol import TOO_DEEP, TOO_MANY
from tornado_crawl.frontier.redis import wire
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.clock import SYSTEM_CLOCK
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Notes, Refusal, Result, Task
from tornado_crawl.model.summary import counts
from tornado_crawl.model.waiting import WAITING
from tornado_crawl.outputs.choose import outputs_of, table_file_for
from tornado_crawl.outputs.export import exported
from tornado_crawl.outputs.formats import FORMATS, Layout
from tornado_crawl.outputs.tracked import writing
from tornado_crawl.store.format import Meta
from tornado_crawl.store.state import Store

#: The two halves of the id of the last entry that was copied, as the state's cursors.
_POSITION = ("stream time", "stream number")
_FOLLOW_EVERY = 0.1
_MOST_ENTRIES_A_READ = 32
_BYTES_A_READ = limits.MIB


class Export:
    def __init__(
        self, crawl: Crawl, job: Job, drains: bool, follows: bool, write: Callable[[bytes], None]
    ) -> None:
        """`job` is the crawl's, with the outputs that are wanted. `write` prints to stdout."""
        self._crawl = crawl
        self._job = job
        self._drains = drains
        self._follows = follows
        self._write = write
        name = job.format or (None if job.state_path else "text")
        self._layout = Layout.of(vars(job) | {"handler": crawl.spec.needs().handler})
        self._format = FORMATS[name](self._layout) if name else None
        #: Otherwise stdout waits for the end, and so never shows a record that was replaced.
        self._streams = self._format if drains or follows else None
        self._entries_a_read = 1
        self.is_stopped = False
        self.count = 0
        self.lacks_items = False
        self.shortfall: Shortfall | None = None
        self.remarks: list[str] = []
        self._check()

    def _check(self) -> None:
        job, name, kept = self._job, self._crawl.name, self._crawl.spec.needs()
        if job.archives and not kept.archive:
            raise UsageError(f"{name} keeps no bodies: it was submitted without -o FILE.warc.gz.")
        if job.markdown and not kept.markdown:
            raise UsageError(f"{name} keeps no Markdown: it was submitted without --markdown.")
        if self._drains and kept.archive and not job.archives:
            raise UsageError(f"--drain would lose the bodies of {name}: add -o FILE.warc.gz.")
        if self._drains and kept.markdown and not job.state_path:
            raise UsageError(f"--drain would lose the Markdown of {name}: add --markdown DIR.")
        if self._drains and job.joins_details and not job.state_path:
            raise UsageError("--drain would lose the rows that wait for a detail page: add -o.")
        if self._streams and self._streams.must_see_all:
            raise UsageError("This job may add a column at any time, so stream CSV with -o.")

    def stop(self) -> None:
        self.is_stopped = True

    async def run(self) -> Standing:
        """Return how the crawl stood just before the last record was read."""
        crawl, is_finished = self._crawl, False
        if self._job.overwrite and (await crawl.standing()).was_drained:
            self._refuse_to_replace_drained()
        identity = crawl.spec.identity | {"cluster": crawl.keys.id}
        files = Files(self._job, identity, self._check_same, self._prepare)
        store = files.store
        try:
            store.meta.finished = False
            if self._drains:
                store.sync_each_commit()
            standing = await self._copy(files)
            if self.is_stopped:
                return standing
            if self._job.state_path:
                await self._copy_unfetched(store)
            is_finished = standing.state == "finished"
            for results in finish(files, self._joiner, is_finished):
                self._print(results)
            self.remarks = list(self._joiner.remarks())
            self.count = sum(counts(store.tally, "outcome").values())
            self.lacks_items = is_finished and self._layout.leaves_nothing(store.records)
            if is_finished and not self._job.check:
                self.shortfall = shortfall_of(store)
            if self._format and not self._streams:
                for piece in exported(store.records, self._format, is_file=False):
                    self._write(piece)
            return standing
        finally:
            try:
                if not store.is_broken:
                    with store.transaction():
                        is_finished &= not store.recount_pending()
            finally:
                self._joiner.close()
                files.close(is_finished)
                self.remarks += files.remarks()

    def _prepare(self, store: Store) -> None:
        self._joiner = Joiner(store, SYSTEM_CLOCK.now)

    def _print(self, results: list[Result]) -> None:
        if self._streams:
            self._write(self._streams.encode(list(filter(None, map(streamed, results)))))

    def _refuse_to_replace_drained(self) -> None:
        for path in (*(path for _, path in outputs_of(self._job)), self._job.state_path):
            if (
                path
                and path.exists()
                and (any(path.iterdir()) if path.is_dir() else path.stat().st_size)
            ):
                raise UsageError(
                    f"{path} may hold the only copy of what --drain took out of Redis, so "
                    "--overwrite is refused. Leave it out to add what is new, or name other files."
                )

    def _check_same(self, meta: Meta) -> None:
        if meta.job.get("cluster") != self._crawl.keys.id:
            raise UsageError(
                f"{self._job.state_path} belongs to another crawl. "
                "Name other files, or add --overwrite."
            )

    async def _copy(self, files: Files) -> Standing:
        if self._streams:
            self._write(self._streams.header(is_file=False))
        while True:
            standing = await self._crawl.standing()
            # A crawl may grow faster than it is read, so the end is fixed beforehand.
            newest = await self._crawl.keys.operate("newest")
            while newest and not self.is_stopped and await self._copy_some(files, newest):
                pass
            is_over = standing.state == "finished" or (
                standing.state in ("stopped", "hosts down") and not standing.nodes
            )
            if is_over or self.is_stopped or not self._follows:
                return standing
            await asyncio.sleep(_FOLLOW_EVERY)

    async def _copy_some(self, files: Files, up_to: bytes) -> bool:
        """Return whether there was anything to copy."""
        store = files.store
        position = "-".join(str(store.meta.cursors.get(half, 0)) for half in _POSITION)
        # If the last entry copied is gone, Redis went back in time or was drained: read it all.
        is_in_step = not self._drains and await self._crawl.keys.operate("has", id=position)
        after = f"({position}" if is_in_step else "-"
        stream, most = self._crawl.keys["records"], self._entries_a_read
        entries = await self._crawl.client.call("XRANGE", stream, after, up_to, "COUNT", most)
        if not entries:
            return False
        results: list[Result] = []
        refusals: list[Refusal] = []
        for _, (_, packed) in entries:
            some_results, some_refusals = wire.unpack_commit(packed)
            results += some_results
            refusals += some_refusals
        largest = max(len(packed) for _, (_, packed) in entries)
        fitting = min(_MOST_ENTRIES_A_READ, 2 * len(entries), _BYTES_A_READ // largest)
        self._entries_a_read = max(1, fitting)

        results = _new_ones(store, results)
        self._joiner.hold(results)
        self._print(results)
        ids = [entry_id.decode() for entry_id, _ in entries]
        cursors = dict(zip(_POSITION, map(int, ids[-1].split("-")), strict=True))
        files.append(results)
        store.commit_finished(results, refusals, cursors)
        files.settle()
        self._print(self._joiner.release(files, results))
        if self._drains:
            self._flush_to_disk()
            await self._crawl.keys.operate("drain", ids=ids)
        return True

    def _flush_to_disk(self) -> None:
        """Redis is about to forget what these files hold, so a power cut must not take it."""
        for path in self._job.output_paths:
            if table_file_for(path):  # it is made anew from the state after any stop
                continue
            with writing(path), path.open("ab") as file:
                os.fsync(file.fileno())

    async def _copy_unfetched(self, store: Store) -> None:
        """Copy what `explain` and `report` need to know of URLs that have no record."""
        async for entries in self._crawl.keys.scan("tasks"):
            with store.transaction():
                store.add_tasks(_tasks_in(entries))
        depth, why = self._job.depth, WAITING if self._job.max_pages is None else TOO_MANY
        async for entries in self._crawl.keys.scan("aside"):
            with store.transaction():
                for task in _tasks_in(entries):
                    is_too_deep = depth is not None and task.depth > depth
                    store.set_aside([task], TOO_DEEP if is_too_deep else why)


def _new_ones(store: Store, results: list[Result]) -> list[Result]:
    """The stream is at times read again. And if Redis went back in time, URLs were fetched again.

    Then the later record stands, but an archive keeps only the response that it has.
    """
    new: list[Result] = []
    latest: dict[str, Result] = {}
    for result in results:
        key, record = result.task.key, result.record
        known = latest.get(key) or store.page(key)
        notes = known.notes if known else store.notes(key, Notes)
        if notes and notes.finished == result.notes.finished:
            continue
        earlier = latest[key].task if key in latest else notes and store.task_of(key)
        if earlier and len(earlier.redone) > len(result.task.redone):
            continue
        result.replaces = bool(earlier)
        was = known and known.record
        is_other = was and record and (was.status, was.error) != (record.status, record.error)
        if notes and not (is_other or result.task.redone):
            result.response = None
        new.append(result)
        latest[key] = result
    return new


def _tasks_in(entries: dict[bytes, bytes]) -> list[Task]:
    return [wire.decode_entry(packed).task() for packed in entries.values()]
