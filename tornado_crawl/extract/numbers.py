"""`::number`: the one number in a text, as the page's language writes it."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from tornado_crawl.extract import locales

_COMMON = re.compile(r"[$€£]?(\d{1,15}(?:\.\d\d)?|[1-9]\d{0,2}(?:,\d{3}){1,4}\.\d\d)")
_SAME_MARKS = str.maketrans("’ʼ٬٫，．－", "'''·,.-", "\u200b\u200e\u200f\u061c")
_DIGITS = re.compile(
    r"(?:(?<![\w.])[.,](?=\d))?\d+(?:[.,'·]\d+| \d{3}(?!\d))*(?P<exponent>[eE][-+]?\d{1,3}\b)?"
)
#: Digits that are no number of their own: a footnote's, and those of a unit such as m^2.
_ASIDES = re.compile(r"(?<=\S) ?\[[\w ]{1,12}\]|(?<=[^\W\d])\^-?\d\b")
#: Raised cents, as `text_of` marks them, and the French 12€99.
_CENTS = re.compile(r"(?<=\d)(?:\^|(€))(\d\d)(?![\d.,]\d|\d)")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:(?:_\d{3})+|(?:_\d\d)+_\d{3})")  # the latter as in India
_MINUS = re.compile(r"(?:(?<!\w)[-–]|− ?)(?:(?:[A-Z]{0,3}[^\w\s-]|[A-Z]{3}) ?)?$")
_CURRENCY_CODE = re.compile(r"\b(?:[A-Z]{3}|Rs|kr|zł|Kč)(?![^\W\d])")
_LIKELY = ("de", "fr", "es", "pt", "it", "nl", "pl", "ru")
#: How their multipliers begin. Other words are spared the 50 ms that it takes to load them.
_LIKELY_STARTS = (
    "bi",
    "bl",
    "du",
    "md",
    "mi",
    "ml",
    "mr",
    "ta",
    "tr",
    "ty",
    "ми",
    "мл",
    "тр",
    "ты",
)
_LONGEST = 1000
_MOST_DIGITS = 40


def common_number(text: str) -> int | float | None:
    """Most numbers are written in a way that needs no language, and is quick to read."""
    if (plain := _COMMON.fullmatch(text)) is None:
        return None
    return float(plain[1].replace(",", "")) if "." in plain[1] else int(plain[1])


def number_of(text: str, language: str = "") -> int | float:
    """Return an int unless the number has decimals. Raise ValueError if it is in any doubt.

    >>> number_of("-1.299,50 €"), number_of("1.299", "de"), number_of("1.2k views")
    (-1299.5, 1299, 1200)
    """
    if len(text) > _LONGEST:
        raise ValueError("too long for a number")
    return _number_in(text, language)


@lru_cache(maxsize=4096)
def _number_in(text: str, language: str) -> int | float:
    text = " ".join((text if text.isascii() else text.translate(_SAME_MARKS)).split())
    if "^" in text or "[" in text or "€" in text:
        text = _ASIDES.sub("", text)
        if _has_currency(text):
            text = _CENTS.sub(r"·\2\1", text)
    found = list(_DIGITS.finditer(text))
    if not found:
        raise ValueError("no number")
    match = found[0]
    before, after = text[: match.start()], text[match.end() :]
    if len(found) > 1 or (not after.isascii() and _begins_with_a_fraction(after)):
        raise ValueError("several numbers")
    digits = _plain(match[0].removesuffix(match["exponent"] or ""), language)
    if match["exponent"]:
        digits = f"{Decimal(digits + match['exponent']):f}"
    if len(digits) > _MOST_DIGITS:
        raise ValueError("too long for a number")
    if (scale := _scale(before, after, language) if after else 1) > 1:
        digits = f"{(Decimal(digits) * scale).normalize():f}"
    number = float(digits) if "." in digits else int(digits)
    return -number if (before or after) and _is_negative(before, after) and number else number


def _plain(written: str, language: str) -> str:
    """Return the digits with a decimal point, and nothing between their groups."""
    if written.isdecimal():
        return written
    marks = [c for c in written if not c.isdecimal()]
    whole, mark, decimals = written.rpartition(marks[-1])
    is_decimal = mark == "·" or (mark in ".," and marks.count(mark) == 1)
    if marks in (["."], [","]) and _GROUPED.fullmatch(f"{whole}_{decimals}"):
        if not (usual := locales.decimal_mark(language)):
            raise ValueError("an ambiguous separator, and the page names no language")
        is_decimal = mark == usual
    if not is_decimal:
        whole, decimals = written, ""
    if whole and not whole.isdecimal():
        separator = marks[0]
        if not _GROUPED.fullmatch(whole.replace(separator, "_")):
            raise ValueError("several numbers")
        whole = whole.replace(separator, "")
    return f"{whole or 0}.{decimals}" if decimals else whole


def _scale(before: str, after: str, language: str) -> int:
    """Return what a suffix such as "k" or "million" multiplies the number by."""
    rest = after.lstrip()
    if not rest[:1].isalpha():
        return 1
    lower = rest.lower()
    for word, scale in locales.scale_words(language).get(lower[0], ()):
        following = lower[len(word) : len(word) + 1]
        is_ideograph = unicodedata.east_asian_width(word[-1]) == "W"
        if not lower.startswith(word) or (following.isalpha() and not is_ideograph):
            continue
        if len(word) > 1 or is_ideograph or rest[0] == "k":
            return scale
        is_money = _has_currency(before + after)
        is_attached = rest == after or _has_currency(following)  # as in 5 M€
        if is_attached and (is_money or rest[0] in "KM"):
            return scale
        # 5m may be minutes or millions, and 512 B bytes or billions. 5 m and 2 L are measures.
        if word in "kmb" and (is_attached or is_money or rest[0].isupper()):
            raise ValueError("a letter that may be a unit or a multiplier")
    may_be_foreign = not language and lower.startswith(_LIKELY_STARTS)
    if may_be_foreign and any(_scale(before, after, other) > 1 for other in _LIKELY):
        raise ValueError("a multiplier, and the page names no language")
    return 1


def _is_negative(before: str, after: str) -> bool:
    if "(" in before and ")" in after and not any(map(str.isalpha, before + after)):
        # Accountants write a loss so, and shops a count of reviews.
        if not _has_currency(before + after):
            raise ValueError("brackets that may mean a minus")
        return True
    if after == "-" or before.startswith(("- ", "– ")):
        raise ValueError("a dash that may be a minus")
    return bool(_MINUS.search(before))


def _has_currency(text: str) -> bool:
    if "Sc" in map(unicodedata.category, text):
        return True
    codes = _CURRENCY_CODE.findall(text)
    return any(len(code) == 2 or code in locales.currency_codes() for code in codes)


def _begins_with_a_fraction(text: str) -> bool:
    return "FRACTION" in unicodedata.name(text.lstrip()[:1] or " ", "")
