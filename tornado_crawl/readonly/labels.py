"""Tells from a link's attributes, words and looks whether it may change a site."""

import re
from functools import lru_cache

from msgspec import Struct

from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import Element
from tornado_crawl.readonly import setters, words
from tornado_crawl.readonly.actions import LOGOUT
from tornado_crawl.readonly.address import Address, is_id

OTHER_METHOD = "it asks for another method than GET"
CONFIRMATION = "it asks for confirmation"
SWITCH = "it is part of a switch"

_LONGEST = 120
_REMEMBERED = 8192
_WRITES = regex(r"post|put|patch|delete", re.I)
_SENDS = regex(r"(?:data-)?(?:hx|ic)-(?:post|put|patch|delete)|data-(?:post|request)$")
_ASKS = regex(r"confirm|are_?\s?you_?\s?sure", re.I)
_LOGS_OUT = regex(r"\W*(?:log|sign)[-\s]?(?:me )?(?:out|off)\b", re.I)
_POINTS = frozenset('"“„«#')
_CROSSES = frozenset("🗑❌✖✕✗✘×")
_TURNS_THE_PAGE = regex(
    r"\W*(?:(?:next|prev|previous|older|newer|more|load more|show more|weiter|nächste|suivante?"
    r"|siguiente|próxima|successiva|volgende|далее|次へ|下一页|다음)(?: \w+)?\W*|page \d+|[›»→>])",
    re.I,
)
#: Verbs of scripts that have no spaces, where a label is one long word.
_UNSPACED = sorted(verb for verb in words.DESTROYING if verb >= "\u0e00")
#: The verbs that are left out also name layouts and widgets: "clear", "dropdown-toggle".
_STYLES = words.VERBS - {"add", "clear", "empty", "flush", "mark", "reset", "toggle", "subscribe"}
_STYLES |= {"logout", "danger", "destructive", "confirm", "bin", "trashcan", "times", "xmark"}
_STYLE_ENDINGS = frozenset({"btn", "button", "icon", "alt", "o", "can", "fill", "line", "outline"})
_STYLE_ENDINGS |= {"png", "gif", "svg", "x", "px", "small", "sm"}


class Link(Struct, gc=False):
    url: str
    text: str
    element: Element


def attribute_sign(name: str, value: str) -> str | None:
    """Judge an attribute, such as Rails's `data-method` or htmx's `hx-delete`. These are strong."""
    if _SENDS.match(name) or (
        name.endswith(("method", "verb")) and _WRITES.fullmatch(value.strip())
    ):
        return OTHER_METHOD
    if "confirm" in name or (name.startswith("on") and _ASKS.search(value)):
        return CONFIRMATION
    return None


def order_in(text: str) -> str | None:
    """Return the verb of a link's text, if the text reads as an order."""
    return _order_in(text) if len(text) <= _LONGEST else None


@lru_cache(_REMEMBERED)
def _order_in(text: str) -> str | None:
    said = words.split(text)
    if not said:
        return next(iter(_CROSSES.intersection(text)), None)
    if "()" in text:  # the name of a function
        return None
    if logs_out(text):
        return LOGOUT
    if setters.is_in_text(text):
        return setters.SETS
    if text.lower() in ("[x]", "(x)"):
        return "x"
    if said[:2] == ["mark", "as"] and len(said) <= 4:
        return "mark"
    return (
        words.order(said)
        or words.order(["".join(said)], words.DESTROYING)  # "Ta bort"
        or _order_about_anything(text, said)
    )


def logs_out(text: str) -> bool:
    return "".join(words.split(text)) in words.LEAVING or bool(_LOGS_OUT.match(text))


def is_bare_order(text: str) -> bool:
    """Whether it could be on a button, as "Delete" could, but not "Delete old runners"."""
    said = words.split(text)
    return len(said) < 2 or bool(words.order(said)) or logs_out(text)


def _order_about_anything(text: str, said: list[str]) -> str | None:
    """Such as "Approve request", "Beitrag löschen" and "Remove “Arctic tern”"."""
    points = _POINTS.intersection(text) or said[1:2] in (["this"], ["my"], ["from"])
    if points and said[0] in words.VERBS - words.EVERYDAY:
        return said[0]
    for word in (said[0], said[-1]):
        most = 4 if word in words.DESTROYING else 3
        if word in words.PLAIN and (points or len(said) <= most) and said[0] != "the":
            return word
    if len(text) <= 12:
        begin, end = said[0], said[-1].removesuffix("する")
        return next((v for v in _UNSPACED if begin.startswith(v) or end.endswith(v)), None)
    return None


def text_sign(text: str, url: str) -> str | None:
    """Judge a link's text, in the light of where it leads.

    >>> text_sign("Beitrag löschen", "https://example.org/x/7")
    '"loschen" in its text'
    """
    verb, address = order_in(text), Address(url)
    if verb == LOGOUT:
        is_title = address.is_document and (address.is_in_manual or not address.is_static)
        return None if is_title else LOGOUT
    if verb is None or address.is_file or _is_about_its_name(text, address):
        return None
    said = words.split(text)
    is_urgent = said[-1:] == ["now"] and verb not in ("watch", "start")  # "Build now"
    if (
        (verb in words.AMBIGUOUS and not (address.has_id or is_urgent))
        or text in ("Mark", "Start")
        or _is_spelled_out(text, address)
    ):
        return None
    return verb if verb == setters.SETS else f'"{verb}" in its text'


def _is_about_its_name(text: str, address: Address) -> bool:
    """A wiki's own "Delete" leads to /wiki/destroy, which only looks like one of its pages."""
    if not address.is_document:
        return False
    name = words.split(address.parts[-1])
    return address.is_static or name == words.split(text) or not words.order(name, words.VERBS)


def _is_spelled_out(text: str, address: Address) -> bool:
    """An article's address repeats its title. Then the address is judged for both."""
    said = words.split(text)
    if not said:
        return False
    if any(words.split(v) == said for n, v in address.params if n.lower() in words.SUBJECTS):
        return True
    is_keyword = text.isupper() and (address.is_in_manual or not address.has_id)
    is_name = len(said) > 1 or said[0] in words.AMBIGUOUS or is_keyword
    return is_name and set(words.split(" ".join(address.parts[-2:]))).issuperset(said)


def order_in_style(names: str) -> str | None:
    """Return the verb among a link's classes or in the name of its icon.

    >>> order_in_style("fa fa-trash-alt"), order_in_style("remove-underline")
    ('trash', None)
    """
    return _order_in_style(names) if len(names) <= 4 * _LONGEST else None


@lru_cache(_REMEMBERED)
def _order_in_style(names: str) -> str | None:
    for name in names.split():
        if name.startswith(("text-", "status-", "tag-", "category-")):
            continue  # these describe what the link leads to
        for word in reversed(words.split(name.rpartition("/")[2])):
            if (verb := words.unglue(word, _STYLES)) in _STYLES:
                return verb
            if not (word in _STYLE_ENDINGS or words.is_object(word)):
                break
    return None


def order_in_script(script: str) -> str | None:
    """Return the verb in the code that a click runs, such as `deleteItem(7)`."""
    called = re.findall(r"(?<![.\w])\w+(?=\()", script[: 4 * _LONGEST])
    return next((w for name in called for w in words.split(name) if w in words.DESTROYING), None)


def style_sign(verb: str, url: str) -> str | None:
    address = Address(url)
    return None if _is_about_its_name("", address) or address.is_file else f'"{verb}" in its markup'


def holds_everywhere(sign: str, url: str) -> bool:
    """Whether a sign in one link's markup still counts where another page links the URL plainly.

    "Cancel" may lead back to an ordinary page, and a link that a script sends with another
    method may have the address of the thing that it deletes.
    """
    if sign == LOGOUT:
        return url.index("/", 8) < len(url) - 1  # the front page stands in where a script logs out
    verb = sign.split('"')[1] if sign.startswith('"') else None
    if (
        sign not in (CONFIRMATION, setters.SETS)
        and verb not in words.DESTROYING
        and verb not in _CROSSES
    ):
        return False
    address = Address(url)
    # /posts/7 names a thing, but /posts/7/x and /x?id=7 may say what to do with it.
    return address.has_id_param or (address.has_id_part and not is_id(address.parts[-1]))


def turns_the_page(text: str) -> bool:
    return len(text) < 30 and bool(_TURNS_THE_PAGE.fullmatch(text))
