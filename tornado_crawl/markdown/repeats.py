"""Blocks of Markdown that most pages of a site repeat before or after their own text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from itertools import groupby

from tornado_crawl.model.markdown import FRONT_MATTER_END
from tornado_crawl.model.patterns import regex

_FEWEST_PAGES = 5
#: A block of a page's own that is this long is surely content, and so is all between two such.
_LONG_BLOCK = 80
#: Without a link, less than this may well be a fact that many pages share, such as "In stock".
_LONG_RUN = 40
_FENCE = regex(rb"^[ >]*(?:[-\d.]+ )?```", re.M)


def repeated_in(files: Iterable[bytes]) -> frozenset[int]:
    """Return the hashes of the blocks that more than half of `files` have at their edges."""
    counts: Counter[int] = Counter()
    pages = 0
    for file in files:
        pages += 1
        counts.update({hash(block) for edge in _edges(_blocks(file)) for block in edge})
    return frozenset(h for h, n in counts.items() if n > pages / 2 and n >= _FEWEST_PAGES)


def without(repeated: Set[int], file: bytes) -> bytes:
    """Return the file less those blocks, unless they are all that it has."""
    if not repeated:
        return file
    blocks = _blocks(file)
    own = [n for n, block in enumerate(blocks) if hash(block) not in repeated]
    if not own:
        return file
    long = [n for n in own if len(blocks[n]) >= _LONG_BLOCK] or own
    code = [n for n, block in enumerate(blocks) if _FENCE.search(block)]
    first, last = min(long + code), max(long + code) + 1
    kept = [*_trimmed(blocks[:first], repeated), *blocks[first:last]]
    kept += _trimmed(blocks[last:], repeated, is_end=True)
    return b"".join(file.partition(FRONT_MATTER_END)[:2]) + b"\n\n".join(kept) + b"\n"


def is_part_of(file: bytes, part: bytes) -> bool:
    """Whether `without` or a crash may have made `part` of `file`, rather than a user's edit."""
    if file.startswith(part):
        return True
    blocks = iter(file.removesuffix(b"\n").split(b"\n\n"))
    return all(block in blocks for block in part.removesuffix(b"\n").split(b"\n\n"))


def _blocks(file: bytes) -> list[bytes]:
    return file.partition(FRONT_MATTER_END)[2].removesuffix(b"\n").split(b"\n\n")


def _edges(blocks: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """No more than this is counted, so that a sample of long pages takes little memory."""
    return blocks[:200], blocks[-200:]


def _trimmed(blocks: list[bytes], repeated: Set[int], is_end: bool = False) -> Iterator[bytes]:
    def may_go(block: bytes) -> bool:
        return hash(block) in repeated and not block.startswith((b" ", b">", b"|", b"$$", b"# "))

    runs = [(is_repeated, list(run)) for is_repeated, run in groupby(blocks, may_go)]
    for number, (is_repeated, run) in enumerate(runs, 1):
        # A heading or a label that ends a run belongs to the text after it.
        heads: list[bytes] = []
        while is_repeated and run and not (is_end and number == len(runs)) and _leads_on(run[-1]):
            heads.insert(0, run.pop())
        text = b" ".join(run)
        if not (is_repeated and (len(text) >= _LONG_RUN or b"](" in text)):
            yield from run
        yield from heads


def _leads_on(block: bytes) -> bool:
    return block.startswith(b"#") or block.endswith((b":", b"**"))
