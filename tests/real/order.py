"""Counts a member's requests until all seeded content is seen, beside those of breadth first.

Run `python -m tests.real.order [PROGRAM]...`. All programs take about ten minutes.
"""

import asyncio
import re
import sys
import tempfile
from statistics import geometric_mean
from unittest import mock

from tests.real.conftest import EVERY
from tornado_crawl import Crawler
from tornado_crawl.engine import build


async def requests_until_all_is_seen(site):
    """Nothing is excluded, so views, sorts and diffs are all there to be fetched."""
    unseen, before = set(site.content.values()), len(site.requests())
    options = {"ignore_robots": True, "workers": 2, **site.members_credentials}
    async with Crawler(site.origin + site.front, **options) as crawler:
        async for record in crawler:
            path = record.url.removeprefix(site.origin)
            unseen = {
                url for url in unseen if not (record.outcome == "ok" and re.search(url, path))
            }
            if not unseen:
                return len(site.requests()) - before
    raise AssertionError(f"never seen: {unseen}")


def main(names):
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder, EVERY[name](folder) as site:
            ours = asyncio.run(requests_until_all_is_seen(site))
            with mock.patch.object(build, "_usher", lambda *_: None):
                breadth_first = asyncio.run(requests_until_all_is_seen(site))
        ratios.append(breadth_first / ours)
        print(f"{name:14}{ours:6,} against {breadth_first:6,}: {ratios[-1]:.2f}x", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or EVERY)
