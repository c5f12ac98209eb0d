"""Reads a crawl's outputs into a form in which two crawls can be compared, and compares them."""

import contextlib
import csv
import gzip
import json
import re
import sqlite3
from pathlib import Path

#: The last two tell which of the pages that link to a page came first.
_BY_TIME_OR_ORDER = ("elapsed", "fetched_at", "changed_at", "id", "page_id", "referrer", "depth")
#: The undisturbed crawl does not trust the sitemap.
_BY_TRUST = ("kept_by_sitemap",)
#: Of a page's variants, the first to come gets the plain name.
_OF_A_LATER_VARIANT = re.compile(r"~[0-9a-f]{16}")
_WARC_RESPONSE = re.compile(
    rb"WARC-Type: response\r\n.*?WARC-Target-URI: (\S+)\r\nWARC-Payload-Digest: (\S+)", re.S
)


def timeless(record):
    return {name: v for name, v in record.items() if name not in _BY_TIME_OR_ORDER + _BY_TRUST}


def name_of(record):
    """A page that several rows of an input lead to has a record for each."""
    return f"{record['url']} {record.get('variant') or ''}".strip()


def records_in(folder):
    return [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]


def read_outputs(folder, options):
    """Return all that the outputs hold, under names that say where."""
    # Each refresh adds to an archive, and so does each run's browser, with its copy of a script.
    may_archive_twice = "refresh" in options or "render" in options
    found = {}
    records = records_in(folder)
    for record in records:
        found.setdefault(f"the record of {name_of(record)}", []).append(timeless(record))
    for row in (row for record in records for row in record.get("items") or ()):
        found.setdefault(f"the rows of listing {row.get('number', 1)}, in order", []).append(row)
    if (folder / "out.csv").exists():
        with open(folder / "out.csv", encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                name = f"the CSV rows of {row['url']} {row.get('number', '')}"
                found.setdefault(name, []).append(timeless(row))
    for table, rows in _typed_tables(folder):
        for row in rows:
            found.setdefault(f"the rows of {row['url']} in {table}", []).append(repr(timeless(row)))
            found[f"the rows of {row['url']} in {table}"].sort()
    if (folder / "out.warc").exists():
        for url, digest in _WARC_RESPONSE.findall((folder / "out.warc").read_bytes()):
            name = f"the captures of {url.decode()}"
            is_again = digest in found.setdefault(name, [])
            if not (is_again and may_archive_twice):
                found[name] = sorted([*found[name], digest])
    for name in ("markdown", "saved", "mirror"):
        for path in (folder / name).rglob("[!.]*"):
            if path.is_file() and ".tornado-crawl.next" not in path.parts:
                name = _OF_A_LATER_VARIANT.sub("", f"the file {path.relative_to(folder)}")
                found[name] = sorted([*found.get(name, []), _content(path)])
    return found


def _typed_tables(folder):
    if (path := folder / "out.jsonl.gz").exists():
        yield path.name, map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    if (path := folder / "out.parquet").exists():
        import pyarrow.parquet

        yield path.name, pyarrow.parquet.read_table(path).to_pylist()
    if (path := folder / "out.db").exists():
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.row_factory = sqlite3.Row
            for table in ("pages", "items"):
                yield table, map(dict, db.execute(f"SELECT * FROM {table}"))


def _content(path: Path):
    text = _OF_A_LATER_VARIANT.sub("", path.read_text())
    lines = [line for line in text.splitlines() if not line.startswith("time:")]
    return sorted(lines) if path.name.startswith("llms") else lines


def differences(expected, found):
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            yield f"{name}\n    should be {expected.get(name)}\n    but is    {found.get(name)}"


def untruths(folder, site):
    """Yield what the records say that is not so on the site."""
    records = {record["url"].removeprefix(site.origin): record for record in records_in(folder)}
    for path, record in records.items():
        page, price = site.pages.get(path), record["fields"].get("price")
        if page and record["title"] != page.title:
            yield f"{path} is not titled {record['title']!r}"
        if (
            page
            and page.data
            and record["fields"]
            and price != str(json.loads(site.answer(page.data, True).body)["price"])
        ):
            yield f"the script of {path} does not show the price {price}"
        if price and int(price) > 1000:
            yield f"{path} has a guest's price"
        referrer = (record["referrer"] or "").removeprefix(site.origin)
        if referrer and (referrer, path) != ("/robots.txt", "/sitemap.xml"):
            answer = site.answer(referrer, is_member=not records.get(referrer, {}).get("as_guest"))
            if referrer not in records or not (
                answer.location == path
                or f'"{path}"' in answer.body
                or record["url"] in answer.body
            ):
                yield f"{path} has the referrer {referrer}, which does not lead to it"
    for path in sorted(site.pages.keys() - records.keys()):
        if "/" in records:  # the whole site was crawled
            yield f"{path} has no record"
