"""A folder with a Markdown file for each page, kept in step with the state."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.holding import WORDS, Holding
from tornado_crawl.model.markdown import Facts
from tornado_crawl.model.messages import Notes, Result
from tornado_crawl.outputs import folders
from tornado_crawl.outputs.base import Output
from tornado_crawl.outputs.holdings import Pages
from tornado_crawl.outputs.markdown_names import file_name
from tornado_crawl.outputs.markdown_publish import publish
from tornado_crawl.outputs.tracked import writing
from tornado_crawl.store.format import Checkpoint
from tornado_crawl.store.markdown_edition import Edition

_FRONT = b"---\nurl: "


class MarkdownFolder:
    """Writes pages' files. It knows nothing of a state."""

    def __init__(self, path: Path, label: bytes | None, overwrite: bool) -> None:
        """Refuse a folder that holds anything, unless it bears `label` or may be overwritten."""
        if path == Path("-"):
            raise UsageError("--markdown names a folder. To print, crawl with --format markdown.")
        self.path = path
        self._overwrite = overwrite
        folders.refuse_foreign(path, "--markdown", label, overwrite)

    def open(self, label: bytes) -> None:
        """Make the folder. To overwrite is to remove earlier pages; other files stay."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            if self._overwrite:
                for key in list(self._pages()):
                    self.remove(key)
            folders.write_whole(self.path, folders.LABEL, label)

    def write(self, key: str, markdown: bytes) -> None:
        """Save the file of the task with this `key`."""
        path = f"{self.path}/{_name_of(key)}"
        with writing(self.path):
            try:
                _create(path, markdown)
            except FileExistsError:
                folders.write_whole(self.path, _name_of(key), markdown)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                _create(path, markdown)

    def repair(self, key: str, markdown: bytes) -> None:
        """Save a file that is missing or cut short. One that was edited is left alone."""
        path = self.path / _name_of(key)
        with writing(path):
            size = path.stat().st_size if path.exists() else 0
            if not size or (size < len(markdown) and markdown.startswith(path.read_bytes())):
                self.write(key, markdown)

    def remove(self, key: str) -> None:
        folders.remove(self.path, _name_of(key))

    def export(self, pages: Iterable[tuple[str, Notes]]) -> list[str]:
        """Write all the pages at once, and return what the summary should say."""
        edition = Edition(lambda key: (self.path / _name_of(key)).read_bytes())
        with contextlib.closing(edition):
            for key, notes in pages:
                edition.add(key, notes)
                if notes.markdown:
                    self.write(key, notes.markdown)
            return publish(edition, self.path, _name_of)

    def _pages(self) -> Iterator[str]:
        """Yield the URL of each file that lies where its own front matter says it should."""
        for path in self.path.rglob("*.md"):
            with contextlib.suppress(OSError, ValueError, IndexError), path.open("rb") as file:
                if file.read(len(_FRONT)) == _FRONT:
                    url = msgspec.json.decode(file.readline(100_000), type=str)
                    if self.path / file_name(url) == path:
                        yield url


def _create(path: str, content: bytes) -> None:
    """A new file needs no draft: if a crash cuts it short, its page is not yet committed."""
    with open(path, "xb", buffering=0) as file:
        written = 0
        while written < len(content):  # a disk that is nearly full takes only a part
            written += file.write(content[written:])


def _name_of(key: str) -> str:
    """Two POSTs to one URL are two pages, told apart by the rest of their keys."""
    if " " not in key:
        return file_name(key)
    method, url, body = key.split(" ")
    return file_name(f"{url}#{method}{body}")


class MarkdownOutput(Output):
    """The state holds every page's Markdown, so whatever the folder has lost is rebuilt."""

    is_folder = True

    def examine(self, known: list[Checkpoint], batch: int) -> None:
        self.checkpoint = known[0] if known else Checkpoint(head=os.urandom(16).hex().encode())
        self._folder = MarkdownFolder(self.path, self.checkpoint.head, self.job.overwrite)
        self._remarks: list[str] = []

    def open(self) -> None:
        self.save_checkpoint()
        self._folder.open(self.checkpoint.head)
        # A folder that sat out a part of the crawl may hold files that are out of date.
        is_in_step = self.checkpoint.batch == self.store.meta.batch
        is_refreshed = self.store.meta.is_swapping and not self.store.meta.is_read_anew
        self._edition = Edition(self._whole_file)
        for key, _, notes in self.store.results():
            is_current = is_in_step or (is_refreshed and (notes.unchanged or notes.last_good))
            self._save(key, notes, bool(is_current))
        for key in self.store.drafts.swapped_out():
            self._folder.remove(key)
        self.checkpoint.batch = self.store.meta.batch

    def swap(self) -> None:
        from tornado_crawl.outputs.exchange import all_at_once

        folder = self.path
        self.save_checkpoint()
        self._folder.open(self.checkpoint.head)
        hosts = {_name_of(key).partition("/")[0] for key in self.store.drafts.keys_of_both()}
        with writing(folder), all_at_once(folder, hosts) as twin:
            self.path = self._folder.path = twin
            super().swap()
        self.path = self._folder.path = folder

    def append(self, results: list[Result]) -> None:
        for result in results:
            self._save(result.task.key, result.notes, result.notes.unchanged)

    def _save(self, key: str, notes: Notes, is_current: bool) -> None:
        """`publish` decides on a `noindex` page, and mends a file that it may have cut down."""
        self._edition.add(key, notes)
        facts = notes.markdown_facts or Facts()
        if not notes.markdown or (is_current and (facts.noindex or facts.is_guessed)):
            return
        if facts.noindex:
            self._folder.remove(key)
        else:
            (self._folder.repair if is_current else self._folder.write)(key, notes.markdown)

    def _whole_file(self, key: str) -> bytes:
        notes = self.store.notes(key, Notes)
        return (notes and notes.markdown) or b""

    def holdings(self, pages: Pages) -> Iterator[Holding]:
        counts_words = not self.store.meta.is_read_anew  # or --content may have been changed
        with contextlib.closing(Edition(self._whole_file)) as edition:
            for task, page in pages:
                if page.record.outcome == "ok":
                    edition.add(task.key, page.notes)
                    if counts_words:
                        text = (page.notes.markdown or b"").partition(b"\n---\n")[2]
                        yield Holding(WORDS, task.url, len(text.split()), part_of=task.key)
            yield from (Holding("files", p.key) for p in edition.pages() if not p.is_left_out)

    def remarks(self) -> list[str]:
        return self._remarks

    def close(self, in_a_hurry: bool) -> None:
        """After a whole refresh, remove the pages that are gone. Then judge the rest together."""
        store = self.store
        if (
            store.meta.run > 1
            and not (in_a_hurry or store.is_broken)
            and store.covers_previous_run()
        ):
            for key, before, now in store.both_runs():
                if before and before.notes.markdown and not (now and now.notes.markdown):
                    self._folder.remove(key)
        with contextlib.closing(self._edition):
            if not (in_a_hurry or store.is_broken):
                for key, _ in store.retractions.withdrawn():
                    notes = store.notes(key, Notes) or Notes()
                    if not notes.markdown:
                        self._folder.remove(key)
                        self._edition.remove(key)
                        self._edition.add(key, notes)
                self._remarks = publish(self._edition, self.path, _name_of)
