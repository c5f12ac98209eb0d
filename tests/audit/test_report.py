import base64
import csv
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.select import Select

from tests.audit.helpers import file, image, record, state_of, tagged
from tests.support import cli, page, redirect, reply, wait_until
from tornado_crawl.audit import charts
from tornado_crawl.audit.load import Load
from tornado_crawl.audit.report import report as report_of
from tornado_crawl.model.messages import Notes, Result, Task
from tornado_crawl.model.profile import Profile
from tornado_crawl.store.state import Store

pytestmark = pytest.mark.xdist_group("report")  # one browser

HOSTILE = '</script><script>document.title="taken"</script><!--<img src=x onerror=alert(1)>'
OVERLAPPING_LABELS = """
    const labels = [...document.querySelectorAll(".bars span, .bars b")]
      .filter(label => label.checkVisibility({ visibilityProperty: true })).map(label => {
        const range = document.createRange();
        range.selectNodeContents(label);
        return Object.assign(range.getBoundingClientRect(), { text: label.textContent });
      });
    const meet = (a, b) =>
      a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return labels.filter(a => labels.some(b => meet(a, b))).map(label => label.text);"""


class Report:
    def __init__(self, browser):
        self.browser = browser

    def open(self, state="s"):
        with Store.open(Path(state)) as store:
            Path("report.html").write_bytes(report_of(store)[0])
        self.browser.get(Path("report.html").resolve().as_uri())
        assert self.browser.get_log("browser") == []

    def go(self, address):
        self.browser.execute_async_script(
            "addEventListener('hashchange', () => arguments[1]()); location.hash = arguments[0]",
            address,
        )

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText.trim())"
        return self.browser.execute_script(script, selector)

    def rows(self, table="#table"):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
            ".map(row => [...row.cells].map(cell => cell.innerText.trim()))",
            table,
        )

    def click(self, label):
        self.browser.find_element(
            By.XPATH, f"//*[self::button or self::summary][.='{label}']"
        ).click()

    def problems(self):
        """Return the rows of each problem, in the overview's order."""
        script = """
            const found = [...document.querySelectorAll("#problems a")].map(({ hash }) => {
              history.replaceState(null, "", hash);
              show();
              const rows = [...document.querySelectorAll("#table tbody tr")];
              return [hash.slice(1), rows.map(r => [...r.cells].map(c => c.innerText.trim()))];
            });
            history.replaceState(null, "", "#top");
            show();
            return found;"""
        return dict(self.browser.execute_script(script))

    def download(self, name):
        behaviour = {"behavior": "allow", "downloadPath": str(Path.cwd())}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.click("Download CSV")
        wait_until(lambda: Path(name).exists() and Path(name).stat().st_size)
        assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
        with open(name, encoding="utf-8-sig", newline="") as lines:
            return list(csv.reader(lines))


@pytest.fixture
def report(serve, browser):
    yield Report(browser)
    assert browser.get_log("browser") == []


def sound(name, *links, head="", body="", **parts):
    """Return a page that has no fault but those given."""
    parts = {"title": name, "description": f"About {name}", "h1": name, "text": name} | parts
    head += f'<meta name=description content="{parts["description"]}">'
    body += f"<nav><h1>{parts['h1']}</h1></nav><p>{parts['text']}</p>"
    return page(*links, title=parts["title"], body=head + body)


def canonical(href):
    return f"<link rel=canonical href={href}>"


def hreflang(**hrefs):
    return "".join(f"<link rel=alternate hreflang={n} href={h}>" for n, h in hrefs.items())


def sitemap(site, *paths):
    entries = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in paths)
    return file(f"<urlset>{entries}</urlset>", "application/xml")


def test_each_planted_fault_is_found_and_nothing_else(serve, report):
    noindex = "<meta name=robots content=noindex>"
    linked = {
        "/links": sound("links", "/dead", "/en#no", "http://[x", "/down", "/denied", "/r1", "/x"),
        "/images": sound("images", body="<img src=/no.png alt=Tern><img src=/i.png>"),
        "/untitled": sound("untitled", title=""),
        "/bare": sound("bare", description="", h1=""),
        **{f"/t{n}": sound(f"t{n}", title="T", description="D", h1="H") for n in (1, 2)},
        **{f"/same{n}": sound(f"same{n}", text="The same") for n in (1, 2)},
        "/copy": sound("en", head=canonical("/en")),
        "/copy-of-copy": sound("en", head=canonical("/copy")),
        "/lost": sound("lost", head=canonical("/dead")),
        "/en": sound(
            "en", head=canonical("/en") + hreflang(en="/en", de="/de", fr="/fr", it="/dead")
        ),
        "/de": sound("de", head=hreflang(en="/en")),
        "/hidden": sound("en", head=noindex),
        "/heavy": sound("heavy", body="<img src=/big.png>"),
        "/1": sound("1", "/2"),
    }
    site = serve(
        {
            "/": sound("home", *linked),
            **linked,
            **{f"/{n}": sound(str(n), *[f"/{n + 1}"] * (n < 4)) for n in (2, 3, 4)},
            "/fr": sound("fr"),
            "/orphan": sound("orphan", "/orphan"),
            "/i.png": image(),
            "/big.png": file(bytes(2_100_000), "image/png"),
            "/down": reply("", 500),
            "/denied": reply("", 403),
            "/r1": redirect("/r2", 301),
            "/r2": redirect("/de"),
            "/x": redirect("/y"),
            "/y": redirect("/x"),
        }
    )
    site.routes["/sitemap.xml"] = sitemap(site, "/", "/hidden", "/orphan", "/copy", "/4", "/fr")
    said = cli("check", site.url, "--sitemap", "--state", "s", "--retries", 0, status=1).stderr
    report.open()
    assert "5 broken, 2 unverified" in said
    assert [text.split()[0] for text in report.texts("#figures div")] == ["5", "2"]
    severities = report.texts("#problems .chip")
    assert severities == sorted(severities, key=["error", "warning", "notice"].index)
    assert all(why.endswith(".") for why in report.texts("#problems .why"))
    found = report.problems()
    assert next(iter(found)) == "broken-links"
    assert {row[0]: row[1] for row in found.pop("broken-links")} == {
        "/dead": "HTTP 404",
        "/en#no": "missing anchor",
        "/x": "redirect loop",
        "http://[x": "not a valid URL",
    }
    assert [row[::3] for row in found.pop("heavy-pages")] == [["/heavy", "/big.png"]]
    assert {name: sorted(rows) for name, rows in found.items()} == {
        "broken-files": [["/no.png", "HTTP 404", "/images Tern"]],
        "server-errors": [["/down", "HTTP 500", "/links /down"]],
        "unverified": [["/denied", "HTTP 403", "/links /denied"]],
        "links-to-redirects": [["/r1", "301", "/de", "/links /r1"]],
        "redirect-chains": [["/r1", "2", "200", "/r2\n/de"], ["/x", "2", "loop", "/y\n/x"]],
        "missing-titles": [["/untitled", "", "1"]],
        "missing-descriptions": [["/bare", "bare", "1"]],
        "missing-h1s": [["/bare", "bare", "1"]],
        "duplicate-titles": [["T", "2", "/t1\n/t2"]],
        "duplicate-descriptions": [["D", "2", "/t1\n/t2"]],
        "duplicate-h1s": [["H", "2", "/t1\n/t2"]],
        "duplicate-content": [["same1", "2", "/same1\n/same2"]],
        "broken-canonicals": [["/lost", "/dead", "HTTP 404"]],
        "indirect-canonicals": [["/copy-of-copy", "/copy", "names another page as canonical"]],
        "broken-hreflangs": [["/en", "it", "/dead", "HTTP 404"]],
        "one-way-hreflangs": [["/en", "fr", "/fr", "does not point back"]],
        "noindex-in-sitemap": [["/hidden", "en", "1"]],
        "orphans": [["/fr", "fr"], ["/orphan", "orphan"]],
        "stale-sitemap": [["/copy", "names another page as canonical"]],
        "deep-pages": [["/4", "4", "4", "1"]],
    }


def test_what_only_looks_like_a_fault_is_not_one(serve, report):
    def regional(name):
        return sound("colour", head=hreflang(**{"en-US": "/us", "en-GB": "/gb"}), text=name)

    sizes = "<img src=/i.png srcset='/big.png 2x'><video src=/big.png poster=/i.png></video>"
    linked = {
        "/us": regional("color"),
        "/gb": regional("colour"),
        "/moved": reply("<meta http-equiv=refresh content='0; url=/us'>"),
        "/logo": sound("logo", h1="<img src=/i.png alt=Terns>"),
        **{f"/h{n}": sound(f"h{n}", body="<h1>The site's name</h1>") for n in (1, 2)},
        "/sizes": sound("sizes", body=sizes),
        "/print": reply("<title>home</title>", headers={"Link": "</>; rel=canonical"}),
        "/draft": sound("home", head="<meta name=googlebot content=noindex>"),
        "/feed.xml": file(
            "<rss><channel><item><link>/draft</link></item></channel></rss>", "text/xml"
        ),
    }
    assets = {"/i.png": image(), "/big.png": file(bytes(2_100_000), "image/png")}
    site = serve({"/": sound("home", *linked, "/h1?utm_source=home"), **linked, **assets})
    site.routes["/sitemap.xml"] = sitemap(site, "/", "/us", "/h1")
    cli("check", site.url, "--sitemap", "--state", "s")
    report.open()
    assert report.problems() == {}
    report.go("pages?indexing=noindex")
    assert report.rows() == [["/draft", "home", "1", "1", "home", "About home", "1", "noindex"]]
    report.go(f"page?url={site.origin}/draft")
    assert ["/feed.xml", "", "feed", "200"] in report.rows("#in-table")


def test_mixed_content_is_what_a_secure_page_loads_and_not_what_it_links_to(report):
    links = ["http://b/frame", "http://b/page"]
    notes = Notes(assets=["http://b/i.png", "https://a/i.png"], profile=Profile(frames=links[:1]))
    with state_of(Path("s"), []) as store:
        store.meta.job["check"] = "internal"
        urls = ("https://a/", "http://a/plain")
        store.commit_finished([Result(Task(u), record(u), links, notes) for u in urls], [], {})
    report.open()
    assert sorted(report.problems()["mixed-content"]) == [
        ["http://b/frame", "https://a/"],
        ["http://b/i.png", "https://a/"],
    ]


@pytest.mark.parametrize(
    "head", ["<meta name=robots content=noindex>", "<link rel=canonical href={}>"]
)
def test_a_staging_site_is_judged_though_it_stays_out_of_searches(serve, report, head):
    published = serve().origin
    routes = {
        p: sound(p, "/", "/a", title="T", head=head.format(published + p)) for p in ("/", "/a")
    }
    cli("check", serve(routes).url, "--state", "s", "--no-external")
    report.open()
    assert list(report.problems()) == ["duplicate-titles"]


def test_a_page_has_a_view_of_its_links_and_its_text_stays_text(serve, report):
    text = HOSTILE.replace("<", "&lt;").replace('"', "&quot;")
    site = serve(
        {
            "/": sound("home", body="<a href=/old>Way in</a>"),
            "/old": redirect("/a"),
            "/a": sound(text, "/dead", body=f"<a href=/b>{text}</a><img src=/i.png alt=Tern>"),
            "/b": sound("b", body="<a href=/a>Back</a>"),
            "/i.png": image(),
        }
    )
    cli("check", site.url, "--state", "s", status=1)
    report.open()
    assert report.browser.title == f"Crawl report: {site.url}"
    report.go("urls")
    report.browser.find_element(By.LINK_TEXT, "/a").click()
    wait_until(lambda: report.texts(".trail li"))
    assert report.texts(".trail li") == ["start /", "link /old Way in", "redirect /a"]
    assert report.texts("dd")[:4] == ["200", HOSTILE, f"About {HOSTILE}", HOSTILE]
    assert report.texts("#view .chips a") == ["Broken links"]
    assert sorted(report.rows("#in-table")) == [
        ["/b", "Back", "link", "200"],
        ["/old", "", "redirect", "302"],
    ]
    assert report.rows("#out-table") == [
        ["/b", HOSTILE, "link", "200"],
        ["/i.png", "Tern", "asset", "200"],
        ["/dead", "/dead", "link", "404"],
    ]
    assert report.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_report_says_what_its_crawl_did_not_look_at(serve, report):
    site = serve({"/": sound("home", "/a", "/dead", "#no"), "/a": sound("a")})
    cli(site.url, "--state", "s", "--max-pages", 2)
    report.open()
    assert report.texts(".banner")[0].startswith("This crawl is incomplete: it left out 1 URL")
    omitted = report.find("#omissions").text
    assert all(what in omitted for what in ("Images", "Anchors", "Descriptions", "sitemap"))
    report.find("#omissions a").click()
    wait_until(report.rows)
    assert report.rows() == [["/dead", "beyond --max-pages", "/"]]
    cli(site.url, "--state", "whole")
    report.open("whole")
    assert "Missing titles" in report.texts("#passed li")
    assert not {"Missing descriptions", "Heavy pages"} & set(report.texts("#passed li"))


@pytest.mark.parametrize(
    ("head", "options"),
    [("", ["--max-pages", 1]), ("<meta name=robots content=nofollow>", [])],
)
def test_a_check_that_was_cut_short_never_looks_clean(serve, report, head, options):
    site = serve({"/": sound("home", "/a", head=head), "/a": sound("a", "/dead")})
    said = cli("check", site.url, "--state", "s", *options, status=3).stdout
    reason = said.strip().removeprefix("The check is incomplete: ")
    assert reason in cli("report", "s").stderr
    report.open()
    assert reason in report.find(".banner").text
    assert report.browser.title.startswith("Incomplete")
    assert report.texts("#figures div")[0] == "0\nbroken so far"
    assert report.texts("#problems p, #problems li") == ["Too little was read to say."]


def test_anchors_that_were_not_checked_are_not_counted(serve, report):
    site = serve({"/": sound("home", "/dead", "#no")})
    said = cli("check", site.url, "--state", "s", "--no-anchors", status=1).stderr
    report.open()
    assert "1 broken" in said
    assert [row[0] for row in report.problems()["broken-links"]] == ["/dead"]
    assert "--no-anchors" in report.find("#omissions").text


def test_the_pages_of_a_list_are_not_taken_for_orphans(serve, report):
    site = serve({"/": sound("home", "/a"), "/a": sound("a", "/")})
    site.routes["/sitemap.xml"] = sitemap(site, "/", "/a")
    cli("check", f"{site.url}sitemap.xml", "--state", "s")
    report.open()
    assert report.problems() == {}
    assert "The links of 2 pages" in report.find("#omissions").text
    assert "Deep pages" not in report.texts("#passed li")


def test_a_folder_is_shown_by_its_files_and_lines(report):
    def html(name, body=""):
        return f"<title>{name}</title><meta name=description content={name}><h1>{name}</h1>\n{body}"

    files = {
        "index.html": html("home", "<a href=a>A</a> <a href=guide/>Guide</a>\n<a href=no>Lost</a>"),
        "a.html": html("a", "<img src=/i.png alt=Out>\n<img src=http://example.org/w/i.png>"),
        "guide/index.html": html("guide", "<a href=../a.html?x#no>Part</a><a href=../>Home</a>"),
        "spare.html": html("spare"),
        "listed.html": html("listed"),
        "sitemap.xml": "<urlset><url><loc>https://example.org/w/listed</loc></url></urlset>",
        "404.html": "",
        "i.png": "",
    }
    for name, text in files.items():
        Path("site", name).parent.mkdir(exist_ok=True, parents=True)
        Path("site", name).write_text(text)
    options = ("--base-url", "https://example.org/w/", "--state", "s", "--no-external")
    said = cli("check", "site", "--sitemap", *options, status=1).stderr
    report.open()
    _, urls, broken, unverified = (text.split()[0] for text in report.texts("#figures > *"))
    assert f"Checked {urls} URLs: {broken} broken, {unverified} unverified." in said
    assert report.texts("h1, figure h2") == ["site", "Status", "Depth"]
    assert report.problems() == {
        "broken-links": [
            ["/i.png", "leads out of /w/", "site/a.html:2 Out"],
            ["site/a.html#no", "missing anchor", "site/guide/index.html:2 Part"],
            ["site/no", "no such file", "site/index.html:3 Lost"],
        ],
        "mixed-content": [["site/i.png", "site/a.html:3 <img>"]],
        "orphans": [["site/listed.html", "listed"]],
        "unlinked-files": [["site/spare.html", "spare"]],
    }
    report.go("broken-links?q=lost")
    assert report.download("broken-links.csv")[1][2:] == ["site/index.html", "Lost", "3"]
    report.go("page?url=site/guide/index.html")
    assert report.texts(".trail li") == ["file site/index.html", "link site/guide/index.html Guide"]
    assert report.rows("#in-table") == [["site/index.html", "Guide", "link", "200", "2"]]


def test_a_refresh_shows_what_is_new_changed_and_gone(serve, report):
    site = serve({"/": page("/a", "/b", "/c"), **{p: page(title=p) for p in ("/a", "/b", "/c")}})
    cli(site.url, "--state", "s")
    site.routes |= {"/a": page("/new", title="A"), "/b": reply("", 410), "/new": page(title="N")}
    cli(site.url, "--state", "s", "--refresh", "--accept-changes")
    report.open()
    assert report.texts("#refresh a") == ["1 new", "1 changed", "1 gone", "0 unverified"]
    report.go("changes")
    assert [row[:2] for row in report.rows()] == [
        ["new", "/new"],
        ["changed", "/a"],
        ["gone", "/b"],
    ]


def test_a_page_that_was_not_sent_again_keeps_its_problems(serve, report):
    site = serve({"/": tagged("<title>T</title><a href=/dead>Lost</a>" + "word " * 101_000)})
    for options in ([], ["--refresh"]):
        cli("check", site.url, "--state", "s", *options, status=1)
    report.open()
    found = report.problems()
    assert found.pop("broken-links") == [["/dead", "HTTP 404", "/ Lost"]]
    assert list(found) == ["missing-h1s", "heavy-pages", "missing-descriptions"]


def many_broken_links():
    """Each of 60 dead URLs is linked from 17 pages."""
    dead = [record(f"http://a/dead{n}", status=404, outcome="http_error") for n in range(60)]
    names = [*range(16), "caf%C3%A9"]
    titles = ["=1+1", ' @a,"b"', "-2;=3", *map(str, range(14))]
    pages = [
        record(f"http://a/p/{n}", title=t, size=len(t)) for n, t in zip(names, titles, strict=True)
    ]
    home = record("http://a/", title="Home", referrer=None), [page.url for page in pages]
    links = [page.url for page in dead]
    state_of(Path("s"), [home, *((p, links) for p in pages), *((d, []) for d in dead)]).close()


def test_filters_and_order_live_in_the_address(report):
    many_broken_links()
    report.open()
    report.go("urls")
    report.find("input").send_keys("/p/1")
    Select(report.find("[name=status]")).select_by_value("200")
    report.click("URL")
    report.click("URL")
    wanted = [f"/p/{n}" for n in (15, 14, 13, 12, 11, 10, 1)]
    assert report.browser.current_url.endswith("#urls?q=%2Fp%2F1&status=200&sort=-url")
    report.browser.refresh()
    assert [row[0] for row in report.rows()] == wanted
    report.go("top")
    report.browser.back()
    wait_until(lambda: [row[0] for row in report.rows()] == wanted)
    assert report.find("input").get_property("value") == "/p/1"
    for _ in range(4):
        report.browser.back()
    wait_until(lambda: report.find("output").text == "1–50 of 78")
    assert report.find("input").get_property("value") == ""
    report.go("urls?sort=nothing&from=-3&type=nothing")
    assert report.find("output").text == "No matches"


def test_a_search_brings_out_what_is_encoded_or_folded_away(report):
    many_broken_links()
    report.open()
    for words in ("café", "CAFE", "caf%25C3%25A9"):
        report.go(f"broken-links?q=dead7+{words}")
        assert report.rows() == [["/dead7", "HTTP 404", "/p/café"]]


def test_a_search_needs_only_a_keyboards_punctuation(report):
    state_of(Path("s"), [(record("http://a/", title="What’s “new” – ﬁve…"), [])]).close()
    report.open()
    for words in ("what's", "what’s", '"new" - five...'):
        report.go(f"urls?q={words}")
        assert len(report.rows()) == 1


def test_back_returns_to_the_place_and_the_link_that_were_left(report):
    many_broken_links()
    report.open()
    report.go("broken-links")
    row = report.find("tbody tr:nth-child(40)")
    row.find_element(By.TAG_NAME, "summary").click()
    link = row.find_elements(By.TAG_NAME, "a")[-1]
    report.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    place = "return [scrollY, document.activeElement.innerText]"
    before = [report.browser.execute_script(place)[0], link.text]
    assert before[0] > 1000
    link.click()
    wait_until(lambda: report.texts("#view h2")[1:2] == ["How it was found"])
    wait_until(lambda: report.browser.execute_script(place) == [0, report.texts("#view h2")[0]])
    report.browser.back()
    wait_until(lambda: report.browser.execute_script(place) == before)


def test_a_problem_on_a_page_leads_to_that_pages_rows_alone(report):
    many_broken_links()
    report.open()
    report.go("page?url=http://a/p/1")
    report.find("#view .chip.error").click()
    wait_until(report.rows)
    assert {row[2] for row in report.rows()} == {"/p/1"}
    report.click("✕ Only /p/1")
    assert "14 more" in report.rows()[0][2]


def test_the_download_has_every_matching_row_and_no_formula(report):
    many_broken_links()
    report.open()
    report.go("broken-links")
    header, *rows = report.download("broken-links.csv")
    assert header == ["URL", "Reason", "Linked from", "Text"]
    assert len({tuple(row) for row in rows}) == 60 * 17
    assert rows[0] == ["http://a/dead0", "HTTP 404", "http://a/p/0", ""]
    report.go("urls?q=/p/")
    _, *rows = report.download("urls.csv")
    assert len(rows) == 17
    assert [row[3] for row in rows[:4]] == ["'=1+1", '\' @a,"b"', "'-2;=3", "0"]


def test_a_phone_gives_each_url_the_whole_width(report):
    many_broken_links()
    report.open()
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    report.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        for address in ("top", "broken-links", "page?url=http://a/p/1", "pages", "urls"):
            report.go(address)
            assert report.find("html").get_property("scrollWidth") <= 390
        report.go("top")
        assert report.browser.execute_script(OVERLAPPING_LABELS) == []
        report.go("urls")
        assert report.find("td.url").size["width"] > 300
        Select(report.find(".order")).select_by_value("-size")
        assert report.rows()[0][0] == "/"
    finally:
        report.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_paper_gets_all_rows_and_all_their_sources(report):
    many_broken_links()
    report.open()
    report.browser.execute_script(
        "addEventListener('beforeprint', () => window.printed = document.body.innerText)"
    )
    first_sheet = PrintOptions()
    first_sheet.page_ranges = ["1"]
    for address in ("top", "broken-links"):
        report.go(address)
        assert base64.b64decode(report.browser.print_page(first_sheet)).startswith(b"%PDF")
        printed = report.browser.execute_script("return printed")
        assert printed.count("/p/café") == 60
    assert len(report.rows()) == 50


def test_thousands_of_pages_are_searched_and_sorted_a_screen_at_a_time(report):
    dead = record("http://a/dead", status=404, outcome="http_error")
    pages = ((record(f"http://a/{n}", title=f"Page {n}", size=n), [dead.url]) for n in range(5000))
    state_of(Path("s"), [*pages, (dead, [])]).close()
    report.open()
    report.go("broken-links")
    report.click("4,997 more")
    wait_until(lambda: "4,797 more" in report.texts("summary"))
    assert report.browser.execute_script("return document.querySelectorAll('*').length") < 3000
    report.go("urls?sort=-size")
    report.click("Next")
    assert report.rows()[0][0] == "http://a/4949"
    report.find("input").send_keys("PAGE /465")
    assert report.find("output").text == "1–11 of 11"
    report.go("page?url=http://a/dead")
    assert report.find("#in-table output").text == "1–20 of 5,000"


def test_an_empty_state_does_not_look_healthy(report):
    state_of(Path("s"), []).close()
    report.open()
    assert "no page could be read" in report.find(".banner").text
    assert report.texts("#passed li") == []


def test_only_an_earlier_report_is_replaced(serve):
    state_of(Path("s"), []).close()
    Path("report.html").write_text("mine")
    assert "--overwrite" in cli("report", "s", status=2).stderr
    cli("report", "s", "--overwrite")
    cli("report", "s")
    assert ".html" in cli("report", "s", "-o", "report.pdf", status=2).stderr


def test_timings_come_with_their_load():
    together = [(record(f"http://a/{n}", elapsed=1.0), 10 + n / 1000) for n in range(100)]
    load = Load([*together, (record("http://b/", elapsed=1.0), 10.0)])
    assert (load.in_flight["http://a/50"], load.in_flight["http://b/"]) == (100, 1)
    assert "up to 100 requests" in load.caveat


@pytest.mark.parametrize(("step", "pause", "span"), [(0.05, 3600, "1.95 s"), (2, 0, "78 s")])
def test_the_pace_leaves_out_a_pause_but_not_a_delay(step, pause, span):
    ends = [n * step + pause * (n >= 20) for n in range(40)]
    load = Load([(record(f"http://a/{end}"), end) for end in ends])
    caption = charts.over_time(ends, load.pauses).caption
    assert ("paused" in caption) == bool(pause)
    assert f"over {span}" in caption


@given(st.lists(st.floats(0, 1e7), min_size=1))
def test_charts_count_everything_in_a_few_bars(values):
    depths = Counter(int(value) % 500 for value in values)
    statuses = Counter(str(100 + depth) for depth in depths.elements())
    counting = [
        charts.by_latency(sorted(values)),
        charts.by_depth(depths),
        charts.by_status(statuses),
    ]
    for chart in counting:
        assert sum(bar.value for bar in chart.bars) == len(values)
        assert len(chart.bars) < 20
    assert 0 < len(charts.over_time(values).bars) <= 60
