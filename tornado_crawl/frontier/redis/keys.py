"""One crawl's keys in Redis, and the two scripts that alone change them."""

from collections.abc import AsyncIterator
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any

from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.frontier.redis.wire import decode_trial
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.trial import Trial
from tornado_crawl.store.format import encode

#: Each format only adds to the one before it, but has rules that an older node would not keep.
FORMAT_VERSION = 3
NAMESPACE = "tornado-crawl"

# With a first line like these, a full Redis refuses a script whole rather than halfway.
_EXCHANGE = ("#!lua", "layout", "hosts", "doubts", "commit", "claim", "exchange")
_OPERATIONS = ("#!lua flags=allow-oom", "layout", "hosts", "doubts", "operations")


@cache
def _script(first_line: str, *parts: str) -> tuple[str, bytes]:
    texts = (files(__package__).joinpath(f"{part}.lua").read_bytes() for part in parts)
    source = b"\n".join([first_line.encode(), *texts])
    return sha1(source, usedforsecurity=False).hexdigest(), source


class Keys:
    def __init__(self, client: RedisClient, name: str, crawl_id: str = "") -> None:
        self.client = client
        self.name = name
        #: Tells this crawl from an earlier or later one of the same name.
        self.id = crawl_id
        self._prefix = f"{NAMESPACE}:{{{name}}}:"

    def __getitem__(self, key: str) -> str:
        return self._prefix + key

    async def exchange(self, *arguments: bytes) -> Any:
        return await self._run(_EXCHANGE, *arguments)

    async def operate(self, operation: str, blob: bytes = b"", **details: object) -> Any:
        request = {
            "operation": operation,
            "crawl": self.id,
            "longest_wait": limits.LONGEST_WAIT,
            **details,
        }
        return await self._run(_OPERATIONS, encode(request), blob)

    async def _run(self, parts: tuple[str, ...], *arguments: bytes) -> Any:
        digest, source = _script(*parts)
        connections = self.client.connections
        reply = await self.client.call(
            "EVALSHA", digest, 1, self["crawl"], *arguments, script=source
        )
        if reply not in (b"gone", [b"gone"]):
            return reply
        self.client.is_broken = True
        if connections == self.client.connections:
            raise CrawlError(f"The crawl {self.name} was deleted.")
        raise CrawlError(
            f"Redis came back without the crawl {self.name}. "
            "To keep crawls over a restart, set appendonly to yes."
        )

    async def trials(self) -> dict[str, Trial]:
        pieces = [piece async for piece in self.scan("shapes")]
        return {shape.decode(): decode_trial(t) for piece in pieces for shape, t in piece.items()}

    async def scan(self, key: str) -> AsyncIterator[dict[bytes, bytes]]:
        """Yield a hash in pieces."""
        cursor = None
        while cursor != b"0":
            cursor, flat = await self.client.call("HSCAN", self[key], cursor or 0, "COUNT", 1000)
            yield dict(zip(flat[::2], flat[1::2], strict=True))
