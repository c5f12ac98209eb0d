"""Makes a field of a column: gives it a name, and an ending that reads its type."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from tornado_crawl.extract.fields import Content, Query
from tornado_crawl.inspect import kinds
from tornado_crawl.inspect.boxes import Box
from tornado_crawl.inspect.hooks import words
from tornado_crawl.markdown.tree import names
from tornado_crawl.model.listing import ROW_ERROR

Type = Literal["text", "number", "date", "url", "list", "json"]
#: A place to read a value: a page, and a row of it or `PAGE`.
Place = tuple[Content, Any]

#: These say where a value stands, and not what it is.
_FILLERS = names(
    "text value item items inner wrap wrapper container content contents root link links label "
    "module styles style body box block info details detail card list entry field el js component "
    "typography row cell col column left right top bottom main primary secondary default base "
    "small medium large sm md lg xl xs light dark muted bold normal icon btn button result "
    "only screen reader parent child product post section group holder line data view views wp"
)
#: These need the word before them, as in `vote_count`.
_QUALIFIED = names("name count date time title number type price id")
#: Where classes offer several names, one of these is taken.
_USUAL = _QUALIFIED | names(
    "author brand vendor category tag rating reviews comments description summary excerpt subtitle "
    "location address company status availability stock badge color colour size sku rank"
)
_OLD = names("old was compare original strike strikethrough through before rrp msrp")
_SAME_THING = {"desc": "description", "byline": "author", "money": "price", "amount": "price"}


class Field(NamedTuple):
    name: str
    selector: str
    type: Type = "text"

    @property
    def key(self) -> str:
        """Its name in an option."""
        return f"{self.name}[]" if self.type == "list" else self.name


def typed(name: str, selector: str, places: Sequence[Place]) -> Field:
    """Return the field with `::number` or `::date`, if that reads nearly all of its texts."""
    texts = [text for text in read(selector, places) if isinstance(text, str) and text]
    kind: Type = "text"
    if name == "title":
        return Field(name, selector)
    if kinds.are_dates(texts) or (name.endswith(("date", "ed")) and _have_times(selector, places)):
        kind = "date"
    elif (
        kinds.are_mostly([*map(kinds.is_money, texts)])
        or kinds.unit_of(texts, words(name)) is not None
    ):
        kind = "number"
    if kind != "text" and texts:
        values = [v for v in read(f"{selector}::{kind}", places) if v is not None]
        if len(values) >= 0.9 * len(texts):
            return Field(name, f"{selector}::{kind}", kind)
    return Field(name, selector)


def _have_times(selector: str, places: Sequence[Place]) -> bool:
    """Whether its text stands for a date that is marked up, as "yesterday" may."""
    if "::" in selector or selector.startswith(("json:", "xpath:")):
        return False
    return any(" datetime=" in (markup or "") for markup in read(f"{selector}::html", places[:5]))


def read(selector: str, places: Sequence[Place]) -> list[Any]:
    query = Query("--field", selector)
    return [query.first(source, row) for source, row in places]


def name_for(chain: Sequence[Box], texts: Sequence[str]) -> str:
    """Name a column by its look or its classes. `chain` leads outwards from a cell."""
    # A box that holds much else is named for all of that.
    near = [box for box in chain[:4] if box.pieces <= chain[0].pieces + 1 or not texts]
    said = [word for box in near for word in reversed(box.hooks[0].words)]
    if kinds.are_mostly([*map(kinds.is_money, texts)]):
        is_saving = kinds.are_mostly([re.search(r"(?i)\b(save|off)\b", text) for text in texts])
        return "saving" if is_saving else "old_price" if is_struck(chain[0]) else "price"
    is_long = sum(map(len, texts)) > 25 * len(texts)  # as a remark beside a price is
    offered = [name for name in map(_by_hooks, near) if name and not (is_long and name == "price")]
    by_class = next(filter(is_usual, offered), offered[0] if offered else "")
    is_date = kinds.are_dates(texts) or (chain[0].tag == "time" and "duration" not in said)
    if is_date and not by_class.endswith(("date", "ed")):
        return "date"
    unit = kinds.unit_of(texts)
    if unit and len(unit) > 2:
        return slug(unit)
    if not is_usual(by_class):
        by_class = next((word for word in said if word in _USUAL - _QUALIFIED), by_class)
    if by_class:
        return by_class
    if unit is not None:
        return "year" if all(re.fullmatch(r"(19|20)\d\d", text) for text in texts) else "number"
    return "description" if sum(map(len, texts)) > 60 * len(texts) else "text"


def _by_hooks(box: Box) -> str:
    for hook in box.hooks:
        # In `product-card__price`, only what follows the block's name tells the parts apart.
        own = words(hook.css.rstrip("_]").rpartition("__")[2])
        if telling := [w for w in hook.words if w in own and w not in _FILLERS and len(w) > 2]:
            last = _SAME_THING.get(telling[-1], telling[-1])
            return "_".join([*telling[-2:-1], last]) if last in _QUALIFIED else last
    return ""


def is_usual(name: str) -> bool:
    """Whether it is a name that people give to columns."""
    return name.rpartition("_")[2] in _USUAL


def is_struck(box: Box) -> bool:
    """Whether a price is the one that no longer holds."""
    near = [box, *islice(box.ancestors(), 5)]
    return any(outer.tag in ("del", "s", "strike") for outer in near) or any(
        _OLD.intersection(words(" ".join(outer.classes)))
        for outer in near
        if outer.size <= box.size + 30
    )


def slug(label: str) -> str:
    """Return a label as a name that a shell, a spreadsheet and SQL all take as it is."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower())[:4])[:40] or "text"


def with_own_names(fields: Sequence[Field], taken: Collection[str] = ()) -> list[Field]:
    """Number the fields that share a name."""
    seen = Counter([*taken, ROW_ERROR])
    named = []
    for field in fields:
        name = field.name
        while seen[name]:
            seen[field.name] += 1
            name = f"{field.name}_{seen[field.name]}"
        seen[name] += 1
        named.append(field._replace(name=name))
    return named
