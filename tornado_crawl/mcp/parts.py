"""Cuts a long answer into parts that fit a model's context."""

from collections.abc import Iterator, Sequence

import msgspec

from tornado_crawl.model.messages import Item

#: In characters. This is about 5,000 tokens of English.
PART = 20_000
_BREAKS = ("\n#", "\n\n", "\n", " ")


def parts_of_text(text: str, size: int = PART) -> list[str]:
    """Joined, they are the text. Each ends at the widest break in its second half."""
    parts, start = [], 0
    while len(text) - start > size:
        places = (text.rfind(gap, start + size // 2, start + size) for gap in _BREAKS)
        end = next((place + 1 for place in places if place >= 0), start + size)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def parts_of_rows(rows: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """A row is never cut, and there is always one part."""
    start = size = 0
    for number, row in enumerate(rows):
        size += (length := len(msgspec.json.encode(row)))
        if size > PART and number > start:
            yield rows[start:number]
            start, size = number, length
    yield rows[start:]
