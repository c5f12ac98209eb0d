"""How pages travel to a child process and results come back.

A parcel of either is one frame: its length, and then MessagePack.
"""

from asyncio import Future
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
from msgspec import Struct

from tornado_crawl.model.body import for_wire
from tornado_crawl.model.messages import Record, Response, Result, Task

_NO_TASK = Task("")

_encode = msgspec.msgpack.Encoder(enc_hook=for_wire).encode
_decode_pages = msgspec.msgpack.Decoder(
    tuple[list[tuple[Task, Response]], list[int | None], list[str]]
).decode
_decode_results = msgspec.msgpack.Decoder(tuple[list[Result], dict[int, bytes]]).decode
_decode_record = msgspec.json.Decoder(Record).decode


class Submission(Struct, gc=False):
    """A page that a child is to read."""

    task: Task
    response: Response
    weight: int
    #: Its result, or else why there is none.
    answer: "Future[Result | str]"


def framed(payload: bytes) -> tuple[bytes, bytes]:
    return len(payload).to_bytes(8), payload


def framed_pages(pages: list[Submission], known: set[str]) -> list[bytes]:
    """The bodies follow the frame as they are, which spares each side a copy."""
    bodies = [page.response.body for page in pages]
    for page in pages:
        page.response.body = None
    sizes = [None if body is None else len(body) for body in bodies]
    payload = _encode(([(page.task, page.response) for page in pages], sizes, known))
    for page, body in zip(pages, bodies, strict=True):
        page.response.body = body
    return [*framed(payload), *map(bytes, filter(None, bodies))]


def read_pages(pipe: BinaryIO) -> tuple[list[tuple[Task, Response]], list[str]]:
    pages, sizes, known = _decode_pages(read_frame(pipe))
    for (_, response), size in zip(pages, sizes, strict=True):
        if size is not None:
            response.body = _read(pipe, size)
    return pages, known


def framed_results(results: list[Result]) -> tuple[bytes, bytes]:
    """The parent has the tasks. A record with values goes as JSON, which holds any number."""
    as_json = {}
    for place, result in enumerate(results):
        result.task = _NO_TASK
        if (record := result.record) and (record.fields or record.items or record.meta):
            as_json[place], result.record = msgspec.json.encode(record), None
    return framed(_encode((results, as_json)))


def read_frame(pipe: BinaryIO) -> bytes:
    return _read(pipe, int.from_bytes(_read(pipe, 8)))


def _read(pipe: BinaryIO, size: int) -> bytes:
    if len(data := pipe.read(size)) < size:
        raise EOFError
    return data


def take_results(unread: bytearray) -> Iterator[list[Result]]:
    """Take the parcels that have come whole off the front. Their results lack their tasks."""
    while (end := 8 + int.from_bytes(unread[:8])) <= len(unread):
        results, as_json = _decode_results(unread[8:end])
        del unread[:end]
        for place, record in as_json.items():
            results[place].record = _decode_record(record)
        yield results
