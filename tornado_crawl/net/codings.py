"""Undoes a body's Content-Encoding, a bounded piece at a time.

libcurl could, but it stops after the first member of a gzip stream, and takes a stream that was
cut short for a whole one.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Protocol

from tornado_crawl.model import compression, limits

if TYPE_CHECKING:  # the two are alike, but zlib-ng's stubs are incomplete
    import zlib
else:
    from zlib_ng import zlib_ng as zlib

ACCEPTED = "gzip, deflate, br, zstd"
_PIECE = 128 * limits.KIB
_MOST_CODINGS = 3
_GZIP_FORMAT, _GZIP_MAGIC = 16 + zlib.MAX_WBITS, b"\x1f\x8b"


class Damaged(Exception):
    """The bytes are not what their coding says."""


class Decoder(Protocol):
    @property
    def is_whole(self) -> bool:
        """Whether the body may end here."""

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield what `data` decodes to, or raise `Damaged`."""


class _Gzip:
    """Members follow each other (RFC 1952). As in a browser, the last one may lack its trailer,
    or have junk after it."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP_FORMAT)
        self._is_over = False

    @property
    def is_whole(self) -> bool:
        return _has_all_its_data(self._member)

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data and not self._is_over:
            if not self._member.eof:
                yield from _inflated(self._member, data)
                data = self._member.unused_data
            elif _GZIP_MAGIC.startswith(data[:2]):
                self._member = zlib.decompressobj(_GZIP_FORMAT)
            else:
                self._is_over = data[0] != 0  # zeros are padding
                data = data.lstrip(b"\0")


def _has_all_its_data(stream: "zlib._Decompress") -> bool:
    """If only the trailer is missing, zlib takes four more bytes for a wrong one."""
    try:
        if not stream.eof:
            stream.copy().decompress(b"\xff" * 4)
    except zlib.error as error:
        return str(error).endswith(("data check", "length check"))
    return stream.eof


def _inflated(stream: "zlib._Decompress", data: bytes) -> Iterator[bytes]:
    try:
        while not stream.eof and (piece := stream.decompress(data, _PIECE)):
            yield piece
            data = stream.unconsumed_tail
    except zlib.error:
        raise Damaged from None


class _Deflate:
    """The name stands for zlib's format, but some servers leave out its header."""

    def __init__(self) -> None:
        self._stream: zlib._Decompress | None = None
        self._start = b""

    @property
    def is_whole(self) -> bool:
        return bool(self._stream and _has_all_its_data(self._stream))

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._stream is None:
            data = self._start = self._start + data
            if len(data) < 2:
                return iter(())
            has_header = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
            self._stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        return _inflated(self._stream, data)


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self._stream, self._error = brotli.Decompressor(), brotli.error

    @property
    def is_whole(self) -> bool:
        return bool(self._stream.is_finished())

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            while not self.is_whole and (
                piece := self._stream.process(data, output_buffer_limit=_PIECE)
            ):
                yield piece
                data = b""
        except self._error:
            raise Damaged from None


class _Zstandard:
    """Its frames follow each other as gzip's members do."""

    def __init__(self) -> None:
        zstd = compression.zstd_module()
        window = {zstd.DecompressionParameter.window_log_max: 23}  # 8 MiB, by RFC 9659
        self._new_frame = partial(zstd.ZstdDecompressor, options=window)
        self._frame, self._error = self._new_frame(), zstd.ZstdError

    @property
    def is_whole(self) -> bool:
        return bool(self._frame.eof)

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            while data or not (self._frame.eof or self._frame.needs_input):
                if self._frame.eof:
                    self._frame = self._new_frame()
                yield self._frame.decompress(data, _PIECE)
                data = self._frame.unused_data
        except self._error:
            raise Damaged from None


class _Layers:
    """One coding on top of another."""

    def __init__(self, outer: Decoder, inner: Decoder) -> None:
        self._outer, self._inner = outer, inner
        self._allowance = limits.MIB

    @property
    def is_whole(self) -> bool:
        return self._outer.is_whole and self._inner.is_whole

    def feed(self, data: bytes) -> Iterator[bytes]:
        for packed in self._outer.feed(data):
            # Only what comes out counts towards a body's limit, and so must bound the work.
            self._allowance -= len(packed)
            for piece in self._inner.feed(packed):
                self._allowance += 2 * len(piece)
                yield piece
            if self._allowance < 0:
                raise Damaged


def _unsupported() -> Decoder:
    raise Damaged


_DECODERS: dict[str, Callable[[], Decoder]] = {
    "gzip": _Gzip,
    "x-gzip": _Gzip,
    "deflate": _Deflate,
    "br": _Brotli,
    "zstd": _Zstandard,
    "compress": _unsupported,
    "x-compress": _unsupported,
}


def decoder_for(content_encoding: str) -> Decoder | None:
    """Browsers pass over a coding that is none, such as "UTF-8"."""
    names = map(str.strip, content_encoding.lower().split(","))
    kinds = [_DECODERS[name] for name in names if name in _DECODERS]
    if len(kinds) > _MOST_CODINGS:
        raise Damaged
    decoder = None
    for kind in kinds:  # in the order in which they were applied
        decoder = _Layers(kind(), decoder) if decoder else kind()
    return decoder
