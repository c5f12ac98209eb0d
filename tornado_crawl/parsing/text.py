"""The text that a reader would see in an element, on one line."""

import re

from turbohtml import Comment, Element, Node, Text

from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import collapse

_NEVER_SHOWN = frozenset({"script", "style", "template", "noscript", "annotation", "desc", "rp"})
#: These part the words around them.
_BREAKS = frozenset({
    *("br", "hr", "p", "div", "li", "td", "th", "dt", "dd", "pre", "blockquote", "option"),
    *("section", "article", "header", "footer", "aside", "nav", "address", "figcaption"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "summary", "caption", "ul", "ol", "table"),
})  # fmt: skip
_STRUCK_OUT = ("del", "s", "strike")

_HIDING_STYLE = regex(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
#: Bootstrap's and Tailwind's classes, as they work on a wide screen.
_HIDING_CLASS = regex(r"(?<!\S)(?:d-(?:sm-|md-|lg-|xl-)?none|(?:sm:|md:|lg:|xl:)?hidden)(?!\S)")
_SHOWING_CLASS = regex(
    r"(?<!\S)(?:d-(?:sm|md|lg|xl)-|(?:sm|md|lg|xl):)(?:block|inline|flex|grid|table|contents)"
)
_SPOKEN_CLASS = regex(
    r"(?<!not-)(?<![a-z])sr-?only|visually-?_?hidden|screen-?_?reader"
    r"|(?:off-?screen|(?<!\S)clipped)(?!\S)",
    re.I,
)
_SPOKEN_STYLE = regex(r"clip\s*:\s*rect\(\s*[01]\D|(?:left|indent)\s*:\s*-\d{4}", re.I)
_NUMBER = regex(r"\d(?:[\d.,]*\d)?")
_LONGEST_COPY = 2000

#: A number, a variable or a sum of them. Ordinals (1st, 2e, 3o), marks and [notes] are none.
_EXPONENT = re.compile(r"(?![aeoºªè]$)\(?[-+−–]?(?:\d|[^\W\d_](?![^\W\d_])).*")
_SUM = re.compile(r"[^(].*[-+−–*/]")


def text_of(match: Node | str, as_number: bool = False) -> str:
    """The match itself counts as shown, since the user asked for it.

    `as_number` leaves out what is struck out, and puts ^ between the digits of two elements.
    """
    if isinstance(match, str):
        return match
    if isinstance(match, Comment):
        return collapse(match.data)
    # Most values have no element inside them, which is ten times as quick to tell.
    if next(match.iter_elements(), None) is None:
        return collapse(match.text)
    shown, spoken = _pieces(match, as_number)
    return collapse("".join(shown)) or collapse(" ".join(element.text for element in spoken))


def is_hidden(element: Element) -> bool:
    """Whether its own markup hides it from everybody."""
    if (hidden := element.attr("hidden")) is not None:
        # React sends the late parts of a page so, and its script puts them in place.
        return hidden != "until-found" and not (element.attr("id") or "").startswith("S:")
    if (style := element.attr("style")) and _HIDING_STYLE.search(style):
        return True
    names = element.attr("class") or ""
    return bool(_HIDING_CLASS.search(names)) and not _SHOWING_CLASS.search(names)


def is_for_screen_readers(element: Element) -> bool:
    names, style = element.attr("class"), element.attr("style")
    return bool((names and _SPOKEN_CLASS.search(names)) or (style and _SPOKEN_STYLE.search(style)))


def _pieces(node: Node, as_number: bool) -> tuple[list[str], list[Element]]:
    """Return the pieces of text that are shown, and the elements that are only spoken."""
    pieces: list[str] = []
    spoken: list[Element] = []
    pending: list[Node | str] = list(reversed(node.children))
    while pending:
        child = pending.pop()
        if isinstance(child, str):
            pieces += filter(None, [child])
        elif isinstance(child, Text):
            if as_number and pieces and pieces[-1][-1:].isdigit() and child.data[:1].isdigit():
                pieces.append("^")
            pieces.append(child.data)
        elif (
            not isinstance(child, Element)
            or (tag := child.tag) in _NEVER_SHOWN
            or is_hidden(child)
            or (as_number and tag in _STRUCK_OUT)
        ):
            continue
        elif is_for_screen_readers(child) and not _spells_a_number_out(child):
            spoken.append(child)
        elif not (child.attr("aria-hidden") == "true" and _has_a_better_copy(child)):
            before = after = " " if tag in _BREAKS else ""
            if tag in ("sup", "sub") and pieces:
                before, after = _marks(child, pieces[-1][-1:])
            elif tag in _STRUCK_OUT and _NUMBER.search(child.text[-20:]):
                before = after = " "  # or an old price would run into the new one
            pending += [after, *reversed(child.children), before]
    return pieces, spoken


def _neighbours(element: Element) -> list[Element]:
    sides = (element.previous_siblings, element.next_siblings)
    found = (next((e for e in side if isinstance(e, Element)), None) for side in sides)
    return [other for other in found if other and not is_hidden(other)]


def _has_a_better_copy(drawn: Element) -> bool:
    """What is hidden from screen readers often stands beside the same words for them."""
    for other in _neighbours(drawn):
        if is_for_screen_readers(other):
            if _lacks_marks(drawn, other):
                return True
        elif not other.attr("aria-hidden") and "" != _letters(drawn) == _letters(other):
            return True
    return False


def _spells_a_number_out(spoken: Element) -> bool:
    drawn = (other for other in _neighbours(spoken) if other.attr("aria-hidden") == "true")
    return any(_lacks_marks(other, spoken) for other in drawn)


def _lacks_marks(drawn: Element, spoken: Element) -> bool:
    """Whether only a style sheet makes the one's $1299 look like the other's $12.99."""
    seen, heard = (_NUMBER.findall(element.text[:_LONGEST_COPY]) for element in (drawn, spoken))
    return seen != heard and re.sub(r"\D", "", "".join(seen)) == re.sub(r"\D", "", "".join(heard))


def _letters(element: Element) -> str:
    text = element.text
    return "".join(filter(str.isalnum, text)) if len(text) <= _LONGEST_COPY else ""


def _marks(script: Element, base: str) -> tuple[str, str]:
    """Return what goes around raised or lowered text, so that 2 to the 32nd is not read as 232."""
    if not (base.isalnum() or base == ")"):
        return "", ""
    text = script.text.strip()
    if script.tag == "sub":
        return "_" if base.isdigit() and text[:1].isdigit() else "", ""
    if not _EXPONENT.match(text):
        return "", ""
    return ("^(", ")") if _SUM.match(text) else ("^", "")
