"""What nodes and scripts say to each other, and what they leave in Redis. All of it is plain data.

Scripts read MessagePack, but not its binary type, so a task goes inside it as JSON text.
"""

import zlib
from binascii import b2a_base64
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from tornado_crawl.model.body import for_wire
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.messages import Refusal, Response, Result, Task
from tornado_crawl.model.trial import Trial
from tornado_crawl.model.waiting import Lines, Queue, Yield
from tornado_crawl.store.format import decode_record, encode, encode_record

_json = msgspec.json.Encoder(enc_hook=for_wire).encode
_decode_task = msgspec.json.Decoder(Task).decode
decode_trial = msgspec.json.Decoder(Trial).decode
_decode_tries = msgspec.json.Decoder(tuple[int, Response | None]).decode


def fingerprint_of(key: str) -> str:
    """Return the 20 characters (120 bits) that stand for a task's key, however long it is."""
    return b2a_base64(blake2b(key.encode(), digest_size=15).digest(), newline=False).decode()


def fingerprints_of(keys: Iterable[str]) -> str:
    return "".join(map(fingerprint_of, keys))


class Entry(Struct, array_like=True, gc=False):
    """A task, with the parts that scripts read or change outside it."""

    fingerprint: str
    host: str
    depth: int
    referrer: str
    is_page: bool
    has_meta: bool
    packed_task: str
    #: Its attempts and last failure, if it was deferred.
    packed_tries: str = ""
    is_asset: bool = False

    @classmethod
    def of(cls, task: Task, host: str) -> "Entry":
        fingerprint, packed = fingerprint_of(task.key), _json(task).decode()
        referrer = task.referrer or ""
        return cls(
            fingerprint,
            host,
            task.depth,
            referrer,
            task.counts_as_page,
            bool(task.meta),
            packed,
            is_asset=task.role == "asset",
        )

    def task(self) -> Task:
        task = _decode_task(self.packed_task)
        task.depth, task.referrer = self.depth, self.referrer or None
        return task

    def set_tries(self, attempts: int, failure: Response | None) -> None:
        self.packed_tries = _json((attempts, failure)).decode()

    def tries(self) -> tuple[int, Response | None]:
        return _decode_tries(self.packed_tries)


def lines_in(sizes: list[bytes], pages: list[bytes], gains: list[bytes]) -> Lines:
    """Each is a hash, as a script returns it."""
    size_of, pages_of, gain_of = (
        dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))
        for flat in (sizes, pages, gains)
    )
    return Lines(
        {Queue.parse(name): int(size_of[name]) for name in sorted(size_of)},
        {shape: Yield(int(n), float(gain_of[shape])) for shape, n in pages_of.items()},
    )


class Deferred(Struct):
    entry: Entry
    due: float
    #: Only this session may have it again.
    is_pinned: bool


class Edges(Struct):
    """Fingerprints of what a page leads to, kept under `--depth` in case it is brought nearer."""

    url: str
    depth: int
    #: Those that cost no depth, and those that do.
    free: str
    links: str


class Replaceable(Struct):
    """What a revisit needs of the record that it will replace."""

    depth: int
    referrer: str
    has_meta: bool
    counts: list[str]


class Unreached(Struct):
    """A failure that says nothing of its page, which a resume therefore tries again."""

    entry: Entry
    counts: list[str]


class Marked(Struct):
    """A provisional record: the entry that would make it again, and what it adds to the tally."""

    entry: Entry
    counts: list[str]


class Commit(Struct):
    #: The crawl's limits, or False.
    depth: int | bool
    max_pages: int | bool
    cursors: dict[str, int]
    offers: list[Entry]
    #: As in `Batch`, with the queues' names.
    waiting: list[tuple[str, Entry]] = []
    calls: list[str] = []
    yields: dict[str, Yield] = {}
    #: Links to keep for guests, and whether to offer all that were kept.
    guest_tasks: list[Entry] = []
    admits_guests: bool = False
    #: Whether a page may take an asset's place, and the finished tasks that were assets.
    has_assets: bool = False
    assets: list[str] = []
    #: By fingerprint: the offers that return to their own chain, and those that have metadata.
    revisits: dict[str, Entry] = {}
    enrichments: dict[str, Entry] = {}
    #: The session that was redirected to each fingerprint.
    pins: dict[str, str] = {}
    #: The finished tasks' fingerprints by host, and the sizes of their entries in the work stream.
    done: dict[str, list[str]] = {}
    harvested: dict[str, int] = {}
    counts: dict[str, int] = {}
    edges: dict[str, Edges] = {}
    #: Finished tasks whose records may replace an earlier one, or be replaced by a later one.
    replacing: list[str] = []
    replaceable: dict[str, Replaceable] = {}
    with_meta: list[str] = []
    unreached: dict[str, Unreached] = {}
    #: Doubts go by their names.
    confirmed: list[str] = []
    marks: dict[str, list[Marked]] = {}
    disproved: list[str] = []


class Request(Struct, omit_defaults=True):
    crawl: str = ""
    session: str = ""
    number: int = 0
    lease: float = 0.0
    longest_wait: float = 0.0
    about: str = ""

    # What the node has to tell:
    paces: dict[str, dict[str, tuple[Any, Any]]] = {}
    released: dict[str, int] = {}
    #: The hosts of released fingerprints for which no request was sent.
    unsent: dict[str, str] = {}
    deferred: list[Deferred] = []
    #: Fingerprints whose responses follow as further arguments.
    downloaded: list[str] = []
    commit: Commit | None = None

    # What it asks for:
    wanted: int = 0
    downloads: bool = False
    harvests: bool = False
    is_idle: bool = False
    has_depth_limit: bool = False
    counts: bool = False
    doubts: bool = False
    backlog_of: str = ""
    permit_for: str = ""


class Reply(Struct):
    state: str = "running"
    #: Tasks without a record, and how many of them wait for a host that was given up.
    pending: int = 0
    parked: int = 0
    #: When a host or a deferred task is next due.
    due: float | None = None
    entries: list[Entry] = []
    depths: list[str] = []
    #: Entries of the work stream, whose contents follow this reply.
    work: list[str] = []
    paces: list[tuple[str, dict[str, Any]]] = []
    held_back: tuple[str, str] | None = None
    tally: list[str] = []
    cursors: list[str] = []
    backlog: int = 0
    #: The open doubts that this session is to settle, and how many are left to others.
    doubts: list[str] = []
    other_doubts: int = 0
    #: A host, and True for a place at it or False if it is given up. None means "not yet".
    permit: tuple[str, bool] | None = None


class Download(Struct, array_like=True):
    """An entry of the work stream."""

    task: Task
    depth: int
    response: Response
    session: str


class _Committed(Struct, array_like=True):
    """An entry of the records stream. Records are JSON, which holds numbers of any size."""

    results: list[tuple[Result, bytes]]
    refusals: list[Refusal]


decode_entry = msgspec.msgpack.Decoder(Entry).decode
decode_reply = msgspec.msgpack.Decoder(Reply).decode
decode_download = msgspec.msgpack.Decoder(Download).decode
_decode_committed = msgspec.msgpack.Decoder(_Committed).decode


def host_paces(hosts: dict[bytes, bytes]) -> Iterator[tuple[str, HostState]]:
    """Read a piece of the `hosts` hash, in which Lua has left an empty pace as a list."""
    for name, packed in hosts.items():
        yield (
            name.decode(),
            msgspec.convert(msgspec.msgpack.decode(packed)["pace"] or {}, HostState),
        )


def pack_commit(results: list[Result], refusals: list[Refusal]) -> bytes:
    rows = [
        (
            msgspec.structs.replace(r, record=None, _links=r.links, new_links=None),
            encode_record(r.record) if r.record else b"",
        )
        for r in results
    ]
    return zlib.compress(encode(_Committed(rows, refusals)), 1)


def unpack_commit(packed: bytes) -> tuple[list[Result], list[Refusal]]:
    committed = _decode_committed(zlib.decompress(packed))
    for result, record in committed.results:
        result.record = decode_record(record) if record else None
    return [result for result, _ in committed.results], committed.refusals
