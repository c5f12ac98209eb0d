"""Numbers, dates and the other endings, and the text that a field takes from an element."""

import json
from contextlib import suppress
from datetime import date
from itertools import chain

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reply
from tornado_crawl import UsageError, crawl
from tornado_crawl.extract.dates import date_of
from tornado_crawl.extract.endings import type_of
from tornado_crawl.extract.fields import Content, Fields
from tornado_crawl.extract.locales import scale_words
from tornado_crawl.extract.numbers import common_number, number_of
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Html

URL = "http://shop.test/"


def rows_of(markup, fields, each=None, content_type="text/html; charset=utf-8"):
    response = Response(200, body=markup.encode(), content_type=content_type)
    html = Html(URL, response) if "html" in content_type else None
    return [row.values for row in Fields(fields, each).rows(Content(URL, response, html))]


def value_of(markup, selector, name="a", **options):
    return rows_of(markup, {name: selector}, **options)[0]["a"]


def read(function, text, language):
    try:
        return function(text, language)
    except ValueError:
        return None


# fmt: off
NUMBERS = {
    "": {
        "1,2 Mio.": None,
        "£51.77": 51.77, "12,99 €": 12.99, "1,234.56": 1234.56, "1.234,56": 1234.56, "7": 7,
        "1 234 567": 1234567, "1\u202f234,5": 1234.5, "CHF 1'299.–": 1299, "12,- €": 12,
        "1,23,456": 123456, "1,234,567": 1234567, "0.125": 0.125, "1234.567": 1234.567,
        ".5": 0.5, "Rs.500": 500, "13.00": 13.0, "007": 7, "45%": 45, "45 m²": 45, "45 m^2": 45,
        "-5": -5, "−3.5 °C": -3.5, "-$5.00": -5.0, "$-5": -5, "Price - $5": 5, "SKU-12": 12,
        "-EUR 5": -5, "($1,200.00)": -1200.0, "(12 reviews)": 12, "In stock (22 available)": 22,
        "1.2k": 1200, "3M views": 3000000, "$5m": 5000000, "2.5 billion": 2500000000, "5 km": 5,
        "5 m": 5, "2L": 2, "1.5e-3": 0.0015, "$12^99": 12.99, "12€99": 12.99, "412[3]": 412,
        "$20 T-shirt": 20, "$3 L": 3, "5 M€": 5000000, "EUR 2m": 2000000, "USB cable, 2m": None,
        "١٢٣٫٥": 123.5, "１２３円": 123, "12345678901234567890": 12345678901234567890,
        **dict.fromkeys([
            "1,234", "1.234", "", "Free", "$10 – $20", "4.5 out of 5", "2^32", "12^99", "1½",
            "(1200)", "5m", "512B", "1.2.3", "12,34,5", "2025-03-04", "- 5", "5-", "9" * 50,
            "1e999",
        ]),
    },
    "en": {"1,234": 1234, "1.234": 1.234, "$1,299^99": 1299.99},
    "de": {"1,234": 1.234, "1.234 €": 1234, "1,2 Mio. €": 1200000, "3.5": 3.5},
    "de-CH": {"1.234": 1.234},
    "de-XX": {"1.234": 1234},
    "es_MX": {"1,234": 1234},
    "es": {"3 mil millones": 3000000000, "5 millas": 5},
    "ja": {"1.2万円": 12000},
    "nonsense!": {"1,234": None},
}
DATES = {
    "": {
        "2025-03-04": "2025-03-04", "20250304": "2025-03-04", "2025/3/4": "2025-03-04",
        "2025-03-04T10:00:00Z": "2025-03-04T10:00:00+00:00", "25.12.2024": "2024-12-25",
        "2025-03-04 10:00": "2025-03-04T10:00:00", "12/25/2024": "2024-12-25",
        "4/4/2025": "2025-04-04", "March 4th, 2025": "2025-03-04", "4 Mar 25": "2025-03-04",
        "Posted on 4 March 2025 by Ada": "2025-03-04", "4. März 2025": "2025-03-04",
        "Tue, 04 Mar 2025 10:00:00 GMT": "2025-03-04T10:00:00+00:00",
        "4 Mar 2025 10:00 +0100": "2025-03-04T10:00:00+01:00", "14 October 1066": "1066-10-14",
        "March 4, 2025 at 1:05 PM CST": "2025-03-04T13:05:00",
        "1741082400": "2025-03-04T10:00:00+00:00", "Updated: 2025-03-04": "2025-03-04",
        **dict.fromkeys([
            "04/03/2025", "3 4 2025", "March 2025", "March 4", "2025", "yesterday", "3 days ago",
            "February 30, 2025", "2025-02-30", "4-9 March 2025", "2025-03-04 to 2025-03-09",
            "In stock", "12.99", "10:30", "1403/12/14", "Mon 4 2025", "Version 2.3.4", "",
        ]),
    },
    "en": {"04/03/2025": None},
    "en-US": {"04/03/2025": "2025-04-03", "4/3/25 1:05 pm": "2025-04-03T13:05:00"},
    "en-GB": {"04/03/2025": "2025-03-04", "13:05, 04/03/2025": "2025-03-04T13:05:00"},
    "de": {"04.03.25": "2025-03-04", "04.03.2025, 13:05 Uhr": "2025-03-04T13:05:00"},
    "fr": {"le 1er mars 2025": "2025-03-01"},
    "no": {"4. mai 2025": "2025-05-04"},
    "ja": {"2025年3月4日": "2025-03-04", "25/03/04": "2025-03-04"},
    "th": {"4 มีนาคม 2568": None},
}
# fmt: on


@pytest.mark.parametrize(("function", "cases"), [(number_of, NUMBERS), (date_of, DATES)])
def test_a_text_is_read_rightly_or_not_at_all(function, cases):
    for language, expected in cases.items():
        found = {text: read(function, text, language) for text in expected}
        assert {t: repr(v) for t, v in found.items()} == {t: repr(v) for t, v in expected.items()}


LOCALES = st.sampled_from(["en_US", "en_GB", "en_IN", "de", "fr", "pt_BR", "ru", "ja"])


@pytest.mark.parametrize("language", ["de", "fr", "es", "pt", "it", "nl", "pl", "ru"])
def test_no_foreign_multiplier_is_passed_over_on_a_page_without_a_language(language):
    for word, _ in chain(*scale_words(language).values()):
        with suppress(ValueError):
            assert len(word) == 1 or number_of(f"2 {word}") > 2


@given(st.integers(-(10**12), 10**12), st.integers(0, 3), LOCALES)
def test_a_number_comes_back_as_its_language_wrote_it(digits, decimals, locale):
    number = digits / 10**decimals
    assert number_of(format_decimal(number, locale=locale), locale) == number


@given(
    st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["short", "medium", "long"]),
    LOCALES,
)
def test_a_date_comes_back_as_its_language_wrote_it(day, style, locale):
    assert date_of(format_date(day, style, locale), locale) == day.isoformat()


@given(st.from_regex(r"[$€]?[0-9]{1,4}([,.][0-9]{2,3}){0,2}", fullmatch=True), LOCALES)
def test_the_quick_reading_agrees_with_the_full_one(text, locale):
    if (number := common_number(text)) is not None:
        assert repr(number) == repr(number_of(text, locale))


@given(st.text("0123456789 .,-^€$()ekM/:", max_size=12), st.sampled_from(["", "en", "de"]))
def test_any_text_gives_a_value_that_can_be_stored_or_a_reason(text, language):
    json.dumps([read(number_of, text, language), read(date_of, text, language)], allow_nan=False)


SPOKEN = "<span class=a-offscreen>$12.99</span>"


@pytest.mark.parametrize(
    ("markup", "text", "number"),
    [
        ('<span style="display:none">000412</span>412', "412", 412),
        ("<i hidden>1</i><i style='VISIBILITY: hidden'>2</i><i class=d-none>3</i>4", "4", 4),
        ("<i class='md:hidden'>5 Mar</i><i class='hidden md:inline'>5 March</i>", "5 March", 5),
        ("<i hidden>9</i>", "", None),
        (f"{SPOKEN}<span aria-hidden=true>$12.99</span>", "$12.99", 12.99),
        (f"<span aria-hidden=true>$12<b>99</b></span> {SPOKEN}", "$12.99", 12.99),
        ("<i class=x1>$12.99</i><i aria-hidden=true>$12<sup>99</sup></i>", "$12.99", 12.99),
        ("<i class=sr-only>Price:</i>$5<i aria-hidden=true>*</i>", "$5*", 5),
        ("<svg></svg><i class=visually-hidden>4 stars</i>", "4 stars", 4),
        ("$12<sup>99</sup>", "$12^99", 12.99),
        ("$<b>12</b><small>99</small>", "$1299", 12.99),
        ("<b>12</b><small>99</small>", "1299", None),
        ("<del>20</del><ins>15</ins>", "20 15", 15),
    ],
)
def test_a_field_is_what_a_reader_sees(markup, text, number):
    assert rows_of(f"<p>{markup}", {"text": "p", "number": "p::number"}) == [
        {"text": text, "number": number}
    ]


SHOP = """<html lang=de><p id=stock>Noch 1.200 Stück (Lager 7)</p><p id=en lang=en>1.200</p>
<span class=price itemprop=price content=13.000>13 €</span><li>1<li>x<li>3<i hidden>8</i></li>
<div>am <time datetime=2025-03-04T10:00+01:00>Dienstag</time></div><b data-x='{"n": "2,5"}'></b>
<script>track()</script><script>// the state
window.shop = {"items": [{"id": 1, "at": "04.03.2025"}, {"id": 2, "kg": "1.250"},]};</script>"""


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (r"#stock::re([\d.]+)::number", 1200),
        (r"#stock::text::re(\(Lager (\d+)\))", "7"),
        (r"p::re(^(\d+)\.|::x,y)", "1"),
        ("#stock::number", None),
        ("#en::number", 1.2),
        (".price", "13 €"),
        (".price::number", 13.0),
        ("[itemprop=price]", "13.000"),
        ("i", "8"),
        ("div::date", "2025-03-04T10:00:00+01:00"),
        ("b::attr(data-x)::json(n)::number", 2.5),
        ("script::json(items[0])", {"id": 1, "at": "04.03.2025"}),
        ("script::json(items[0].at)::date", "2025-03-04"),
        ("script::json(items[1].kg)::number", 1.25),
        ("script::json(items[*].id)", [1, 2]),
        ("script::json(nothing)::number", None),
        ("xpath:count(//li)", 3),
        ("xpath:number(//li) div 2", 0.5),
        ("xpath:number(//h1)", None),
        ("xpath:boolean(//h1)", False),
        ("xpath://li[3]/text()::number", 3),
        ("xpath:/descendant::date", None),
        ("[title='::number']", None),
        ("input:not([name])", None),
    ],
)
def test_endings_chain(selector, expected):
    assert repr(value_of(SHOP, selector)) == repr(expected)


def test_a_list_keeps_the_place_of_an_unreadable_value_and_has_every_match_of_a_pattern():
    assert value_of(SHOP, "li::number", "a[]") == [1, None, 3]
    assert value_of(SHOP, r"#stock::re([\d.]+)::number", "a[]") == [1200, 7]
    assert value_of(SHOP, "script::json(items[*].id)", "a[]") == [1, 2]


def test_json_gives_rows_wherever_it_stands():
    each = "script::json(items)"
    assert rows_of(SHOP, {"n": "json:id"}, each) == [{"n": 1}, {"n": 2}]
    assert rows_of(SHOP, {}, each)[1] == {"id": 2, "kg": "1.250"}
    assert rows_of("[1]", {}, "json:@", "application/json") == [{"value": 1}]
    assert value_of('{"p": "$5"}', "json:p::number", content_type="application/json") == 5


@pytest.mark.parametrize(
    "selector", ["p::re(()", "p::re(a", "p::json($.a)", "p::number::text", "a::date, b", "p::int"]
)
def test_a_bad_ending_is_refused(selector):
    with pytest.raises(UsageError, match="is not a valid selector"):
        Fields({"name": selector})


def test_only_a_field_takes_input_for_a_column():
    rows = rows_of(
        "<input><input type=radio value=2 checked>", {"a": "::attr(value)"}, "input:checked"
    )
    assert rows == [{"a": "2"}]


def test_a_field_has_the_type_of_its_last_ending():
    selectors = ("p::date", "p::re(x)::number", "p::date::re(^....)", "[a='::date']")
    assert list(map(type_of, selectors)) == ["date", "number", None, None]


def test_a_header_is_read_of_any_file_and_may_name_the_language(serve):
    headers = {
        "Content-Type": "application/pdf",
        "Content-Language": "de",
        "X-Total": "1.200",
        "Link": "<a>",
        "Last-Modified": "Tue, 04 Mar 2025 10:00:00 GMT",
    }
    site = serve({"/": reply("%PDF", headers=headers)})
    names = ("x-TOTAL::number", "Last-Modified::date", "link", "nothing")
    (record,) = crawl(site.url, field={name: f"header:{name}" for name in names})
    assert list(record.fields.values()) == [1200, "2025-03-04T10:00:00+00:00", "<a>", None]


def test_what_cannot_be_read_is_counted_over_a_resume_and_shown(serve):
    site = serve(otherwise="<li>1,234<li>Call us<li>5<li>")
    job = {"each": "li", "field": {"price": "::number"}, "output": "a.csv"}
    crawl(f"{site.url}[1-3]", max_pages=1, **job)
    remarks = crawl(f"{site.url}[1-3]", **job).summary.remarks
    assert len(remarks) == 2
    assert remarks[0].startswith("--field price: 3 values are left empty (an ambiguous separator")
    assert remarks[1].endswith(f"(no number), such as 'Call us' at {site.url}1")


@pytest.mark.parametrize(
    "block",
    [
        '{"a": "x\ny"};',
        '<!-- by a plugin --> /* and */ // more\n{"a": "x\\ny",}',
        '//<![CDATA[\n{"a": "x\\ny"}\n//]]>',
        '<!-- {"a": "x\\ny"} -->',
        "{&quot;a&quot;: &quot;x\\ny&quot;}",
    ],
)
def test_untidy_json_ld_is_read(block):
    markup = f"<script type=application/ld+json>{block}</script>"
    assert value_of(markup, "script::json(@)") == {"a": "x\ny"}


def test_meta_keeps_what_real_sites_write_and_counts_the_rest(serve):
    blocks = [r'{"a": "it\'s \d //"}{"b": NaN}', '{"a": "the "best" one"}', " "]
    graph = [("og:image", "/1"), ("og:image", "/2"), ("product:price:amount", "5"), ("x:y", "")]
    markup = "".join(f"<script type=application/ld+json>{block}</script>" for block in blocks)
    markup += "".join(f"<meta property={name} content='{value}'>" for name, value in graph)
    site = serve({"/": f"{markup}<p itemscope><span itemprop=price content=13.00>$13</span>"})
    (record,) = records = crawl(site.url, meta=True)
    assert record.meta["json_ld"] == [{"a": r"it's \d //"}, {"b": None}]
    assert record.meta["microdata"] == [{"properties": {"price": ["13.00"]}}]
    images = [f"{site.url}1", f"{site.url}2"]
    expected = {"image": images[0], "image[]": images, "product:price:amount": "5"}
    assert record.meta["opengraph"] == expected
    assert records.summary.remarks[0].startswith("--meta json_ld: 1 value is left empty")


def test_a_listings_own_page_counts_for_no_unreadable_detail(serve):
    site = serve({"/": "<h1>All birds</h1><li><a href=/7>Wren</a>", "/7": "<h1>7</h1>"})
    records = crawl(
        site.url, each="li", field={"name": "a"}, follow="a", detail={"n": "h1::number"}
    )
    assert records[-1].rows == [{"name": "Wren", "n": 7}]
    assert records.summary.remarks == []


def typed_rows(page):
    for row in page.css("li"):
        yield {"price": row.css("::number").get(), "day": page.css("p::date").get()}


def test_a_handlers_selectors_take_endings_too(serve):
    site = serve({"/": "<html lang=de><p>04.03.2025<li>1.200 €<li>auf Anfrage"})
    (record,) = records = crawl(site.url, handler=typed_rows)
    assert record.items == [{"price": price, "day": "2025-03-04"} for price in (1200, None)]
    assert "1 value is left empty" in records.summary.remarks[0]
