"""Makes, locks, checks and upgrades a state file, and names what is wrong with one."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.store.format import (
    APPLICATION_ID,
    MIGRATIONS,
    SCHEMA,
    Damaged,
    Meta,
    encode,
    format_version,
    read_meta,
)

_NOT_DAMAGE = ("SQLITE_IOERR", "SQLITE_CANT", "SQLITE_FULL", "SQLITE_READONLY")


def create(path: Path, meta: Meta) -> sqlite3.Connection:
    """Make a new state in place of any file at `path`."""
    with explained(path):
        if path.exists():
            with contextlib.suppress(sqlite3.DatabaseError), _refusing_if_in_use(path):
                _connect(path).close()
        remove(path)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        db = _connect(path)
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; {SCHEMA}")
        db.execute("INSERT INTO meta VALUES (?)", [encode(meta)])
        _migrate_and_commit(db, 1)
    return db


def find(path: Path, check: Callable[[Meta], None]) -> sqlite3.Connection | None:
    """Open a state in the current format, unless it is refused: then it stays byte for byte."""
    with explained(path), _refusing_damage(path), contextlib.ExitStack() as on_failure:
        if not path.exists():
            return None
        if os.path.exists(f"{path}-wal"):
            # A crash left a log, which closing a connection that may write would merge.
            with _read_only(path) as db:
                _checked_version(path, db, check)
        db = on_failure.enter_context(contextlib.closing(_connect(path)))
        version = _checked_version(path, db, check)
        if version is None:
            return None
        if version < format_version():
            db.execute("BEGIN")
            _migrate_and_commit(db, version)
        on_failure.pop_all()
    return db


def _migrate_and_commit(db: sqlite3.Connection, version: int) -> None:
    for migrate in MIGRATIONS[version - 1 :]:
        migrate(db)
    db.execute(f"PRAGMA user_version = {format_version()}")
    db.execute("COMMIT")


def remove(path: Path) -> None:
    # The log goes first: one left beside a new file would be played into it.
    for suffix in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        db.execute("PRAGMA page_size = 16384")  # only a new file takes notice
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if not path.stat().st_size:  # it has nothing to roll back to, and a journal costs syncs
            db.execute("PRAGMA journal_mode = MEMORY")
        # With a write-ahead log this survives any crash. A power cut may cost the last commits.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -8000")
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("PRAGMA wal_autocheckpoint = 2000")
        db.execute("BEGIN EXCLUSIVE")  # takes the lock, which then stays
        db.execute("ROLLBACK")
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextlib.contextmanager
def _read_only(path: Path) -> Iterator[sqlite3.Connection]:
    # In the URI of a Windows share, `Path.as_uri` names a host, which SQLite refuses.
    uri = f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, timeout=0, uri=True)) as db:
            yield db
    finally:
        Path(f"{path}-shm").unlink(missing_ok=True)  # a crawl locks the file, and needs none


@contextlib.contextmanager
def _refusing_if_in_use(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise UsageError(f"{path} is in use by a running crawl.") from None
        raise


@contextlib.contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        with _refusing_if_in_use(path):
            yield
    except (sqlite3.DatabaseError, Damaged, TypeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
            raise
        raise UsageError(f"{path} is damaged, or is not a state file ({error}).") from None


def _checked_version(
    path: Path, db: sqlite3.Connection, check: Callable[[Meta], None]
) -> int | None:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    is_empty = not application and not db.execute("SELECT 1 FROM sqlite_master").fetchone()
    if is_empty and path.stat().st_size != 1:  # SQLite takes any single byte for an empty database
        return None
    if application != APPLICATION_ID:
        raise UsageError(f"{path} is not a state file of tornado-crawl.")
    if version > format_version():
        raise UsageError(
            f"{path} has the newer format {version}; this release reads "
            f"format {format_version()}. Upgrade tornado-crawl."
        )
    (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    check(read_meta(db))
    return int(version)


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a state file into an error that names it."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise CrawlError(f"Cannot use the state file {path}: {error}.") from None
    except Damaged as error:
        raise CrawlError(f"The state file {path} is damaged ({error}).") from None
    except OSError as error:
        raise CrawlError(f"Cannot use the state file {path}: {error.strerror}.") from None
