"""The members' area of the practice site: a login form, sessions, and the pages behind them."""

import math
import re
import secrets
from typing import Any
from urllib.parse import urlencode

from tornado_crawl.demo.base import COOKIE, PageHandler, number_in
from tornado_crawl.demo.products import MEMBER_NUMBERS, product

USER, PASSWORD = "ada", "lovelace"


class Sessions:
    """Who is logged in, and for how many more requests."""

    def __init__(self, requests: int | None) -> None:
        self._allowance = math.inf if requests is None else requests
        self._left: dict[str, float] = {}

    def open(self) -> str:
        token = secrets.token_hex(16)
        self._left[token] = self._allowance
        return token

    def user(self, token: str) -> str | None:
        return USER if self._left.get(token, 0) > 0 else None

    def spend(self, token: str) -> None:
        self._left[token] -= 1

    def close(self, token: str) -> None:
        self._left.pop(token, None)


class Login(PageHandler):
    def get(self) -> None:
        self.show_form(refused=False)

    def post(self) -> None:
        if (self.get_argument("user", ""), self.get_argument("password", "")) == (USER, PASSWORD):
            self.set_cookie(COOKIE, self.settings["sessions"].open(), httponly=True)
            self.redirect(self.next_page() or "/members/")
        else:
            # Like most real sites, show the form again with status 200.
            self.show_form(refused=True)

    def show_form(self, refused: bool) -> None:
        self.render("login.html", title="Log in", refused=refused, next_page=self.next_page())

    def next_page(self) -> str:
        """Where the visitor was going, if that is on this site. "//host" is another site."""
        path = self.get_argument("next", "")
        return path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else ""


class Logout(PageHandler):
    def get(self) -> None:
        self.settings["sessions"].close(self.get_cookie(COOKIE, ""))
        self.clear_cookie(COOKIE)
        self.redirect("/")


class MembersPage(PageHandler):
    async def prepare(self) -> None:
        await super().prepare()
        if self.current_user:
            self.settings["sessions"].spend(self.get_cookie(COOKIE, ""))
        else:
            self.redirect("/login?" + urlencode({"next": self.request.uri}))


class Lounge(MembersPage):
    def get(self) -> None:
        items = [product(number) for number in MEMBER_NUMBERS[:20]]
        self.render("members.html", title="Members' catalogue", items=items)


class MembersItem(MembersPage):
    def get(self, number: str) -> None:
        item = product(number_in(MEMBER_NUMBERS, number))
        self.render("item.html", title=item.name, item=item)


ROUTES: list[Any] = [
    (r"/login", Login),
    (r"/logout", Logout),
    (r"/members/", Lounge),
    (r"/members/item/(\d+)", MembersItem),
]
