"""What a browser loads is doubted like any page, and a stop does not undo a choice to render."""

import pytest

from tests.crawling.misbehaviours import never_answers, shorten_waits
from tests.render.support import data, render, script, shell
from tests.render.test_choice import late_discovery
from tests.support import cli, in_turn, page, read_jsonl, reply, start_cli, wait_until

APP = "fetch('/api' + location.pathname).then(r => r.json()).then(text => name1.innerText = text)"
PATHS = [f"/p/{n}" for n in range(6)]


@pytest.fixture
def site(serve, monkeypatch):
    shorten_waits(monkeypatch, 10)
    markup = "<h1 id=name1></h1><p>Our birds</p><script src=/app.js></script>"
    routes = {path: page(title=path, body=markup) for path in PATHS}
    routes |= {f"/api{path}": data(path) for path in PATHS}
    return serve(routes | {"/app.js": script(APP)})


def outcomes(records):
    return {path: (record.fields["h1"], record.rendered) for path, record in records.items()}


@pytest.mark.parametrize(
    ("path", "wall"),
    [
        ("/app.js", page(title="Just a moment...")),
        ("/app.js", page(*"/" * 9, title="Palaamme pian")),
        ("/api/p/2", reply(status=403)),
        ("/api/p/2", page(*"/" * 9, title="Palaamme pian")),
    ],
    ids=["challenge for a script", "theme for a script", "403 for data", "theme for data"],
)
def test_a_wall_in_place_of_a_load_costs_no_value(site, path, wall):
    site.routes[path] = in_turn(wall, site.routes[path])
    assert outcomes(render(site, *PATHS)) == {path: (path, "settled") for path in PATHS}


@pytest.mark.long
def test_a_refresh_keeps_the_values_of_a_page_whose_data_is_refused(serve):
    price = "fetch('/count'); get(location.pathname + '/price').then(n => show(`<b>${n}</b>`))"
    site = serve({"/count": data(0)}, shell(price, "<h1>A kettle</h1>"))
    site.routes |= {f"/{n}/price": data(n) for n in range(1, 7)}
    job = (site.url + "[1-6]", "--render", "--field=price=b", "--retries=0", "-o", "out.jsonl")
    cli(*job)
    site.routes |= dict.fromkeys(["/count", "/1/price"], reply(status=403)) | {"/2/price": data(9)}
    assert "only a part of its values" in cli(*job, "--refresh").stderr
    found = {r["url"][-1]: (r["fields"]["price"], "stale" in r) for r in read_jsonl("out.jsonl")}
    assert [found[n] for n in "123"] == [("1", True), ("9", False), ("3", False)]


def test_a_script_that_is_always_a_wall_is_named(site):
    site.routes["/app.js"] = page(title="Just a moment...")
    done = cli(site.url + "p/[0-1]", "--render-all", "--retries", 0, "-o", "out.jsonl")
    assert [record["rendered"] for record in read_jsonl("out.jsonl")] == ["incomplete"] * 2
    assert 'app.js (the page "Just a moment..." in its place)' in done.stderr


def test_pages_from_before_a_stop_are_done_again_when_a_later_sample_gains(serve):
    site = late_discovery(serve)
    site.routes["/p/2"] = in_turn(never_answers, site.routes["/p/2"])
    command = (site.url + "p/0", "--render", "-o", "out.jsonl")
    with start_cli(*command) as process:
        wait_until(lambda: site.hits["/p/2"])
        process.kill()
    cli(*command)
    assert [record["rendered"] for record in read_jsonl("out.jsonl")] == ["settled"] * 3
