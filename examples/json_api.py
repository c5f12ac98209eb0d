"""Every product of a paged JSON API, into a CSV."""

from tornado_crawl import crawl


def handle(page):
    answer = page.json()
    yield from answer["products"]
    if answer["next"]:
        yield page.follow(answer["next"])


crawl("http://127.0.0.1:8888/api/products?page=1", handler=handle, output="products.csv")
