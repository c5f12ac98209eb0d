"""`--detail` and `--unique`: the rows that depend on more than one page.

A page with such rows is committed without its record, which waits in its notes. Once its detail
pages are in the state too, the finished record is published by a commit of its own. So a detail
page is fetched once however many rows share it, and all that is in memory can be read from the
state.

Pages are published in the order in which they were found. If anything may have gone otherwise than
with one worker and no fault, all the rows are worked out once more at the end.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import NamedTuple

import msgspec

from tornado_crawl.engine.accounts import accounts_of
from tornado_crawl.engine.files import Files
from tornado_crawl.model import limits
from tornado_crawl.model.listing import ROW_ERROR, ROW_STALE, Scraped
from tornado_crawl.model.messages import Item, Notes, Record, Result
from tornado_crawl.outputs.formats import EMPTY
from tornado_crawl.store.firsts import Firsts
from tornado_crawl.store.format import decode_record, encode_record
from tornado_crawl.store.state import Store

_MOST_LATEST = 4000
_PAGES_A_COMMIT = 500
#: Seconds for which a whole page waits for those before it. One of them may be in trouble.
_LONGEST_WAIT = 10.0


class _Detail(NamedTuple):
    values: Item | None = None
    error: str | None = None
    #: The page that may yet bring the values.
    awaited: str | None = None


class Joiner:
    def __init__(self, store: Store, now: Callable[[], float]) -> None:
        self._store = store
        self._now = now
        job = store.meta.job
        self._names = [name.removesuffix("[]") for name in job.get("detail", ())]
        self._unique = _Unique(job["unique"]) if job.get("unique") else None
        self._is_needed = bool(self._names or self._unique)
        #: The keys of held pages: those to look at now, and the others by one page that they await.
        self._due: dict[str, None] = {}
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        #: The ids of their tasks, and of the last task before which there is no gap.
        self._ids: dict[str, int] = {}
        self._finished_up_to = 0
        #: A heap of those that are whole: each one's id, a tie-breaker, since when, and more.
        self._whole: list[tuple[int, int, float, str, Record]] = []
        self._order = count()
        #: The values of the latest detail pages, which spare the state most look-ups.
        self._latest: dict[str, bytes] = {}
        self._must_review = False
        self._accounts: list[str] = []
        self._start_counting()
        if self._is_needed:
            self._take_up_earlier_runs()

    def _take_up_earlier_runs(self) -> None:
        for key, record, notes in self._store.results():
            if held := _held_in(record, notes):
                self._must_review = True
                if record is None:
                    self._due[key] = None
                else:
                    if self._unique:
                        self._unique.keep(key, record.rows)
                    self._count(record.rows, len(decode_record(held.held).rows))

    def _start_counting(self) -> None:
        unique = [self._unique.name] if self._unique else []
        self._unmatched = dict.fromkeys([*self._names, *unique])
        self._rows = self._failed = self._dropped = 0

    def hold(self, results: list[Result]) -> None:
        """Take their records from those of `results` that have rows."""
        if not self._is_needed:
            return
        if len(self._latest) > _MOST_LATEST:
            self._latest.clear()
        for result in results:
            task, record, notes = result.task, result.record, result.notes
            if task.redone or (task.chain and task.is_revisit):
                self._must_review = True
            self._latest.pop(task.key, None)
            if record is None or not (record.outcome == "ok" or record.stale):
                continue
            scraped = notes.scraped or Scraped()
            if 0 < len(scraped.detail) < limits.KIB and not record.stale:
                self._latest[task.key] = scraped.detail
            if scraped.held:  # a refresh found the page as it was, or could not read it
                record = _with_rows(record, decode_record(scraped.held).rows)
            if scraped.detail_urls or (self._unique and record.rows):
                notes.scraped = msgspec.structs.replace(scraped, held=encode_record(record))
                result.record = None
                self._due[result.task.key] = None

    def note_removal(self) -> None:
        """A page that is gone may have been the first with a value."""
        self._must_review = True

    def release(self, files: Files, committed: list[Result]) -> list[Result]:
        """Publish the held records that are whole now, and whose turn it is."""
        if not (self._due or self._waiting or self._whole):
            return []
        for result in committed:
            if result.task.key in self._waiting:
                self._due.update(dict.fromkeys(self._waiting.pop(result.task.key)))
        due, self._due = self._due, {}
        for key in due:
            self._look_at(key)
        results, first_waiting = [], min(self._ids.values(), default=None)
        while self._whole:
            task_id, _, since, key, record = self._whole[0]
            is_behind = first_waiting is not None and first_waiting < task_id
            if is_behind or self._has_gap_before(task_id):
                if self._now() < since + _LONGEST_WAIT:
                    break
                self._must_review, self._finished_up_to = True, task_id
            heapq.heappop(self._whole)
            results += self._finished(key, record)
        return self._publish(files, results)

    def _look_at(self, key: str) -> None:
        self._ids.pop(key, None)
        if scraped := _held_in(*self._store.result(key) or (None, Notes())):
            task_id, record = self._store.id_of(key), self._joined(scraped, may_wait=True)
            if isinstance(record, str):
                self._waiting[record].append(key)
                self._ids[key] = task_id
            else:
                heapq.heappush(self._whole, (task_id, next(self._order), self._now(), key, record))

    def _has_gap_before(self, task_id: int) -> bool:
        gap = self._store.first_unfinished(self._finished_up_to, task_id)
        self._finished_up_to = max(self._finished_up_to, (gap or task_id) - 1)
        return gap is not None

    def finish(self, files: Files, is_last: bool) -> Iterator[list[Result]]:
        """The run has ended. Publish what is whole, or if it `is_last` all, and yield that."""
        self._accounts = accounts_of(self._store)
        must_review = self._must_review or self._failed or self._dropped or self._whole
        if not (self._is_needed and (must_review or self._waiting or self._due)):
            return
        self._start_counting()
        for held in (self._due, self._waiting, self._ids, self._whole, self._latest):
            held.clear()
        if self._unique:
            self._unique.firsts.clear()
        keys = self._store.keys_in_link_order() if self._unique else self._store.finished_keys()
        while some := list(islice(keys, _PAGES_A_COMMIT)):
            results = []
            for key in some:
                if scraped := _held_in(*self._store.result(key) or (None, Notes())):
                    record = self._joined(scraped, may_wait=not is_last)
                    if isinstance(record, str):
                        self._waiting[record].append(key)
                    else:
                        results += self._finished(key, record)
            if results:
                self._must_review = True
                yield self._publish(files, results)
        if self._must_review:  # the files may have the pages in another order
            self._store.meta.revision += 1

    def _publish(self, files: Files, results: list[Result]) -> list[Result]:
        if results:
            files.append(results)
            self._store.publish(results)
            files.settle()
        return results

    def _joined(self, scraped: Scraped, may_wait: bool) -> Record | str:
        """Return a held record with its details, or the URL of a page that it still awaits."""
        details: dict[str, _Detail] = {}
        for url in reversed(scraped.detail_urls):  # the last is likely to come last
            detail = details[url] = details.get(url) or self._detail(url)
            if detail.awaited and may_wait:
                return detail.awaited
        record = decode_record(scraped.held)
        rows = record.rows
        for number, url in enumerate(scraped.detail_urls):  # a handler's items come after
            values, error, _ = details[url]
            rows[number] |= values or dict.fromkeys(self._names) | {ROW_ERROR: error}
        return _with_rows(record, rows)

    def _finished(self, key: str, record: Record) -> list[Result]:
        """Return the page's result, unless it is published just so already."""
        rows = self._unique.keep(key, record.rows) if self._unique else record.rows
        self._count(rows, len(record.rows))
        (published, notes), task = (
            self._store.result(key) or (None, Notes()),
            self._store.task_of(key),
        )
        if task is None or not _held_in(published, notes) or (published and published.rows == rows):
            return []
        replaces = bool(published or task.redone)
        if record.changed_at != record.fetched_at and self._differ_from_last_run(key, rows):
            record.changed_at = record.fetched_at
        return [Result(task, _with_rows(record, rows), [], Notes(), replaces=replaces)]

    def _differ_from_last_run(self, key: str, rows: list[Item]) -> bool:
        """A listing's page may be as it was, while a detail page has changed one of its rows."""
        from tornado_crawl.extract.content import rows_in_order

        before = self._store.previous_page(key)
        if before is None:
            return False
        ignored = [ROW_STALE, *before.notes.noisy_fields]
        return rows_in_order(before.record.rows, ignored) != rows_in_order(rows, ignored)

    def _detail(self, url: str) -> _Detail:
        if not url:
            return _Detail(error="the row has no link for --follow")
        if values := self._latest.get(url):
            return _Detail(msgspec.json.decode(values))
        first, passed = url, set()
        while url not in passed and (found := self._store.result(url)):
            passed.add(url)
            record, notes = found
            if record and record.outcome == "redirect" and record.redirect_to:
                url = record.redirect_to
            elif record and record.stale and notes.scraped and notes.scraped.detail:
                return _Detail(msgspec.json.decode(notes.scraped.detail) | {ROW_STALE: True})
            elif record and record.outcome != "ok":
                return _Detail(error=f"{record.error} at {url}")
            elif notes.scraped and notes.scraped.detail:
                return _Detail(msgspec.json.decode(notes.scraped.detail))
            else:
                kind = record.content_type if record else None
                return _Detail(error=f"nothing for --detail in {kind or 'the page'} at {url}")
        refusal = self._store.refusal(url)
        if refusal and not self._store.task_of(url):
            return _Detail(error=f"not fetched ({refusal.reason}): {url}")
        return _Detail(error=f"not fetched: {first}", awaited=url)

    def _count(self, rows: list[Item], read: int) -> None:
        self._rows += len(rows)
        self._dropped += read - len(rows)
        if self._names:
            self._failed += sum(ROW_ERROR in row for row in rows)
        for name in list(self._unmatched):
            if any(row.get(name) not in (None, []) for row in rows):
                del self._unmatched[name]

    def remarks(self) -> Iterable[str]:
        yield from self._accounts
        if self._failed:
            yield (
                f"The detail page is missing for {self._failed:,} of {self._rows:,} rows, "
                f"each of which has the cause as its {ROW_ERROR!r}."
            )
        if self._dropped:
            yield f"--unique left out {self._dropped:,} of {self._rows + self._dropped:,} rows."
        if self._rows and self._unmatched:
            yield f"These fields never matched: {', '.join(self._unmatched)}."
        if self._waiting or self._whole:
            yield "Some rows are not written yet, since they wait for other pages."

    def close(self) -> None:
        if self._unique:
            self._unique.firsts.close()


def _held_in(record: Record | None, notes: Notes) -> Scraped | None:
    is_readable = not record or record.outcome == "ok" or record.stale
    has_rows = notes.scraped and notes.scraped.held and is_readable
    return notes.scraped if has_rows else None


def _with_rows(record: Record, rows: list[Item]) -> Record:
    items = None if record.items is None else rows
    return msgspec.structs.replace(record, fields=rows[0] if rows else {}, items=items)


class _Unique:
    """Knows which page was the first with each value, from a temporary file."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.firsts = Firsts()

    def keep(self, page: str, rows: list[Item]) -> list[Item]:
        """Return the rows that are the first with their value, and those that have none."""
        kept, on_page = [], set()
        for row in rows:
            if (value := row.get(self.name)) not in EMPTY:
                packed = msgspec.json.encode(value, order="sorted")
                if not self.firsts.is_first(packed, page) or packed in on_page:
                    continue
                on_page.add(packed)
            kept.append(row)
        return kept
