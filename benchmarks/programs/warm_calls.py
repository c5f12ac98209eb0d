"""Times calls to a warm session: `warm_calls.py LIBRARY BROWSER AT_ONCE`, for the URLs in urls.txt.

Each call gives a page as Markdown. With "-" for the browser nothing is rendered. The peers load no
images and are told that a rendered page is done once it has a review; ours is told nothing.
"""

import asyncio
import contextlib
import json
import logging
import os
import sys
import time
from pathlib import Path

import uvloop

LIBRARY, BROWSER, AT_ONCE = sys.argv[1], sys.argv[2].removeprefix("-"), int(sys.argv[3])
URLS = Path("urls.txt").read_text().split()
WARM_UP = max(5, 2 * AT_ONCE)
DONE = ".review"
# Given a selector instead, Crawl4AI would look for it only ten times a second.
WAIT = """() => new Promise(resolve => {
  const look = () => document.querySelector(".review") && resolve(true);
  new MutationObserver(look).observe(document, {subtree: true, childList: true});
  look();
})"""
ARGUMENTS = [
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-features=RenderDocument,BackForwardCache,PaintHolding,MediaRouter,Translate",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.asynccontextmanager
async def ours():
    from tornado_crawl import Session

    async with Session(**{"render": True, "browser": BROWSER} if BROWSER else {}) as session:

        async def read(url, caller):
            return (await session.fetch(url)).markdown

        yield read


@contextlib.asynccontextmanager
async def crawl4ai():
    os.environ |= {"CRAWL4_AI_BASE_DIRECTORY": ".", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    import crawl4ai as peer
    from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
    from crawl4ai.browser_manager import BrowserManager

    launch = {"executable_path": BROWSER, "args": ARGUMENTS, "chromium_sandbox": os.geteuid() != 0}
    BrowserManager._build_browser_args = lambda self: launch  # it has no option for the path
    strategy = None if BROWSER else AsyncHTTPCrawlerStrategy()
    waiting = {"wait_until": "commit", "wait_for": f"js:{WAIT}", "delay_before_return_html": 0}
    usual = {"cache_mode": peer.CacheMode.DISABLED, "verbose": False}
    configs = [
        peer.CrawlerRunConfig(**usual, **{**waiting, "session_id": f"tab{n}"} if BROWSER else {})
        for n in range(AT_ONCE)
    ]
    async with peer.AsyncWebCrawler(strategy, peer.BrowserConfig(verbose=False)) as crawler:

        async def read(url, caller):
            return str((await crawler.arun(url, configs[caller])).markdown)

        yield read


@contextlib.asynccontextmanager
async def scrapling():
    from scrapling.fetchers import AsyncStealthySession, FetcherSession

    logging.disable(logging.INFO)
    if BROWSER:
        options = {"executable_path": BROWSER, "extra_flags": ARGUMENTS, "max_pages": AT_ONCE}
        opened = AsyncStealthySession(**options, wait_selector=DONE, google_search=False)
    else:
        opened = FetcherSession(stealthy_headers=False)
    async with opened as session:

        async def read(url, caller):
            return (await (session.fetch if BROWSER else session.get)(url)).markdown()

        yield read


async def call_all(read, urls):
    """Return each URL's Markdown, and the seconds that its call took."""

    async def call_in_turn(caller):
        for url in line:
            started = time.perf_counter()
            found[url] = await read(url, caller), time.perf_counter() - started

    line, found = iter(urls), {}
    await asyncio.gather(*map(call_in_turn, range(AT_ONCE)))
    return found


async def main():
    async with globals()[LIBRARY]() as read:
        await call_all(read, URLS[:WARM_UP])
        started = time.perf_counter()
        found = await call_all(read, URLS[WARM_UP:])
        Path("seconds.txt").write_text(str(time.perf_counter() - started))
    with open("out.jsonl", "w") as out:
        for url, (markdown, seconds) in found.items():
            print(json.dumps({"url": url, "markdown": markdown, "seconds": seconds}), file=out)


if __name__ == "__main__":
    uvloop.run(main())
