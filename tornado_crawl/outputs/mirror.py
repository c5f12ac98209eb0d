"""`--mirror`: saved files whose links lead to each other, so that the site works from disk.

A page is written as soon as it is committed, with a guess at the name of each file that is yet to
come. When the crawl ends, the pages for which a guess was wrong are written again.
"""

import posixpath
import re
import shlex
from collections.abc import Callable
from functools import partial
from html import escape
from itertools import compress
from operator import ne
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.body import Body
from tornado_crawl.model.messages import Response, Result
from tornado_crawl.outputs import folders, mirror_offline
from tornado_crawl.outputs.names import saved_name
from tornado_crawl.outputs.saved import SavedFiles
from tornado_crawl.outputs.tracked import writing
from tornado_crawl.parsing import templates
from tornado_crawl.parsing.scripts import NEEDS_RENDER
from tornado_crawl.store.format import Checkpoint
from tornado_crawl.urls.filetypes import is_surely_a_file
from tornado_crawl.urls.parameters import Parameters

T = TypeVar("T")
_PLAIN_PATH = re.compile(r"(?:[\w.-]+/)*[\w.-]*\w", re.ASCII)
_FRONT_PAGE = (
    '<!doctype html><meta charset="utf-8"><title>{url}</title>\n'
    '<meta http-equiv="refresh" content="0; url={href}"><a href="{href}">{url}</a>\n'
)


class _Template(Struct):
    """The only one of a page's notes that is needed here."""

    template: bytes | None = None


class _Memo(dict[str, T]):
    """A function's results. A page has hundreds of links, and a known one costs no Python call."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, key: str) -> T:
        value = self[key] = self._function(key)
        return value


class Mirror(SavedFiles):
    flag = "--mirror"
    types = ()

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        super().examine(known, batch)
        self._parameters = Parameters(self.job.ignore_param, self.job.keep_param)
        #: Where each URL leads: "/" and a name in the folder, or else the URL itself.
        self._targets = _Memo(self._target_for_now)
        #: For each folder, the way from it to each target.
        self._ways = _Memo(lambda folder: _Memo(partial(_way, folder)))
        self._remembered = 0
        self._has_busy_scripts = False
        #: The key, name, template and body of each page that waits for its commit.
        self._pages: list[tuple[str, str, bytes, Body]] = []

    def append(self, results: list[Result]) -> None:
        super().append(results)
        names = {key: name for key, name, _, _ in self._pages}
        for result in results:
            url = result.task.url
            if self._targets.get(url) != f"/{names.get(url)}":  # most guesses are right
                self._targets.pop(url, None)

    def write(self, place: Path, name: str, result: Result, body: Body) -> None:
        if not result.notes.template:
            folders.write_whole(place, name, body)
        elif place == self.path:  # a refresh's pages wait in the state
            self._pages.append((result.task.key, name, result.notes.template, body))

    def settle(self) -> None:
        """Only now does the state know which of the pages' links are to be fetched."""
        with writing(self.path):
            while self._pages:
                key, name, packed, body = self._pages.pop()
                template = templates.unpacked(packed, body)
                targets = self._targets_of(template)
                folders.write_whole(self.path, name, self._filled(name, template, targets))
                self.catalogue.note_targets(key, targets)

    def tidy(self) -> None:
        super().tidy()
        self._targets = _Memo(partial(self._target, self._after_redirects))
        wrong = self._wrong_guesses()
        for key, name, hashes in self.catalogue.with_targets():
            if hashes is None or wrong is None or not wrong.isdisjoint(hashes):
                notes = self.store.notes(key, _Template)
                if notes and notes.template:
                    template = templates.unpacked(notes.template)
                    self._update(name, self._filled(name, template, self._targets_of(template)))
        self._write_front_page()
        if self.job.renders:
            for name, text in mirror_offline.files_at_the_top(self.catalogue).items():
                self._update(name, text)

    def _wrong_guesses(self) -> set[int] | None:
        """Return the hashes of the targets that were wrong, or None if they are too many."""
        wrong = set()
        for url, target in self.catalogue.leads():
            if target != self._target(self._after_redirects, url):
                wrong.add(hash(target))
                if len(wrong) > limits.LINK_CACHE:
                    return None
        return wrong

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if self._has_busy_scripts and not self.job.renders:
            remarks.append(NEEDS_RENDER.format(copy=self.path))
        elif self._has_busy_scripts:
            folder = shlex.quote(str(self.path))
            remarks.append(
                "A browser does not let the copy's scripts load files from disk. To use it all, "
                f"serve it: python -m http.server --bind 127.0.0.1 --directory {folder}"
            )
        return remarks

    def _wants(self, result: Result, response: Response) -> bool:
        self._has_busy_scripts |= result.notes.needs_browser
        is_a_wrong_guess = result.task.guessed and not result.record
        return not is_a_wrong_guess and super()._wants(result, response)

    def _update(self, name: str, text: bytes) -> None:
        """A file that is right keeps its time, for the sake of backups and rsync."""
        path = self.path / name
        if not (path.exists() and path.stat().st_size == len(text) and path.read_bytes() == text):
            folders.write_whole(self.path, name, text)

    def _write_front_page(self) -> None:
        """Lead from the top of the folder to the first URL that the crawl has a file for."""
        for record in self.store.records():
            if name := self.catalogue.name_of(record.url) or self._after_redirects(record.url):
                text = _FRONT_PAGE.format(url=escape(record.url), href=quote(name))
                return self._update("index.html", text.encode())

    def _targets_of(self, template: templates.Template) -> list[str]:
        if len(self._targets) > limits.LINK_CACHE:
            self._targets.clear()
        return list(map(self._targets.__getitem__, template.links.values()))

    def _filled(self, name: str, template: templates.Template, targets: list[str]) -> bytes:
        folder = f"/{name.rpartition('/')[0]}/"
        ways = self._ways[folder]
        known = len(ways)
        differs = map(ne, template.links, map(ways.__getitem__, targets))
        changes = {
            address: ways[target]
            for address, target in compress(zip(template.links, targets, strict=True), differs)
            if not _leads_to(target, folder, address)
        }
        self._remembered += len(ways) - known
        if self._remembered > limits.LINK_CACHE:
            self._ways.clear()
            self._remembered = 0
        text = template.filled(changes)
        return mirror_offline.with_tag(text, name, template) if template.app_url else text

    def _target_for_now(self, url: str) -> str:
        target = self._target(self._guess, url)
        self.catalogue.note_lead(url, target)
        return target

    def _target(self, otherwise: Callable[[str], str], url: str) -> str:
        name = self.catalogue.name_of(url)
        if not name:
            clean = self._parameters.cleaned(url)
            name = (clean != url and self.catalogue.name_of(clean)) or otherwise(clean)
        return f"/{name}" if name else url

    def _guess(self, url: str) -> str:
        if self.store.record(url):
            return self._after_redirects(url)
        if not self.store.task_of(url):
            return ""
        places, stem, extension = saved_name(url, "" if is_surely_a_file(url) else "text/html")
        return f"{'/'.join(places)}/{stem}{extension}"

    def _after_redirects(self, url: str) -> str:
        for _ in range(limits.REDIRECTS):
            record = self.store.record(url)
            if not (record and record.redirect_to):
                break
            url = record.redirect_to
            if name := self.catalogue.name_of(url):
                return name
        return ""


def _leads_to(target: str, folder: str, address: str) -> bool:
    """Whether an address that is not the shortest way works all the same.

    >>> _leads_to("/site/a/b.html", "/site/a/", "../a/b.html")
    True
    """
    if not target.startswith("/"):
        return address.startswith(("http://", "https://")) and address.isascii()
    return bool(_PLAIN_PATH.fullmatch(address)) and posixpath.normpath(folder + address) == target


def _way(folder: str, target: str) -> str:
    """
    >>> _way("/site/a/b/", "/site/a/c.html"), _way("/site/", "https://elsewhere.test/")
    ('../c.html', 'https://elsewhere.test/')
    """
    if not target.startswith("/"):
        return target
    up = ""
    while not target.startswith(folder):
        folder, up = folder[: folder.rindex("/", 0, -1) + 1], up + "../"
    way = up + target[len(folder) :]
    return way if way.isascii() else quote(way)
