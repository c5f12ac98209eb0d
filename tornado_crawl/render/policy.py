"""Which pages are rendered. No sample can vouch for a value, so only some jobs may be sampled."""

from collections.abc import Callable

from tornado_crawl.extract import scripts
from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.messages import Lease, Response
from tornado_crawl.render.choice import Chooser, Render
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.verify.ledger import Ledger
from tornado_crawl.verify.probe import Probe


class Policy:
    def __init__(
        self,
        job: Job,
        needs: Needs,
        render: Render,
        frontier: Frontier,
        ledger: Ledger,
        say: Callable[[str], None],
    ) -> None:
        self._render = render
        self._selectors = Selectors(job)
        self._renders_all = not job.render or job.render_all or bool(job.screenshots)
        self._has_steps = bool(job.do)
        is_exact = needs.items or needs.listing or needs.archive or needs.mirror
        self._chooser = None
        if not (self._renders_all or is_exact or job.click or job.scroll):
            self._chooser = Chooser(self._selectors, render, frontier, ledger, say)
        #: Those that settle the doubts which sampling raises.
        self.probes: list[Probe] = [self._chooser] if self._chooser else []

    async def build_if_needed(self, lease: Lease, source: Response) -> Response:
        task = lease.task
        if not (self._renders_all or (self._has_steps and task.seed)):
            if self._chooser:
                return await self._chooser.choose(lease, source)
            has_scripts = next(scripts.scripts_of(bytes(source.body or b"")), None) is not None
            if not (has_scripts or self._selectors.has_something_to_drive(task, source)):
                return source
        return await self._render(task, source)
