"""A response's body: bytes, or a temporary file if it is too long to keep in memory.

Both kinds answer `len(body)`, `body[start:stop]` and `bytes(body)`. Only a parser should call the
last, which reads a file whole. Whatever can work a piece at a time uses `pieces(body)`.
"""

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias
from zlib import crc32

from tornado_crawl.model import limits

_PIECE = 256 * limits.KIB


class BodyFile:
    """The file has no name, so it vanishes with the last reference to it, or with the process."""

    __slots__ = ("__weakref__", "_file", "_size")

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        self._file.seek(self._size)
        rest = memoryview(data)
        while rest:  # a disk that is nearly full takes a part without complaint
            rest = rest[self._file.write(rest) :]
        self._size += len(data)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: "slice[int | None, int | None, None]") -> bytes:
        start, stop, _ = span.indices(self._size)
        self._file.seek(start)
        return self._file.read(max(0, stop - start))

    def __bytes__(self) -> bytes:
        self._file.seek(0)
        return self._file.read()


if TYPE_CHECKING:
    Body: TypeAlias = bytes | BodyFile
else:
    Body = bytes  # msgspec decodes by this, and a body that has travelled is always bytes


def pieces(body: Body) -> Iterable[bytes]:
    if isinstance(body, bytes):
        return (body,)
    return (body[start : start + _PIECE] for start in range(0, len(body), _PIECE))


def checksum(body: Body) -> int:
    total = 0
    for piece in pieces(body):
        total = crc32(piece, total)
    return total


def for_wire(value: object) -> bytes:
    """The `enc_hook` with which msgspec sends either kind of body as bytes."""
    if isinstance(value, BodyFile):
        return bytes(value)
    raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
