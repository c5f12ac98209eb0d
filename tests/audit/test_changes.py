import json
import os

from tests.audit.helpers import tagged
from tests.support import TIMELESS, cli, page, read_jsonl, redirect, reply


def crawl(site, *options, status=0):
    return cli(site.url, "-o", "a.jsonl", "--retries", 0, *options, status=status)


def refresh(site, *options, status=0):
    """Return what changed: for each path, the kind of change and its detail."""
    crawl(site, "--refresh", *options, status=status)
    lines = cli("changes", "a.jsonl.crawl", "--format", "jsonl").stdout.splitlines()
    found = site.by_path([json.loads(line) for line in lines])
    return {path: (change["change"], change["detail"]) for path, change in found.items()}


def test_an_unchanged_page_is_not_downloaded_and_its_links_still_count(serve):
    date = "Fri, 01 Jan 2027 00:00:00 GMT"

    def dated(request):
        is_known = request.headers.get("If-Modified-Since") == date
        request.answer(
            "" if is_known else page("/c"), 304 if is_known else 200, {"Last-Modified": date}
        )

    site = serve({"/": tagged(page("/b", title="Home")), "/b": dated, "/c": tagged(page())})
    crawl(site, "--links")
    before = site.by_path(read_jsonl("a.jsonl"))
    assert "3 were unchanged" in crawl(site, "--links", "--refresh").stderr
    after = site.by_path(read_jsonl("a.jsonl"))
    assert {path: r | TIMELESS for path, r in after.items()} == {
        path: r | TIMELESS for path, r in before.items()
    }
    site.routes["/c"] = tagged(page(body="news"))
    assert refresh(site, "--links") == {"/c": ("changed", "content")}


def test_new_changed_and_gone(serve):
    kept = ["/same", "/retitled", "/deleted", "/moved", "/detour", "/born", "/never"]
    site = serve({path: page() for path in [*kept[:4], "/unlinked"]})
    site.routes |= {"/": page(*kept, "/unlinked"), "/detour": redirect("/same")}
    crawl(site)
    del site.routes["/deleted"]
    site.routes |= {"/": page(*kept, "/added"), "/added": page(), "/born": page()}
    site.routes |= {"/retitled": page(title="\x1b[2J"), "/moved": redirect("/same")}
    assert refresh(site) == {
        "/added": ("new", ""),
        "/born": ("new", ""),
        "/": ("changed", "content"),
        "/retitled": ("changed", 'title: "A page" -> "\\u001b[2J"'),
        "/moved": ("changed", f"now redirects to {site.url}same"),
        "/deleted": ("gone", "HTTP 404"),
        "/unlinked": ("gone", "no longer linked"),
    }
    done = cli("changes", "a.jsonl.crawl")
    assert f"gone    {site.url}deleted A page (HTTP 404)\n" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stderr == "2 new, 3 changed, 2 gone.\n"
    assert cli("changes", "a.jsonl.crawl", "--format", "csv").stdout.startswith("change,url,")
    assert refresh(site) == {}


def test_a_rotating_token_is_no_change(serve):
    def rotating(request):
        token = os.urandom(8).hex()
        markup = f"""<meta name=csrf content={token}><script nonce={token}>t="{token}"</script>
            <!-- {token} --><form><input type=hidden value={token}></form>Same<img src=a?{token}>
            <footer>Made in {token}</footer>"""
        request.answer(markup, headers={"ETag": f'"{token}"'})

    site = serve({"/": rotating})
    crawl(site)
    assert refresh(site) == {}


def test_with_fields_only_they_and_the_title_count(serve):
    site = serve({"/": page("/b", body="<b>1</b>Monday"), "/b": page(body="<b>5</b>Monday")})
    crawl(site, "--field", "price=b")
    site.routes |= {"/": page("/b", body="<b>1</b>Friday"), "/b": page(body="<b>6</b>Friday")}
    assert refresh(site, "--field", "price=b") == {"/b": ("changed", 'price: "5" -> "6"')}


def test_a_page_that_cannot_be_read_is_not_gone_and_nor_are_those_behind_it(serve):
    doors = ["/slow", "/error", "/barred", "/detour"]
    sound = {"/": page(*doors), **{door: page(f"/behind{door}") for door in doors}}
    sound["/detour"] = redirect("/behind/detour")
    site = serve({**sound, **{f"/behind{door}": page() for door in doors}})
    crawl(site)
    site.routes |= {"/slow": reply(delay=3), "/robots.txt": "User-agent: *\nDisallow: /barred"}
    site.routes |= dict.fromkeys(["/error", "/detour"], reply(status=500))
    assert refresh(site, "--timeout", 1.5) == {}
    assert "4 could not be compared" in cli("changes", "a.jsonl.crawl").stderr
    site.routes |= {**sound, "/robots.txt": "", "/error": page("/behind/error", body="news")}
    assert refresh(site) == {"/error": ("changed", "content")}


def test_pages_that_a_refresh_has_not_reached_are_not_gone(serve):
    site = serve({"/": page("/a"), "/a": page("/b"), "/b": page("/c"), "/c": page()})
    crawl(site)
    site.routes["/a"] = reply(delay=20)
    assert refresh(site, "--join-timeout", 0.5, status=3) == {}
    site.routes["/a"] = page("/b", body="news")
    assert refresh(site, "--max-pages", 2) == {"/a": ("changed", "content")}


def test_there_is_nothing_to_compare_before_a_refresh(serve):
    crawl(serve({"/": page()}))
    assert "--refresh" in cli("changes", "a.jsonl.crawl", status=2).stderr
