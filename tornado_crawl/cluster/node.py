"""`node`: joins a crawl by name, works on it in its roles, and says how it ended."""

import asyncio
import contextlib
import os
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tornado_crawl.cluster import secrecy
from tornado_crawl.cluster.crawls import Crawl, NodeReport, Standing
from tornado_crawl.cluster.heartbeat import beating
from tornado_crawl.cluster.spec import NodeSettings, Spec
from tornado_crawl.engine.build import build_engine
from tornado_crawl.engine.loop import Engine
from tornado_crawl.engine.notices import Notices
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.world import REAL_WORLD, World
from tornado_crawl.frontier.redis.client import RedisClient
from tornado_crawl.frontier.redis.frontier import ROLES, RedisFrontier
from tornado_crawl.job.options import RENDERING
from tornado_crawl.model.errors import CrawlError, UsageError, suggestion
from tornado_crawl.model.messages import Result

#: How long a node that is told to leave waits for its requests in flight.
_GRACE = 3.0
_LOOK_FOR_THE_CRAWL_EVERY = 0.1


@dataclass(frozen=True)
class NodeOptions:
    """What the operator of this machine decides, and no job can."""

    settings: NodeSettings
    name: str | None = None
    stay: bool = False
    allow_handlers: bool = False
    allow_env: Sequence[str] = ()
    cookies: str | None = None
    browser: str | None = None
    join_timeout: float | None = None
    verbose: bool = False


class Node:
    def __init__(
        self,
        client: RedisClient,
        options: NodeOptions,
        tell: Callable[[str], None],
        world: World = REAL_WORLD,
    ) -> None:
        self._world = world
        self._client = client
        self._options = options
        self._tell = tell
        self._say = Notices(tell, options.verbose)
        self._engine: Engine | None = None
        self._task: asyncio.Task[bool] | None = None
        self.report = NodeReport(options.name or f"{socket.gethostname()}:{os.getpid()}", [], 0)
        self.was_interrupted = self.timed_out = False
        self.elapsed = 0.0

    async def run(self, name: str) -> Standing | None:
        """Return how the crawl stands afterwards; None if the node was interrupted before that."""
        self._task = asyncio.create_task(self._work(name))
        await asyncio.wait([self._task])
        if self._task.cancelled():
            return None
        self.timed_out = not self._task.result()
        return await self._crawl.standing()

    def stop(self) -> None:
        """Leave as after Ctrl-C: pages in flight get a moment, so that none is fetched twice."""
        assert self._task is not None
        self.was_interrupted = True
        self._client.patience = 0.0
        if self._engine is None:
            self._task.cancel()
        else:
            self._engine.leave()
            asyncio.get_running_loop().call_later(_GRACE, self._task.cancel)

    async def _work(self, name: str) -> bool:
        await self._client.refuse_eviction()
        try:
            async with asyncio.timeout(self._options.join_timeout):
                self._crawl = crawl = await self._wait_for(name)
        except TimeoutError:
            raise CrawlError(f"Nobody submitted {name} within the join timeout.") from None
        started = time.monotonic()
        with contextlib.ExitStack() as stack:
            plan = self._plan(crawl.spec, stack)
            await crawl.upgrade()
            report = self.report
            frontier = RedisFrontier(
                crawl.keys,
                plan.job,
                plan.needs,
                crawl.spec.lease,
                report.roles,
                self._options.stay,
                self._world.clock,
            )
            self._tell(
                f"{report.name} joins {name} to {' and '.join(report.roles)}, "
                f"with {report.workers:,} workers."
            )
            stack.enter_context(beating(crawl, frontier, report, self._count_finished))
            try:
                async with build_engine(
                    plan, frontier, self, self._world, self._say, harvests="harvest" in report.roles
                ) as self._engine:
                    return await self._engine.run(plan.job.join_timeout)
            finally:
                self.elapsed, report.done = time.monotonic() - started, self._count_finished()
                if self.can_commit():
                    await frontier.leave()

    def _count_finished(self) -> int:
        return self._engine.finished if self._engine else 0

    async def _wait_for(self, name: str) -> Crawl:
        while True:
            crawl = await Crawl.find(self._client, name)
            if crawl and crawl.state not in ("submitting", "deleting"):
                return crawl
            self._say(f"Waiting for the crawl {name} to be submitted.")
            await asyncio.sleep(_LOOK_FOR_THE_CRAWL_EVERY)

    def _plan(self, spec: Spec, stack: contextlib.ExitStack) -> Plan:
        options, named = self._options, self._named_settings(spec)
        roles = options.settings.roles or named.roles or list(ROLES)
        chosen = {
            "workers": options.settings.workers or named.workers,
            "processes": options.settings.processes or named.processes,
            "join_timeout": options.join_timeout,
        }
        here: dict[str, object] = {name: value for name, value in chosen.items() if value}
        here["verbose"] = options.verbose
        if "harvest" not in roles:
            here["processes"] = None
        if "download" in roles:
            here["browser"] = options.browser
        else:  # its pages come rendered
            here |= dict.fromkeys(RENDERING)
        if spec.handler or spec.authorities:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tornado-crawl-")))
            here["handler"] = self._handler(spec, roles, folder)
            if spec.authorities:
                here["ca_file"] = _saved(folder / "authorities.pem", spec.authorities)
        job = spec.job(**here, **self._access(spec, roles))
        self.report.roles, self.report.workers = roles, job.workers
        environ = secrecy.allowed_environment(job, options.allow_env)
        return Plan(job, self._say, environ, spec.starts(), spec.needs(), spec.scripts)

    def _named_settings(self, spec: Spec) -> NodeSettings:
        name = self._options.name
        if name is None or not spec.nodes:
            return NodeSettings()
        if name not in spec.nodes:
            hint = suggestion(name, list(spec.nodes)) or f" It has {', '.join(spec.nodes)}."
            raise UsageError(f"The job has no node {name!r}.{hint}")
        return spec.nodes[name]

    def _handler(self, spec: Spec, roles: list[str], folder: Path) -> object:
        handler = spec.handler
        if handler is None:
            return None
        if "harvest" not in roles and not {"dispatch", "download"} & set(handler.stages):
            return None
        if not self._options.allow_handlers:
            raise UsageError(
                "The job has a handler, which would run on this machine with your rights. "
                "If you trust all who can write to this Redis, add --allow-handlers."
            )
        return handler.module or _saved(folder / "handler.py", handler.source)

    def _access(self, spec: Spec, roles: list[str]) -> dict[str, object]:
        cookies = self._options.cookies
        if "download" not in roles:
            # It sends nothing, and so needs no secret.
            return {"login": None, "form": {}, "auth": None, "proxy": None, "header": {}}
        if spec.needs_cookies and not cookies:
            raise UsageError(
                "The job needs cookies, which Redis does not hold: add --cookies FILE."
            )
        if cookies and not spec.needs_cookies:
            raise UsageError("--cookies: the job was submitted without cookies.")
        return {"cookies": cookies}

    # What the engine needs of its sink. The records themselves go to Redis with the commit.

    def before_commit(self, results: list[Result]) -> None:
        """A node has no output of its own to write first."""

    def after_commit(self, results: list[Result]) -> None:
        for result in results:
            self._say.about(result)

    def can_commit(self) -> bool:
        return not self._client.is_broken

    def is_backed_up(self) -> bool:
        return False


def _saved(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path
