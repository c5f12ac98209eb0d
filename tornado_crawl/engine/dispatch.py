"""Stage 1: turns start URLs, lists and ranges into tasks, a piece at a time.

Each source has a cursor, which is committed together with the tasks that it gave.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from tornado_crawl import urls
from tornado_crawl.engine.resolve import Resolver
from tornado_crawl.frontier.protocol import Batch, Frontier
from tornado_crawl.harvest import steps
from tornado_crawl.job.options import Job, Step
from tornado_crawl.job.starts import Starts, checked_url
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Task

_PIECE = 2000


def source_sizes(starts: Starts) -> dict[str, int]:
    """Return where each source's cursor ends. The plain URLs all go in one step."""
    ranges = {f"range {n}": pattern.size for n, pattern in enumerate(starts.ranges)}
    return {"urls": 1, "list": starts.list_size, **ranges}


def unexpanded_in(sizes: Mapping[str, int], cursors: Mapping[str, int]) -> int:
    return sum(max(0, size - cursors.get(source, 0)) for source, size in sizes.items())


def as_seeds(job: Job, tasks: list[Task], is_plain: bool) -> list[Task]:
    """A list or a range already names its pages, so their links are followed only on request."""
    follow = (is_plain or bool(job.next or job.follow)) if job.depth is None else job.depth > 0
    for task in tasks:
        task.seed, task.named, task.follow = True, True, follow
    return tasks


class Dispatcher:
    def __init__(self, job: Job, starts: Starts, resolver: Resolver, chain: Sequence[Step]) -> None:
        self._job = job
        self._starts = starts
        self._resolver = resolver
        self._chain = chain
        self._sizes = source_sizes(starts)
        #: A range waits while its host has this many tasks pending.
        self._enough = _PIECE + 2 * job.workers
        self._cursors: dict[str, int] = {}
        self._listed: Iterator[Task] = iter(())
        self._list_position = -1
        self.forget()

    def forget(self) -> None:
        """Assume nothing of how far the sources have got."""
        #: How many start URLs have not reached the frontier yet.
        self.unexpanded = sum(self._sizes.values())
        #: Whether there may be more to add at once. A range waits while its host has enough.
        self.is_eager = True

    async def extend(self, batch: Batch, frontier: Frontier) -> None:
        """Add to `batch` the next piece of each source that should not wait."""
        room = await self.catch_up(frontier)
        for number, (source, size) in enumerate(self._sizes.items()):
            cursor = self._cursors.get(source, 0)
            end = min(size, cursor + min(room, _PIECE))
            if cursor >= end:
                continue
            if source == "urls":
                tasks = self._plain_tasks()
            elif source == "list":
                tasks = self._next_of_list(cursor, end)
            else:
                pattern = self._starts.ranges[int(source.split()[1])]
                host = urls.host_of(checked_url(pattern[cursor]))
                if await frontier.backlog(host, self._enough) == self._enough:
                    continue
                found = (checked_url(pattern[n]) for n in range(cursor, end))
                tasks = list(map(self._starts.request, found))
            as_seeds(self._job, tasks, is_plain=source == "urls")
            if self._job.unique:
                for place, task in enumerate(tasks, cursor):
                    task.rank = number * limits.RANGE_SIZE + place
            for task in await self._through_steps(tasks) if self._chain else tasks:
                self._resolver.add_start(task, batch, is_plain=source == "urls")
            batch.cursors[source] = end
        self.is_eager = bool(batch.cursors)

    async def catch_up(self, frontier: Frontier) -> int:
        """Learn how far each source has got. Return how many more pages may be admitted."""
        self._cursors = await frontier.cursors()
        left = unexpanded_in(self._sizes, self._cursors)
        room = left
        if self._job.max_pages is not None:
            room = max(0, self._job.max_pages - (await frontier.tally())["pages"])
        self.unexpanded = min(left, room)
        self.is_eager = bool(self.unexpanded)
        return room

    def _plain_tasks(self) -> list[Task]:
        tasks = list(map(self._starts.request, self._starts.plain))
        if self._job.sitemap:
            origins = sorted(self._starts.origins)
            tasks += [Task(f"{origin}/robots.txt", role="sitemap") for origin in origins]
        return tasks

    def _next_of_list(self, cursor: int, end: int) -> list[Task]:
        if cursor != self._list_position:
            self._listed = islice(self._starts.listed_requests(), cursor, None)
        self._list_position = end
        return list(islice(self._listed, end - cursor))

    async def _through_steps(self, tasks: list[Task]) -> list[Task]:
        passed = []
        for start in tasks:
            try:
                for given in await steps.run_chain(self._chain, start):
                    task = steps.checked_task(given, start.url)
                    task.seed, task.named, task.follow = True, True, start.follow
                    passed.append(task)
            except Exception as error:
                cause, _ = steps.describe("A dispatch step", error)
                raise CrawlError(f"{cause} (at {start.url})") from error
        return passed
