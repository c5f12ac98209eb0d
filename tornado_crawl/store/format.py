"""What a state file holds: its tables, the values in them, and the steps between its versions."""

from collections.abc import Callable
from sqlite3 import Connection
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from tornado_crawl.model.body import for_wire
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Notes, Record, Stored, Task

APPLICATION_ID = 0x54437277  # "TCrw"
#: Format 1. A new file takes the same steps from it as an old one, so the two cannot differ.
SCHEMA = """
CREATE TABLE meta (meta BLOB NOT NULL);
-- Every admitted task. `depth` is the shortest known path; `task` tells of its first discovery.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, host TEXT NOT NULL,
    depth INTEGER NOT NULL, task BLOB NOT NULL);
CREATE TABLE pending (host TEXT, id INTEGER, PRIMARY KEY (host, id)) WITHOUT ROWID;
-- `record` is JSON and `links` holds a URL a line. `batch` numbers the commit, and is negated
-- for a record that was delivered ahead of the rest.
CREATE TABLE records (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, record BLOB, notes BLOB NOT NULL,
    links TEXT NOT NULL);
-- The records of the run before a refresh.
CREATE TABLE previous (key TEXT PRIMARY KEY, record BLOB, notes BLOB NOT NULL, links TEXT NOT NULL);
-- `task` is kept where a shorter path or a higher limit could still admit it.
CREATE TABLE refused (
    key TEXT PRIMARY KEY, reason TEXT NOT NULL, referrer TEXT, depth INTEGER, task BLOB
) WITHOUT ROWID;
CREATE TABLE hosts (host TEXT PRIMARY KEY, pace BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE robots (origin TEXT PRIMARY KEY, text TEXT NOT NULL, expires REAL NOT NULL);
"""
#: The host under which a task waits that is answered without a request.
OFFLINE = "at hand"

Value = TypeVar("Value")


class Damaged(Exception):
    """A value in a state cannot be read. Bad data from anywhere else must not pass for this."""


def decoder(kind: type[Value], is_json: bool = False) -> Callable[[bytes], Value]:
    decode = (msgspec.json.Decoder(kind) if is_json else msgspec.msgpack.Decoder(kind)).decode

    def decode_stored(blob: bytes) -> Value:
        try:
            return decode(blob)
        except msgspec.DecodeError as error:
            raise Damaged(error) from None

    return decode_stored


encode = msgspec.msgpack.Encoder(enc_hook=for_wire).encode
encode_record = msgspec.json.Encoder().encode
decode_task = decoder(Task)
decode_notes = decoder(Notes)
decode_host_state = decoder(HostState)
decode_record = decoder(Record, is_json=True)


def decode_page(record: bytes, notes: bytes, links: str = "") -> Stored:
    return Stored(decode_record(record), links.split(), decode_notes(notes))


class Checkpoint(Struct):
    """How much of an output file is committed, and how to recognise it."""

    size: int = 0
    checksum: int = 0
    head: bytes = b""
    #: The state's `batch` and `revision` that the file shows. An archive's `revision` counts the
    #: withdrawn answers that have been taken out of it.
    batch: int = 0
    revision: int = 0
    #: A CSV's columns for fields.
    columns: list[str] = []
    #: The options by which a file of records was written; see `Layout.style`.
    style: str = ""
    #: The run closed the file in good order, so whatever lies beyond `size` is somebody else's.
    is_closed: bool = False
    #: The batch, size and checksum at some earlier commits, to go back to after a power cut.
    earlier: list[tuple[int, int, int]] = []


class Draft(Struct):
    """A run that the outputs do not show yet; see `drafts.py`."""

    #: Otherwise it reads the kept bodies again.
    is_refresh: bool
    #: The encoded `Meta` of the run that they do show.
    published: bytes = msgspec.field(name="shown")
    #: With `--trust-sitemap`: a page that has changed though its date has not, and the hosts of
    #: which a page with an unmoved date was found unchanged.
    sitemap_lie: str = ""
    sitemap_proofs: set[str] = set()


class Meta(Struct):
    #: The options that make this crawl what it is. They hold no secrets.
    job: dict[str, Any]
    #: Counts the commits that held records.
    batch: int = 0
    #: Counts the times that records were replaced or removed.
    revision: int = 0
    #: The last batch that reached stdout or the iterator whole.
    delivered: int = 0
    #: 1 for the first crawl, and one more for each refresh.
    run: int = 1
    finished: bool = False
    tally: dict[str, int] = {}
    cursors: dict[str, int] = {}
    #: By output. There are two while a rewritten file is being moved into place.
    checkpoints: dict[str, list[Checkpoint]] = msgspec.field(default_factory=dict, name="marks")

    # Since format 2:
    #: A checksum of the user's code that read the pages: 0 for none, and None if it is not known.
    code: int | None = None
    #: The room that kept bodies take, and when this run began to fetch.
    body_bytes: int = 0
    began: float = 0.0
    #: All that is left belongs to hosts that were given up.
    is_stalled: bool = False
    draft: Draft | None = None
    #: A draft was adopted, and the outputs may not all show it yet.
    is_swapping: bool = False
    #: Why the latest refresh was not believed.
    objection: str = msgspec.field(default="", name="doubt")
    #: The previous run was read by other fields or code.
    is_read_anew: bool = False
    #: Whether pages of this run, and of the previous one, were read by the rules of format 1.
    is_format_1: bool = False
    previous_is_format_1: bool = False

    # Since format 3:
    #: The kind of shortfall that the user has accepted as the way that the site is.
    accepted: str = ""


def read_meta(db: Connection) -> Meta:
    return decoder(Meta)(db.execute("SELECT meta FROM meta").fetchone()[0])


def _add_kept_bodies(db: Connection) -> None:
    # `digests` names the bodies of `response`, and `data` is Zstandard.
    db.execute(
        "CREATE TABLE responses (key TEXT, run INTEGER, is_good INTEGER NOT NULL, "
        "response BLOB NOT NULL, digests BLOB NOT NULL, PRIMARY KEY (key, run))"
    )
    db.execute("CREATE TABLE bodies (digest BLOB PRIMARY KEY, data BLOB NOT NULL)")
    meta = read_meta(db)
    meta.is_format_1 = bool(meta.batch)
    paces = db.execute("SELECT pace FROM pending LEFT JOIN hosts USING (host) GROUP BY host")
    meta.is_stalled = {
        bool(host_state and decode_host_state(host_state).abandoned) for (host_state,) in paces
    } == {True}
    db.execute("UPDATE meta SET meta = ?", [encode(meta)])


def _add_doubts(db: Connection) -> None:
    meta = read_meta(db)
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'shown_*'"
    for (name,) in db.execute(query).fetchall():
        db.execute(f"ALTER TABLE {name} RENAME TO {name.replace('shown_', 'published_')}")
    for prefix in ("", "published_") if meta.draft or meta.is_swapping else ("",):
        # The provisional records, by their tasks' keys.
        db.execute(
            f"CREATE TABLE {prefix}doubts (doubt TEXT, key TEXT, PRIMARY KEY (doubt, key)) "
            "WITHOUT ROWID"
        )
        # The links that a replaced answer had, and its replacement lacks.
        db.execute(
            f"CREATE TABLE {prefix}stray_links (key TEXT, referrer TEXT, "
            "PRIMARY KEY (key, referrer)) WITHOUT ROWID"
        )
        # The answers that were taken back. `url` is the task's key, and `batch` is set if no
        # answer has taken their place.
        db.execute(
            f"CREATE TABLE {prefix}withdrawn "
            "(url TEXT NOT NULL, finished REAL NOT NULL, batch INTEGER)"
        )
        # The refused links that a guest may ask for, once nothing else is left.
        db.execute(
            f"CREATE TABLE {prefix}guest_tasks "
            "(key TEXT PRIMARY KEY, depth INTEGER NOT NULL, task BLOB NOT NULL) WITHOUT ROWID"
        )
        # The links that wait for their shape's turn, and what each shape has yielded.
        db.execute(
            f"CREATE TABLE {prefix}waiting (id INTEGER PRIMARY KEY, queue TEXT NOT NULL, "
            "key TEXT NOT NULL UNIQUE, UNIQUE (queue, id))"
        )
        db.execute(
            f"CREATE TABLE {prefix}yields "
            "(shape TEXT PRIMARY KEY, pages INTEGER NOT NULL, gain REAL NOT NULL) WITHOUT ROWID"
        )
    db.execute("CREATE TABLE shapes (shape TEXT PRIMARY KEY, trial BLOB NOT NULL) WITHOUT ROWID")
    if not meta.batch:
        return
    # Format 2 had a record made again by putting its task into its own chain of redirects.
    query = "SELECT id, task FROM pending CROSS JOIN records USING (id) JOIN tasks USING (id)"
    for task_id, blob in db.execute(query).fetchall():
        task = decode_task(blob)
        if task.chain[-1:] == (task.key,):
            task.chain, task.redone = task.chain[:-1], ("unrendered",)
            db.execute("UPDATE tasks SET task = ? WHERE id = ?", [encode(task), task_id])


#: Each takes a file to the next format, inside a transaction. `Meta` must read every format's.
MIGRATIONS: list[Callable[[Connection], None]] = [_add_kept_bodies, _add_doubts]


def format_version() -> int:
    return 1 + len(MIGRATIONS)
