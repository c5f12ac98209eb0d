"""Knows a login page when it sees one, and an answer that leads there. It does no I/O."""

import re
from urllib.parse import unquote

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.forms import forms_of
from tornado_crawl.parsing.html import is_html, refresh_target
from tornado_crawl.urls import redirects

_LOGIN_URL = re.compile(
    r"[/=:_.](?:(?:user|wp-)?(?:log|sign)[-_]?(?:in|on)|authorize|sso)(?:\.\w+)?/?(?:[?&;]|$)", re.I
)
_PASSWORD_BOX = re.compile(rb"""type\s*=\s*["']?password""", re.I)
_REFRESH = re.compile(rb"""<meta[^>]+refresh[^>]+content\s*=\s*(?:"([^"]*)|'([^']*))""", re.I)
_LOGIN_LINK = re.compile(
    rb"""(?:href|action)=["']?[^"'<>\s]{0,200}?(?:log|sign)[-_]?[io]n\b""", re.I
)
LOGOUT_LINK = re.compile(
    rb"""(?:href|action)=["']?[^"'<>\s]{0,200}?(?:log|sign)[-_]?o(?:ut|ff)""", re.I
)


class LoginPage:
    """Knows how login pages usually look, and learns how this site's does."""

    def __init__(self, given: set[str]) -> None:
        self._names = given
        #: Addresses that serve nothing but the form, unlike "/" or "/index.php?page=login".
        self._own_paths: set[str] = set()

    def learn(self, page: str, landing: str) -> None:
        """Take note of a login that worked: where its form was, and where it ended."""
        is_home = page.index("/", 8) == len(page) - 1
        if not ("?" in page or is_home or page == without_query(landing)):
            self._own_paths.add(page)

    def is_at(self, url: str) -> bool:
        is_named_so = _LOGIN_URL.search(url, url.index("/", 8))
        return bool(is_named_so) or without_query(url) in self._own_paths

    def shows_form(self, url: str, response: Response) -> bool:
        body = (response.body or b"")[: limits.MIB] if is_html(response) else b""
        if not body or b"password" not in body.lower() or not _PASSWORD_BOX.search(body):
            return False
        # A member's page may ask for the password too, to confirm a change.
        is_members = LOGOUT_LINK.search(body)
        return any(
            len(form.passwords) == 1
            and self._names <= form.names
            and (not is_members or self.is_at(form.action))
            for form in forms_of(url, response)
        )

    def asks(self, task: Task, response: Response) -> bool:
        """Whether an answer asks for a login in so many words."""
        url, target = task.url, leads_to(task, response)
        if target is None:
            return response.status == 401 or self.shows_form(url, response)
        # As in /anmelden?weiter=/item/7
        path = unquote(without_query(url[url.index("/", 8) :]))
        leads_back = len(path) > 1 and path in unquote(target.partition("?")[2])
        is_same_page = without_query(target) == without_query(url)
        return not self.is_at(url) and (self.is_at(target) or (leads_back and not is_same_page))


def offers_a_login(response: Response) -> bool | None:
    """True if a page has a link to log in, False if it has one to log out, and else None."""
    body = (response.body or b"")[: limits.MIB] if is_html(response) else b""
    if LOGOUT_LINK.search(body):
        return False
    return True if _LOGIN_LINK.search(body) else None


def leads_to(task: Task, response: Response) -> str | None:
    """Return where an answer sends a browser on to, by a redirect or a refresh."""
    if target := redirects.target_of(task, response):
        return target.url
    meta = _REFRESH.search((response.body or b"")[: 8 * limits.KIB])
    directive = (meta[1] or meta[2] or b"").decode("latin-1") if meta else ""
    for href in refresh_target(response.header("refresh") or directive):
        if (url := urls.normalise(href, task.url)) != task.url:
            return url
    return None


def without_query(url: str) -> str:
    return url.partition("?")[0]
