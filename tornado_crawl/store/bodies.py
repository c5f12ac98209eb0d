"""The answers that a state keeps, to be read again: each body compressed, and only once."""

import sqlite3
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from msgspec.structs import replace

from tornado_crawl.model import limits
from tornado_crawl.model.compression import compress, decompress
from tornado_crawl.model.messages import Response
from tornado_crawl.model.packed import Packed
from tornado_crawl.model.secrets import without_secrets
from tornado_crawl.store.format import Meta, decoder, encode
from tornado_crawl.store.rows import insert

_DIGEST_SIZE = 16
_decode = decoder(Response)
_LATEST = "SELECT response FROM responses WHERE key = ? AND run <= ? {} ORDER BY run DESC LIMIT 1"
#: A key needs its latest answer, its last good one, and the good one before that run for a diff.
_OUTDATED = """
DELETE FROM responses AS old
WHERE key NOT IN (SELECT key FROM tasks) AND key NOT IN (SELECT key FROM previous)
OR EXISTS (
    SELECT 1 FROM responses AS new WHERE new.key = old.key AND new.run > old.run
    AND (NOT old.is_good OR new.is_good AND new.run < ?))"""


def pack(response: Response, secret_headers: Collection[str] = ()) -> Packed:
    """This is most of the work of keeping an answer, and any process can do it."""
    bodies: dict[bytes, bytes] = {}
    return encode(_with_digests(response, secret_headers, bodies)), bodies


def _with_digests(
    response: Response, secret_headers: Collection[str], bodies: dict[bytes, bytes]
) -> Response:
    """Move the bodies to `bodies`, except one that is too long to keep."""
    digest = None
    if response.body is not None and len(response.body) <= limits.KEPT_SIZE:
        data = compress(bytes(response.body))
        digest = _sha256()(data).digest()[:_DIGEST_SIZE]  # a fifth as much to hash as the body
        bodies[digest] = data
    if rendering := response.rendering:
        loads = [
            replace(load, response=_with_digests(load.response, secret_headers, bodies))
            for load in rendering.loads
        ]
        rendering = replace(rendering, loads=loads, screenshot=None)
    head = without_secrets(response.head, secret_headers)
    return replace(response, head=head, body=digest, rendering=rendering, is_to_be_kept=False)


@cache
def _sha256() -> Callable[[bytes], Any]:
    """A crawl that keeps nothing starts sooner without hashlib."""
    from hashlib import sha256

    return sha256


class Bodies:
    def __init__(self, db: sqlite3.Connection, meta: Meta) -> None:
        self._db = db
        self._meta = meta
        self._responses: list[tuple[str, int, bool, bytes, bytes]] = []
        self._confirmed: list[tuple[str, int]] = []
        self._bodies: dict[bytes, bytes] = {}

    def keep(
        self,
        key: str,
        response: Response,
        secret_headers: Collection[str] = (),
        packed: Packed | None = None,
    ) -> None:
        """Have the next commit store this run's answer, which may be `packed` already."""
        stored, bodies = packed or pack(response, secret_headers)
        is_good = not response.fault and (response.status or 500) < 400
        self._responses.append((key, self._meta.run, is_good, stored, b"".join(bodies)))
        self._bodies |= bodies

    def confirm(self, key: str) -> None:
        """An earlier run's answer still holds, whatever this run heard before it was resumed."""
        self._confirmed.append((key, self._meta.run))

    def flush(self) -> None:
        """A part of a commit."""
        if not (self._responses or self._confirmed):
            return
        db = self._db
        db.executemany("DELETE FROM responses WHERE key = ? AND run = ?", self._confirmed)
        db.executemany("INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?, ?)", self._responses)
        (last,) = db.execute("SELECT coalesce(max(rowid), 0) FROM bodies").fetchone()
        insert(db, "INSERT OR IGNORE INTO bodies", list(self._bodies.items()))
        self._meta.body_bytes += self._size_after(last)
        self._forget_unwritten()

    def _size_after(self, rowid: int) -> int:
        query = "SELECT total(length(data)) FROM bodies WHERE rowid > ?"
        return int(self._db.execute(query, [rowid]).fetchone()[0])

    def _forget_unwritten(self) -> None:
        self._responses.clear()
        self._confirmed.clear()
        self._bodies.clear()

    def peek(self, key: str) -> Response | None:
        """Like `response`, but quick: the body only tells whether there is one."""
        row = self._db.execute(_LATEST.format(""), [key, self._meta.run]).fetchone()
        return _decode(row[0]) if row else None

    def response(self, key: str) -> Response | None:
        """Return the latest answer to a request, which may be a failure."""
        response = self.peek(key)
        return response and self._unpacked(response)

    def good_response(self, key: str, runs_ago: int = 0) -> Response | None:
        query, run = _LATEST.format("AND is_good"), self._meta.run - runs_ago
        row = self._db.execute(query, [key, run]).fetchone()
        return self._unpacked(_decode(row[0])) if row else None

    def _unpacked(self, response: Response) -> Response:
        if response.body is not None:
            query = "SELECT data FROM bodies WHERE digest = ?"
            row = self._db.execute(query, [response.body]).fetchone()
            try:
                response.body = decompress(row[0])
            except (TypeError, ValueError):
                raise sqlite3.DatabaseError("a kept body is damaged") from None
        if response.rendering:
            for load in response.rendering.loads:
                self._unpacked(load.response)
        return response

    # For use inside a transaction:

    def drop_runs_after(self, run: int) -> None:
        self._forget_unwritten()
        self._db.execute("DELETE FROM responses WHERE run > ?", [run])
        self._drop_unused()

    def drop_outdated(self) -> None:
        if self._db.execute(_OUTDATED, [self._meta.run]).rowcount:
            self._drop_unused()

    def _drop_unused(self) -> None:
        db = self._db
        db.execute("CREATE TEMP TABLE used (digest BLOB PRIMARY KEY) WITHOUT ROWID")
        used = (
            (digests[start : start + _DIGEST_SIZE],)
            for (digests,) in db.execute("SELECT digests FROM responses")
            for start in range(0, len(digests), _DIGEST_SIZE)
        )
        db.executemany("INSERT OR IGNORE INTO used VALUES (?)", used)
        db.execute("DELETE FROM bodies WHERE digest NOT IN used")
        db.execute("DROP TABLE used")
        self._meta.body_bytes = self._size_after(0)
