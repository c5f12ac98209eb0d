"""A session's source and browser, which drop a call's work as soon as its caller has gone.

Only those two waits are cut short. A login or a health check that a worker makes on the way is for
all calls, and goes on.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from tornado_crawl.download.sources import Source
from tornado_crawl.engine.plan import Plan
from tornado_crawl.engine.session.call import Abandoned, Call
from tornado_crawl.engine.world import World
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net.transfer import Intake

if TYPE_CHECKING:
    from tornado_crawl.render.chromium import LogIn, PageBuilder
    from tornado_crawl.render.loader import Loader

#: The call that each worker is busy with.
Workers = dict[asyncio.Task[Any] | None, Call]


def cancelled() -> Response:
    return Response(fault="skipped", error="cancelled")


class SessionWorld(World):
    def __init__(self, trusts_caller: bool) -> None:
        self._trusts_caller = trusts_caller
        self.workers: Workers = {}

    def open_source(
        self, plan: Plan, connections: int, staggers: bool, say: Callable[[str], None]
    ) -> Source:
        source = super().open_source(plan, connections, staggers, say)
        guards = (lambda url: False) if self._trusts_caller else plan.credentials.guards
        return _Source(source, self.workers, guards)

    def open_browser(
        self, plan: Plan, source: Source, loader: "Loader", say: Callable[[str], None]
    ) -> "PageBuilder":
        loader.obeys_expiry = True
        browser = super().open_browser(plan, cast(_Source, source).inner, loader, say)
        return cast("PageBuilder", _Browser(browser, self.workers))


class _Source:
    def __init__(self, inner: Source, workers: Workers, guards: Callable[[str], bool]) -> None:
        """`guards` says which URLs must have a public address, whoever has named them."""
        self.inner = inner
        self._workers = workers
        self._guards = guards

    async def send(
        self,
        url: str,
        method: str,
        body: bytes,
        headers: tuple[bytes, ...],
        intake: Intake,
        guarded: bool,
        **identity: bool,
    ) -> Response:
        guarded = guarded or self._guards(url)
        send = partial(self.inner.send, url, method, body, headers, intake, guarded, **identity)
        call = self._workers.get(asyncio.current_task())
        if call is None or url != (call.task.as_found or call.task.url).partition("#")[0]:
            return await send()
        try:
            return await call.unless_abandoned(send)
        except Abandoned:
            return cancelled()  # the fetchers around the download have to finish their turn

    def close(self) -> None:
        self.inner.close()


class _Browser:
    def __init__(self, inner: "PageBuilder", workers: Workers) -> None:
        self._inner = inner
        self._workers = workers

    async def build(self, task: Task, source: Response, log_in: "LogIn | None") -> Response:
        """This raises `Abandoned`, since a failure would be taken for a sample of the site."""
        build = partial(self._inner.build, task, source, log_in)
        call = self._workers.get(asyncio.current_task())
        return await (call.unless_abandoned(build) if call else build())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)
