"""How each language writes numbers and dates, from the CLDR data in Babel.

Babel is imported by the first value that cannot be read without it. Most can.
"""

import re
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ENGLISH_SCALES = {
    **dict.fromkeys(("thousand", "k"), 10**3),
    **dict.fromkeys(("million", "m"), 10**6),
    **dict.fromkeys(("billion", "bn", "b"), 10**9),
    **dict.fromkeys(("trillion", "t"), 10**12),
    "lakh": 10**5,
    "crore": 10**7,
}


def _unless_english(language: str) -> "Locale | None":
    """English words turn up on pages of any language, so they are known without Babel."""
    return None if language[:3].lower() in ("", "en", "en-", "en_") else _locale(language)


@lru_cache(maxsize=256)
def _locale(language: str) -> "Locale | None":
    """Pages make up regions, as in `de-EU`, and the language alone is then the best there is."""
    from babel import Locale, UnknownLocaleError

    parts = re.findall("[a-z0-9]+", language.lower())[:3]
    for count in range(len(parts), 0, -1):
        try:
            locale = Locale.parse("_".join(parts[:count]))
        except (ValueError, UnknownLocaleError):
            continue
        return locale if parts[0] != "und" else None
    return None


@lru_cache(maxsize=256)
def decimal_mark(language: str) -> str | None:
    from babel.numbers import get_decimal_symbol

    locale = _locale(language)
    return get_decimal_symbol(locale) if locale else None


@cache
def currency_codes() -> set[str]:
    from babel.numbers import list_currencies

    return list_currencies()


@lru_cache(maxsize=256)
def date_order(language: str) -> str | None:
    """Return "dmy", "mdy" or "ymd". English has no order unless its country is given."""
    locale = _locale(language)
    if locale is None or (locale.language == "en" and not locale.territory):
        return None
    return "".join(dict.fromkeys(re.findall("[dmy]", locale.date_formats["short"].pattern.lower())))


@lru_cache(maxsize=1024)
def month_of(name: str, language: str) -> int | None:
    """Return the number of a month, given its name or its short form in lower case."""
    names = [(number, each) for number, full in enumerate(MONTHS, 1) for each in (full, full[:3])]
    if locale := _unless_english(language):
        forms = (form for widths in locale.months.values() for form in widths.values())
        names = [pair for form in forms for pair in form.items() if len(pair[1]) > 2] + names
    return next((number for number, each in names if each.lower().rstrip(".") == name), None)


@lru_cache(maxsize=256)
def scale_words(language: str) -> dict[str, list[tuple[str, int]]]:
    """Return the words that multiply a number, such as "million", by their first letters.

    They are in lower case, and the longest come first.
    """
    words = dict(_ENGLISH_SCALES)
    if locale := _unless_english(language):
        for plurals in locale.compact_decimal_formats.values():
            for size, form in (pair for forms in plurals.values() for pair in forms.items()):
                if word := re.fullmatch(r"(0+)\s*([^0]+?)[.']*", form.pattern):
                    words[" ".join(word[2].lower().split())] = int(size) // 10 ** (len(word[1]) - 1)
    ordered = sorted(words.items(), key=lambda pair: (pair[0][0], -len(pair[0])))
    return {letter: list(pairs) for letter, pairs in groupby(ordered, lambda pair: pair[0][0])}
