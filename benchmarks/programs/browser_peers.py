"""Four ways to read the React shop: `browser_peers.py PEER BROWSER URL_PATTERN COUNT`.

Each has twelve tabs, loads no images, and is told that a page is done once it has a review.
"""

import json
import sys

import uvloop
from browser_launch import import_crawl4ai, launch_options

PEER, BROWSER, PATTERN, COUNT = sys.argv[1:]
URLS = [PATTERN.format(n) for n in range(int(COUNT))]
LAUNCH = launch_options(BROWSER)
#: With four, the tabs mostly wait for a timer of React. Beyond twelve there is little gain.
TABS = 12
DONE = ".review"
FIELDS = {"name": "h1", "price": ".price", "review": ".review"}
# One call waits and reads, and without the pauses of `wait_for_selector`.
READ = """([done, fields]) => new Promise(resolve => {
  const look = () => document.querySelector(done) && resolve(Object.fromEntries(
    Object.entries(fields).map(([name, css]) => [name, document.querySelector(css).textContent])));
  new MutationObserver(look).observe(document, {subtree: true, childList: true});
  look();
})"""
found = {}


async def playwright():
    import asyncio

    from playwright.async_api import async_playwright

    async def work(context, urls):
        page = await context.new_page()
        for url in urls:
            await page.goto(url, wait_until="commit")
            found[url] = await page.evaluate(READ, [DONE, FIELDS])

    async with async_playwright() as driver:
        context, urls = await (await driver.chromium.launch(**LAUNCH)).new_context(), iter(URLS)
        await asyncio.gather(*(work(context, urls) for _ in range(TABS)))


async def crawl4ai():
    import asyncio

    peer = import_crawl4ai(LAUNCH)
    fields = [{"name": name, "selector": css, "type": "text"} for name, css in FIELDS.items()]
    reader = peer.JsonCssExtractionStrategy({"baseSelector": "main", "fields": fields})

    async def work(crawler, tab, urls):
        config = peer.CrawlerRunConfig(
            session_id=f"tab{tab}",
            cache_mode=peer.CacheMode.DISABLED,
            wait_until="commit",
            wait_for=f"css:{DONE}",
            delay_before_return_html=0,
            extraction_strategy=reader,
            verbose=False,
        )
        for url in urls:
            (found[url],) = json.loads((await crawler.arun(url, config)).extracted_content)

    async with peer.AsyncWebCrawler(config=peer.BrowserConfig(verbose=False)) as crawler:
        urls = iter(URLS)
        await asyncio.gather(*(work(crawler, tab, urls) for tab in range(TABS)))


async def crawlee():
    from crawlee import ConcurrencySettings
    from crawlee.crawlers import PlaywrightCrawler
    from crawlee.storage_clients import MemoryStorageClient

    async def handle(context):
        found[context.request.url] = await context.page.evaluate(READ, [DONE, FIELDS])

    await PlaywrightCrawler(
        request_handler=handle,
        browser_launch_options=LAUNCH,
        goto_options={"wait_until": "commit"},
        fingerprint_generator=None,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(TABS, TABS, desired_concurrency=TABS),
        configure_logging=False,
    ).run(URLS)


def scrapy():
    from scrapy import Request, Spider
    from scrapy.crawler import CrawlerProcess
    from scrapy_playwright.page import PageMethod

    class Shop(Spider):
        name = "shop"

        async def start(self):
            for url in URLS:
                meta = {"playwright": True, "playwright_page_goto_kwargs": {"wait_until": "commit"}}
                meta["playwright_page_methods"] = [PageMethod("evaluate", READ, [DONE, FIELDS])]
                yield Request(url, meta=meta)

        def parse(self, response):
            found[response.url] = response.meta["playwright_page_methods"][0].result

    handler = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
    process = CrawlerProcess(
        {
            "DOWNLOAD_HANDLERS": {"http": handler},
            "PLAYWRIGHT_LAUNCH_OPTIONS": LAUNCH,
            "PLAYWRIGHT_PROCESS_REQUEST_HEADERS": None,
            "CONCURRENT_REQUESTS": TABS,
            "TELNETCONSOLE_ENABLED": False,
            "LOG_LEVEL": "ERROR",
        }
    )
    process.crawl(Shop)
    process.start()


if __name__ == "__main__":
    if coroutine := globals()[PEER]():
        uvloop.run(coroutine)
    with open("out.jsonl", "w") as out:
        out.writelines(json.dumps({"url": u, "fields": f}) + "\n" for u, f in found.items())
