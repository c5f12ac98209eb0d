import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from tornado_crawl import UsageError
from tornado_crawl.extract.fields import Fields
from tornado_crawl.harvest.page import Page
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.html import Html

URL = "http://shop.test/a/b"
MARKUP = """<title>T</title><base href="/base/">
<div class="row" id="outer"><h1> Hi <b>big</b>
 world </h1><p class="x y">one<br>two</p><div class="row" id="inner"><p>in</p>tail</div>
<a href=" x#part " title=" a  b ">l, r</a><a href="mailto:a@b.test">m</a><img src=""></div>
<table><tr><th>UPC</th><td>17</td></tr><tr><th>Tax</th><td>0</td></tr></table>
<section>a<script>b</script><ul><li>c</li><li>d<i>e</i></li></ul></section><!-- note -->"""


def page_of(markup, content_type="text/html"):
    response = Response(200, body=markup.encode(), content_type=content_type)
    return Page(Task(URL), response, Html(URL, response) if "html" in content_type else None)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("h1", ["Hi big world"]),
        ("h1::text", ["Hi", "world"]),
        ("h1 ::text", ["Hi", "big", "world"]),
        ("h1 *::text", ["Hi", "big", "world"]),
        ("h1 > ::text", ["big"]),
        ("h1 > *::text", ["big"]),
        (".row ::text", ["Hi", "big", "world", "one", "two", "in", "tail", "l, r", "m"]),
        ("p.x", ["one two"]),
        ("section", ["a c de"]),
        ("script", ["b"]),
        ("a::attr(href)", ["http://shop.test/base/x#part", "mailto:a@b.test"]),
        ("A::ATTR('TITLE')", ["a b"]),
        ("img::attr(src)", [""]),
        ("#outer ::attr(title)", ["a b"]),
        ("::attr(id)", ["outer", "inner"]),
        ("a::attr(title), b::text, td", ["big", "a b", "17", "0"]),
        ("p, p.x", ["one two", "in"]),
        ("th:contains('Tax') + td::text", ["0"]),
        ('a:contains("l, r")::attr(title)', ["a b"]),
        ("a:not(:contains(l))", ["m"]),
        ("[title='::text']", []),
        ("xpath://h1/text()", ["Hi", "world"]),
        ("xpath://a[1]/@href | //b", ["big", "http://shop.test/base/x#part"]),
        ("xpath:string(//a/@href)", ["http://shop.test/base/x#part"]),
        ("xpath:name(//a/@href)", ["href"]),
        ("xpath:count(//a/@href)", ["2"]),
        ("xpath:boolean(//a)", ["true"]),
        ("xpath:normalize-space(//nothing)", []),
        ("xpath://p[has-class('y')]", ["one two"]),
        ("xpath://comment()", ["note"]),
        ("b::html, i::html", ["<b>big</b>", "<i>e</i>"]),
        ("xpath://b::html", ["<b>big</b>"]),
        ("h1::markdown", ["# Hi **big** world"]),
        ("section::markdown", ["a\n\n- c\n- d*e*"]),
        ("a[href^=mailto]::markdown", ["[m](mailto:a@b.test)"]),
    ],
)
def test_a_selector_gives(selector, expected):
    assert page_of(MARKUP).css(selector).getall() == expected


def test_markdown_has_absolute_links_no_scripts_and_leaves_the_page_alone():
    page = page_of("<p><a href=c>one</a> <a href='javascript:go()'>two</a><script>x</script>")
    markdown = page.css("p::markdown").get()
    assert markdown.startswith("[one](http://shop.test/a/c) ") and "go()" not in markdown
    assert page.css("script").get() == "x"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("2<sup>32</sup>", "2^32"),
        ("10<sup>-9</sup> s", "10^-9 s"),
        ("$19<sup>99</sup>", "$19^99"),
        ("<i>x</i><sup><i>n</i></sup>", "x^n"),
        ("2<sup>n+1</sup>", "2^(n+1)"),
        ("101<sub>2</sub> H<sub>2</sub>O", "101_2 H2O"),
        ("1<sup>st</sup> 2<sup>e</sup> M<sup>me</sup>", "1st 2e Mme"),
        ("Acme<sup>®</sup> Acme<sup>TM</sup> so<sup>[1]</sup>", "Acme® AcmeTM so[1]"),
        ("<sup>$</sup>19 <sup>14</sup>C", "$19 14C"),
    ],
)
def test_raised_text_does_not_run_into_a_number(markup, expected):
    assert page_of(f"<p>{markup}").css("p").get() == expected


def test_a_selector_in_a_row_sees_the_row_and_nothing_around_it():
    row = page_of(MARKUP).css("#inner")[0]
    assert row.css("::attr(id)").getall() == row.css(".row::attr(id)").getall() == ["inner"]
    assert row.css("::text").getall() == ["in", "tail"]
    assert row.css("div > p").getall() == row.xpath("./p").getall() == ["in"]
    assert row.css("#outer p") == []
    assert row.attrib == {"class": "row", "id": "inner"}


def test_matches_take_a_regular_expression():
    assert page_of(MARKUP).css("td").re(r"\d") == ["1", "7", "0"]
    assert page_of(MARKUP).css("h1").re_first(r"(\d+)", "none") == "none"


def test_a_feed_is_read_as_xml():
    feed = """<feed xmlns="urn:f"><entry><link>/a</link><pubDate>Mon</pubDate>
        <title><![CDATA[a<b]]></title></entry></feed>"""
    page = page_of(feed, "application/atom+xml")
    assert page.css("entry link::text").get() == "/a"
    assert page.xpath("//entry/pubDate/text()").get() == page.css("pubDate").get() == "Mon"
    assert page.css("title").get() == "a<b"


@pytest.mark.parametrize(
    "selector",
    ["", "h1[", "h1,", "h1:text", "h1::before", "a::attr()", "//h1", "xpath://a[", "xpath:f()"],
)
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(UsageError, match=r"--field name: .* is not a valid selector"):
        Fields({"name": selector}, None)


@pytest.mark.parametrize("each", ["li::text", "a, a::attr(href)", "xpath://a/@href", "xpath:1"])
def test_each_must_select_elements(each):
    with pytest.raises(UsageError, match="must select elements"):
        Fields({"name": "a"}, each)


def wrapped(parts):
    tag, name, inside = parts
    return f"<{tag} class={name}>{''.join(inside)}</{tag}>"


TAGS, CLASSES = st.sampled_from(["div", "span"]), st.sampled_from("uv")
TREES = st.recursive(
    st.from_regex(r"[a-z]{1,3}", fullmatch=True),
    lambda inner: st.tuples(TAGS, CLASSES, st.lists(inner, max_size=3)).map(wrapped),
    max_leaves=12,
)
PARTS = st.sampled_from(["div", "span", ".u", "div.v", "div span", ".u > div", "span + .v"])


@given(TREES, st.lists(PARTS, min_size=1, max_size=2))
def test_text_comes_once_and_in_the_order_of_the_document(tree, parts):
    soup = BeautifulSoup(tree, "html.parser")
    chosen = set(map(id, soup.select(", ".join(parts))))
    own = [text for text in soup.strings if id(text.parent) in chosen]
    deep = [text for text in soup.strings if chosen & set(map(id, text.parents))]
    for ending, expected in (("::text", own), (" ::text", deep)):
        assert page_of(tree).css(", ".join(part + ending for part in parts)).getall() == expected
