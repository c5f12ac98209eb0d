"""The name of a page's Markdown file. It depends on the URL alone, so it never changes.

A URL that every file system can spell exactly keeps its spelling. Any other gets a readable
likeness, then "~" and a hash of the URL. No exact spelling holds a "~", so no two names collide.
"""

import re
from functools import lru_cache

from tornado_crawl.outputs.names import likeness, split_url, those_that_fit, unique_ending
from tornado_crawl.urls import host_of

_EXACT_HOST = re.compile(r"[a-z0-9.-]+(:\d+)?")
_EXACT_PART = re.compile(r"[a-z0-9_.-]+")


def file_name(url: str) -> str:
    """Return a path, with "/" between its parts, inside the Markdown folder.

    >>> file_name("https://example.org/guide/"), file_name("https://example.org/guide")
    ('example.org/guide/index.md', 'example.org/guide.md')
    >>> file_name("http://example.org/Search?q=1")[:28]
    'http_example.org/Search_q_1~'
    """
    folders, page, query = split_url(url)
    place, is_exact = _place(*folders)
    stem = likeness(wanted := (page or "index") + query)
    is_exact = is_exact and page != "index" and _is_exact(stem, wanted)
    if not (is_exact and _EXACT_HOST.fullmatch(host_of(url))):
        stem += unique_ending(url)
    return f"{place}/{stem}.md"


@lru_cache(256)  # the folder of one file is that of the next
def _place(*folders: str) -> tuple[str, bool]:
    """Return the path of a file's folder, and whether that spells `folders` exactly."""
    parts = those_that_fit([*map(_folder, folders)])
    return "/".join(parts), len(parts) == len(folders) and all(map(_is_exact, parts, folders))


def _is_exact(part: str, wanted: str) -> bool:
    return part == wanted and bool(_EXACT_PART.fullmatch(part))


def _folder(part: str) -> str:
    """Only files end in .md, so a page never stands where a folder must."""
    text = likeness(part)
    return f"{text}_" if text.lower().endswith(".md") else text
