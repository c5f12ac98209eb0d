"""A state's trials, by shape. They belong to the site and not to a run, so a refresh keeps them."""

import sqlite3

from tornado_crawl.model.trial import Trial, warnings_in
from tornado_crawl.store.format import decoder, encode

decode_trial = decoder(Trial)


class Shapes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> dict[str, Trial]:
        return {
            shape: decode_trial(blob) for shape, blob in self._db.execute("SELECT * FROM shapes")
        }

    def warnings(self) -> list[str]:
        return warnings_in(self.all())

    def swap(self, shape: str, expected: Trial, new: Trial) -> Trial:
        """For use inside a transaction. See `Frontier.swap_trial`."""
        row = self._db.execute("SELECT trial FROM shapes WHERE shape = ?", [shape]).fetchone()
        if (found := decode_trial(row[0]) if row else Trial()) == expected:
            self._db.execute("INSERT OR REPLACE INTO shapes VALUES (?, ?)", [shape, encode(new)])
        return found
