"""Zstandard, which packs HTML three times as fast as zlib. It is imported when first used."""

import sys
from functools import cache
from typing import Any


@cache
def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


@cache
def _compressor() -> Any:
    """Making one costs more than packing a small page."""
    return zstd_module().ZstdCompressor(level=1)


def compress(data: bytes) -> bytes:
    compressor = _compressor()
    packed: bytes = compressor.compress(data, compressor.FLUSH_FRAME)
    return packed


def first_frame(packed: bytes) -> tuple[bytes, bytes]:
    """Return its content, and the frames after it as they are."""
    size = zstd_module().get_frame_size(packed)
    return decompress(packed[:size]), packed[size:]


def decompress(packed: bytes) -> bytes:
    try:
        data: bytes = zstd_module().decompress(packed)
    except zstd_module().ZstdError as error:
        raise ValueError(error) from None
    return data
