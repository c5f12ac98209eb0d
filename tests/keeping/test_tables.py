"""A database, a Parquet file and gzipped JSON Lines show a crawl as truly as any other output."""

import contextlib
import gzip
import json
import random
import shutil
import signal
import sqlite3
import sys
import time
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.cluster.support import Cluster, Held, Server
from tests.keeping.helpers import outputs
from tests.support import cli, in_turn, page, read_csv, redirect, reply, start_cli, wait_until
from tornado_crawl import UsageError, crawl

NAMES = ["a.db", "a.parquet", "a.jsonl.gz"]
FLAGS = [f"--output={name}" for name in NAMES]
FIELDS = {"name": "h1", "price": "b::number", "day": "i::date", "tags[]": "u"}
FIELD_FLAGS = [f"--field={name}={selector}" for name, selector in FIELDS.items()]


def product(number, price=None):
    body = f"<h1>Item {number}</h1><b>£{price or number}</b><i>2025-03-04</i><u>a</u><u>b</u>"
    return page(title=f"Item {number}", body=body)


def shop(size):
    products = {f"/{number}": product(number) for number in range(1, size + 1)}
    return {"/": page(*products), **products}


def query(sql, path="a.db"):
    with contextlib.closing(sqlite3.connect(path, 30)) as db, db:
        return db.execute(sql).fetchall()


def prices(stem="a"):
    """Return them in order, once it is seen that the three files agree."""
    with gzip.open(f"{stem}.jsonl.gz") as lines:
        zipped = [json.loads(line)["fields"].get("price") for line in lines]
    in_parquet = pq.read_table(f"{stem}.parquet")["price"].to_pylist()
    assert (
        [(len(zipped),)]
        == [(len(in_parquet),)]
        == query("SELECT count(*) FROM pages", f"{stem}.db")
    )
    joined = "SELECT price FROM items JOIN pages ON id = page_id AND items.url = pages.url"
    in_database = [price for (price,) in query(joined, f"{stem}.db")]
    first, *others = (sorted(filter(None, found)) for found in (zipped, in_parquet, in_database))
    assert others == [first, first]
    return first


@pytest.mark.long  # pandas and DuckDB are slow to import
def test_they_open_with_their_types_in_duckdb_and_pandas(serve):
    import duckdb
    import pandas as pd

    site = serve(shop(3) | {"/2": product(2, 2.5)})
    records = crawl(site.url, field=FIELDS, links=True, meta=True, output=NAMES)
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    first = "SELECT price, day, tags, typeof(fetched_at) FROM 'a.parquet' WHERE name = 'Item 2'"
    assert duck.sql(first).fetchall() == [
        (2.5, date(2025, 3, 4), ["a", "b"], "TIMESTAMP WITH TIME ZONE")
    ]
    assert duck.sql("SELECT sum(fields.price) FROM 'a.jsonl.gz'").fetchall() == [(6.5,)]
    with contextlib.closing(sqlite3.connect("a.db")) as db:
        frames = [pd.read_sql("SELECT * FROM items", db), pd.read_parquet("a.parquet")]
    frames += [pd.json_normalize(pd.read_json("a.jsonl.gz", lines=True)["fields"])]
    frames += [pd.DataFrame(records.rows)]
    assert [frame["price"].sum() for frame in frames] == [6.5] * 4


def test_a_database_has_a_row_for_each_page_and_one_for_each_item(serve):
    site = serve(shop(2) | {"/": page("/1", "/2", "/gone")})
    crawl(site.url, field=FIELDS, output=NAMES)
    assert prices() == [1, 2]
    assert query("SELECT url, name, price, day, tags FROM items ORDER BY price") == [
        (f"{site.url}{n}", f"Item {n}", n, "2025-03-04", '["a","b"]') for n in (1, 2)
    ]
    assert query("SELECT status, count(*) FROM pages GROUP BY 1") == [(200, 3), (404, 1)]
    cli("export", "a.db.crawl", *(flag.replace("=a", "=b") for flag in FLAGS))
    assert prices("b") == [1, 2]
    crawl(site.url, field=FIELDS, output=NAMES, items_only=True, retry_failed=True)
    assert pq.read_table("a.parquet").column_names == ["name", "price", "day", "tags"]


def test_a_record_that_is_replaced_is_there_once(serve):
    door = redirect("/1", headers={"Set-Cookie": "seen=1"})
    site = serve(shop(2) | {"/1": in_turn(redirect("/door"), product(1)), "/door": door})
    crawl(site.url, field=FIELDS, output=NAMES)
    assert prices() == [1, 2]
    assert query("SELECT status FROM pages WHERE url LIKE '%/1'") == [(200,)]


def test_a_row_says_why_it_lacks_its_details(serve):
    rows = "<li><a href=/1>One</a><li><a href=/2>Two</a>"
    site = serve({"/": page(body=rows), "/1": product(1), "/2": reply(status=404)})
    job = {"each": "li", "field": {"name": "a"}, "follow": "a", "detail": {"price": "b::number"}}
    crawl(site.url, output=NAMES, **job)
    flat = [row for row in pq.read_table("a.parquet").to_pylist() if row["name"]]
    found = query("SELECT name, price, error FROM items")
    assert found == [(row["name"], row["price"], row["error"]) for row in flat]
    assert found[0] == ("One", 1, None) and "404" in found[1][2]


def test_a_guests_view_is_marked_in_every_output(serve):
    site = serve({"/": page("/1", "/cart/clear"), "/1": product(1), "/cart/clear": product(2)})
    job = (site.url, "--header", "Cookie: session=1", *FIELD_FLAGS)
    printed = cli(*job, *FLAGS, "-o", "a.csv", "-o", "a.txt", "--format", "csv")
    assert "does not say which pages are a guest's view" in printed.stderr
    marked = [(site.url + "cart/clear",)]
    for table in ("pages", "items"):
        assert query(f"SELECT url FROM {table} WHERE as_guest") == marked
    cookie = {"header": "Cookie: session=1"}
    plain = (crawl(site.url, field=field, **cookie).rows for field in (FIELDS, {}))
    for rows in (read_csv("a.csv"), pq.read_table("a.parquet").to_pylist(), *plain):
        assert [(row["url"],) for row in rows if row["as_guest"]] == marked
    assert Path("a.txt").read_text().count("(as a guest)") == 1
    items = cli("export", "a.db.crawl", "--items-only").stdout.splitlines()
    assert ["as_guest" in item for item in items] == [False, True]


def test_rows_are_the_items_or_else_the_pages(serve):
    site = serve(shop(1))
    field = {"price": "b::number"}
    assert crawl(site.url, field=field).rows == [{"url": site.url + "1", "price": 1}]
    assert crawl(site.url, field=field, items_only=True).rows == [{"price": 1}]
    assert crawl(site.url, field={"url": "h1"}).rows == [
        {"page_url": site.url + "1", "url": "Item 1"}
    ]
    assert [row["title"] for row in crawl(site.url).rows] == ["A page", "Item 1"]


def test_a_database_can_be_read_while_it_grows_and_no_reader_holds_up_the_crawl(serve):
    held = Held(product(3, 3.5))
    site = serve(shop(3) | {"/3": held})
    with start_cli(site.url, *FIELD_FLAGS, *FLAGS) as process:
        wait_until(lambda: held.arrivals and query("SELECT count(*) FROM items") == [(2,)])
        with contextlib.closing(sqlite3.connect("a.db", 30)) as reader:
            unfinished = reader.execute("SELECT * FROM pages")
            held.open()
            said = process.communicate()[1]
            assert len(unfinished.fetchall()) == 3
    assert process.returncode == 0, said
    assert prices() == [1, 2, 3.5]
    assert query("SELECT type FROM pragma_table_info('items') WHERE name = 'price'") == [("REAL",)]


def test_ctrl_c_leaves_whole_files_and_the_same_command_goes_on(serve):
    held = Held(product(3))
    site = serve(shop(3) | {"/3": held})
    with start_cli(site.url, *FIELD_FLAGS, *FLAGS) as process:
        wait_until(lambda: held.arrivals and query("SELECT count(*) FROM items") == [(2,)])
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert prices() == [1, 2]
    held.open()
    crawl(site.url, field=FIELDS, output=NAMES)
    assert prices() == [1, 2, 3]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_kill_9_at_random_points(serve, seed):
    chance, size = random.Random(seed), 2000
    site = serve(shop(size) | {"/1500": product(1500, 1500.5)})
    while True:
        with start_cli(site.url, *FIELD_FLAGS, *FLAGS, "--workers", 4) as process:
            hits = min(size, len(site.log) + chance.choice([0, 300, 600]))
            wait_until(lambda n=hits: len(site.log) >= n or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.2 if hits < size else 2))
            process.kill()
            said = process.stderr.read()
        if process.returncode != -signal.SIGKILL:
            break
        if Path("a.db").exists() and chance.random() < 0.5:
            assert query("PRAGMA integrity_check") == [("ok",)]
    assert process.returncode == 0 or "is finished" in said, said
    assert prices() == [1500.5 if n == 1500 else n for n in range(1, size + 1)]
    assert {path.name for path in Path().iterdir()} == {*NAMES, "a.db.crawl"}


@pytest.mark.long
def test_a_refresh_replaces_them_only_if_it_is_believed(serve):
    site = serve(shop(12))
    job = (site.url, *FIELD_FLAGS, *FLAGS, "--refresh")
    cli(*job)
    site.routes["/1"] = product(1, 99.5)
    cli(*job)
    assert prices() == [*range(2, 13), 99.5]
    before = outputs()
    site.routes |= {f"/{n}": page(title=f"Item {n}", body="Soon") for n in range(1, 13)}
    cli(*job, status=1)
    assert outputs() == before


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_is_made_again_and_another_is_never_replaced(serve, name):
    site, path = serve(shop(3)), Path(name)
    crawl(site.url, field=FIELDS, output=NAMES)
    for damage in (path.unlink, lambda: path.write_bytes(path.read_bytes()[:-30])):
        damage()
        crawl(site.url, field=FIELDS, output=NAMES, retry_failed=True)
        assert prices() == [1, 2, 3]
    path.write_text("Mine")
    with pytest.raises(UsageError, match="has been changed"):
        crawl(site.url, field=FIELDS, output=NAMES, retry_failed=True)
    assert path.read_text() == "Mine"
    crawl(site.url, field=FIELDS, output=NAMES, overwrite=True)
    assert prices() == [1, 2, 3]


@pytest.mark.parametrize("change", ["CREATE TABLE mine (note)", "UPDATE items SET price = 0"])
def test_what_a_user_has_written_in_the_database_is_not_lost(serve, change):
    site = serve(shop(3))
    crawl(site.url, field=FIELDS, output="a.db")
    query(change)
    before = outputs()
    with pytest.raises(UsageError, match="has been changed"):
        crawl(site.url, field=FIELDS, output="a.db", refresh=True)
    assert outputs() == before


def test_without_pyarrow_the_error_says_what_to_install(serve, monkeypatch):
    site = serve(shop(1))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"pip install 'tornado-crawl\[parquet\]'"):
        crawl(site.url, output="a.parquet")
    assert not site.log and not list(Path().iterdir())


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_a_clusters_export(serve):
    site, server = serve(shop(5)), Server(Path())
    try:
        cluster = Cluster(server.url)
        cluster("submit", site.url, *FIELD_FLAGS)
        cluster("node")
        for more in ((), ("--drain",), ()):
            cluster("export", *FLAGS, *more)
            assert prices() == [1, 2, 3, 4, 5]
    finally:
        server.kill()
