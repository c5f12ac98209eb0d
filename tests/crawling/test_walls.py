"""A wall is an outage: its answers are not believed, and a site's own refusals are."""

import itertools
import threading
import time
import uuid
from itertools import pairwise

import pytest

from tests.crawling import misbehaviours as bad
from tests.support import cli, in_turn, page, read_jsonl, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model import limits
from tornado_crawl.verify import host_record, walls

#: How many times shorter the crawler's waits are here, and the seconds for which a wall stays up.
HASTE, SPELL = 40, 0.15
SPELL_OF_A_RUN = {"seconds": SPELL, "at_least": host_record.RUN + 2}
_tokens = itertools.count()


def challenge(request):
    request.answer(page(title="Just a moment...", body=f"Ray {next(_tokens)} for {request.path}"))


WALLS = {
    "403": reply(status=403),
    "401": reply(status=401),
    "404": reply(status=404),
    "empty 202": reply(status=202),
    "challenge": challenge,
    "one page": reply(page(title="Palaamme pian")),
    "one page with a menu": reply(page(*["/0"] * 9, title="Down for maintenance")),
    "the path in the title": lambda request: request.answer(page(title=f"Hetki: {request.path}")),
    "a token in the title": lambda request: request.answer(page(title=f"Tapaus {uuid.uuid4()}")),
    "a themed page": reply(page(*["/0"] * 9, title="Palaamme pian")),
    "redirect": redirect("/0?away"),
    "json": reply('{"error": "busy"}', headers={"Content-Type": "application/json"}),
}


def titles(records):
    return sorted(record.title for record in records)


@pytest.mark.parametrize("workers", [1, 100])
@pytest.mark.parametrize("wall", WALLS)
def test_a_wall_costs_time_and_no_page(serve, wall, workers):
    site = serve(otherwise=bad.Outage(bad.tree(80, 8), WALLS[wall], healthy=20, **SPELL_OF_A_RUN))
    records = crawl(site.url + "0", workers=workers)
    assert titles(records) == sorted(f"Page {n}" for n in range(80))


def test_answers_of_a_wall_that_come_after_it_is_found_are_not_believed(serve):
    tree, wall = bad.tree(20, 19), WALLS["one page"]
    late = reply(page(title="Palaamme pian"), delay=SPELL / 2)
    site = serve(otherwise=bad.Outage(tree, wall, healthy=3, **SPELL_OF_A_RUN))
    site.routes = {f"/{n}": in_turn(late, tree) for n in (17, 18, 19)}
    assert titles(crawl(site.url + "0")) == sorted(f"Page {n}" for n in range(20))


@pytest.mark.parametrize("wall", ["403", "challenge"])
def test_a_wall_across_the_only_way_on_is_noticed(serve, wall):
    site = serve(otherwise=bad.Outage(bad.tree(8, 1), WALLS[wall], healthy=4, **SPELL_OF_A_RUN))
    assert titles(crawl(site.url + "0")) == [f"Page {n}" for n in range(8)]


def test_a_wall_that_is_gone_before_it_is_looked_for_is_not_believed(serve):
    tree = bad.tree(40, 39)
    routes = {f"/{n}": in_turn(WALLS["403"], tree) for n in range(10, 20)}
    site = serve(routes, otherwise=tree)
    assert crawl(site.url + "0").summary.outcomes == {"ok": 40}


@pytest.mark.parametrize("wall", ["403", "challenge"])
def test_a_wall_too_short_for_a_check_is_not_believed(serve, wall):
    tree = bad.tree(40, 39)
    site = serve({f"/{n}": in_turn(WALLS[wall], tree) for n in (10, 11, 12)}, otherwise=tree)
    assert titles(crawl(site.url + "0", per_host=1)) == sorted(f"Page {n}" for n in range(40))


def own_page(request):
    request.answer(page(*"/" * 5, title=request.path.replace("/", " ")))


@pytest.mark.parametrize("wall", ["403", "one page"])
def test_a_wall_around_one_folder_is_noticed(serve, wall):
    outage = bad.Outage(own_page, WALLS[wall], healthy=3, **SPELL_OF_A_RUN)
    shop, about = ([f"/{folder}/{n}" for n in range(12)] for folder in ("shop", "about"))
    routes = {"/": page(*shop[:3], *about, *shop[3:]), **dict.fromkeys(shop, outage)}
    records = crawl(serve(routes, otherwise=own_page).url, workers=1)
    assert (records.summary.outcomes, len(set(titles(records)))) == ({"ok": 25}, 25)


@pytest.mark.parametrize(
    ("wall", "shop", "others", "between", "workers"),
    [
        ("403", "/shop/{}", "/about/{}", 3, 1),
        ("challenge", "/shop?item={}", "/about/{}", 3, 4),
        ("redirect", "/shop/{}/", "/{}", 1, 1),
        ("a themed page", "/en/shop/{}", "/en/about/{}", 2, 4),
        ("a themed page", "/shop/{}", "/about/{}", 70, 1),
    ],
)
def test_so_is_one_whose_answers_come_between_other_pages(
    serve, wall, shop, others, between, workers
):
    outage = bad.Outage(own_page, WALLS[wall], healthy=2)
    numbers, paths = itertools.count(), []
    for item in (items := [shop.format(n) for n in range(8)]):
        paths += [item, *(others.format(next(numbers)) for _ in range(between))]
    site = serve(dict.fromkeys(items, outage), otherwise=own_page)
    urls = [site.origin + path for path in paths]  # start URLs keep their order
    options = {"output": "a.jsonl", "depth": 0, "workers": workers, "patience": 0}
    assert crawl(urls, **options).summary.exit_status == 3
    outage.end()
    assert crawl(urls, **options).summary.outcomes == {"ok": len(paths)}
    assert len({record["title"] for record in read_jsonl("a.jsonl")}) == len(paths)


def test_a_small_wall_around_a_folder_is_noticed_after_many_false_alarms(serve):
    outage = bad.Outage(own_page, WALLS["a themed page"], healthy=1)
    alike, shop = ([f"/{name}/{n}" for n in range(size)] for name, size in (("a", 40), ("b", 7)))
    routes = dict.fromkeys(alike, WALLS["one page with a menu"]) | dict.fromkeys(shop, outage)
    site = serve(routes, otherwise=own_page)
    urls = [site.origin + path for path in ("/", *alike, *shop, "/x", "/y")]
    assert crawl(urls, depth=0, workers=1, patience=0).summary.exit_status == 3


@pytest.mark.parametrize("answer", ["403", "404", "a themed page"])
def test_a_folder_whose_pages_really_are_alike_is_no_wall(serve, answer, caplog):
    caplog.set_level("INFO")
    shop, about = ([f"/{folder}/{n}" for n in range(150)] for folder in ("shop", "about"))
    routes = {"/": page(*shop, *about), **dict.fromkeys(shop[2:], WALLS[answer])}
    site = serve(routes, otherwise=own_page)
    assert crawl(site.url, workers=2, depth=1).summary.records == 301
    assert len(site.log) < 335
    assert "Waiting" not in caplog.text


@pytest.mark.parametrize("wall", ["403", "one page"])
def test_a_wall_behind_a_cache_is_noticed(serve, wall):
    tree, cached = bad.tree(30, 29), set()

    def origin(request):
        cached.add(request.path)
        request.path = request.path.partition("?")[0]
        tree(request)

    def cache(request):
        if request.path not in cached:
            return outage(request)
        request.answer(page(*"0" * 5, title=f"Page {request.path[1:]}"), 200, {"Age": 3})

    outage = bad.Outage(origin, WALLS[wall], healthy=10, **SPELL_OF_A_RUN)
    records = crawl(serve(otherwise=cache).url + "0", workers=1)
    assert titles(records) == sorted(f"Page {n}" for n in range(30))


def test_refusals_that_no_check_exposed_are_asked_for_again_at_the_end(serve, monkeypatch):
    monkeypatch.setattr(walls, "_AGE_OF_AN_OLD_REFUSAL", 0)
    refused = [f"/{n}" for n in range(12)]

    def until_the_end(request):
        has_record = len(read_jsonl("out.jsonl")) > len(refused)
        request.follow(page(title=request.path) if has_record else WALLS["403"])

    site = serve({"/": page(*refused)}, otherwise=until_the_end)
    assert crawl(site.url, output="out.jsonl").summary.outcomes == {"ok": 13}
    assert [record["status"] for record in read_jsonl("out.jsonl")] == [200] * 13


def test_a_challenge_from_the_first_request_is_no_success(serve):
    site = serve(otherwise=challenge)
    command = (site.url + "[1-12]", "-o", "out.jsonl")
    assert "challenge for robots" in cli(*command, status=1).stderr
    assert crawl(site.url, patience=0).summary.outcomes == {"failed": 1}
    assert crawl(site.url, accept_changes=True).summary.outcomes == {"ok": 1}
    site.otherwise = page()
    cli(*command)
    assert [record["outcome"] for record in read_jsonl("out.jsonl")] == ["ok"] * 12


def test_a_wall_that_stays_leaves_the_work_pending_and_is_named(serve):
    outage = bad.Outage(bad.tree(40), WALLS["403"], healthy=10)
    site = serve(otherwise=outage)
    for _ in range(2):
        done = cli(site.url + "0", "-o", "out.jsonl", "--patience", 0, status=3)
        assert "HTTP 403 in place of pages that it served" in done.stderr
        assert {record["status"] for record in read_jsonl("out.jsonl")} == {200}
    outage.end()
    assert crawl(site.url + "0", output="out.jsonl").summary.outcomes == {"ok": 40}


@pytest.mark.parametrize("answer", ["403", "404", "challenge", "one page"])
def test_many_pages_that_really_are_alike_take_few_checks(serve, answer, caplog):
    caplog.set_level("INFO")
    site = serve({"/": page(*range(400), title="Home")}, otherwise=WALLS[answer])
    assert crawl(site.url, per_host=4).summary.records == 401
    assert len(site.log) < 430
    assert "Waiting" not in caplog.text


def test_a_good_page_that_was_deleted_is_no_wall(serve):
    gone = threading.Event()

    def missing(request):
        if all(site.hits[path] for path in ("/a", "/b", "/c")):
            gone.set()
        request.answer("", 404)

    def until_gone(request):
        request.follow(missing if gone.is_set() else page(title=request.path))

    routes = {"/": page("a", "b", "c", *range(20), title="Home")}
    site = serve(routes | dict.fromkeys(["/a", "/b", "/c"], until_gone), otherwise=missing)
    assert crawl(site.url, workers=1).summary.outcomes == {"ok": 4, "http_error": 20}


def test_a_page_that_brings_the_wall_up_is_given_up(serve):
    until = [0.0]

    def route(request):
        if request.path == "/trap":
            until[0] = time.monotonic() + SPELL
        is_walled = time.monotonic() < until[0]
        request.follow(WALLS["403"] if is_walled else page("trap", *range(9), title=request.path))

    site = serve(otherwise=route)
    assert crawl(site.url, workers=1).summary.outcomes == {"ok": 10, "http_error": 1}


@pytest.mark.parametrize(("status", "paths"), [(500, ["/1", "/2"]), (503, ["/0"])])
def test_a_passing_failure_gets_one_more_try_at_the_end(serve, status, paths):
    tree = bad.tree(43, 6)
    site = serve({p: in_turn(*[reply(status=status)] * 3, tree) for p in paths}, otherwise=tree)
    assert crawl(site.url + "0").summary.outcomes == {"ok": 43}
    tries = [hit.time for hit in site.log if hit.path == paths[0]]
    assert tries[3] - tries[0] >= 4 / HASTE


def test_robots_txt_logins_and_health_checks_keep_the_pace(serve):
    form = "<form method=post><input name=user><input type=password name=password></form>"
    routes = {
        "/robots.txt": redirect("/rules.txt"),
        "/rules.txt": bad.robots("Disallow: /login"),
        "/login": in_turn(form, redirect("/", 303)),
        "/": page("a", "b", title="Home"),
    }
    site = serve(routes, otherwise=WALLS["403"])
    login = {"login": site.url + "login", "form": {"user": "ada", "password": "x"}}
    assert crawl(site.url, delay=0.1, **login).summary.outcomes == {"ok": 1, "http_error": 2}
    times = [hit.time for hit in site.log]
    assert site.hits["/"] > 2
    assert times[-1] - times[0] > 0.098 * (len(times) - 1)
    # The server's threads note the time late when the machine is busy.
    assert min(b - a for a, b in pairwise(times)) > 0.03


@pytest.mark.parametrize("start", ["/birds/issues", "/birds/issues?page=2", "/issues?sort=0"])
def test_a_list_that_remembers_its_last_filter_is_no_wall(serve, start):
    path, remembered = start.partition("?")[0], ["All"]
    links = [*(f"?filter={name}" for name in "ABC"), *(f"?sort={n}" for n in range(1, 13))]

    def issues(request):
        remembered.extend(request.path.split("?filter=")[1:])
        request.answer(page(*(path + link for link in links), title=f"{remembered[-1]} issues"))

    site = serve({"/": own_page}, otherwise=issues)
    urls = [site.origin + start, *(site.origin + path + link for link in links)]
    assert crawl(urls, depth=0, workers=1, patience=0).summary.outcomes == {"ok": 16}
    assert len(site.log) < (limits.REDOS + 3) * 16


def days(request):
    """Each is like the others, and leads only to the next."""
    day = int(request.path.removeprefix("/day/"))
    request.answer(page(*"/" * 5, f"/day/{min(day + 1, 59)}", title="On this day"))


def test_a_chain_of_pages_that_are_alike_costs_no_check_for_each(serve):
    site = serve({"/": page("/day/0", title="Home")}, otherwise=days)
    assert crawl(site.url).summary.outcomes == {"ok": 61}
    assert len(site.log) < 61 + 15


@pytest.mark.parametrize("wall", ["a themed page", "403"])
def test_and_a_wall_in_such_a_chain_is_still_noticed(serve, wall):
    def home_or_day(request):
        request.follow(page("/day/0", title="Home") if request.path == "/" else days)

    outage = bad.Outage(home_or_day, WALLS[wall], healthy=30)
    site = serve({"/robots.txt": reply(status=404)}, otherwise=outage)
    assert crawl(site.url, patience=0).summary.exit_status == 3
