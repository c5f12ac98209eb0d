"""Scrapy, tuned for speed: 100 requests at once on uvloop, with no robots.txt, cookies or log."""

import argparse
from collections.abc import AsyncIterator, Iterator
from urllib.parse import urljoin, urlsplit

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response

SETTINGS = {
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "CONCURRENT_REQUESTS": 100,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 100,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "METAREFRESH_ENABLED": False,  # it would follow a page's refresh off loopback
    "ROBOTSTXT_OBEY": False,
    "TELNETCONSOLE_ENABLED": False,
}
REDIS_SETTINGS = {
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "SCHEDULER_IDLE_BEFORE_CLOSE": 0,
}


class Links(Spider):
    """XPath and a set of its own, which are much faster than LinkExtractor and the dupe filter."""

    name = "links"

    def __init__(self, urls: list[str], shared: bool) -> None:
        super().__init__(start_urls=urls)
        self.seen = set(urls)
        self.shared = shared  # among nodes, only Redis knows what was seen

    def parse(self, response: Response) -> Iterator[object]:
        if not isinstance(response, HtmlResponse):
            return
        url, root = response.url, response.selector.root
        title = " ".join(root.xpath("string(//title)").split())
        yield {"url": url, "status": response.status, "title": title}
        origin = "{}://{}/".format(*urlsplit(url))
        hrefs = root.xpath("//a/@href", smart_strings=False)
        for href in {href.partition("#")[0] for href in hrefs}:
            link = urljoin(url, href.strip())
            if link not in self.seen and link.startswith(origin):
                self.seen.add(link)
                yield Request(link, dont_filter=not self.shared)


class Fields(Spider):
    name = "fields"

    def __init__(self, pattern: str, count: int, fields: list[str]) -> None:
        super().__init__()
        self.urls = map(pattern.format, range(count))
        self.selectors = dict(field.split("=", 1) for field in fields)

    async def start(self) -> AsyncIterator[Request]:
        for url in self.urls:
            yield Request(url, dont_filter=True)

    def parse(self, response: Response) -> Iterator[object]:
        row = {"url": response.url}
        for name, selector in self.selectors.items():
            value = response.css(selector).get()
            row[name] = response.urljoin(value) if selector.endswith("(src)") else value
        yield row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--redis")
    parser.add_argument("--field", action="append")
    parser.add_argument("--count", type=int, help="with --field, numbers to put in the URL's {}")
    options = parser.parse_args()
    feed = {"out.csv": {"format": "csv"}} if options.field else {"out.jsonl": {"format": "jsonl"}}
    redis = {**REDIS_SETTINGS, "REDIS_URL": options.redis} if options.redis else {}
    process = AsyncCrawlerProcess({**SETTINGS, **redis, "FEEDS": feed})
    if options.field:
        process.crawl(Fields, options.urls[0], options.count, options.field)
    else:
        process.crawl(Links, options.urls, shared=bool(options.redis))
    process.start()
