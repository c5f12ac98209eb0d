import itertools

import pytest

from tests.support import page, redirect
from tornado_crawl import crawl

FORM = page(body="<form method=post><input name=u><input name=p type=password></form>")


@pytest.mark.parametrize("looping", ["GET", "POST"])
def test_a_loop_during_a_new_login_is_waited_out(serve, monkeypatch, looping):
    monkeypatch.setattr("tornado_crawl.download.pacer.back_off", lambda *_: 0.01)
    served, loops_left = itertools.count(), iter(range(2))
    session = ["s=0"]

    def login(request):
        if session == ["s=1"] and request.command == looping and next(loops_left, None) is not None:
            request.follow(redirect("/loop"))
        elif request.command == "POST":
            request.follow(redirect("/", headers={"Set-Cookie": session[0]}))
        else:
            request.answer(FORM)

    def members_only(request):
        if request.headers["Cookie"] != session[0]:
            return request.follow(redirect("/login"))
        if next(served) == 15:
            session[0] = "s=1"
        request.answer(page(*(f"/{n}" for n in range(30)), title=request.path))

    site = serve({"/login": login, "/loop": redirect("/loop")}, members_only)
    records = crawl(site.url, login=site.url + "login", form={"u": "a", "p": "b"}, per_host=4)
    assert {record.title for record in records} == {"/", *(f"/{n}" for n in range(30))}
    assert site.hits["/loop"] >= 2
