"""A file that only grows, and whose committed part can be recognised after any crash."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from io import FileIO
from pathlib import Path
from typing import BinaryIO, Literal
from zlib import crc32

from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.store.format import Checkpoint

_HEAD = 256
_HOLE = 16
_SECTOR = 512
_MOST_EARLIER = 100
Condition = Literal["whole", "short"]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CrawlError(f"Cannot write {path}: {error.strerror}.") from None


def write_all(file: FileIO, data: bytes) -> None:
    """A disk that is nearly full takes a part without complaint."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def check_place(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder.")
        if not path.parent.is_dir():
            raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def recognise(path: Path, known: list[Checkpoint]) -> tuple[Checkpoint, Condition]:
    """Return the checkpoint that the file answers to, or refuse a file that is not ours."""
    check_place(path)
    size = path.stat().st_size if path.exists() else 0
    if not size:
        checkpoint = known[-1] if known else Checkpoint()
        return checkpoint, "short" if checkpoint.size else "whole"
    with writing(path), path.open("rb") as file:
        for checkpoint in reversed(known):
            fits = size == checkpoint.size if checkpoint.is_closed else size >= checkpoint.size
            if fits and _checksum(file, checkpoint.size) == checkpoint.checksum:
                return checkpoint, "whole"
        file.seek(0)
        head = file.read(_HEAD).rstrip(b"\0")
        for checkpoint in known:
            is_short = size < checkpoint.size or _has_a_hole(file, checkpoint.size)
            if is_short and checkpoint.head.startswith(head[: len(checkpoint.head)]):
                return checkpoint, "short"
    problem = (
        "has been changed since this crawl wrote it"
        if known
        else "exists and is not from this crawl"
    )
    raise UsageError(f"{path} {problem}. Move it away, or start afresh with --overwrite.")


def checkpoint_of(path: Path) -> Checkpoint:
    """Return what recognises a file that is whole, and that a library has written."""
    with writing(path), path.open("rb") as file:
        size, head = path.stat().st_size, file.read(_HEAD)
        return Checkpoint(size, _checksum(file, size), head, is_closed=True)


def _has_a_hole(file: BinaryIO, size: int) -> bool:
    """After a power cut, a file may have its full length with zeros for what was never written."""
    file.seek(max(0, size - _HOLE))
    if file.read(_HOLE) == bytes(_HOLE):
        return True
    file.seek(0)
    return any(bytes(_SECTOR) in file.read(limits.MIB) for _ in range(0, size, limits.MIB))


def _checksum(file: BinaryIO, size: int, since: int = 0, checksum: int = 0) -> int:
    file.seek(since)
    for start in range(since, size, limits.MIB):
        checksum = crc32(file.read(min(limits.MIB, size - start)), checksum)
    return checksum


def remember(checkpoint: Checkpoint) -> None:
    """Note a committed point to which the file can go back. Older ones grow ever sparser."""
    earlier = checkpoint.earlier
    earlier.append((checkpoint.batch, checkpoint.size, checkpoint.checksum))
    if len(earlier) > _MOST_EARLIER:
        del earlier[1 : _MOST_EARLIER // 2 : 2]


def last_intact(path: Path, checkpoint: Checkpoint) -> Checkpoint | None:
    """Return the latest of the remembered points up to which the file is whole."""
    found, end, running = None, 0, 0
    with writing(path), path.open("rb") as file:
        for number, (batch, size, checksum) in enumerate(checkpoint.earlier):
            end, running = size, _checksum(file, size, end, running)
            if running != checksum:
                break
            earlier = checkpoint.earlier[:number]
            found = Checkpoint(size, checksum, checkpoint.head[:size], batch, earlier=earlier)
    return found


class TrackedFile:
    """Cuts a file back to `checkpoint`, and then appends to it, keeping the two in step."""

    def __init__(self, path: Path, checkpoint: Checkpoint) -> None:
        self.path = path
        self.checkpoint = checkpoint
        with writing(path):
            self._file = path.open("ab", buffering=0)
            if path.is_file():
                self._file.truncate(checkpoint.size)

    def append(self, data: bytes) -> None:
        with writing(self.path):
            write_all(self._file, data)
        checkpoint = self.checkpoint
        checkpoint.head += data[: _HEAD - len(checkpoint.head)]
        checkpoint.size += len(data)
        checkpoint.checksum = crc32(data, checkpoint.checksum)

    def sync(self) -> None:
        """Have what is written outlast a power cut."""
        with writing(self.path):
            if self.path.is_file():
                os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def replacement(path: Path, pieces: Iterable[bytes]) -> Iterator[Checkpoint]:
    """Write a new file beside `path`, and move it into place once the block has run."""
    with draft_of(path) as draft:
        with contextlib.closing(TrackedFile(draft, Checkpoint())) as file:
            for piece in pieces:
                file.append(piece)
        yield file.checkpoint


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Name a free place beside `path`. Once the block has run, its file is moved to `path`."""
    path = path.resolve()  # through a symbolic link, not over it
    draft = path.with_name(f".{path.name}.part")
    try:
        with writing(path):
            draft.unlink(missing_ok=True)
        yield draft
        with writing(path):
            if path.exists():
                draft.chmod(path.stat().st_mode)
            os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
