"""A list of things has names in it, whatever they say. A menu or a column of controls has none."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.crawling.members import COOKIE, as_member, club, rows, titled
from tests.support import page
from tornado_crawl import crawl
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Html
from tornado_crawl.readonly.actions import A_NAME
from tornado_crawl.readonly.markup import all_signs
from tornado_crawl.urls import LinkResolver, normalise

SHA = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
TICKETS = ("Crash on start", "Delete old runners", "Typo", "Log out after an hour", "Dark theme")
FILES = ("admin", "main.c", "update.php", "uninstall", "logout.py")
GUIDES = ("Nest boxes", "Refund", "Winter feeding", "Ringing", "Seed mixes")


@pytest.mark.parametrize(
    "links",
    [
        [(f"/issue{n}", title) for n, title in enumerate((*TICKETS, "Clear"))],
        [(f"/browser/src/{name}", name) for name in FILES],
        [(f"/browser/bin/{name}?rev={SHA}", name) for name in FILES],
        [(f"/finfo?name={name}&m={n}{SHA}", name) for n, name in enumerate(FILES)],
        [(f"/file?name=src/{name}", name) for name in FILES],
        [(f"/services/{name.lower().replace(' ', '-')}/", name) for name in GUIDES],
        [(f"/w/{name}", name) for name in ("Puffin", "Logout", "Reset", "Tern")],
        [(f"/info/{SHA}", SHA[:10]), (f"/annotate?f=a&c={SHA}", "blame")],
    ],
)
def test_every_thing_in_a_members_list_is_fetched(serve, links):
    site = club(serve, rows(*links))
    records = site.by_path(crawl(site.url, **COOKIE))
    assert set(records) == {"/", *(path for path, _ in links)}
    assert not any(record.as_guest for record in records.values())


def menu(prefix, *names):
    return [(f"{prefix}/{name.lower()}", name) for name in names]


@pytest.mark.parametrize(
    ("order", "links"),
    [
        ("publish", menu("/posts/7", "likers", "stats", "publish", "sharers", "fans", "drafts")),
        ("clear", menu("/cart", "checkout", "coupons", "clear", "shipping", "gifts", "terms")),
        ("rebuild", menu("/dashboard", "Orders", "Reports", "Users", "Rebuild", "Settings", "Log")),
        ("logout", menu("/u/bob", "friends", "saves", "logout", "karma", "trophies")),
        ("approve", [(f"/{name}/approve", name) for name in ("tern", "auk", "puffin", "skua")]),
        ("/m/", [(f"/m/{n}", f"Delete {name}") for n, name in enumerate(GUIDES)]),
        ("/m/3", [("/m/1", "Profile"), ("/m/2", "Orders"), ("/m/3", "Delete account")]),
        ("token", [(f"/m/{n}?token={SHA}", name) for n, name in enumerate(GUIDES)]),
    ],
)
def test_a_menu_or_a_verb_that_stays_is_no_list_of_names(serve, order, links):
    site = club(serve, rows(*links))
    crawl(site.url, **COOKIE)
    assert not [path for path in as_member(site) if order in path]


def test_a_servers_own_scripts_are_not_taken_for_files(serve):
    listing = page(title="Index of /", body=rows(*((f"/app/{name}", name) for name in FILES)))
    site = serve({"/": listing}, otherwise=titled)
    crawl(site.url, **COOKIE)
    assert "/app/update.php" not in as_member(site)


def test_a_control_is_not_excused_by_looking_like_a_wiki_page(serve):
    front = '<a class="icon icon-del" href="/projects/x/wiki/destroy">Delete</a>'
    site = club(serve, front + '<a href="/projects/x/wiki/Delete">Delete</a>')
    crawl(site.url, **COOKIE)
    assert set(as_member(site)) == {"/", "/projects/x/wiki/Delete"}


def test_a_pages_own_switch_is_left_to_guests(serve):
    site = club(serve, '<p class=view-switch><a href="/?v=a">Tiles</a></p><a href="/?page=2">2</a>')
    crawl(site.url, **COOKIE)
    assert set(as_member(site)) == {"/", "/?page=2"}


def test_a_guest_too_gets_the_files_and_versions_that_are_named_like_orders(serve):
    files = [(f"/browser/bin/{name}?rev={SHA}", name) for name in FILES]
    versions = rows(("/wiki/Uninstall/1", "1"), ("/wiki/Uninstall/1/delete", "Go"))
    routes = {"/": rows(*files, ("/wiki/Uninstall", "Uninstall"))}
    routes["/wiki/Uninstall"] = page(title="Uninstall - Wiki", body=versions)
    site = serve(routes, otherwise=titled)
    crawl(site.url)
    assert set(site.hits) == {*routes, *(path for path, _ in files), "/wiki/Uninstall/1"}


WORDS = st.sampled_from(["", "7", "delete", "a.php", "a+b", "%2F", "admin", "cart", "ö", SHA])
PATHS = st.lists(st.tuples(st.sampled_from(["/", "/", "?x=", "&y=", "?", "&", ";"]), WORDS))
LINKS = st.tuples(PATHS.map(lambda parts: "/" + "".join(a + b for a, b in parts)[1:]), WORDS)


@given(LINKS, st.lists(LINKS, max_size=8))
def test_any_page_can_be_judged_and_no_list_excuses_a_named_token(own, links):
    url, token = normalise(f"https://example.org{own[0]}"), "?_wpnonce=36ae5b863c"
    body = page(
        title=own[1], body=rows(*links, *((f"/t/{text}{token}", text) for _, text in links))
    )
    html = Html(url, Response(body=body.encode(), content_type="text/html; charset=utf-8"))
    signs, controls = all_signs(url, html, LinkResolver())
    assert not [link for link, sign in signs.items() if token in link and sign == A_NAME]
    assert all("*" in shape for shape in controls.values())
