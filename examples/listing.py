"""A row for each product of a listing, following its Next link."""

from tornado_crawl import crawl


def handle(page):
    for product in page.css(".product"):
        yield {"name": product.css(".name").get(), "price": product.css(".price").get()}
    for link in page.css("a.next"):
        yield page.follow(link)


# With depth=0, only the links that the handler follows are fetched.
for record in crawl("http://127.0.0.1:8888/shop/?page=1", handler=handle, depth=0):
    for item in record.items:
        print(item["name"], item["price"])
