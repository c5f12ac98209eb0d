"""The API behind a page, and the way through its pages."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.inspect.helpers import BIRDS, assert_shown, commands_in, json_answer, rows_from
from tests.support import cli, reply
from tornado_crawl import crawl
from tornado_crawl.inspect.api import api_behind
from tornado_crawl.model.messages import Load, Task

JSON = {"Content-Type": "application/json"}
SCRIPT = """<!doctype html><title>Birds</title><ul></ul><script>
fetch("/api/menu");
fetch("/api/birds?page=1", %s).then(answer => answer.json()).then(({birds}) => {
  document.querySelector("ul").innerHTML = birds.map(
    bird => `<li class=bird><h3>${bird.name}</h3><p>${bird.eggs} eggs</p></li>`).join("");
});</script>"""


def birds(start):
    return [{"name": name, "eggs": n} for n, name in enumerate(BIRDS)][start : start + 2]


def by_page(extra):
    def answer(query):
        number = int(query.get("page", 1))
        return {"birds": birds(2 * number - 2), **extra(number)}

    return answer


def by_cursor(query):
    start = int(query.get("after", "c0")[1:])
    edges = [{"node": bird} for bird in birds(start)]
    return {"edges": edges, "pageInfo": {"endCursor": f"c{start + 2}" if edges else None}}


APIS = {
    "?page=1": by_page(lambda n: {"links": {"next": f"?page={n + 1}" if n < 3 else None}}),
    "?q=it's": by_page(lambda n: {"next_page": n + 1 if n < 3 else None}),
    "?page=1&size=2": by_page(lambda n: {"totalPages": 3}),
    "?page=1&ids=[1-2]": by_page(lambda n: {"page": n}),
    "?offset=0": lambda query: {"total": 6, "hits": birds(int(query["offset"]))},
    "?first=2": by_cursor,
}


def serving(answer):
    def route(request):
        request.answer(json.dumps(answer(dict(parse_qsl(urlsplit(request.path).query)))), 200, JSON)

    return route


@pytest.mark.parametrize("query", APIS)
def test_the_options_page_through_it(query, site):
    site.otherwise = serving(APIS[query])
    first = json_answer(APIS[query](dict(parse_qsl(query[1:]))))
    loads = [
        Load(Task(f"{site.url}menu"), json_answer([{"name": f"Topic {n}"} for n in range(9)])),
        Load(Task(f"{site.url}api{query}"), first),
    ]
    api = api_behind([{"title": name} for name in BIRDS[:2]], loads)
    records = crawl(api.url, **api.proposal.options, workers=1)
    assert api.is_whole
    assert sorted(row["name"] for record in records for row in record.rows) == list(BIRDS)


def test_an_api_that_hides_its_end_is_not_called_whole():
    load = Load(Task("http://shop.test/api?page=1"), json_answer(birds(0)))
    assert not api_behind([{"title": BIRDS[0]}], [load]).is_whole


def app(site, options, route):
    site.routes |= {"/": SCRIPT % options, "/api/menu": reply("[]", 200, JSON)}
    site.otherwise = route


@pytest.mark.slow
def test_both_commands_for_a_script_built_page(site):
    app(site, "{}", serving(APIS["?page=1"]))
    assert "--render: needed" in cli("inspect", site.url, status=1).stdout
    report = cli("inspect", site.url, "--render").stdout
    with_browser, without = commands_in(report)
    assert rows_from(*with_browser) == [{"title": b["name"], "eggs": b["eggs"]} for b in birds(0)]
    assert "--render" not in without
    rows = rows_from(*without)
    assert [row["name"] for row in rows] == list(BIRDS)
    assert_shown(report, rows)


@pytest.mark.long
def test_no_command_is_printed_for_an_api_that_wants_a_key(site):
    answer = serving(APIS["?page=1"])
    app(
        site,
        '{headers: {"X-Key": "k"}}',
        lambda r: (answer if r.headers["X-Key"] else reply("", 401))(r),
    )
    report = cli("inspect", site.url, "--render").stdout
    assert "It cannot be read without the browser: HTTP 401" in report
    assert len(commands_in(report)) == 1


@pytest.mark.long
def test_a_post_is_not_sent_again_but_its_command_is_printed(site):
    options = (
        '{method: "POST", body: \'{"q": {"a": 1}}\', headers: {"Content-Type": "application/json"}}'
    )
    app(site, options, serving(APIS["?page=1"]))
    report = cli("inspect", site.url, "--render").stdout
    assert site.hits["/api/birds?page=1"] == 1
    assert rows_from(*commands_in(report)[1]) == birds(0)
    assert (site.log[-1].method, json.loads(site.log[-1].body)) == ("POST", {"q": {"a": 1}})


@pytest.mark.long
def test_another_sites_api_is_not_given_this_ones_secrets(site, serve):
    headers = {**JSON, "Access-Control-Allow-Origin": "*"}
    other = serve(otherwise=reply(json.dumps({"birds": birds(0)}), 200, headers))
    site.routes["/"] = SCRIPT.replace("/api/birds", f"{other.url}birds") % "{}"
    report = cli("inspect", site.url, "--render", "--auth", "ada:lace").stdout
    assert "--auth" not in commands_in(report)[1]
    assert not any(hit.headers["Authorization"] for hit in other.log)


@pytest.mark.long
def test_a_page_that_is_whole_as_sent_needs_no_browser(site):
    rows = "".join(f"<li><h3>{name}</h3><p>{n} eggs</p></li>" for n, name in enumerate(BIRDS))
    site.routes["/"] = f"<ul>{rows}</ul><script>document.title = 'Birds'</script>"
    report = cli("inspect", site.url, "--render").stdout
    assert "--render: not needed" in report
    assert "--render" not in commands_in(report)[0]
