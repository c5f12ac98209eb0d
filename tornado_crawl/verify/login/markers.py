"""What tells a member's view of a page from a guest's. It does no I/O."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tornado_crawl.auth.login_page import LOGOUT_LINK, LoginPage, leads_to
from tornado_crawl.extract.fields import checked_selector
from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.html import Html, is_html

SERVED = "served"
_BETWEEN_PIECES = re.compile(rb"[<>,\n]")
_WORD_WITH_A_DIGIT = re.compile(rb"(?<![\w+/-])[A-Za-z_+/-]*\d[\w+/-]*")
_MOST_VARYING = 4096
_TITLE = re.compile(rb"<title[^>]*>([^<]*)", re.I)
_LINK = re.compile(rb"(?:href|action)=", re.I)


class View(NamedTuple):
    """An answer, as far as it can differ by who asks."""

    #: SERVED, or how the page was refused.
    kind: str
    #: Its tags and its runs of text.
    pieces: frozenset[bytes] = frozenset()
    offers_logout: bool = False
    title: bytes = b""

    @classmethod
    def of(cls, task: Task, response: Response, login_page: LoginPage) -> "View":
        if target := leads_to(task, response):
            return cls(f"leads to {target.partition('?')[0]}")
        if login_page.shows_form(task.url, response):
            return cls("shows the login form")
        if response.status != 200:
            return cls(f"HTTP {response.status}")
        body = (response.body or b"")[: limits.MIB]
        pieces = frozenset(map(bytes.strip, _BETWEEN_PIECES.split(body)))
        title = _TITLE.search(body)
        return cls(
            SERVED, pieces, bool(LOGOUT_LINK.search(body)), _form(title[1]) if title else b""
        )


class Varying:
    """The pieces that differ between any two loads of a page: a clock, a token, an advert."""

    def __init__(self) -> None:
        self._forms: set[bytes] = set()

    def learn(self, loads: Sequence[View]) -> None:
        if len(self._forms) < _MOST_VARYING and all(view.kind == SERVED for view in loads):
            self._forms.update(map(_form, _in_any(loads) - _in_all(loads)))

    def only_in(self, view: View, other: View) -> set[bytes]:
        """Return the pieces that one view has and the other lacks, other than by chance."""
        return {piece for piece in view.pieces - other.pieces if _form(piece) not in self._forms}

    def explains(self, view: View, other: View) -> bool:
        """Whether two views differ in nothing else."""
        return view.kind == other.kind and not (
            self.only_in(view, other) or self.only_in(other, view)
        )


class Mark:
    """What `--logged-in` says that only a member's pages have."""

    def __init__(self, selector: str) -> None:
        self._selector = checked_selector("--logged-in", selector)

    def is_on(self, task: Task, response: Response) -> bool:
        if not (response.body and is_html(response)):
            return False
        html = Html(task.url, response)
        return bool(self._selector.find(html.document, html.absolute))


class LoginMarker:
    """How one page differs for members and guests, leaving out what differs between any loads."""

    def __init__(
        self, task: Task, members: Sequence[View], guests: Sequence[View], is_sure: bool = False
    ) -> None:
        self.task = task
        self.guests_view = guests[0]
        self._guests_kind = guests[0].kind
        self._titles = {view.title for view in members}
        self._guests_page = _in_all(guests)
        self._members_only = _in_all(members) - _in_any(guests)
        self._guests_only = self._guests_page - _in_any(members)
        self._has_logout = all(view.offers_logout for view in members) and not any(
            view.offers_logout for view in guests
        )
        is_steady = all(view.kind == SERVED for view in members) and all(
            view.kind == self._guests_kind for view in guests
        )
        #: Guests are refused, or lack the link to log out. Any cookie might cause a lesser one.
        self.is_sure = is_steady and (is_sure or self._guests_kind != SERVED or self._has_logout)
        #: No wall can cause this: guests get the same page, but for the link to log out.
        self.is_plainly_a_login = self._has_logout and _has_most(guests[0], members[0].pieces)
        self._exists = is_steady and bool(self.is_sure or self._members_only or self._guests_only)

    def __bool__(self) -> bool:
        return self._exists

    def is_members(self, view: View) -> bool:
        if view.kind != SERVED or (self._has_logout and not view.offers_logout):
            return False
        if self._has_logout:
            return True
        # If guests get no page, the site's theme is all for members, and a wall may wear it too.
        if (
            self._guests_kind != SERVED
            and len(self._titles) == 1
            and view.title not in self._titles
        ):
            return False
        if not self._members_only:
            return not _has_most(view, self._guests_only)
        # Other cookies, such as a choice of language, may account for most of the difference.
        has_links_of_a_guest = any(map(_LINK.search, self._members_only - view.pieces)) and any(
            map(_LINK.search, self._guests_only & view.pieces)
        )
        return _has_most(view, self._members_only) and not has_links_of_a_guest

    def is_half_guests(self, view: View) -> bool:
        """A site may go on greeting a visitor whose login has ended, above a guest's prices."""
        pieces = view.pieces
        return bool(self._members_only & pieces and self._members_only - pieces) and _has_most(
            view, self._guests_only
        )

    def is_guests(self, view: View) -> bool:
        """An answer may be neither a member's nor a guest's, but a wall."""
        if view.kind != self._guests_kind:
            return False
        return view.kind != SERVED or _has_most(view, self._guests_page)

    def has_sign(self, view: View) -> bool:
        """Whether a view of any page looks like a member's. A greeting may outlast the login."""
        if view.kind != SERVED or self._has_logout:
            return view.offers_logout
        return self._guests_kind != SERVED or _has_most(view, self._members_only)

    def tells_apart(self, view: View, guests: View) -> bool:
        """Whether a view of another page must be a member's, given how guests see that page."""
        if view.kind != SERVED or guests.kind not in (SERVED, self._guests_kind):
            return False
        if guests.kind != SERVED:
            return True
        if self._has_logout:
            return view.offers_logout > guests.offers_logout
        # One piece proves nothing: a timing or an advert may have fallen to members by chance.
        guests_forms = set(map(_form, guests.pieces))
        signs = frozenset(each for each in self._members_only if _form(each) not in guests_forms)
        return _has_most(view, signs)


def _form(piece: bytes) -> bytes:
    return _WORD_WITH_A_DIGIT.sub(b"0", piece[:200])


def _in_all(views: Sequence[View]) -> frozenset[bytes]:
    return frozenset.intersection(*(view.pieces for view in views))


def _in_any(views: Sequence[View]) -> frozenset[bytes]:
    return frozenset.union(*(view.pieces for view in views))


def _has_most(view: View, pieces: frozenset[bytes]) -> bool:
    return 2 * len(pieces & view.pieces) > len(pieces)
