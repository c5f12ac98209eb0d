"""Where a page is harvested: in this process, or in a child on another core."""

import asyncio
import sys
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tornado_crawl.harvest.bounds import CRASHED, heavy_tags, is_heavy, weight_of
from tornado_crawl.harvest.harvester import Harvester
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import busyness, limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Response, Result, Task
from tornado_crawl.model.spawning import Spawn
from tornado_crawl.parsing.html import is_html

if TYPE_CHECKING:
    from tornado_crawl.harvest.child import Child

Harvest = Callable[[Task, Response], Awaitable[Result]]

_SPELL = 0.02
#: The children take much of the work, so a loop that needs them is not always running.
_STILL_BUSY = 0.5
_BYTES_A_PASS = 128 * limits.KIB
_PARCEL_WEIGHT = 256 * limits.KIB
_MOST_CHILDREN = 7
#: The rest of a listing waits for its next page, so that is never put behind more pages than this.
_SHORT_LINE = 24


class Processes:
    """The plainest kind has only this process."""

    def __init__(self, inline: Harvester) -> None:
        self._inline = inline
        self._children: list[Child] = []

    def harvest(self, task: Task, response: Response) -> Awaitable[Result]:
        return self._inline.harvest(task, response)

    def know(self, urls: set[str]) -> None:
        """The frontier has these, so a child need not count them among a page's new links."""
        if urls:
            for child in self._children:
                child.know(urls)


def processes_for(job: Job, needs: Needs, inline: Harvester, spawn: Spawn, cores: int) -> Processes:
    if job.processes:
        return _AskedFor(job, needs, inline, spawn)
    # The user's code stays in the user's process, and a frozen program is no Python to start.
    if job.handler or job.steps.get("harvest") or getattr(sys, "frozen", False):
        return Processes(inline)
    return _OnDemand(job, needs, inline, spawn, cores)


class _AskedFor(Processes):
    """`--processes`: every page goes to a child. One that crashes fails its page."""

    def __init__(self, job: Job, needs: Needs, inline: Harvester, spawn: Spawn) -> None:
        from tornado_crawl.harvest.child import Child

        super().__init__(inline)
        self._children = [Child(job, needs) for _ in range(job.processes or 0)]
        for child in self._children:
            spawn(child.keep_alive())

    async def harvest(self, task: Task, response: Response) -> Result:
        if not self._inline.parses(task, response):
            return await self._inline.harvest(task, response)  # there is nothing to parse
        answer = await min(self._children, key=lambda child: child.backlog()).submit(task, response)
        return _failed(self._inline, task, response, answer) if isinstance(answer, str) else answer


def _failed(inline: Harvester, task: Task, response: Response, cause: str) -> Result:
    return inline.bare_result(task, replace(response, fault="lasting", error=cause))


class _OnDemand(Processes):
    """Starts a child whenever the loop is short of processor time and a core is free.

    Pages then wait in one line, and go to a child that has room or else are read here. But a
    heavy page always goes to a child kept for such, where it can neither stall nor end the crawl.
    """

    def __init__(self, job: Job, needs: Needs, inline: Harvester, spawn: Spawn, cores: int) -> None:
        super().__init__(inline)
        self._job, self._needs, self._spawn = job, needs, spawn
        self._spare_cores = min(cores - 1, _MOST_CHILDREN)
        self._busyness = busyness.Busyness(_SPELL)
        self._is_busy = False
        self._line: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._heavy: Child | None = None
        self._heavy_tags = heavy_tags(job)
        self._can_start_one = True

    def harvest(self, task: Task, response: Response) -> Awaitable[Result]:
        body = response.body
        if body and is_heavy(body, self._heavy_tags) and self._inline.parses(task, response):
            return self._apart(task, response)
        if self._busyness.has_news():
            self._judge_spell()
        if self._is_busy and self._children and body and is_html(response):
            return self._shared(task, response)
        return self._inline.harvest(task, response)

    async def _shared(self, task: Task, response: Response) -> Result:
        child = self._child_with_room()
        if task.trail:
            child = child if child and child.backlog() < _SHORT_LINE else None
        elif child is None:
            child = await self._wait_in_line(weight_of(response))
        answer = await child.submit(task, response) if child else ""
        if not isinstance(answer, str):
            return answer
        if answer in ("", CRASHED):
            return await self._inline.harvest(task, response)
        return _failed(self._inline, task, response, answer)

    def _child_with_room(self) -> "Child | None":
        for child in self._children:
            if child.room:
                return child
        return None

    async def _wait_in_line(self, size: int) -> "Child | None":
        loop = asyncio.get_running_loop()
        if not self._line:
            loop.call_soon(self._call_the_next)
        self._line.append((size, turn := loop.create_future()))
        await turn
        return self._child_with_room()

    def _call_the_next(self) -> None:
        """Few are read here in one pass of the loop, since the children are fed between passes."""
        room = _BYTES_A_PASS + sum(child.room for child in self._children)
        while self._line and room > 0:
            size, turn = self._line.popleft()
            room -= size
            if not turn.done():
                turn.set_result(None)
        if self._line:
            asyncio.get_running_loop().call_soon(self._call_the_next)

    async def _apart(self, task: Task, response: Response) -> Result:
        if self._heavy is None:
            self._heavy = self._new_child()
            self._spawn(self._keep_alive(self._heavy))
        answer = await self._heavy.submit(task, response) if self._can_start_one else ""
        if not answer:
            return await self._inline.harvest(task, response)
        return _failed(self._inline, task, response, answer) if isinstance(answer, str) else answer

    async def _keep_alive(self, child: "Child") -> None:
        with suppress(CrawlError, OSError, NotImplementedError):
            await child.keep_alive()
        self._can_start_one = False
        child.give_up()

    def _new_child(self, parcel_weight: int = 0) -> "Child":
        from tornado_crawl.harvest.child import Child

        return Child(self._job, self._needs, parcel_weight)

    def _judge_spell(self) -> None:
        share, busy = self._busyness.share, busyness.BUSY
        self._is_busy = share >= busy or (self._is_busy and share >= _STILL_BUSY)
        is_short = share >= busy and (self._line or not self._children)
        if is_short and self._spare_cores and all(child.is_ready for child in self._children):
            self._spare_cores -= 1
            self._children.append(self._new_child(_PARCEL_WEIGHT))
            self._spawn(self._run(self._children[-1]))

    async def _run(self, child: "Child") -> None:
        """Nobody asked for this child, so the crawl goes on without it if it fails."""
        with suppress(CrawlError, OSError, NotImplementedError):
            await child.live()
        self._children.remove(child)
        child.give_up()
