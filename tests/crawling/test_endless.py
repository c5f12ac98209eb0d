"""A default crawl ends, and no rule that ends it loses a page with content of its own."""

import calendar
import random
import secrets
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support import cli, page, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model.messages import Notes, Result, Task
from tornado_crawl.model.variants import Outline
from tornado_crawl.traps import variants
from tornado_crawl.urls.parameters import Parameters

#: Far more than any of these sites should take, so that a crawl without end fails its test.
MOST = 3000


def site_of(serve, answer, routes=None):
    """`answer` is given a request's path and its query as a dict."""

    def route(request):
        url = urlsplit(request.path)
        request.follow(answer(url.path.partition(";")[0], dict(parse_qsl(url.query))))

    return serve(routes, route)


def ended(url, **options):
    records = crawl(url, **{"max_pages": MOST, "workers": 10, **options})
    assert "beyond --max-pages" not in records.summary.refusals
    return records


def titles(records):
    return {record.title for record in records}


def words(number):
    return " ".join(random.Random(number).choices(calendar.month_name[1:], k=8)) + f" {number}"


def with_tokens(suffix, size=21):
    def answer(path, query):
        links = (f"/{n}{suffix}{secrets.token_hex(16)}" for n in range(size))
        return page(*links, title=f"Page {path}", body=words(path))

    return answer


@pytest.mark.parametrize("suffix", ["?PHPSESSID=", ";jsessionid=", "?sid=", "?utm_source=a&gclid="])
def test_known_ids_make_no_new_pages_but_are_sent(serve, suffix):
    site = site_of(serve, with_tokens(suffix))
    records = ended(site.url + "0", links=True)
    pages = {f"{site.url}{n}" for n in range(21)}
    assert Counter(r.url for r in records) == Counter(pages)
    assert all(set(record.links) == pages for record in records)
    assert all(suffix in path for path in site.hits if path != "/0")


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("/a?x=1&UTM_Source=b&y=%20+", "/a?x=1&y=%20+"),
        ("/a?CFID=1&CFTOKEN=2", "/a"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a;v=1", "/a;v=1"),
        ("/a?sid=17&session_id=keynote&cfid=3&&b", None),
        ("/a?", None),
    ],
)
def test_only_what_is_known_is_taken_out(url, clean):
    assert Parameters().cleaned(f"http://a.test{url}") == f"http://a.test{clean or url}"


def test_a_token_that_tells_a_pages_links_apart_is_kept():
    talks = [f"http://a.test/talk?session_id={n:032x}" for n in range(3)]
    slides, menu = talks[0].replace("talk", "slides"), ["http://a.test/", "http://a.test/about"]
    for links in (talks, talks[:1], [*talks[:2], slides], [talks[0], slides, *menu]):
        assert Parameters().changes(links) == {}
    assert len(Parameters().changes([talks[0], slides, menu[0]])) == 2


def test_the_user_has_the_last_word(serve):
    site = site_of(serve, lambda *_: page("/a?ref=1", "/a?ref=2", "/b?utm_id=1", "/b?utm_id=2"))
    given = [site.url + "?utm_id=1", site.url + "?utm_id=2&ref=3"]
    assert set(site.by_path(crawl(given))) == {
        *("/?utm_id=1", "/?utm_id=2&ref=3", "/a?ref=1", "/a?ref=2", "/b")
    }
    assert set(site.by_path(crawl(given, ignore_param="ref", keep_param="utm_*"))) == {
        *("/?utm_id=1", "/?utm_id=2&ref=3", "/a", "/b?utm_id=1", "/b?utm_id=2")
    }


def test_redirects_that_add_or_drop_an_id_end_at_the_page(serve):
    def front(request):
        is_back = "Cookie" in request.headers
        request.follow(page("/a?utm_id=1", "/b") if is_back else redirect("/?PHPSESSID=1"))

    site = serve(
        {
            "/": front,
            "/?PHPSESSID=1": redirect("/", headers={"Set-Cookie": "id=1"}),
            "/a?utm_id=1": redirect("/a"),
            "/a": page(title="A"),
            "/b": redirect("/b?PHPSESSID=2"),
            "/b?PHPSESSID=2": page(title="B"),
        }
    )
    found = {path: record.title for path, record in site.by_path(crawl(site.url)).items()}
    assert found == {"/": "A page", "/a": "A", "/b": "B"}


def test_what_robots_txt_forbids_is_not_sent(serve):
    robots = "User-agent: *\nDisallow: /*utm_"
    site = serve({"/": page("/a?utm_id=1"), "/a": page(), "/robots.txt": robots})
    assert crawl(site.url).summary.outcomes == {"ok": 2} and set(site.hits) == {"/", "/a"}


def test_check_names_the_page_with_a_broken_tracked_link(serve):
    site = serve({"/": page("/a"), "/a": page("/gone?utm_id=1", title="A")})
    found = cli("check", site.url, status=1).stdout
    assert f"{site.url}gone" in found and f"{site.url}a" in found


def test_a_mirror_and_explain_know_a_page_by_its_tracked_link(serve):
    site = serve({"/": page("/a?utm_id=1"), "/a?utm_id=1": page(title="A")})
    cli(site.url, "--mirror", "copy", "--state", "state")
    (front,) = Path("copy").glob("*/index.html")
    assert 'href="a.html"' in front.read_text() and front.with_name("a.html").exists()
    assert "Title: A" in cli("explain", "state", "/a?utm_id=1").stdout


def test_a_state_that_has_a_page_under_its_tracked_url_goes_on_with_that(serve, monkeypatch):
    site = site_of(serve, lambda path, _: page("/a?utm_id=1", "/b?utm_id=1", "/c?n", title=path))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Parameters, "changes", lambda self, links: {})
        crawl(site.url, state="state", max_pages=2)
    assert set(site.by_path(crawl(site.url, state="state"))) == {"/b?utm_id=1", "/c?n"}
    assert len(crawl(site.url, state="state", refresh=True)) == len(site.hits) == 4
    assert not cli("changes", "state").stdout


def test_an_unknown_id_is_learnt_and_named(serve):
    site = site_of(serve, with_tokens("?visit="))
    records = ended(site.url + "0")
    assert len(titles(records)) == 21 and len(records) < 150
    assert list(records.summary.refusals) == [variants.SAME_PAGE + "visit"]


def test_a_parameter_is_learnt_from_the_canonical(serve):
    def answer(path, query):
        n = int(query.get("view", 0))
        body = f"<link rel=canonical href=/><p>Seen {secrets.randbelow(10**9)} times<p>Text"
        return page(f"/?view={2 * n + 1}", f"/?view={2 * n + 2}", body=body)

    site = site_of(serve, answer)
    summary = cli(site.url, "--max-pages", MOST).stderr
    assert "parameter view" in summary and "--keep-param" in summary and len(site.hits) < 200
    assert len(crawl(site.url, keep_param="view", max_pages=250)) == 250


def test_a_parameter_that_is_idle_on_one_page_may_matter_on_another(serve):
    def answer(path, query):
        n = int(query.get("v", 0))
        if path == "/idle":
            return page(f"/idle?v={n + 1}", *["/story?v=0"] * (n == 15))
        if path == "/story":  # its canonical is wrong, as on many sites
            body = f"<link rel=canonical href=/story><p>{words(n)}"
            return page(*[f"/story?v={n + 1}"] * (n < 40), "/stock", title=words(n), body=body)
        if path == "/stock":
            return page(*(f"/item?v={n}" for n in range(60)))
        return page(title="In stock" if n == 59 else "Sold out")

    records = ended(site_of(serve, answer).url + "idle?v=0", workers=1)
    assert titles(records) >= {"In stock", *map(words, range(41))}


@pytest.mark.parametrize("form", ["/c?year={}&month={}", "/c/{}/{:02}/", "/?date={}-{:02}-01"])
def test_a_calendar_ends_after_its_last_event(serve, form):
    months = {form.format(n // 12, n % 12 + 1): n for n in range(1900 * 12, 2200 * 12)}
    links, now = {n: url for url, n in months.items()}, 2030 * 12
    events = {now + 40: "Fair", now + 80: "Concert", now - 50: "Opening"}

    def route(request):
        n = months[request.path]
        grid = calendar.HTMLCalendar().formatmonth(n // 12, n % 12 + 1)
        request.answer(page(links[n - 1], links[n + 1], title=events.get(n, "Month"), body=grid))

    records = ended(serve(otherwise=route).origin + links[now])
    assert titles(records) >= set(events.values()) and len(records) < 500
    assert list(records.summary.refusals) == [variants.CALENDAR]


def test_facets_end_with_every_product_found(serve):
    chance = random.Random(0)
    facets = {name: [f"{name}{letter}" for letter in "xyz"] for name in "abcdefgh"}
    products = [{name: chance.choice(facets[name]) for name in facets} for _ in range(60)]

    def answer(path, query):
        if path != "/":
            return page(title=path)
        number = int(query.pop("page", 0))
        found = [n for n, product in enumerate(products) if query.items() <= product.items()]
        queries = [query | {name: value} for name in facets for value in facets[name]]
        queries += [query | {"page": number + 1}] * (len(found) > 10 * number + 10)
        links = "".join(f"<a href='/?{urlencode(sorted(q.items()))}'>more</a>" for q in queries)
        rows = "".join(f"<p><a href=/{n}>{words(n)}</a>" for n in found[10 * number :][:10])
        return page(body=f"<p>{len(found)} with {' and '.join(query.values())}{rows}<p>{links}")

    records = ended(site_of(serve, answer).url)
    assert titles(records) >= {f"/{n}" for n in range(60)} and len(records) < 1000
    assert variants.FACETS in records.summary.refusals


def test_items_that_differ_only_by_a_number_are_no_facets(serve):
    def answer(path, query):
        n = int(query.get("list", 0))
        items = [f"/?do=view&no={3 * n + i}" for i in range(3)] + [f"/?do=view&list={n + 1}"]
        return page(title=f"Bill {query['no']}") if "no" in query else page(*items * (n < 40))

    records = ended(site_of(serve, answer).url + "?do=view&list=0")
    assert titles(records) >= {f"Bill {n}" for n in range(120)}


def test_pages_that_only_repeat_end(serve):
    def answer(path, query):
        n = int(query["page"])
        return page(f"?page={n + 1}", body=f"<p>{words(min(n, 70))}<p>")

    records = ended(site_of(serve, answer).url + "?page=1")
    assert 70 < len(records) < 200 and list(records.summary.refusals) == [variants.REPEATS]


@pytest.mark.parametrize("form", ["?page={}", "?kind=a&chunk={}", "?year=2020&page={}", "/2020/{}"])
@pytest.mark.long
def test_real_pagination_of_10_000_pages_does_not_end(form):
    """Its pages differ in nothing but their numbers, and all name one canonical."""
    rules, task = variants.Variants(Parameters(), is_on=True), Task("http://a.test/")
    for n in range(1, 10_001):
        url = f"http://a.test/list{form.format(n)}"
        lines = ["Things", *(f"Thing {10 * n + i}" for i in range(3))]
        result = Result(task, None, [url], Notes(), outline=Outline(lines, "http://a.test/list"))
        if task.watch:
            rules.learn(result)
        task = Task(url, referrer=task.url, watch=rules.watches(result, [url]).get(url))
        assert not (task.watch and rules.refusal(task))


def test_skip_nofollow_leaves_out_links_that_are_only_so_marked(serve):
    marked = "<a rel='ugc NoFollow' href=/a>a</a><a rel=nofollow href=/b>b</a>"
    site = serve({"/": page("b", body=marked)}, page())
    assert len(crawl(site.url)) == 3
    records = crawl(site.url, skip_nofollow=True)
    assert set(site.by_path(records)) == {"/", "/b"}
    assert records.summary.refusals == {"marked rel=nofollow": (1, site.url + "a")}


def test_the_summary_says_when_a_robots_nofollow_cuts_the_crawl_short(serve):
    closed = reply(page("/", "/b", "http://elsewhere.test/"), headers={"X-Robots-Tag": "nofollow"})
    site = serve({"/": page("/a"), "/a": closed}, page())
    assert "nofollow cut the crawl short" in cli(site.url).stderr
    site.routes["/"] = page("/a", "/b")
    assert "nofollow" not in cli(site.url).stderr
