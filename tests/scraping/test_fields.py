from pathlib import Path

from tests.support import cli, page, read_csv, read_jsonl, reply
from tornado_crawl import crawl


def test_each_makes_a_row_of_every_match(practice):
    fields = ("--field", "name=.name", "--field", "link=a::attr(href)")
    cli(f"{practice}shop/?page=[1-5]", "--each", ".product", *fields, "-o", "shop.csv")
    rows = {row["link"]: row["name"] for row in read_csv("shop.csv")}
    assert len(rows) == 50
    assert rows[f"{practice}shop/item/3"] == "Café compass no. 3"


def test_a_list_field_takes_all_and_a_missing_one_is_named(serve):
    site = serve({"/": "<li>a<li>b"})
    fields = ("all[]=li", "first=li", "gone=h2", "none[]=h2")
    run = cli(site.url, *(f"--field={field}" for field in fields), "-o", "a.jsonl", "-o", "a.csv")
    expected = {"all": ["a", "b"], "first": "a", "gone": None, "none": []}
    assert read_jsonl("a.jsonl")[0]["fields"] == expected
    assert read_csv("a.csv")[0]["all"] == '["a","b"]'
    assert "never matched: gone, none." in run.stderr


def test_a_bad_selector_is_refused_before_any_request_or_file(serve):
    site = serve()
    run = cli(site.url, "--field", "name=h1[", "-o", "a.csv", status=2)
    assert "--field name" in run.stderr
    assert not site.log
    assert not list(Path().iterdir())


def test_csv_is_fit_for_excel_and_a_field_may_share_a_record_columns_name(serve):
    markup = "<title>标题</title><h1>=中文 1,2</h1>".encode("gbk")
    site = serve({"/": reply(markup, headers={"Content-Type": "text/html; charset=gbk"})})
    crawl(site.url, field={"title": "h1"}, output="a.csv")
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    (row,) = read_csv("a.csv")
    assert (row["title"], row["fields.title"]) == ("标题", "'=中文 1,2")


def a_column_a_page(page):
    return {"padding": "x" * 100_000, f"c{page.url.rpartition('/')[2]}": 1}


def test_late_columns_are_kept_within_a_run_and_across_a_resume(serve):
    site = serve(otherwise=page())
    options = {"handler": a_column_a_page, "output": "a.csv", "workers": 1}
    crawl(f"{site.url}[1-8]", max_pages=5, **options)
    crawl(f"{site.url}[1-8]", **options)
    rows = site.by_path(read_csv("a.csv"))
    for n in range(1, 9):
        assert [rows[f"/{n}"][f"c{m}"] for m in range(1, 9)] == [
            "1" * (m == n) for m in range(1, 9)
        ]


def test_late_columns_are_kept_on_stdout(serve):
    site = serve(otherwise=page())
    Path("h.py").write_text("def handle(page): return {page.url[-1]: 'x'}")
    run = cli(f"{site.url}[1-3]", "--handler", "h.py", "--format", "csv", "--workers", 1)
    header, *rows = run.stdout.splitlines()
    assert header.endswith(",1,2,3")
    assert [row[-4:] for row in rows] == [",x,,", ",,x,", ",,,x"]
