"""Reads a site's sitemaps ahead of the crawl, since a link may reach a page before they do."""

import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from tornado_crawl.harvest.readers.sitemaps import is_named_like_a_list
from tornado_crawl.job.starts import Starts
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.model.spawning import for_each
from tornado_crawl.readonly import actions
from tornado_crawl.refresh.kept import KeptAnswers
from tornado_crawl.store.lastmods import Lastmods
from tornado_crawl.urls import hostname_of

_AT_ONCE = 8
#: Enough for robots.txt, an index and a sitemap, with a redirect before each.
_MOST_LEVELS = 6
_MOST_BYTES_SAVED = 32 * limits.MIB


class SitemapsAhead:
    def __init__(
        self,
        kept: KeptAnswers,
        starts: Starts,
        lastmods: Lastmods,
        fetch: Callable[[Task], Awaitable[Response]],
    ) -> None:
        self._kept, self._job = kept, kept.job
        self._starts = starts
        self._lastmods = lastmods
        self._fetch = fetch
        #: The last run's sitemaps, by URL.
        self._known: dict[str, Task] = {}
        #: By URL, the answers that the crawl need not ask for again.
        self.saved: dict[str, Response] = {}
        # With a login, an answer counts only once it has been through the quarantine.
        self._room = 0 if kept.needs.credentials or kept.needs.session else _MOST_BYTES_SAVED
        self._has_dates = False

    async def read(self) -> bool:
        """Fill in the last run's dates and today's. Return False if it is known that none come."""
        if self._kept.is_refresh:
            for task, notes in self._lastmods.published_sitemaps():
                self._known[task.url] = task
                self._lastmods.add(notes.lastmods or {}, is_of_last_run=True)
        elif self._job.sitemap or any(map(is_named_like_a_list, self._starts.plain)):
            return True  # the crawl itself will read them, and their dates are for the next run
        level, seen = list(self._roots()), set[str]()
        for _ in range(_MOST_LEVELS):
            fresh = {task.url: task for task in level if task.url not in seen}
            seen.update(fresh)
            level = []
            await for_each(fresh.values(), partial(self._read_one, level), _AT_ONCE)
        return self._has_dates

    def _roots(self) -> Iterator[Task]:
        """One that only an index has named is not read unless it still does, or it may be stale."""
        for task in self._known.values():
            if task.role == "page" and task.referrer not in self._known:
                yield Task(task.url, role="sitemap", named=task.named)
        if self._job.sitemap or not self._known:
            for origin in sorted(self._starts.origins):
                yield Task(f"{origin}/robots.txt", role="sitemap", seed=True, named=True)

    async def _read_one(self, next_level: list[Task], task: Task) -> None:
        response = await self._fetch(task)
        result = await self._kept.harvester.harvest(task, response)
        record, notes = result.record, result.notes
        if record and record.outcome == "ok" and notes.lastmods is not None:
            self._lastmods.add(notes.lastmods)
            self._has_dates |= bool(notes.lastmods)
            self._save(task, response)
        next_level += (t for t in notes.tasks if t.role == "sitemap" and self._admits(t, task))

    def _save(self, task: Task, response: Response) -> None:
        if (size := len(response.body or b"")) <= self._room:
            self.saved[task.url] = response
            self._room -= size

    def _admits(self, task: Task, parent: Task) -> bool:
        """The resolver is not asked, so a new sitemap is read only if it could not object."""
        task.seed = parent.seed and bool(task.chain)
        if known := self._known.get(task.url):
            task.named = known.named
            return True
        task.named, job = parent.named, self._job
        return hostname_of(task.url) == hostname_of(parent.url) and not (
            actions.address_sign(task.url)
            or "resolve" in job.steps
            or any(re.search(pattern, task.url) for pattern in job.exclude)
        )
