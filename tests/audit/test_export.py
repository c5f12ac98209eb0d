from pathlib import Path

import pytest

from tests.support import cli, page, read_csv, read_jsonl, reply


@pytest.fixture
def site(serve):
    return serve({"/": page("/b", "/missing", body="<h1>=1+1</h1>"), "/b": page(title="Zwölf")})


def lines(path):
    return sorted(Path(path).read_bytes().splitlines())


def test_an_export_matches_what_the_crawl_wrote(site):
    cli(site.url, "--field", "h=h1", "-o", "a.csv", "-o", "a.jsonl", "-o", "a.txt")
    requests = len(site.log)
    assert cli("export", "a.csv.crawl", "-o", "b.csv", "-o", "b.jsonl", "-o", "b.txt").stdout == ""
    for kind in ("csv", "jsonl", "txt"):
        assert lines(f"b.{kind}") == lines(f"a.{kind}")
    assert cli("export", "a.csv.crawl").stdout == Path("b.txt").read_text("utf-8")
    assert len(site.log) == requests


def test_a_handlers_columns_and_the_links_can_be_exported(site):
    Path("h.py").write_text("def handle(page):\n    return {page.title: 1}")
    cli(site.url, "--handler", "h.py", "--state", "s")
    cli("export", "s", "-o", "a.csv", "-o", "a.jsonl", "--links")
    assert list(read_csv("a.csv")[0])[-3:] == ["links", "A page", "Zwölf"]
    assert read_jsonl("a.jsonl")[0]["links"] == [site.url + "b", site.url + "missing"]


def test_markdown_is_exported_from_a_crawl_that_made_it(site):
    cli(site.url, "--markdown", "a")
    cli("export", "a.crawl", "--markdown", "b")
    first, second = ({p.name: p.read_bytes() for p in Path(f).rglob("*.md")} for f in "ab")
    assert first == second
    assert len(first) == 2
    cli("export", "a.crawl", "--markdown", "a", status=2)


def test_refusals_leave_everything_as_it_was(site):
    cli(site.url, "--state", "s.csv")
    Path("mine.csv").write_text("mine")
    for arguments, complaint in [
        (["s.csv", "-o", "new.csv", "-o", "mine.csv"], "--overwrite"),
        (["s.csv", "-o", "s.csv", "--overwrite"], "is the state file"),
        (["s.csv", "-o", "a.warc.gz"], "holds no bodies"),
        (["s.csv", "-o", "a.xlsx"], "must end in"),
        (["s.csv", "--markdown", "md"], "without --markdown"),
        (["nothing", "-o", "new.csv"], "no state file"),
        (["mine.csv", "-o", "new.csv"], "not a state file"),
    ]:
        assert complaint in cli("export", *arguments, status=2).stderr
    assert {path.name for path in Path().iterdir()} == {"s.csv", "mine.csv"}
    cli("export", "s.csv", "-o", "mine.csv", "--overwrite")
    assert len(read_csv("mine.csv")) == 3


def test_an_unfinished_crawl_is_exported_with_a_warning(site):
    site.routes["/b"] = reply(delay=20)
    cli(site.url, "--state", "s", "--join-timeout", 0.5, status=3)
    assert "not finished" in cli("export", "s").stderr
