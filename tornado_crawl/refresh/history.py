"""Stands before the harvest in a crawl that has a past, or is to have one.

It keeps the answers for a new reading. On a refresh, it sets each against the earlier result.
"""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tornado_crawl.harvest.processes import Harvest
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Lease, Response, Result, Stored, Task
from tornado_crawl.model.times import iso_time
from tornado_crawl.readonly import actions
from tornado_crawl.refresh import earlier, forms
from tornado_crawl.refresh.kept import KeptAnswers
from tornado_crawl.store.format import OFFLINE

if TYPE_CHECKING:
    from tornado_crawl.refresh.comparison import Comparison

#: Makes one more request. If its second argument is true, it builds the page in the browser too.
Refetch = Callable[[Task, bool], Awaitable[Response]]


class History:
    def __init__(
        self, kept: KeptAnswers, harvest: Harvest, refetch: Refetch | None, clock: Clock
    ) -> None:
        self._kept = kept
        self._job, self._store, self._bodies = kept.job, kept.store, kept.store.bodies
        self._harvest = harvest
        self._refetch = refetch
        self._clock = clock

    async def harvest(self, lease: Lease, response: Response) -> Result:
        """The result holds its response only if that is new to an output that wants it."""
        task, previous, kept = lease.task, lease.previous, self._kept
        if kept.is_reading_again and lease.host == OFFLINE:
            return await self._read_again(task, response)
        if previous and response.status == 304 and not previous.must_be_fetched:
            return await self._unchanged(task, response, previous)
        to_keep = replace(response, is_to_be_kept=True) if kept.keeps_bodies else response
        result = await self._harvest(task, to_keep)
        if previous and (error := self._stand_in_error(result, previous)):
            response = replace(response, fault="lasting", error=error, body=None)
            result = kept.harvester.bare_result(task, response)
        if kept.keeps_bodies:
            self._bodies.keep(task.key, response, self._job.header, result.packed)
            result.packed = None
        if previous:
            if result.record and result.record.outcome == "ok":
                result.notes.verdict = await self._comparison.verdict(previous, result, response)
                if result.notes.verdict in ("same", "unknown"):
                    result.record.changed_at = earlier.changed_at(previous)
                # It was downloaded only to fill the state, and the outputs have it already.
                result.notes.unchanged = (
                    self._store.meta.previous_is_format_1
                    and earlier.has_same_tags(previous, result)
                    and not (kept.is_lost(task.key) or task.redone)
                )
            earlier.bridge_failure(result, await self.read_as_today(task, result, previous))
        if (kept.needs.responses or self._job.screenshots) and not result.notes.unchanged:
            result.response = response
        return result

    def _stand_in_error(self, result: Result, previous: Stored) -> str:
        """To a check, a page that went bad is a finding."""
        if self._job.accept_changes or self._job.check:
            return ""
        from tornado_crawl.refresh.stand_ins import stand_in_error

        return stand_in_error(result, previous)

    async def _with_fresh_tokens(self, result: Result) -> Result:
        """A kept page's token is no good for a form that has yet to be sent."""
        tasks, task = result.notes.tasks, result.task
        unsent = [
            place
            for place, form in enumerate(tasks)
            if forms.may_carry_a_token(form) and not self._is_answered_by_state(form)
        ]
        if not unsent:
            return result
        again = await self._fetch_again(task, self._bodies.peek(task.key) or Response())
        if again and again.status == 200:
            fresh = (await self._harvest(task, again)).notes.tasks
            by_question = {forms.question_in(form): form for form in fresh}
            for place in unsent:
                tasks[place] = by_question.get(forms.question_in(tasks[place]), tasks[place])
        return result

    def _is_answered_by_state(self, task: Task) -> bool:
        return self._kept.is_reading_again and self._kept.needs_no_request(task)

    async def _read_again(self, task: Task, response: Response) -> Result:
        published_page = self._store.drafts.published_page
        if response.body is None and (response.size or 0) > limits.KEPT_SIZE:
            published = published_page(task.key)
            if published and published.record.outcome == "ok":
                return Result(task, published.record, published.links, published.notes)
        result = await self._with_fresh_tokens(await self._harvest(task, response))
        has_a_past = self._store.meta.run > 1 or earlier.merely_fails(result.record)
        if has_a_past and (published := published_page(task.key)):
            result.notes.verdict = published.notes.verdict
            result.notes.lastmod = published.notes.lastmod
            if result.record and result.record.outcome == "ok":
                result.record.fetched_at = published.record.fetched_at
                result.record.kept_by_sitemap = published.record.kept_by_sitemap
                result.record.changed_at = earlier.changed_at(published)
            if published.notes.last_good and earlier.merely_fails(result.record):
                published = await self._reread(task) or published
            earlier.bridge_failure(result, published)
        return result

    async def _reread(self, task: Task) -> Stored | None:
        """Return today's reading of the page's last good answer."""
        kept = self._bodies.good_response(task.key)
        result = kept and await self._harvest(task, kept)
        if result and result.record and not earlier.merely_fails(result.record):
            return Stored(result.record, result.links, result.notes)
        return None

    async def read_as_today(self, task: Task, result: Result, previous: Stored) -> Stored:
        """What stands in for a page that fails must not be by an earlier handler."""
        is_outdated = self._store.meta.is_read_anew and earlier.last_good(previous)
        if is_outdated and earlier.merely_fails(result.record):
            return await self._reread(task) or previous
        return previous

    async def _unchanged(self, task: Task, response: Response, previous: Stored) -> Result:
        if self._kept.keeps_bodies:
            self._bodies.confirm(task.key)
        kept = (
            None
            if self._kept.still_holds(task)
            else self._bodies.good_response(task.key, runs_ago=1)
        )
        if kept is None:
            return earlier.unchanged(task, response, previous)
        result = await self._with_fresh_tokens(await self._harvest(task, kept))
        result.notes.unchanged, result.notes.verdict = True, "same"
        if result.record:
            result.record.fetched_at = iso_time(int(response.started))
            result.record.changed_at = earlier.changed_at(previous)
        earlier.bridge_failure(result, previous)
        return result

    @cached_property
    def _comparison(self) -> "Comparison":
        from tornado_crawl.refresh.comparison import Comparison

        return Comparison(self._store, self._harvest, self._fetch_again, self._clock)

    async def _fetch_again(self, task: Task, first: Response) -> Response | None:
        is_harmless = task.method == "GET" and not actions.address_sign(task.url)
        if self._job.from_ or self._job.check or not (is_harmless and task.role == "page"):
            return None
        if self._refetch is None:
            return None
        second = await self._refetch(task, bool(first.rendering))
        return second if bool(second.rendering) == bool(first.rendering) else None
