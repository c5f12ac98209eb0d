"""Where a folder will be published: as the user says, or as its own files agree."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from tornado_crawl import urls
from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Document, Html, strings
from tornado_crawl.parsing.sitemaps import Sitemap
from tornado_crawl.urls import hosting

_SAMPLE = 20
#: The share of the sample that must agree. A page that has moved names another as its canonical.
_AGREEMENT = 0.6
_HEAD_SIZE = 256 * limits.KIB
_canonicals = strings("//link[lower-case(@rel) = 'canonical']/@href")
_own_files = strings("//link[contains(@rel, 'stylesheet')]/@href | //script/@src")

#: A URL, and a test of whether it may stand for a file.
Clue = tuple[str, Callable[[str], bool]]


def checked_base_url(text: str) -> str:
    """
    >>> checked_base_url("example.org/docs")
    'https://example.org/docs/'
    """
    url = urls.typed_url(hosting.NO_ORIGIN + text if _is_path(text) else text)
    if url is None or "?" in url or "#" in url:
        raise UsageError("--base-url: expected a URL such as https://example.org/docs/, or a path.")
    return urls.split_credentials(url)[0].removesuffix("/index.html").rstrip("/") + "/"


def guess_base_url(folder: Path, pages: list[str], say: Callable[[str], None]) -> str | None:
    heads = {page: _head_of(folder / page) for page in _sample(pages)}

    def exists(file: str) -> bool:
        return os.path.isfile(f"{folder}/{file}")

    def is_asset(file: str) -> bool:
        return not file.endswith(hosting.PAGE_ENDINGS) and exists(file)

    named: dict[str, list[Clue]] = {
        "the pages' canonical links": [
            (href, page.__eq__) for page, head in heads.items() for href in _canonicals(head)[:1]
        ],
        "the sitemap": [(location, exists) for location in _sample(sitemap_of(folder)[1])],
    }
    guesses = {source: url for source, clues in named.items() if (url := _agreed(clues))}
    # A build works only under the path that its own files have, whatever else it claims.
    paths = {href for head in heads.values() for href in _own_files(head) if _is_path(href)}
    if local := _agreed([(hosting.NO_ORIGIN + path, is_asset) for path in paths]):
        guesses = {source: url for source, url in guesses.items() if _path(url) == _path(local)}
        if not guesses and _path(local) != "/":
            guesses = {"the paths of its style sheets and scripts": local}
    if len(set(guesses.values())) == 1:
        base_url = next(iter(guesses.values()))
        shown = base_url.removeprefix(hosting.NO_ORIGIN)
        say(f"Checking {folder} as {shown}, going by {' and '.join(guesses)}.")
        return base_url
    if guesses:
        either = " and ".join(f"{source} ({url})" for source, url in guesses.items())
        say(f"The folder's address is not clear, since {either} disagree. Add --base-url.")
    return local


def _is_path(href: str) -> bool:
    return href.startswith("/") and not href.startswith("//")


def _path(url: str) -> str:
    return url.removeprefix(urls.origin_of(url))


def _sample(items: list[str]) -> list[str]:
    return items[:: len(items) // _SAMPLE + 1]


def _start_of(path: Path, size: int) -> bytes:
    """A file that cannot be read is no clue. The check itself reports it."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def _head_of(page: Path) -> Document:
    return Html(f"{hosting.NO_ORIGIN}/", Response(body=_start_of(page, _HEAD_SIZE))).document


def sitemap_of(folder: Path) -> tuple[str, list[str]]:
    """Return the name of its sitemap and the URLs in that, which may be none."""
    for name in ("sitemap.xml", "sitemap.xml.gz"):
        if body := _start_of(folder / name, limits.SITEMAP_SIZE):
            sitemap = Sitemap(body)
            return name, sitemap.pages or sitemap.sitemaps
    return "", []


def _agreed(clues: list[Clue]) -> str | None:
    """Return the one base under which most of the URLs lead to their files."""
    votes = Counter(base for clue in clues for base in _bases(*clue)).most_common(2)
    if not votes or votes[0][1] < _AGREEMENT * len(clues):
        return None
    return None if votes[1:] and votes[1][1] == votes[0][1] else votes[0][0]


def _bases(href: str, may_be: Callable[[str], bool]) -> Iterator[str]:
    url = (urls.normalise(href[: limits.URL_LENGTH]) or "").partition("?")[0]
    parts = url.removesuffix("/").split("/")
    for length in range(3, len(parts) + 1):
        base = "/".join(parts[:length]) + "/"
        path = hosting.path_of(base, url)
        if any(map(may_be, hosting.files_for(path) + hosting.files_for(f"{path}/"))):
            yield base
