"""Adds up what an output holds, in a scratch database on disk, so that memory stays flat."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator

from tornado_crawl.model.holding import Holding


def totals(holdings: Iterable[Holding]) -> Counter[str]:
    sums: Counter[str] = Counter()

    def identities() -> Iterator[tuple[str, int]]:
        for what, _, amount, identity, _ in holdings:
            if identity is None:
                sums[what] += amount
            else:
                yield what, identity

    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE seen (what, identity, PRIMARY KEY (what, identity)) WITHOUT ROWID")
        db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", identities())
        sums.update(dict(db.execute("SELECT what, count(*) FROM seen GROUP BY what")))
    return sums


def greatest_loss(what: str, old: Iterable[Holding], new: Iterable[Holding]) -> str:
    """Return the URL that has lost most, or that is most like the others now."""
    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE held (url, sign, amount, identity)")
        for sign, holdings in ((1, old), (-1, new)):
            rows = ((h.url, sign, h.amount, h.identity) for h in holdings if h.what == what)
            db.executemany("INSERT INTO held VALUES (?, ?, ?, ?)", rows)
        [(url,)] = db.execute(
            "SELECT url FROM (SELECT *, count(*) OVER (PARTITION BY sign, identity) AS alike "
            "FROM held) GROUP BY url ORDER BY "
            "sum(sign * amount * CASE WHEN identity IS NULL THEN 1 ELSE 1.0 / alike END) DESC, url "
            "LIMIT 1"
        )
    return str(url)
