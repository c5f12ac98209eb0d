"""Reads a site's pages in turn through one session: `many_calls.py URL_PATTERN PAGES CALLS`."""

import asyncio
import sys

from tornado_crawl import Session

PATTERN, PAGES, CALLS = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


async def call_in_turn(session, numbers):
    for n in numbers:
        page = await session.fetch(f"{PATTERN.format(n % PAGES)}?call={n}")
        assert f"All about item {n % PAGES}\n" in page.markdown


async def main():
    async with Session() as session:
        numbers = iter(range(CALLS))
        await asyncio.gather(*(call_in_turn(session, numbers) for _ in range(8)))


asyncio.run(main())
