"""--save and --save-type: responses as files, whose names neither escape nor collide."""

import random
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.crawling.misbehaviours import never_answers
from tests.support import cli, page, redirect, reply, start_cli, wait_until
from tornado_crawl import crawl
from tornado_crawl.model.limits import MIB
from tornado_crawl.outputs.catalogue import CATALOGUE, Catalogue, enter, entries_in
from tornado_crawl.outputs.names import saved_name


def file(body, content_type="application/pdf", **headers):
    """A route that answers 304 to whoever has it already."""
    tag = f'"{hash(body)}"'
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    whole = reply(body, headers={"Content-Type": content_type, "ETag": tag, **headers})
    return lambda r: r.answer(status=304) if r.headers["If-None-Match"] == tag else whole(r)


def files_in(folder="files"):
    """Return each file's content by its name within its site's folder."""
    paths = (path for path in Path(folder).glob("[!.]*/**/*") if path.is_file())
    return {"/".join(path.parts[2:]): path.read_bytes() for path in paths}


@pytest.fixture
def site(serve):
    links = page("A.pdf", "get.php", "moved", "missing.pdf", "sub/", "/File:B.pdf", "notes.py")
    assets = "<link rel=stylesheet href=s.css><img src=i.png><script src=j.js></script>"
    return serve(
        {
            "/": file(links + assets, "text/html"),
            "/A.pdf": file("a", "application/octet-stream"),
            "/get.php": file(
                "g", Content_Disposition="attachment; filename*=UTF-8''..%2F%C3%A9.pdf"
            ),
            "/moved": redirect("/report"),
            "/report": file("r"),
            "/sub/": page("deep.pdf"),
            "/sub/deep.pdf": file("d"),
            "/File:B.pdf": page(),
            "/notes.py": file("n", "text/plain"),
            "/s.css": file("p { background: url(b.jpeg) }", "text/css"),
            "/b.jpeg": file("b", "image/jpeg"),
            "/i.png": file("i", "image/png"),
            "/j.js": file("j", "text/javascript"),
        }
    )


PDFS = {"A.pdf": b"a", "é.pdf": b"g", "report.pdf": b"r", "sub/deep.pdf": b"d"}
IMAGES = {"i.png": b"i", "b.jpeg": b"b"}


def test_everything_is_saved_as_it_was_served(site):
    crawl(site.url, save="files")
    saved = files_in()
    others = {"index.html", "sub/index.html", "File_B.pdf.html", "notes.py", "s.css", "j.js"}
    assert saved.keys() == {*PDFS, *IMAGES, *others}
    assert saved["sub/index.html"] == page("deep.pdf").encode()


@pytest.mark.parametrize(
    ("types", "wanted", "unasked"),
    [
        ("pdf", PDFS, {"/s.css", "/i.png", "/j.js"}),
        ("document", PDFS, {"/i.png"}),
        ("image", IMAGES, {"/j.js"}),
        (".PDF, jpg,py", {**PDFS, "b.jpeg": b"b", "notes.py": b"n"}, {"/i.png"}),
    ],
)
def test_a_type_picks_the_files_while_pages_are_crawled(site, types, wanted, unasked):
    crawl(site.url, save="files", save_type=types)
    assert files_in() == wanted
    assert unasked.isdisjoint(site.hits)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--save-type", "pdf"], "needs --save"),
        (["--save", "a", "--save-type", "images"], "'image'"),
        (["--save", "a", "--mirror", "a"], "named twice"),
        (["--save", "mine"], "not from this crawl"),
        (["--mirror", "mine/letter"], "is a file"),
    ],
)
def test_bad_usage_names_its_cause(site, arguments, cause):
    Path("mine").mkdir()
    Path("mine/letter").write_text("Dear")
    assert cause in cli(site.url, *arguments, status=2).stderr
    assert not site.log


@pytest.mark.parametrize("seed", range(5))
def test_no_name_escapes_or_collides_on_any_disk(tmp_path, seed):
    chance, catalogue = random.Random(seed), Catalogue()
    words = ["a", "A", "a.html", "a.pdf", "", "index.html", "%2e%2e%2f", "%5c..", "con", "nul.txt"]
    words += ["a%20", "a_", "a.", "a~", "%00", "%C3%A9", "%C3%89", "x" * 300, ".tornado-crawl"]
    names = {}
    for _ in range(400):
        path = "/".join(chance.choices(words, k=chance.randint(1, 3)))
        url = f"http://site.test/{path}{chance.choice(['', '', '?', '?q=/../1'])}"
        offered = chance.choice(["", "", "", "..", "C:a.pdf", "a.pdf?/x"])
        wanted = saved_name(url, chance.choice(["text/html", ""]), offered)
        names[url] = catalogue.give(url, *wanted)
    catalogue.close()
    folded = {name.casefold() for name in names.values()}
    assert len(folded) == len(names)
    assert not folded & {parent.as_posix() for name in folded for parent in Path(name).parents}
    for part in (part for name in folded for part in name.split("/")):
        assert re.fullmatch(r"(?!\.|(con|nul)(\.|$))[\w.~-]{1,200}(?<!\.)", part)
    enter(tmp_path, names.items())
    assert dict(entries_in(tmp_path)) == names


def test_a_damaged_catalogue_names_nothing_outside_its_folder(tmp_path):
    (tmp_path / CATALOGUE).write_text("../a\tu\n/etc/a\tu\nsite/../../a\tu\nsite/cut\thttp://")
    enter(tmp_path, [("key", "site/a")])
    assert list(entries_in(tmp_path)) == [("key", "site/a")]


def test_a_killed_crawl_goes_on_without_fetching_its_files_again(site):
    deep, site.routes["/sub/deep.pdf"] = site.routes["/sub/deep.pdf"], never_answers
    arguments = (site.url, "--save", "files", "--save-type", "pdf")
    with start_cli(*arguments) as process:
        wait_until(lambda: len(files_in()) == 3 and site.hits["/sub/deep.pdf"])
        process.kill()
    site.routes["/sub/deep.pdf"] = deep
    cli(*arguments)
    assert files_in() == PDFS
    assert sum(site.hits.values()) <= len(site.hits) + 3  # the file in flight, and a health check


def test_a_refresh_follows_the_site_but_keeps_what_merely_fails(site):
    options = {"save": "files", "retries": 0}
    crawl(site.url, **options)
    before, same = files_in(), next(Path("files").rglob("i.png"))
    written = same.stat().st_mtime_ns
    site.routes |= {"/A.pdf": file("new"), "/report": reply(status=500), "/a.pdf": file("lower")}
    site.routes |= {"/sub/": page("/a.pdf"), "/j.js": reply(status=404)}
    crawl(site.url, refresh=True, **options)
    now = files_in()
    (twin,) = now.keys() - before.keys()
    assert before.keys() - now.keys() == {"sub/deep.pdf", "j.js"}
    assert (now["A.pdf"], now[twin], now["report.pdf"]) == (b"new", b"lower", b"r")
    assert twin.startswith("a~") and same.stat().st_mtime_ns == written


@pytest.mark.parametrize("refresh", [False, True])
@pytest.mark.parametrize("folder", ["files", "files/*/sub"])
def test_deleted_files_come_back(site, folder, refresh):
    site.routes["/sub/"] = file(page("deep.pdf"), "text/html")
    crawl(site.url, save="files")
    before = files_in()
    shutil.rmtree(next(Path().glob(folder)))
    crawl(site.url, save="files", refresh=refresh)
    assert files_in() == before


def test_files_that_a_power_cut_has_emptied_come_back(site):
    crawl(site.url, save="files")
    before = files_in()
    next(Path("files").rglob("*.png")).write_bytes(b"")
    crawl(site.url, save="files")
    assert files_in() == before


def test_overwriting_removes_only_what_a_crawl_saved(site):
    crawl(site.url, save="files")
    (next(Path("files").glob("[!.]*")) / "mine.txt").write_text("mine")
    crawl(site.url, save="files", save_type="image", overwrite=True)
    assert files_in() == {**IMAGES, "mine.txt": b"mine"}


@pytest.mark.parametrize("output", [{"save": "files"}, {"mirror": "files"}])
def test_what_is_parsed_and_what_is_saved_have_a_limit_each(serve, monkeypatch, output):
    monkeypatch.setattr("tornado_crawl.model.limits.PARSED_SIZE", 1000)
    monkeypatch.setattr("tornado_crawl.model.limits.FILE_SIZE", 3000)
    routes = {"/big": file(bytes(2000)), "/untyped": file(bytes(2000), None)}
    routes |= {"/huge": file(bytes(4000)), "/long": page(body="x" * 2000)}
    routes |= {"/untyped-page": file(page(body="x" * 2000), None)}
    site = serve({"/": page(*routes), **routes})
    errors = {path: r.error for path, r in site.by_path(crawl(site.url, **output)).items()}
    assert files_in().keys() == {"index.html", "big.pdf", "untyped", "untyped-page.html"}
    assert "3,000" in errors["/huge"]
    assert "1,000" in errors["/long"] and "1,000" in errors["/untyped-page"]
    crawl(site.url, max_size=1500, overwrite=True, **output)
    assert files_in().keys() == {"index.html"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts all of the heap")
def test_a_file_larger_than_memory_is_saved_with_processes_too(serve):
    import resource

    def video(request):
        request.answer(headers={"Content-Type": "video/mp4", "Content-Length": 150 * MIB})
        for _ in range(150):
            request.wfile.write(bytes(MIB))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (140 * MIB, 140 * MIB))

    site = serve({"/": page("video"), "/video": video})
    cli(site.url, "--save", "files", "--processes", 1, "--max-size", "1G", preexec_fn=cap)
    assert next(Path("files").rglob("video.mp4")).stat().st_size == 150 * MIB
    shutil.rmtree("files")


@pytest.mark.parametrize("flag", ["--save", "--mirror"])
def test_a_cluster_refuses_with_the_reason(flag):
    submit = ("cluster", "submit", "a", "http://127.0.0.1:1/", "--redis", "redis://127.0.0.1:1")
    assert "nodes write no files" in cli(*submit, flag, "files", status=2).stderr


def test_the_summary_says_what_was_saved_or_that_nothing_was(site):
    assert "Saved 4 files in a." in cli(site.url, "--save", "a", "--save-type", "pdf").stderr
    assert "no file of type pfd" in cli(site.url, "--save", "b", "--save-type", "pfd").stderr
