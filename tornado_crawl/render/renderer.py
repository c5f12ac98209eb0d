"""The fetcher that turns the server's response into that of the page which its scripts build."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from tornado_crawl.download.fetcher import Fetched, Fetcher
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.render.loader import Loader
from tornado_crawl.render.loads import LoadProbe
from tornado_crawl.render.orders import LOOK
from tornado_crawl.render.outcome import is_buildable
from tornado_crawl.store.format import OFFLINE
from tornado_crawl.verify.login.probe import LoginProbe
from tornado_crawl.verify.probe import Probe


class Renderer:
    def __init__(
        self,
        inner: Fetcher,
        build_if_needed: Callable[[Lease, Response], Awaitable[Response]],
        build: Callable[[Task, Response], Awaitable[Response]],
        loader: Loader,
        load_probe: LoadProbe,
        login_probe: LoginProbe | None,
        probes: list[Probe],
    ) -> None:
        self._inner = inner
        self._build_if_needed, self._build = build_if_needed, build
        self._loader = loader
        self._load_probe, self._login_probe = load_probe, login_probe
        #: Those that settle the doubts which rendering raises.
        self.probes = probes

    async def fetch(self, lease: Lease) -> Fetched:
        source = await self._inner.fetch(lease)
        if not (isinstance(source, Response) and is_buildable(lease.task, source)):
            return source
        response = await self._build_if_needed(lease, source)
        if rendering := response.rendering:
            if lease.host != OFFLINE and not rendering.has_posted:
                self._load_probe.on_rendered(lease, response)
                if self._login_probe:
                    self._login_probe.on_rendered(lease, rendering.own_data)
            rendering.loads += self._loader.new_files()
        return response

    async def render(self, task: Task, source: Response) -> Response:
        """Build a page only to look at it."""
        if not is_buildable(task, source):
            return source
        return await self._build(replace(task, redone=(*task.redone, LOOK)), source)
