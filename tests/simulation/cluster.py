"""One round of a cluster's crawl on a real Redis: `submit`, two nodes, perhaps a stop, `export`."""

import asyncio
import contextlib
import os
from hashlib import sha1
from unittest import mock

import redis

from tests.simulation.local import KILLED
from tests.simulation.world import SimulatedWorld
from tornado_crawl.cluster.crawls import Crawl
from tornado_crawl.cluster.export import Export
from tornado_crawl.cluster.node import Node, NodeOptions
from tornado_crawl.cluster.spec import NodeSettings
from tornado_crawl.cluster.submit import prepare, submit
from tornado_crawl.frontier.redis import wire
from tornado_crawl.frontier.redis.address import parse_address
from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import CrawlError

_NAME, _LEASE, _HALF_A_ROUND_TRIP = "shop", 5.0, 0.0001
_BOTH = ["download", "harvest"]
_ROLES = ([_BOTH], [_BOTH, _BOTH], [_BOTH, _BOTH], [["download"], ["harvest"]])


class _Client(RedisClient):
    """Its calls take no virtual time but a round trip's, and the scripts read the virtual clock."""

    def __init__(self, server, on_commit=lambda moment: None):
        """The address is never dialled: `server` is connected already."""
        super().__init__(parse_address("redis://127.0.0.1"))
        self._server, self._on_commit = server, on_commit

    async def call(self, *command, script=b""):
        async with self._turn:
            await asyncio.sleep(_HALF_A_ROUND_TRIP)
            is_commit = bool(script) and b"\xa6commit" in command[4]
            if is_commit:
                self._on_commit("kill before")
            if self.is_broken:
                raise CrawlError("It has been killed.")
            reply = self._ask(command, script)
            if is_commit:
                self._on_commit("kill after")
            await asyncio.sleep(_HALF_A_ROUND_TRIP)
            return reply

    def _ask(self, command, script):
        if not script:
            return self._server.execute_command(*command)
        script = script.replace(b"call('TIME')", b"{ ARGV[#ARGV], 0 }")
        arguments = (*command[2:], asyncio.get_running_loop().now())
        try:
            return self._server.execute_command("EVALSHA", sha1(script).hexdigest(), *arguments)
        except redis.exceptions.NoScriptError:
            return self._server.execute_command("EVAL", script, *arguments)


class ClusterCrawl:
    #: An export prints nothing before the end, and its summary is not a crawl's.
    stream, summary = (), None

    def __init__(self, socket, folder, trace):
        self.folder, self._trace = folder, trace
        self._redis = redis.Redis(unix_socket_path=socket, protocol=2)
        self._redis.response_callbacks.clear()
        self._redis.execute_command("FLUSHALL")
        self._roles = None

    async def command(self, options, server, chance, stop=None):
        """Return the exit status of the node that is stopped, or else that of the export."""
        self._roles = self._roles or chance.choice(_ROLES)
        self._stop, self._commits, self._status = stop, 0, 0
        client = _Client(self._redis)
        with (
            contextlib.chdir(self.folder),
            mock.patch.dict(os.environ, PASSWORD="b"),
            mock.patch("tornado_crawl.cluster.node.beating", lambda *_: contextlib.nullcontext()),
            mock.patch("secrets.token_hex", lambda size: chance.randbytes(size).hex()),
        ):
            crawl = await Crawl.find(client, _NAME)
            standing = crawl and await crawl.standing()
            if not standing or standing.state == "hosts down" or standing.has_failed:
                await self._submit(client, options)
            await self._run_nodes(server, chance)
            crawl = await Crawl.open(client, _NAME)
            outputs = {name: options[name] for name in options.keys() & {"output", "markdown"}}
            standing = await Export(crawl, crawl.spec.job(**outputs), False, False, print).run()
        return 0 if standing.state == "finished" and not standing.has_failed else self._status or 3

    async def _submit(self, client, options):
        if "form" in options:
            options = options | {"form": options["form"] | {"password": "env:PASSWORD"}}
        plan, spec = prepare(Job.from_options(options), _LEASE, {}, self._trace)
        with contextlib.closing(plan):
            await submit(client, _NAME, plan, spec)

    async def _run_nodes(self, server, chance):
        """A stop is for one node or for all. Where they share the roles, one alone would wait."""
        self._nodes = []
        for number, roles in enumerate(self._roles):
            world = SimulatedWorld(server, chance)
            client = _Client(self._redis, self._on_commit)
            given = NodeOptions(NodeSettings(roles), f"node {number}", allow_env=["PASSWORD"])
            self._nodes.append((Node(client, given, self._trace, world), client, world))
        is_for_one = self._roles[0] == _BOTH and chance.random() < 0.5
        self._victims = self._nodes[:1] if is_for_one else self._nodes
        await asyncio.gather(*(self._run(node) for node, _, _ in self._nodes))
        self._stop = None

    async def _run(self, node):
        try:
            await node.run(_NAME)
        except CrawlError as error:
            self._trace(f"Error: {error}")
            self._status = self._status or 1
            if self._roles[0] != _BOTH:
                self._halt(self._nodes)

    def _on_commit(self, moment):
        self._commits += moment == "kill before"
        stop = self._stop
        if not stop or self._commits != stop.commit or stop.how not in (moment, "Ctrl-C"):
            return
        self._trace(f"{stop.how} commit {self._commits}, for {len(self._victims)} node(s)")
        self._stop, self._status = None, 130 if stop.how == "Ctrl-C" else KILLED
        if stop.how == "Ctrl-C":
            for node, _, _ in self._victims:
                node.stop()
        else:
            self._halt(self._victims)

    def _halt(self, nodes):
        for node, client, world in nodes:
            client.is_broken = world.client.is_dead = True
            node._task.cancel()

    def has_kept_a_canary(self, is_refresh):
        flat = self._redis.execute_command("HGETALL", f"tornado-crawl:{{{_NAME}}}:hosts")
        hosts = wire.host_paces(dict(zip(flat[::2], flat[1::2], strict=True)))
        return any(host_state.canary for _, host_state in hosts)
