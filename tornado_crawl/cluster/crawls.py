"""The crawls in one Redis: finding one by name, how it stands, and stopping or deleting it."""

import re
import secrets
from collections import Counter
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from tornado_crawl.cluster.spec import Spec
from tornado_crawl.engine.dispatch import unexpanded_in
from tornado_crawl.frontier.redis.client import RedisClient, numbers, pairs
from tornado_crawl.frontier.redis.keys import FORMAT_VERSION, NAMESPACE, Keys
from tornado_crawl.frontier.redis.wire import host_paces
from tornado_crawl.model.errors import UsageError, suggestion
from tornado_crawl.model.summary import counts
from tornado_crawl.model.trial import warnings_in

_NAMES = f"{NAMESPACE}:names"
_MOST_HOSTS_SHOWN = 20


class NodeReport(Struct):
    """What a node says of itself with each heartbeat."""

    name: str
    roles: list[str]
    workers: int
    done: int = 0
    rate: float = 0.0


@dataclass(frozen=True)
class Standing:
    #: "submitting", "running", "finished", "hosts down", "stopped" or "deleting".
    state: str
    tally: Counter[str]
    #: URLs that are admitted or still to be expanded, and have no record yet.
    remaining: int
    nodes: list[NodeReport]
    #: Responses that wait for a harvest node.
    unharvested: int
    abandoned: dict[str, str]
    was_drained: bool
    #: The requests that may have changed something, in sentences.
    warnings: list[str]

    @property
    def has_failed(self) -> bool:
        """Whether it is over without a single page."""
        return self.state == "finished" and not self.tally["outcome:ok"]

    @property
    def broken_listings(self) -> int:
        return self.tally["broken_listings"] if self.state == "finished" else 0

    @property
    def records(self) -> int:
        return sum(counts(self.tally, "outcome").values())


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(
            "The crawl's name comes first, and has up to 64 letters, digits, dots and hyphens."
        )
    return name


async def names_in(client: RedisClient) -> list[str]:
    return sorted(name.decode() for name in await client.call("SMEMBERS", _NAMES))


class Crawl:
    def __init__(self, keys: Keys, spec: Spec, state: str) -> None:
        self.keys = keys
        self.client = keys.client
        self.name = keys.name
        self.spec = spec
        #: As it was when the crawl was found.
        self.state = state

    @classmethod
    async def find(cls, client: RedisClient, name: str) -> "Crawl | None":
        keys = Keys(client, name)
        format, crawl_id, state, job = await client.call(
            "HMGET", keys["crawl"], "format", "id", "state", "job"
        )
        if format is None:
            return None
        if int(format) > FORMAT_VERSION:
            raise UsageError(
                f"The crawl {name} has the newer format {int(format)}; this release reads "
                f"format {FORMAT_VERSION}. Upgrade tornado-crawl."
            )
        keys.id = crawl_id.decode()
        try:
            return cls(keys, msgspec.json.decode(job, type=Spec), state.decode())
        except msgspec.DecodeError as error:
            raise UsageError(f"The job of the crawl {name} is damaged ({error}).") from None

    @classmethod
    async def open(cls, client: RedisClient, name: str) -> "Crawl":
        crawl = await cls.find(client, name)
        if crawl is None:
            raise await _no_such_crawl(client, name)
        return crawl

    @classmethod
    async def create(cls, client: RedisClient, name: str, spec: Spec) -> "Crawl":
        """Return the crawl of this name, which is an older one if there was any."""
        await client.call("SADD", _NAMES, name)
        keys = Keys(client, name, secrets.token_hex(8))
        await keys.operate("create", format=FORMAT_VERSION, job=msgspec.json.encode(spec).decode())
        return await cls.open(client, name)

    async def set_state(self, state: str) -> None:
        await self.keys.operate("set", field="state", value=state)

    async def upgrade(self) -> None:
        """From now on it may have what an older release would overlook, which then refuses it."""
        await self.keys.operate("set", field="format", value=FORMAT_VERSION)

    async def renew(self, spec: Spec) -> None:
        """Prepare to go on, as a local resume does: other options, and a new try at each host."""
        self.spec = spec
        await self.upgrade()
        await self.keys.operate("set", field="job", value=msgspec.json.encode(spec).decode())
        await self.client.call("UNLINK", self.keys["robots"])
        async for hosts in self.keys.scan("hosts"):
            paces = {name: host_state.for_a_new_run() for name, host_state in host_paces(hosts)}
            await self.keys.operate("renew", paces=paces)
        async for unreached in self.keys.scan("unreached"):
            await self.keys.operate(
                "retry", fingerprints=[fingerprint.decode() for fingerprint in unreached]
            )

    async def standing(self) -> Standing:
        look = await self.keys.operate("look", most_hosts=_MOST_HOSTS_SHOWN)
        own, tally, cursors, reports, unharvested, abandoned, doubts, waiting = look
        state, parked, drained = own[0].decode(), int(own[1] or 0), int(own[2] or 0)
        counted, max_pages = numbers(tally), self.spec.options["max_pages"]
        pending = counted["admitted"] - counted["done"]
        unexpanded = unexpanded_in(self.spec.sizes, numbers(cursors)) + sum(map(int, waiting))
        if max_pages is not None:
            unexpanded = min(unexpanded, max(0, max_pages - counted["pages"]))
        if not pending + unexpanded:
            unexpanded = doubts  # each has a record, at least, that may have to be made again
        if state == "running" and not pending + unexpanded:
            state = "finished"
        elif state == "running" and pending == parked > 0:
            state = "hosts down"
        nodes = [msgspec.json.decode(report, type=NodeReport) for report in reports]
        nodes.sort(key=lambda node: node.name)
        return Standing(
            state,
            counted,
            pending + unexpanded,
            nodes,
            unharvested,
            pairs(abandoned),
            bool(drained),
            warnings_in(await self.keys.trials()),
        )


async def delete(client: RedisClient, name: str) -> None:
    """Its nodes stop writing first, and its name goes last, so an interrupted run can be redone."""
    keys = Keys(client, name)
    crawl_id, state = await client.call("HMGET", keys["crawl"], "id", "state")
    if crawl_id is None and name not in await names_in(client):
        raise await _no_such_crawl(client, name)
    if crawl_id is not None and state != b"deleting":
        keys.id = crawl_id.decode()
        await keys.operate("set", field="state", value="deleting")
    cursor = None
    while cursor != b"0":
        cursor, found = await client.call("SCAN", cursor or 0, "MATCH", keys["*"], "COUNT", 2000)
        if doomed := [key for key in found if key.decode() != keys["crawl"]]:
            await client.call("UNLINK", *doomed)
    await client.call("UNLINK", keys["crawl"])
    await client.call("SREM", _NAMES, name)


async def _no_such_crawl(client: RedisClient, name: str) -> UsageError:
    hint = suggestion(name, await names_in(client))
    return UsageError(f"There is no crawl {name} in {client.address.shown}.{hint}")
