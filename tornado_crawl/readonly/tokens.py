"""Finds an anti-forgery token in a URL. A site puts one only where a link changes something."""

import re

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import words
from tornado_crawl.readonly.address import Address

#: The names that frameworks give it. French has "annonce", so "nonce" must begin a word.
NAME = regex(
    r"(?:\b|_|wp|ajax)nonce|[cx]srf|sectok|sesskey|\bsesc\b|form_?(?:key|hash|token)"
    r"|(?:authenticity|verification|security|forgery)_?token"
)
_VAGUE_NAMES = frozenset({"token", "tok", "tkn", "auth", "secret", "hash"})
_NO_TOKENS = words.OPAQUE | words.SUBJECTS
_PAGING = frozenset({"page", "paged", "offset", "limit", "size", "per_page"})
_SHORTEST = 6


def is_named_so(parameter: str) -> bool:
    return bool(NAME.search(parameter.lower()) or _VAGUE_NAMES.intersection(words.split(parameter)))


def has_named_token(address: Address) -> bool:
    return any(
        len(value) >= _SHORTEST and NAME.search(name.lower()) for name, value in address.params
    )


def has_likely_token(address: Address) -> bool:
    """Find a token by its shape. Ids, cursors and the signatures of downloads look the same."""
    params = address.params
    if not params or _is_download(address) or _is_page_of_a_list(address):
        return False
    for name, value in params:
        if value and is_random(name):  # Joomla's is a name: ?9f86d081884c7d659a2feaa0c55ad015=1
            return True
        said = words.split(name)
        if not _NO_TOKENS.isdisjoint([name.lower(), *said]):
            continue
        if len(value) >= _SHORTEST and not _VAGUE_NAMES.isdisjoint(said):
            return True
        # With nothing else to point at, a random value is the id of what is shown.
        if (len(params) > 1 or address.has_id_part) and is_random(value):
            return True
    return False


def _is_page_of_a_list(address: Address) -> bool:
    numbered = {name.lower() for name, value in address.params if value.isdigit()}
    return bool(numbered) and numbered <= _PAGING and not address.has_id_part


def _is_download(address: Address) -> bool:
    places = [*address.parts, *(text for param in address.params for text in param)]
    if address.is_file or any(re.search(r"download|^(dl|get)$", place, re.I) for place in places):
        return True
    return sum(not words.SIGNING.isdisjoint(words.split(name)) for name, _ in address.params) > 1


def is_random(text: str) -> bool:
    """Whether it is hexadecimal, or mixes letters, capitals and digits as no name or date does."""
    if re.fullmatch(r"[0-9a-fA-F]{8,}", text):
        return not (text.isdigit() or text.isalpha())
    if not re.fullmatch(r"[\w+/=.:-]{16,}", text, re.A) or re.fullmatch(r"[0-9a-fA-F-]+", text):
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)
    return len(runs) > max(len(text) / 4, 2 * len(re.split(r"[\W_]", text)))
