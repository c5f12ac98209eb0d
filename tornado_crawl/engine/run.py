"""One run of a local crawl: starts the engine, hands its records on, and sums it up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from tornado_crawl.engine.dispatch import source_sizes
from tornado_crawl.engine.files import Files
from tornado_crawl.engine.history import History
from tornado_crawl.engine.joiner import Joiner
from tornado_crawl.engine.loop import Engine
from tornado_crawl.engine.notices import Notices
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.rerun import Rerun
from tornado_crawl.frontier.sqlite import SqliteFrontier
from tornado_crawl.job.options import Job
from tornado_crawl.model.coverage import Coverage
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.model.summary import Ending, Summary, cause_of, counts
from tornado_crawl.net.descriptors import plan_descriptors
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.store.file import explained
from tornado_crawl.store.state import Store

#: The crawl waits while this many records have not reached their reader.
_MOST_UNDELIVERED = 1000


class Run:
    """Read `batches()` or `records()` to the end, or not, and then `close()`."""

    def __init__(self, job: Job, tell: Callable[[str], None]) -> None:
        self._say = Notices(tell, job.verbose)
        self._plan = Plan(job, self._say)
        self._job = job = self._plan.job
        self._rerun = Rerun(self._plan, self._say)
        if job.renders:
            from tornado_crawl.render.program import find_browser

            find_browser(job.browser)  # or refuse, before any file is touched
        self._recorder = None
        if job.timeline:
            from tornado_crawl.outputs.timeline import Recorder

            self._recorder = Recorder(job, Path(job.timeline))
        self._files = Files(job, self._plan.identity(), self._rerun.check, self._prepare)
        self.store = self._files.store
        self._engine = Engine(self._plan, self._frontier, self, self._say)
        self._engine.cleaner.is_known = self._is_known
        if self._recorder:
            self._engine.observer = self._recorder.turn
            self._frontier.on_claim = self._recorder.claim
        self._engine.history = self._history if self._history.is_needed else None
        #: Why the draft is not believed, and how many of its pages a dead host has held up.
        self._doubt, self._held_up = "", 0
        self._task: asyncio.Task[bool] | None = None
        self._ending: Ending = "running"
        #: Each batch's number, and its records with their tasks' keys.
        self._undelivered: deque[tuple[int, list[tuple[str, Record]]]] = deque()
        self._undelivered_count = 0
        #: How many records of the first of them the reader has had.
        self._taken = 0
        self._news = asyncio.Event()
        self._started = time.monotonic()
        self._fetched = self._unchanged = 0
        self._examples: dict[str, str] = {}
        self._final: Summary | None = None

    def _prepare(self, store: Store) -> None:
        job, needs, meta, tally = self._job, self._plan.needs, store.meta, store.tally
        retries_unreached = not (meta.finished and tally["outcome:ok"])
        self._rerun.begin(store)
        if job.check:
            folder, sizes = str(job.folder or ""), source_sizes(self._plan.starts)
            coverage = Coverage(not job.no_anchors, folder, job.base_url or "", sizes)
            meta.job = coverage.added_to(meta.job)
        if job.folder:
            store.is_at_hand = lambda task: job.is_in_folder(task.url)
            if not meta.finished:
                meta.cursors.pop("urls", None)  # it may have gained pages
        self._history = History(self._plan, store, retries_unreached)
        has_assets = needs.responses and not needs.audit
        _, connections = plan_descriptors(job.workers)
        self._frontier = SqliteFrontier(store, job.depth, job.max_pages, has_assets, connections)
        if meta.batch and (folders := [Path(path) for path in (job.save, job.mirror) if path]):
            from tornado_crawl.outputs.saved import lost_from

            is_lost = self._history.is_lost = lost_from(folders, store)
            self._frontier.reopen(lambda r, _: r.outcome == "ok" and is_lost(r.url))
        if job.retry_failed:
            self._frontier.reopen(lambda r, _: r.outcome in ("failed", "http_error", "skipped"))
        elif tally["outcome:failed"] and retries_unreached:
            # A host that never answered says nothing of its pages, so going on tries them again.
            self._frontier.reopen(lambda _, notes: notes.unreached)
        self._joiner = Joiner(store)

    def _is_known(self, url: str) -> bool:
        store, archive = self.store, self._plan.archive
        if store.task_of(url) or (store.meta.draft and store.drafts.shown_task(url)):
            return True
        return bool(archive and archive.find(url, lambda _: 0))

    @property
    def follows_links(self) -> bool:
        return any(self._plan.identity()["depth"])

    async def start(self) -> None:
        store, meta = self.store, self.store.meta
        await self._engine.dispatcher.catch_up(self._frontier)
        remaining = self.summary().remaining
        if meta.delivered < meta.batch:
            self._queue(store.records_after(meta.delivered))
        elif meta.finished and not remaining and not self._job.retry_failed:
            await self.close(is_finished=True)
            raise UsageError(
                f"The crawl in {store.path} is finished. Use --refresh to crawl it again, "
                "--retry-failed to fetch its failures again, or --overwrite to start afresh."
            )
        meta.finished = meta.is_stalled = False
        if done := store.tally["done"]:
            self._say(f"Going on with {store.path}: {done:,} done, {remaining:,} to go.")

    def _queue(self, records: list[tuple[str, Record]]) -> None:
        self._undelivered.append((self.store.meta.batch, records))
        self._undelivered_count += len(records)
        self._news.set()

    async def batches(self) -> AsyncIterator[list[Record]]:
        """Yield records as they are committed, after any that an earlier run never delivered."""
        while True:
            if self._undelivered:
                number, records = self._undelivered[0]
                yield [record for _, record in records[self._taken :]]
                self.store.meta.delivered, self._taken = number, 0
                self._undelivered.popleft()
                self._undelivered_count -= len(records)
                self._engine.wake()
            elif self._task is None:
                if self._ending != "running":
                    return
                self._task = asyncio.create_task(self._crawl())
                self._task.add_done_callback(lambda _: self._news.set())
            elif self._task.done():
                self._note_ending(self._task)
                return
            else:
                self._news.clear()
                await self._news.wait()

    async def _crawl(self) -> bool:
        """Return False on a timeout. What a dead host has held up keeps its last good version."""
        is_in_time, store = await self._engine.run(), self.store
        if is_in_time and self._engine.history and self.summary().remaining and not self._doubt:
            with explained(store.path):
                results = await self._history.held_up()
            self._held_up = len(results)
            self.before_commit(results)
            store.commit_finished(results, [], {})
            with store.transaction():
                store.recount_pending()
            self.after_commit(results)
        return is_in_time

    async def records(self) -> AsyncIterator[Record]:
        """Like `batches`, for a reader that may leave after any record."""
        async for records in self.batches():
            for record in records:
                self._taken += 1
                yield record

    def take_back(self) -> None:
        """The reader failed on the record that it had last, so a resume delivers that again."""
        self._taken = max(0, self._taken - 1)

    def expect_stop(self) -> None:
        """Read no more pages, since `stop` is on its way. A signal handler may call this."""
        self._engine.is_being_stopped = True

    def stop(self) -> None:
        """End the crawl as after Ctrl-C. What is finished is still handed on."""
        if self._ending == "running" and not (self._task and self._task.done()):
            self._ending = "interrupted"
            if self._task:
                self._task.cancel()

    def _note_ending(self, task: asyncio.Task[bool]) -> None:
        if task.cancelled() or self._ending not in ("running", "interrupted"):
            return
        self._ending = "error"
        with explained(self.store.path):
            if isinstance(error := task.exception(), OSError):  # SQLite's are of another class
                raise CrawlError(f"The crawl cannot go on: {error}.") from None
            is_in_time = task.result()
            remaining = self.summary().remaining
            self.store.meta.is_stalled = is_in_time and bool(remaining)
            if self.store.meta.draft and (is_in_time or not remaining):
                self._end_draft()
        self._ending = "hosts down" if is_in_time else "join timeout"
        if not remaining:
            self._ending = "finished"

    def _end_draft(self) -> None:
        if self._held_up:
            self._joiner.release(self._files, [], is_last=True)
        self._doubt = self._doubt or self._rerun.doubt(self.store)
        if self._doubt:
            self._ending = "not believed"
            raise CrawlError(
                f"Nothing was replaced, because {self._doubt}. "
                "If that is as it should be, repeat the command with --accept-changes."
            )
        self._files.adopt_draft()

    async def close(self, is_finished: bool = False, keep: bool = True) -> None:
        """`keep` says whether a temporary state is worth keeping if work remains."""
        if self._final:
            return
        try:
            self.stop()
            if self._task:
                await asyncio.wait([self._task])
                self._note_ending(self._task)
        finally:
            self._close_files(is_finished or self._ending == "finished", keep)

    def _close_files(self, is_finished: bool, keep: bool) -> None:
        store = self.store
        keep = keep and not is_finished and (self._ending != "error" or bool(store.tally["done"]))
        self._final = self.summary(is_final=True, keeps_state=keep)
        self._plan.close()
        self._joiner.close()
        try:
            if self._taken and not store.is_broken:
                number, records = self._undelivered[0]
                with store.transaction():
                    store.set_delivered((key for key, _ in records[: self._taken]), number)
        finally:
            is_in_vain = self._ending == "error" and not store.tally["done"]
            doubt = self._doubt if self._ending == "not believed" or is_in_vain else None
            self._files.close(is_finished, self._ending == "interrupted", keep, doubt)
        said = self._final.remarks  # an output may have more to say once it is complete
        said += [remark for remark in self._files.remarks() if remark not in said]
        if self._recorder and self._task:
            self._recorder.save()

    def summary(self, is_final: bool = False, keeps_state: bool = True) -> Summary:
        if self._final:
            return self._final
        tally = self.store.tally
        waiting = tally["admitted"] - tally["done"] + self._held_up
        has_time = is_final and self._ending not in ("interrupted", "error")
        is_over = is_final and self._ending == "finished"
        return Summary(
            ending=self._ending,
            outcomes=counts(tally, "outcome"),
            causes=counts(tally, "cause"),
            remaining=waiting + self._engine.dispatcher.unexpanded,
            fetched=self._fetched,
            elapsed=time.monotonic() - self._started,
            unchanged=self._unchanged,
            examples=self._examples,
            refusals=self.store.refusal_counts() if has_time else {},
            rendered=counts(tally, "rendered"),
            script_built=tally["script_built"],
            lacks_items=is_over and Layout.of(vars(self._job)).leaves_nothing(self.store.records),
            abandoned=self._frontier.abandoned,
            unmatched_fields=[
                name.removesuffix("[]") for name in self._job.field if not tally[f"field:{name}"]
            ],
            body_bytes=self.store.meta.body_bytes,
            remarks=[*self._joiner.remarks(), *self._files.remarks()],
            state=self.store.path if keeps_state or not self._files.is_temporary else None,
        )

    # What the engine needs of its sink:

    def before_commit(self, results: list[Result]) -> None:
        self._joiner.hold(results)
        self._files.append(results)

    def after_commit(self, results: list[Result]) -> None:
        if results:
            self._files.settle()
        is_last = self.store.tally["admitted"] == self.store.tally["done"]
        results = results + self._joiner.release(self._files, results, is_last)
        if not results:
            return
        if self.store.meta.draft and not self._doubt and any(r.task.seed for r in results):
            self._doubt = self._rerun.doubt_about_starts(self.store)
            if self._doubt:
                self._engine.leave()
        for result in results:
            self._unchanged += result.notes.unchanged
            url, error = result.task.url, result.record and result.record.error
            if result.warning or error:
                self._say.about(result)
            if error:
                example = f"{url} ({error})" if ": " in error else url
                self._examples.setdefault(cause_of(error), example)
        records = [(result.task.key, result.record) for result in results if result.record]
        self._fetched += len(records)
        self._queue(records)

    def can_commit(self) -> bool:
        return not self.store.is_broken

    def is_backed_up(self) -> bool:
        return self._undelivered_count >= _MOST_UNDELIVERED
