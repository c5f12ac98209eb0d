"""The Scrapy spider for a listing with detail pages, with the settings of `scrapy_crawl.py`.

Its item loader converts with `int`, `float` and `strptime`, which fit only this site and are much
quicker than price-parser and dateparser.
"""

import sys
from collections.abc import Iterator
from datetime import datetime

from itemloaders.processors import MapCompose, TakeFirst
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.loader import ItemLoader
from scrapy_crawl import SETTINGS


class Product(ItemLoader):
    default_item_class = dict
    default_input_processor = MapCompose(str.strip)
    default_output_processor = TakeFirst()
    reviews_in = stock_in = MapCompose(int)
    price_in = MapCompose(lambda text: float(text.strip("$ ").replace(",", "")))
    added_in = MapCompose(lambda text: datetime.strptime(text, "%d %B %Y").date().isoformat())


class Listing(Spider):
    name = "listing"

    def parse(self, response: Response) -> Iterator[Request]:
        if following := response.css("a.next::attr(href)").get():
            yield response.follow(following, dont_filter=True)
        for product in response.css(".product"):
            loader = Product(selector=product)
            loader.add_css("name", ".name::text")
            loader.add_css("reviews", ".reviews::text", re=r"\d+")
            link, row = product.css("a::attr(href)").get(), {"row": loader.load_item()}
            # The filter would drop a row that shares its page, and it takes time.
            yield response.follow(link, self.parse_detail, cb_kwargs=row, dont_filter=True)

    def parse_detail(self, response: Response, row: dict[str, object]) -> Iterator[object]:
        loader = Product(selector=response.selector)
        loader.add_css("code", "#code::text")
        loader.add_css("price", ".cost::text")
        loader.add_css("stock", ".stock::text", re=r"(\d+) available")
        loader.add_css("added", ".added::text")
        yield row | loader.load_item()


if __name__ == "__main__":
    process = AsyncCrawlerProcess({**SETTINGS, "FEEDS": {"out.csv": {"format": "csv"}}})
    process.crawl(Listing, start_urls=sys.argv[1:])
    process.start()
