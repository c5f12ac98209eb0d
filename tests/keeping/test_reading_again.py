"""A changed field or handler is answered from the state."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.audit.helpers import file
from tests.keeping.helpers import PATHS, column, handler, outputs, shop
from tests.support import TIMELESS, cli, page, read_jsonl, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model.errors import UsageError

HANDLED = ("--handler", "h.py", "-o", "a.csv")


def stored(query, path="a.csv.crawl"):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def test_a_new_field_takes_no_request_and_gives_what_a_new_crawl_would(serve):
    site = serve(shop() | {"/robots.txt": "User-agent: *\nDisallow: /4", "/5": redirect("/6")})
    site.routes |= {"/7": reply(status=500), "/8": file("x" * 70_000, "image/png")}
    del site.routes["/3"]
    job = (site.url, "--retries", 0, "--field")
    assert "keeps the bodies, in" in cli(*job, "a=b", "-o", "a.jsonl").stderr
    cli(*job, "name=h1", "-o", "fresh.jsonl")
    site.log.clear()
    said = cli(*job, "name=h1", "-o", "a.jsonl", "--delay", 60).stderr
    assert site.log == []
    assert "old. To fetch the pages anew, add --refresh." in said
    again, fresh = (
        {path: record | TIMELESS for path, record in site.by_path(read_jsonl(name)).items()}
        for name in ("a.jsonl", "fresh.jsonl")
    )
    assert again == fresh
    assert "is finished" in cli(*job, "name=h1", "-o", "a.jsonl", status=2).stderr
    site.routes["/7"] = page()
    cli(*job, "name=h1", "-o", "a.jsonl", "--retry-failed")
    assert site.by_path(read_jsonl("a.jsonl"))["/7"]["outcome"] == "ok"


def test_an_edited_handler_fetches_only_what_it_newly_asks_for(serve):
    site = serve(shop() | {"/api": page(), "/8": file("x" * 70_000, "text/plain")})
    cli(site.url, "--field", "name=h1", "-o", "a.csv")
    asking = ("yield {'v': 1}", "yield page.follow('/api')")
    for lines, values, hits in [
        (asking, {"1"}, {"/api": 1, "/8": 1}),
        (["return {'v': 2}"], {"2"}, {}),
        (["return {'v': 3}"], {"3"}, {}),
        (asking, {"1"}, {}),
    ]:
        site.log.clear()
        handler(*lines)
        cli(site.url, *HANDLED)
        assert (column("v"), site.hits) == (values, hits)


def test_a_module_beside_the_handler_counts_as_part_of_it(serve):
    site = serve(shop())
    handler("return {'v': rates.RATE}\nimport rates")
    for rate in ("1", "22"):
        Path("rates.py").write_text(f"RATE = {rate}")
        cli(site.url, *HANDLED)
        assert column("v") == {rate}


def test_a_function_is_known_by_its_code_and_not_by_what_it_has_counted(serve):
    site, seen = serve(shop()), 0

    def reading(selector):
        def handle(page):
            nonlocal seen
            seen += 1
            return {"v": len(page.css(selector))}

        return handle

    crawl(site.url, handler=reading("b"), state="s")
    site.log.clear()
    with pytest.raises(UsageError, match="is finished"):
        crawl(site.url, handler=reading("b"), state="s")
    records = crawl(site.url, handler=reading("table"), state="s")
    assert [record.fields["v"] for record in records] == [0] * 10
    assert site.log == []


@pytest.mark.parametrize("spared", ["", "if page.title == 'Shop': return"])
def test_a_handler_that_fails_everywhere_replaces_nothing(serve, spared):
    site = serve(shop())
    handler("return {'v': 1}")
    cli(site.url, *HANDLED)
    before = outputs()
    site.log.clear()
    handler(spared, "return 1 / 0")
    said = cli(site.url, *HANDLED, status=1).stderr
    assert "ZeroDivisionError" in said and "--accept-changes" in said
    assert outputs() == before
    handler("return {'v': 333}")
    cli(site.url, *HANDLED)
    assert (column("v"), site.log) == ({"333"}, [])


def test_an_unfinished_crawl_is_read_again_and_goes_on(serve):
    site = serve(shop())
    cli(site.url, "--field", "v=h1", "-o", "a.csv", "--max-pages", 5)
    site.log.clear()
    cli(site.url, "--field", "v=b", "-o", "a.csv")
    assert (column("v"), len(column("url"))) == ({"5"}, 10)
    assert set(site.hits) & set(PATHS[:3]) == set()


def test_there_is_no_login_until_a_request_is_needed(serve):
    form = "<form method=post action=/in><input name=u><input type=password name=p></form>"

    def members(request):
        request.answer(page(title="In") if "id=1" in request.headers.get("Cookie", "") else form)

    routes = {"/login": form, "/in": redirect("/", headers={"Set-Cookie": "id=1"})}
    site = serve(routes | {"/": members, "/more": members})
    job = (site.url, "--login", site.url + "login", "--form", "u=me", "--form", "p=secret")
    handler("return {'v': 1}")
    cli(*job, *HANDLED)
    site.log.clear()
    handler("return {'v': 22}")
    cli(*job, *HANDLED)
    assert site.log == []
    handler("yield page.follow('/more')", "yield {'v': page.title}")
    cli(*job, *HANDLED)
    assert column("v") == {"In"} and len(column("url")) == 2


def test_markdown_can_be_added_later_and_bears_the_time_of_the_fetch(serve):
    hidden = reply(page(body="Not for robots"), headers={"X-Robots-Tag": "noindex"})
    site = serve(shop() | {"/8": hidden})
    cli(site.url, "--field", "v=b", "-o", "a.csv")
    cli("export", "a.csv.crawl", "--markdown", "exported")
    site.stop()
    cli(site.url, "--field", "v=b", "-o", "a.csv", "--markdown", "md")
    read, exported = (
        {p.name: p.read_text() for p in Path(f).rglob("*.md")} for f in ("md", "exported")
    )
    assert read == exported and len(read) == 9
    site.start()


def test_a_body_is_kept_once_and_outdated_ones_go(serve):
    noise = random.Random(1).randbytes(20_000).hex()
    site = serve({"/": page(*PATHS)} | dict.fromkeys(PATHS, page(body=noise)))
    job = (site.url, "--keep-bodies", "-o", "a.csv")
    cli(*job)
    assert stored("SELECT count(*), sum(length(data)) < 25000 FROM bodies") == [(2, 1)]
    for version in range(4):
        site.routes["/0"] = page(body=f"Version {version}")
        cli(*job, "--refresh")
    assert stored("SELECT count(*) FROM bodies") == [(4,)]
    cli(site.url, "--no-keep-bodies", "-o", "a.csv", "--refresh")
    assert stored("SELECT count(*) FROM bodies") == [(0,)]


def test_without_bodies_a_new_field_needs_a_refresh(serve):
    site = serve(shop())
    job = (site.url, "-o", "a.csv", "--no-keep-bodies", "--field")
    assert "bodies" not in cli(*job, "v=h1").stderr
    assert "keeps no bodies" in cli(*job, "v=b", status=2).stderr
    cli(*job, "v=b", "--refresh")
    assert column("v") == {"5"}
    assert "needs a state" in cli(site.url, "--keep-bodies", status=2).stderr


def test_no_cookie_or_credential_is_kept(serve):
    given = {"Set-Cookie": "id=SECRET1", "X-Auth-Token": "SECRET2", "X-Mine": "SECRET3"}
    site = serve({"/": reply(page("/b"), headers=given | {"X-Next": "2"}), "/b": page()})
    job = (site.url, *HANDLED, "--auth", "me:SECRET4", "--header", "X-Mine: SECRET3")
    handler("return {'v': 1}")
    cli(*job)
    assert b"secret" not in Path("a.csv.crawl").read_bytes().lower()
    handler("return {'v': page.headers.get('X-Next')}")
    cli(*job)
    assert column("v") == {"2"}


def test_a_damaged_body_is_named_and_the_outputs_stand(serve):
    site = serve(shop())
    cli(site.url, "--field", "v=b", "-o", "a.csv")
    with closing(sqlite3.connect("a.csv.crawl")) as db, db:
        db.execute("UPDATE bodies SET data = x'00'")
    assert "damaged" in cli(site.url, "--field", "v=h1", "-o", "a.csv", status=1).stderr
    assert column("v") == {"5"}
