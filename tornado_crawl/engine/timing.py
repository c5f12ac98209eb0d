"""An engine that tells how each worker has spent its time, for `--timeline`."""

from typing import Any

from tornado_crawl.download.fetcher import Fetched
from tornado_crawl.engine.loop import Engine
from tornado_crawl.model.messages import Lease, Response, Result
from tornado_crawl.outputs.timeline import Recorder


class TimedEngine(Engine):
    def __init__(self, recorder: Recorder, *parts: Any) -> None:
        super().__init__(*parts)
        self._recorder = recorder
        self._downloaded_at: dict[int, float] = {}
        self._fetched_at: dict[int, float] = {}
        self._untimed_harvest, self._harvest = self._harvest, self._timed_harvest
        # The browser is the layer around the quarantine, so its time begins where this ends.
        self._download = self._quarantine.fetch
        self._quarantine.fetch = self._timed_download  # type: ignore[method-assign]

    async def _timed_download(self, lease: Lease) -> Fetched:
        fetched = await self._download(lease)
        self._downloaded_at[lease.id] = self._now()
        return fetched

    async def _timed_harvest(self, lease: Lease, response: Response) -> Result:
        self._fetched_at[lease.id] = self._now()
        return await self._untimed_harvest(lease, response)

    async def do(self, lease: Lease, worker: int) -> None:
        started = self._now()
        await super().do(lease, worker)
        ended = self._now()
        fetched = self._fetched_at.pop(lease.id, ended)
        downloaded = self._downloaded_at.pop(lease.id, fetched)
        self._recorder.turn(worker, (started, downloaded, fetched, ended), lease.task.url)

    async def _look_ahead(self, is_idle: bool) -> float | None:
        next_chance = await super()._look_ahead(is_idle)
        # Once all is idle and no task is left, what the crawl still does is to settle its doubts.
        if self._quarantine.is_busy or (is_idle and next_chance is None):
            self._recorder.note_check()
        return next_chance
