"""After a lost login, a held answer is kept only on proof that it came before the loss."""

import pytest

from tornado_crawl.model.messages import Task
from tornado_crawl.verify.login.markers import SERVED, LoginMarker, View

REFUSED = View("HTTP 403")


def view(*pieces):
    return View(SERVED, frozenset(map(str.encode, ("menu", *pieces))), "Log out" in pieces)


def contrast(members, guests):
    return LoginMarker(Task("http://example.org/"), [members] * 2, [guests] * 2)


@pytest.mark.parametrize("sign", ["Log out", "Hello Ada"])
@pytest.mark.parametrize("first_guest", [view("Terns", "took 52 ms"), REFUSED])
@pytest.mark.parametrize("chance", ["took 45 ms", "Buy a boat"])
def test_what_members_once_saw_by_chance_proves_nothing(sign, first_guest, chance):
    learnt = contrast(view("Terns", sign, chance), first_guest)
    assert not learnt.tells_apart(view("Gulls", chance), view("Gulls", "took 60 ms"))


@pytest.mark.parametrize("sign", ["Log out", "Hello Ada"])
def test_a_members_sign_is_proof_whatever_the_clock_says(sign):
    learnt = contrast(view("Terns", sign, "took 45 ms"), view("Terns", "took 52 ms"))
    assert learnt.tells_apart(view("Gulls", sign, "took 7 ms"), view("Gulls", "took 60 ms"))


def test_a_page_that_guests_are_refused_is_proof():
    assert contrast(view("Terns"), REFUSED).tells_apart(view("Gulls"), REFUSED)
