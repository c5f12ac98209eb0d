"""`--do`: steps with real input, the ways in which they fail, and forms that are posted once."""

import socket
from pathlib import Path

import pytest

from tests.render.support import browser_processes, data, render, script, shell
from tests.render.test_frameworks import APPS, application
from tests.support import cli, in_turn, page, read_csv, read_jsonl, redirect, reply, start_cli
from tornado_crawl import UsageError, crawl

FORM = "<form method=post action=/order><input name=q id=q><button id=go>Go</button></form>"
ORDER = ["fill #q 'two words'", "click #go"]


def echo(request):
    request.answer(f"<h1>{request.body.decode()}</h1><a href=next>Next</a>")


def posts(site):
    return [hit.body for hit in site.log if hit.method == "POST"]


def test_steps_run_in_order_with_trusted_input_and_may_post_a_form(serve):
    note = "onkeyup = onclick = event => seen.value += +event.isTrusted"
    form = (
        "<form method=post action=/find/all><input name=q id=q value=old><input name=seen id=seen "
        "type=hidden><select name=size><option>S<option value=l>Large</select><input type=date "
        "name=day><label><input type=checkbox name=new>New</label><button hidden></button></form>"
    )
    site = serve({"/": shell(note, form), "/find/all": echo, "/find/next": page()})
    steps = ["select select Large", "fill [name=day] 2026-02-01", "click 'label:contains(New)'"]
    records = render(site, do=[*steps, "fill #q 'é b'", "press Enter"])
    sent = "q=%C3%A9+b&seen=111111&size=l&day=2026-02-01&new=on"
    assert (records["/"].fields["h1"], records["/"].rendered) == (sent, "settled")
    assert posts(site) == [sent.encode()]
    assert records["/find/next"].outcome == "ok"  # it is no start page, so it takes no steps


@pytest.mark.long
@pytest.mark.skipif(not (APPS / "build").exists(), reason="run: npm install in tests/render/apps")
def test_vue_sees_what_is_typed_and_a_secret_is_kept_nowhere(serve):
    routes, app = application("notes")
    site = serve(routes | {"/": app, "/api/login": data({"token": "t"})}, data("A note"))
    steps = ["fill input ada", "fill [type=password] env:WORD", "click button", "wait h1"]
    job = (site.url + "#/login", "--depth=0", "--field=h1=h1", *(f"--do={step}" for step in steps))
    cli(*job, "-o", "out.jsonl", "-o", "out.warc", env={"WORD": "lovelace"})
    assert posts(site) == [b'{"user":"ada","password":"lovelace"}']
    assert read_jsonl("out.jsonl")[0]["fields"] == {"h1": "A note"}
    assert not [path for path in Path().iterdir() if b"lovelace" in path.read_bytes()]
    assert "WORD is not set" in cli(*job, status=2).stderr


@pytest.mark.long
@pytest.mark.skipif(not (APPS / "build").exists(), reason="run: npm install in tests/render/apps")
def test_react_sees_what_is_typed_for_each_row_of_a_list(serve):
    routes, app = application("search")
    site = serve(routes | {"/": app}, lambda request: request.follow(data([request.path])))
    Path("terms.csv").write_text('term,kind\nred,a\n"it\'s env:HOME",b\n')
    Path("job.toml").write_text(
        f'urls = ["{site.url}"]\ninput = "terms.csv"\neach = "li"\nfield = {{ hit = "::text" }}\n'
        'do = ["fill #q {term}", "select #kind {kind}", "click \'[data-kind={kind}]\'"]\n'
    )
    cli("--job", "job.toml", "--items-only", "-o", "out.csv")
    hits = sorted(row["hit"] for row in read_csv("out.csv"))
    assert hits == ["/api/a?q=red", "/api/b?q=it%27s+env%3AHOME"]


@pytest.mark.long
@pytest.mark.parametrize("at_first", ["", "<li>Bestseller</li>"])
def test_a_search_that_is_refused_is_not_one_without_hits(serve, at_first):
    find = "q.onchange = () => get('/' + q.value).then(hits => list.innerHTML = hits.join(''))"
    search = shell(find, f"<h1>Find</h1><input id=q><ul id=list>{at_first}</ul>")
    site = serve({"/": search, "/auk": reply(status=403), "/dodo": data([])})
    Path("terms.csv").write_text("term\nauk\ndodo\n")
    job = (site.url, "-i", "terms.csv", "--do=fill #q {term}", "--do=press Enter", "--each=li")
    job += ("--field=term=input:term", "--field=hit=::text", "--items-only", "-o", "out.csv")
    done = cli(*job, "--retries=0", status=3)
    assert f"its steps could not load {site.url}auk (HTTP 403)" in done.stderr
    site.routes["/auk"] = data(["<li>Great auk</li>"])
    cli(*job)
    assert {row["term"]: row["hit"] for row in read_csv("out.csv")} == {
        "auk": "Great auk",
        "dodo": "",
    }


@pytest.mark.long
def test_a_failed_request_is_no_shortfall_if_the_steps_have_brought_values(serve):
    act = "go.onclick = () => { show('<h1>Shown</h1>'); fetch('/count') }"
    site = serve({"/": shell(act, "<b id=go>Go</b>"), "/count": reply(status=403)})
    record = render(site, "/", do="click #go", retries=0)["/"]
    assert (record.fields, record.breaks_listing) == ({"h1": "Shown"}, False)


@pytest.mark.long
@pytest.mark.parametrize("place", ["shadow", "frame", "another site's frame", "covered"])
def test_a_step_waits_for_its_element_wherever_that_is(serve, place):
    controls = (
        '<input id=q><button id=go onclick="this.nextSibling.append(`${this.previousSibling.value} '
        '${event.isTrusted}`)">Go</button><h1></h1>'
    )
    inner = {"/inner": f"<p style='height: 900px'></p>{controls}"}
    other = serve(inner, address="127.0.0.2")
    add = {
        "shadow": f"app.attachShadow({{mode: 'closed'}}).innerHTML = {controls!r}",
        "frame": "show('<iframe src=/inner style=\"margin: 990px 70px; border: 30px solid\">')",
        "another site's frame": f"show('<iframe src={other.url}inner style=margin:990px>')",
        "covered": f"show({controls!r} + '<a href=/no style=\"position: fixed; inset: 0\"></a>')",
    }[place]
    site = serve({"/": shell(f"setTimeout(() => {add}, 9000)"), **inner})
    record = render(site, "/", do=["fill #q hi", "click #go"], allow_private=True)["/"]
    assert record.fields == {"h1": f"hi {str(place != 'covered').lower()}"}
    assert "/no" not in site.hits


@pytest.mark.long
def test_a_secret_is_typed_into_no_other_site(serve, monkeypatch):
    monkeypatch.setenv("WORD", "lovelace")
    other = serve({"/": "<input id=q oninput=fetch(value)>"}, address="127.0.0.2")
    site = serve({"/": f"<iframe src={other.url}></iframe>", "/away": redirect(other.url)})
    for path in ("/", "/away"):
        options = {"do": "fill #q env:WORD", "allow_private": True, "timeout": 2}
        *_, record = crawl(site.origin + path, depth=0, **options)
        assert "the secret would go to another site" in record.error
    assert set(other.hits) == {"/"}


@pytest.mark.long
def test_a_script_is_awaited_and_an_edit_to_it_makes_another_job(serve):
    site = serve({"/": shell(""), "/name": data("Ada")})
    Path("step.js").write_text("const name = await get('/name'); show(`<h1>${name}</h1>`)")
    job = (site.url, "--do", "js step.js", "--field", "h1=h1", "-o", "out.jsonl")
    cli(*job)
    assert read_jsonl("out.jsonl")[0]["fields"] == {"h1": "Ada"}
    Path("step.js").write_text("(async () => missing())()")
    assert "differs in --do" in cli(*job, status=2).stderr
    assert "missing is not defined" in cli(*job, "--overwrite", status=1).stderr


@pytest.mark.long
def test_a_step_that_cannot_be_done_fails_its_record_and_the_run(serve):
    routes = {
        "/good": FORM,
        "/none": page(body="Closed"),
        "/off": FORM.replace("id=go", "id=go disabled"),
    }
    site = serve(routes | {"/bad": FORM.replace("/order", "/gone"), "/order": echo})
    starts = [site.origin + path for path in (*routes, "/bad")]
    job = (*starts, "--depth=0", *(f"--do={step}" for step in ORDER), "-o", "out.jsonl")
    assert "cannot do step" in cli(*job, status=3).stderr.splitlines()[-3]
    assert {path: r["error"] for path, r in site.by_path(read_jsonl("out.jsonl")).items()} == {
        "/good": None,
        "/none": "cannot do step 1 (fill #q): nothing matches",
        "/off": "cannot do step 2 (click #go): it is disabled",
        "/bad": f"cannot do step 2 (click #go): it leads to {site.url}gone (HTTP 404)",
    }
    site.routes["/none"] = site.routes["/off"] = FORM
    cli(*job, status=3)
    cli(*job, "--retry-failed", status=3)
    assert (site.hits["/order"], site.hits["/gone"]) == (3, 1)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("clik a", "Did you mean 'click'"),
        ("fill #q", "expected 'fill SELECTOR TEXT'"),
        ("click nav a", "Put quotes"),
        ("click 'a", "no closing quotation"),
        ("click a[", "not a valid selector"),
        ("click a::text", "must select elements"),
        ("press Entr", "Did you mean 'Enter'"),
        ("js gone.js", "cannot read gone.js"),
    ],
)
def test_a_mistyped_step_is_refused_before_any_request(serve, step, said):
    site = serve()
    with pytest.raises(UsageError, match=said):
        crawl(site.url, do=step)
    assert site.log == []


def test_a_step_cannot_be_done_in_data(serve):
    (record,) = crawl(serve({"/": data([1])}).url, do="click a")
    assert record.error == "cannot do step 1: it is no page for a browser"


def hang_up(request):
    request.close_connection = True
    request.connection.shutdown(socket.SHUT_RDWR)


def kill_the_browser(request):
    for process in browser_processes():
        process.kill()


@pytest.mark.long
@pytest.mark.parametrize("mishap", [hang_up, reply(status=503), kill_the_browser])
@pytest.mark.parametrize("how", [{"do": ORDER}, {"click": "#go"}], ids=["do", "click"])
def test_an_order_that_fails_is_not_sent_again(serve, mishap, how):
    site = serve({"/": FORM, "/order": in_turn(mishap, echo)})
    record = render(site, "/", **how)["/"]
    assert len(posts(site)) == 1
    assert record.outcome == "failed" or record.breaks_listing


@pytest.mark.long
def test_an_order_is_not_sent_again_after_a_kill(serve):
    site = serve({"/": FORM, "/order": in_turn(lambda request: crawler.kill(), echo)})
    job = (site.url, "--depth=0", *(f"--do={step}" for step in ORDER), "-o", "out.jsonl")
    with start_cli(*job) as crawler:
        crawler.communicate()
    assert "may have been posted before" in cli(*job, status=1).stderr
    assert len(posts(site)) == 1
    cli(*job, "--refresh")
    assert (len(posts(site)), read_jsonl("out.jsonl")[0]["outcome"]) == (2, "ok")


@pytest.mark.long
def test_an_order_is_sent_once_though_its_page_is_in_doubt(serve):
    send = "go.onclick = () => get('/order', {method: 'POST'}).then(n => show(`<h1>${n}</h1>`))"
    routes = {"/": shell(send, "<b id=go>Go</b><script src=/extra.js></script>")}
    routes["/extra.js"] = in_turn(reply("<title>Just a moment...</title>", 403), script(""))
    site = serve(routes | {"/order": in_turn(*map(data, range(1, 9)))})
    job = (site.url, "--do", "click #go", "--field", "h1=h1", "-o", "out.jsonl", "--refresh")
    for run in (1, 2):  # a refresh builds a changed page twice, to tell noise from news
        cli(*job)
        assert read_jsonl("out.jsonl")[0]["fields"] == {"h1": str(run)}
        assert len(posts(site)) == run
