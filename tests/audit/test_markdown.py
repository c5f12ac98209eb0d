import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.helpers import image, tagged
from tests.audit.markdown_helpers import converted, files
from tests.support import cli, page, reply
from tornado_crawl.model.messages import Response
from tornado_crawl.outputs.markdown_names import file_name
from tornado_crawl.parsing.html import Html
from tornado_crawl.urls import normalise


def test_a_file_has_front_matter_and_absolute_links():
    front, content = converted(
        """<title>T</title><base href=/e/><nav>Menu</nav><p>Advert</p><main><h1>Top</h1>
        <p><a href="x?y#z">link</a> <img src=../i.png alt=pic><script>no()</script></main>"""
    )
    assert (front["url"], front["title"]) == ("http://a/d/p", "T")
    assert isinstance(front["time"], datetime)
    assert front["time"].timestamp() == 1.8e9
    assert content == "# Top\n\n[link](http://a/e/x?y#z) ![pic](http://a/i.png)\n"


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_any_title_is_read_back_from_the_front_matter(title):
    markup = f"<title>{title.replace('<', '&lt;')}</title>"
    response = Response(body=markup.encode(), content_type="text/html; charset=utf-8")
    assert converted(markup)[0]["title"] == Html("http://a/", response).title


_PARTS = ["a", "A", "a.md", "a.md_", "A.MD", "index", "index.md", "", ".", "a.", "%2e%2e%2f", "con"]
_PARTS += ["_con", "_", "é", "e%CC%81", "%61", "%00", "a%5Cb", "x" * 300, "x" * 301, "a_q_1", "~"]
_URLS = st.builds(
    lambda origin, parts, query: normalise(f"{origin}/{'/'.join(parts)}{query}"),
    st.sampled_from(["https://h", "http://h", "https://http_h", "https://h:1", "https://h_1"])
    | st.sampled_from(["https://h.md", "https://[::1]", "https://h.", "https://con"]),
    st.lists(st.sampled_from(_PARTS), max_size=3) | st.lists(st.just("y" * 70), max_size=30),
    st.sampled_from(["", "", "?", "?q=1", "?q=/../.."]),
)


@settings(max_examples=60)
@given(st.sets(_URLS, min_size=40))
def test_names_never_collide_and_never_leave_the_folder(urls):
    names = [Path(file_name(url).casefold()) for url in urls]
    assert len(set(names)) == len(urls)
    assert not {folder for name in names for folder in name.parents} & set(names)
    for name in names:
        assert len(str(name).encode()) < 240
        for part in name.parts:
            assert re.fullmatch(r"[\w~-]([\w.~-]*[\w~-])?", part)
            assert part.partition(".")[0] != "con"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://a.org/", "a.org/index.md"),
        ("https://a.org/guide/intro.html", "a.org/guide/intro.html.md"),
        ("http://a.org:81/guide", "http_a.org_81/guide.md"),
        ("https://a.org/Caf%C3%A9?p=2", "a.org/Café_p_2~d93ba90b65b1d754.md"),
    ],
)
def test_names_stay_the_same_from_release_to_release(url, name):
    assert file_name(url) == name


def test_each_page_gets_a_file(serve):
    awkward = ["/a", "/A", "/a/", "/a/index", "/a.md/b", "/a?x", "/" + "y" * 900, "/..%2F..%2Fz"]
    site = serve({"/": page(*awkward, "/i.png", "/missing"), "/i.png": image()})
    site.routes |= {path: page(title=path) for path in awkward}
    cli(site.url, "--markdown", "out/../md", "--state", "s", "--processes", 1)
    urls = {
        yaml.safe_load(path.read_text().split("---\n")[1])["url"] for path in Path().rglob("*.md")
    }
    assert urls == {site.origin + path for path in ["/", *awkward]}
    assert len(list(Path("md").rglob("*.md"))) == len(urls)


def test_a_folder_that_is_not_this_crawls_is_refused(serve):
    site = serve({"/": page("/old"), "/old": page()})
    Path("md").mkdir()
    Path("md/notes.md").write_text("mine")
    assert "not from this crawl" in cli(site.url, "--markdown", "md", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["md"]
    cli(site.url, "--markdown", "md", "--overwrite")
    assert "not from" in cli(site.url, "--markdown", "md", "--state", "other", status=2).stderr
    site.routes["/"] = page()
    cli(site.url, "--markdown", "md", "--overwrite")
    assert set(files()) == {"notes.md", "index.md"}


def test_lost_files_are_rebuilt_and_edited_ones_kept(serve):
    site = serve({"/": page("/a", "/b", "/c"), **dict.fromkeys(["/a", "/b", "/c"], page())})
    cli(site.url, "--markdown", "md")
    before = files()
    [folder] = Path("md").glob("http*")
    (folder / "a.md").unlink()
    (folder / "b.md").write_text(before["b.md"][:20])
    (folder / "c.md").write_text("edited")
    cli(site.url, "--markdown", "md", "--retry-failed")
    assert files() == {**before, "c.md": "edited"}
    shutil.rmtree("md")
    cli(site.url, "--markdown", "md", "--retry-failed")
    assert files() == before
    assert set(site.hits.values()) == {1}


def test_a_refresh_brings_the_folder_up_to_date(serve):
    names = ["/same", "/edited", "/gone", "/shaky"]
    site = serve({"/": tagged(page(*names, "/x/unlinked"))})
    site.routes |= {name: tagged(page(title=name, body="old")) for name in [*names, "/x/unlinked"]}
    cli(site.url, "--markdown", "md")
    before = files()
    site.routes |= {"/": page(*names), "/edited": page(body="new"), "/shaky": reply(status=500)}
    del site.routes["/gone"]
    cli(site.url, "--markdown", "md", "--refresh", "--retries", 0)
    after = files()
    assert set(after) == {"index.md", "same.md", "edited.md", "shaky.md"}
    assert (after["same.md"], after["shaky.md"]) == (before["same.md"], before["shaky.md"])
    assert after["edited.md"].endswith("\nnew\n")
    assert not list(Path("md").rglob("x"))
