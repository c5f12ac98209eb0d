"""Sites made to mislead the rules that end a crawl, walked by the real readers with no network."""

import calendar
import random
from collections import deque
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest

from tornado_crawl.model.body import Body
from tornado_crawl.model.messages import Notes, Response, Result, Task
from tornado_crawl.parsing.html import Html
from tornado_crawl.traps import variants
from tornado_crawl.traps.outline import outline_of
from tornado_crawl.urls.parameters import Parameters

SITE = "http://a.test"


def walk(start, answer, most=2500):
    """`answer(path, query)` gives a page's markup and links. Return the paths, and the traps."""
    parameters = Parameters()
    rules, queue = variants.Variants(parameters, is_on=True), deque([Task(SITE + start)])
    offered, fetched, traps = {SITE + start}, [], set()
    while queue:
        task = queue.popleft()
        if reason := rules.late_refusal(task):
            traps.add(reason)
            continue
        fetched.append(task.url.removeprefix(SITE))
        assert len(fetched) <= most, fetched[-3:]
        path, _, query = fetched[-1].partition("?")
        markup, links = answer(path, dict(parse_qsl(query)))
        page = Result(task, None, list(dict.fromkeys(SITE + link for link in links)), Notes())
        if task.watch:
            response = Response(200, body=Body(markup.encode()), content_type="text/html")
            page.outline = outline_of(task.url, Html(task.url, response), page.links, parameters)
            rules.learn(page)
        fresh = [url for url in page.links if url not in offered]
        watches = rules.watches(page, fresh)
        for url in fresh:
            found = Task(url, task.depth + 1, task.url, watch=watches.get(url))
            if reason := rules.refusal(found):
                traps.add(reason)
            else:
                offered.add(url)
                queue.append(found)
    return fetched, traps


def name(number):
    return "".join(random.Random(number).choices("abcdefghiklmnoprstu", k=9))


def chain(form, shown, last=10**9):
    """Return the start and the pages of a series in which each links to its neighbours."""
    numbers = {}

    def answer(path, query):
        n = numbers.get(f"{path}?{urlencode(query)}" if query else path, 1)
        near = [k for k in (n - 1, n + 1) if 1 <= k <= last]
        numbers.update({form(k): k for k in near})
        return shown(n), map(form, near)

    return form(1), answer


def day(n):
    return date(2011, 1, 1) + timedelta(n)


FORMS = ["/list?page={}", "/list?kind=a&pic={}", "/list/page/{}/", "/list/{}"]
CANONICAL = "<link rel=canonical href=/list>"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Page {0}</h1>",
        "<title>Bill {0}</title>" + CANONICAL,
        "<p>Rate 1{0}.25" + CANONICAL,
        "<img src='/image?pic={0}'>" + CANONICAL,
        "<img src=/blank.gif data-src=/{0}.jpg>",
        "<div style='background: url(/{0}.jpg)'></div>",
    ],
)
def test_pages_that_differ_only_in_a_number_or_a_picture_are_all_fetched(form, markup):
    fetched, _ = walk(*chain(form.format, markup.format, last=180))
    assert len(fetched) == 180


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("after", ["<p>No results", "<p>Page {0}<p>No results", "<p>Page {0}{1}"])
def test_a_list_that_offers_pages_beyond_its_last_ends(form, after):
    def entries(n):
        return "".join(f"<p>{name(10 * n + i)}" for i in range(5))

    def shown(n):
        return f"<p>Page {n}{entries(n)}" if n <= 120 else after.format(n, entries(120))

    fetched, traps = walk(*chain(form.format, shown), most=300)
    assert form.format(120) in fetched and len(traps) == 1


def test_a_short_list_at_a_path_ends_soon_but_a_bare_chain_of_links_goes_on():
    def shown(n):
        return f"<p>{name(n)}" * (n < 8)

    assert walk(*chain("/page/{}/".format, shown), most=120)[1] == {variants.REPEATS}
    assert len(walk(*chain("/{}".format, lambda n: "<p>Next", last=300))[0]) == 300


def test_a_count_of_entries_that_are_not_there_is_no_content():
    def shown(n):
        entries = "".join(f"<p>{name(10 * n + i)}" for i in range(5)) * (n < 9)
        return f"<p>Entries {5 * n} to {5 * n + 4}{entries}"

    assert walk(*chain("/?page={}".format, shown), most=150)[1] == {variants.REPEATS}


def test_pages_with_nothing_but_their_number_end_at_last(monkeypatch):
    monkeypatch.setattr("tornado_crawl.model.limits.ECHO_PAGES", 300)
    assert walk(*chain("/?page={}".format, "<p>Page {}".format), most=310)[1] == {variants.REPEATS}


@pytest.mark.parametrize(
    "shown",
    [
        lambda n: f"<p>{name(n)}" * (n % 300 < 5),
        lambda n: f"<img src=/strips/{day(n)}.png>",
        lambda n: "<p>High {}<p>Low {}<p>Wind {}".format(*random.Random(n).sample(range(30), 3)),
    ],
    ids=["long breaks", "a picture a day", "the weather"],
)
def test_a_daily_archive_is_fetched_whole(shown):
    def form(n):
        return f"/archive/{day(n):%Y/%m/%d}/"

    fetched, _ = walk(*chain(form, lambda n: f"<h1>{day(n):%d %B %Y}</h1>{shown(n)}", last=905))
    assert len(fetched) == 905


def month(n):
    return datetime(2030 + n // 12, n % 12 + 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "form",
    [
        lambda n: f"/events?at={month(n).timestamp():.0f}",
        lambda n: f"/events?offset={n}",
        lambda n: f"/?m={month(n):%Y%m}",
        lambda n: f"/events/{month(n):%Y/%b}/".lower(),
        lambda n: f"/events/{month(n):%Y%m}",
        lambda n: f"/events?y={month(n).year}&m={month(n).month}",
    ],
)
def test_a_calendar_ends_however_its_urls_are_written(form):
    def shown(n):
        grid = calendar.HTMLCalendar().formatmonth(month(n).year, month(n).month)
        return grid + f"<p>{name(n)}" * (n in (50, 100))

    fetched, traps = walk(*chain(form, shown), most=700)
    assert form(100) in fetched and traps == {variants.CALENDAR}


def test_a_calendar_of_days_ends():
    def shown(n):
        return f"<h1>{day(n):%A, %d %B %Y}</h1>" + "".join(f"<p>{h}:00 free" for h in range(8, 18))

    assert walk(*chain(lambda n: f"/c?date={day(n)}", shown), most=600)[1] == {variants.CALENDAR}


@pytest.mark.parametrize("parameter", ["t", "visit_id", "_"])
def test_a_token_is_learnt_under_a_name_that_might_be_an_items(parameter):
    chance = random.Random(0)

    def answer(path, query):
        links = [f"/{name(n)}?{parameter}={chance.randrange(10**12, 10**13)}" for n in range(10)]
        return f"<p>{path}", links

    assert walk("/", answer, most=100)[1] == {variants.SAME_PAGE + parameter}


FILTERS = {facet: [facet + letter for letter in "xyz"] for facet in "abcdef"}


def shop(link_to, chosen_by, hidden):
    """A list shows ten products and has no next page. One shows only under the `hidden` filters."""
    chance = random.Random(0)
    products = [{facet: chance.choice(FILTERS[facet]) for facet in FILTERS} for _ in range(40)]

    def answer(path, query):
        if path.startswith("/item"):
            return "<p>A product", []
        chosen = chosen_by(path, query)
        found = [n for n, product in enumerate(products) if chosen.items() <= product.items()]
        items = [f"/item/{n}" for n in found[:10] + [40] * (chosen == hidden)]
        views = [link_to(chosen | {facet: value}) for facet in FILTERS for value in FILTERS[facet]]
        return f"<p>{len(found)} in {', '.join(chosen.values())}", items + views

    return answer


@pytest.mark.parametrize("hidden", [{"f": "fz"}, {"e": "ez", "f": "fz"}])
@pytest.mark.parametrize("order", [sorted, list])
@pytest.mark.parametrize("is_in_path", [False, True])
def test_facets_end_and_a_product_that_only_a_filter_shows_is_found(hidden, order, is_in_path):
    def link_to(chosen):
        if is_in_path:
            return "/shop/" + "".join(f"{value}/" for value in order(chosen.values()))
        return f"/shop/?{urlencode(order(chosen.items()))}"

    def chosen_by(path, query):
        return query or {value[0]: value for value in path.split("/")[2:-1]}

    fetched, traps = walk("/shop/", shop(link_to, chosen_by, hidden), most=1000)
    assert {f"/item/{n}" for n in range(41)} <= set(fetched) and variants.FACETS in traps


def test_orders_that_combine_within_one_value_end():
    def answer(path, query):
        order = query.get("o", "").split(".")
        orders = [
            ".".join([new, *(old for old in order if old not in ("", new))]) for new in "abcdefg"
        ]
        return f"<p>Sorted by {order}", [f"/?o={value}" for value in orders]

    assert walk("/", answer, most=150)[1] == {variants.FACETS}


def test_a_grid_of_numbers_is_no_facets():
    def answer(path, query):
        x, y = int(query["x"]), int(query["y"])
        links = [f"/?x={a}&y={b}" for a, b in ((x, y + 2), (x + 2, y)) if max(a, b) < 60]
        return f"<p>Height {random.Random(100 * x + y).randrange(9000)}", links

    assert len(walk("/?x=0&y=0", answer)[0]) == 900


def test_versions_of_a_manual_that_are_mostly_alike_are_no_facets():
    topics = ["guide", "api", "faq"]

    def answer(path, query):
        parts = path.split("/")[2:-1]
        children = topics if parts else [f"v{n}" for n in range(30)]
        links = [f"{path}{child}/" for child in children if len(parts) < 3]
        return f"<p>{parts[1:]}", links

    assert len(walk("/docs/", answer)[0]) == 1 + 30 * 13
