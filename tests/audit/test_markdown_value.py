"""Markdown as a value: on a page, on a record and on stdout, always as the folder has it."""

import re
from pathlib import Path

import pytest

from tests.audit.markdown_helpers import contents, files, markdown
from tests.support import cli, page, read_jsonl, reply
from tornado_crawl import crawl

ROUTES = {
    "/": page("/a", "/a#top", "/notes.txt", "/x.png", "mailto:a@b.c", body="<h1>Home</h1>"),
    "/a": page(title="A", body="<nav>Menu</nav><main><h1>A</h1><p>One <b>two</b></p></main>"),
    "/notes.txt": reply("plain", headers={"Content-Type": "text/plain"}),
    "/x.png": reply(b"\x89PNG", headers={"Content-Type": "image/png"}),
}


@pytest.mark.parametrize("choice", [{}, {"drop": "h1", "no_markdown_links": True}])
def test_pages_and_records_have_what_the_folder_has(serve, choice):
    def handle(page):
        return {"markdown": page.markdown, "links": page.links, "h1": page.css("h1").get()}

    site = serve(ROUTES)
    crawl(site.url, markdown="md", **choice)
    records = site.by_path(crawl(site.url, markdown=True, links=True, **choice))
    handled = site.by_path(crawl(site.url, handler=handle, **choice))
    for path, name in {"/": "index.md", "/a": "a.md", "/notes.txt": "notes.txt.md"}.items():
        assert records[path].markdown + "\n" == contents()[name]
        assert handled[path].fields["markdown"] == records[path].markdown
        assert handled[path].fields["links"] == records[path].links
    assert handled["/a"].fields["h1"] == "A"
    assert records["/x.png"].markdown is handled["/x.png"].fields["markdown"] is None


def test_stdout_has_each_pages_file_and_a_file_of_records_has_none(serve):
    site = serve(ROUTES)
    alone = cli(site.url + "a", "--depth=0", "--format=markdown", "--markdown=md")
    assert re.sub("time: .+", "", alone.stdout) == re.sub("time: .+", "", files()["a.md"])
    whole = cli(site.url, "--format=markdown", "-o", "out.jsonl")
    assert whole.stdout.count("---\nurl: ") == 3
    assert "no text, and were not printed: 1" in whole.stderr
    assert not any("markdown" in record for record in read_jsonl("out.jsonl"))


def test_a_state_without_markdown_cannot_go_on_to_print_it(serve):
    site = serve(ROUTES)
    cli(site.url, "--max-pages=1", "--state=s")
    assert "--markdown" in cli(site.url, "--format=markdown", "--state=s", status=2).stderr


def test_a_dash_is_no_folder(serve):
    assert "--format markdown" in cli(serve(ROUTES).url, "--markdown", "-", status=2).stderr
    assert not list(Path().iterdir())


def test_the_index_of_two_sites_names_both(serve):
    about = "<meta name=description content='All on {0}'>{0}"
    sites = [serve({"/": page(title=name, body=about.format(name))}) for name in ("Ants", "Bees")]
    crawl([site.url for site in sites], markdown="md")
    title, *lines = Path("md/llms.txt").read_text().splitlines()
    assert title in ("# Ants, Bees", "# Bees, Ants")
    assert sorted(line.partition("): ")[2] for line in lines if line[:1] in ("-", ">")) == [
        "All on Ants",
        "All on Bees",
    ]


STREAMED = (
    '<main><h1>Shop</h1><!--$?--><template id="B:0"></template><!--$--><p>Loading</p><!--/$-->'
    "<p>Loading</p><!--/$--><p>End</p></main>"
    '<div hidden id="S:0"><p>Tea</p><table><tr><th>Price</th></tr><template id="P:a"></template>'
    '</table></div><table hidden><tbody id="S:a"><tr><td>3</td></tr></tbody></table>'
)


def test_a_streamed_part_takes_its_placeholders_place(serve):
    assert markdown(STREAMED) == "# Shop\n\nTea\n\n| Price |\n| --- |\n| 3 |\n\nEnd"
    (record,) = crawl(serve({"/": STREAMED}).url, field={"p": "main p", "td": "main td"})
    assert record.fields == {"p": "Tea", "td": "3"}


def test_a_placeholder_stays_if_its_part_never_came_or_holds_it():
    gap = '<!--$?--><template id="B:0"></template>Loading<!--/$-->'
    assert markdown(f"<p>A</p>{gap}") == "A\n\nLoading"
    assert markdown(f'<div id="S:0">{gap}</div>') == "Loading"


def test_sphinxs_source_pages_lose_their_links_to_the_manual():
    code = '<a class="viewcode-back" href="/api">[docs]</a>class A: pass'
    assert (
        markdown(f"<pre><div class=viewcode-block>{code}</div></pre>") == "```\nclass A: pass\n```"
    )
