"""On a refresh: has a page changed, or is the difference a clock, a token or our own reading?"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache

from tornado_crawl.extract import content
from tornado_crawl.extract.content import items_text, rows_in_order, stored_text, text_of
from tornado_crawl.harvest.processes import Harvest
from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.messages import Record, Response, Result, Stored, Task, Verdict
from tornado_crawl.refresh import earlier, noise
from tornado_crawl.store.format import decode_record
from tornado_crawl.store.state import Store
from tornado_crawl.urls import host_of

#: Returns a second answer like the first, unless the page may not be asked for again.
FetchAgain = Callable[[Task, Response], Awaitable[Response | None]]
#: Seconds after which a clock on a page has moved.
_TICK = 1.05
_AT_ONCE = 8


class Comparison:
    def __init__(
        self, store: Store, harvest: Harvest, fetch_again: FetchAgain, clock: Clock
    ) -> None:
        self._now = clock.now
        self._store = store
        self._harvest = harvest
        self._fetch_again = fetch_again
        #: For each host, a few second fetches at a time, so that the rest may learn from those.
        self._noise_of = lru_cache(limits.ACTIVE_HOSTS)(
            lambda host: (noise.KnownLines(), asyncio.Semaphore(_AT_ONCE))
        )

    async def verdict(self, previous: Stored, result: Result, response: Response) -> Verdict:
        task, now, before = result.task, result.record, earlier.last_good(previous)
        if previous.notes.digest is None or now is None:
            return ""
        is_format_1 = self._store.meta.previous_is_format_1
        is_read_alike = self._is_read_alike(task)
        if previous.notes.digest == result.notes.digest or (
            (is_format_1 or not is_read_alike) and earlier.has_same_tags(previous, result)
        ):
            return "same"
        if is_read_alike and before and max(len(before.rows), len(now.rows)) > 1:
            return await self._by_rows(_as_read(previous, before), now, result, response)
        if is_read_alike and before and (before.fields or now.fields):
            return await self._by_items(task, before, now, response)
        is_of_earlier_release = not content.is_text_digest(previous.notes.digest)
        if is_of_earlier_release and previous.notes.digest == content.earlier_digest(
            task.url, response
        ):
            return "same"
        old = stored_text(previous, self._store.bodies.good_response(task.key, runs_ago=1))
        new = text_of(task.url, response)
        if new is None or (old is None and not (is_read_alike and is_format_1)):
            return "changed" if is_read_alike else "unknown"
        if old is not None and old.split() == new.split():
            return "same"

        async def read(second: Response) -> str | None:
            return text_of(task.url, second)

        return await self._by_second_fetch(task, response, old, new, read)

    def _is_read_alike(self, task: Task) -> bool:
        meta = self._store.meta
        was = self._store.drafts.published_task(task.key) if meta.draft else None
        return not meta.is_read_anew and (was is None or was.role == task.role)

    async def _by_items(self, task: Task, before: Record, now: Record, first: Response) -> Verdict:
        old, new = items_text(before), items_text(now)
        is_format_1 = self._store.meta.previous_is_format_1
        if old == new or (is_format_1 and _letters(old) == _letters(new)):
            return "same"

        async def read(second: Response) -> str | None:
            again = (await self._harvest(task, second)).record
            return items_text(again) if again and again.outcome == "ok" else None

        return await self._by_second_fetch(task, first, old, new, read)

    async def _by_second_fetch(
        self,
        task: Task,
        first: Response,
        old: str | None,
        new: str,
        read: Callable[[Response], Awaitable[str | None]],
    ) -> Verdict:
        lines, turn = self._noise_of(host_of(task.url))
        async with turn:
            if old and (verdict := lines.verdict(old, new)):
                return verdict
            second = await self._second_answer(task, first, old or "", new)
            again = new if second is first else await read(second) if second else None
            if old and again:
                lines.learn(old, new, again)
        return _judged(old, new, again)

    async def _by_rows(
        self, before: Record, now: Record, result: Result, first: Response
    ) -> Verdict:
        """The order of a listing's rows says nothing, and its noise lies in whole columns."""

        def is_same() -> bool:
            old, new = (rows_in_order(r.rows, result.notes.noisy_fields) for r in (before, now))
            if self._store.meta.previous_is_format_1:
                old, new = ([*map(_letters, rows)] for rows in (old, new))
            return old == new and before.title == now.title

        if is_same():
            return "same"
        second = await self._second_answer(result.task, first, items_text(before), items_text(now))
        differs = second is not first
        if second and differs and (again := (await self._harvest(result.task, second)).record):
            result.notes.noisy_fields = noise.noisy_fields(now.rows, again.rows)
        return "same" if is_same() else "changed"

    async def _second_answer(
        self, task: Task, first: Response, old: str, new: str
    ) -> Response | None:
        """Fetch the page again. Return `first` for the same answer, and None for a failure."""
        if noise.has_new_time(old, new):
            await asyncio.sleep(min(_TICK, first.started + first.elapsed + _TICK - self._now()))
        second = await self._fetch_again(task, first)
        if second is None or second.fault or second.status != first.status:
            return None
        return first if second.body == first.body else second


def _as_read(page: Stored, record: Record) -> Record:
    """Return the record as it was before its rows were joined and made unique."""
    scraped = page.notes.scraped
    return decode_record(scraped.held) if scraped and scraped.held else record


def _judged(old: str | None, new: str, again: str | None) -> Verdict:
    if again is None or again == new:
        return "changed"
    if old is None:
        return "unknown"
    return "same" if noise.is_noise(old, new, again) else "changed"


def _letters(text: str) -> str:
    """Format 1 was written by a release that spaced a value otherwise, and marked no exponent."""
    return "".join(text.replace("^", "").split())
