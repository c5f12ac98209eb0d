"""Chooses the columns that say which thing a row is: its title, its link and its picture."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from statistics import fmean, median

from tornado_crawl.inspect import kinds, labels
from tornado_crawl.inspect.boxes import HEADINGS, Box
from tornado_crawl.inspect.cells import Column, is_one_value
from tornado_crawl.inspect.fields import Field
from tornado_crawl.inspect.hooks import TAG, words
from tornado_crawl.markdown.tree import names

_TITLE_WORDS = names("title name headline heading subject")
_OTHER_NAMES = names("author user username brand vendor category byline sub")


def title_column(columns: Sequence[Column], rows: Sequence[Box]) -> Column | None:
    leads = {row: _main_href(row) for row in rows}
    signs = cache(lambda row, core: _signs_of_title(core, row, leads[row]))
    judged = [(_worth_as_title(column, signs), column) for column in columns if column.fill >= 0.5]
    ranked = sorted(judged, key=lambda pair: -pair[0])
    best = next((column for worth, column in ranked if worth and column.is_true), None)
    same = (c for c in columns if best and c.texts == best.texts and c.cost < TAG)
    called = (c for c in same if _TITLE_WORDS.intersection(words(c.css)) and c.is_true)
    return next(called, best)


def title_field(title: Column, columns: Sequence[Column]) -> Field:
    cores = [cell.core for cell in title.cells.values()]
    is_cut = any(text.endswith(("...", "…")) for text in title.texts)
    if is_cut and all(map(_has_whole_title, cores)):
        links = (c for c in columns if list(c.cells.values()) == cores and c.is_true)
        if link := next(links, None):
            return Field("title", f"{link.css}::attr(title)")
    has_label = len(cores) > 2 and labels.shared(map(labels.label_in, title.cells.values()))
    return Field("title", f"{title.css}::text" if has_label else title.css)


def link_column(
    columns: Sequence[Column], rows: Sequence[Box], title: Column | None
) -> Column | None:
    """Return the link in or around the title, or else the one that the row repeats."""
    titles = title.cells if title else {}
    wanted = {row: _href_near(titles.get(row), row) for row in rows}
    hrefs = set(wanted.values()) - {""}
    if len(hrefs) < max(len(rows) / 2, min(2, len(rows))):
        return None

    def hits(column: Column) -> int:
        return sum(cell.href == wanted[row] != "" for row, cell in column.cells.items())

    def is_apart(column: Column) -> bool:
        row, link = next(iter(column.cells.items()))
        return row in titles and not (link.holds(titles[row]) or titles[row].holds(link))

    ranked = sorted(columns, key=lambda c: (-hits(c), c.rank + 2 * is_apart(c)))
    return next((c for c in ranked if hits(c) >= len(hrefs) / 2 and c.is_true), None)


def picture_field(columns: Sequence[Column], rows: Sequence[Box]) -> Field | None:
    for column in columns:
        cells = column.cells.values()
        if len(cells) < len(rows) / 2 or any(cell.tag != "img" for cell in cells):
            continue
        for name in ("data-src", "src"):
            found = {cell.element.attr(name) or "data:" for cell in cells}
            real = [address for address in found if not address.startswith("data:")]
            if len(real) > 0.6 * len(cells) and column.is_true:
                return Field("image", f"{column.css}::attr({name})", "url")
    return None


def _worth_as_title(column: Column, signs: Callable[[Box, Box], float]) -> float:
    texts = column.texts
    length = median(map(len, texts))
    wordy = fmean(map(_wordiness, texts))
    worth: float = column.fill**3 * column.variety**0.7 * (0.05 + wordy) * (1 - column.rank / 100)
    worth *= min(1, (length / 20) ** 0.4) * min(1, (110 / length) ** 1.5)
    if kinds.are_dates(texts) and length < 30:
        worth /= 5
    some = list(column.cells.items())[:12]
    return worth * fmean(signs(row, cell.core) for row, cell in some)


@lru_cache(maxsize=4096)
def _wordiness(text: str) -> float:
    """Return 1 for a text of which at least half is letters, and less for a code or a price."""
    start = text[:60]
    return 0 if kinds.is_price(text) else min(1, 2 * sum(map(str.isalpha, start)) / len(start)) ** 2


def _signs_of_title(core: Box, row: Box, lead: str) -> float:
    chain = core.up_to(row)
    whole = [box for box in chain if box.size == core.size]
    worth = 1.0
    if heading := next((box for box in chain if box.tag in HEADINGS), None):
        worth *= (3 - int(heading.tag[1]) / 10) * (core.size / max(1, heading.size)) ** 0.5
    elif core.pieces > 1 and not is_one_value(core):
        worth /= core.pieces**0.7
    said = {word for box in whole if box is not row for word in box.words}
    if said & _TITLE_WORDS and not said & _OTHER_NAMES:
        worth *= 2
    if link := next((box for box in chain if box.href), None):
        worth *= (1.8 if link.href == lead else 1.3) * (1 if link in whole else 0.85)
    if any(box.tag == "button" or (box.is_hidden and box is not row) for box in chain):
        worth /= 3
    inside = row.inside()
    if core.text and any(
        box.tag == "img" and box.element.attr("alt") == core.text for box in inside
    ):
        worth *= 1.5
    before = sum(len(box.own) for box in inside if box.start < core.start and not box.holds(core))
    return worth / (1 + before / 15)


def _main_href(row: Box) -> str:
    """Return the address that a row links to most often, and with the most text."""
    weights: Counter[str] = Counter()
    for box in row.inside():
        if box.href:
            weights[box.href] += 30 + min(box.size, 80)
    return max(weights, key=weights.__getitem__, default="")


def _href_near(title: Box | None, row: Box) -> str:
    near = [*title.core.up_to(row), *sorted(title.inside(), key=lambda b: -b.size)] if title else []
    return next((box.href for box in near if box.href), "") or _main_href(row)


def _has_whole_title(cell: Box) -> bool:
    return (cell.element.attr("title") or "").startswith(cell.text.rstrip(".… "))
