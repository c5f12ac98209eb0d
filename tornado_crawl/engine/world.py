"""All that a crawl knows of the world outside its files. A simulation gives it another."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tornado_crawl.download.sources import Source, open_source
from tornado_crawl.engine.plan import Plan
from tornado_crawl.model.clock import SYSTEM_CLOCK
from tornado_crawl.model.cores import usable_cores

if TYPE_CHECKING:
    from tornado_crawl.render.chromium import PageBuilder
    from tornado_crawl.render.loader import Loader


class World:
    clock = SYSTEM_CLOCK

    def cores(self) -> int:
        return usable_cores()

    def open_source(
        self, plan: Plan, connections: int, staggers: bool, say: Callable[[str], None]
    ) -> Source:
        return open_source(plan.job, plan.credentials, connections, staggers, say)

    def check_browser(self, plan: Plan) -> None:
        from tornado_crawl.render.program import find_browser

        find_browser(plan.job.browser)

    def open_browser(
        self, plan: Plan, source: Source, loader: "Loader", say: Callable[[str], None]
    ) -> "PageBuilder":
        from tornado_crawl.render.chromium import Chromium

        return Chromium(plan.job, plan.needs, plan.credentials, plan.steps, source, loader, say)


REAL_WORLD = World()
