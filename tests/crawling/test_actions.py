"""A crawl only reads: the signs of a link that changes a site, and that none is asked for."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.crawling.members import COOKIE, as_member, private
from tests.support import cli, page, redirect, reply
from tornado_crawl import crawl, urls
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Html
from tornado_crawl.readonly import actions
from tornado_crawl.readonly.markup import all_signs, strong_signs

SITE = "https://example.org"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
BASE64 = "kT9xQ2vLm8ZpR4wNc7YbH3dJ"

STRONG = f"""
    /wp-admin/post.php?post=7&action=trash&_wpnonce=36ae5b863c /x?i=7&csrf_token={BASE64}
    /course/mod.php?sesskey=AbCdEf1234&hide=7 /doku.php?id=a&do=revert&sectok={HEX}
    /posts/7/delete /Movies/Delete/5 /index.php?action=delete&id=7 /list?remove=7
    /?add-to-cart=7 /beitrag/7/loeschen /index/destroy/id/7.html
    /sql.php?db=a&sql_query=DROP+TABLE+t /?sql=update+t+set+a%3D1
""".split()
WEAK = f"""
    /logout /?do=sign_out /index.php?title=Special:UserLogout /abmelden /logout.html
    /delete.php?id=7 /user_del.php?u=7 /deleteUser.do?name=ada /delpost.php?p=7 /post-new.php
    /account/delete /account/delete.html /cart/clear /cart/add/5 /clear-cache /empty-trash
    /notifications/mark-all-read /items/7/toggle /posts/7/archive /like/7 /delete-widget/7
    /projects/7/delete-widget /wiki/Tern/delete /docs/7/delete /blog/7/publish /del/7
    /users/ada/ban /beitrag/7/l%C3%B6schen /%E5%89%8A%E9%99%A4/7 /files/delete/report.pdf
    /?r=post/delete&id=7 /?task=articles.unpublish&cid=7 /?mode=approve&p=7 /?page=delete&id=7
    /?action=edit&id=7 /?action=deletecomment&c=7 /?aktion=wegwerfen&nr=7 /?op=frobnicate
    /vote?id=7&how=up&auth={HEX} /x/7?k={HEX} /x?i=7&t={BASE64} /x?id=7&{HEX}=1
    /ucp.php?i=7&hash=1a2b3c4d /x/7?token=abc123xyz /order.php?id=7&status=cancel
    /docs/groceries/delete /tasks/complete/7 /items/archive/7 /user/7/make-admin /delete-7.html
    /x?id=7&mode=lock /x?id=7&set_status=closed /x?id=7&zq=3f9a1c7e /eintrag-loeschen/7
    /posts/7/pin?user=3 /rm.php?file=report.pdf /item/550e8400-e29b-41d4-a716-446655440000/approve
    /?q=node/12/delete /cron.php /cron/{BASE64} /togglecompletion.php?id=7 /loginas.php?user=5
    /p/project_members/leave /goform/SysToolRestoreSet /session/end /relay?state=off
    /item/4;delete /posts/7/edit /lang/de /currency/EUR /addresses/6/default_for_shipping/
""".split()
ORDINARY = f"""
    / /sql-delete.html /docs/15/sql-delete.html /docs/sql/delete /manual/delete.html /delete.html
    /docs/3.11/commands/reset /wiki/Delete /index.php/Delete /index.php?title=Delete
    /doku.php?id=delete /tag/remove /search?q=delete /blog/how-to-remove-stains /remove-stains
    /articles/12/remove-stains /2019/05/delete-facebook /questions/123/delete-a-file-in-python
    /places/costa-del-sol /hotels/7/del-mar /archive/2019 /watch?v=dQw4w9WgXcQ /block/840000
    /products/new /admin/auth/group/1/change/ /img/16/delete.png /news/address
    /item?id={HEX} /view?d={HEX} /commit/{HEX} /?p=repo.git&a=commit&h={HEX}
    /x?thing=550e8400-e29b-41d4-a716-446655440000&lang=en /?annonce=1234567
    /list?pageToken={BASE64}&size=20 /list?sort=new&cursor={BASE64} /list?n=20&next_token={HEX}
    /list?start=20&after={BASE64} /report.pdf?token={HEX} /download/7?token={HEX}
    /f/7?Expires=1893456000&Signature={BASE64}&Key-Pair-Id=K2JCJMDEHXQW5F /a.css?ver={HEX}
    /?id=7&cHash={HEX} /?p=7&PHPSESSID={HEX} /?p=7&utm_id={BASE64} /?p=7&day=2024-05-01T10:00:00Z
    /?action=view&id=7 /?action=history /?do=products /?action=showthread&t=7 /?status=trash
    /?p=7&brand=Canon-EOS-5D-Mark-IV /docs/api/logout /list?returnto=Delete /?genre=action
    /help?cmd=delete /how-to-remove-stains.php /whats-new.aspx /manual/en/function.unlink.php
    /people/mark /products?color=clear /shop/clear-glass/7 /items?page=2&token={BASE64}
    /issues?set_filter=1&tracker_id=1 /mod/assign/view.php?id=4 /subscribers.php?id=7 /?q=node/12
    /assignments.php?id=7 /db?sql=select+1 /?q=drop+table+t
    /item/4;jsessionid=delete /docs/api/resetPassword /watch/{BASE64}
""".split()


@pytest.mark.parametrize("path", STRONG)
def test_a_strong_sign_counts_on_any_crawl(path):
    assert actions.strong_sign(SITE + path)
    assert actions.address_sign(SITE + path)


@pytest.mark.parametrize("path", WEAK)
def test_a_weak_sign_counts_with_credentials(path):
    assert actions.address_sign(SITE + path)


@pytest.mark.parametrize("path", ORDINARY)
def test_an_ordinary_address_has_no_sign(path):
    assert actions.address_sign(SITE + path) is None
    assert actions.strong_sign(SITE + path) is None


@pytest.mark.parametrize(
    ("path", "is_inside"),
    [
        *((path, True) for path in ("/admin", "/blog/wp-admin/a.php", "/admin.php", "/?do=admin")),
        *(
            (path, False)
            for path in ("/author/admin/", "/docs/admin/a", "/admin.html", "/?u=admin")
        ),
    ],
)
def test_administration_areas(path, is_inside):
    assert bool(actions.administration_area(SITE + path)) == is_inside


def signs(markup, strong=False):
    html = Html(SITE + "/", Response(body=markup.encode(), content_type="text/html;charset=utf-8"))
    if strong:
        found = strong_signs(SITE + "/", html, urls.LinkResolver(), [])
    else:
        found, _ = all_signs(SITE + "/", html, urls.LinkResolver())
    return {url.removeprefix(SITE): s for url, s in found.items() if s and s != actions.A_NAME}


@pytest.mark.parametrize(
    "attribute",
    [
        *("data-method=delete", "data-turbo-method=POST", "hx-delete=/x/7", "data-confirm=Sure?"),
        "onclick=\"return confirm('Oikeasti?')\"",
    ],
)
def test_a_method_or_a_prompt_is_a_strong_sign(attribute):
    markup = f"<a href=/x/7 {attribute}>Go</a> <a href=/x/8 data-method=get onclick=count()>Go</a>"
    assert list(signs(markup, strong=True)) == list(signs(markup)) == ["/x/7"]


@pytest.mark.parametrize(
    "inside",
    [
        *(">Delete", ">Move to Trash", ">Mark as read", ">Remove “Arctic tern”", ">Delete widget"),
        *(">Beitrag löschen", ">Supprimer", ">Удалить запись", ">削除する", ">删除文章", ">삭제"),
        *(">Mark as shipped", ">Build now", ">End session"),
        *(">Approve request", ">In den Papierkorb", ">[x]", " onclick=deleteItem(7)>Go"),
        *(">Log out (ada)", ">Se déconnecter", ">Like", ">🗑️", " title='Delete this post'>Go"),
        *("><i class='fa fa-trash-alt'></i>", "><img src=/i/delete_16.png>", "><img alt=Usuń>"),
        *("><svg><use href=#icon-trash /></svg>", " class=submitdelete>Go", " class=btn-danger>Go"),
    ],
)
def test_a_links_words_and_looks_are_signs(inside):
    markup = f"<a href=/x/7{inside}</a> <a href=/x/7><img src=tern.png></a>"
    assert list(signs(markup)) == ["/x/7"]
    assert not signs(markup, strong=True)


@pytest.mark.parametrize(
    "markup",
    [
        "<a href=sql-delete.html>DELETE</a> <a href=/docs/15/sql-delete>DELETE</a>",
        "<a href=/wiki/Delete title=Delete>Delete</a> <a href=/w.php?title=Delete>Delete</a>",
        "<h2><a href=/?p=7>Delete</a></h2> <a href=/api/7><code>remove</code></a>",
        "<a href=/?p=7>Remove stains</a> <a href=/?p=8>How to delete a file in Python</a>",
        "<a href=/a/7/flecken-entfernen>Flecken entfernen</a> <a href=/?p=7>Costa del Sol</a>",
        "<a href=/archive/2019>Archive</a> <a href=/start>Start</a> <a href=/?p=7>Trash day</a>",
        "<a href=/issues/7>Delete old runners</a> <a href=/issues/8>Typo</a>",
        "<a href=/tern>Watch now</a>",
        "<a href=/x/7 class='dropdown-toggle remove-underline text-clear'>Tern</a>",
        "<a href=/posts/7>Show</a> <a href=/posts/7 data-method=delete data-confirm=?>Destroy</a>",
    ],
)
def test_ordinary_links_have_no_sign(markup):
    assert not signs(markup)


PIECES = st.sampled_from([*"/?&=;.-_%7", "delete", "action", "php", "html", "docs", "ö", "削", HEX])


@given(st.lists(PIECES, max_size=12).map("".join), st.text(max_size=20))
def test_any_link_can_be_judged_and_credentials_only_add_signs(path, text):
    url = urls.normalise(f"{SITE}/{path}")
    assert actions.address_sign(url) or not actions.strong_sign(url)
    actions.administration_area(url)
    signs(f'<a href="{url}" class="{text}">{text}</a>'.encode(errors="replace").decode())


STRONG_LINKS = "<a href=/posts/7/delete>7</a> <a href=/x/8 data-confirm=Sure?>8</a>"
WEAK_LINKS = "<a href=/posts/7/approve>7</a> <a href=/x/9>Löschen</a> <a href=/admin/>Admin</a>"
ORDERS = page("/tern", body=STRONG_LINKS + WEAK_LINKS)


def blog(serve, **routes):
    return serve({"/": ORDERS, **routes}, otherwise=page())


@pytest.mark.parametrize("kind", ["cookie", "cookies", "header", "auth", "url"])
def test_no_order_is_sent_with_any_kind_of_credentials(serve, kind):
    site = blog(serve)
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t1\n")
    url, options = {
        "cookie": (site.url, COOKIE),
        "cookies": (site.url, {"cookies": "cookies.txt"}),
        "header": (site.url, {"header": {"X-Key": "1"}}),
        "auth": (site.url, {"auth": "ada:lovelace"}),
        "url": (site.url.replace("//", "//ada:lovelace@"), {}),
    }[kind]
    crawl(url, **options)
    assert set(as_member(site)) == {"/", "/tern"}


def test_without_credentials_only_strong_signs_count(serve):
    site = blog(serve)
    crawl(site.url)
    assert set(site.hits) == {"/", "/tern", "/posts/7/approve", "/x/9", "/admin/"}


def test_allow_action_lets_chosen_links_through(serve):
    site = blog(serve)
    crawl(site.url, allow_action=["/approve$", "/x/8"], **COOKIE)
    assert set(as_member(site)) == {"/", "/tern", "/posts/7/approve", "/x/8"}


def test_an_order_that_the_user_asks_for_is_sent_once(serve):
    site = blog(serve)
    crawl([site.url + "a/1/delete", site.url], allow_action=["/approve$"], **COOKIE)
    assert site.hits["/a/1/delete"] == site.hits["/posts/7/approve"] == 1


def test_redirects_sitemaps_and_images_are_judged(serve):
    site = serve(otherwise=page())
    site.routes |= {
        "/": page("/go", body="<img src=/a/1/delete><img src=/admin/delete.png>"),
        "/go": redirect("/a/2/approve"),
        "/sitemap.xml": reply(
            f"<urlset><url><loc>{site.url}a/3/approve</loc></url>"
            f"<url><loc>{site.url}a/3</loc></url></urlset>",
            headers={"Content-Type": "text/xml"},
        ),
    }
    crawl(site.url, sitemap=True, output="a.warc.gz", **COOKIE)
    assert set(as_member(site)) == {"/", "/go", "/sitemap.xml", "/a/3", "/admin/delete.png"}


def test_an_image_is_archived_though_its_link_is_past_the_page_limit(serve):
    site = serve({"/": "<a href=tern.png><img src=tern.png></a>"})
    crawl(site.url, max_pages=1, output="a.warc.gz")
    assert "/tern.png" in site.hits


def test_start_urls_and_a_handlers_requests_are_exempt(serve):
    site = blog(serve, **{"/a/1/delete": redirect("/a/1/delete/"), "/x/9": redirect("/a/2/delete")})
    starts = [site.url, site.url + "a/1/delete"]
    crawl(starts, handler=lambda page: page.follow("/x/9"), **COOKIE)
    assert set(as_member(site)) == {"/", "/tern", "/a/1/delete", "/a/1/delete/", "/x/9"}


@pytest.mark.parametrize("start", ["admin/", "door"])
def test_an_administration_area_is_crawled_from_inside(serve, start):
    inside = page("/admin/users", "/admin/users/7/delete", "/shop/admin/")
    site = serve({"/door": redirect("/admin/"), "/admin/": inside}, otherwise=page())
    crawl(site.url + start, **COOKIE)
    assert set(as_member(site)) - {"/door"} == {"/admin/", "/admin/users"}


@pytest.mark.parametrize("first", [0, 1])
def test_it_makes_no_difference_which_page_shows_a_link_first(serve, first):
    links = ["<a href=/posts/7 data-method=delete>Destroy</a>", "<a href=/posts/7>Show</a>"]
    routes = {"/": page("/next", body=links[first]), "/next": page(body=links[1 - first])}
    site = serve(routes, otherwise=page())
    crawl(site.url, **COOKIE)
    assert "/posts/7" in site.hits


@pytest.mark.parametrize("first", [0, 1])
def test_an_order_on_one_page_is_an_order_on_every_page(serve, first):
    marked = "<a href=/x?id=7>Löschen</a> <a href=/posts/7>Cancel</a>"
    links = [marked, page("/x?id=7", "/posts/7")]
    routes = {"/": page("/next", "/a") + links[first], "/next": page(*"/" * 5) + links[1 - first]}
    site = serve(routes, otherwise=page())
    crawl(site.url, workers=1, delay=0.15, auth="ada:x")  # so that the plain link still waits
    assert set(as_member(site)) == {"/", "/next", "/a", "/posts/7"}


def test_the_next_page_may_have_a_token(serve):
    links = f"<a href=/?token={HEX}>Next »</a> <a href=/x?token={HEX}>Go</a>"
    site = serve({"/": page(body=links)}, otherwise=page())
    crawl(site.url, **COOKIE)
    assert set(as_member(site)) == {"/", f"/?token={HEX}"}


def test_the_user_is_told_what_was_left_alone(serve):
    site = serve({"/": ORDERS}, otherwise=private())
    summary = cli(site.url, "--auth", "ada:lovelace", "--state", "a.db").stderr
    assert re.search(r"5 +may change the site.*--allow-action", summary, re.S)
    assert '"loschen" in its text' in cli("explain", "a.db", site.url + "x/9").stdout

    found = cli("check", site.url, "--auth", "ada:lovelace").stdout
    assert found.count("not fetched: may change the site") == 5
    assert not {"/x/8", "/x/9", "/posts/7/delete", "/posts/7/approve", "/admin/"} & set(
        as_member(site)
    )
