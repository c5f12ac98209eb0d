"""The shop once more, built by a script. No other page links to it."""

from tornado_crawl.demo.base import PageHandler, Resource, number_in
from tornado_crawl.demo.products import SHOP_NUMBERS, product


class Shell(PageHandler):
    def get(self) -> None:
        self.render("app.html")


class Script(Resource):
    def get(self) -> None:
        self.send("text/javascript", self.render_string("app.js"))


class Item(PageHandler):
    def get(self, number: str) -> None:
        self.finish(product(number_in(SHOP_NUMBERS, number))._asdict())


ROUTES = [(r"/app/", Shell), (r"/static/app\.js", Script), (r"/api/products/(\d+)", Item)]
