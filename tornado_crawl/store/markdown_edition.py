"""What is judged of all pages together: which get a Markdown file, and less which blocks.

It goes by the set of pages alone, so the order in which they were fetched has no bearing.
"""

import sqlite3
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from tornado_crawl.markdown import repeats
from tornado_crawl.model.markdown import Facts
from tornado_crawl.model.messages import Notes, request_of
from tornado_crawl.urls import host_of

_SAMPLE = 200
_TABLE = """CREATE TABLE pages (
    key TEXT PRIMARY KEY, host TEXT, has_text, title, description, canonical, digest,
    noindex, is_start, is_guessed, remark, left_out) WITHOUT ROWID"""
#: Of equal pages, the one that stays is the one that they name, or has the plainest address.
_ALL_BUT_THE_BEST = """UPDATE pages SET left_out = ? WHERE key IN (
    SELECT key FROM (
        SELECT key, row_number() OVER (
            PARTITION BY {0} ORDER BY key != canonical, instr(key, '?') > 0, length(key), key
        ) AS place FROM pages WHERE left_out = '' AND length({0}))
    WHERE place > 1)"""
_NOINDEX = """UPDATE pages SET left_out = 'marked noindex' WHERE noindex AND has_text
    AND host NOT IN (SELECT host FROM pages WHERE is_start AND noindex)"""
_LESS_REPEATS = "without blocks that most pages repeat; --content overrules this"


class EditionPage(NamedTuple):
    key: str
    host: str
    title: str
    description: str
    is_guessed: bool
    noindex: bool
    is_left_out: bool


class Edition:
    """The pages wait in a scratch database on disk, so memory stays flat."""

    def __init__(self, text_of: Callable[[str], bytes]) -> None:
        """`text_of` returns the whole file of the page with a key."""
        self.text_of = text_of
        self._db = sqlite3.connect("")
        self._db.execute(_TABLE)
        self._is_judged = False

    def close(self) -> None:
        self._db.close()

    def add(self, key: str, notes: Notes) -> None:
        """A page's later notes replace its earlier."""
        if not (notes.markdown or notes.markdown_facts):
            return
        self._is_judged = False
        facts = notes.markdown_facts or Facts()
        url = key.split(" ")[1] if " " in key else key
        canonical = (url == key and facts.canonical) or key  # a POST's answer is its own page
        self._db.execute(
            "INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '')",
            (
                *(key, host_of(url), bool(notes.markdown), facts.title, facts.description),
                *(canonical, facts.digest, facts.noindex, facts.is_start, facts.is_guessed),
                facts.remark,
            ),
        )

    def remove(self, key: str) -> None:
        self._is_judged = False
        self._db.execute("DELETE FROM pages WHERE key = ?", [key])

    def _judge(self) -> None:
        if not self._is_judged:
            run = self._db.execute
            run("UPDATE pages SET left_out = CASE WHEN has_text THEN '' ELSE remark END")
            run(_NOINDEX)
            run(_ALL_BUT_THE_BEST.format("canonical"), ["same canonical URL as another page"])
            run(_ALL_BUT_THE_BEST.format("digest"), ["same content as another page"])
            run("CREATE INDEX IF NOT EXISTS by_host ON pages (host)")
            self._is_judged = True

    def pages(self) -> Iterator[EditionPage]:
        """Yield each page that has a text, by host and then by address."""
        self._judge()
        rows = self._db.execute(
            "SELECT key, host, title, description, is_guessed, noindex, left_out != '' FROM pages "
            "WHERE has_text ORDER BY host, key"
        )
        return map(EditionPage._make, rows)

    def sites(self) -> Iterator[tuple[frozenset[int], Iterator[EditionPage]]]:
        """Yield the blocks that each host repeats, with its pages."""
        for host, pages in groupby(self.pages(), lambda page: page.host):
            sample = self._db.execute(
                "SELECT key FROM pages WHERE host = ? AND is_guessed AND left_out = '' "
                "ORDER BY digest, key LIMIT ?",
                [host, _SAMPLE],
            )
            yield repeats.repeated_in(self.text_of(key) for (key,) in sample), pages

    def front_pages(self) -> dict[str, EditionPage]:
        """By host. If any host has a start page, the others were only linked to, and have none."""
        rows = self._db.execute(
            "SELECT key, host, title, description, is_guessed, noindex, 0 FROM pages "
            "WHERE has_text AND is_start = (SELECT max(is_start) FROM pages WHERE has_text) "
            "ORDER BY host, length(key), key"
        )
        by_host = groupby(map(EditionPage._make, rows), lambda page: page.host)
        return {host: next(pages) for host, pages in by_host}

    def remarks(self, trimmed: int) -> list[str]:
        """Count the files, and whatever was left out. `trimmed` files lost repeated blocks."""
        self._judge()
        [(files,)] = self._db.execute("SELECT count(*) FROM pages WHERE left_out = ''")
        rows = self._db.execute(
            "SELECT count(*), left_out != '', coalesce(nullif(left_out, ''), remark) AS why, "
            "min(key) FROM pages WHERE why != '' GROUP BY 2, 3 ORDER BY 2 DESC, 1 DESC, 3"
        )
        lines = [
            f"{count:>9,}  {'left out: ' * is_left_out}{why}, as in {request_of(key)[1][:200]}"
            for count, is_left_out, why, key in rows
        ]
        lines += [f"{trimmed:>9,}  {_LESS_REPEATS}"] * bool(trimmed)
        return [f"Markdown: {files:,} file{'s' * (files != 1)}{'.:'[bool(lines)]}", *lines]
