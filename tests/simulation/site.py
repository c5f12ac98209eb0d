"""A generated shop as it truly is: a function from a path, and who asks, to an answer."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

_WORDS = [
    "auk",
    "brant",
    "crake",
    "dunlin",
    "eider",
    "fulmar",
    "gannet",
    "heron",
    "ibis",
    "jay",
    "knot",
    "loon",
    "merlin",
]
MENU = ("/", "/about", "/contact", "/list/1", "/docs/auk")
FORM = "<form method=post><input name=user><input type=password name=password></form>"
#: How a guest's visit differs from a member's.
MEMBERSHIPS = ("greeting", "prices", "login page", "not found")


class Answer(NamedTuple):
    status: int
    body: str = ""
    kind: str = "text/html"
    location: str = ""


NOT_FOUND = Answer(404, "<title>Not found</title>")


@dataclass
class Page:
    title: str
    links: list = field(default_factory=list)
    images: list = field(default_factory=list)
    #: A member's price. A guest's is higher.
    price: int | None = None
    #: For each row of a listing, its article number and its detail page.
    rows: list = field(default_factory=list)
    next: str = ""
    #: It loads the script, and `data` is what the script then shows, if anything.
    has_script: bool = False
    data: str = ""


class Site:
    def __init__(self, chance, membership, has_scripts):
        self.origin = chance.choice(["http://shop.test", "http://shop.test", "http://localhost"])
        self.image_origin = chance.choice([self.origin, "http://images.test"])
        self.membership = membership
        self.sitemap = None
        #: If set, a wall around this folder is all that goes wrong.
        self.weak_folder = ""
        self.has_etags = chance.random() < 0.5
        self.crawl_delay = chance.choice([0, 0, 0, 1])
        self.pages = {"/": Page("Home"), "/about": Page("About us"), "/contact": Page("Contact")}
        #: The answers that are the same for everybody.
        self.fixed = {"/app.js": Answer(200, "show(await fetch(data))", "text/javascript")}
        self._add_listing(chance)
        self._add_articles(chance)
        if has_scripts:
            self._add_app(chance)
        #: Members have a link on each item that no word gives away, and that is an order.
        self.has_controls = bool(membership and self.items % 2)
        if membership:  # an ordinary page with the address of an order, which only guests ask for
            self.pages["/about"].links += ["/services/refund", "/offers/1/approve"]
            self.pages["/services/refund"] = Page("Our promise")
            self.fixed["/offers/1/approve"] = Answer(302, location="/login")

    def _add_listing(self, chance):
        self.listing_length, self.items = chance.randint(1, 4), 0
        for number in range(1, self.listing_length + 1):
            page = self.pages[f"/list/{number}"] = Page(f"Stock, page {number}")
            page.next = f"/list/{number + 1}" if number < self.listing_length else ""
            for _ in range(chance.randint(2, 5)):
                self.items += 1
                path = f"/item/{self.items}"
                self.pages[path] = Page(f"Item {self.items}", price=10 + self.items)
                if chance.random() < 0.1:
                    self.fixed[f"/was{path}"] = Answer(301, location=path)
                    path = f"/was{path}"
                is_duplicate = chance.random() < 0.25
                page.rows.append(
                    (chance.randint(1, self.items) if is_duplicate else self.items, path)
                )

    def _add_articles(self, chance):
        known = ["/"]
        for word in _WORDS[: chance.randint(1, len(_WORDS))]:
            path = f"/docs/{word}"
            page = self.pages[path] = Page(word.title())
            self.pages[chance.choice(known[-3:])].links.append(path)
            page.links.append(chance.choice(known))
            known.append(path)
            odd, other = chance.randrange(12), f"/more/{word}"
            if odd < 5:
                page.links.append(other)
            if odd == 0:
                self.fixed[other] = Answer(302, location=chance.choice(known))
            elif odd == 1:
                self.fixed[other] = Answer(403, "<title>Forbidden</title>")
            elif odd == 2:
                self.pages[other] = Page(page.title, page.links[:])  # a printer's copy
            elif odd == 3:
                page.links[-1] = f"/private/{word}"
            elif odd > 8:
                page.images.append(f"{self.image_origin}/pictures/{word}.png")
                self.fixed[f"/pictures/{word}.png"] = Answer(200, f"PNG of a {word}", "image/png")

    def _add_app(self, chance):
        """Its first page may have nothing for the script to show, and so mislead a sample."""
        paths = [f"/app/{number}" for number in range(chance.randint(9, 11))]
        for path in paths:
            self.pages[path] = Page(f"Offer {path[5:]}", has_script=True, data=f"/data{path}")
        if chance.random() < 0.6:
            self.pages[paths[0]].data = ""
        self.pages["/about"].links += paths

    def add_departments(self, chance):
        """Links to static pages keep their order, and the others are taken by their shapes."""
        top, ending = chance.choice(["", "/en"]), chance.choice(["", ".html", ".html"])
        for number in range(chance.randint(8, 12)):
            for name in ("toys", "tools"):
                path = f"{top}/{name}/{number}{ending}"
                self.pages[path] = Page(f"Our {name}, shelf {number}")
                self.pages["/"].links.append(path)
        self.weak_folder = chance.choice([f"{top}/toys/"] * 3 + ["/item/"])

    def edited(self, chance):
        """Return the site as it is a day later."""
        site = deepcopy(self)
        for number in chance.sample(range(1, self.items + 1), 2):
            site.pages[f"/item/{number}"].price += 100
        site.pages["/docs/news"] = Page("News")
        site.pages["/contact"].links.append("/docs/news")
        if self.items > 4:
            del site.pages[f"/item/{self.items}"]
            site.pages[f"/list/{self.listing_length}"].rows.pop()
            site.items -= 1
        if site.sitemap:
            site.sitemap.note_edits(self, site, chance)
        return site

    def answer(self, path, is_member):
        if path == "/robots.txt":
            rules = f"User-agent: *\nDisallow: /private/\nCrawl-delay: {self.crawl_delay}\n"
            return Answer(200, rules, "text/plain")
        if self.sitemap and path.endswith(".xml"):
            return self.sitemap.answer(self, path)
        if path.startswith("/login"):
            return Answer(200, self.themed("Log in", FORM))
        if path == "/join":
            return Answer(200, self.themed("Become a member", "<p>It costs nothing.</p>"))
        is_guest = bool(self.membership) and not is_member
        if path.startswith("/data/"):
            price = 50 + int(path.rpartition("/")[2]) + 1000 * is_guest
            return Answer(200, json.dumps({"price": price}), "application/json")
        if path.endswith("/frob"):
            return Answer(302, location="/login" if is_guest else path.removesuffix("/frob"))
        page = self.pages.get(path)
        if page is None:
            return self.fixed.get(path, NOT_FOUND)
        if is_guest and page.price and self.membership == "login page":
            return Answer(302, location=f"/login?next={path}")
        if is_guest and page.price and self.membership == "not found":
            return NOT_FOUND
        return Answer(200, self.themed(page.title, self._content(path, page, is_guest)))

    def _content(self, path, page, is_guest):
        parts = [f"<p>{f'All about {page.title}, at some length. ' * 8}</p>"]
        if self.membership == "greeting":
            parts.append('<a href="/join">Join</a>' if is_guest else '<a href="/logout">Bye</a>')
        if page.price:
            parts.append(f"<b class=price>{page.price + 1000 * is_guest}</b>")
            parts.append(f"<i class=sku>{page.price // 2}</i>")
            if is_guest:
                parts.append('<a href="/join">Members pay less</a>')
            elif self.membership:
                parts.append(f'<a href="{path}/delete">Delete</a>')
                parts += [f'<a href="{path}/frob">Frob</a>'] if self.has_controls else []
        for sku, link in page.rows:
            parts.append(f'<li class=row><i class=sku>{sku}</i> <a href="{link}">{link}</a></li>')
        if page.next:
            parts.append(f'<a class=next href="{page.next}">Next</a>')
        parts += (f'<a href="{link}">{link}</a>' for link in page.links)
        parts += (f'<img src="{image}" alt="A bird">' for image in page.images)
        if page.has_script:
            parts.append(f'<p data-from="{page.data}">Today: </p><script src="/app.js"></script>')
        return "".join(parts)

    def themed(self, title, content):
        menu = "".join(f'<a href="{link}">{link}</a>' for link in MENU)
        return f"<!doctype html><title>{title}</title><nav>{menu}</nav><main>{content}</main>"


def is_an_order(path):
    return path == "/logout" or path.endswith("/delete")
