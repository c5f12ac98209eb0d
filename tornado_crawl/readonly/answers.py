"""What an answer shows of the request that it is for: whether that was an order."""

from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Html, collapse
from tornado_crawl.readonly import identity, shapes, words

BACK = "it redirects back"
FLASH = "it answers with a message that something was done"
PREFERENCE = "it changes a preference"
NO_PAGE = "it answers with no page of its own"
NO_ANSWER = "it fails while the site works"

#: Where frameworks put the message that they show once, after an order.
_MESSAGES = (
    "[class*=flash], [id*=flash], .alert-success, .alert-danger, .notice-success, .ok-message,"
    " .error-message, :is(.messages, #messages, .messagelist) > :is(.success, .error, .alert),"
    " [role=alert]"
)
_MAY_HAVE_A_MESSAGE = regex(rb'flash|alert-success|notice-success|ok-message|"message(?:s|list)')
_REFUSING = regex(r"error|danger|warning|denied")
_LONGEST_MESSAGE = 300
_SHORT_VALUE = regex(r"\s*([^=;\s]+)=([\w-]{1,12})\s*(?:;|$)")


class Messages(Struct, frozen=True):
    """The flash messages of a page."""

    done: frozenset[str] = frozenset()
    refused: frozenset[str] = frozenset()

    @classmethod
    def of(cls, html: Html) -> "Messages":
        done, refused = set[str](), set[str]()
        for element in html.document.select(_MESSAGES):
            if 0 < len(text := collapse(element.text)) <= _LONGEST_MESSAGE:
                (refused if _REFUSING.search(element.html[:200]) else done).add(text)
        return cls(frozenset(done - refused), frozenset(refused))


def may_have_a_message(response: Response) -> bool:
    """Far quicker than to parse it."""
    body = response.body
    return isinstance(body, bytes) and bool(_MAY_HAVE_A_MESSAGE.search(body, 0, limits.MIB))


def leads_back(task: Task, target: str) -> bool:
    """Whether a redirect returns to where a link was, or for a control to what it acts on."""
    there, here = (
        url.partition("#")[0].partition("?")[0].rstrip("/") for url in (target, task.url)
    )
    if there == (task.referrer or "").partition("?")[0].rstrip("/"):
        asked = shapes.pieces_of(task.url).values[-1]  # as in /projects/birds?jump=overview
        return asked not in words.SHOWING and (there != here or len(target) < len(task.url))
    return bool(task.control) and here.startswith(f"{there}/")


class Preferences:
    """The values that a site has given its cookies for a language, a currency and the like."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str], str] = {}

    def are_changed_by(self, task: Task, response: Response) -> bool:
        if response.header("set-cookie") is None:
            return False
        asked, is_changed = shapes.pieces_of(task.url.lower()), False
        for header, line in response.headers():
            pair = header.lower() == "set-cookie" and _SHORT_VALUE.match(line.lower())
            if pair and identity.is_preference(pair[1]):
                before = self._values.get(key := (asked.origin, pair[1]))
                is_changed |= before != pair[2] and bool(before or pair[2] in asked.values)
                self._values[key] = pair[2]
        return is_changed
