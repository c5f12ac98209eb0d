"""What a column's texts look like. Reading them as numbers and dates is left to `extract`."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tornado_crawl.markdown.tree import names

_SIGN = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴円元]|zł|Kč|\b(?:USD|EUR|GBP|CHF|CAD|AUD|INR|SEK|kr|Rs|Ft)\b\.?)"
)
_AMOUNT = r"\d(?:[\d.,'’^]|\s(?=\d{3}\b))*"
MONEY = re.compile(rf"{_SIGN}\s?{_AMOUNT}|(?<![\d.,]){_AMOUNT}\s?{_SIGN}")
_NUMBER = re.compile(rf"{_AMOUNT}(?:[kKM]\b)?")
_WORD = re.compile(r"[^\W\d_]+")
_YEAR, _MONTH = r"(?:19|20)\d\d", r"[^\W\d]{3,}\.?"
_DATE = re.compile(
    rf"\b{_YEAR}(?:[-/.]\d\d?[-/.]|[年년]\s?\d\d?[月월]\s?)\d"
    r"|\b\d\d?([-/.])\d\d?\1(?:19|20)?\d\d\b"
    rf"|\b\d\d?\S{{0,3}}[ -](?:de |of )?{_MONTH},?[ -](?:de )?{_YEAR}\b"
    rf"|{_MONTH} \d\d?\w{{0,2}},? {_YEAR}\b"
)
#: Digits under these names are labels, with which nobody reckons.
_CODES = names("sku isbn upc ean gtin mpn phone tel telephone fax zip postcode version model code")
#: Another row may have another of these units, and the bare numbers would then mislead.
_MEASURES = names("ago sec second min minute hr hour day week month year byte kb mb gb tb g kg")
_AROUND_A_PRICE, _AROUND_A_NUMBER, _LONGEST_DATE = 24, 24, 60


def is_price(text: str) -> bool:
    """Whether it is one amount of money, with at most a word or two such as "from"."""
    if len(text) > 2 * _AROUND_A_PRICE:
        return False
    rest, count = MONEY.subn("", text)
    return count == 1 and len(rest) <= _AROUND_A_PRICE and not re.search(r"\d", rest)


@lru_cache(maxsize=4096)
def is_money(text: str) -> bool:
    """Whether it is a price or a few: a range, or an old price and a new one."""
    rest, count = MONEY.subn("", text[:200])
    return is_price(text) or (1 < count < 5 and len(rest) <= count * _AROUND_A_PRICE)


def are_mostly(texts: Sequence[object], share: float = 0.8) -> bool:
    return bool(texts) and sum(map(bool, texts)) >= share * len(texts)


def are_dates(texts: Sequence[str]) -> bool:
    return are_mostly([len(text) <= _LONGEST_DATE and _DATE.search(text) for text in texts])


def unit_of(texts: Sequence[str], called: Sequence[str] = ()) -> str | None:
    """Return the words that stand around a number in nearly every text, such as "points".

    It is None if they are no numbers, and "" if they are bare ones.
    """
    if any(re.fullmatch(r"0\d+|\d{13,}", text) for text in texts):
        return None
    # "Sold out" may be among the numbers, but a number of anything else would mislead.
    units = [_unit(text) for text in texts if re.search(r"\d", text)]
    singulars = {unit and re.sub(r"s\b", "", unit) for unit in units}
    if len(singulars) != 1 or None in singulars or len(units) < 0.9 * len(texts):
        return None
    unit, singular = max(map(str, units), key=len), str(singulars.pop()).split()
    # It takes two to show that "12 Main Street" is no count of main streets.
    is_unproven = len(set(texts)) < 2 and " " in unit
    is_label = _CODES.intersection([*called, *singular]) or _MEASURES.intersection(singular)
    return None if is_unproven or is_label else unit


def _unit(text: str) -> str | None:
    if len(text) > 2 * _AROUND_A_NUMBER or len(parts := _NUMBER.split(text)) != 2:
        return None
    before, after = (_WORD.findall(part.lower()) for part in parts)
    # A number at the end of some words is a part of a name, as in "Lantern no. 1" and "A4".
    is_name = before and (
        not parts[0].endswith((" ", "(")) or not (after or ":" in parts[0] or "%" in text)
    )
    return None if is_name or len("".join(parts)) > _AROUND_A_NUMBER else " ".join(before + after)
