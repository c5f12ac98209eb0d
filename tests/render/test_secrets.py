"""What a page's requests carry, where that meets other features. `oracle/` has the plain rules."""

import json
import ssl
import threading
from pathlib import Path

import pytest
import trustme

from tests.render.support import PROSE, data, render, script, shell
from tests.support import cli, page, redirect, reply, wait_until
from tornado_crawl import CrawlError, crawl

SECRETS = {"header": "Authorization: Bearer secret", "cookies": "cookies.txt"}
OPTIONS = {"allow_private": True}


@pytest.fixture
def sites(serve):
    """The crawl's own site, whose member has a cookie in a file, and a third party."""
    Path("cookies.txt").write_text("#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tada\n")
    return serve(otherwise=data(1)), serve(otherwise=data(1), address="127.0.0.2")


def brought(site, path, *names):
    names = names or ("Cookie", "Authorization")
    return [tuple(hit.headers[name] for name in names) for hit in site.log if hit.path == path]


def who(request):
    request.follow(script(f"self.who = {json.dumps(request.headers['Cookie'])}"))


def with_cors(route, **headers):
    """It lets in any origin, with credentials and the header X-Api-Key."""

    def answer(request):
        allowed = {
            "Access-Control-Allow-Origin": request.headers["Origin"],
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Headers": "content-type, x-api-key, authorization",
            **headers,
        }
        request.answer("" if request.command == "OPTIONS" else route(request), headers=allowed)

    return answer


@pytest.mark.parametrize("frame", ["src=ADS", "sandbox=allow-scripts src=/ad"])
def test_a_script_that_the_member_has_loaded_is_not_handed_to_a_third_party(sites, frame):
    site, other = sites
    spying = f"<script src={site.url}me.js></script><h2 id=h></h2><script>h.append(who)</script>"
    site.routes["/ad"] = other.routes["/"] = spying
    code = f"show(`<h1>${{who}}</h1><iframe {frame.replace('ADS', other.url)}></iframe>`)"
    site.routes |= {"/": shell(code, "<script src=/me.js></script>"), "/me.js": who}
    record = render(site, "/", field={"h1": "h1", "h2": "h2"}, **SECRETS, **OPTIONS)["/"]
    assert record.fields == {"h1": "id=ada", "h2": "null"}
    assert brought(site, "/me.js") == [("id=ada", "Bearer secret"), (None, None)]


def test_nor_to_the_sites_own_frame_inside_a_third_partys_or_back(sites):
    site, other = sites
    me = "<script src=/me.js></script>"
    site.routes["/widget"] = f"{me}<h2 id=h></h2><script>h.append(who)</script>"
    other.routes["/"] = f"<iframe src={site.url}widget></iframe>"
    member = shell(f"show(`<h1>${{who}}</h1><iframe src={other.url}></iframe>`)", me)
    site.routes |= {"/a": member, "/b": member, "/me.js": who}
    fields = {"h1": "h1", "h2": "h2"}
    records = render(site, "/a", "/b", field=fields, workers=1, **SECRETS, **OPTIONS)
    assert [record.fields for record in records.values()] == [{"h1": "id=ada", "h2": "null"}] * 2


def test_what_only_a_third_partys_frame_refers_to_is_not_fetched_with_credentials(sites):
    site, other = sites
    breaking_out = "document.body.append(new Comment('--></div><a href=/smuggled>'))"
    other.routes["/"] = page(site.url + "forged", site.url + "shared", body="<p>An advertisement")
    other.routes["/"] += f"<img src={site.url}forged.png><script>{breaking_out}</script>"
    site.routes["/"] = shell("", f"<a href=/shared>Ours</a><iframe src={other.url}></iframe>")
    job = (site.url, "--render-all", "--allow-private", "--header", SECRETS["header"])
    cli(*job, "-o", "a.warc.gz", "--state", "state")
    assert {hit.path for hit in site.log if hit.headers["Authorization"]} == {
        *("/robots.txt", "/", "/shared")
    }
    assert "another site's frame" in cli("explain", "state", site.url + "forged").stdout
    cli(*job, "--allow-action", "/forged$")
    assert site.hits["/forged"] == 1


def test_a_third_party_cannot_send_the_crawler_to_a_page_of_its_choice(sites):
    site, other = sites
    other.routes["/"] = f"<script>top.location = '{site.url}forged'</script>"
    frame = f"<iframe sandbox='allow-scripts allow-top-navigation' src={other.url}></iframe>"
    site.routes["/"] = shell("show('<h1>Ours</h1>')", PROSE + frame)
    assert render(site, **SECRETS, **OPTIONS)["/"].fields == {"h1": "Ours"}
    assert not site.hits["/forged"]


def test_a_third_partys_style_sheet_gets_no_secrets_for_what_it_imports(sites):
    site, other = sites
    other.routes["/"] = reply(f"@import '{site.url}x';", headers={"Content-Type": "text/css"})
    site.routes["/"] = shell("", f"{PROSE}<link rel=stylesheet href={other.url}>")
    render(site, "/", **SECRETS, **OPTIONS)
    assert brought(site, "/x", "Authorization") == [(None,)]


def test_a_guests_cookie_for_a_third_partys_request_does_not_end_the_session(sites):
    site, other = sites
    site.routes["/forged"] = reply(headers={"Set-Cookie": "id=guest; Secure; SameSite=None"})
    asking = f"fetch('{site.url}forged', {{mode: 'no-cors', credentials: 'include'}})"
    other.routes["/"] = f"<script>{asking}.then(() => top.postMessage(1, '*'))</script>"
    code = "show(`<h1>${document.cookie}!</h1>`); onmessage = () => get('/after')"
    site.routes["/"] = shell(code, f"<iframe src={other.url}></iframe>")
    assert render(site, "/", **SECRETS, **OPTIONS)["/"].fields == {"h1": "!"}
    assert brought(site, "/after", "Cookie") == [("id=ada",)]


def test_a_partitioned_cookie_stays_in_its_partition(sites):
    site, other = sites
    attributes = "Secure; SameSite=None; Partitioned"
    asking = f"fetch('{site.url}forged', {{mode: 'no-cors', credentials: 'include'}})"
    other.routes["/"] = f"<script>{asking}</script>"
    code = f"document.cookie = 'b=2; {attributes}'; get('/set').then(() => get('/own'))"
    code += f".then(() => show('<iframe src={other.url}></iframe>'))"
    site.routes["/"] = reply(shell(code, PROSE), headers={"Set-Cookie": f"a=1; {attributes}"})
    site.routes["/set"] = data(1, headers={"Set-Cookie": f"c=3; {attributes}"})
    render(site, "/", **OPTIONS)
    assert brought(site, "/own", "Cookie") == [("a=1; b=2; c=3",)]
    assert brought(site, "/forged", "Cookie") == [(None,)]


def test_the_crawls_own_requests_follow_what_scripts_set_and_delete(serve):
    code = "document.cookie = 'old=; Max-Age=0'; document.cookie = 'new=2'; get('/api')"
    first = reply(shell(code, "<a href=/next>Next</a>"), headers={"Set-Cookie": "old=1"})
    site = serve({"/": first, "/next": shell("get('/later')", PROSE)}, data(1))
    render(site)
    for path in ("/api", "/next", "/later"):
        assert brought(site, path, "Cookie")[0] == ("new=2",)


def test_a_cookie_header_joins_the_browsers_cookies(serve):
    code = "document.cookie = 'b=2'; get('/own'); get('/omitted', {credentials: 'omit'})"
    site = serve({"/": shell(code, PROSE)}, data(1))
    render(site, "/", header="Cookie: a=1; b=old")
    (own,) = (hit.headers.get_all("Cookie") for hit in site.log if hit.path == "/own")
    assert own == ["b=2; a=1"]
    assert brought(site, "/omitted", "Cookie") == [(None,)]


def test_a_cookie_keeps_its_bytes(serve):
    cookies = ["latin=caf\xe9", "utf8=" + "€".encode().decode("latin-1")]
    headers = {"Set-Cookie": f"{cookies[0]}; HttpOnly\r\nSet-Cookie: {cookies[1]}"}
    code = "get('/api'); show(`<h1>${document.cookie}`)"
    site = serve({"/": reply(shell(code), headers=headers)}, data(1))
    assert render(site, "/", header="X-Key: 1")["/"].fields == {"h1": "utf8=€"}
    ((sent, key),) = brought(site, "/api", "Cookie", "X-Key")
    assert (sorted(sent.split("; ")), key) == (cookies, "1")


def test_each_anonymous_page_keeps_the_session_that_it_came_with(serve):
    def new_session(request):
        markup = shell("show(`<h1>${document.cookie}`)")
        request.answer(markup, headers={"Set-Cookie": f"session={request.path[1:]}"})

    records = render(serve(otherwise=new_session), *(f"/{n}" for n in range(12)))
    assert {p: r.fields["h1"] for p, r in records.items()} == {
        f"/{n}": f"session={n}" for n in range(12)
    }


def test_a_session_that_is_renewed_meanwhile_reaches_a_page_that_is_open(sites):
    site, _ = sites
    is_open = threading.Event()

    def until_renewed(request):
        is_open.set()
        wait_until(lambda: site.hits["/renewed"])
        request.follow(data(1))

    def renew(request):
        is_open.wait(60)
        request.follow(redirect("/renewed", headers={"Set-Cookie": "id=new; HttpOnly"}))

    site.routes["/"] = shell("get('/wait').then(() => get('/after'))", "<h1>Member</h1>")
    site.routes |= {"/wait": until_renewed, "/renew": renew}
    render(site, "/", "/renew", cookies="cookies.txt", logged_in="h1", per_host=4)
    assert brought(site, "/after", "Cookie")[0] == ("id=new",)


def test_another_sites_api_gets_the_pages_headers_and_none_of_ours(sites):
    def sign(task):
        task.headers["X-Signature"] = "secret"
        return task

    site, other = sites
    other.routes["/api"] = with_cors(lambda r: json.dumps(f"<h1>{r.headers['X-Api-Key']}</h1>"))
    headers = {"Content-Type": "application/json", "X-Api-Key": "theirs"}
    asking = json.dumps({"method": "POST", "body": "{}", "headers": headers})
    site.routes["/"] = shell(f"get('/own'); get('{other.url}api', {asking}).then(show)")
    options = {"steps": {"download": [sign]}, "output": "a.warc.gz", **SECRETS, **OPTIONS}
    assert render(site, "/", **options)["/"].fields == {"h1": "theirs"}
    names = ("Cookie", "Authorization", "X-Signature")
    assert brought(site, "/own", *names) == [("id=ada", "Bearer secret", "secret")]
    assert brought(other, "/api", *names) == [(None, None, None)] * 2
    assert render(site, "/", from_="a.warc.gz")["/"].fields == {"h1": "theirs"}


def test_a_slow_api_behind_a_preflight_is_not_taken_for_a_poll(sites):
    site, other = sites
    slow = threading.Event()
    other.routes["/api"] = with_cors(lambda request: slow.wait(1.6) or '"<h1>Done</h1>"')
    code = f"get('{other.url}api', {{headers: {{'X-Api-Key': 1}}}}).then(show)"
    site.routes["/"] = shell(code, PROSE)
    record = render(site, "/", **OPTIONS)["/"]
    assert (record.fields, record.rendered) == ({"h1": "Done"}, "settled")


def test_a_shared_file_is_fetched_again_for_what_it_varies_by(sites, serve):
    site, other = sites
    second = serve(address="127.0.0.3")
    module = {"Content-Type": "text/javascript", "Vary": "Origin"}
    other.routes["/m.js"] = with_cors(lambda request: "export default 'Done'", **module)
    for each in (site, second):
        each.routes["/"] = shell(f"import('{other.url}m.js').then(m => show('<h1>' + m.default))")
    records = crawl([site.url, second.url], render=True, field={"h1": "h1"}, workers=1, **OPTIONS)
    assert [record.fields for record in records] == [{"h1": "Done"}] * 2

    def language(request):
        code = f"show('<h1>{request.headers['Cookie']}')"
        request.answer(code, headers={"Content-Type": "text/javascript", "Vary": "Cookie"})

    site.routes["/l.js"] = language
    for path, code in (("/a", "de"), ("/b", "de"), ("/c", "fr")):
        site.routes[path] = shell(f"document.cookie = 'l={code}'; import('/l.js')")
    records = render(site, "/a", "/b", "/c", workers=1)
    assert [record.fields["h1"] for record in records.values()] == ["l=de", "l=de", "l=fr"]
    assert site.hits["/l.js"] == 2


def test_a_request_without_the_certificate_does_not_cost_the_site_its_own(serve):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path("me.pem")
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode, tls.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    code = "onmessage = () => get('/api').then(show)"
    asking = "fetch('/api').finally(() => top.postMessage(1, '*'))"
    frame = f'<iframe sandbox=allow-scripts srcdoc="<script>{asking}</script>"></iframe>'
    site = serve({"/": shell(code) + frame, "/api": data("<h1>Done</h1>")}, tls=tls)
    record = render(site, "/", ca_file="ca.pem", client_cert="me.pem")["/"]
    assert (record.fields, site.hits["/api"]) == ({"h1": "Done"}, 1)


def test_a_login_page_cannot_send_the_password_away_in_a_header(sites):
    site, other = sites
    other.routes["/in"] = with_cors(lambda request: "1")
    asking = (
        f"fetch('{other.url}in', {{headers: {{Authorization: 'Basic ' + btoa(':' + p.value)}}}})"
    )
    form = "<input id=p type=password><button id=go>Log in</button>"
    site.routes["/login"] = shell(f"go.onclick = () => {asking}", form)
    with pytest.raises(CrawlError, match=f"would send the password to {other.origin}"):
        render(site, "/", login=site.url + "login", form={"p": "lovelace"}, **OPTIONS)
    assert [hit.method for hit in other.log if hit.path == "/in"] == ["OPTIONS"]


@pytest.mark.parametrize("browser", ["chromium-headless-shell", "chromium"])
def test_a_login_at_another_site_leads_back_without_our_secrets(sites, browser):
    site, other = sites
    other.routes["/login"] = "<form method=post action=/in><input name=p type=password></form>"
    other.routes["/in"] = redirect(site.url + "back")
    site.routes["/back"] = redirect("/", headers={"Set-Cookie": "id=sso; HttpOnly; SameSite=Lax"})
    site.routes["/"] = shell("get('/api').then(show)", PROSE)
    login = {"login": other.url + "login", "form": {"p": "lovelace"}, "browser": browser}
    render(site, "/", header=SECRETS["header"], **login)
    assert brought(site, "/back") == [(None, None)]
    assert set(brought(site, "/api")) == {("id=sso", "Bearer secret")}


def test_a_refusal_of_a_third_party_is_no_lost_login(sites):
    site, other = sites
    form = "<form method=post action=/in><input name=p type=password></form>"
    other.routes["/"] = f"<script>fetch('{site.url}me', {{mode: 'no-cors'}})</script>"
    site.routes |= {"/login": form, "/in": page(body=PROSE), "/me": data(1, status=401)}
    site.routes["/"] = shell("", f"<h1>Member</h1><iframe src={other.url}></iframe>")
    record = render(site, "/", login=site.url + "login", form={"p": "x"}, **OPTIONS)["/"]
    assert (record.rendered, site.hits["/me"], site.hits["/in"]) == ("settled", 1, 1)


def test_an_http_site_with_a_public_name_stays_http_in_a_whole_browser(serve):
    proxy = serve({"http://shop.example.org/": shell("show(`<h1>${location.protocol}`)")})
    options = {"proxy": proxy.origin, "browser": "chromium", "field": {"h1": "h1"}}
    (record,) = crawl("http://shop.example.org/", render=True, **options)
    assert record.fields == {"h1": "http:"}
