"""What a refresh found new, changed and gone, judged on extracted content."""

import contextlib
import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tornado_crawl.extract.content import items_text, spelled, stored_text
from tornado_crawl.model.messages import GONE, Item, Record, Stored
from tornado_crawl.refresh.earlier import last_good
from tornado_crawl.refresh.rows import Difference, Listing
from tornado_crawl.store.gaps import Gaps
from tornado_crawl.store.state import Store

ChangeType = Literal["new", "changed", "gone", "unverified"]
KINDS: tuple[ChangeType, ...] = ("new", "changed", "gone")
_LONGEST_VALUE = 80


class Change(Struct, omit_defaults=True):
    change: ChangeType
    url: str
    title: str | None
    detail: str
    #: Lines that begin with "-" or "+", if they were asked for and both versions are kept.
    diff: list[str] | None = None
    #: For a row of a listing: what identifies it, and each changed field's old and new value.
    row: Item | None = None
    values: dict[str, tuple[Any, Any]] | None = None


def changes(store: Store, with_diff: bool = False, has_ended: bool = False) -> Iterator[Change]:
    """Compare the last run with the one before it. A page that could not be read is unverified."""
    meta = store.meta
    gaps = Gaps(store, has_ended or meta.finished or meta.is_stalled)
    renamed = _renamed_assets(store)
    has_rows = any(map(meta.job.get, ("each", "table", "handler")))
    with contextlib.closing(Listing(meta.job.get("unique"))) as listing:
        for key, before, now in store.both_runs(skips_unchanged=not has_rows):
            if key in renamed:
                continue
            before = before if before and _existed(before) else None
            change = _of_page(store, gaps, before, now)
            if not meta.is_read_anew and _is_told_by_rows(meta.job, before, now):
                is_known = now or (change and change.change == "gone")
                listing.add(before if is_known else None, now)
                if change and change.change != "unverified":
                    continue
            if change and with_diff and before and now and change.change == "changed":
                change.diff = _diff(store, key, before, now)
            if change:
                yield change
        yield from (_of_row(difference, with_diff) for difference in listing.differences())


def _of_page(store: Store, gaps: Gaps, before: Stored | None, now: Stored | None) -> Change | None:
    if now is None:
        if before is None:
            return None
        record, excuse = last_good(before) or before.record, gaps.excuse(before.record)
        kind: ChangeType = "unverified" if excuse else "gone"
        return Change(kind, record.url, record.title, excuse or "no longer linked")
    change = _compare(before, now, store.meta.is_read_anew)
    if change and change.change == "new":
        if gaps.was_passed_over(now.record):
            return None
        if gaps.is_down_to_the_rules(now.record):
            change.change, change.detail = "unverified", "its link was not read before"
    return change


def _is_told_by_rows(job: Mapping[str, Any], *versions: Stored | None) -> bool:
    """Whether it is a listing's page, or one that only adds its values to a listing's rows."""
    makes_rows = job.get("each") or job.get("table")
    return any(
        len(page.record.rows) > (0 if makes_rows else 1)
        or (makes_rows and page.notes.scraped and page.notes.scraped.detail)
        for page in versions
        if page
    )


def _of_row(difference: Difference, with_diff: bool) -> Change:
    kind, url, title, identity, old, new = difference
    values = {name: (old.get(name), new.get(name)) for name in old | new}
    named = ", ".join(f"{name}: {_shown(value)}" for name, value in identity.items())
    change = Change(kind, url, title, f"row {named}", row=identity, values=values)
    if kind == "changed":
        steps = (f"{name}: {_shown(a)} -> {_shown(b)}" for name, (a, b) in values.items())
        change.detail = "; ".join([change.detail, *steps])
    if with_diff:
        signed = (("-", old), ("+", new))
        change.diff = [f"{s}{n}: {spelled(v)}" for s, row in signed for n, v in row.items()]
    return change


def _renamed_assets(store: Store) -> set[str]:
    """Return the keys of assets that only have another query, such as a time against caching."""
    sides: defaultdict[tuple[str, int | None], tuple[list[str], list[str]]]
    sides = defaultdict(lambda: ([], []))
    for key, page, is_new in store.queries_of_one_run():
        task = store.task_of(key)
        if page.record.outcome == "ok" and (task is None or task.role == "asset"):
            sides[key.partition("?")[0], page.notes.digest][is_new].append(key)
    return {key for old, new in sides.values() if old and new for key in old + new}


def _diff(store: Store, key: str, before: Stored, now: Stored) -> list[str] | None:
    """Show what the pages were compared by: their items, or else their text."""
    record = last_good(before)
    if _redirect_of(before) or _redirect_of(now):
        return []
    if record and now.record.fields and not store.meta.is_read_anew:
        old, new = items_text(record), items_text(now.record)
    else:
        old = stored_text(before, store.bodies.good_response(key, runs_ago=1)) or ""
        new = stored_text(now, store.bodies.good_response(key)) or ""
        if not old:
            return None
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
    return [line for line in islice(lines, 2, None) if not line.startswith("@@")]


def _existed(page: Stored) -> bool:
    """A page that failed keeps the notes of the last run that could read it."""
    return page.notes.digest is not None or _redirect_of(page) is not None


def _redirect_of(page: Stored) -> str | None:
    return next((task.url for task in page.notes.tasks if task.chain), None)


def _compare(before: Stored | None, now: Stored, is_read_anew: bool) -> Change | None:
    url, title, target = now.record.url, now.record.title, _redirect_of(now)
    if now.record.outcome not in ("ok", "redirect"):
        kind: ChangeType = "gone" if now.record.status in GONE else "unverified"
        return Change(kind, url, before.record.title, now.record.error or "") if before else None
    if before is None:
        return Change("new", url, title, f"redirects to {target}" if target else "")
    if target != _redirect_of(before):
        detail = f"now redirects to {target}" if target else "no longer redirects"
        return Change("changed", url, title or before.record.title, detail)
    verdict = now.notes.verdict
    if verdict == "same" or (not verdict and now.notes.digest == before.notes.digest):
        return None
    if verdict == "unknown" or (is_read_anew and not verdict):
        return Change("unverified", url, title, "its earlier text was not kept")
    earlier = None if is_read_anew else last_good(before)
    return Change("changed", url, title, _difference(earlier, now.record) if earlier else "content")


def _difference(before: Record, now: Record) -> str:
    """Name the values that differ, where the records hold them."""
    pairs = [("title", before.title, now.title)]
    pairs += [(n, before.fields.get(n), now.fields.get(n)) for n in before.fields | now.fields]
    differing = [
        f"{name}: {_shown(a)} -> {_shown(b)}" for name, a, b in pairs if spelled(a) != spelled(b)
    ]
    return "; ".join(differing) or "content"


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
