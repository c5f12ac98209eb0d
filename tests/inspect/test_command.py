"""The command, and the command and the job file that it gives."""

import base64
import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.inspect.helpers import BIRDS, assert_shown, commands_in, framed, rows_from, rows_of
from tests.support import cli, redirect, reply

CARD = '<div class="card"><h3><a href="/b/{n}">{name}</a></h3><p>£{n}.50</p></div>'
ROWS = [
    {"title": name, "price": n + 0.5, "url": f"/b/{n}", "ring": f"X{n}"}
    for n, name in enumerate(BIRDS, 1)
]


@pytest.fixture
def shop(site):
    site.routes["/"] = framed(rows_of(CARD, BIRDS[:4]) + '<a href="/?page=2">Next</a>')
    site.routes["/?page=2"] = framed(rows_of(CARD, BIRDS[4:], 5))
    for n, name in enumerate(BIRDS, 1):
        site.routes[f"/b/{n}"] = framed(f"<h1>{name}</h1><dl><dt>Ring</dt><dd>X{n}</dd></dl>")
    return site


def in_order(rows, site):
    return sorted(({**row, "url": row["url"].removeprefix(site.origin)} for row in rows), key=str)


def test_the_command_and_the_job_give_the_rows_that_were_shown(shop):
    report = cli("inspect", shop.url, "-o", "job.toml").stdout
    assert shop.hits == dict.fromkeys(["/", "/?page=2", "/b/1", "/b/2"], 1)
    assert "/?page=2 has 2 rows" in report
    (command,) = commands_in(report)
    rows = rows_from(*command)
    assert in_order(rows, shop) == in_order(rows_from("--job", "job.toml"), shop) == ROWS
    assert_shown(report, sorted(rows, key=str))
    assert "output" not in tomllib.loads(Path("job.toml").read_text())


def test_examples_give_only_their_fields(shop):
    report = cli("inspect", shop.url, "--example", "cost=£2.50").stdout
    assert sorted(row["cost"] for row in rows_from(*commands_in(report)[0])) == [
        r["price"] for r in ROWS
    ]
    assert "'£2.50'" in cli("inspect", shop.url, "--example", "cost=£2.55", status=1).stderr


def test_a_job_file_is_replaced_only_when_asked(shop):
    Path("job.toml").write_text("mine")
    assert "--overwrite" in cli("inspect", shop.url, "-o", "job.toml", status=2).stderr
    assert not shop.log
    cli("inspect", shop.url + "gone", "-o", "job.toml", "--overwrite", status=1)
    assert Path("job.toml").read_text() == "mine"
    cli("inspect", shop.url, "-o", "job.toml", "--overwrite")
    assert tomllib.loads(Path("job.toml").read_text())["each"] == ".card"


def test_robots_txt_is_obeyed(shop):
    rules = "User-agent: *\nDisallow: /b/\nDisallow: /*page="
    shop.routes["/robots.txt"] = reply(rules, 200, {"Content-Type": "text/plain"})
    report = cli("inspect", shop.url).stdout
    assert report.count(": disallowed by robots.txt") == 2
    assert not {"--next", "--follow"} & set(commands_in(report)[0])
    assert "robots.txt" in cli("inspect", shop.url + "b/1", status=1).stderr
    assert list(shop.hits) == ["/"]


def test_no_link_is_fetched_that_a_crawl_would_refuse(site):
    cards = rows_of(CARD.replace("/b/{n}", "/b/{n}/delete"))
    elsewhere = f"http://localhost:{site.port}/?page=2"
    site.routes["/"] = framed(f'{cards}<a rel="next" href="{elsewhere}">Next</a>')
    report = cli("inspect", site.url).stdout
    assert list(site.hits) == ["/"]
    assert "may change the site" in report
    assert "outside the scope" in report


@pytest.mark.parametrize("answer", [reply("", 404), "<h1>Welcome</h1><p>£5</p>"])
def test_links_that_lead_to_nothing_are_left_out_of_the_command(shop, answer):
    shop.routes, shop.otherwise = {"/": shop.routes["/"]}, answer
    report = cli("inspect", shop.url).stdout
    assert "so the command leaves it out" in report
    assert [list(row) for row in rows_from(*commands_in(report)[0])] == [
        ["title", "price", "url"]
    ] * 4


def test_redirects_and_tracking_parameters(shop):
    shop.routes["/start"] = redirect("/")
    shop.routes["/"] = framed(rows_of(CARD.replace("/b/{n}", "/go/{n}?utm_source=list")))
    shop.routes |= {f"/go/{n}?utm_source=list": redirect(f"/b/{n}") for n in range(1, 7)}
    rows = rows_from(*commands_in(cli("inspect", shop.url + "start").stdout)[0])
    assert [row["ring"] for row in rows] == [row["ring"] for row in ROWS]


def test_a_secret_is_used_but_not_repeated(shop):
    def guarded(page):
        wanted = "Basic " + base64.b64encode(b"ada:engine").decode()
        return lambda r: r.follow(page if r.headers["Authorization"] == wanted else reply("", 401))

    shop.routes = {path: guarded(page) for path, page in shop.routes.items()}
    report = cli("inspect", shop.url, "--auth", "ada:engine", "-o", "job.toml").stdout
    assert "engine" not in report + Path("job.toml").read_text()
    rows = rows_from("--job", "job.toml", env={"CRAWL_AUTH": "ada:engine"})
    assert in_order(rows, shop) == ROWS


def test_a_pages_text_stays_text(site):
    nasty = "\x1b[2J'\"$(touch${IFS}made)`touch made`\\\u202e\u2028"
    escaped = nasty.replace('"', "&quot;")
    title = f'<h3>{nasty}&#10;output = "x.csv" %s</h3>'
    card = f'<div class="{escaped} card">{title}<a href="/b/%s">More</a></div>'
    site.routes["/"] = framed(
        "".join(card % (name, n) for n, name in enumerate(BIRDS))
        + f'<script type="application/ld+json">{json.dumps({"@type": nasty})}</script>'
        + f"<table><tr><th>{nasty}</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>"
    )
    for n in range(len(BIRDS)):
        pairs = f"<dt>{nasty}</dt><dd>a{n}</dd><dt>Owner's (id) & co</dt><dd>b{n}</dd>"
        site.routes[f"/b/{n}"] = framed(f"<dl>{pairs}</dl>")
    done = cli("inspect", site.url, "-o", "job.toml")
    job = Path("job.toml").read_text()
    assert not re.search("[\x1b\u202e\u2028]", done.stdout + done.stderr + job)
    assert "output" not in tomllib.loads(job)
    rows = rows_from(*commands_in(done.stdout)[0])
    assert rows == rows_from("--job", "job.toml")
    assert rows[1]["title"].startswith(nasty[:-1])
    assert rows[1]["owner_s_id_co"] == "b1"
    assert not Path("made").exists()


def test_tables_and_json_are_offered_with_options_that_work(site):
    birds = [{"name": name} for name in BIRDS]
    site.routes["/"] = framed(
        rows_of(CARD)
        + "<table id=eggs><tr><th>Bird<th>Eggs<tr><td>Tern<td>2</table>"
        + '<script type="application/ld+json">{"@graph": [{"@type": "Shop"}]}</script>'
        + f'<script id="state" type="application/json">{json.dumps({"all birds": birds})}</script>'
    )
    report = cli("inspect", site.url).stdout
    assert "--table '#eggs'  1 row of Bird, Eggs" in report
    assert "JSON-LD:\n  --meta  Shop" in report
    (each,) = re.findall(r"--each '(script.*)'  6 objects with name", report)
    assert rows_from(site.url, "--depth", 0, "--each", each, "--items-only") == birds


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "one page"),
        (["SITE[1-5]"], 2, "one page"),
        (["SITE", "--example", "£5"], 2, "NAME=TEXT"),
        (["SITE", "-o", "rows.csv"], 2, "must end in .toml"),
        (["SITEgone"], 1, "HTTP 404"),
        (["SITEpicture"], 1, "it is image/png"),
        (["SITEbroken"], 1, "not valid JSON"),
    ],
)
def test_bad_input(site, arguments, status, message):
    site.routes["/picture"] = reply("png", 200, {"Content-Type": "image/png"})
    site.routes["/broken"] = reply("{", 200, {"Content-Type": "application/json"})
    arguments = [argument.replace("SITE", site.url) for argument in arguments]
    assert message in cli("inspect", *arguments, status=status).stderr
