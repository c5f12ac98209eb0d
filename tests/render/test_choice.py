"""Which pages `--render` renders."""

from pathlib import Path

import pytest

from tests.render.support import PROSE, data, render, script, shell
from tests.support import cli, page, read_jsonl

MENU = "document.body.insertAdjacentHTML('beforeend', '<button>Copy</button><nav>Hide menu</nav>');"
PRICE = "if (window.price) fetch('/price').then(r => r.json()).then(text => price.innerHTML = text)"


def rich(body="", *links):
    return page(*links, body=f"<main>{PROSE}{body}</main><script src=/site.js></script>")


def shop(serve, routes):
    return serve({"/site.js": script(MENU + PRICE), "/price": data("<b>9.50</b>"), **routes})


def rendered(records):
    return {path for path, record in records.items() if record.rendered}


def test_only_the_kinds_that_need_it_are_rendered(serve):
    pages = {f"/docs/{n}": rich(f"<h1>{n}</h1>") for n in range(30)}
    scripted = {f"/item/{n}": rich("<p id=price></p>") for n in range(5)}
    scripted["/app"] = shell("show('<h1>App</h1>')")
    site = shop(serve, {"/": page(*pages, *scripted), **pages, **scripted})
    records = render(site, render=True, field={})
    assert len(records) == 37
    assert rendered(records) == set(scripted)


def late_discovery(serve):
    """The early pages have a price of sorts, and only a later one shows that scripts set it."""
    routes = {"/p/0": rich("<b>1.00</b>", "/p/1")}
    routes["/p/1"] = rich("<p id=price><b>0.00</b></p>", "/p/2")
    routes["/p/2"] = rich("<p id=price></p>")
    return shop(serve, routes)


def test_a_kind_that_turns_out_to_need_it_is_done_again(serve):
    site = late_discovery(serve)
    done = cli(site.url + "p/0", "--render", "--markdown", "text", "-o", "out.jsonl")
    assert [record["rendered"] for record in read_jsonl("out.jsonl")] == ["settled"] * 3
    assert "9.50" in next(Path("text").rglob("1.md")).read_text()
    assert "3 ok" in done.stderr


@pytest.mark.long
def test_no_sample_vouches_for_a_value(serve):
    """Nothing in the markup shows which pages the script changes."""
    pages = {f"/p/{n}": rich(f"<p{' id=price' * (n % 10 == 5)}><b>1.00</b></p>") for n in range(20)}
    site = shop(serve, {"/": page(*pages), **pages})
    records = render(site, render=True, field={"price": "b"})
    assert [p for p, r in sorted(records.items()) if r.fields["price"] == "9.50"] == [
        "/p/15",
        "/p/5",
    ]
    assert rendered(records) == set(pages)


def test_a_check_knows_the_anchors_that_a_script_makes(serve):
    name_them = "<h2>Usage</h2><script>document.querySelector('h2').id = 'usage'</script>"
    site = shop(serve, {"/": page("/a#usage", "/a#gone"), "/a": rich(name_them)})
    findings = cli("check", site.url, "--render", status=1).stdout
    assert "#gone" in findings
    assert "#usage" not in findings


def test_a_site_without_scripts_starts_no_browser(serve):
    site = serve({"/": page("/a"), "/a": page()})
    assert not rendered(render(site, render=True, browser="false"))


def test_without_a_flag_the_summary_names_render(serve):
    site = shop(serve, {"/": rich("", "/a", "/b"), "/a": shell(""), "/b": shell("")})
    said = cli(site.url).stderr
    assert "2 pages look script-built" in said
    assert "--render" in said
    assert "--render" not in cli(site.url, "--depth", "0").stderr
