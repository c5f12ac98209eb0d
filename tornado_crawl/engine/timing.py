"""An engine that tells how each worker has spent its time, for `--timeline`."""

from typing import Any

from tornado_crawl.engine.loop import Engine
from tornado_crawl.model.messages import Lease, Response, Result
from tornado_crawl.outputs.timeline import Recorder


class TimedEngine(Engine):
    def __init__(self, recorder: Recorder, *parts: Any) -> None:
        super().__init__(*parts)
        self._recorder = recorder
        self._fetched_at: dict[int, float] = {}
        self._untimed_harvest, self._harvest = self._harvest, self._timed_harvest

    async def _timed_harvest(self, lease: Lease, response: Response) -> Result:
        self._fetched_at[lease.id] = self._now()
        return await self._untimed_harvest(lease, response)

    async def do(self, lease: Lease, worker: int) -> None:
        started = self._now()
        await super().do(lease, worker)
        ended = self._now()
        fetched = self._fetched_at.pop(lease.id, ended)
        self._recorder.turn(worker, started, fetched, ended, lease.task.url)
