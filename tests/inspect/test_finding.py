"""What is found in a parsed page."""

import random

import pytest

from tests.inspect.helpers import BIRDS, URL, main_list, parsed, rows_of
from tornado_crawl.inspect.listings import find_lists, is_about_one_thing
from tornado_crawl.inspect.paging import paging_button
from tornado_crawl.inspect.particulars import particulars
from tornado_crawl.inspect.proposal import Proposal

CARD = '<div class="card"><h3><a href="/b/{n}">{name}</a></h3>%s</div>'
PLAIN = CARD % '<span class="price">£{n}.50</span>'
LAYOUTS = {
    "cards": rows_of(PLAIN),
    "bare links": f"<ul>{rows_of('<li><a href=/b/{n}>{name}</a></li>')}</ul>",
    "lines of a grid": "".join(
        f'<div class="row">{rows_of(PLAIN, BIRDS[n : n + 2], n)}</div>' for n in (0, 2, 4)
    ),
    "an advertisement": rows_of(PLAIN, BIRDS[:3])
    + '<div class="card">Advertisement</div>'
    + rows_of(PLAIN, BIRDS[3:], 4),
    "a larger first heading": rows_of(PLAIN).replace("h3", "h2", 2),
    "no names": rows_of("<div><a href=/b/{n}><b>{name}</b></a><p>Seen {n} times here</p></div>"),
    "terms": f"<dl>{rows_of('<dt><a href=/b/{n}>[{n}]</a></dt><dd><h4>{name}</h4><p>By {n}</dd>')}",
    "a copy for phones": rows_of(f'<div class="item">{PLAIN}{PLAIN}</div>'),
    "beside related ones": rows_of(PLAIN)
    + f'<div class="related">{rows_of(PLAIN, ["Gannet", "Heron"], 20)}</div>',
    "cut titles": rows_of(
        '<article><h3><a href=/b/{n} title="{name}">{name:.4}...</a></h3></article>'
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rows_and_their_titles(layout):
    _, rows = main_list(LAYOUTS[layout])
    assert [row["title"] for row in rows] == list(BIRDS)
    assert all(row["url"].startswith("http://shop.test/b/") for row in rows)


@pytest.mark.parametrize(
    ("markup", "second"),
    [
        ("<p>£{n},200.50</p>", {"price": 2200.5}),
        ("<p><span>$</span><span>{n}</span><sup>99</sup></p>", {"price": 2.99}),
        ("<p class=price><del>$9{n}</del><ins>${n}</ins></p>", {"old_price": 92, "price": 2}),
        ("<p class=one>$9{n}</p><p class=other>${n}</p>", {"old_price": 92, "price": 2}),
        ("<p><b class=whole>${n}</b><i class=cents>.9{n}</i></p>", {"price": 2.92}),
        ('<time datetime="2024-03-0{n}">some days ago</time>', {"date": "2024-03-02"}),
        ("<p>{n} comments</p>", {"comments": 2}),
        ("<p>Ring: X{n}</p>", {"ring": "X2"}),
        ("<p class='strike-free'>${n}</p>", {"price": 2}),
        ("<p class=sku>00{n}</p>", {"sku": "002"}),
        ("<p class=age>{n} days</p>", {"age": "2 days"}),
        ("<p class=model>Lantern no. {n}</p>", {"model": "Lantern no. 2"}),
        ("<p class=seen>0{n}/03/2024</p>", {"date": "02/03/2024"}),
        ("<button>Add {n} to the basket</button><p hidden>key {n}</p>", {}),
    ],
)
def test_values_are_named_and_typed(markup, second):
    _, rows = main_list(rows_of(CARD % markup))
    assert rows[1] == {"title": BIRDS[1], **second, "url": "http://shop.test/b/2"}


def test_a_sale_in_some_rows_leaves_one_column_of_prices():
    usual = CARD % '<p class="cost">${n}0</p>'
    sale = CARD % '<p class="cost"><span class="was">${n}0</span> <span class="now">${n}</span></p>'
    _, rows = main_list(rows_of(usual, BIRDS[:3]) + rows_of(sale, BIRDS[3:], 4))
    assert [row["price"] for row in rows] == [10, 20, 30, 4, 5, 6]
    assert [row["old_price"] for row in rows] == [None, None, None, 40, 50, 60]


def test_a_label_finds_its_value_wherever_that_stands_in_a_row():
    wings, eggs = "<dt>Wings<dd>{n}0", '<dt><i title="Eggs"></i><dd>{n}'
    both, second = (CARD % f"<dl>{facts}</dl>" for facts in (wings + eggs, eggs))
    _, rows = main_list(rows_of(both, BIRDS[:4]) + rows_of(second, BIRDS[4:], 5))
    assert [row["wings"] for row in rows] == [10, 20, 30, 40, None, None]
    assert [row["eggs"] for row in rows] == [1, 2, 3, 4, 5, 6]


def test_a_post_is_one_value_however_many_paragraphs_it_has():
    line = "It was on the pond at <a href=/day/{n}>dawn</a>, and gone before the rain came."
    posts = [
        f"<div class=post><a class=user href=/b/{n}>{name}</a><div class=comment>"
        f"{f'<p>{line.format(n=n)} {n}</p>' * n}</div></div>"
        for n, name in enumerate(BIRDS, 1)
    ]
    _, rows = main_list("".join(posts))
    assert list(rows[0]) == ["title", "comment", "url"]
    assert [row["comment"].count("dawn") for row in rows] == [1, 2, 3, 4, 5, 6]


def test_tags_are_a_list():
    tags = (
        "".join(f"<a class=tag href=/t/{t}>tag {t}x</a>" for t in range(n)) for n in range(1, 7)
    )
    cards = (
        rows_of(CARD % f"<p>{tags}</p>", [bird], n)
        for n, (bird, tags) in enumerate(zip(BIRDS, tags, strict=True))
    )
    assert main_list("".join(cards))[1][1]["tags"] == ["tag 0x", "tag 1x"]


def test_a_row_goes_on_in_the_next_element():
    pair = (
        "<tr class=story><td><a href=/b/{n}>{name} seen again</a></td></tr>"
        "<tr><td><span class=score>{n}1 points</span></td></tr>"
    )
    _, rows = main_list(f"<table>{rows_of(pair)}</table>")
    assert [row["points"] for row in rows] == [11, 21, 31, 41, 51, 61]


def test_a_header_names_a_tables_columns():
    row = (
        "<tr><td><input type=checkbox></td><td><a href=/b/{n}>{name}</a></td><td>1,{n}00</td></tr>"
    )
    proposal, rows = main_list(
        "<table><tr><th></th><th>Common name</th><th>Pairs</th></tr>"
        f"<tr><td colspan=3>Coast</td></tr>{rows_of(row)}</table>"
    )
    assert len(rows) == len(BIRDS)
    assert rows[0] == {"common_name": BIRDS[0], "pairs": 1100, "url": "http://shop.test/b/1"}
    assert proposal.each


@pytest.mark.parametrize("name", ["col-bird", ""])
def test_a_class_that_goes_with_a_cells_value_does_not_find_its_column(name):
    def table(kind):
        cells = f"<td class='{name} {kind}'>{{name}}<td class=type-text>Pond no. {{n}}"
        return f"<table><tr><th>Bird<th>Place{rows_of(f'<tr>{cells}')}</table>"

    proposal, _ = main_list(table("type-text"))
    row = proposal.rows(parsed(table("type-unknown")))[0]
    assert row == {"bird": BIRDS[0], "place": "Pond no. 1"}
    assert (proposal.fields[0].selector == ".col-bird") == bool(name)


def test_cells_that_span_rows_are_left_to_the_table_option():
    body = (
        "<tr><td rowspan=2>Coast</td><td>Tern</td><td>1</td></tr><tr><td>Eider</td><td>2</td></tr>"
    )
    proposal, rows = main_list(
        f"<table><tr><th>Place</th><th>Bird</th><th>N</th></tr>{body}</table>"
    )
    assert proposal.table
    assert rows[1] == {"Place": "Coast", "Bird": "Eider", "N": "2"}


@pytest.mark.parametrize(
    "pager",
    [
        lambda n: f'<a rel="next" href="?page={n + 1}">On</a>',
        lambda n: f'<ul><li class="next"><a href="?page={n + 1}">→</a></li></ul>',
        lambda n: f'<a href="?page={n - 1}">Zurück</a> <a href="?page={n + 1}">Weiter ›</a>',
        lambda n: f'<a class="go" aria-label="Next page" href="?page={n + 1}"><svg></svg></a>',
        lambda n: (
            "<p class=pages>"
            + "".join(
                f"<span class=current>{n}</span>"
                if other == n
                else f"<a href=?page={other}>{other}</a>"
                for other in range(1, 6)
            )
        ),
        lambda n: (
            "<ul>"
            + "".join(
                f"<li><a href=?page={other} {'aria-current=page' if other == n else ''}>{other}</a>"
                for other in range(1, 6)
            )
        ),
    ],
)
def test_the_next_link_holds_on_later_pages(pager):
    proposal, _ = main_list(rows_of(PLAIN) + pager(1))
    for number in (1, 3):
        later = parsed(rows_of(PLAIN) + pager(number))
        assert proposal.next_url(later) == f"{URL}?page={number + 1}"


def test_a_title_that_says_next_is_no_next_page():
    proposal, _ = main_list(rows_of(PLAIN) + '<a href="?page=2">Next</a>')
    assert proposal.next_url(parsed(rows_of(PLAIN, ["Next year's terns"]))) is None


def test_a_carousels_button_is_no_next_page():
    assert main_list(rows_of(PLAIN) + '<a class="next" href="#">Next</a>')[0].next is None


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        ('<button class="more">Load more</button>', ("--click", ".more")),
        ('<button class="on" id="forward" aria-label="Next">›</button>', ("--next", "#forward")),
        ('<div class="carousel"><button class="next">Next</button></div>', None),
    ],
)
def test_a_button_that_pages(markup, found):
    assert paging_button(parsed(rows_of(PLAIN) + markup).html) == found


@pytest.mark.parametrize("seed", range(15))
def test_selectors_hold_on_another_page_of_another_build(seed):
    """Classes of state and of layout differ on the second page, and so do hashes and ids."""
    chance = random.Random(seed)
    outer, inner = chance.choice([("ul", "li"), ("div", "div"), ("section", "article")])
    heading, is_module = chance.choice(["h2", "h4", "p"]), chance.random() < 0.5

    def listing(names, columns):
        build = f"{chance.randrange(10)}x{chance.choice('QWZ')}{chance.randrange(10)}k"

        def classes(name):
            noise = [f"col-md-{columns}", f"mt-{columns}", f"css-{build}", f"is-page{columns}"]
            own = f"Shop_{name}__{build}" if is_module else name
            return " ".join(chance.sample([own, *noise], 5))

        row = (
            f'<{inner} id="p{columns}{{n}}" class="{classes("product")}">'
            f'<{heading} class="{classes("name")}"><a href="/b/{{n}}">{{name}}</a></{heading}>'
            f'<span class="{classes("price")}">${{n}}</span></{inner}>'
        )
        return f"<{outer}>{rows_of(row, names)}</{outer}>"

    proposal, _ = main_list(listing(BIRDS, 3))
    rows = proposal.rows(parsed(listing(["Gannet", "Heron"], 6)))
    assert [(row["title"], row["price"]) for row in rows] == [("Gannet", 1), ("Heron", 2)]


def test_a_hash_of_letters_is_left_out_of_a_selector():
    def listing(build):
        return rows_of(
            CARD
            % f'<p class="BirdTip-{build}">Look for it by pond {{n}} at dusk, and again at dawn</p>'
        )

    proposal, _ = main_list(listing("ikmJep"))
    assert proposal.rows(parsed(listing("dyjqKk")))[0]["tip"].startswith("Look for it by pond 1")


def test_a_shell_gives_the_rows_in_its_script():
    birds = ",".join(f'{{"name": "{name}", "size": {{"cm": {n}}}}}' for n, name in enumerate(BIRDS))
    page = f'<script src=app.js></script><script>window.STATE = {{"birds": [{birds}]}};</script>'
    source = parsed(page, frame=str)
    assert next(find_lists(source)).rows(source)[1] == {"name": BIRDS[1], "size_cm": 1}


def product(name, price, ring, extra=""):
    return parsed(
        f'<h1>{name}</h1><p class="price">£{price}</p><p class="note">Free delivery</p>'
        f"<table>{extra}<tr><th>Ring</th><td>{ring}</td></tr><tr><th>Stock</th><td>4</td></tr></table>"
        f'<div class="related">{rows_of(PLAIN)}</div>'
    )


def test_a_detail_page_adds_only_what_the_listing_lacks():
    pages = [product("Tern", 5, "X1"), product("Owl", 6, "X2", "<tr><th>Age</th><td>1</td></tr>")]
    known = [{"title": "Tern", "price": 5}, {"title": "Owl", "price": 6}]
    added = Proposal(particulars(pages, known))
    assert [added.rows(page)[0] for page in pages] == [
        {"ring": "X1", "stock": 4},
        {"ring": "X2", "stock": 4},
    ]


def test_related_products_are_not_the_main_list_of_a_products_page():
    assert is_about_one_thing(product("Tern", 5, "X1"))
    assert not is_about_one_thing(parsed(f"<h1>Birds</h1>{rows_of(PLAIN)}"))
