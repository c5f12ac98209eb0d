"""One run of a local crawl: starts the engine, hands its records on, and sums it up."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

from tornado_crawl.engine.build import build_engine
from tornado_crawl.engine.conclusion import Conclusion
from tornado_crawl.engine.dispatch import source_sizes, unexpanded_in
from tornado_crawl.engine.files import Files
from tornado_crawl.engine.finishing import finish
from tornado_crawl.engine.joiner import Joiner
from tornado_crawl.engine.loop import Engine, Phase
from tornado_crawl.engine.notices import Notices
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.rerun import Rerun
from tornado_crawl.engine.stream import Stream, streamed
from tornado_crawl.engine.world import REAL_WORLD, World
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.frontier.sqlite import SqliteFrontier
from tornado_crawl.job.options import Job
from tornado_crawl.model.coverage import Coverage
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.messages import Record, Result
from tornado_crawl.model.summary import Ending, Summary, cause_of, counts
from tornado_crawl.net.descriptors import plan_descriptors
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.outputs.summary_file import SummaryFile
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.readonly.report import by_shape
from tornado_crawl.refresh.kept import KeptAnswers
from tornado_crawl.store.file import explained
from tornado_crawl.store.retractions import is_notice_of_removal
from tornado_crawl.store.state import Store


class Run:
    """Read `batches()` or `records()` to the end, or not, and then `close()`."""

    def __init__(
        self,
        job: Job,
        tell: Callable[[str], None],
        world: World = REAL_WORLD,
        build: Callable[..., AbstractAsyncContextManager[Engine]] = build_engine,
        counts_rows: bool = True,
    ) -> None:
        """To count the rows for the summary reads every record. `--summary` always has it done."""
        self._counts_rows = counts_rows
        self._world = world
        self._build = build
        self._say = Notices(tell, job.verbose)
        self._started = world.clock.now()
        self._summary_file = SummaryFile(job.summary, world.clock.now)
        with self._summary_file.noting_a_refusal():
            self._summary_file.begin()
            self._open(job)
        self._conclusion = Conclusion(self._plan, self._rerun, self._files)
        self._stream = Stream(self.store, job.makes_markdown and job.format in (None, "markdown"))
        self._engine: Engine | None = None
        self._task: asyncio.Task[bool] | None = None
        self._ending: Ending = "running"
        self._error: CrawlError | None = None
        #: How many pages a dead host has held up.
        self._held_up = 0
        self._news = asyncio.Event()
        self._fetched = self._unchanged = 0
        self._examples: dict[str, str] = {}
        self._lacks_text = job.format == "markdown"
        self._final: Summary | None = None

    def _open(self, job: Job) -> None:
        world = self._world
        self._plan = Plan(job, self._say)
        self._job = job = self._plan.job
        self._rerun = Rerun(self._plan, world.clock, self._say)
        if job.renders:
            world.check_browser(self._plan)  # or refuse, before any file is touched
        self._recorder = None
        if job.timeline:
            from tornado_crawl.outputs.timeline import Recorder

            self._recorder = Recorder(job, Path(job.timeline), world.clock.now())
        self._files = Files(job, self._plan.identity(), self._rerun.check, self._prepare)
        self.store = self._files.store

    def _prepare(self, store: Store) -> None:
        job, needs, meta, tally = self._job, self._plan.needs, store.meta, store.tally
        retries_unreached = not (meta.finished and tally["outcome:ok"])
        self._rerun.begin(store)
        if job.check:
            folder, sizes = str(job.folder or ""), source_sizes(self._plan.starts)
            coverage = Coverage(not job.no_anchors, folder, job.base_url or "", sizes)
            meta.job = coverage.added_to(meta.job)
        is_lost = None
        if meta.batch and (folders := [Path(path) for path in (job.save, job.mirror) if path]):
            from tornado_crawl.outputs.saved import lost_from

            is_lost = lost_from(folders, store)
        self._kept = kept = KeptAnswers(
            job, needs, self._plan.harvester, store, retries_unreached, is_lost or (lambda _: False)
        )
        if kept.may_need_no_request:
            store.is_offline = kept.needs_no_request
        elif job.folder:
            store.is_offline = lambda task: job.is_in_folder(task.url)
        if job.folder and not meta.finished:
            meta.cursors.pop("urls", None)  # it may have gained pages
        self._frontier = frontier = SqliteFrontier(
            store,
            job.depth,
            job.max_pages,
            has_assets=needs.responses and not needs.audit,
            connections=plan_descriptors(job.workers)[1],
            clock=self._world.clock,
            on_claim=self._recorder.claim if self._recorder else None,
        )
        if is_lost:
            frontier.reopen(lambda key, page: page.record.outcome == "ok" and kept.is_lost(key))
        if job.retry_failed:
            failures = ("failed", "http_error", "skipped")
            frontier.reopen(lambda _, page: page.record.outcome in failures)
        elif tally["outcome:failed"] and retries_unreached:
            # A host that never answered says nothing of its pages, so going on tries them again.
            frontier.reopen(lambda _, page: page.notes.unreached)
        self._joiner = Joiner(store, self._world.clock.now)

    def _is_known(self, url: str) -> bool:
        store, archive = self.store, self._plan.archive
        if store.task_of(url) or (store.meta.draft and store.drafts.published_task(url)):
            return True
        return bool(archive and archive.find(url, lambda _: 0))

    @property
    def follows_links(self) -> bool:
        return any(self._plan.identity()["depth"])

    async def start(self) -> None:
        store, meta, remaining = self.store, self.store.meta, self._remaining()
        if meta.delivered < meta.batch:
            self._stream.add_undelivered()
        elif meta.finished and not remaining and not self._job.retry_failed:
            error = UsageError(
                f"The crawl in {store.path} is finished. Use --refresh to crawl it again, "
                "--retry-failed to fetch its failures again, or --overwrite to start afresh."
            )
            self.note_failure(error)
            await self.close(is_finished=True)
            raise error
        meta.finished = meta.is_stalled = False
        if store.tally["done"] and not (self._job.check or self._job.from_):
            await self._conclusion.ask_again_where_cut_short(self._frontier)
            remaining = self._remaining()
        if done := store.tally["done"]:
            self._say(f"Going on with {store.path}: {done:,} done, {remaining:,} to go.")

    def _remaining(self, is_exact: bool = True) -> int:
        """Once all URLs have their records, those that are still provisional remain."""
        store, tally = self.store, self.store.tally
        unexpanded = unexpanded_in(source_sizes(self._plan.starts), store.meta.cursors)
        can_count = is_exact and not store.is_broken
        unexpanded += store.waiting.count() if can_count else store.waiting.estimate
        if self._job.max_pages is not None:
            unexpanded = min(unexpanded, max(0, self._job.max_pages - tally["pages"]))
        waiting = tally["admitted"] - tally["done"] + self._held_up + unexpanded
        return waiting or (0 if store.is_broken else store.doubts.count_records())

    async def batches(self) -> AsyncIterator[list[Record]]:
        """Yield records as they are committed, after any that an earlier run never delivered."""
        while True:
            if self._stream:
                yield self._stream.first_batch()
                self._stream.note_delivered()
                if self._engine:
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
        """Return False on a timeout."""
        new_engine: Callable[..., Engine] = Engine
        if self._recorder:
            from tornado_crawl.engine.timing import TimedEngine

            new_engine = partial(TimedEngine, self._recorder)
        async with self._build(
            self._plan,
            self._frontier,
            self,
            self._world,
            self._say,
            kept=self._kept if self._kept.are_needed else None,
            is_known=self._is_known,
            new_engine=new_engine,
        ) as self._engine:
            is_in_time = await self._engine.run(self._job.join_timeout)
        with explained(self.store.path):
            has_ended = self._engine.phase is Phase.FINISHED
            if has_ended and self._kept.are_needed and self._remaining():
                await self._keep_what_is_held_up()
            is_last = not self._remaining() or bool(self._held_up and self.store.meta.draft)
            for results in finish(self._files, self._joiner, is_last):
                self._hand_on(results)
        return is_in_time

    async def _keep_what_is_held_up(self) -> None:
        """The pages of a dead host keep their last good version."""
        from tornado_crawl.refresh.held_up import held_up

        store = self.store
        if store.meta.draft and store.meta.draft.is_refresh:  # what is in doubt replaces nothing
            await self._frontier.commit(Batch(disproved=store.doubts.open()))
        async for results in held_up(self._kept, self._world.clock):
            self._held_up += len(results)
            self.before_commit(results)
            store.commit_finished(results, [], {})
            self.after_commit(results)
            await asyncio.sleep(0)  # for the reader to take them
        with store.transaction():
            store.recount_pending()

    async def records(self) -> AsyncIterator[Record]:
        """Like `batches`, for a reader that may leave after any record."""
        async for records in self.batches():
            for record in records:
                self._stream.taken += 1
                yield record

    def take_back(self) -> None:
        """The reader failed on the record that it had last, so a resume delivers that again."""
        self._stream.taken = max(0, self._stream.taken - 1)

    def expect_stop(self) -> None:
        """Read no more pages, since `stop` is on its way. A signal handler may call this."""
        if self._engine and self._engine.phase is Phase.RUNNING:
            self._engine.phase = Phase.STOPPING

    def stop(self) -> None:
        """End the crawl as after Ctrl-C. What is finished is still handed on."""
        if self._ending == "running" and not (self._task and self._task.done()):
            self._ending = "interrupted"
            if self._task:
                self._task.cancel()

    def note_failure(self, error: CrawlError) -> None:
        self.stop()
        self._error = self._error or error
        if self._ending in ("interrupted", "finished"):
            self._ending = "error"

    def _note_ending(self, task: asyncio.Task[bool]) -> None:
        if task.cancelled() or self._ending not in ("running", "interrupted"):
            return
        try:
            with explained(self.store.path):
                if isinstance(error := task.exception(), OSError):  # SQLite's are of another class
                    raise CrawlError(f"The crawl cannot go on: {error}.") from None
                self._conclusion.draw(task.result(), has_work_left=bool(self._remaining()))
        except CrawlError as failure:
            self._error = failure
            raise
        finally:
            self._ending = self._conclusion.ending

    async def close(self, is_finished: bool = False, keep: bool = True) -> None:
        """`keep` says whether a temporary state is worth keeping if work remains."""
        if self._final:
            return
        cancellation = None
        try:
            self.stop()
            while self._task and not self._task.done():
                try:
                    await asyncio.wait([self._task])
                except asyncio.CancelledError as error:  # the engine needs its files until it ends
                    cancellation = error
            if self._task:
                self._note_ending(self._task)
        finally:
            self._close_files(is_finished or self._ending == "finished", keep)
        if cancellation:
            raise cancellation

    def _close_files(self, is_finished: bool, keep: bool) -> None:
        store, objection = self.store, self._conclusion.objection
        keep = keep and not is_finished and (self._ending != "error" or bool(store.tally["done"]))
        final = self._final = self.summary(is_final=True, keeps_state=keep)
        if self._error:
            self._error.summary = final
        self._plan.close()
        self._joiner.close()
        with self._summary_file.noting_a_refusal():
            try:
                self._stream.close()
            finally:
                is_in_vain = self._ending == "error" and not store.tally["done"]
                ends_draft = is_in_vain or self._ending in ("not believed", "requirement not met")
                is_hurried = self._ending == "interrupted"
                self._files.close(is_finished, is_hurried, keep, objection if ends_draft else None)
            final.remarks.extend(self._files.remarks())  # an output knows all only now
            if self._recorder and self._task:
                self._recorder.save()
        self._summary_file.write(final)

    def summary(self, is_final: bool = False, keeps_state: bool = True) -> Summary:
        if self._final:
            return self._final
        tally = self.store.tally
        has_time = is_final and self._ending not in ("interrupted", "error")
        is_over = is_final and self._ending == "finished"
        counts_rows = (has_time and self._counts_rows) or (is_final and self._job.summary)
        fullness = self._conclusion.fullness if counts_rows and not self.store.is_broken else None
        return Summary(
            ending=self._ending,
            outcomes=counts(tally, "outcome"),
            causes=counts(tally, "cause"),
            remaining=self._remaining(is_exact=is_final or self._ending != "running"),
            fetched=self._fetched,
            elapsed=max(1e-6, self._world.clock.now() - self._started),
            unchanged=self._unchanged,
            examples=self._examples,
            refusals=self.store.refusal_counts() if has_time else {},
            refused_shapes=by_shape(self.store.refusals(MAY_CHANGE)) if has_time else [],
            as_guest=tally["as_guest"],
            rendered=counts(tally, "rendered"),
            script_built=tally["script_built"],
            lacks_items=is_over and Layout.of(vars(self._job)).leaves_nothing(self.store.records),
            lacks_text=is_over and self._lacks_text and bool(self._fetched),
            abandoned=self._frontier.abandoned,
            unmatched_fields=[
                name.removesuffix("[]") for name in self._job.field if not tally[f"field:{name}"]
            ],
            body_bytes=self.store.meta.body_bytes,
            remarks=[*self._orders(is_final), *self._joiner.remarks()],
            state=self.store.path if keeps_state or not self._files.is_temporary else None,
            started=self._started,
            stale=tally["stale"],
            kept_by_sitemap=tally["kept_by_sitemap"],
            rows=fullness.rows if fullness else 0,
            filled=dict(fullness.filled) if fullness else {},
            changes=self._conclusion.changes,
            notices=list(self._say.said),
            shortfall=self._conclusion.shortfall,
            error=self._error,
        )

    def _orders(self, is_final: bool) -> list[str]:
        return self.store.shapes.warnings() if is_final and not self.store.is_broken else []

    # What the engine needs of its sink:

    def before_commit(self, results: list[Result]) -> None:
        self._joiner.hold(results)
        self._files.append(results)

    def after_commit(self, results: list[Result]) -> None:
        if results:
            self._files.settle()
        results = results + self._joiner.release(self._files, results)
        if not results:
            return
        has_a_start = self.store.meta.draft and any(result.task.seed for result in results)
        if has_a_start and self._conclusion.objects_to_starts() and self._engine:
            self._engine.leave()
        self._hand_on(results)

    def _hand_on(self, results: list[Result]) -> None:
        for result in results:
            self._lacks_text &= not result.notes.markdown
            is_unasked = result.record and result.record.kept_by_sitemap
            self._unchanged += result.notes.unchanged and not is_unasked
            if result.replaces and (record := streamed(result)):
                self._fetched -= 2 if is_notice_of_removal(record) else 1
            url, error = result.task.url, result.record and result.record.error
            if result.warning or error:
                self._say.about(result)
            if error:
                example = f"{url} ({error})" if ": " in error else url
                self._examples.setdefault(cause_of(error), example)
        self._fetched = max(0, self._fetched + self._stream.add(results))
        self._news.set()

    def can_commit(self) -> bool:
        return not self.store.is_broken

    def is_backed_up(self) -> bool:
        return self._stream.is_backed_up
