"""Content first: the order changes what comes early, and never what comes at all."""

from random import Random
from urllib.parse import urlsplit

import pytest

from tests.support import cli, page, read_jsonl
from tornado_crawl import crawl

CHAPTERS, PAGES = 6, 4
VIEWS = [f"?view=print&style={style}" for style in "abcdefgh"]
CONTENT = {f"/book/{c}/{n}" for c in range(CHAPTERS) for n in range(PAGES)}


def book(request):
    """Each page offers its views first, and only its last page leads on to the next chapter."""
    path = urlsplit(request.path).path
    chapter, number = map(int, path.split("/")[2:])
    links = [path + view for view in VIEWS]
    if number + 1 < PAGES:
        links += (f"/book/{chapter}/{n}" for n in range(PAGES))
    elif chapter + 1 < CHAPTERS:
        links.append(f"/book/{chapter + 1}/0")
    request.answer(page(*links, title=f"Chapter {chapter}, page {number}"))


OPTIONS = {"keep_param": ["*"], "workers": 2}
FLAGS = ("--keep-param", "*", "--workers", 2)


def test_a_limit_is_spent_on_the_content(serve):
    site = serve(otherwise=book)
    records = crawl(site.url + "book/0/0", max_pages=80, **OPTIONS)
    assert len(records) == 80 and site.by_path(records).keys() >= CONTENT
    assert set(records.summary.refusals) == {"beyond --max-pages"}
    assert records.summary.exit_status == 0


def test_what_waits_is_kept_over_a_resume_and_a_new_reading_asks_for_nothing(serve):
    site = serve(otherwise=book)
    job = (site.url + "book/0/0", *FLAGS, "-o", "a.jsonl", "--field", "a=title")
    for limit in (20, 90):
        cli(*job, "--max-pages", limit)
    assert site.by_path(read_jsonl("a.jsonl")).keys() >= CONTENT
    asked = len(site.log)
    cli(*job, "--max-pages", 90, "--field", "b=title")
    assert len(site.log) == asked
    cli(*job, "--field", "b=title")
    assert len(read_jsonl("a.jsonl")) == len(CONTENT) * (1 + len(VIEWS))


def test_a_stop_counts_the_links_that_wait_as_remaining(serve):
    site = serve({"/": page(*(f"/list?sort={n}" for n in range(200)))}, otherwise=page())
    summary = crawl(site.url, delay=0.2, join_timeout=1.5, state="a.db", **OPTIONS).summary
    assert (summary.exit_status, summary.refusals) == (3, {})
    assert summary.records + summary.remaining == 201 or not summary.records


@pytest.mark.parametrize("depth", [None, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_same_pages_are_found_as_breadth_first(serve, seed, depth):
    chance, forms = Random(seed), ("/p/{}", "/q?id={}", "/r/{}/x?a=1&b=2")
    paths = [chance.choice(forms).format(n) for n in range(120)]
    links = {path: chance.sample(paths, 3) for path in paths}
    site = serve({path: page(*links[path], title=chance.choice([path, "x"])) for path in paths})
    found = front = {paths[0]}
    for _ in range(depth or len(paths)):
        front = {link for path in front for link in links[path]} - found
        found = found | front
    records = crawl(site.origin + paths[0], depth=depth, keep_param=["*"], workers=3)
    assert site.by_path(records).keys() == found


def test_a_path_that_is_too_deep_does_not_cost_a_waiting_link_its_place(serve):
    views = [f"/list?sort={n}" for n in range(20)]
    site = serve({"/": page(*views, "/a"), "/a": page(*views, title="A")}, otherwise=page(*views))
    assert len(crawl(site.url, depth=1, links=True, keep_param=["*"], workers=1)) == 22


NAMES = [f"{first}{second}" for first in "abc" for second in "wxyz"]
MANUAL = [f"/help?topic=on-{number}" for number in range(200)]


def by_address(request):
    request.answer(page(title=f"About {request.path.replace('/', ' ')}"))


def test_a_page_is_not_put_last_because_a_longer_link_had_its_name_first(serve):
    routes = {
        "/": page(*(f"/wiki/{name}/1" for name in NAMES), "/index", *MANUAL),
        "/index": page(*(f"/wiki/{name}" for name in NAMES), title="Index"),
    }
    site = serve(routes, otherwise=by_address)
    found = site.by_path(crawl(site.url, max_pages=50, **OPTIONS))
    assert found.keys() >= {f"/wiki/{name}" for name in NAMES}


def test_pages_whose_template_has_one_title_are_judged_by_their_text(serve):
    tickets = {
        f"/ticket/{n}": f"<title>View ticket</title><p>{f'Nests on island {n}. ' * 10 * n}"
        for n in range(1, 31)
    }
    site = serve({"/": page(*MANUAL, *tickets), **tickets}, otherwise=by_address)
    assert site.by_path(crawl(site.url, max_pages=60, **OPTIONS)).keys() >= tickets.keys()
