"""The script that an expert would write for speed: aiohttp, uvloop and selectolax.

It has no robots.txt, pacing, retries or state.
"""

import argparse
import asyncio
import json
import ssl
from typing import TextIO
from urllib.parse import urljoin, urlsplit

import aiohttp
import uvloop
from selectolax.lexbor import LexborHTMLParser


async def crawl(urls: list[str], workers: int, ca_file: str | None, out: TextIO) -> None:
    queue: asyncio.Queue[str] = asyncio.Queue()
    seen = set(urls)
    for url in urls:
        queue.put_nowait(url)

    async def visit(url: str) -> None:
        async with session.get(url) as response:
            body = await response.read()
        title = ""
        if response.status == 200 and response.content_type == "text/html":
            tree = LexborHTMLParser(body)
            if element := tree.css_first("title"):
                title = " ".join(element.text().split())
            origin = "{}://{}/".format(*urlsplit(url))
            hrefs = {(a.attrs["href"] or "").partition("#")[0] for a in tree.css("a[href]")}
            for href in hrefs:
                link = urljoin(url, href.strip())
                if link not in seen and link.startswith(origin):
                    seen.add(link)
                    queue.put_nowait(link)
        out.write(json.dumps({"url": url, "status": response.status, "title": title}) + "\n")

    async def work() -> None:
        while True:
            await visit(await queue.get())
            queue.task_done()

    trust = ssl.create_default_context(cafile=ca_file) if ca_file else True
    connector = aiohttp.TCPConnector(limit=workers, ssl=trust)
    async with aiohttp.ClientSession(connector=connector) as session, asyncio.TaskGroup() as group:
        tasks = [group.create_task(work()) for _ in range(workers)]
        await queue.join()
        for task in tasks:
            task.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--ca-file")
    with open("out.jsonl", "w") as out:
        uvloop.run(crawl(**vars(parser.parse_args()), out=out))
