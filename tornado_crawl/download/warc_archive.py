"""Answers from a WARC file, whichever tool wrote it."""

import contextlib
import gzip
import logging
import mimetypes
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed

from tornado_crawl import urls
from tornado_crawl.download.archives import NOT_THERE, Archive, lacking
from tornado_crawl.model import limits
from tornado_crawl.model.body import Body, BodyFile
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.file_formats import format_named
from tornado_crawl.model.messages import GONE, Response, Task
from tornado_crawl.net import codings
from tornado_crawl.store.captures import Captures

logging.getLogger("warcio").addHandler(logging.NullHandler())
_ASSET = re.compile(r"image/|font|audio/|video/|css|script|wasm|octet-stream", re.I)
#: As from the network, a small body comes even if nobody asks for it.
_READ_ANYWAY = 64 * limits.KIB
_PIECE = 256 * limits.KIB
_DAMAGE = (ArchiveLoadFailed, EOFError, ValueError, AttributeError, zlib.error, codings.Damaged)


class _Request(NamedTuple):
    #: A request and its response have one of these in common.
    ids: set[str]
    key: str


class _Capture(NamedTuple):
    ids: set[str]
    url: str
    rank: str
    offset: int
    is_page: bool


def _refusal_of(path: Path) -> UsageError:
    with path.open("rb") as file:
        what = format_named(path.name, file.read(100))
    if what is None or what.endswith(("WARC file", "gzip")):
        return UsageError(f"--from: {path} is no state, nor a WARC file with a response in it.")
    return UsageError(f"--from: {path} is {what}. It takes a state, a .warc or a .warc.gz file.")


class WarcArchive(Archive):
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._file: IO[bytes] = path.open("rb")
        self._captures = Captures()
        is_whole = self._index()
        if is_whole is None:
            self._unpack()
            is_whole = self._index()
        if not self._captures:
            self.close()
            raise _refusal_of(path)
        if not is_whole:
            say(f"{path} is damaged or cut short, so only the records before that place are read.")

    def _unpack(self) -> None:
        """A file that was compressed as a whole cannot be entered in the middle."""
        self._file.seek(0)
        with self._file as packed, contextlib.suppress(EOFError, zlib.error, gzip.BadGzipFile):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(gzip.GzipFile(fileobj=packed), self._file)
        self._captures.close()
        self._captures = Captures()

    def _index(self) -> bool | None:
        """Return whether the file is whole, or None if it is a single piece of gzip."""
        size, end = self._file.seek(0, os.SEEK_END), self._file.seek(0)
        records = ArchiveIterator(self._file)
        # A request stands just before its response or just after it.
        request, capture = _Request(set(), ""), None
        try:
            for record in records:
                url = urls.normalise(record.rec_headers.get_header("WARC-Target-URI") or "")
                kind = record.rec_type if url and record.http_headers else None
                sent = record.raw_stream.read(limits.PARSED_SIZE) if kind == "request" else b""
                offset = records.get_record_offset()
                if record.length is None or record.raw_stream.limit:
                    break
                end = offset + records.get_record_length()
                if url and kind == "request":
                    method = record.http_headers.protocol.upper()
                    request = _Request(_ids(record), Task(url, method=method, body=sent).key)
                elif url and kind:
                    self._add(capture, request)
                    capture = self._capture(record, url, offset)
                if capture and capture.ids & request.ids:
                    self._add(capture, request)
                    capture = None
        except _DAMAGE as error:
            if "non-chunked gzip" in str(error):
                return None
        self._add(capture, request)
        return size - end <= len(b"\r\n\r\n")

    def _capture(self, record: Any, url: str, offset: int) -> _Capture | None:
        field, status = record.rec_headers.get_header, _status(record)
        if record.rec_type == "response":
            names = [field("WARC-Payload-Digest"), field("WARC-Record-ID")]
            self._captures.add_payload([name for name in names if name], offset)
        if status in (206, 304):
            return None
        # The latest capture counts, unless it merely failed.
        rank = f"{status < 400 or status in GONE:d}{_moment(record):020.6f}"
        return _Capture(_ids(record), url, rank, offset, _is_page(url, record))

    def _add(self, capture: _Capture | None, request: _Request) -> None:
        if capture:
            key = request.key if capture.ids & request.ids else capture.url
            is_page = capture.is_page and key == capture.url
            self._captures.add(key, capture.rank, capture.offset, is_page)

    def pages(self) -> Iterator[str]:
        return self._captures.pages()

    def _record_at(self, offset: int) -> Any:
        self._file.seek(offset)
        return next(ArchiveIterator(self._file))

    def find(self, key: str, limit_of: Callable[[Response], int]) -> Response | None:
        offset = self._captures.offset(key)
        if offset is None:
            return None
        record = self._record_at(offset)
        response = _response(record)
        if record.rec_type == "revisit":
            field = record.rec_headers.get_header
            names = field("WARC-Refers-To"), field("WARC-Payload-Digest")
            found = (self._captures.payload(name) for name in names if name)
            offset = next((at for at in found if at is not None), None)
            if offset is None:
                return lacking(f"{NOT_THERE}: it refers to another one")
            record = self._record_at(offset)
        limit = max(limit_of(response), _READ_ANYWAY)
        if record.rec_headers.get_header("WARC-Truncated"):
            problem = "its body is cut short"
        else:
            try:
                response.body = _gathered(_decoded(record), limit + 1)
                response.size = len(response.body)
                if response.size > limit:
                    response.body, response.size = None, max(response.size, record.payload_length)
                return response
            except _DAMAGE:
                problem = "its body is damaged"
        return lacking(f"{NOT_THERE}: {problem}") if limit_of(response) else response

    def close(self) -> None:
        self._file.close()
        self._captures.close()


def _ids(record: Any) -> set[str]:
    field = record.rec_headers.get_header
    return {field("WARC-Record-ID"), field("WARC-Concurrent-To")} - {None}


def _status(record: Any) -> int:
    code = record.http_headers.get_statuscode()
    return int(code) if code.isdecimal() else 500


def _moment(record: Any) -> float:
    try:
        return datetime.fromisoformat(record.rec_headers.get_header("WARC-Date") or "").timestamp()
    except ValueError:
        return 0.0


def _is_page(url: str, record: Any) -> bool:
    """A page that is missing counts too, but not a missing image or robots.txt."""
    name = url.partition("?")[0].rpartition("/")[2]
    kind = record.http_headers.get_header("content-type") or ""
    if _status(record) >= 300:
        kind = mimetypes.guess_type(name)[0] or ""
    return name != "robots.txt" and not _ASSET.search(kind)


def _response(record: Any) -> Response:
    head = record.http_headers
    lines = [f"{head.protocol} {head.statusline}", *(f"{n}: {v}" for n, v in head.headers), "", ""]
    response = Response(_status(record), "\r\n".join(lines).encode().decode("latin-1"))
    response.content_type = response.header("content-type") or ""
    response.started = _moment(record)
    return response


def _decoded(record: Any) -> Iterator[bytes]:
    """Some tools store a body decoded, and yet under the headers that it came with."""
    header, stream = record.http_headers.get_header, record.raw_stream
    if "chunked" in (header("transfer-encoding") or "").lower():
        stream = ChunkedDataReader(stream)  # it passes on what is not in chunks
    pieces = iter(partial(stream.read, _PIECE), b"")
    first = next(pieces, b"")
    decoder = codings.decoder_for(header("content-encoding") or "") if first else None
    try:
        start = decoder.feed(first) if decoder else iter([first])
        yield next(start, b"")
    except codings.Damaged:
        decoder, start = None, iter([first])
    yield from start
    for piece in pieces:
        yield from decoder.feed(piece) if decoder else [piece]
    if decoder and not decoder.is_whole:
        raise codings.Damaged


def _gathered(pieces: Iterator[bytes], most: int) -> Body:
    """Stop once there are `most` bytes."""
    start = bytearray()
    while len(start) < min(most, limits.BODY_IN_MEMORY):
        if (piece := next(pieces, None)) is None:
            return bytes(start)
        start += piece
    body = BodyFile()
    body.append(bytes(start))
    while len(body) < most and (piece := next(pieces, None)) is not None:
        body.append(piece)
    return body
