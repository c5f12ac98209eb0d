"""States and outputs that are not this crawl's are refused by name, and left as they were."""

import ast
import contextlib
import re
import sqlite3
import threading
from pathlib import Path

import pytest

import tornado_crawl
from tests.crawling import misbehaviours as bad
from tests.support import cli, page, read_jsonl, start_cli, wait_until
from tornado_crawl import crawl
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.store.format import MIGRATIONS
from tornado_crawl.store.state import Store

STATE, OUTPUT = Path("out.jsonl.crawl"), Path("out.jsonl")


@pytest.fixture
def site(serve):
    """A site of 30 pages, 10 of which have been crawled."""
    site = serve(otherwise=bad.tree(30))
    crawl(site.url + "0", output=OUTPUT, max_pages=10)
    return site


def go_on(site, **options):
    return crawl(site.url + "0", **{"output": OUTPUT, **options})


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def assert_refused(site, words, **options):
    before, asked = files(), len(site.log)
    with pytest.raises(UsageError, match=words):
        go_on(site, **options)
    assert files() == before
    assert len(site.log) == asked


def sql(statement):
    with contextlib.closing(sqlite3.connect(STATE)) as db, db:
        db.execute(statement)


def overwrite_middle():
    data = STATE.read_bytes()
    third = len(data) // 3
    STATE.write_bytes(data[:third] + b"\xff" * third + data[2 * third :])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: STATE.write_text("my notes, which are not a database\n"), "is damaged, or is not"),
        (lambda: STATE.write_text("\n"), "is not a state file"),
        (lambda: STATE.write_bytes(STATE.read_bytes()[:20_000]), "is damaged"),
        (overwrite_middle, "is damaged"),
        (lambda: sql("UPDATE meta SET meta = x'00'"), "is damaged"),
        (lambda: sql("DELETE FROM meta"), "is damaged"),
        (lambda: sql("PRAGMA application_id = 7"), "is not a state file"),
        (lambda: sql("PRAGMA user_version = 99"), "has the newer format 99"),
    ],
)
def test_a_bad_state_is_refused(site, spoil, words):
    spoil()
    assert_refused(site, f"out.jsonl.crawl {words}")
    assert len(go_on(site, overwrite=True)) == len(read_jsonl(OUTPUT)) == 30


def test_sql_is_written_only_in_the_store_and_the_frontier():
    root = Path(tornado_crawl.__file__).parent
    statement = re.compile(r"\b(SELECT .* FROM|INSERT .*INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA) ")
    no_states = {root / "outputs/database.py", root / "job/rows.py"}
    users = {
        path.relative_to(root).parts[0]
        for path in set(root.rglob("*.py")) - no_states
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if (isinstance(node, ast.Constant) and statement.search(str(node.value)))
        or (isinstance(node, ast.Attribute) and node.attr == "db")
        or (isinstance(node, ast.alias) and node.name == "sqlite3")
    }
    assert users == {"store", "frontier"}


def test_a_migration_happens_once_wholly_and_only_to_a_state_that_is_accepted(site):
    def migrate(db):
        db.execute("CREATE TABLE later (x)")
        db.execute(next(statements))

    statements = iter(["not SQL", "SELECT 1", "SELECT 1"])
    MIGRATIONS.append(migrate)
    try:
        assert_refused(site, "belongs to another job", scope="any")
        assert_refused(site, "syntax error")
        assert len(go_on(site)) == 20
        for store in (Store.open(STATE), Store.create(Path("new"), {})):
            with store:
                assert store.db.execute("SELECT count(*) FROM later").fetchone() == (0,)
    finally:
        MIGRATIONS.pop()
    assert_refused(site, "has the newer format")


def test_a_timeline_replaces_only_a_timeline(site):
    Path("logo.svg").write_text("<svg><text>Mine</text></svg>")
    assert_refused(site, "logo.svg exists.*--overwrite", timeline="logo.svg")
    go_on(site, timeline="logo.svg", overwrite=True, workers=1000)
    crawl(site.url + "0", timeline="logo.svg", workers=3)
    assert ">3 workers" in Path("logo.svg").read_text()


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a.xml"])
def test_findings_replace_only_findings(serve, name):
    site = serve({"/": page("dead")})
    for mine in ("Broken: my heart\n", '{"url":"http://a/","status":200}\n', "<testsuite />"):
        Path(name).write_text(mine)
        assert "--overwrite" in cli("check", site.url, "-o", name, status=2).stderr
        assert Path(name).read_text() == mine and not site.log
    for more in (["--overwrite"], []):
        cli("check", site.url, "-o", name, *more, status=1)
        assert site.url + "dead" in Path(name).read_text()


def test_damage_inside_a_row_is_named(site):
    sql("UPDATE refused SET task = x'c1'")
    with pytest.raises(CrawlError, match=r"out\.jsonl\.crawl is damaged"):
        go_on(site)


def test_another_jobs_state_is_refused(site):
    assert_refused(site, "belongs to another job, which differs in --scope", scope="any")


def test_a_killed_crawls_state_is_refused_untouched_too(serve):
    site = serve(otherwise=bad.Outage(bad.tree(30), bad.never_answers, healthy=4))
    with start_cli(site.url + "0", "-o", OUTPUT) as process:
        wait_until(lambda: len(site.log) == 14)
        process.kill()
    assert_refused(site, "belongs to another job", scope="any")


def test_a_state_in_use_is_private_and_is_refused_even_with_overwrite(serve):
    released = threading.Event()
    site = serve({"/": lambda request: released.wait(60) and request.answer()})
    with start_cli(site.url, "-o", OUTPUT) as process:
        wait_until(lambda: site.hits)
        refusals = [cli(site.url, "-o", OUTPUT, *more, status=2) for more in ([], ["--overwrite"])]
        modes = {path.name: path.stat().st_mode & 0o777 for path in Path().glob("*.crawl*")}
        released.set()
        assert process.wait(30) == 0
    assert all("out.jsonl.crawl is in use" in refusal.stderr for refusal in refusals)
    assert modes == {"out.jsonl.crawl": 0o600, "out.jsonl.crawl-wal": 0o600}
    assert len(read_jsonl(OUTPUT)) == 1


def test_a_finished_crawl_names_the_ways_to_go_on(site):
    go_on(site)
    before = OUTPUT.read_bytes()
    with pytest.raises(UsageError, match=r"--refresh.*--retry-failed.*--overwrite.*overwrite=True"):
        go_on(site)
    assert OUTPUT.read_bytes() == before


def test_an_output_from_elsewhere_is_refused(site):
    Path("mine.csv").write_text("a,b\n")
    assert_refused(site, "mine.csv exists and is not from this crawl", output="mine.csv")
    assert_refused(site, "mine.csv exists", output=[OUTPUT, "mine.csv"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"Page 2", b"Page Z"),
        lambda data: data + b'{"my": "own line"}\n',
        lambda data: b"something else\n",
    ],
)
def test_an_edited_output_is_refused(site, edit):
    OUTPUT.write_bytes(edit(OUTPUT.read_bytes()))
    assert_refused(site, "out.jsonl has been changed")


@pytest.mark.parametrize(
    "lose", [OUTPUT.unlink, lambda: OUTPUT.write_bytes(OUTPUT.read_bytes()[:700])]
)
def test_a_lost_or_shortened_output_is_rebuilt(site, lose):
    lose()
    go_on(site)
    assert len(site.by_path(read_jsonl(OUTPUT))) == site.hits.total() == 30


def test_an_output_added_on_resume_holds_the_earlier_records(site):
    go_on(site, output=[OUTPUT, "more.jsonl"])
    assert len(site.by_path(read_jsonl("more.jsonl"))) == 30


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"output": "no/out.jsonl"}, "there is no folder no"),
        ({"output": "x" * 300 + ".csv"}, "name too long"),
        ({"output": "out.xlsx"}, "must end in"),
        ({"output": [OUTPUT, OUTPUT]}, "named twice"),
        ({"output": "new.jsonl", "retry_failed": True}, "needs the state of an earlier crawl"),
    ],
)
def test_impossible_outputs_are_refused(site, options, words):
    assert_refused(site, words, **options)
