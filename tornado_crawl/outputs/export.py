"""Files written once from finished work, rather than kept in step with a crawl."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Record
from tornado_crawl.outputs.choose import table_file_for
from tornado_crawl.outputs.file_formats import format_of
from tornado_crawl.outputs.formats import Csv, Format, Layout
from tornado_crawl.outputs.tracked import check_place, replacement, writing

_TELLING_BYTES = 64 * 1024


def check_target(path: Path, overwrite: bool, state: Path | None = None, ours: bytes = b"") -> None:
    """Refuse a path that cannot be written, or must not be.

    A file whose start matches the pattern `ours` is this command's earlier work, and may go.
    """
    check_place(path)
    if state and os.path.realpath(path) == os.path.realpath(state):
        raise UsageError(f"{path} is the state file, and would be written over.")
    if not overwrite and path.exists() and path.stat().st_size:
        with writing(path), path.open("rb") as file:
            if not (ours and re.search(ours, file.read(_TELLING_BYTES))):
                raise UsageError(f"{path} exists. Name another file, or add --overwrite.")


def write_file(path: Path, pieces: Iterable[bytes]) -> None:
    """Write all of a file or none of it."""
    with replacement(path, pieces):
        pass


def write_records(path: Path, records: Callable[[], Iterable[Record]], layout: Layout) -> list[str]:
    """Write the kind of file that the name asks for, and return what there is to say of it."""
    if kind := table_file_for(path):
        return kind.export(path, records, layout)
    format = format_of(path)(layout)
    write_file(path, exported(records, format))
    return format.remarks()


def exported(
    records: Callable[[], Iterable[Record]], format: Format, is_file: bool = True
) -> Iterator[bytes]:
    """Yield a file's bytes. A CSV reads `records()` twice: first for its columns."""
    if isinstance(format, Csv):
        format.learn(records())
    yield from format.encode_all(records(), is_file)
    yield format.footer
