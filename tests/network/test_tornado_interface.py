"""Tornado's own tests of a client, and the parts of `HTTPRequest` that they leave out."""

import asyncio
import base64
import logging
import os
import ssl
from unittest import mock

import pytest
from tornado.httpclient import HTTPClientError
from tornado.test import httpclient_test

from tests.support import redirect, reply
from tornado_crawl.net.client import CurlClient


class TestAsTornadoTestsItsClients(httpclient_test.HTTPClientCommonTestCase):
    decompresses_brotli = True

    def setUp(self):
        access = logging.getLogger("tornado.access")
        self.addCleanup(setattr, access, "disabled", access.disabled)
        access.disabled = True
        # Tornado allows a request five seconds, and a busy machine takes longer to unpack a bomb.
        self.enterContext(mock.patch.dict(os.environ, ASYNC_TEST_TIMEOUT="120"))
        super().setUp()

    def get_http_client(self):
        return CurlClient(force_instance=True, defaults={"follow_redirects": True}, timeout=120)


def fetch_each(*requests, **options):
    """Each request is a URL and its arguments. Return the responses, or the errors."""

    async def run():
        client = CurlClient(force_instance=True, **options)
        try:
            return [
                (await asyncio.gather(client.fetch(url, **given), return_exceptions=True))[0]
                for url, given in requests
            ]
        finally:
            client.close()

    return asyncio.run(run())


def fetch(url, **given):
    return fetch_each((url, given))[0]


def test_redirects_are_followed_only_when_asked_and_only_so_far(serve):
    site = serve({"/": redirect("/a"), "/a": redirect("/b"), "/b": "end"})
    assert fetch(site.url).code == 302
    assert fetch(site.url, follow_redirects=True, max_redirects=1).code == 302
    pieces = []
    assert fetch(site.url, follow_redirects=True, streaming_callback=pieces.append).code == 200
    assert pieces == [b"end"]


def test_a_proxy_and_a_password_hold_for_their_own_request_alone(serve):
    site, proxy = serve(otherwise="direct"), serve(otherwise="by proxy")
    through = {"proxy_host": proxy.address, "proxy_port": proxy.port, "auth_username": "me"}
    through |= {"proxy_username": "ann", "proxy_password": "pw"}
    first, second = fetch_each((site.url, through), (site.url, {}))
    assert (first.body, second.body) == (b"by proxy", b"direct")
    sent = proxy.log[0].headers["Proxy-Authorization"]
    assert base64.b64decode(sent.split()[1]) == b"ann:pw"
    assert site.log[0].headers["Authorization"] is None


def test_tls_options_hold_for_their_own_request_alone(serve, authority, tls):
    url = serve(otherwise="text", tls=tls).url
    options = [{"ca_certs": "ca.pem"}, {}, {"validate_cert": False}, {}]
    assert [r.code for r in fetch_each(*((url, given) for given in options))] == [200, 599] * 2

    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    mine = authority.issue_cert("me")
    mine.cert_chain_pems[0].write_to_path("me.pem")
    mine.private_key_pem.write_to_path("key.pem")
    given = {"client_cert": "me.pem", "client_key": "key.pem"}
    assert [r.code for r in fetch_each((url, given), (url, {}), ca_file="ca.pem")] == [200, 599]


def test_a_request_may_be_given_less_or_more_time_than_the_client_has(serve):
    url = serve(otherwise=reply(delay=0.3)).url
    error = fetch(url, request_timeout=0.02)
    assert isinstance(error, HTTPClientError)
    assert (error.code, error.message) == (599, "timed out")
    answers = fetch_each(
        (url, {}), (url, {"request_timeout": 30, "connect_timeout": 30}), timeout=0.02
    )
    assert [answer.code for answer in answers] == [599, 200]


@pytest.mark.parametrize("name", ["streaming_callback", "header_callback", "prepare_curl_callback"])
def test_an_error_in_a_callback_is_the_requests_error(serve, name):
    error = fetch(serve(otherwise="text").url, **{name: lambda _: 1 / 0})
    assert isinstance(error, ZeroDivisionError)


@pytest.mark.parametrize(
    "given",
    [
        {"body_producer": print},
        {"ssl_options": {"cert_reqs": ssl.CERT_REQUIRED}},
        {"expect_100_continue": True},
        {"streaming_callback": asyncio.sleep},
        {"proxy_host": "127.0.0.1"},
        {"proxy_auth_mode": "ntlm"},
        {"method": "GET / HTTP/1.1\r\n", "allow_nonstandard_methods": True},
        {"user_agent": "a\r\nX-Smuggled: yes"},
    ],
)
def test_what_is_not_honoured_raises_before_anything_is_sent(serve, given):
    site = serve()
    assert isinstance(fetch(site.url, **given), ValueError | TypeError)
    assert not site.connections
