import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.audit.helpers import image, record, state_of
from tests.support import cli, page, redirect, wait_until
from tornado_crawl.audit import charts

HOSTILE = '</script><script>document.title="taken"</script><!--<img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def show(browser, state):
    cli("report", state, "-o", "report.html")
    browser.get(Path("report.html").resolve().as_uri())
    assert browser.get_log("browser") == []


def rows(browser, section, origin=""):
    cells = browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])]"
        ".map(row => [...row.cells].map(cell => cell.innerText.trim()))",
        f"#{section} tbody tr",
    )
    return [[text.replace(origin, "") for text in row] for row in cells]


def click(browser, section, label):
    browser.find_element(By.XPATH, f"//*[@id='{section}']//button[.='{label}']").click()


def test_a_crawls_faults_are_shown_and_its_text_stays_text(serve, browser):
    escaped = HOSTILE.replace("<", "&lt;")
    site = serve(
        {
            "/": page("/a", "/b", "/bare", "/r1", "/x", "/y", "/i.png", "/dead", title="Home"),
            **dict.fromkeys(["/a", "/b"], page("/dead", title=escaped)),
            "/bare": "<p>No title",
            "/i.png": image(),
            "/r1": redirect("/r2"),
            "/r2": redirect("/a"),
            "/x": redirect("/y"),
            "/y": redirect("/x"),
        }
    )
    cli(site.url, "--state", "s")
    show(browser, "s")
    assert browser.title == f"Crawl report: {site.url}"
    assert rows(browser, "links", site.origin) == [
        ["/dead", "broken", "HTTP 404", "/\n/a\n/b"],
        ["/x", "broken", "redirect loop", "/"],
        ["/y", "broken", "redirect loop", "/"],
    ]
    assert rows(browser, "redirects", site.origin) == [
        ["/r1", "2", "/r2\n/a", "200"],
        ["/x", "2", "/y\n/x", "loop"],
    ]
    assert rows(browser, "untitled", site.origin) == [["/bare"]]
    assert rows(browser, "duplicates", site.origin) == [[HOSTILE, "2", "/a\n/b"]]
    bars = browser.find_elements(By.CSS_SELECTOR, "figure:first-child .bars div")
    assert [bar.get_attribute("title") for bar in bars] == ["200: 5", "302: 4", "404: 1"]
    assert len(browser.find_elements(By.CSS_SELECTOR, "figure:has(.bars i)")) == 4
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_checks_state_adds_anchors_and_texts(serve, browser):
    other = serve({"/": page()})
    site = serve({"/": page(other.url, body="<a href=#no>Words</a><a href='http://[x'>Bad</a>")})
    cli("check", site.url, "--state", "s", status=1)
    show(browser, "s")
    assert rows(browser, "links", site.origin) == [
        ["/#no", "broken", "missing anchor", "/ Words"],
        ["http://[x", "broken", "not a valid URL", "/ Bad"],
    ]
    assert rows(browser, "untitled") == []


def test_a_hundred_thousand_pages_are_searched_and_sorted_a_screen_at_a_time(serve, browser):
    dead = record("http://a/dead", status=404, outcome="http_error")
    pages = (
        (record(f"http://a/{n}", title=f"Page {n}", size=n), [dead.url]) for n in range(100_000)
    )
    state_of(Path("s"), [*pages, (dead, [])]).close()
    show(browser, "s")
    browser.find_element(By.XPATH, "//summary[.='99,997 more']").click()
    wait_until(lambda: browser.find_elements(By.XPATH, "//summary[.='99,797 more']"))
    assert browser.execute_script("return document.querySelectorAll('*').length") < 2000
    click(browser, "pages", "Next")
    assert rows(browser, "pages")[0][0] == "http://a/50"
    click(browser, "pages", "Bytes")
    click(browser, "pages", "Bytes")
    assert rows(browser, "pages")[0][0] == "http://a/99999"
    browser.find_element(By.CSS_SELECTOR, "#pages input").send_keys("PAGE /7654")
    assert browser.find_element(By.CSS_SELECTOR, "#pages output").text == "1–11 of 11"


def test_an_empty_state_has_a_report(serve, browser):
    state_of(Path("s"), []).close()
    show(browser, "s")
    assert browser.find_element(By.ID, "pages").text == "Pages\nNone."


def test_only_an_earlier_report_is_replaced(serve):
    state_of(Path("s"), []).close()
    Path("report.html").write_text("mine")
    assert "--overwrite" in cli("report", "s", status=2).stderr
    cli("report", "s", "--overwrite")
    cli("report", "s")
    assert ".html" in cli("report", "s", "-o", "report.pdf", status=2).stderr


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
