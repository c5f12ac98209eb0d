import asyncio
import gzip
import socket
import ssl
import threading

import pytest
import trustme
from tornado.httpclient import AsyncHTTPClient, HTTPClientError

from tests.support import page, reply, wait_until
from tornado_crawl import Crawler, crawl
from tornado_crawl.net.client import CurlClient
from tornado_crawl.net.transfer import Intake


@pytest.fixture
def client(io_loop):
    async def make():
        return CurlClient(force_instance=True)

    made = io_loop.run_sync(make)
    yield made
    made.close()


@pytest.mark.gen_test(timeout=30)
async def test_it_keeps_the_contract_of_tornados_client(serve, client):
    site = serve({"/": reply("hello", headers={"X-Kind": "test"})})
    assert isinstance(client, AsyncHTTPClient)
    response = await client.fetch(site.url, method="POST", body="a=1", headers={"X-Sent": "yes"})
    assert (response.code, response.body, response.headers["x-kind"]) == (200, b"hello", "test")
    assert (site.log[0].body, site.log[0].headers["X-Sent"]) == (b"a=1", "yes")
    with pytest.raises(HTTPClientError, match="404"):
        await client.fetch(site.url + "missing")
    assert (site.log[1].method, site.log[1].body) == ("GET", b"")


@pytest.mark.gen_test(timeout=30)
async def test_one_connection_serves_many_requests_until_the_server_closes_it(serve, client):
    site = serve(otherwise=reply(gzip.compress(b"text"), headers={"Content-Encoding": "gzip"}))
    for method in ("GET", "HEAD", "GET"):
        assert (await client.send(site.url, method)).body == (b"text" if method == "GET" else None)
    assert len(site.connections) == 1

    site.connections[0].shutdown(socket.SHUT_RDWR)
    await asyncio.sleep(0.05)
    assert (await client.send(site.url)).body == b"text"
    assert len(site.connections) == 2


@pytest.mark.gen_test(timeout=30)
async def test_cancelling_closes_the_connection(serve, client):
    hung_up = threading.Event()
    site = serve(otherwise=lambda request: request.rfile.read(1) or hung_up.set())
    fetching = client.fetch(site.url)
    await asyncio.to_thread(wait_until, lambda: site.log)
    fetching.cancel()
    assert await asyncio.to_thread(hung_up.wait, 20)


@pytest.mark.gen_test(timeout=30)
async def test_a_request_without_cookies_leaves_the_jar_alone(serve, client):
    def route(request):
        headers = {"Set-Cookie": f"last={request.path}"}
        request.answer("text", headers=headers)

    site = serve(otherwise=route)
    await client.send(site.url + "member")
    for _ in range(2):
        assert (await client.send(site.url + "guest", with_cookies=False)).body == b"text"
    await client.send(site.url + "again")
    assert {hit.headers["Cookie"] for hit in site.log if hit.path == "/guest"} == {None}
    assert next(h for h in site.log if h.path == "/again").headers["Cookie"] == "last=/member"


@pytest.mark.gen_test(timeout=30)
@pytest.mark.parametrize("coding", [None, "gzip"])  # with gzip, no header gives the size away
async def test_the_limit_can_depend_on_the_headers(serve, client, coding):
    def route(request):
        body = gzip.compress(b"x" * 1000) if coding else b"x" * 1000
        request.answer(
            body, headers={"Content-Type": f"a{request.path}", "Content-Encoding": coding}
        )

    site = serve(otherwise=route)
    intake = Intake(lambda response: 1000 if response.content_type == "a/wide" else 999)
    assert (await client.send(site.url + "wide", intake=intake)).body == b"x" * 1000
    cut = await client.send(site.url + "narrow", intake=intake)
    assert (cut.status, cut.body, cut.fault) == (200, None, "too_large")
    assert cut.error == "body larger than the limit of 999 bytes"


def test_escapes_are_sent_as_written(serve):
    paths = ["/a%2fb?c=%c3%a9.html", "/a%2Fb.html", "/plain.html"]  # such links keep their order
    site = serve({"/": page(*paths)}, otherwise=page())
    crawl(site.url, workers=1)
    assert list(site.hits) == ["/", *paths]


def test_brotli_is_offered_and_decoded(serve):
    # One uncompressed meta-block of 17 bytes, then the empty last one (RFC 7932, section 9).
    body = ((17 - 1) << 4 | 1 << 20).to_bytes(3, "little") + b"<title>br</title>\x03"
    site = serve({"/": reply(body, headers={"Content-Encoding": "br"})})
    assert crawl(site.url)[0].title == "br"
    assert "br" in site.log[-1].headers["Accept-Encoding"]


def test_it_needs_no_selector_loop(serve):
    """Windows' proactor loop cannot watch sockets, so there Tornado wraps it like this."""
    from tornado.platform.asyncio import AddThreadSelectorEventLoop, BaseAsyncIOLoop

    def refuse(*arguments):
        raise NotImplementedError

    loop = asyncio.new_event_loop()
    loop.add_reader = loop.add_writer = refuse
    io_loop = BaseAsyncIOLoop(loop, make_current=False)
    io_loop.selector_loop = AddThreadSelectorEventLoop(loop)
    site = serve({"/": page(*range(50))}, otherwise=page())
    try:
        assert len(loop.run_until_complete(Crawler(site.url, join_timeout=20).run())) == 51
    finally:
        io_loop.close()


def test_100_workers_are_100_requests_over_tls_without_http2(serve):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    together = threading.Barrier(100)
    site = serve(otherwise=lambda request: (together.wait(20), request.answer(page())), tls=context)
    assert crawl(site.url + "[1-100]", ca_file="ca.pem").summary.outcomes == {"ok": 100}
