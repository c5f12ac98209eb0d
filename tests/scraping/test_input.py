"""`-i` with templates: a request for each row, and each row in the result."""

import contextlib
import json
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.render.support import shell
from tests.scraping.datasette_site import Datasette
from tests.support import cli, in_turn, page, read_csv, redirect, reply
from tornado_crawl import UsageError, crawl
from tornado_crawl.job.options import Job
from tornado_crawl.job.starts import Starts
from tornado_crawl.job.templates import filled_url, start_request
from tornado_crawl.urls import typed_url

ID = {"id": "input:id"}


def search(request):
    """Two pages of one hit each, unless the term asks for something else."""
    asked = parse_qs(request.body.decode() or urlsplit(request.path).query)
    if request.path.startswith("/item"):
        return request.answer("<h1>Item</h1>")
    term, is_last = asked["q"][0], "page" in asked
    if term.startswith("moved"):
        return request.follow(redirect("/find?q=a", 303))
    if term in ("broken", "none"):
        return request.answer("<p>Nothing", 404 if term == "broken" else 200)
    later = "" if is_last else f"<a class=next href='/find?q={term}&page=2'></a>"
    request.answer(f"<li><a href=/item>{term} {1 + is_last}</a></li>{later}")


@pytest.fixture
def site(serve):
    return serve(otherwise=search)


def write_terms(*terms):
    rows = "".join(f"{number:03},{term}\n" for number, term in enumerate(terms))
    Path("terms.csv").write_text(f"id,term\n{rows}")


def run(site, **options):
    return crawl(f"{site.url}find?q={{term}}", input="terms.csv", **options)


def values(records):
    return sorted(tuple(row.values()) for record in records for row in record.rows)


def test_every_row_comes_out_and_equal_rows_cost_one_request(site):
    write_terms("a", "broken", "b", "a", "none", "broken", "")
    fields = ("--each=li", "--field=id=input:id", "--field=hit=a", "--items-only", "-o", "a.csv")
    done = cli(f"{site.url}find?q={{term}}", "-i", "terms.csv", *fields)
    assert sorted((*row.values(),) for row in read_csv("a.csv")) == [
        ("000", "a 1", ""),
        ("001", "", "HTTP 404"),
        ("002", "b 1", ""),
        ("003", "a 1", ""),
        ("004", "", ""),
        ("005", "", "HTTP 404"),
    ]
    assert site.hits["/find?q=a"] == 1
    assert "Passing over 1 row with no 'term' in terms.csv, from line 8." in done.stderr
    assert 'failed for 2 row(s) of the input, such as {"id":"001","term":"broken"}' in done.stderr


def test_a_row_goes_along_redirects_and_next_pages_though_another_is_there_already(site):
    write_terms("a", "moved", "moved2", "a")
    options = {"each": "li", "field": ID | {"hit": "a"}, "next": ".next"}
    records = run(site, **options, follow="a", detail={"name": "h1"})
    assert values(records) == [(f"00{n}", f"a {page}", "Item") for n in range(4) for page in (1, 2)]
    assert site.hits["/item"] == 1
    assert len(values(run(site, **options, depth=0))) == 4


def test_a_page_that_two_rows_follow_is_read_for_both(site):
    write_terms("a", "b", "none")
    records = run(site, follow="li a", field=ID | {"name": "h1"})
    assert values(records) == [("000", "Item"), ("001", "Item"), ("002", None)]
    records = run(site, follow="li a", field=ID, detail={"name": "h1"})
    assert [row[:2] for row in values(records)] == [("000", "Item"), ("001", "Item"), ("002", None)]


def test_a_list_of_urls_carries_its_columns(site):
    Path("a.csv").write_text(f"ID;link\n007;{site.url}item\n8;{site.url}item\n")
    records = crawl(input="a.csv", field=ID | {"n": "input:id::number", "name": "h1"})
    assert values(records) == [("007", 7, "Item"), ("8", 8, "Item")]


def test_a_resume_a_refresh_and_an_edited_column_keep_the_rows_right(site):
    write_terms("a", "b", "moved", "a")
    job = {"field": ID | {"hit": "a"}, "output": "a.csv", "items_only": True}
    run(site, **job, max_pages=1)
    run(site, **job)
    expected = [{"id": f"00{n}", "hit": f"{term} 1"} for n, term in enumerate("abaa")]
    assert sorted(read_csv("a.csv"), key=str) == expected
    assert run(site, **job, refresh=True).summary.changes == {"new": 0, "changed": 0, "gone": 0}
    site.log.clear()
    Path("terms.csv").write_text(Path("terms.csv").read_text().replace("002", "009"))
    run(site, **job)
    assert sorted(row["id"] for row in read_csv("a.csv")) == ["000", "001", "003", "009"]
    run(site, **job | {"field": {"term": "input:term"}})
    assert sorted(row["term"] for row in read_csv("a.csv")) == ["a", "a", "b", "moved"]
    assert not site.hits
    write_terms("c")
    with pytest.raises(UsageError, match=r"differs in .*--input"):
        run(site, **job)


def test_a_form_is_posted_for_each_row(site):
    write_terms("x+y é", "moved", "x+y é")
    job = {"input": "terms.csv", "field": ID | {"hit": "a"}}
    records = crawl(f"{site.url}find", data={"q": "{term}", "x": "1 2"}, **job)
    assert values(records) == [("000", "x+y é 1"), ("001", "a 1"), ("002", "x+y é 1")]
    assert [hit.body for hit in site.log if b"%" in hit.body] == [b"q=x%2By+%C3%A9&x=1+2"]


@pytest.mark.parametrize("wall", [reply(status=403), page(*"123456", title="Palaamme pian")])
def test_a_wall_leaves_the_rows_that_are_posted_for_a_resume(serve, wall):
    def find(request):
        term = request.body.decode().removeprefix("q=")
        request.follow(page(*"123456", title=f"Hits for {term}"))

    terms = [f"t{n}" for n in range(30)]
    write_terms(*terms)
    site = serve({"/find": in_turn(*[find] * 10, wall)})
    job = (f"{site.url}find", "--data=q={term}", "-i", "terms.csv", "--field=title=title")
    cli(*job, "--workers=2", "--patience=0.1", "-o", "a.csv", status=3)
    site.routes["/find"] = find
    cli(*job, "-o", "a.csv")
    assert sorted(row["title"] for row in read_csv("a.csv")) == sorted(
        f"Hits for {term}" for term in terms
    )


def test_a_saved_answer_to_a_search_is_fetched_again_once_it_is_deleted(site):
    write_terms("a", "b")
    job = (f"{site.url}find", "--data=q={term}", "-i", "terms.csv", "--save", "saved")
    cli(*job, "-o", "a.csv")
    files = {path: path.read_bytes() for path in Path("saved").rglob("find*")}
    min(files).unlink()
    cli(*job, "-o", "a.csv", "--retry-failed")
    assert len(files) == 2 and files == {path: path.read_bytes() for path in files}


def test_json_is_posted_and_its_objects_are_the_rows(serve):
    site = serve({"/": reply('{"hits": [{"a": 1}, {"b": [2]}]}', headers={"Content-Type": None})})
    query = '{"query": "{ hits { a } }"}'
    cli(site.url, "--json", query, "--each=json:hits", "--items-only", "-o", "a.csv")
    assert read_csv("a.csv") == [{"a": "1", "b": ""}, {"a": "", "b": "[2]"}]
    sent = site.log[-1]
    assert (sent.method, sent.body) == ("POST", query.encode())
    assert sent.headers["Content-Type"] == "application/json"


@pytest.mark.long
def test_rows_are_rendered_and_typed(serve):
    show = "show(`<h1 lang=de>${new URLSearchParams(location.search).get('q')} €</h1>`)"
    site = serve(otherwise=reply(shell(show), headers={"X-Shop": "7"}))
    write_terms("1.200", "5", "1.200")
    records = run(site, render=True, field=ID | {"n": "h1::number", "shop": "header:x-shop"})
    assert values(records) == [("000", 1200, "7"), ("001", 5, "7"), ("002", 1200, "7")]


@pytest.mark.long
def test_a_rendered_pages_json_gives_rows(serve):
    site = serve({"/": '<p>Rows<script>const rows = [{"a": 1}, {"a": 2}]</script>'})
    records = crawl(site.url, each="script::json(@)", next="p::re(/2)", render_all=True)
    assert values(records) == [(1,), (2,)]


@pytest.mark.real
@pytest.mark.long
def test_a_search_of_datasette_gives_the_rows_of_its_database(tmp_path):
    terms = ("Grèbe", "Dodo & co", "Tern", "Grèbe")
    write_terms(*terms)
    with Datasette(tmp_path) as real:
        records = crawl(
            f"{real.origin}/birds/sightings?bird__exact={{term}}&_size=20",
            input="terms.csv",
            each=".rows-and-columns tbody tr",
            field=ID | {"number": ".col-id::number", "count": ".col-count::number"},
            next="a:contains('Next page')",
            workers=4,
        )
    found = [(f"00{n}", r[0], r[4]) for n, t in enumerate(terms) for r in real.rows if r[1] == t]
    assert values(records) == sorted([*found, ("001", None, None)])


def with_row(page):
    return {**page.meta, "hit": page.css("a").get()}


def test_a_handler_gets_each_row_as_meta(site):
    write_terms("a", "a")
    assert values(run(site, handler=with_row)) == [("000", "a", "a 1"), ("001", "a", "a 1")]


def ask_twice(page):
    if page.meta:
        yield page.meta
        return
    for row in range(3):
        yield page.follow("/find", data={"q": row // 2}, meta={"posted": row})
        yield page.follow(f"/find?q={row // 2}", meta={"got": row})


def test_a_handlers_rows_come_out_or_are_counted(site):
    records = crawl(f"{site.url}item", handler=ask_twice, depth=0)
    posted = [row["posted"] for record in records for row in record.rows if "posted" in row]
    assert (sorted(posted), site.hits["/find"]) == ([0, 1, 2], 2)
    (remark,) = records.summary.remarks
    assert "never got the meta of 1 task(s)" in remark and '{"got":1}' in remark


CELLS = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda cell: cell.strip("."))


@given(CELLS)
def test_a_cell_arrives_as_it_is_wherever_it_is_put(cell):
    row = {"a b": cell, "n": "-1.5"}
    url = urlsplit(typed_url(filled_url("http://a.test/x/{a b}/y?q={a b}&z=1", row)))
    assert list(map(unquote, url.path.split("/"))) == ["", "x", cell, "y"]
    assert parse_qs(url.query) == {"q": [cell], "z": ["1"]}
    form = start_request(Job(data="q={a b}&z=1"), "", row).body.decode()
    assert parse_qs(form) == {"q": [cell], "z": ["1"]}
    body = start_request(Job(json='{"q": {"is": "<{a b}>"}, "n": {n}}'), "", row).body
    assert json.loads(body) == {"q": {"is": f"<{cell}>"}, "n": -1.5}


def urls_for(content, *templates, **options):
    Path("a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    job = Job(templates or ["a.test/{term}"], input="a.csv", **options)
    with contextlib.closing(Starts(job, print)) as starts:
        return [task.url.removeprefix("https://a.test/") for task in starts.listed_requests()]


@pytest.mark.parametrize(
    "content",
    [
        "term\na,b\n007\n",
        '\ufeff Term \r\n"a,b"\r\n\r\n 007 \r\n,\r\n',
        "sep=;\nid;term;\n1;a,b;\n;;\n2;007;\n",
        'My terms,\n\nterm,id\n"a,b",1\nterm,id\n007\n',
        "name\tterm\ncafé\ta,b\nthé\t007\n".encode("cp1252"),
    ],
)
def test_a_saved_table_gives_the_requests_of_a_clean_one(content):
    assert urls_for(content) == ["a%2Cb", "007"]


def test_a_template_may_hold_ranges_and_begin_with_a_url():
    assert urls_for("s\na.test/x/\n", "{s}/{en,fr}/[1-1]") == ["x/en/1", "x/fr/1"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,terms\n1,a\n", "no column 'term'. Its header row has 'id', 'terms'. Did you mean"),
        ("apple\npear\n", "no column 'term'. Its header row has 'apple'"),
        ("term,term\na,b\n", "several columns called 'term'"),
        ("id,term\n1,a,b\n", "line 2: it has more cells"),
        ('id,term\n1,"a\n', "line 2: it is not a valid table row"),
        ("term\n..\n", "line 2: '..' cannot be"),
        ("term\né\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("term\n", "There is no 'term' in a.csv"),
        (b"PK\3\4\0", "is a ZIP archive"),
        ('{\n "log": {}}', "is a HAR file"),
    ],
)
def test_a_doubtful_table_is_refused(content, words):
    with pytest.raises(UsageError, match=words):
        urls_for(content)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"field": ID}, "input:id needs a file"),
        ({"data": "q={term}"}, "{term} needs a file"),
        ({"json": "{'q': 1}"}, "not valid JSON"),
        ({"json": "[]", "data": "a"}, "cannot be used together"),
        ({"json": "[{term}]", "input": "terms.csv"}, "line 2: 'a' is no JSON number"),
        ({"input": "a.xlsx"}, "a.xlsx is an Excel workbook"),
        ({"from_": "a.warc.zst"}, "is compressed with Zstandard"),
        ({"header": "Authorization: Bearer env:NO_SUCH"}, "NO_SUCH is not set"),
    ],
)
def test_a_job_that_cannot_work_is_refused_before_any_request(site, options, words):
    write_terms("a")
    Path("a.xlsx").write_bytes(b"PK\3\4")
    Path("a.warc.zst").write_bytes(b"\x28\xb5\x2f\xfd\0")
    with pytest.raises(UsageError, match=words):
        crawl(site.url, **options)
    assert not site.log


def test_a_variable_may_be_a_part_of_a_header(site, monkeypatch):
    monkeypatch.setenv("TOKEN", r"s\1")
    crawl(
        f"{site.url}item", header=["Authorization: Bearer env:TOKEN", "X-A: a=env:TOKEN; b=dev:1"]
    )
    sent = site.log[-1].headers
    assert (sent["Authorization"], sent["X-A"]) == (r"Bearer s\1", r"a=s\1; b=dev:1")
