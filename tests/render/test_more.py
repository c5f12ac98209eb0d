"""--wait-for, --scroll, --click, and pages that lead elsewhere."""

import time

import pytest

from tests.render.support import PROSE, data, render, shell
from tests.support import cli, in_turn, redirect
from tornado_crawl.model import limits

ROWS = {"rows[]": "li"}
MORE = (
    "let n = 0; const more = () => get('/rows').then(() => { if (n < LAST) "
    "app.insertAdjacentHTML('beforeend', `<li style='height: 2000px'>${++n}</li>`) }); more();"
)


def listing(code, last=4):
    return shell(MORE.replace("LAST", str(last)) + code, PROSE) + "<p id=end><button>More</button>"


def test_scrolling_loads_more_up_to_the_limit(serve, monkeypatch):
    monkeypatch.setattr(limits, "ROUNDS_FOR_ROWS", 6)
    watch = "new IntersectionObserver(seen => seen[0].isIntersecting && n && more()).observe(end)"
    routes = {
        "/event": listing("onscroll = () => scrollY + 900 > document.body.scrollHeight && more()"),
        "/observer": listing(f"onload = () => {watch}"),
        "/endless": listing(f"onload = () => {watch}", last=999),
    }
    records = render(serve(routes, data(1)), *routes, scroll=True, field=ROWS)
    for path in ("/event", "/observer"):
        assert (records[path].fields["rows"], records[path].rendered) == ([*"1234"], "settled")
    assert (records["/endless"].rendered, records["/endless"].breaks_listing) == ("limit", True)


@pytest.mark.long
def test_only_a_job_that_reads_values_is_cut_short_by_the_limit_or_the_deadline(serve):
    routes = {
        "/": listing("onclick = more", last=60),
        "/slow": listing("onclick = () => get('/s')"),
    }
    site = serve(routes | {"/s": lambda request: time.sleep(5)}, data(1))
    assert "more after 50 rounds" in cli(site.url, "--click=button").stderr
    assert len(render(site, "/", click="button", field=ROWS)["/"].fields["rows"]) == 60
    job = (site.url + "slow", "--click=button", "--field=rows[]=li", "--timeout=2")
    assert "a listing breaks off" in cli(*job, status=3).stderr


def test_nothing_is_clicked_unless_asked(serve):
    site = serve({"/": listing("onclick = more")}, data(1))
    assert render(site, "/", field=ROWS)["/"].fields == {"rows": ["1"]}
    assert render(site, "/", click="button", field=ROWS)["/"].fields == {"rows": [*"1234"]}


def test_wait_for_outlasts_a_long_job_but_not_the_deadline(serve):
    ask = "(function f() { get('/job').then(j => j ? show('<h1>Done</h1>') : setTimeout(f)) })()"
    job = in_turn(*[data(False)] * 8, data(True))
    site = serve({"/": shell(ask, PROSE), "/job": job, "/never": shell("", PROSE)})
    assert render(site, "/", wait_for="h1")["/"].fields == {"h1": "Done"}
    never = render(site, "/never", wait_for="h1", timeout=1.5)["/never"]
    assert (never.outcome, never.rendered) == ("ok", "deadline")


def test_a_request_that_waits_for_news_is_given_up_on(serve):
    poll = "(function f() { get('/news').then(text => { show(text); f() }) })()"
    news = in_turn(data("<h1>Done</h1>"), lambda request: time.sleep(30))
    record = render(serve({"/": shell(poll), "/news": news}), "/")["/"]
    assert (record.fields, record.rendered) == ({"h1": "Done"}, "unanswered")


def test_a_script_that_leaves_at_once_is_a_redirect(serve):
    challenge = "document.cookie = 'theme=1'; location.reload()"

    def guarded(request):
        request.follow(shell("show('<h1>In</h1>')" if request.headers["Cookie"] else challenge))

    site = serve({"/": shell("location = '/old#/a'"), "/old": redirect("/new"), "/new": guarded})
    records = render(site)
    assert (records["/"].status, records["/"].redirect_to) == (200, f"{site.url}old#/a")
    assert records["/new#/a"].fields == {"h1": "In"}
