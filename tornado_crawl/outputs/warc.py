"""Responses as WARC 1.1 records, and the archive file that a crawl appends them to."""

import contextlib
import os
import re
import shutil
import time
from base64 import b32encode
from collections.abc import Iterable, Iterator
from copy import deepcopy
from hashlib import sha1
from http.client import responses as reason_phrases
from itertools import chain
from pathlib import Path
from uuid import uuid4

from zlib_ng import zlib_ng as zlib

from tornado_crawl.model import limits
from tornado_crawl.model.body import Body, pieces
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.holding import Holding
from tornado_crawl.model.messages import Load, Response, Result, Task
from tornado_crawl.model.secrets import without_secrets
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.holdings import Pages, in_files
from tornado_crawl.outputs.tracked import (
    TrackedFile,
    last_intact,
    recognise,
    remember,
    replacement,
    writing,
)
from tornado_crawl.parsing.scripts import NEEDS_RENDER
from tornado_crawl.store.format import Checkpoint
from tornado_crawl.urls import host_of, origin_of
from tornado_crawl.urls.filetypes import FileTypes
from tornado_crawl.version import VERSION

#: Much faster than gzip's usual 6, for files about a tenth larger.
_COMPRESSION = 3
_GZIP = 31
_END_OF_RECORD = b"\r\n\r\n"
_WRITE_SIZE = 256 * limits.KIB
_END_OF_HEAD = re.compile(r"\r?\n\r?\n")
#: These describe the bytes on the wire, not the decoded body that is stored.
_WIRE_HEADERS = re.compile(r"\n(?=(?:content-(?:encoding|length)|transfer-encoding)[ \t]*:)", re.I)


class Warc:
    """Turns results into the bytes of an archive. It does no I/O."""

    def __init__(self, path: Path, user_agent: str) -> None:
        """The archive is compressed, a record at a time, if its name ends in .gz."""
        self._is_compressed = path.suffix.lower() == ".gz"
        self._user_agent = user_agent

    def header(self) -> bytes:
        about = f"software: tornado-crawl/{VERSION}\r\nformat: WARC File Format 1.1\r\n"
        fields = f"WARC-Date: {_date(time.time())}\r\nContent-Type: application/warc-fields\r\n"
        return b"".join(self._record("warcinfo", _new_id(), fields, about.encode()))

    def stream(self, results: Iterable[Result]) -> Iterator[bytes]:
        """Return, in pieces, a response and a request record for each body that arrived whole."""
        return _gathered(piece for result in results for piece in self._exchanges_of(result))

    def _exchanges_of(self, result: Result) -> Iterator[bytes]:
        page_id = ""
        for load in _loads_of(result):
            if (body := load.response.body) is not None and not load.response.fault:
                response_id = _new_id()
                # A file that all pages share names itself, to be told from a task's own answer.
                if owner := response_id if load.is_shared else page_id:
                    origin = f"WARC-Page-ID: {owner}\r\n"
                else:
                    key = result.task.key
                    origin = f"WARC-Request-Key: {key}\r\n" if key != load.task.url else ""
                yield from self._exchange(load.task, load.response, body, response_id, origin)
                page_id = page_id or response_id

    def _exchange(
        self, task: Task, response: Response, body: Body, response_id: str, origin: str
    ) -> Iterator[bytes]:
        """`origin` is the field that says whose answer it is, where its URL does not."""
        shared = f"WARC-Date: {_date(response.started)}\r\nWARC-Target-URI: {task.url}\r\n"
        of_response = (
            f"{shared}WARC-Payload-Digest: {_digest(body)}\r\n"
            "Content-Type: application/http; msgtype=response\r\n"
        )
        of_request = (
            f"{shared}WARC-Concurrent-To: {response_id}\r\n"
            "Content-Type: application/http; msgtype=request\r\n"
        )
        head = _stored_head(response, len(body))
        yield from self._record("response", response_id, of_response + origin, head, body)
        yield from self._record("request", _new_id(), of_request, self._request(task))

    def _request(self, task: Task) -> bytes:
        """Only headers that cannot hold a secret are written."""
        url = task.url
        lines = [
            f"{task.method} {url.removeprefix(origin_of(url))} HTTP/1.1",
            f"Host: {host_of(url)}",
            f"User-Agent: {self._user_agent}",
            "Accept: */*",
        ]
        if task.body:
            types = [text for name, text in task.headers.items() if name.lower() == "content-type"]
            lines.append(f"Content-Type: {(*types, 'application/x-www-form-urlencoded')[0]}")
            lines.append(f"Content-Length: {len(task.body)}")
        return "\r\n".join([*lines, "", ""]).encode() + task.body

    def _record(
        self, kind: str, record_id: str, fields: str, start: bytes, body: Body = b""
    ) -> Iterable[bytes]:
        """The block is `start` and `body`. It is read twice, since its digest goes before it."""
        head = (
            f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {record_id}\r\n{fields}"
            f"WARC-Block-Digest: {_digest(body, start)}\r\n"
            f"Content-Length: {len(start) + len(body)}\r\n\r\n"
        ).encode()
        if isinstance(body, bytes):  # one call costs less than a stream
            record = b"".join([head, start, body, _END_OF_RECORD])
            return [zlib.compress(record, _COMPRESSION, _GZIP) if self._is_compressed else record]
        stream = chain([head, start], pieces(body), [_END_OF_RECORD])
        return _gzipped(stream) if self._is_compressed else stream


def _loads_of(result: Result) -> list[Load]:
    """A rendered page is archived as what it loaded, from which a replay builds it again."""
    if result.response is None:
        return []
    rendering = result.response.rendering
    return rendering.loads if rendering else [Load(result.task, result.response)]


def _gzipped(data: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(_COMPRESSION, wbits=_GZIP)
    yield from map(compressor.compress, data)
    yield compressor.flush()


def _gathered(data: Iterable[bytes]) -> Iterator[bytes]:
    """Join small pieces, so that many records take one write."""
    waiting, size = [], 0
    for piece in data:
        waiting.append(piece)
        size += len(piece)
        if size >= _WRITE_SIZE:
            yield b"".join(waiting)
            waiting, size = [], 0
    yield b"".join(waiting)


def _stored_head(response: Response, size: int) -> bytes:
    """Return the head as it must read in front of the decoded body."""
    head = _END_OF_HEAD.split(response.head, 1)[0].replace("\r\n", "\n")
    head = _WIRE_HEADERS.sub("\nX-Crawler-", without_secrets(head))
    status_line, *lines = head.split("\n")
    if not status_line.startswith("HTTP/1."):  # readers of WARC know no later version
        status_line = f"HTTP/1.1 {response.status} {reason_phrases.get(response.status or 0, '')}"
    lines = [line for line in lines if line.strip()]  # a blank one would end the head early
    return "\r\n".join([status_line, *lines, f"Content-Length: {size}", "", ""]).encode("latin-1")


def _digest(body: Body, start: bytes = b"") -> str:
    digest = sha1(start, usedforsecurity=False)
    for piece in pieces(body):
        digest.update(piece)
    return f"sha1:{b32encode(digest.digest()).decode()}"


def _new_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def _date(moment: float) -> str:
    seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))
    return f"{seconds}.{int(moment % 1 * 1e6):06}Z"


class WarcFile(Output):
    """Only fetching can fill an archive. A draft adds to a copy, which then takes its place."""

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        self._warc = Warc(self.path, self.job.user_agent)
        self._file: TrackedFile | None = None
        place = self.path.resolve()
        self._copy = place.with_name(f".{place.name}.next")
        self._draft: Checkpoint | None = None
        self._has_busy_scripts = False
        kept = self.kept
        if self.job.overwrite:
            self.checkpoint = Checkpoint()
        elif kept and kept.is_swapping and self._copy.exists():
            self.checkpoint = self._draft = self._intact(self._copy, known[1:], batch)
        elif kept and kept.draft:
            self.checkpoint = self._intact(self.path, known[:1], known[0].batch if known else -1)
            if known[1:] and self._copy.exists():
                self._draft = self._intact(self._copy, known[1:], batch)
            else:
                self.lost_after = self.checkpoint.batch
        else:  # a kill may have left that of a discarded draft, which fits too if it added nothing
            current = [checkpoint for checkpoint in known if checkpoint.batch == batch]
            self.checkpoint = self._intact(self.path, current or known, batch)

    def _intact(self, path: Path, known: list[Checkpoint], batch: int) -> Checkpoint:
        found, condition = recognise(path, known)
        if not batch:
            return Checkpoint()
        if found.batch == batch and condition == "whole":
            return found
        # A power cut may spare the state's last commits and not the archive's last records.
        is_unfinished = self.kept and not self.kept.finished
        may_go_back = is_unfinished and found.batch == batch and path.exists()
        if earlier := may_go_back and last_intact(path, found):
            self.lost_after = earlier.batch
            return earlier
        raise UsageError(
            f"{self.path} lacks responses that this crawl has already fetched. "
            "Put the whole archive back, or start afresh with --overwrite."
        )

    def open(self) -> None:
        if self._draft:
            with writing(self.path):
                os.replace(self._copy, self.path.resolve())
            self.checkpoint, self._draft = self._draft, None
        self._take_up(self.path, self.checkpoint)

    def _take_up(self, path: Path, checkpoint: Checkpoint) -> None:
        checkpoint.is_closed = False
        remember(checkpoint)
        checkpoint.batch = self.store.meta.batch
        self.save_checkpoint(*filter(None, [self._draft]))
        self._file = TrackedFile(path, checkpoint)
        if not checkpoint.size:
            self._file.append(self._warc.header())

    def append(self, results: list[Result]) -> None:
        assert self._file is not None
        self._has_busy_scripts |= any(result.notes.needs_browser for result in results)
        for piece in self._warc.stream(results):
            self._file.append(piece)
        self._file.checkpoint.batch = self.store.meta.batch + 1
        remember(self._file.checkpoint)

    def close(self, in_a_hurry: bool) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.closing(file):
                if not self.store.is_broken:
                    file.sync()
                    file.checkpoint.is_closed = True
            if not (in_a_hurry or self.store.is_broken or self.store.meta.draft):
                self._prune()

    def _prune(self) -> None:
        withdrawn = self.store.retractions.withdrawn()
        if self.checkpoint.revision == len(withdrawn) or not self.path.is_file():
            return
        from tornado_crawl.outputs.warc_pruning import without

        with replacement(
            self.path, without(self.path, withdrawn[self.checkpoint.revision :])
        ) as new:
            new.batch, new.revision, new.is_closed = self.checkpoint.batch, len(withdrawn), True
            self.save_checkpoint(new)  # a crash around the rename leaves either file
        self.checkpoint = new
        self.save_checkpoint()

    def remarks(self) -> list[str]:
        needs_render = self._has_busy_scripts and not self.job.renders
        return [NEEDS_RENDER.format(copy=self.path)] if needs_render else []

    def holdings(self, pages: Pages) -> Iterator[Holding]:
        return in_files(FileTypes(()), pages)

    def open_draft(self, is_new: bool) -> None:
        if is_new or not self._draft:
            self._draft = deepcopy(self.checkpoint)
            self._draft.revision = 0
            with writing(self._copy):
                if self.checkpoint.size:
                    shutil.copy(self.path, self._copy)
        self._take_up(self._copy, self._draft)

    def append_draft(self, results: list[Result]) -> None:
        self.append(results)

    def close_draft(self, discard: bool) -> None:
        self.close(in_a_hurry=False)
        if discard:
            self._draft = None
            self._copy.unlink(missing_ok=True)
            self.save_checkpoint()
