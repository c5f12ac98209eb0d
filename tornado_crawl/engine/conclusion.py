"""Judges a run that has come to its end: whether it is whole, and may replace the one before it."""

from collections import Counter
from functools import cached_property

from tornado_crawl.engine.files import Files
from tornado_crawl.engine.fullness import Fullness
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.rerun import Rerun
from tornado_crawl.engine.shortfalls import LISTING, keys_to_ask_again, shortfall_of
from tornado_crawl.frontier.protocol import Batch, Frontier
from tornado_crawl.model.doubts import CUT_SHORT, Doubt
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.summary import Ending
from tornado_crawl.outputs.formats import Layout


class Conclusion:
    def __init__(self, plan: Plan, rerun: Rerun, files: Files) -> None:
        self._job, self._has_items = plan.job, plan.needs.items or plan.job.meta
        self._rerun, self._files, self._store = rerun, files, files.store
        #: Why the draft may not replace the published run.
        self.objection = ""
        self.ending: Ending = "error"
        self.shortfall = ""
        self.changes: dict[str, int] | None = None

    async def ask_again_where_cut_short(self, frontier: Frontier) -> None:
        """The same command goes on with a crawl that was cut short."""
        store = self._store
        if (
            self._job.accept_changes
            or store.meta.draft
            or store.tally["admitted"] > store.tally["done"]
        ):
            return
        if shortfall := shortfall_of(store):
            doubt = Doubt(CUT_SHORT, "", shortfall.kind)
            with store.transaction():
                store.doubts.mark_keys(doubt, keys_to_ask_again(store, shortfall))
            await frontier.commit(Batch(disproved=[doubt]))

    def objects_to_starts(self) -> bool:
        self.objection = self.objection or self._rerun.objection_to_starts(self._store)
        return bool(self.objection)

    @cached_property
    def fullness(self) -> Fullness:
        records = self._store.records() if self._has_items else ()
        return Fullness(records, Layout.of(vars(self._job)), self._job.require)

    def draw(self, is_in_time: bool, has_work_left: bool) -> None:
        """Set `ending`, and have the outputs show a draft that is believed. Or else raise."""
        meta = self._store.meta
        meta.is_stalled = is_in_time and has_work_left
        if has_work_left and not is_in_time:
            self.ending = "join timeout"
            return
        if meta.draft:
            self._judge_draft()
        if not has_work_left:
            self._note_shortfall()
        if (
            not (has_work_left or self.shortfall)
            and self._job.require
            and (unmet := self.fullness.unmet())
        ):
            self.ending, meta.is_stalled = "requirement not met", True
            raise CrawlError(f"{unmet[0].upper()}{unmet[1:]}.")
        meta.is_stalled |= bool(self.shortfall)
        if meta.run > 1 and (meta.draft is None or meta.draft.is_refresh):
            self._count_changes()
        if meta.draft:
            self._files.adopt_draft()
        self.ending = (
            "hosts down" if has_work_left else "cut short" if self.shortfall else "finished"
        )

    def _judge_draft(self) -> None:
        advice = " If that is as it should be, repeat the command with --accept-changes."
        ending: Ending = "not believed"
        if not self.objection and self._job.require and (unmet := self.fullness.unmet()):
            self.objection, advice, ending = unmet, "", "requirement not met"
        self.objection = self.objection or self._rerun.objection(
            self._store, self._files.holdings()
        )
        if self.objection:
            self.ending = ending
            raise CrawlError(f"Nothing was replaced, because {self.objection}.{advice}")

    def _note_shortfall(self) -> None:
        """To a check, what is amiss is a finding. An archive has no more to give."""
        job, meta = self._job, self._store.meta
        if job.check or job.from_ or not (shortfall := shortfall_of(self._store)):
            return
        if job.accept_changes:
            meta.accepted = shortfall.kind if shortfall.kind != LISTING else ""
        elif shortfall.kind != meta.accepted:
            self.shortfall = shortfall.where

    def _count_changes(self) -> None:
        from tornado_crawl.refresh.changes import KINDS, changes

        counted = Counter(change.change for change in changes(self._store, has_ended=True))
        self.changes = {kind: counted[kind] for kind in KINDS}
