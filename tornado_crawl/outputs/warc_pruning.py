"""Takes out of an archive the answers that were disproved, such as a wall or a guest's page."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from warcio.archiveiterator import ArchiveIterator

from tornado_crawl.model import limits

#: Seconds. An earlier capture is that of an earlier run, and the answer itself was not archived.
_LONGEST_REQUEST = 600.0


class _Capture(NamedTuple):
    """A response record, which its request record follows."""

    offset: int
    #: That of the task which it answers.
    key: str
    time: float
    id: str
    #: For what a rendered page has loaded, the id of that page.
    page_id: str | None


def without(path: Path, withdrawn: list[tuple[str, float]]) -> Iterator[bytes]:
    """Yield the rest of the file. The data that such a page has loaded goes too.

    An answer's capture is the last of its task that was asked for before the answer arrived.
    """
    arrivals = defaultdict(list)
    for key, finished in withdrawn:
        arrivals[key].append(finished)
    with path.open("rb") as file:
        found: dict[tuple[str, float], _Capture] = {}
        for capture in _captures_in(file):
            for arrival in arrivals.get(capture.key, ()):
                if arrival - _LONGEST_REQUEST <= capture.time <= arrival and not capture.page_id:
                    found[capture.key, arrival] = capture
        pages = {capture.id for capture in found.values()}
        start: int | None = 0
        with path.open("rb") as source:
            for capture in _captures_in(file):
                is_dropped = capture.id in pages or capture.page_id in pages
                if is_dropped and start is not None:
                    yield from _stretch(source, start, capture.offset)
                    start = None
                elif not is_dropped and start is None:
                    start = capture.offset
            if start is not None:
                yield from _stretch(source, start, path.stat().st_size)


def _captures_in(file: BinaryIO) -> Iterator[_Capture]:
    file.seek(0)
    records = ArchiveIterator(file, no_record_parse=True)
    for record in records:
        if record.rec_type == "response":
            field = record.rec_headers.get_header
            time = datetime.fromisoformat(field("WARC-Date")).timestamp()
            key = field("WARC-Request-Key") or field("WARC-Target-URI")
            page_id = field("WARC-Page-ID")
            yield _Capture(records.get_record_offset(), key, time, field("WARC-Record-ID"), page_id)


def _stretch(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    for position in range(start, end, limits.MIB):
        yield file.read(min(limits.MIB, end - position))
