"""A listing's rows are joined to their detail pages, whichever nodes fetched them."""

import json
from pathlib import Path

from tests.cluster.support import ends
from tests.scraping.shop import FLAGS, Shop, by_number
from tests.scraping.test_input import search, write_terms
from tests.support import read_csv, reply


def test_rows_are_joined_across_nodes(serve, cluster):
    site = serve({"/item/3": reply(status=404)}, shop := Shop(10, 10, 70))
    cluster("submit", site.url, *FLAGS, "--unique", "name", "--workers", 3)
    nodes = [cluster.node() for _ in range(2)]
    streamed = cluster("export", "--follow", "--format", "jsonl").stdout
    for node in nodes:
        ends(node)
    cluster("export", "-o", "rows.csv")
    for rows in (read_csv("rows.csv"), map(json.loads, streamed.splitlines())):
        for row, expected in zip(by_number(rows), shop.rows, strict=True):
            if expected["price"] == "€3":
                assert "404" in row["error"] and row["name"] == expected["name"]
            else:
                assert not row.pop("error", "") and row == expected


def test_rows_of_an_input_are_posted_typed_and_accounted_for(serve, cluster):
    site = serve(otherwise=search)
    write_terms("a", "moved", "broken", "a")
    fields = ("--field=id=input:id", "--field=page=a::number", "--field=day=a::date")
    posts = (f"{site.url}find", "-i", "terms.csv")
    cluster("submit", *posts, "--data", "q={term}", "--each=li", "--next=.next", *fields)
    Path("terms.csv").write_text("id,term\n009,b\n")
    cluster("send", *posts)
    ends(cluster.node())
    said = cluster("export", "--items-only", "-o", "rows.csv").stderr
    expected = [(f"00{n}", page, "") for n in (0, 1, 3, 9) for page in "12"]
    rows = [(row["id"], row["page"], row["error"]) for row in read_csv("rows.csv")]
    assert sorted(rows) == sorted([*expected, ("002", "", "HTTP 404")])
    assert "--field day: 6 values are left empty" in said and "failed for 1 row" in said
