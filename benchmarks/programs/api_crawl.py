"""Our crawler through its Python API, as the README shows it."""

import argparse
import asyncio
import json
from typing import Any, TextIO

from tornado_crawl import Crawler


async def crawl(out: TextIO, urls: list[str], **options: Any) -> None:
    async with Crawler(urls, **options) as crawler:
        async for record in crawler:
            line = {"url": record.url, "status": record.status, "title": record.title}
            out.write(json.dumps(line) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--ca-file")
    with open("out.jsonl", "w") as out:
        asyncio.run(crawl(out, **vars(parser.parse_args())))
