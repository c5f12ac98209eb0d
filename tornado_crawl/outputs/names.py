"""Spells a URL as a path that every file system takes, and that stays inside its folder."""

import re
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import unquote

from tornado_crawl.urls import host_of, origin_of
from tornado_crawl.urls.filetypes import extension_in, missing_extension

_LONGEST_PART = 80
_LONGEST_FOLDERS = 120
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)  # reserved on Windows
_UNSAFE = re.compile(r"[^\w.-]+")


def split_url(url: str) -> tuple[list[str], str, str]:
    """Return the folders, of which the site is the first, the last part, and "?" with the query."""
    path, question_mark, query = url.removeprefix(origin_of(url)).partition("?")
    *folders, last = path[1:].split("/")
    site = ("" if url.startswith("https:") else "http_") + host_of(url).replace(":", "_")
    return [site, *folders], last, question_mark + query


@lru_cache(1024)  # the folders of one file are those of the next
def likeness(part: str) -> str:
    """Return a readable name for one part. It never holds a "~", nor starts with a dot."""
    text = _UNSAFE.sub("_", unquote(part)).encode()[:_LONGEST_PART].decode(errors="ignore")
    text = text.strip(".") or "_"
    return f"_{text}" if _DEVICE.match(text) else text


def those_that_fit(folders: list[str]) -> list[str]:
    """Drop the innermost folders of a path that would be too long."""
    kept = folders[:_LONGEST_FOLDERS]
    while len(kept) > 1 and len("/".join(kept).encode()) > _LONGEST_FOLDERS:
        kept.pop()
    return kept


def unique_ending(key: str) -> str:
    return f"~{blake2b(key.encode(), digest_size=8).hexdigest()}"


def saved_name(url: str, content_type: str, offered: str = "") -> tuple[tuple[str, ...], str, str]:
    """Return the folders, the stem and the extension that a response's file would like to have.

    >>> saved_name("https://example.org/a/Q1%20Report.PDF", "application/pdf")
    (('example.org', 'a'), 'Q1_Report', '.PDF')
    >>> saved_name("https://example.org/?p=7", "text/html")[1][:10]
    'index_p_7~'
    """
    path, mark, query = url.partition("?")
    folder, _, last = path.rpartition("/")
    query, name = mark + query, offered or last or "index"
    name += missing_extension(name, content_type)
    stem, dot, extension = name.rpartition(".") if extension_in(name) else (name, "", "")
    if not extension.isalnum():  # an offered name may go on after a "?"
        stem, dot, extension = name, "", ""
    stem = likeness(stem + query) + unique_ending(url) if query and not offered else likeness(stem)
    return _saved_folders(folder), stem, dot + extension[:10]


@lru_cache(1024)
def _saved_folders(url: str) -> tuple[str, ...]:
    return tuple(those_that_fit([*map(likeness, split_url(f"{url}/")[0])]))
