"""`changes` on a listing speaks of rows, and of nothing that is only a matter of form."""

import json
import os
import random
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.keeping.helpers import listing, product, stock
from tests.support import cli, page, reply
from tornado_crawl import crawl
from tornado_crawl.model.messages import Notes, Record, Stored
from tornado_crawl.refresh.rows import Listing

ROWS = {"each": "li", "field": {"name": "a", "price": ".price"}, "next": ".next"}


def night(site, **options):
    crawl(site.url, output="a.csv", refresh=True, **options)


def changes():
    lines = cli("changes", "a.csv.crawl", "--format", "jsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("options", [{}, {"unique": "name"}])
def test_rows_are_matched_whatever_their_order_and_page(serve, options):
    site, prices = serve(listing(stock(40))), stock(41) | {7: 3}
    night(site, **ROWS, **options)
    del prices[20]
    site.routes = listing(dict(random.Random(1).sample(list(prices.items()), 40)))
    night(site, **ROWS, **options)
    assert [(c["change"], c["row"]["name"], c["values"]["price"]) for c in changes()] == [
        ("new", "Thing 40", [None, "140"]),
        ("changed", "Thing 7", ["107", "3"]),
        ("gone", "Thing 20", ["120", None]),
    ]
    said = cli("changes", "a.csv.crawl", "--diff").stdout
    assert '(row name: "Thing 7"; price: "107" -> "3")\n-price: "107"\n+price: "3"\n' in said


def test_a_shuffle_and_a_token_on_each_request_hide_no_price(serve):
    def shuffled(request):
        text = listing(dict(random.sample(list(prices.items()), 20)), size=20)["/"]
        request.answer(text.replace("<li>", f"<li><u>{os.urandom(4).hex()}</u>"))

    site, prices = serve({"/": shuffled}), stock(20)
    job = ROWS | {"field": ROWS["field"] | {"token": "u"}}
    for prices[3], expected in [(103, None), (103, []), (1, [{"price": ["103", "1"]}])]:
        night(site, **job)
        assert expected is None or [change["values"] for change in changes()] == expected


def test_a_detail_that_changes_is_one_change_of_its_row(serve):
    site = serve(listing(stock(12)), lambda request: request.answer(product(request.path)))
    job = ROWS | {"follow": "a", "detail": {"left": "b"}}
    night(site, **job)
    site.routes["/item/4"] = product("/item/4", 2)
    site.routes["/"] = site.routes["/"].replace("Thing 5", "Kettle")
    night(site, **job)
    assert [(change["row"], change["values"]) for change in changes()] == [
        ({"(link)": f"{site.url}item/4"}, {"left": ["5", "2"]}),
        ({"(link)": f"{site.url}item/5"}, {"name": ["Thing 5", "Kettle"]}),
    ]


def stored(rows):
    record = Record("http://a.test/", 200, "ok", "", 0, None, None, 0, 0.0, None, None, {}, rows)
    return Stored(record, [], Notes())


@pytest.mark.parametrize("seed", range(40))
def test_edits_to_any_table_are_found_as_they_were_made(seed):
    chance = random.Random(seed)
    identity = chance.choice(
        [
            lambda n: {"name": f"Thing {n}"},
            lambda n: {"link": f"http://a.test/{n}"},
            lambda n: {"id": n, "name": f"Thing {n}"},
            lambda n: {"city": f"Town {n % 7}", "year": 2000 + n // 7},
        ]
    )
    count = chance.randint(14, 60)
    old = [{"price": 1000 + n, **identity(n), "kind": n % 2} for n in range(count + 1)]
    gone, changed = chance.sample(range(count), 2)
    new = [row | {"price": 1} if n == changed else row for n, row in enumerate(old) if n != gone]
    chance.shuffle(new)
    rows = Listing(None)
    rows.add(stored(old[:-1]), stored(new))
    found = {each.kind: (each.old, each.new) for each in rows.differences()}
    rows.close()
    assert found == {
        "new": ({}, old[-1]),
        "changed": ({"price": 1000 + changed}, {"price": 1}),
        "gone": (old[gone], {}),
    }


@pytest.mark.parametrize("options", [{}, {"keep_bodies": False}, {"field": {"all": "json:@"}}])
def test_spacing_and_the_order_of_keys_are_no_change(serve, options):
    def site_with(text, data):
        dated = {"Last-Modified": f"Fri, 1{len(text) % 9} Jan 2027 00:00:00 GMT"}
        return {
            "/": reply(page("/data", body=f"<p>{text}</p>"), headers=dated),
            "/data": reply(data, headers={"Content-Type": "application/json"}),
        }

    site = serve(site_with("One two", '{"a":1,"b":{"c":2,"d":3}}'))
    night(site, **options)
    site.routes = site_with("One\n   two ", '{"b": {"d": 3, "c": 2}, "a": 1}')
    night(site, **options)
    assert changes() == []
    site.routes = site_with("One three", '{"a":1,"b":{"c":2,"d":4}}')
    night(site, **options)
    assert len(changes()) == 2


def test_the_choice_of_facets_is_no_change(serve):
    def faceted(request):
        chosen = dict(parse_qsl(request.path.partition("?")[2]))
        links = [
            f"/?{urlencode(sorted((chosen | {f: v}).items()))}" for f in "abcde" for v in "1234"
        ]
        shown = [n for n in range(30) if all((n + ord(f)) % 5 != int(v) for f, v in chosen.items())]
        reply(page(*links, *(f"/item/{n}" for n in shown)), delay=random.random() / 200)(request)

    site = serve(otherwise=lambda r: r.answer(product(r.path)) if "item" in r.path else faceted(r))
    night(site, workers=2)
    night(site, workers=50)
    assert changes() == []
