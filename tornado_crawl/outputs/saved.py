"""`--save`: a folder with a file for each response, kept in step with the state.

The catalogue is written before the files that it names, and both before the state's commit. So
after a crash every file is known, and any that is incomplete belongs to a task that is pending.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tornado_crawl.model.body import Body
from tornado_crawl.model.holding import Holding
from tornado_crawl.model.messages import GONE, Response, Result
from tornado_crawl.outputs import folders
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.catalogue import CATALOGUE, Catalogue, enter, entries_in
from tornado_crawl.outputs.holdings import Pages, in_files
from tornado_crawl.outputs.names import saved_name
from tornado_crawl.outputs.tracked import writing
from tornado_crawl.parsing.html import is_html
from tornado_crawl.store.format import Checkpoint
from tornado_crawl.store.state import Store
from tornado_crawl.urls.filetypes import FileTypes, offered_name

#: Where a refresh puts its files until it is believed.
_NEXT = ".tornado-crawl.next"


def lost_from(places: Iterable[Path], store: Store) -> Callable[[str], bool]:
    """Return a test of whether a key's task must be done again, because its file was lost."""
    lost: set[str] = set()
    for place in places:
        with writing(place):
            if not (place / CATALOGUE).is_file():
                return lambda key: True
            for key, name in entries_in(place):
                paths = (f"{place}/{_NEXT}/{name}", f"{place}/{name}")
                size = next(map(os.path.getsize, filter(os.path.exists, paths)), None)
                # A power cut may leave a file its name and none of its content.
                if size is None or (not size and (record := store.record(key)) and record.size):
                    lost.add(key)
    return lost.__contains__


class SavedFiles(Output):
    is_folder = True
    flag = "--save"

    @property
    def types(self) -> Sequence[str]:
        return self.job.save_type

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        self.checkpoint = known[0] if known else Checkpoint(head=os.urandom(16).hex().encode())
        folders.refuse_foreign(self.path, self.flag, self.checkpoint.head, self.job.overwrite)
        self._types = FileTypes(self.types)
        self._next = self.path / _NEXT
        self._opened = contextlib.ExitStack()
        self._is_empty = True
        self._saved = 0

    def open(self) -> None:
        self._take_folder()
        with writing(self.path):
            self._bring_in(folders.move)
            self._discard()
            self._read_catalogues(self.path)

    def append(self, results: list[Result]) -> None:
        self._save(results, self.path)

    def close(self, in_a_hurry: bool) -> None:
        with self._opened, writing(self.path):
            if not (in_a_hurry or self.store.is_broken):
                self.tidy()

    def open_draft(self, is_new: bool) -> None:
        self._take_folder()
        with writing(self.path):
            if is_new:
                self._discard()
            self._next.mkdir(exist_ok=True)
            self._read_catalogues(self.path, self._next)

    def append_draft(self, results: list[Result]) -> None:
        if keys := {r.task.key for r in results if r.task.redone and r.notes.last_good}:
            with writing(self.path):
                self._withdraw_from_draft(keys)
        self._save(results, self._next)

    def close_draft(self, discard: bool) -> None:
        self._opened.close()
        if discard:
            self._saved, self._is_empty = 0, False
            with writing(self.path):
                self._discard()

    def swap(self) -> None:
        from tornado_crawl.outputs.exchange import all_at_once

        self._take_folder()
        folder = self.path
        names = (name for place in (folder, self._next) for _, name in entries_in(place))
        with writing(folder):
            with all_at_once(folder, {name.partition("/")[0] for name in names}) as self.path:
                if self.path != folder:
                    enter(self.path, entries_in(folder))
                self._bring_in(folders.move if self.path == folder else folders.link)
                self._read_catalogues(self.path)
                self.close(in_a_hurry=False)
            self.path = folder
            self._discard()

    def remarks(self) -> list[str]:
        if self.store.meta.draft or not (self._saved or self._is_empty):
            return []
        if self._saved:
            return [f"Saved {self._saved:,} file{'s' * (self._saved > 1)} in {self.path}."]
        wanted = f" of type {' or '.join(self.types)}" if self.types else ""
        return [f"Nothing was saved in {self.path}: the crawl found no file{wanted}."]

    def holdings(self, pages: Pages) -> Iterator[Holding]:
        return in_files(self._types, pages)

    def _wants(self, result: Result, response: Response) -> bool:
        url = result.task.url
        if result.task.role == "asset" and not self._types.may_lead_to_one(url):
            return False  # it was fetched for another output
        return self._types.match(url, response)

    def write(self, place: Path, name: str, result: Result, body: Body) -> None:
        folders.write_whole(place, name, body)

    def tidy(self) -> None:
        """Remove the files of the pages that are gone, and those that have had a change of name."""
        is_whole = self.store.covers_previous_run()
        for key, name in entries_in(self.path):
            if self._is_gone(key, is_whole):
                self.catalogue.drop(key)
            if self.catalogue.name_of(key).lower() != name.lower():  # some disks ignore case
                folders.remove(self.path, name)
        (self.path / folders.PART).unlink(missing_ok=True)
        enter(self.path, self.catalogue, folders.PART)
        os.replace(self.path / folders.PART, self.path / CATALOGUE)

    def _is_gone(self, key: str, is_whole: bool) -> bool:
        """A page that merely fails is not."""
        if (record := self.store.record(key)) and record.outcome == "ok":
            return False  # its notes are long, and need not be read
        record, notes = self.store.result(key) or (None, None)
        if record is None:  # its rows may still wait for their detail pages
            return is_whole and not (notes and notes.scraped)
        if not (notes and notes.last_good):
            task = self.store.task_of(key)
            if task and task.redone:
                return True  # its file is of an answer that was disproved
        return record.outcome == "redirect" or record.status in GONE

    def _take_folder(self) -> None:
        self.save_checkpoint()
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            if self.job.overwrite:
                self._discard()
                for _, name in entries_in(self.path):
                    folders.remove(self.path, name)
                (self.path / CATALOGUE).unlink(missing_ok=True)
            folders.write_whole(self.path, folders.LABEL, self.checkpoint.head)
            enter(self.path, [])

    def _read_catalogues(self, *places: Path) -> None:
        self.catalogue = self._opened.enter_context(contextlib.closing(Catalogue()))
        for place in places:
            for key, name in entries_in(place):
                self.catalogue.add(key, name)
                self._is_empty = False

    def _save(self, results: list[Result], place: Path) -> None:
        files = []
        for result in results:
            response = result.response
            if not response or response.body is None or not _is_good(response):
                continue
            if self._wants(result, response):
                files.append((self._name_for(result, response), result, response.body))
        with writing(self.path):
            enter(place, ((result.task.key, name) for name, result, _ in files))
            for name, result, body in files:
                self.write(place, name, result, body)
        self._saved += len(files)

    def _withdraw_from_draft(self, keys: set[str]) -> None:
        """Their last good files are to stay, and not give way to those of disproved answers."""
        for name in filter(None, map(self.catalogue.name_of, keys)):
            folders.remove(self._next, name)
        published = [(key, name) for key, name in entries_in(self.path) if key in keys]
        enter(self._next, published)
        for key, name in published:
            self.catalogue.add(key, name)

    def _name_for(self, result: Result, response: Response) -> str:
        content_type = "text/html" if is_html(response) else response.content_type
        wanted = saved_name(result.task.url, content_type, offered_name(response))
        return self.catalogue.give(result.task.key, *wanted)

    def _bring_in(self, put: Callable[[str, str], None]) -> None:
        """Put what a believed refresh has fetched in place. After a kill, do it again."""
        enter(self.path, entries_in(self._next))
        for _, name in entries_in(self._next):
            if (self._next / name).exists():
                put(f"{self._next}/{name}", f"{self.path}/{name}")

    def _discard(self) -> None:
        if self._next.exists():
            shutil.rmtree(self._next)


def _is_good(response: Response) -> bool:
    return not response.fault and (response.status or 0) < 300
