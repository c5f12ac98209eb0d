"""What a state knows of each URL from an earlier run."""

from collections.abc import Callable
from functools import cached_property

from tornado_crawl.harvest.harvester import Harvester
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Stored, Task
from tornado_crawl.refresh import forms
from tornado_crawl.store.state import Store

#: The cause of the doubt on a record that was kept because a sitemap calls its page unchanged.
TRUSTED = "sitemap"


class KeptAnswers:
    def __init__(
        self,
        job: Job,
        needs: Needs,
        harvester: Harvester,
        store: Store,
        retries_unreached: bool,
        is_lost: Callable[[str], bool],
    ) -> None:
        """`is_lost` says whether an output has lost its file for a task's key."""
        self.job, self.needs, self.harvester, self.store = job, needs, harvester, store
        self.is_lost = is_lost
        self._retries_unreached = retries_unreached
        self.keeps_bodies = needs.bodies or bool(store.meta.body_bytes)
        self.is_refresh = bool(store.meta.draft and store.meta.draft.is_refresh)
        self.is_reading_again = bool(store.meta.draft and not self.is_refresh)
        self.may_need_no_request = bool(job.from_ or self.is_reading_again)
        self.trusts_sitemaps = job.trust_sitemap and not self.may_need_no_request

    @property
    def are_needed(self) -> bool:
        """A first crawl that keeps no bodies goes its way without them."""
        has_a_past = self.may_need_no_request or self.store.meta.run > 1
        return has_a_past or self.keeps_bodies or self.trusts_sitemaps

    def needs_no_request(self, task: Task) -> bool:
        if self.job.from_:
            return True
        kept = self.store.bodies.peek(task.key)
        if kept and kept.rendering and kept.rendering.has_posted:
            return True  # only a refresh may send its form again
        if kept is None or (kept.unreached and self._retries_unreached):
            return False
        if self.store.drafts.was_to_be_redone(task.key):
            return False
        if kept.fault == "too_large":
            return not kept.size or kept.size > self.harvester.size_limit(task, kept)
        if kept.fault or (kept.status or 0) >= 400:
            return not self.job.retry_failed
        return self._is_enough(task, kept) and not self.is_lost(task.key)

    def _is_enough(self, task: Task, kept: Response) -> bool:
        """A file that nobody wanted was not downloaded, but a new handler may want it."""
        if kept.body is not None or task.method == "HEAD" or (kept.status or 0) >= 300:
            return True
        limit = self.harvester.size_limit(task, kept)
        return not limit or (kept.size or 0) > min(limit, limits.KEPT_SIZE)

    def can_use_a_304(self, task: Task) -> bool:
        """A redo needs a body, in place of the one that the outputs were given, if any."""
        is_redo = any(cause != TRUSTED for cause in task.redone)
        if not self.is_refresh or is_redo or self.is_lost(task.key):
            return False
        if not self.keeps_bodies:
            return self.still_holds(task)
        kept = self.store.bodies.peek(task.key)
        return bool(kept and self._is_enough(task, kept))

    def same_form_before(self, task: Task) -> Stored | None:
        """Find last run's answer to this form, which had another token, and give it today's key."""
        if not (self.store.meta.draft and (key := self._form_keys.get(forms.question_in(task)))):
            return None
        self.store.drafts.rekey_previous(key, task.key)
        return self.store.previous_page(task.key)

    @cached_property
    def _form_keys(self) -> dict[int, str]:
        return forms.keys_by_question(self.store.drafts.published_forms())

    def still_holds(self, task: Task) -> bool:
        """Whether the same body would give the same result as in the run before."""
        meta = self.store.meta
        was = self.store.drafts.published_task(task.key) if meta.draft else None
        if was is None or meta.is_read_anew or (meta.previous_is_format_1 and meta.code):
            return False
        return (was.role, was.follow, was.meta) == (task.role, task.follow, task.meta)
