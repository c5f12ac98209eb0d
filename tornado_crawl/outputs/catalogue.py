"""Which file in a folder is which request's. A name, once given, stays.

A file keeps its URL's spelling, on which a page's scripts may depend, unless the name is taken
on any file system: by a file that differs only in case, or by a folder.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from tornado_crawl.outputs.names import unique_ending
from tornado_crawl.store.names import Names

#: A line for each file: its name, a tab, and the key of its request.
CATALOGUE = ".tornado-crawl.files"
#: Files are removed by these names, so a line that could lead out of the folder is no entry.
_ENTRY = re.compile(r"((?:[\w-][\w.~-]*/)+[\w-][\w.~-]*)\t([^\t]+)\n")
_FOLDER = ""


def entries_in(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each key with its name. A key's later entry replaces its earlier."""
    if (folder / CATALOGUE).is_file():
        with open(folder / CATALOGUE, encoding="utf-8", errors="replace") as lines:
            yield from ((entry[2], entry[1]) for entry in map(_ENTRY.fullmatch, lines) if entry)


def enter(folder: Path, entries: Iterable[tuple[str, str]], file_name: str = CATALOGUE) -> None:
    with open(folder / file_name, "a+b") as file:
        file.seek(max(0, file.tell() - 1))
        if file.read(1) not in (b"", b"\n"):
            file.write(b"\t\n")  # spoils a line that a crash cut short
        file.writelines(f"{name}\t{key}\n".encode() for key, name in entries)


class Catalogue(Names):
    def __init__(self) -> None:
        super().__init__()
        self._folder_for = lru_cache(1024)(self._place_folders)  # a folder keeps its place

    def add(self, key: str, name: str) -> None:
        """Take up a name that was given earlier."""
        self._folder_for(*name.split("/")[:-1])
        self._take(name, key)
        self.set_name(key, name)

    def give(self, key: str, folders: Iterable[str], stem: str, extension: str) -> str:
        """Return the name nearest to the one wanted that is free for `key`."""
        start = f"{self._folder_for(*folders)}/{stem}"
        while not self._take(start + extension, key):
            start += unique_ending(key)
        self.set_name(key, start + extension)
        return start + extension

    def _place_folders(self, *folders: str) -> str:
        path = ""
        for folder in folders:
            path = f"{path}/{folder}" if path else folder
            while not self._take(path, _FOLDER):
                path += "~"
        return path

    def _take(self, path: str, key: str) -> bool:
        return self.take(unicodedata.normalize("NFKD", path).upper().casefold(), key)
