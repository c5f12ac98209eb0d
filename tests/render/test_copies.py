"""Mirrors and archives of sites with scripts, judged by using them with the origin stopped."""

import contextlib
import json
import mimetypes
from pathlib import Path
from urllib.parse import unquote

import pytest
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from warcio import ArchiveIterator

from tests.audit import generators
from tests.render.support import PROSE, data, script, shell
from tests.render.test_frameworks import APPS
from tests.support import cli, page, read_jsonl, reply
from tornado_crawl import crawl
from tornado_crawl.parsing.scripts import files_named

OUTSIDE = ("--exclude", r"^(?!http://127\.0\.0\.1:)")
PNG = reply("PNG", headers={"Content-Type": "image/png"})
TEXTS = {
    "index.md": "# Home\n\nSee [the guide](guide/install.md).",
    "guide/install.md": "# Installing\n\nFeed the zebra. Then read [on](usage.md).",
    "guide/usage.md": "# Usage\n\nThe quokka is used daily.",
}


def files_of(folder):
    """Return a route that serves a folder as any plain server would."""

    def route(request):
        path = Path(folder, unquote(request.path.partition("?")[0][1:]))
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return request.answer("", 404)
        request.answer(path.read_bytes(), 200, {"Content-Type": mimetypes.guess_type(path)[0]})

    return route


class Reader:
    """Somebody who uses a page, and waits for what is not there yet."""

    def __init__(self, browser):
        self._browser = browser
        self._wait = WebDriverWait(browser, 30, 0.05, [WebDriverException])

    def until(self, test):
        return self._wait.until(lambda _: self._browser.execute_script(f"return {test}"))

    def sees(self, text):
        self.until(f"document.body.innerText.includes({json.dumps(text)})")

    def use(self, selector, keys=None):
        def attempt(browser):
            element = browser.find_element(By.CSS_SELECTOR, selector)
            element.click()
            return element

        element = self._wait.until(attempt)
        if keys:
            element.send_keys(keys)


@contextlib.contextmanager
def served_mirror(serve, site, browser):
    """Mirror a site, stop it, and open the copy from a plain server."""
    said = cli(site.url, "--render", "--mirror", "copy", *OUTSIDE).stderr
    assert "python -m http.server --bind 127.0.0.1 --directory copy" in said
    assert "Failures" not in said
    site.stop()
    browser.get(serve({}, files_of("copy")).url)
    reader = Reader(browser)
    reader.until("navigator.serviceWorker.controller && location.pathname == '/'")
    yield reader


def archived(path):
    with open(path, "rb") as file:
        records = (each for each in ArchiveIterator(file) if each.rec_type == "response")
        return {"/" + each.rec_headers["WARC-Target-URI"].split("/", 3)[3] for each in records}


@pytest.mark.real
@pytest.mark.long
def test_mkdocs_material_works_from_its_mirror(serve, browser, tmp_path):
    palette = [
        {"scheme": scheme, "toggle": {"icon": "material/circle", "name": other}}
        for scheme, other in (("default", "Dark"), ("slate", "Light"))
    ]
    theme = {"name": "material", "font": False, "palette": palette}
    site = serve({}, files_of(generators.mkdocs(tmp_path, TEXTS, theme=theme)))
    assert "add --render" in cli(site.url, "--mirror", "plain", *OUTSIDE).stderr
    with served_mirror(serve, site, browser) as reader:
        reader.use("label[title=Dark]")
        reader.until("document.body.dataset.mdColorScheme == 'slate'")
        reader.use("article p a")
        reader.sees("zebra")
        reader.use(".md-search__input", "quokka")
        reader.use(".md-search-result__link")
        reader.until("document.querySelector('h1').innerText == 'Usage'")


@pytest.mark.real
@pytest.mark.long
def test_vitepress_works_from_its_mirror_and_its_archive_has_every_script(serve, browser, tmp_path):
    built = generators.vitepress(tmp_path, TEXTS, themeConfig={"search": {"provider": "local"}})
    site = serve({}, files_of(built))
    cli(site.url, "--render", "-o", "site.warc.gz", *OUTSIDE)
    assert archived("site.warc.gz") >= {f"/{js.relative_to(built)}" for js in built.rglob("*.js")}
    with served_mirror(serve, site, browser) as reader:
        reader.until("document.querySelector('.VPSwitchAppearance').title")  # it has hydrated
        reader.use(".VPNavBarAppearance button")
        reader.until("document.documentElement.matches('.dark')")
        reader.use("main p a")
        reader.sees("zebra")
        reader.use(".DocSearch-Button")
        reader.use("#localsearch-input", "quokka")
        reader.use("a.result")
        reader.sees("used daily")


@pytest.mark.real
@pytest.mark.long
def test_sphinx_is_searched_from_disk_with_no_browser_to_copy_it(serve, browser, tmp_path):
    texts = {"index.rst": "Home\n====\n\n.. toctree::\n\n   a", "a.rst": "Use\n===\n\nA quokka."}
    site = serve({}, files_of(generators.sphinx(tmp_path, texts)))
    assert "--render" not in cli(site.url, "--mirror", "copy", *OUTSIDE).stderr
    site.stop()
    assert next(Path("copy").rglob("plus.png"), None)  # which only a script names
    browser.get(Path("copy/index.html").absolute().as_uri())
    reader = Reader(browser)
    reader.use("input[name=q]", "quokka\n")
    reader.use("ul.search a")
    reader.sees("A quokka.")


@pytest.mark.long
@pytest.mark.skipif(not (APPS / "build").exists(), reason="run: npm install in tests/render/apps")
def test_hash_routes_work_from_disk_and_when_served(serve, browser):
    plain = {"Content-Type": "text/plain"}
    texts = {
        "/README.md": "# Home\n[Guide](guide.md#feed)",
        "/guide.md": "## Feed\nA zebra. [Up](/)",
    }
    routes = {path: reply(text, headers=plain) for path, text in texts.items()}
    routes["/d.js"] = script((APPS / "node_modules/docsify/dist/docsify.min.js").read_bytes())
    routes["/"] = "<!doctype html><div id=app></div><script src=/d.js></script>"
    with served_mirror(serve, serve(routes), browser) as reader:
        for has_scripts in (True, False):
            reader.use("article p a")
            reader.sees("A zebra.")
            reader.use("article p a")
            reader.sees("Home")
            assert browser.execute_script("return 'Docsify' in window") == has_scripts
            browser.get(Path("copy/index.html").absolute().as_uri())


@pytest.mark.long
def test_a_mirror_keeps_a_pages_data_through_a_refresh_but_no_token(serve):
    code = "get('/session').then(() => get('/name')).then(show)"
    routes = {"/": shell(code), "/session": data({"access_token": "t0k3n"}), "/name": data("Ada")}
    site = serve(routes)
    job = (site.url, "--render", "--mirror", "copy", "--header", "Cookie: sid=1", "--refresh")
    for name in ("Ada", "Bea"):
        site.routes["/name"] = data(name)
        cli(*job, "--accept-changes")
        assert {path.name: path.read_text() for path in Path("copy").glob("*/*.json")} == {
            "name.json": f'"{name}"'
        }


def test_lazy_images_and_those_in_an_inline_frame_are_copied(serve):
    blank = "src='data:image/gif;base64,R0lGODlhAQABAAAAACw='"
    images = f"<img {blank} data-original=/a.png><img {blank} data-big=/b.png>"
    images += "<iframe srcdoc='<img src=\"/c.png\">'></iframe>"
    crawl(serve({"/": page(body=images)}, PNG).url, mirror="copy")
    (text,) = (path.read_text() for path in Path("copy").glob("*/index.html"))
    assert sorted(path.name for path in Path("copy").rglob("*.png")) == ["a.png", "b.png", "c.png"]
    assert 'src="a.png"' in text and 'src="b.png"' in text and "src=&quot;c.png" in text


def test_a_wrong_guess_is_no_failure(serve):
    code = script("import('./there.js'); import('./gone.js'); show('/fallback.png')")
    routes = {"/": page(body="<script src=/a.js></script>"), "/fallback.png": page()}
    site = serve(routes | {"/a.js": code, "/there.js": script("")})
    said = cli(site.url, "-o", "out.jsonl", "-o", "out.warc", "--mirror", "copy").stderr
    assert set(site.by_path(read_jsonl("out.jsonl"))) == {"/", "/a.js", "/there.js"}
    assert site.hits["/gone.js"] == 1 and not list(Path("copy").rglob("fallback*"))
    assert said.count("To copy that too, add --render.") == 2
    cli(site.url, "-o", "out.jsonl", "-o", "out.warc", "--mirror", "copy", "--refresh")


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ('from"./b.js";new Worker("w.js");require("./c.js");"node.js"', ["./b.js", "w.js"]),
        ("`${folder}/plus.png`; '.png'; '//cdn.test/a.png'; 'api/a.json'", ["plus.png"]),
        ('["assets/Page.B7x_k2Qa.js", "assets/some.function.js"]', ["/x/assets/Page.B7x_k2Qa.js"]),
    ],
)
def test_the_files_that_a_script_names(code, named):
    assert files_named("http://a.test/x/assets/a.js", code.encode()) == named


@pytest.mark.long
def test_an_archive_gets_what_a_page_would_load_later_and_nothing_is_clicked_or_posted(serve):
    later = (
        "q.onfocus = () => get('/index').then(() => show('<h1>Late</h1>') && get('/seen', "
        "{method: 'POST'})); onclick = () => get('/clicked'); new IntersectionObserver(seen =>"
        " seen[0].isIntersecting && (photo.src = '/photo')).observe(photo);"
        "self.webpackChunkshop = {push: chunk => chunk[2]({p: '/js/', u: id =>"
        " id + '.' + {7: 'aa', 1e3: 'bb'}[id] + '.js'})}"
    )
    body = f"{PROSE}<input id=q type=search><img id=photo style='margin-top: 3000px' width=9>"
    site = serve({"/": shell(later, body), "/index": data([]), "/photo": PNG}, script(""))
    records = site.by_path(crawl(site.url, render=True, output="a.warc", field={"h1": "h1"}))
    assert archived("a.warc") == {"/", "/index", "/photo", "/js/7.aa.js", "/js/1000.bb.js"}
    assert set(site.hits) == archived("a.warc")
    assert records["/"].fields == {"h1": None}


@pytest.mark.long
def test_a_mirror_asks_only_once_for_what_its_page_has_loaded(serve):
    home = shell("get('/data.json').then(show)", "<script src=/app.js></script>")
    site = serve({"/": home, "/app.js": script("1"), "/data.json": data("Text")})
    cli(site.url, "--render", "--mirror", "copy")
    assert (site.hits["/app.js"], site.hits["/data.json"]) == (1, 1)
    copies = {path.name: path.read_text() for path in Path("copy").rglob("*.js*")}
    assert (copies["app.js"], copies["data.json"]) == ("1", '"Text"')
