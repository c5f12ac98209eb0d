"""The practice site, visited through real sockets with an independent client and parser."""

import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.error import HTTPError
from urllib.parse import urldefrag, urlencode, urljoin, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from selenium.webdriver.common.by import By
from tornado.httpclient import AsyncHTTPClient

from tests.support import wait_until
from tornado_crawl.demo import practice_site


@pytest.fixture
def site():
    with practice_site(latency=0) as url:
        yield url


def fetch(url, method="GET", **headers):
    """One hop, with no cookies."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=10)
    connection.request(method, url.removeprefix(f"http://{parts.netloc}"), headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def soup_of(response):
    charset = response.headers.get_content_charset()
    return BeautifulSoup(response.body, "html.parser", from_encoding=charset)


class Browser:
    """Keeps cookies and follows redirects."""

    def __init__(self, site):
        self.site = site
        self.opener = build_opener(HTTPCookieProcessor(), ProxyHandler({}))

    def visit(self, path, form=None):
        with self.opener.open(self.site + path, form and urlencode(form).encode()) as response:
            self.path, self.headers = urlsplit(response.url).path, response.headers
            return BeautifulSoup(response.read(), "html.parser")

    def log_in(self, password="lovelace", page=None):
        hidden = (page or self.visit("login")).select("input[type=hidden]")
        form = {field["name"]: field["value"] for field in hidden}
        return self.visit("login", {**form, "user": "ada", "password": password})


def test_a_walk_from_the_home_page_is_shallow_and_meets_every_fault(site):
    depths, statuses, queue = {site: 0}, {}, [site]
    for url in queue:
        assert url.startswith(site)
        response = fetch(url)
        statuses[url.removeprefix(site)] = response.status
        links = [response.headers.get("Location", "")]
        if response.headers.get_content_type() == "text/html":
            links += [a["href"] for a in soup_of(response).select("a[href]")]
        for link in {urldefrag(urljoin(url, link)).url for link in links} - depths.keys():
            depths[link] = depths[url] + 1
            queue.append(link)
    assert 350 <= len(statuses) <= 450
    assert max(depths.values()) == 3
    assert {path: status for path, status in statuses.items() if status != 200} == {
        "old-about": 301,
        "members/": 302,
        "flaky": 503,
        "article/72999.htm": 404,
        "maps/river.htm": 404,
        "newsletter": 404,
    }
    assert fetch(site + "flaky").status == 200
    assert [h2["id"] for h2 in soup_of(fetch(site + "about")).select("h2")] == ["method", "data"]


def test_articles_have_distinct_titles_in_their_own_encodings(site):
    soups = [soup_of(fetch(f"{site}article/{number}.htm")) for number in range(73000, 73320)]
    titles = [soup.title.string for soup in soups]
    assert len(set(titles)) == 320
    assert titles[1:5] == [
        "春天的苍鹭观察记",
        "Coup d'œil sur le héron au printemps",
        "春のアオサギを見る",
        "Цапля весной",
    ]
    assert len({soup.original_encoding for soup in soups}) == 7
    assert "春天的蒼鷺觀察記".encode("big5") in fetch(site + "article/73005.htm").body


def test_robots_txt_names_a_sitemap_of_real_pages(site):
    robots = fetch(site + "robots.txt").body.decode()
    assert "Disallow: /private/" in robots
    sitemap = ElementTree.fromstring(fetch(robots.split("Sitemap: ")[1].strip()).body)
    urls = [loc.text for loc in sitemap.iterfind("{*}url/{*}loc")]
    assert len(urls) == 322
    assert fetch(urls[-1]).status == 200


@pytest.mark.parametrize(
    "path", ["article/73001.htm", "static/style.css", "static/logo.svg", "static/item/7.svg"]
)
def test_head_and_conditional_requests(site, path):
    etag = fetch(site + path, "HEAD").headers["ETag"]
    assert fetch(site + path, **{"If-None-Match": etag}).status == 304


def test_the_shop_and_the_api_page_through_the_same_goods(site):
    listed, served = [], []
    link = {"href": "/shop/"}
    while link:
        soup = soup_of(fetch(urljoin(site, link["href"])))
        listed += [name.text for name in soup.select(".product .name")]
        link = soup.select_one("a.next")
    path = "/api/products"
    while path:
        answer = json.loads(fetch(urljoin(site, path)).body)
        served += [item["name"] for item in answer["products"]]
        path = answer["next"]
    assert listed == served
    assert len(set(listed)) == 50


@pytest.mark.parametrize("path", ["shop/?page=6", "shop/?page=x", "shop/item/0", "contents/xx"])
def test_pages_past_the_end_are_missing(site, path):
    assert fetch(site + path).status == 404


def test_the_app_adds_no_row_twice_and_says_when_an_item_is_missing(site, browser):
    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return browser.execute_script(script, selector)

    browser.get(site + "app/")
    wait_until(lambda: texts(".more"))
    more = browser.find_element(By.CLASS_NAME, "more")
    browser.execute_script("arguments[0].click(); arguments[0].click()", more)
    wait_until(lambda: len(texts(".name")) >= 20)
    more.click()
    wait_until(lambda: len(texts(".name")) >= 30)
    assert len(set(texts(".name"))) == len(texts(".name")) == 30
    browser.get(site + "app/#/item/51")
    wait_until(lambda: texts("h1") == ["Not found"])


def test_logging_in_and_out(site):
    browser = Browser(site)
    assert browser.log_in("wrong").select_one(".error")
    assert browser.log_in().select_one("a[href='/logout']")
    item = browser.visit("members/item/100000")
    assert item.h1.text.endswith("no. 100000")
    assert item.select_one(".price").text.startswith("€")
    assert item.select_one("img.main")["src"] == "/static/item/100000.svg"
    browser.visit("logout")
    browser.visit("members/item/1")
    assert browser.path == "/login"


def test_a_login_leads_to_the_page_that_was_wanted_even_after_a_wrong_password(site):
    browser = Browser(site)
    browser.log_in(page=browser.log_in("wrong", page=browser.visit("members/item/7")))
    assert browser.path == "/members/item/7"


@pytest.mark.parametrize("target", ["//{}/about", "http://{}/about", "/\\{}/about", "/\t/{}", "é"])
def test_next_is_only_ever_a_path(site, target):
    browser = Browser(site)
    query = urlencode({"next": target.format(urlsplit(site).netloc)})
    browser.log_in(page=browser.visit(f"login?{query}"))
    assert browser.path == "/members/"


@pytest.mark.parametrize("path", ["", "shop/", "article/73001.htm", "members/"])
def test_a_member_can_log_out_anywhere_and_leaves_nothing_in_the_cache(site, path):
    browser = Browser(site)
    browser.log_in()
    assert browser.visit(path).select_one("a[href='/logout']")
    assert browser.headers["Cache-Control"] == "no-store"
    browser.visit("logout")
    assert not browser.visit(path).select_one("a[href='/logout']")


def test_login_needs_the_hidden_field(site):
    with pytest.raises(HTTPError, match="403") as refusal:
        Browser(site).visit("login", {"user": "ada", "password": "lovelace"})
    refusal.value.close()


def test_a_session_can_expire():
    with practice_site(latency=0, session_requests=2) as url:
        browser = Browser(url)
        for _ in range(2):
            browser.log_in()  # lands on /members/, the session's first request
            browser.visit("members/item/1")
            assert browser.path == "/members/item/1"
            browser.visit("members/item/2")
            assert browser.path == "/login"


def test_robots_txt_can_be_slow():
    with practice_site(latency=0, robots_latency=3600) as url:
        assert fetch(url).status == 200
        with pytest.raises(TimeoutError):
            build_opener(ProxyHandler({})).open(url + "robots.txt", timeout=0.1)


def test_a_taken_port_raises_in_the_caller():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="use"):
        practice_site(port=taken.getsockname()[1]).__enter__()


@pytest.mark.gen_test(timeout=10)
async def test_it_serves_under_a_running_loop():
    with practice_site(latency=0.01) as url:
        response = await AsyncHTTPClient().fetch(url)
    assert b"<title>The Slow River Almanac</title>" in response.body


def test_it_stops_silently_with_requests_in_flight():
    script = """
import socket, urllib.parse
from tornado_crawl.demo import practice_site

with practice_site(latency=3600) as url:
    address = "127.0.0.1", urllib.parse.urlsplit(url).port
    clients = [socket.create_connection(address) for _ in range(21)]
    for client, path in zip(clients, [b"/", b"/missing"] * 10 + [b"/robots.txt"]):
        client.sendall(b"GET " + path + b" HTTP/1.1\\r\\nHost: site\\r\\n\\r\\n")
    assert clients[-1].recv(12) == b"HTTP/1.1 200"
for client in clients:
    client.close()
with practice_site():
    pass
"""
    command = [sys.executable, "-W", "error", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
