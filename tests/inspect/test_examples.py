"""`--example`."""

import pytest

from tests.inspect.helpers import BIRDS, URL, json_answer, parsed, rows_of
from tests.inspect.test_finding import CARD, product
from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect.examples import NotOnPage, from_examples

LISTING = rows_of(
    CARD
    % '<img src="/i/{n}.png"><p>£5{n}.77</p><p>seen by Ada{n} on Monday</p><i title="r{n}"></i>'
)


@pytest.mark.parametrize(
    ("example", "values"),
    [
        ("£52.77", [51.77, 52.77]),
        ("52.77", [51.77, 52.77]),
        ("barn  OWL", list(BIRDS[:2])),
        ("Common", list(BIRDS[:2])),
        ("Ada3", ["Ada1", "Ada2"]),
        ("r4", ["r1", "r2"]),
        ("http://shop.test/i/3.png", ["http://shop.test/i/1.png", "http://shop.test/i/2.png"]),
    ],
)
def test_a_value_of_any_row_gives_its_column(example, values):
    rows = from_examples(source := parsed(LISTING), {"it": example}).rows(source)
    assert len(rows) == len(BIRDS)
    assert [row["it"] for row in rows[:2]] == values


@pytest.mark.parametrize(
    ("example", "values"),
    [("$10", [10, 20, 3, 4]), ("$3", [10, 20, 3, 4]), ("$30", [None, None, 30, 40])],
)
def test_an_old_price_and_a_new_one_are_kept_apart(example, values):
    usual = CARD % "<p><b class=amount>${n}0</b></p>"
    sale = CARD % "<p><del><b class=amount>${n}0</b></del> <b class=amount>${n}</b></p>"
    source = parsed(rows_of(usual, BIRDS[:2]) + rows_of(sale, BIRDS[2:4], 3))
    assert [row["it"] for row in from_examples(source, {"it": example}).rows(source)] == values


def test_an_example_chooses_a_lesser_list():
    source = parsed(LISTING + f"<ol>{rows_of('<li>Fact {name}</li>', 'ABC')}</ol>")
    rows = from_examples(source, {"fact": "Fact B"}).rows(source)
    assert rows == [{"fact": f"Fact {letter}"} for letter in "ABC"]


def test_a_single_pages_selectors_hold_on_its_like():
    examples = {"name": "Tern", "price": "£1.50", "ring": "X1"}  # a related bird has that price too
    other = product("Owl", 6, "X2", "<tr><th>Age</th><td>1</td></tr>")
    for names in (examples, ["price"], ["ring"]):
        proposal = from_examples(product("Tern", "1.50", "X1"), {n: examples[n] for n in names})
        expected = {"name": "Owl", "price": 6, "ring": "X2"}
        assert proposal.rows(other) == [{name: expected[name] for name in names}]


def test_json():
    answer = json_answer({"birds": [{"name": name, "cm": n} for n, name in enumerate(BIRDS)]})
    rows = from_examples(source := Content(URL, answer, None), {"bird": "Dipper"}).rows(source)
    assert rows == [{"bird": name} for name in BIRDS]


def test_a_value_that_is_not_there_gets_the_nearest():
    with pytest.raises(NotOnPage, match=r"bird: .* 'Bran owl'. The nearest values are 'Barn owl'"):
        from_examples(parsed(LISTING), {"price": "£51.77", "bird": "Bran owl"})
