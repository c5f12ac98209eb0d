"""An order that no sign gives away is sent once, learnt from its answer, and owned up to."""

import threading

import pytest

from tests.crawling.members import COOKIE, as_member, club, is_member, private, rows, titled
from tests.support import cli, in_turn, page, redirect, reply, start_cli, wait_until
from tornado_crawl import crawl

CONTROLS = [(f"/birds/{n}/frob", "Frob") for n in range(1, 9)]
FRONT = rows(*CONTROLS, ("/about", "About"))
FLAGS = ("--header", "Cookie: id=1")


def hangs_up(request):
    request.close_connection = True


def orders(site):
    return sum(hit.path.endswith("frob") for hit in site.log)


def with_controls(serve, answer, routes=None):
    return club(serve, FRONT, {path: private(answer) for path, _ in CONTROLS} | (routes or {}))


ANSWERS = {
    "back": redirect("/"),
    "up to the thing": redirect("/birds", 303),
    "a refresh": '<meta http-equiv=refresh content="0; url=/">',
    "a message": page(title="Done", body='<p class="flash notice">It has been frobbed.</p>'),
    "the list again": page(title="Club", body=FRONT),
    "nothing": reply(status=204),
    "on to a message": redirect("/news"),
    "a preference": reply(page(title="Hm"), headers={"Set-Cookie": "theme=frob; Path=/"}),
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_one_link_is_tried_and_no_other_in_any_later_run(serve, answer):
    news = in_turn(page(title="News", body="<p class=flash>Frobbed.</p>"), page(title="News"))
    site = with_controls(serve, ANSWERS[answer], {"/news": news})
    for options in ({"max_pages": 5}, {}, {"refresh": True}):
        summary = crawl(site.url, state="a.db", **options, **COOKIE).summary
        assert orders(site) == 1
        (warning,) = summary.remarks
        assert f"may have changed something: GET {site.url}birds/1/frob" in warning
    assert summary.exit_status == 0 and "/about" in site.hits
    assert [(shape.links, shape.pattern[-10:]) for shape in summary.refused_shapes] == [
        (8, r"/\d+/frob$")
    ]


def test_check_sends_it_once_too_and_calls_the_others_unverified(serve):
    site = with_controls(serve, redirect("/"))
    done = cli("check", site.url, *FLAGS)
    assert orders(site) == 1
    assert done.stdout.count("not fetched: may change the site: it redirects back") == 8
    assert "may have changed something" in done.stderr


@pytest.mark.parametrize("answer", [reply(status=500), hangs_up])
def test_a_control_that_fails_is_not_retried(serve, answer):
    site = with_controls(serve, answer)
    summary = crawl(site.url, **COOKIE).summary
    assert [n for path, n in site.hits.items() if path.endswith("frob")] == [1, 1]
    assert len(summary.remarks) == 2


def test_a_page_that_fails_is_retried_once_a_sibling_is_a_page(serve):
    site = with_controls(serve, titled, {"/birds/1/frob": in_turn(reply(status=500), titled)})
    summary = crawl(site.url, **COOKIE).summary
    assert (summary.outcomes, summary.remarks) == ({"ok": 10}, [])


def test_a_kill_before_its_answer_does_not_have_it_sent_again(serve):
    is_killed = threading.Event()

    def late(request):
        is_killed.wait(30)
        request.follow(redirect("/"))

    site = with_controls(serve, late)
    with start_cli(site.url, *FLAGS, "-o", "a.jsonl") as process:
        wait_until(lambda: orders(site))
        process.kill()
    is_killed.set()
    said = cli(site.url, *FLAGS, "-o", "a.jsonl").stderr
    assert [n for path, n in site.hits.items() if path.endswith("frob")] == [1, 1]
    assert "birds/1/frob" in said and "birds/2/frob" in said


def test_a_link_that_each_page_has_for_itself_is_one_shape(serve):
    def bird(request):
        is_an_order = request.path.endswith("frob")
        back = redirect(request.path.removesuffix("/frob"))
        request.follow(back if is_an_order else page(f"{request.path}/frob", title=request.path))

    site = club(serve, page("/w/auk", "/w/tern", "/w/skua", "/w/knot"), otherwise=bird)
    crawl(site.url, **COOKIE)
    assert orders(site) == 1


def test_a_lone_order_is_not_repeated_by_a_probe_or_a_refresh(serve):
    done = page(title="Done", body="<div class=alert-success>You are on holiday now.</div>")
    site = club(serve, page("/holiday", "/about"), {"/holiday": private(done)})
    for options in ({}, {"refresh": True}):
        crawl(site.url, state="a.db", **options, **COOKIE)
    assert site.hits["/holiday"] == 1


@pytest.mark.parametrize(
    "first",
    [
        titled,
        reply(status=404),
        redirect("/about"),
        page(title="Bird", body=f"<p class=flash>Rare</p>{' '.join(map(str, range(99)))}"),
    ],
)
def test_pages_behind_one_repeated_text_are_all_fetched(serve, first):
    site = with_controls(serve, titled, {"/birds/1/frob": private(first)})
    summary = crawl(site.url, **COOKIE).summary
    assert set(as_member(site)) >= {path for path, _ in CONTROLS}
    assert (summary.remarks, summary.refused_shapes) == ([], [])


def test_a_redirect_back_that_guests_may_have_too_is_no_order(serve):
    site = serve({"/": FRONT, "/about": titled}, otherwise=redirect("/#bird"))
    assert crawl(site.url, **COOKIE).summary.remarks == []
    assert set(site.hits) >= {path for path, _ in CONTROLS}


def test_a_page_that_is_denied_with_a_message_is_no_order(serve):
    shown = []

    def denied(request):
        shown.append("<p class='flash error'>You may not see that.</p>")
        request.follow(redirect("/"))

    def front(request):
        message = shown.pop() if shown and is_member(request) else ""
        request.follow(private(page(title="Club", body=message + FRONT)))

    site = with_controls(serve, titled, {"/birds/1/frob": private(denied), "/": front})
    summary = crawl(site.url, workers=1, auth="ada:x").summary
    assert (summary.outcomes, summary.remarks) == ({"ok": 9, "redirect": 1}, [])


def test_allow_action_overrules_what_was_learnt(serve):
    site = with_controls(serve, redirect("/"))
    crawl(site.url, state="a.db", **COOKIE)
    crawl(site.url, state="a.db", refresh=True, allow_action=["/frob$"], **COOKIE)
    assert set(as_member(site)) >= {path for path, _ in CONTROLS}
