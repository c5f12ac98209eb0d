"""On random link graphs with delays and faults, a crawl finds what a breadth-first walk does."""

import random
from collections import Counter, deque

import pytest

from tests.crawling import misbehaviours as bad
from tests.support import in_turn, page, read_jsonl, redirect, reply
from tornado_crawl import crawl

SIZE = 50
FAULTS = [bad.hangs_up, bad.cut_in_body, bad.cut_in_headers, bad.throttles("0")]
FAULTS += [reply(status=500), reply(status=503)]


def random_site(chance):
    """Return the routes, and for each path its outcome and where it leads."""
    routes, graph = {}, {}
    paths = [f"/{number}" for number in range(SIZE)]
    for number, path in enumerate(paths):
        kind = chance.random() if number else 1
        if kind < 0.05:
            graph[path], route = ("failed", []), bad.cut_in_body
        elif kind < 0.12:
            graph[path], route = ("http_error", []), reply(status=chance.choice([404, 500, 503]))
        elif kind < 0.25 and number < SIZE - 1:
            target = chance.choice(paths[number + 1 :])
            graph[path], route = ("redirect", [target]), redirect(target)
        else:
            links = chance.sample(paths, chance.randint(1, 4) if number else 4)
            delay = chance.choice([0, 0, 0, 0.01, 0.08])
            graph[path], route = ("ok", links), reply(page(*links), delay=delay)
        faults = chance.choices(FAULTS, k=chance.choice([0] * 8 + [1, 2]))
        routes[path] = in_turn(*faults, route)
    return routes, graph


def walk(graph, limit):
    """A redirect costs no depth."""
    found, queue = set(), deque([("/0", 0)])
    while queue:
        path, depth = queue.popleft()
        if path in found or (limit is not None and depth > limit):
            continue
        found.add(path)
        outcome, targets = graph[path]
        if outcome == "redirect":
            queue.appendleft((targets[0], depth))
        else:
            queue += [(target, depth + 1) for target in targets]
    return found


@pytest.mark.parametrize("seed", range(12))
def test_a_crawl_is_a_breadth_first_walk(serve, seed):
    chance = random.Random(seed)
    routes, graph = random_site(chance)
    depth = chance.randint(2, 5) if seed % 2 else None
    site = serve(routes)
    workers = chance.choice([3, 100])
    summary = crawl(site.url + "0", depth=depth, workers=workers, output="out.jsonl").summary
    outcomes = {path: r["outcome"] for path, r in site.by_path(read_jsonl("out.jsonl")).items()}
    assert outcomes == {path: graph[path][0] for path in walk(graph, depth)}
    assert summary.outcomes == Counter(outcomes.values())
    assert (summary.remaining, sum(summary.causes.values())) == (0, summary.errors)


def test_a_slow_short_path_uncovers_what_a_long_one_could_not(serve):
    routes = {"/": page("long", "short"), "/long": page("longer"), "/longer": page("hub")}
    routes |= {"/short": reply(page("hub"), delay=0.5), "/hub": page("leaf"), "/leaf": page("far")}
    site = serve(routes)
    crawl(site.url, depth=3)
    assert site.hits == dict.fromkeys(routes, 1)
