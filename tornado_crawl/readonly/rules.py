"""Weighs all the signs of a link, and the user's word, to decide whether it may be requested."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Notes, Task
from tornado_crawl.readonly import actions, labels, setters

#: A key of `Notes.actions`. It says that the page was searched for strong signs only.
STRONG_ONLY = ""
_MOST_ORDERS = 50_000
#: Besides a strong sign in its address, these keep a link from being asked for even as a guest.
_FIRM = (
    labels.OTHER_METHOD,
    labels.CONFIRMATION,
    actions.LOGOUT,
    actions.THIRD_PARTY,
    setters.SETS,
)


def has_all_signs(notes: Notes) -> bool:
    """Whether a page's markup was judged by the rules for a crawl with credentials."""
    return notes.actions is not None and STRONG_ONLY not in notes.actions


def is_users_own(task: Task) -> bool:
    """Whether the user or a handler asked for `task`. Only they make more than a plain GET."""
    if task.method not in ("GET", "HEAD"):
        return True
    return not task.chain and bool(task.seed or task.by_handler or task.meta or task.headers)


class ReadOnly:
    def __init__(
        self,
        allowed: Sequence[str],
        has_credentials: bool,
        start_urls: Iterable[str],
        asks_as_guest: bool,
    ) -> None:
        self._asks_as_guest = asks_as_guest
        self._allowed = [re.compile(pattern) for pattern in allowed]
        self._has_credentials = has_credentials
        #: The administration areas that the crawl starts in.
        self._areas = set(map(actions.administration_area, start_urls if has_credentials else ()))
        #: URLs that one page's markup has shown to be orders on every page, with the signs.
        self.orders: dict[str, str] = {}

    def remember(self, signs: dict[str, str]) -> None:
        """Take note of the signs in a page's markup."""
        for url, sign in signs.items():
            is_news = sign and url not in self.orders and len(url) <= limits.CACHED_URL_LENGTH
            if is_news and labels.holds_everywhere(sign, url):
                if len(self.orders) >= _MOST_ORDERS:
                    self.orders = dict(islice(self.orders.items(), _MOST_ORDERS // 2, None))
                self.orders[url] = sign

    def allows(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self._allowed)

    def refusal(self, task: Task, marked: str | None, inside: str | None) -> str | None:
        """Return the reason not to request `task`, if there is one.

        `marked` is what its link's markup says. `inside` is the page that led to it, if the crawl
        had the right to be there.
        """
        if marked == actions.A_NAME:
            return None
        if self._has_credentials:
            sign = self._sign(task, marked, inside)
        else:
            sign = actions.strong_sign(task.url) or marked
        if not sign or is_users_own(task) or _is_asked_again(task) or self.allows(task.url):
            return None
        return actions.MAY_CHANGE + sign

    def may_ask_as_guest(self, task: Task, reason: str, marked: str | None = None) -> bool:
        """Whether a link that was refused has weak signs alone, which no guest's crawl heeds."""
        is_firm = reason.removeprefix(actions.MAY_CHANGE) in _FIRM or marked in _FIRM
        is_a_link = task.role == "page" and not task.chain
        return self._asks_as_guest and is_a_link and not (is_firm or actions.strong_sign(task.url))

    def is_sent_without_cookies(self, task: Task) -> bool:
        """A visitor may choose a language, but that must not change the pages that follow."""
        return (
            not self._has_credentials
            and setters.chooses_a_setting(task.url)
            and not (is_users_own(task) or self.allows(task.url))
        )

    def _sign(self, task: Task, marked: str | None, inside: str | None) -> str | None:
        # Images and scripts often have signed addresses, and so does a site's single sign-on.
        is_expected = task.seed or task.role == "asset"
        only_reads = is_expected or marked == actions.ONLY_READS
        if sign := actions.address_sign(task.url, only_reads) or marked:
            return sign
        area = None if is_expected else actions.administration_area(task.url)
        if area is None or area in self._areas:
            return None
        is_inside = inside and actions.administration_area(inside) == area
        return None if is_inside else actions.ADMINISTRATION


def _is_asked_again(task: Task) -> bool:
    """Whether a redirect only respells a request that was made: with https, www or a slash."""
    return any(is_respelling(url, task.url) for url in task.chain)


def is_respelling(url: str, other: str) -> bool:
    return _spelling(url) == _spelling(other)


def _spelling(url: str) -> str:
    path, _, query = url.partition("://")[2].removeprefix("www.").partition("?")
    return f"{path.rstrip('/')}?{query}"
