"""How pages travel to a child process and results come back: each as its length and MessagePack."""

from typing import BinaryIO

import msgspec

from tornado_crawl.model.body import for_wire
from tornado_crawl.model.messages import Record, Response, Result, Task

_NO_TASK = Task("")

_encoder = msgspec.msgpack.Encoder(enc_hook=for_wire)
_decode_page = msgspec.msgpack.Decoder(tuple[Task, Response, list[str], int | None]).decode
_decode_answer = msgspec.msgpack.Decoder(tuple[Result, bytes]).decode
_decode_record = msgspec.json.Decoder(Record).decode


def framed(payload: bytes) -> tuple[bytes, bytes]:
    return len(payload).to_bytes(8), payload


def framed_page(task: Task, response: Response, known: set[str]) -> tuple[bytes, ...]:
    """The body follows the frame as it is, which spares each side a copy."""
    body, response.body = response.body, None
    payload = _encoder.encode((task, response, known, None if body is None else len(body)))
    response.body = body
    return len(payload).to_bytes(8) + payload, bytes(body or b"")


def read_page(pipe: BinaryIO) -> tuple[Task, Response, list[str]]:
    task, response, known, size = _decode_page(read_frame(pipe))
    if size is not None:
        response.body = _read(pipe, size)
    return task, response, known


def framed_result(result: Result) -> tuple[bytes, bytes]:
    """The parent has the task. A record with values goes as JSON, which holds any number."""
    result.task, as_json = _NO_TASK, b""
    if (record := result.record) and (record.fields or record.items or record.meta):
        as_json, result.record = msgspec.json.encode(record), None
    return framed(_encoder.encode((result, as_json)))


def read_frame(pipe: BinaryIO) -> bytes:
    return _read(pipe, int.from_bytes(_read(pipe, 8)))


def _read(pipe: BinaryIO, size: int) -> bytes:
    if len(data := pipe.read(size)) < size:
        raise EOFError
    return data


def take_results(unread: bytearray) -> list[Result]:
    """Take the results that have come whole off the front. They lack their tasks."""
    results, start = [], 0
    while (end := start + 8 + int.from_bytes(unread[start : start + 8])) <= len(unread):
        result, record = _decode_answer(unread[start + 8 : end])
        if record:
            result.record = _decode_record(record)
        results.append(result)
        start = end
    del unread[:start]
    return results
