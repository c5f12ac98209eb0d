"""Stops a crawl's requests while it logs in or compares pages, which they could disturb."""

import asyncio


class Traffic:
    def __init__(self) -> None:
        self._holds = self._in_flight = 0
        self._free, self._drained = asyncio.Event(), asyncio.Event()

    @property
    def is_held(self) -> bool:
        return bool(self._holds)

    def hold(self) -> None:
        self._holds += 1
        self._free.clear()

    def release(self) -> None:
        self._holds -= 1
        if not self._holds:
            self._free.set()

    def note_sent(self) -> None:
        self._in_flight += 1

    def note_answered(self) -> None:
        self._in_flight -= 1
        if not self._in_flight:
            self._drained.set()

    async def until_released(self) -> None:
        await self._free.wait()

    async def until_all_are_answered(self) -> None:
        while self._in_flight:
            self._drained.clear()
            await self._drained.wait()
