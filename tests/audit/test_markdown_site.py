"""The user's choice of content, and what is judged of a site's pages together."""

import io
import random
import re
from pathlib import Path

import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from tests.audit.helpers import file, image, tagged
from tests.audit.markdown_helpers import contents, files
from tests.support import cli, page, reply
from tornado_crawl import UsageError, crawl
from tornado_crawl.model.markdown import Facts
from tornado_crawl.model.messages import Notes
from tornado_crawl.store.markdown_edition import Edition

NOINDEX = "<meta name=robots content='noindex, follow'>"
SLOGAN = "<div><h2>Our promise</h2><p>Every order ships free, to anywhere, on the same day.</div>"


def remarks(site, **options):
    return "\n".join(crawl(site.url, markdown="md", **options).summary.remarks)


def own_text(n):
    return f"<h1>Item {n}</h1><h2>About</h2><p>{f'All about item number {n}. ' * 5}<p>In stock"


def test_content_and_drop_overrule_the_rules(serve):
    body = "<nav id=n>Menu <i>new</i><a href=/b>b</a></nav><main>Text</main><p class=x>Last"
    site = serve({"/": body, "/b": "<p>Other <i>new</i>"})
    said = remarks(site, content=[".x", "#n, #n a"], drop="i", no_markdown_links=True)
    assert contents() == {"index.md": "Menu b\n\nLast\n", "b.md": "Other\n"}
    assert re.search(r"1 +with no match for --content.*/b", said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"content": "p["}, "--content"),
        ({"drop": "p::text"}, "must select elements"),
        ({"drop": "p", "markdown": None}, "--drop needs --markdown"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_made(serve, options, message):
    site = serve({"/": page()})
    with pytest.raises(UsageError, match=message):
        crawl(site.url, **{"markdown": "md", **options})
    assert not site.hits and not list(Path().iterdir())


def test_equal_pages_give_one_file_and_the_summary_says_so(serve):
    front = page("/index.html", "/a?print", "/a", "/edit", "/tagged", "/b", "#top", "/i.png")
    site = serve(
        {
            "/": front,
            "/index.html": front,
            "/a": page(body="A"),
            "/a?print": page(body="<link rel=canonical href=/a>A, for print"),
            "/b": page(body="<link rel=canonical href=/>B"),
            "/edit": page(body=f"{NOINDEX}Edit"),
            "/tagged": reply(page(body="T"), headers={"X-Robots-Tag": "noindex"}),
            "/i.png": image(),
        }
    )
    said = cli(site.url, "--markdown", "md").stderr
    assert set(files()) == {"index.md", "a.md", "b.md"}
    counts = {why: int(n) for n, why in re.findall(r"(\d+) +left out: (\w+ \w+)", said)}
    assert counts == {"marked noindex": 2, "same canonical": 1, "same content": 1, "not text": 1}
    assert "Markdown: 3 files" in said


@pytest.mark.parametrize("is_start_noindex", [True, False])
def test_noindex_can_be_overruled(serve, is_start_noindex):
    site = serve({"/": page("/a", body=NOINDEX * is_start_noindex), "/a": f"{NOINDEX}A"})
    remarks(site, ignore_robots=not is_start_noindex)
    assert set(files()) == {"index.md", "a.md"}


def test_the_index_links_to_each_file(serve):
    about = "<meta name=description content='{}'>"
    front = page("/a b", title="[Home] <b>", body=about.format("The site"))
    remarks(serve({"/": front, "/a%20b": page(title="A", body=about.format("First") + "A")}))
    index = Path("md/llms.txt").read_text()
    assert index.startswith("# \\[Home\\] \\<b>\n\n> The site\n\n## 127.0.0.1")
    assert index.endswith(".md): First\n")
    linked = {Path("md", name) for name in re.findall(r"^- .*\]\((.*)\)", index, re.M)}
    assert linked == set(Path("md").rglob("*.md"))


def pdf(text):
    writer, result = pypdf.PdfWriter(), io.BytesIO()
    sheet = writer.add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(name): NameObject(v) for name, v in font.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    sheet[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    stream = ContentStream(None, writer)
    stream.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
    sheet.replace_contents(stream)
    writer.write(result)
    return file(result.getvalue(), "application/pdf")


def test_text_is_kept_as_it_is_and_pdfs_become_text(serve, monkeypatch):
    text = "# Café\n\n*a*  <b>\n\n\n\tb\n"
    routes = {
        "/t": file(text.encode("latin-1"), "text/plain; charset=latin-1"),
        "/m.md": file(b"_m_\n", "application/octet-stream"),
        "/p": pdf("Hello <script>"),
        "/bad": file(b"%PDF-1.4 oops", "application/pdf"),
    }
    site = serve({"/": page(*routes), **routes})
    assert re.search("1 +left out: PDF that is damaged", remarks(site))
    wanted = {"t.md": text, "m.md.md": "_m_\n", "p.md": "Hello \\<script>\n"}
    assert contents().items() > wanted.items()
    monkeypatch.setattr("tornado_crawl.markdown.file.can_read_pdfs", lambda: False)
    assert re.search(r"2 +left out: PDF, which needs: pip .*\[pdf\]", remarks(site, overwrite=True))


def shop(serve, head=""):
    routes = {f"/{n}": tagged(page(body=head + own_text(n) + "<hr>" + SLOGAN)) for n in range(8)}
    return serve({"/": page(*routes), **routes})


def test_blocks_that_most_pages_repeat_are_dropped(serve):
    site = shop(serve)
    assert re.search("8 +without blocks", remarks(site, keep_bodies=True))
    before = files()
    assert contents()["3.md"].startswith("# Item 3\n\n## About\n\nAll about")
    assert "ships free" not in str(before)

    [edited] = Path("md").rglob("1.md")
    edited.write_text("mine")
    remarks(site, refresh=True)
    assert contents_but("1.md") == {
        n: t.split("\n---\n\n")[1] for n, t in before.items() if n != "1.md"
    }
    assert edited.read_text() == "mine"


def contents_but(name):
    return {n: text.split("\n---\n\n")[1] for n, text in files().items() if n != name}


def test_a_crawl_in_two_parts_gives_the_same_files(serve):
    site = shop(serve)
    remarks(site, max_pages=3)
    assert "ships free" in str(files())
    remarks(site, max_pages=100)
    in_parts = contents()
    remarks(site, overwrite=True)
    assert contents() == in_parts


@pytest.mark.parametrize(
    ("head", "options"), [("<meta name=generator content=mkdocs>", {}), ("", {"content": "body"})]
)
def test_documentation_and_chosen_content_keep_what_they_repeat(serve, head, options):
    remarks(shop(serve, head), **options)
    assert "ships free" in files()["3.md"]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_pages_has_no_bearing(seed):
    chance = random.Random(seed)
    keys = [f"http://{chance.choice('ab')}/{n}" for n in range(40)]
    pages = [
        (
            key,
            Facts(
                canonical=chance.choice([*keys, *[""] * 40]), digest=bytes([chance.randrange(30)])
            ),
        )
        for key in keys
    ]

    def judged():
        edition = Edition(lambda key: b"")
        for key, facts in chance.sample(pages, len(pages)):
            edition.add(key, Notes(markdown=b"text", markdown_facts=facts))
        return list(edition.pages())

    first = judged()
    assert {page.is_left_out for page in first} == {0, 1}
    assert judged() == first
