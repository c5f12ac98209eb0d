"""--table."""

import pytest
import turbohtml

from tests.support import cli, read_csv
from tornado_crawl.extract.tables import named_rows


def rows(markup):
    return [row for _, row in named_rows(turbohtml.parse(f"<table>{markup}").find("table"))]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<tr><th>a<th>b ▼<tr><td>1<td>2<sup>8</sup>", [{"a": "1", "b": "2^8"}]),
        (
            "<tr><th colspan=3>Birds<tr><th rowspan=2>Name<th colspan=2>Wing<tr><th>min<th>max"
            "<tr><th>Tern<td colspan=2>7",
            [{"Name": "Tern", "Wing min": "7", "Wing max": "7"}],
        ),
        (
            "<thead><tr><td>a<td>b<tbody><tr><td rowspan=0>x<td>1<tr><td>2<tbody><tr><td>y",
            [{"a": "x", "b": "1"}, {"a": "x", "b": "2"}, {"a": "y", "b": None}],
        ),
        ("<tr><td><th>a<th>a<tr><th>r<td>1<td>2", [{"column 1": "r", "a": "1", "a 2": "2"}]),
        ("<tr><th>Tax<td>0", [{"column 1": "Tax", "column 2": "0"}]),
        ("<tr><th>a<tr><td>1<tr><th>a<tr><tr><td colspan=x>2", [{"a": "1"}, {"a": "2"}]),
        ("<tr><th>a<th>b<tr><td colspan=100>all", [{"a": "all", "b": "all"}]),
        ("<tr><th>a<tr><td>a", [{"a": "a"}]),
        ("<tr><th>a<tr><td><table><tr><td>in<td>side</table>", [{"a": "in side"}]),
    ],
)
def test_rows_are_named_by_the_header(markup, expected):
    assert rows(markup) == expected


def test_a_table_of_too_many_cells_is_refused():
    with pytest.raises(ValueError, match="cells"):
        rows("<tr><td colspan=1000 rowspan=0>" + "<tr>" * 5000)


def test_a_tables_rows_take_fields_and_details(serve):
    table = "<div id=t><table><tr><th>Name<tr><td><a href=/tern>Tern</a></table></div>"
    site = serve({"/": table, "/tern": "<h1>Sterna</h1>"})
    options = ("--field=url=a::attr(href)", "--follow=a", "--detail=latin=h1")
    cli(site.url, "--table=#t", *options, "--items-only", "-o", "birds.csv")
    (row,) = read_csv("birds.csv")
    assert list(row.items()) == [("Name", "Tern"), ("url", site.url + "tern"), ("latin", "Sterna")]
