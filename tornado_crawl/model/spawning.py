"""Coroutines that run beside the workers, such as a health check or a child process's keeper."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from typing import Any, TypeVar

from tornado_crawl.model.errors import CrawlError

Spawn = Callable[[Coroutine[Any, Any, None]], object]
T = TypeVar("T")


@contextlib.asynccontextmanager
async def spawning() -> AsyncIterator[Spawn]:
    """What is spawned ends with the block. If it fails, so does the block."""
    running: set[asyncio.Task[None]] = set()

    def spawn(coroutine: Coroutine[Any, Any, None]) -> None:
        task = group.create_task(coroutine)
        running.add(task)
        task.add_done_callback(running.discard)

    try:
        async with asyncio.TaskGroup() as group:
            yield spawn
            for task in running:
                task.cancel()
    except ExceptionGroup as failures:
        raise _first(failures) from None


async def for_each(items: Collection[T], do: Callable[[T], Awaitable[None]], at_once: int) -> None:
    """If one fails, the others are cancelled."""
    line = iter(items)

    async def take_turns() -> None:
        for item in line:
            await do(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(at_once, len(items))):
                group.create_task(take_turns())
    except ExceptionGroup as failures:
        raise _first(failures) from None


def _first(failures: BaseException) -> BaseException:
    """Return the failure to show from a task group's, preferring one that names its cause."""
    if isinstance(failures, BaseExceptionGroup):
        return _first((failures.subgroup(CrawlError) or failures).exceptions[0])
    return failures
