"""A server that allows one request in each period costs time, and never a page."""

import asyncio
from random import Random

import pytest

from tests.simulation.local import LocalCrawl
from tests.simulation.loop import VirtualLoop
from tests.simulation.site import NOT_FOUND, Answer

PAGES = 6


class RateLimited:
    def __init__(self, chance, wait):
        self._chance, self._wait = chance, wait
        self._period = chance.choice([0.3, 1.0, 2.0])
        self._slowest = chance.choice([0.002, 0.2, 2.0])
        self._free_at = 0.0
        self.log = []

    async def serve(self, client, url, method, headers):
        await self._travel()
        now, lines = asyncio.get_running_loop().time(), []
        if url.endswith("/robots.txt"):
            answer = NOT_FOUND
        elif now >= self._free_at:
            self._free_at = now + self._period
            links = "".join(f'<a href="/{n}">{n}</a>' for n in range(PAGES))
            answer = Answer(200, f"<title>Page {url[-1]}</title>{links}")
        else:
            answer, lines = Answer(429), [f"Retry-After: {self._wait}"] if self._wait else []
        self.log.append(f"{now:7.3f} {url} {answer.status}")
        await self._travel()
        return answer, lines

    async def _travel(self):
        await asyncio.sleep(0.001 + self._slowest * self._chance.random() ** 3)


def trial(folder, seed, wait):
    """Return nothing if no page is lost, or else the server's log."""
    chance = Random(seed)
    server, crawl = RateLimited(chance, wait), LocalCrawl(folder, lambda line: None)
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(crawl.command({"urls": ["http://localhost/0"]}, server, chance))
    return "" if crawl.summary.outcomes == {"ok": PAGES} else "\n".join(server.log)


@pytest.mark.parametrize("wait", [None, 0.2])
def test_a_rate_limit_slower_than_its_retry_after_loses_no_page(tmp_path, wait):
    for seed in (*range(20), 55, 121):
        assert not (log := trial(tmp_path, seed, wait)), f"seed {seed}\n{log}"
