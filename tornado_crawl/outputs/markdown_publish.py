"""Makes a folder of pages' whole files show their edition, and gives it an `llms.txt`."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path
from urllib.parse import quote

from tornado_crawl.markdown import repeats
from tornado_crawl.outputs import folders
from tornado_crawl.outputs.tracked import writing
from tornado_crawl.store.markdown_edition import Edition

INDEX = "llms.txt"
_MOST_NAMES = 3
_MARKUP = re.compile(r"[\\\[\]<`*]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def publish(edition: Edition, folder: Path, name_of: Callable[[str], str]) -> list[str]:
    """Return what the summary should say. A file that its user has edited is left alone."""
    trimmed = 0
    with writing(folder):
        for repeated, pages in edition.sites():
            for page in pages:
                if not (page.is_left_out or page.is_guessed or page.noindex):
                    continue
                name, whole = name_of(page.key), edition.text_of(page.key)
                wanted = b"" if page.is_left_out else whole
                if wanted and page.is_guessed:
                    wanted = repeats.without(repeated, whole)
                trimmed += 0 < len(wanted) < len(whole)
                found = _read(f"{folder}/{name}")
                if found != wanted and repeats.is_part_of(whole, found):
                    if wanted:
                        folders.write_whole(folder, name, wanted)
                    else:
                        folders.remove(folder, name)
        with open(folder / folders.PART, "w", encoding="utf-8", newline="\n") as index:
            index.writelines(_index(edition, name_of))
        folders.move(f"{folder}/{folders.PART}", f"{folder}/{INDEX}")
    return edition.remarks(trimmed)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _index(edition: Edition, name_of: Callable[[str], str]) -> Iterator[str]:
    """The form is that of llmstxt.org: a name, a summary, and lists of links under headings."""
    fronts = edition.front_pages()
    names = [page.title or host for host, page in islice(fronts.items(), _MOST_NAMES)]
    more = f" and {len(fronts) - len(names):,} more" if len(fronts) > len(names) else ""
    yield f"# {_text(', '.join(names)) or 'No pages'}{more}\n"
    descriptions = {host: page.description for host, page in fronts.items() if page.description}
    if len(fronts) == 1:
        yield from (f"\n> {_text(description)}\n" for description in descriptions.values())
    kept = (page for page in edition.pages() if not page.is_left_out)
    for host, pages in groupby(kept, lambda page: page.host):
        yield f"\n## {_text(host)}\n\n"
        for page in pages:
            has_no_summary = len(fronts) > 1 and page == fronts.get(host)
            is_its_own = has_no_summary or page.description != descriptions.get(host)
            is_telling = page.description and is_its_own
            about = f": {_text(page.description)}" if is_telling else ""
            yield f"- [{_text(page.title or page.key)}]({quote(name_of(page.key))}){about}\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROLS.sub("", text))
