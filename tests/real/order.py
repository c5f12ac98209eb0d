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

#: A crawl is given up here, and then counts with the requests that it has made.
MOST_PAGES = 2000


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
            if not unseen or crawler.summary.records >= MOST_PAGES:
                break
    return len(site.requests()) - before, len(unseen)


def main(names):
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder, EVERY[name](folder) as site:
            ours, missed = asyncio.run(requests_until_all_is_seen(site))
            with mock.patch.object(build, "_usher", lambda *_: None):
                breadth_first, missed_so = asyncio.run(requests_until_all_is_seen(site))
        ratios.append(breadth_first / ours)
        counts = f"{ours:,} ({missed} unseen) against {breadth_first:,} ({missed_so} unseen)"
        print(f"{name}: {counts}, {ratios[-1]:.2f}x", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or EVERY)
