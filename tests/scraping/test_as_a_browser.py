"""Forms and links, where a parser could differ from a browser. Chromium is the judge."""

import re
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support import page, redirect, reply
from tornado_crawl import crawl

pytestmark = pytest.mark.xdist_group("judge")

TYPED = {"u": "Zoë ~*&+ 日", "p": 's"3=cret'}
BOXES = "<input name=u><input name=p type=password>"
POST = "<form method=post action=/session"
CONTROLS = """
    <input type=hidden name=_charset_><input type=hidden name='a"b' value='1\n2'>
    <input type=checkbox name=c checked><input type=checkbox name=no><input type=file name=f>
    <input type=radio name=r value=1 checked><input type=radio name=r value=2 checked>
    <select name=s><option disabled>x<option> y  z </select><input name=d dirname=d.dir dir=rtl>
    <select name=m multiple><option selected>1<option selected value=2>b</select>
    <textarea name=t>\none\ntwo</textarea><output name=no>1</output><input name=no disabled>
    <fieldset disabled><legend><input name=legend></legend><input name=no></fieldset>
    <template><input name=no></template><input type=reset name=no><input type=button name=no>
"""
FORMS = {
    "in a table": f"<table>{POST}><tr><td>{BOXES}<td><button name=b>Go</tr></form></table>"
    "<input name=no>",
    "closed early": f"<div>{POST}></div>{BOXES}<input type=submit name=b></form><input name=no>",
    "nested": f"{POST}><form action=/no>{BOXES}<button></button></form><input name=no></form>",
    "by attribute": f"<input name=first form=f>{POST} id=f>{BOXES}<input name=no form=g></form>"
    "<button form=f name=b value=1>Go</button>",
    "the button's word": f"<base href=/x/><form action=/no>{BOXES}<button type=button name=no>"
    "</button><button type=odd formaction=../session formmethod=POST "
    "formenctype=multipart/form-data></button><button name=no></button></form>",
    "a command": f"{POST}>{BOXES}<button commandfor=d command=show-modal name=no></button>"
    "<button name=b></button></form>",
    "plain text": f"{POST} enctype=text/plain>{BOXES}<button></button></form>",
    "an image": f"{POST}>{BOXES}<input type=image name=go alt=Go></form>",
    "a query": f"<form action=/session?old=1#x>{BOXES}{CONTROLS}<button></button></form>",
    "urlencoded": f"{POST}>{CONTROLS}{BOXES}<button></button></form>",
    "multipart": f"{POST} enctype=MULTIPART/form-data>{CONTROLS}{BOXES}<button></button></form>",
    "default values": f"{POST} novalidate>{BOXES}<input type=range name=r min=2 max=9>"
    "<input type=color name=c><input type=email name=e value=' a@b '><input type=number name=n "
    "value=x><input type=date name=d value=1><input name=t value='a\nb'><select name=s size=2>"
    "<option>a</select><select name=g><optgroup disabled><option selected>a</optgroup></select>"
    "<datalist><input name=listed></datalist><button></form>",
    "a button outside": "<button form=f name=b value=1 formaction=' /session?x#y '></button>"
    f"<form id=f method=POST action=/no>{BOXES}<input type=submit name=no></form>",
    "an odd method": f"<form action=/session method=put enctype=text/plain>{BOXES}<button></form>",
    "a charset": f"{POST} accept-charset='odd latin1'>{BOXES}{CONTROLS}<button></button></form>",
}
XHTML = (
    '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "xhtml1-strict.dtd">'
    '<html xmlns="http://www.w3.org/1999/xhtml"><head><title>Caf&eacute; &lt;</title><script/>'
    "<style/></head><body><textarea/><a href='/a?x&amp;y'/><br/><![CDATA[<a href='/no'>]]>"
    "<script>'&lt;/script>&lt;a href=\"/no\">'</script><a href='/caf&eacute;'>b</a></body></html>"
)
PAGES = {
    "SVG": page(body="<svg><a href=/a></a><a xlink:href=/b></a><a href=/c xlink:href=/no></svg>"),
    "shadow roots": page(
        body="<div><template shadowrootmode=open><a href=/a></a><template><a href=/no></a>"
        "</template><p><template shadowrootmode=open><a href=/b></a></template></template></div>"
    ),
    "XHTML": reply(XHTML, headers={"Content-Type": "application/xhtml+xml"}),
    "XHTML in Shift_JIS": reply(
        ("<?xml version='1.0' encoding='Shift_JIS'?>" + XHTML.replace("Caf", "日")).encode("sjis"),
        headers={"Content-Type": "application/xhtml+xml"},
    ),
}
LINKS = """
const within = root => [...root.querySelectorAll("*")].flatMap(element => [
    ...(element.localName == "a" ? [element.href.baseVal ?? element.href] : []),
    ...(element.shadowRoot ? within(element.shadowRoot) : []),
]);
return within(document).map(href => new URL(href, location).href);
"""


def submissions(site):
    """Return each request that a form made, with its random boundary taken out."""
    found = []
    for hit in site.log:
        if hit.path.startswith("/session"):
            whole = f"{hit.method} {hit.path} {hit.headers['Content-Type']} {hit.body}"
            found.append(re.sub(r"----\w*FormBoundary\w+", "BOUNDARY", whole))
    return found


@pytest.mark.parametrize("name", FORMS)
def test_a_form_is_sent_byte_for_byte_as_chromium_sends_it(serve, browser, name):
    site = serve({"/": page(), "/login": page(body=FORMS[name])}, otherwise=redirect("/"))
    browser.get(site.url + "login")
    browser.execute_script(
        "for (const [name, text] of arguments[0]) document.getElementsByName(name)[0].value = text",
        list(TYPED.items()),
    )
    browser.find_element(By.NAME, "p").send_keys("\n")
    WebDriverWait(browser, 20, 0.02).until(lambda _: submissions(site))
    crawl(site.url, login=site.url + "login", form=TYPED, ignore_robots=True)
    theirs, ours = submissions(site)
    assert ours == theirs


@pytest.mark.parametrize("name", PAGES)
def test_a_page_has_the_title_and_the_links_that_chromium_finds(serve, browser, name):
    site = serve({"/": PAGES[name]})
    browser.get(site.url)
    (record,) = crawl(site.url, depth=0, links=True)
    assert (record.title, set(record.links)) == (browser.title, set(browser.execute_script(LINKS)))
    assert len(record.links) >= 2


def test_an_svg_file_has_the_links_that_chromium_finds(serve, browser):
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">'
        '<script/><a href="/a"/><g><a xlink:href="b"/></g><image href="/no"/></svg>'
    )
    site = serve({"/": reply(svg, headers={"Content-Type": "image/svg+xml"})}, otherwise=page())
    browser.get(site.url)
    found = {record.url for record in crawl(site.url)} - {site.url}
    assert found == set(browser.execute_script(LINKS)) == {site.url + "a", site.url + "b"}


def test_the_user_may_name_the_button(serve):
    form = (
        f"{POST}>{BOXES}<button name=do value=new formaction=/no></button><button name=do value=in>"
    )
    site = serve({"/": page(), "/login": page(body=form), "/session": redirect("/")})
    crawl(site.url, login=site.url + "login", form={"u": "a", "p": "b", "do": "in"})
    assert [hit.body for hit in site.log if hit.body] == [b"u=a&p=b&do=in"]


def test_xhtml_that_is_not_well_formed_is_read_as_html(serve):
    broken = reply(page("/a", body="<p>&"), headers={"Content-Type": "application/xhtml+xml"})
    site = serve({"/": broken, "/a": page()})
    assert set(site.by_path(crawl(site.url))) == {"/", "/a"}


def test_a_next_page_is_found_in_a_link_element_or_header(serve):
    header = '</no>; rel=prev; title="a, </no>; rel=next", </3?a,b>; REL="last next"'
    site = serve(otherwise=page())
    site.routes = {
        "/": page(body="<link rel='NEXT' href=/2><link rel=preload href=/no>"),
        "/2": reply(page(body="<base href=/no/>"), headers={"Link": header}),
        "/3?a,b": reply("[]", headers={"Content-Type": "application/json", "Link": "<4>;rel=next"}),
    }
    assert set(site.by_path(crawl(site.url))) == {"/", "/2", "/3?a,b", "/4"}


def test_lazy_images_and_image_sets_are_archived_and_mirrored(serve):
    body = (
        "<img data-src=/a.png><source data-srcset='/b.png 1x, /c.png 2x'><div data-src=no></div>"
        """<p style='background: image-set("/d.png" 1x)'><template><img data-src=no></template>"""
        """<style>p { background: -webkit-image-set("/e.png" type("image/png")) }</style>"""
    )
    site = serve({"/": page(body=body)}, reply("x", headers={"Content-Type": "image/png"}))
    crawl(site.url, output="a.warc.gz", mirror="copy")
    assert set(site.hits) == {"/", *(f"/{name}.png" for name in "abcde")}
    (copy,) = Path("copy").glob("*/index.html")
    assert re.findall(r"/?\w\.png", copy.read_text()) == [f"{name}.png" for name in "abcde"]
