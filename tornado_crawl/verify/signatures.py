"""An answer's signature: enough to tell one page from the same wall again and again."""

import re
from urllib.parse import quote, unquote
from zlib import crc32

from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.model.notices import NOTICE_WORDS
from tornado_crawl.model.patterns import regex
from tornado_crawl.urls import redirects

_TITLE = regex(rb"<title[^>]*>\s*([^<]{1,200})", re.I)
#: A wall's title may have the number of the incident, or the time.
_TOKEN = regex(rb"[0-9a-f-]{12,}|\d\d:\d\d:\d\d")
_CACHE_HEADERS = ("x-cache", "cf-cache-status", "x-cache-status", "cache-status", "x-proxy-cache")
_FIRST_BYTES = 64 * limits.KIB
#: What firewalls answer with, besides those that are retried anyway. 202 and 405 are Amazon's.
REFUSALS = frozenset({202, 401, 402, 403, 405, 406, 418, 451})
_WALL_WORDS = regex(
    f"{NOTICE_WORDS}|challenge|blocked|robot|verif|ddos|interruption|offline".encode()
)
#: The whole titles of the common challenges, which no page of a site's own has.
_CHALLENGE = regex(
    rb"(?:just a moment|one moment, please|attention required! \| cloudflare|ddos-guard"
    rb"|checking your browser.*|pardon our interruption|human verification|client challenge"
    rb"|vercel security checkpoint|making sure you.{1,6}re not a bot|robot challenge screen)\W*",
    re.I,
)
_DOCUMENT = regex(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|title)\b", re.I)
_LINKS_OF_A_REAL_PAGE = 5


class Signature(Struct, frozen=True, gc=False):
    status: int
    #: A page's title, a redirect's target, or a checksum of how a file begins.
    label: bytes
    size: int

    @property
    def kind(self) -> tuple[int, bytes]:
        return self.status, self.label

    def digest(self) -> str:
        """Name its kind in a few characters."""
        return f"{self.status}-{crc32(self.label):x}"

    def is_like(self, other: "Signature") -> bool:
        """A wall often holds the time, a token or the path, so its size varies a little."""
        return (
            self.label == other.label
            and self.status == other.status
            and abs(self.size - other.size) <= 32 + self.size // 20
        )

    def __str__(self) -> str:
        return f"{self.status} {self.size} {self.label.decode('latin-1')}"

    @classmethod
    def parse(cls, text: str) -> "Signature":
        """The reverse of `str`. No answer is like the signature of an empty text."""
        status, size, label = (text or "0 0 ").split(" ", 2)
        return cls(int(status), label.encode("latin-1"), int(size))

    def in_words(self) -> str:
        label = self.label.decode(errors="replace").strip()
        if self.status in redirects.STATUSES:
            return f"a redirect to {label}"
        if self.status == 200:
            return "the same answer" if label.startswith("\0") else f'the page "{label}"'
        return f"HTTP {self.status}" if self.status else "nothing"


def signature_of(task: Task, response: Response) -> Signature:
    status, body = response.status or 0, response.body
    if status in redirects.STATUSES and (target := redirects.target_of(task, response)):
        return Signature(status, target.url.partition("?")[0].encode(), 0)
    if status >= 300 and status != 304:
        return Signature(status, b"", 0)
    if status == 304 or not isinstance(body, bytes):  # not here, or far too large for a wall
        return Signature(status, task.url.encode(), 0)
    if title := _TITLE.search(body, 0, _FIRST_BYTES):
        label = _TOKEN.sub(b"...", title[1])
        if b"/" in label or b"%2F" in label:
            return _without_address(task.url, Signature(status, label, len(body)))
        return Signature(status, label, len(body))
    return Signature(status, b"\0%x" % crc32(body[:4096].translate(None, b"0123456789")), len(body))


def _without_address(url: str, signature: Signature) -> Signature:
    """A wall may name in its title the page that it stands in for."""
    label, path = signature.label, url[url.index("/", 8) :]
    for address in (url, path, path.partition("?")[0], path[1:].partition("?")[0]):
        escaped, quoted = address.replace("&", "&amp;"), quote(address, safe="")
        for spelling in (address, escaped, quoted, unquote(address)):
            label = label.replace(spelling.encode(), b"")
    label = label.replace(b"/", b"")
    if not label:  # a page that has no better name
        return signature
    return Signature(signature.status, label, signature.size - len(signature.label) + len(label))


def is_served(response: Response) -> bool:
    status = response.status or 0
    return (200 <= status < 300 and status != 202) or status == 304


def is_a_document(response: Response) -> bool:
    """Whether it is a whole page of HTML. Its type cannot tell: PHP gives that to scripts too."""
    return isinstance(response.body, bytes) and bool(_DOCUMENT.match(response.body))


def is_from_a_cache(response: Response) -> bool:
    said = " ".join(response.header(name) or "" for name in _CACHE_HEADERS).lower()
    return "hit" in said or "stale" in said or response.header("age") not in (None, "", "0")


def sounds_like_a_wall(signature: Signature) -> bool:
    if signature.status != 200:
        return signature.status in REFUSALS
    return len(signature.label) < 80 and bool(_WALL_WORDS.search(signature.label.lower()))


def may_be_a_view(url: str, signature: Signature, of: str) -> bool:
    """A session may keep the last filter of a list, so that the list comes to look like a view."""
    is_a_page = signature.status == 200 and not sounds_like_a_wall(signature)
    return is_a_page and url.startswith(f"{of.partition('?')[0]}?")


def is_challenge(response: Response, signature: Signature) -> bool:
    """Whether a bare answer that claims success is unmistakably a test for robots."""
    if not is_served(response) and response.status != 202:
        return False
    return bool(_CHALLENGE.fullmatch(signature.label) or response.header("cf-mitigated"))


def is_bare(task: Task, response: Response) -> bool:
    """Whether an answer has too little in it to be sure that it is no wall, if it comes alone."""
    status, body = response.status or 0, response.body
    if status >= 300:
        # A redirect that only adds a slash, a language or https is plainly about this page.
        target = redirects.target_of(task, response)
        path = task.url[task.url.index("/", 8) :].partition("?")[0].rstrip("/")
        return status != 304 and not (target and path in target.url.partition("?")[0])
    if not isinstance(body, bytes) or len(body) >= _FIRST_BYTES:
        return False
    # From the end, since a page's head has no links and its foot many.
    return len(body.rsplit(b"<a ", _LINKS_OF_A_REAL_PAGE)) <= _LINKS_OF_A_REAL_PAGE
