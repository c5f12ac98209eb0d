"""Whatever the items hold, a database and a Parquet file give every value back."""

import contextlib
import json
import sqlite3
from datetime import UTC, date, datetime

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tornado_crawl import Record
from tornado_crawl.outputs import formats
from tornado_crawl.outputs.export import write_records
from tornado_crawl.outputs.formats import Layout
from tornado_crawl.outputs.tables import MOST_FIELDS


def written(folder, items, **options):
    """Return the Parquet file's table, the columns and rows of `items`, and the remarks."""
    page = ("http://a.test/", 200, "ok", None, 0, None, None, 0, 0.0, None, None)
    records = [Record(*page, item) for item in items]
    layout = Layout.of({"items_only": True, **options})
    for name in ("a.parquet", "a.db"):
        remarks = write_records(folder / name, lambda: records, layout)
    with contextlib.closing(sqlite3.connect(folder / "a.db")) as db:
        columns = dict(db.execute("SELECT name, type FROM pragma_table_info('items')"))
        rows = [row[2:] for row in db.execute("SELECT * FROM items")]
    return pq.read_table(folder / "a.parquet"), columns, rows, remarks


@pytest.mark.parametrize(
    ("selector", "values", "arrow", "sql"),
    [
        ("b::number", [1, None, 2**62], "int64", "INTEGER"),
        ("b::number", [1, 2.5], "double", "REAL"),
        ("b::number", [None], "double", "REAL"),
        ("b::number", [2**53 + 1, 2.5], "string", "TEXT"),
        ("b::number", [2**63], "string", "TEXT"),
        ("b::number", [[1, None], [], [2.5]], "list<element: double>", "TEXT"),
        ("b::date", ["2025-03-04", None], "date32[day]", "DATE"),
        ("b::date", [None], "date32[day]", "DATE"),
        ("b::date", ["2025-03-04", "2025-03-04T10:00:00"], "timestamp[us]", "DATETIME"),
        ("b::date", ["2025-03-04T10:00:00+02:00"], "timestamp[us, tz=UTC]", "DATETIME"),
        ("b::date", ["2025-03-04T10:00:00+02:00", "2025-03-04"], "string", "TEXT"),
        ("b", ["2025-03-04"], "string", "TEXT"),
        ("b", ["007"], "string", "TEXT"),
        ("json:b", [True, False], "bool", "BOOLEAN"),
        ("json:b", [True, 1], "string", "TEXT"),
        ("json:b", [{"a": 1}, [[1]]], "string", "TEXT"),
        (None, ["2025-03-04"], "date32[day]", "DATE"),
        (None, ["2025-03-04", "2025-02-30"], "string", "TEXT"),
    ],
)
def test_the_type_of_a_column(tmp_path, selector, values, arrow, sql):
    items = [{"v": value, "n": 1} for value in values]
    table, columns, _, remarks = written(tmp_path, items, field=selector and {"v": selector})
    assert (str(table.schema.field("v").type), columns["v"]) == (arrow, sql)
    assert bool(remarks) == (arrow == "string" and "::" in (selector or ""))


def test_times_with_a_zone_are_given_in_utc(tmp_path):
    items = [{"v": "2025-03-04T01:00:00+02:00", "first": "0001-01-01T00:00:00+02:00"}]
    table, _, rows, _ = written(tmp_path, items)
    assert rows == [("2025-03-03T23:00:00Z", items[0]["first"])]
    assert table["v"].to_pylist() == [datetime(2025, 3, 3, 23, tzinfo=UTC)]


def stands_for(found, value):
    if isinstance(found, datetime):
        return found == datetime.fromisoformat(value)
    if isinstance(found, date):
        return found.isoformat() == value
    if isinstance(found, str) and isinstance(value, str) and found != value:
        return datetime.fromisoformat(found) == datetime.fromisoformat(value)
    if isinstance(found, list):
        return all(stands_for(*pair) for pair in zip(found, value, strict=True))
    if isinstance(found, str) and not isinstance(value, str):
        return json.loads(found) == value
    return found == value


MOMENTS = st.datetimes(timezones=st.sampled_from([None, UTC])) | st.dates()
SCALARS = (
    st.booleans(),
    st.integers(-(2**64), 2**64),
    st.integers(-9, 9) | st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=4),
    MOMENTS.map(lambda moment: moment.isoformat()),
)
KINDS = (*SCALARS, *(st.lists(s | st.none()) for s in SCALARS), st.just({"a": [1]}))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(KINDS), max_size=2), st.data())
def test_no_value_is_changed(tmp_path, monkeypatch, kinds, data):
    monkeypatch.setattr(formats, "_BATCH", 2)
    values = data.draw(st.lists(st.one_of(st.none(), *kinds), min_size=1, max_size=5))
    table, _, rows, _ = written(tmp_path, [{"v": value, "n": 1} for value in values])
    assert stands_for(table["v"].to_pylist(), values)
    assert stands_for([row[0] for row in rows], values)


def test_any_name_gets_a_column_of_its_own(tmp_path):
    names = ["a", "A", "", 'x"); DROP TABLE pages; --', "nul\0", "page_id", "URL", "fields.A"]
    table, columns, rows, _ = written(tmp_path, [{name: n for n, name in enumerate(names)}])
    assert rows == [tuple(range(len(names)))] == [tuple(table.to_pylist()[0].values())]
    assert list(columns) == [
        *("page_id", "page_url", "a", "fields.A", "fields.", names[3], "nul\ufffd"),
        *("fields.page_id", "URL", "fields.fields.A"),
    ]


def test_names_without_end_share_a_last_column(tmp_path):
    table, _, rows, remarks = written(tmp_path, [{f"n{n}": n for n in range(MOST_FIELDS + 2)}])
    rest = {f"n{n}": n for n in (MOST_FIELDS, MOST_FIELDS + 1)}
    assert json.loads(rows[0][-1]) == json.loads(table["more_fields"][0].as_py()) == rest
    assert "more_fields" in remarks[0]
