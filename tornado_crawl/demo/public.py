"""The pages of the practice site that need no login, with its deliberate faults."""

from typing import Any

from tornado.web import HTTPError

from tornado_crawl.demo.articles import ARTICLES, FIRST_NUMBER, LANGUAGES, NUMBERS
from tornado_crawl.demo.base import PageHandler, Resource, number_in
from tornado_crawl.demo.products import SHOP_NUMBERS, SHOP_PAGES, product, products_on

LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64">
<circle cx="32" cy="32" r="32" fill="#2f6f62"/>
<path d="M10 27q11-9 22 0t22 0M10 41q11-9 22 0t22 0" fill="none" stroke="#fff" stroke-width="4"/>
</svg>
"""


class Home(PageHandler):
    def get(self) -> None:
        self.render("home.html", title="The Slow River Almanac", languages=LANGUAGES)


class About(PageHandler):
    def get(self) -> None:
        self.render("about.html", title="About the almanac")


class Contents(PageHandler):
    def get(self, code: str) -> None:
        articles = [article for article in ARTICLES if article.language.code == code]
        if not articles:
            raise HTTPError(404)
        self.render("contents.html", title=articles[0].language.name, articles=articles)


class ArticlePage(PageHandler):
    def get(self, number: str) -> None:
        article = ARTICLES[number_in(NUMBERS, number) - FIRST_NUMBER]
        language = article.language
        html = self.render_string("article.html", title=article.title, article=article).decode()
        charset = f"; charset={language.encoding}" if language.declared_in == "header" else ""
        self.send("text/html" + charset, html.encode(language.encoding, "xmlcharrefreplace"))


class Shop(PageHandler):
    def get(self) -> None:
        page = number_in(SHOP_PAGES, self.get_argument("page", "1"))
        title = f"Shop, page {page}"
        self.render("shop.html", title=title, items=products_on(page), page=page, pages=SHOP_PAGES)


class ShopItem(PageHandler):
    def get(self, number: str) -> None:
        item = product(number_in(SHOP_NUMBERS, number))
        self.render("item.html", title=item.name, item=item)


class Api(PageHandler):
    def get(self) -> None:
        page = number_in(SHOP_PAGES, self.get_argument("page", "1"))
        following = f"/api/products?page={page + 1}" if page + 1 in SHOP_PAGES else None
        items = [item._asdict() for item in products_on(page)]
        self.finish({"page": page, "products": items, "next": following})


class Moved(PageHandler):
    def get(self) -> None:
        self.redirect("/about", permanent=True)


class Flaky(PageHandler):
    """Fails the first request of the server's life, so that a crawler must retry."""

    def get(self) -> None:
        if not self.settings.get("flaky_has_failed"):
            self.settings["flaky_has_failed"] = True
            raise HTTPError(503)
        self.render("note.html", title="River level", text="The gauge is awake now: 1.2 metres.")


class Private(PageHandler):
    def get(self) -> None:
        self.render(
            "note.html", title="Nesting sites", text="robots.txt asks crawlers to keep out."
        )


class Robots(PageHandler):
    latency_setting = "robots_latency"

    def get(self) -> None:
        sitemap = f"Sitemap: http://{self.request.host}/sitemap.xml\n"
        self.send("text/plain; charset=UTF-8", "User-agent: *\nDisallow: /private/\n\n" + sitemap)


class Sitemap(Resource):
    def get(self) -> None:
        paths = ["/", "/about", *(article.path for article in ARTICLES)]
        self.send("application/xml", self.render_string("sitemap.html", paths=paths))


class StyleSheet(Resource):
    def get(self) -> None:
        self.send("text/css", self.render_string("style.css"))


class Logo(Resource):
    def get(self) -> None:
        self.send("image/svg+xml", LOGO)


class Photo(Resource):
    def get(self, number: str) -> None:
        self.send("image/svg+xml", LOGO.replace("#2f6f62", f"hsl({int(number) % 360} 40% 40%)"))


ROUTES: list[Any] = [
    (r"/", Home),
    (r"/about", About),
    (r"/contents/([\w-]+)", Contents),
    (r"/article/(\d+)\.htm", ArticlePage),
    (r"/shop/", Shop),
    (r"/shop/item/(\d+)", ShopItem),
    (r"/api/products", Api),
    (r"/old-about", Moved),
    (r"/flaky", Flaky),
    (r"/private/nests", Private),
    (r"/robots\.txt", Robots),
    (r"/sitemap\.xml", Sitemap),
    (r"/static/style\.css", StyleSheet),
    (r"/static/logo\.svg", Logo),
    (r"/static/item/(\d{1,6})\.svg", Photo),
]
