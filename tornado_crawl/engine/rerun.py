"""What a command does to a state that has a run already, and whether the new run may replace it."""

from collections.abc import Callable, Mapping

from tornado_crawl.engine.plan import Plan
from tornado_crawl.job.identity import differences
from tornado_crawl.job.options import OPTIONS, Trait, flag
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.holdings import Holdings
from tornado_crawl.store.format import Meta
from tornado_crawl.store.state import Store

_READING = {
    flag(name)
    for name, about in OPTIONS.items()
    if about.traits & Trait.READING and not about.traits & Trait.FETCHING
}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


class Rerun:
    def __init__(self, plan: Plan, clock: Clock, say: Callable[[str], None]) -> None:
        self._now = clock.now
        self._plan = plan
        self._job = plan.job
        self._say = say
        self._identity = plan.identity()
        #: Of what else decides how pages are read: the cells that rows carry, and the user's code.
        self._code = plan.starts.carried_checksum
        if plan.code.handler or plan.code.harvest:
            from tornado_crawl.harvest.fingerprint import fingerprint

            self._code ^= fingerprint(plan.code)

    def check(self, meta: Meta) -> None:
        """Refuse another job's state. Only the reading may differ, if the pages can be had."""
        changed = differences(meta.job, self._identity)
        is_reading = _READING.issuperset(changed)
        if not changed or (is_reading and (self._can_read_again(meta) or self._refreshes(meta))):
            return
        advice = "It keeps no bodies to read again; --refresh fetches them. " * (
            is_reading and meta.finished
        )
        raise UsageError(
            f"{self._job.state_path} belongs to another job, which differs in "
            f"{', '.join(changed)}. {advice}Repeat that job's options to go on with it, "
            "or start afresh with --overwrite."
        )

    def _can_read_again(self, meta: Meta) -> bool:
        job = self._job
        return bool(job.from_ or (meta.body_bytes and job.keep_bodies is not False))

    def _refreshes(self, meta: Meta) -> bool:
        """Otherwise `--refresh` only goes on with what is unfinished."""
        return self._job.refresh and bool(meta.finished or meta.is_stalled or meta.draft)

    def _reads_anew(self, meta: Meta) -> bool:
        is_edited = meta.code is not None and meta.code != self._code
        return is_edited or bool(differences(meta.job, self._identity))

    def begin(self, store: Store) -> None:
        """Begin a refresh or a new reading, if this is one."""
        job, meta = self._job, store.meta
        if draft := meta.draft:
            is_outdated = self._reads_anew(meta) and (job.refresh or self._can_read_again(meta))
            is_overtaken = not draft.is_refresh and (job.refresh or job.keep_bodies is False)
            if not (is_outdated or is_overtaken):
                return
            store.drafts.discard()
        if job.keep_bodies is False and meta.body_bytes:
            store.drop_bodies()
        reads_anew = self._reads_anew(meta)
        if self._refreshes(meta):
            store.drafts.begin(self._identity, self._code, True, reads_anew)
            meta.began = self._now()
        elif reads_anew and self._can_read_again(meta):
            store.drafts.begin(self._identity, self._code, False, True)
            if not job.from_:
                self._say(
                    f"Reading the bodies in {store.path} again, which are "
                    f"{_in_words(self._now() - meta.began)} old. "
                    "To fetch the pages anew, add --refresh."
                )
        elif not meta.batch:
            meta.job, meta.code, meta.began = self._identity, self._code, self._now()
        elif meta.code is None and not meta.finished:
            meta.code, meta.began = self._code, self._now()

    def objection_to_starts(self, store: Store) -> str:
        """This is known early, and spares a site that is in trouble the rest of the requests."""
        starts, draft = self._plan.starts, store.meta.draft
        if (
            not (draft and draft.is_refresh and self._is_judged)
            or starts.list_size
            or starts.ranges
        ):
            return ""
        from tornado_crawl.refresh import judging

        return judging.objection_to_starts(store, starts.plain)

    @property
    def _is_judged(self) -> bool:
        """To a check, a page that went bad is a finding."""
        return not (self._job.accept_changes or self._job.check)

    def objection(self, store: Store, outputs: Mapping[str, Holdings]) -> str:
        """Return the reason not to believe a draft that has ended, if there is one."""
        from tornado_crawl.refresh import judging

        return judging.objection_to_draft(store, outputs) if self._is_judged else ""


def _in_words(age: float) -> str:
    seconds = max(1.0, age)
    name, count = next((name, int(seconds // unit)) for name, unit in _UNITS if seconds >= unit)
    return f"{count:,} {name}{'' if count == 1 else 's'}"
