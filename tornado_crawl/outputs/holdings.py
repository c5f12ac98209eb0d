"""What each kind of output would hold of a run's pages, in units that can be added up.

A page that fails adds nothing, though an output may keep its last good version.
"""

from collections.abc import Callable, Iterable, Iterator

from tornado_crawl.model.holding import PAGES, ROWS, VALUES_OF, Holding
from tornado_crawl.model.listing import ROW_ERROR, ROW_STALE
from tornado_crawl.model.messages import Item, Response, Stored, Task
from tornado_crawl.outputs.formats import EMPTY, ROW_AS_GUEST, Layout
from tornado_crawl.urls.filetypes import FileTypes, extension_for

Pages = Iterable[tuple[Task, Stored]]
Holdings = Callable[[Pages], Iterator[Holding]]
#: These say something of a row, and a run that has fewer of them has lost nothing.
_NOTES = (ROW_ERROR, ROW_AS_GUEST)


def is_filled(value: object) -> bool:
    return value not in EMPTY


def in_records(layout: Layout, counts_rows: bool, pages: Pages) -> Iterator[Holding]:
    """Rows are not counted when the job reads them otherwise than it did."""
    for task, page in pages:
        record, url = page.record, task.url
        if record.outcome != "ok" or task.role != "page":
            continue
        if counts_rows and (record.fields or record.meta):
            yield from _in_rows(url, layout.rows(record), layout.details)
        if not (counts_rows and (record.items or layout.items_only)):
            yield Holding(PAGES, url)
            yield Holding("different titles", url, identity=hash(record.title), part_of=task.key)
            if counts_rows and not record.fields:
                yield Holding(
                    "different texts", url, identity=page.notes.digest or 0, part_of=task.key
                )


def _in_rows(url: str, rows: list[Item], details: tuple[str, ...]) -> Iterator[Holding]:
    filled: dict[str, int] = {}
    count = 0
    for row in rows:
        names = [name for name, value in row.items() if is_filled(value) and name not in _NOTES]
        count += bool(names)
        stale = (ROW_STALE, *details) if details and ROW_STALE in row else ()
        for name in names:
            if name not in stale:
                filled[name] = filled.get(name, 0) + 1
    yield Holding(ROWS, url, count)
    yield from (Holding(f"{VALUES_OF}{name!r}", url, n) for name, n in filled.items())


def in_files(types: FileTypes, pages: Pages) -> Iterator[Holding]:
    for task, page in pages:
        kind = page.record.content_type or ""
        if page.record.outcome != "ok" or not types.match(task.url, Response(content_type=kind)):
            continue
        what = "pictures" if kind.lower().startswith("image/") else "other files"
        if task.role == "asset":
            yield Holding(what, task.url, part_of=task.referrer)
        elif task.role == "page":
            yield Holding(PAGES if extension_for(kind) == "html" else what, task.url)
