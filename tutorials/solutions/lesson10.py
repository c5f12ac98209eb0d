"""Solutions to lesson 10, A polite crawler."""

from greenlet_sched import now, sleep
from tornado_crawl import Crawler


def paced_fetch(site, pace, url, delay):
    turn = max(now(), pace["next"])
    pace["next"] = turn + delay
    yield sleep(turn - now())
    yield site.fetch(url)


def retry_delay(status, attempt, retry_after):
    if status not in (429, 500, 502, 503, 504) or attempt >= 3:
        return None
    return max(2**attempt, retry_after or 0)


async def members_prices(site):
    form = {"user": "ada", "password": "lovelace"}
    urls = site + "members/item/[1-3]"
    crawler = Crawler(urls, login=site + "login", form=form, field={"price": ".price"})
    prices = [record.fields.get("price") for record in await crawler.run()]
    return sorted(float(price.removeprefix("€")) for price in prices if price)
