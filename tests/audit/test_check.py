import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.helpers import check, file, image, record, state_of, tagged, verdicts
from tests.support import cli, page, read_csv, read_jsonl, redirect, reply
from tornado_crawl.audit.check import Check
from tornado_crawl.demo import practice_site


def test_the_practice_site_has_the_faults_that_its_page_lists(serve):
    with practice_site(latency=0) as url:
        done = cli("check", url, "-o", "links.jsonl", status=1)
    assert {f["url"].removeprefix(url): f["verdict"] for f in read_jsonl("links.jsonl")} == {
        "about#history": "broken",
        "article/72999.htm": "broken",
        "maps/river.htm": "broken",
        "newsletter": "broken",
        "private/nests": "unverified",
    }
    assert f"Broken: {url}newsletter (HTTP 404)\n    on {url}about as " in done.stdout
    assert "4 broken, 1 unverified" in done.stderr
    assert "soft 404" not in done.stderr
    assert [path.name for path in Path().iterdir()] == ["links.jsonl"]


def test_what_cannot_be_verified_does_not_fail_the_check(serve):
    routes = {f"/{status}": reply(status=status) for status in (401, 403, 429, 500)}
    routes |= {"/slow": reply(delay=3), "/private": page()}
    site = serve({"/": page(*routes), **routes})
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /private"
    findings = check(site, "--timeout", 1.5, status=0)
    assert verdicts(findings) == dict.fromkeys(routes, "unverified")
    assert findings["/slow"]["reason"] == "timed out"
    assert "robots.txt" in findings["/private"]["reason"]


def test_a_finding_lists_every_page_with_its_text(serve):
    site = serve(
        {
            "/": page("/a", "/b", body="<a href=/gone>First</a><a href=/gone#x>Again</a>"),
            "/a": "<a href=gone#y><img src=/i.png alt=Second></a>",
            "/b": page(),
            "/i.png": image(),
            "/gone": reply(status=410),
        }
    )
    assert list(check(site, status=1).values()) == [
        {
            "url": site.url + "gone",
            "verdict": "broken",
            "reason": "HTTP 410",
            "linked_from": [
                {"url": site.url, "text": "First"},
                {"url": site.url + "a", "text": "Second"},
            ],
        }
    ]
    assert site.hits["/gone"] == 1


def test_assets_are_checked_and_hints_are_not(serve):
    other = serve()
    head = f"<link rel=preconnect href={other.url}><link rel=stylesheet href=/a.css>"
    body = """<img srcset="/w=8,h=4/a.jpg 1x, /b.jpg 2x"><script src=/x.js></script>
        <link rel=canonical href=/moved><template><a href="/{{id}}">x</a></template>
        <a href="http://[x">bad</a><a href=mailto:a@b>ok</a><img src="data:image/png,x">"""
    site = serve(
        {
            "/": head + body,
            "/a.css": file("@import 'css/b.css';", "text/css"),
            "/css/b.css": file("p { background: url(c.png) }", "text/css"),
            "/w=8,h=4/a.jpg": image(),
        }
    )
    findings = check(site, status=1)
    assert set(findings) == {"/b.jpg", "/x.js", "/css/c.png", "/moved", "http://[x"}
    assert findings["/css/c.png"]["linked_from"][0]["url"] == site.url + "css/b.css"
    assert other.log == []


def test_anchors(serve):
    good = ["#a%3Ab", "#top", "#TOP", "#", "#old", "#é", "#%C3%A9", "#50%25", "#:~:text=x", "#/app"]
    good += ["#old:~:text=x", "#!route", "#a b"]
    links = [f"/b{fragment}" for fragment in [*good, "#Old", "#field"]]
    links += ["#here", "#nowhere", "/moved#old", "/moved#new", "/pinned#any", "/c.pdf#page=2"]
    site = serve(
        {
            "/": page(*links, body="<p id=here>"),
            "/b": '<p id="a:b"><a name=old></a><p id=é><p id=50%25><p id=a%20b><input name=field>',
            "/moved": redirect("/b"),
            "/pinned": redirect("/b#old"),
            "/c.pdf": file("%PDF", "application/pdf"),
        }
    )
    findings = check(site, status=1)
    assert set(findings) == {"/b#Old", "/b#field", "/#nowhere", "/moved#new"}
    assert {finding["reason"] for finding in findings.values()} == {"missing anchor"}
    assert check(site, "--no-anchors", status=0) == {}


def test_redirects_are_judged_by_where_they_end(serve):
    def needs_a_cookie(request):
        has_it = "Cookie" in request.headers
        request.follow(page() if has_it else redirect("/gate", headers={"Set-Cookie": "a=1"}))

    routes = {
        "/a": redirect("/b"),
        "/b": redirect("/a"),
        "/self": redirect("/self"),
        "/into": redirect("/c"),
        "/dead": redirect("/missing"),
        "/shut": redirect("/403"),
        "/fine": redirect("/"),
        "/gate": needs_a_cookie,
    }
    hidden = {"/c": redirect("/d"), "/d": redirect("/c"), "/403": reply(status=403)}
    site = serve({"/": page(*routes), **routes, **hidden})
    assert {url: finding["reason"] for url, finding in check(site, status=1).items()} == {
        **dict.fromkeys(["/a", "/b", "/self", "/into"], "redirect loop"),
        "/dead": f"HTTP 404, after a redirect to {site.url}missing",
        "/shut": f"HTTP 403, after a redirect to {site.url}403",
    }


def test_outside_links_are_checked_once_and_not_followed(serve):
    def hates_head(request):
        request.answer(page("/further"), 404 if request.command == "HEAD" else 200)

    other = serve({"/fine": page("/further"), "/picky": hates_head})
    outside = [other.url + name for name in ("fine", "fine#any", "picky", "missing")]
    site = serve({"/": page("/b", "/away", *outside), "/b": page(*outside)})
    site.routes["/away"] = redirect(other.url + "missing")
    assert check(site, "--no-external", status=0) == {}
    assert other.log == []
    assert set(check(site, status=1)) == {other.url + "missing", "/away"}
    assert other.hits == {"/fine": 1, "/picky": 2, "/missing": 2}


def test_an_outside_host_that_is_down_is_unverified(serve):
    other = serve()
    other.stop()
    site = serve({"/": page(other.url + "a", other.url + "b")})
    assert list(verdicts(check(site, status=0)).values()) == ["unverified"] * 2


def test_a_page_first_met_in_another_guise_is_still_read(serve):
    site = serve({"/as-object": page("/dead1", body="<p id=x>"), "/by-detour": page("/dead2")})
    other = serve({"/back": redirect(site.url + "by-detour")})
    site.routes["/"] = page(other.url + "back", "/b", body="<object data=/as-object></object>")
    site.routes["/b"] = page("/as-object#x", "/as-object#y")
    assert set(check(site, status=1)) == {"/dead1", "/dead2", "/as-object#y"}


@pytest.mark.parametrize(
    "answer",
    [
        reply("<title>Home</title>Welcome<a href=/real></a><a href=/dead></a>"),
        lambda request: request.answer(f"<title>Oops</title>There is no {request.path}"),
        redirect("/"),
    ],
    ids=["home page", "error page", "redirect"],
)
def test_a_site_that_hides_missing_pages_is_noticed(serve, answer):
    home = "<title>Home</title>Welcome<a href=/real></a><a href=/dead></a>"
    site = serve({"/": home, "/real": page(title="Real")}, otherwise=answer)
    done = cli("check", site.url, "-o", "links.jsonl")
    assert "for missing pages (a soft 404)" in done.stderr
    assert verdicts(site.by_path(read_jsonl("links.jsonl"))) == {"/dead": "unverified"}


def test_a_redirect_that_ends_in_404_hides_nothing(serve):
    def adds_a_slash(request):
        has_one = request.path.endswith("/")
        request.follow(reply(status=404) if has_one else redirect(request.path + "/"))

    site = serve({"/": page()}, otherwise=adds_a_slash)
    assert "soft 404" not in cli("check", site.url).stderr


def test_a_wiki_that_capitalises_names_hides_nothing(serve):
    def capitalises(request):
        name = request.path[1:]
        request.follow(redirect("/" + name.capitalize()) if name.islower() else reply(status=404))

    site = serve({"/": page()}, otherwise=capitalises)
    assert "soft 404" not in cli("check", site.url).stderr


def test_nofollow_is_obeyed_and_mentioned(serve):
    site = serve({"/": page("/dead", body="<meta name=robots content=nofollow>")})
    assert "--ignore-robots" in cli("check", site.url, status=3).stderr
    assert set(check(site, "--ignore-robots", status=1)) == {"/dead"}


def test_a_start_that_cannot_be_read_fails_the_check(serve):
    assert check(serve(), status=1)["/"]["linked_from"] == []
    assert verdicts(check(serve({"/": reply(status=403)}), status=1)) == {"/": "unverified"}


def test_a_links_text_stays_text_in_every_format(serve):
    text = "=1+1 \x1b[31m]]>&lt;b&gt;\uffff"
    site = serve({"/": page("/403", body=f"<a href=/dead>{text}</a>"), "/403": reply(status=403)})
    Path("links.csv").write_text("\ufeffurl,verdict,reason,linked_from,text\nan earlier report")
    done = cli("check", site.url, "-o", "links.csv", "-o", "links.xml", status=1)
    assert "\x1b" not in done.stdout
    assert read_csv("links.csv")[0]["text"].startswith("'=1+1")
    suite = ElementTree.parse("links.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("3", "1", "1")
    assert len(suite.findall("testcase")) == 3
    assert "]]><b>" in suite.find("testcase/failure").text


def test_a_check_is_resumed_and_refreshed_with_its_state(serve):
    site = serve({"/": tagged(page("/slow", "/b#x")), "/b": tagged(page())})
    site.routes["/slow"] = reply(delay=20)
    findings = check(site, "--state", "s", "--join-timeout", 1.5, "--no-anchors", status=3)
    assert "not reached" in findings["/slow"]["reason"]
    del site.routes["/slow"]
    assert set(check(site, "--state", "s", status=1)) == {"/slow", "/b#x"}
    assert site.hits["/b"] <= 2  # it came last, and so may have been a wall
    assert set(check(site, "--state", "s", "--refresh", status=1)) == {"/slow", "/b#x"}


def test_every_page_of_a_folder_is_checked(serve):
    other = serve()
    pages = {
        "index.html": page("guide", "guide/#no", "a%20[1-2].html", "/img/a.png", other.url),
        "guide/index.html": page("../missing.html", "/%2e%2e%2fsecret.txt", "../img/"),
        "a [1-2].html": page(),
        "orphan é.html": page("index.html#nowhere"),
        "img/a.png": "",
        "robots.txt": "User-agent: *\nDisallow: /",
        "../secret.txt": "outside",
    }
    for name, text in pages.items():
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_text(text, encoding="utf-8")
    done = cli("check", "site/", "--format", "jsonl", "--state", "s", status=1)
    findings = map(json.loads, done.stdout.splitlines())
    assert {f["url"]: [source["url"] for source in f["linked_from"]] for f in findings} == {
        "site/guide/index.html#no": ["site/index.html"],
        "site/index.html#nowhere": ["site/orphan é.html"],
        "site/missing.html": ["site/guide/index.html"],
        "site/../secret.txt": ["site/guide/index.html"],
        "site/img/": ["site/guide/index.html"],
        other.url: ["site/index.html"],
    }
    assert other.log == [], "a folder gives no leave to visit this machine's other ports"
    again = cli("check", "site/", "--format", "jsonl", "--state", "s", "--refresh", status=1)
    assert again.stdout == done.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "nothing to check"),
        (["."], "no HTML file"),
        (["http://127.0.0.1:9/", "-o", "links.pdf"], "must end in"),
        (["http://127.0.0.1:9/", "-o", "nowhere/links.csv"], "no folder"),
    ],
)
def test_bad_usage(serve, arguments, complaint):
    assert complaint in cli("check", *arguments, status=2).stderr


def test_a_job_file_lends_its_urls_but_not_its_outputs(serve):
    site = serve({"/": page()})
    Path("job.toml").write_text(f'urls = ["{site.url}"]\noutput = "a.jsonl"\nstate = "s"')
    cli("check", "--job", "job.toml")
    assert [path.name for path in Path().iterdir()] == ["job.toml"]


def test_a_host_that_does_not_exist_is_broken(tmp_path):
    lost = record("http://b/", status=None, outcome="failed", error="no such host")
    with state_of(tmp_path / "s", [(record("http://a/"), [lost.url]), (lost, [])]) as state:
        assert [(f.url, f.verdict) for f in Check(state).findings] == [(lost.url, "broken")]


@settings(max_examples=40)
@given(st.lists(st.sampled_from([200, 404, 403]) | st.integers(0, 7), min_size=8, max_size=8))
def test_any_web_of_redirects_is_judged_as_a_browser_would(tmp_path_factory, answers):
    urls = [f"http://a/{number}" for number in range(8)]
    pages, expected = [(record("http://a/"), urls)], {}
    for url, answer in zip(urls, answers, strict=True):
        if answer < 8:
            pages.append(
                (record(url, status=302, outcome="redirect", redirect_to=urls[answer]), [])
            )
        else:
            outcome = "ok" if answer == 200 else "http_error"
            pages.append((record(url, status=answer, outcome=outcome), []))
        for _ in range(20):
            answer = answers[answer] if answer < 8 else answer
        if answer != 200:
            expected[url] = "unverified" if answer == 403 else "broken"
    with state_of(tmp_path_factory.mktemp("web") / "s", pages) as state:
        assert {finding.url: finding.verdict for finding in Check(state).findings} == expected
