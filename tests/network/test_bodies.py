"""Answers that are not quite by the book. Chromium says what each one means."""

import gzip
import io
import json
import os
import re
import shutil
import ssl
import subprocess
import zlib
from base64 import b64encode
from hashlib import sha256
from html import unescape

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given
from hypothesis import strategies as st

from tests.support import page, reply
from tornado_crawl import crawl
from tornado_crawl.net import codings

try:
    from compression import zstd
except ImportError:
    from backports import zstd

PAGE = "<!doctype html><title>é</title>".encode()
CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)
UTF8 = "Content-Type: text/html; charset=utf-8"
HTML, TEXT = "Content-Type: text/html", "Content-Type: text/plain"
GZIP, MOVED = "Content-Encoding: gzip", "Location: /plain"


def raw(body, *headers, status=200):
    """The connection's end is the body's, unless a header says otherwise."""

    def route(request):
        head = "\r\n".join([f"HTTP/1.1 {status} Test", "Connection: close", *headers, "", ""])
        request.wfile.write(head.encode("latin-1") + body)
        request.close_connection = True

    return route


def named_gzip(data):
    buffer = io.BytesIO()
    with gzip.GzipFile("name.html", "wb", fileobj=buffer) as file:
        file.write(data)
    return buffer.getvalue()


def bare_deflate(data):
    return zlib.compress(data, wbits=-15)


#: Each with the title that is to be read, or None if it is no page.
ANSWERS = {
    "plain": (raw(PAGE, UTF8), "é"),
    "last-type": (raw(PAGE, TEXT, UTF8), "é"),
    "last-type-text": (raw(PAGE, UTF8, TEXT), None),
    "types-in-one": (raw(PAGE, f"{TEXT}, text/html; charset=utf-8"), "é"),
    "charset-kept": (raw(PAGE, f"{HTML}; charset=koi8-r", HTML), "ц╘"),
    "charset-replaced": (raw(PAGE, f"{HTML}; charset=koi8-r", UTF8), "é"),
    "quoted-comma": (raw(PAGE, f'{UTF8}; x="a, text/plain"'), "é"),
    "any-last": (raw(PAGE, UTF8, "Content-Type: */*"), "é"),
    "empty-last": (raw(PAGE, UTF8, "Content-Type:"), "é"),
    "any": (raw(b"<html><title>x</title>", "Content-Type: */*"), "x"),
    "unknown": (raw(b"<html><title>x</title>", "Content-Type: unknown/unknown"), "x"),
    "no-slash": (raw(b"<html><title>x</title>", "Content-Type: html"), "x"),
    "gzip-named": (raw(named_gzip(PAGE), UTF8, "Content-Encoding: X-Gzip"), "é"),
    "gzip-junk": (raw(gzip.compress(PAGE) + b"\0\0junk", UTF8, GZIP), "é"),
    "gzip-no-trailer": (raw(gzip.compress(PAGE)[:-8], UTF8, GZIP), "é"),
    "gzip-twice": (raw(gzip.compress(gzip.compress(PAGE)), UTF8, GZIP, GZIP), "é"),
    "deflate": (raw(zlib.compress(PAGE), UTF8, "Content-Encoding: deflate"), "é"),
    "deflate-no-trailer": (raw(zlib.compress(PAGE)[:-4], UTF8, "Content-Encoding: deflate"), "é"),
    "bare-deflate": (raw(bare_deflate(PAGE), UTF8, "Content-Encoding: deflate"), "é"),
    "br": (raw(brotli.compress(gzip.compress(PAGE)), UTF8, f"{GZIP}, br"), "é"),
    "zstd": (
        raw(zstd.compress(PAGE[:9]) + zstd.compress(PAGE[9:]), UTF8, "Content-Encoding: zstd"),
        "é",
    ),
    "no-coding": (raw(PAGE, UTF8, "Content-Encoding: UTF-8"), "é"),
    "chunks-and-length": (
        raw(CHUNKS, UTF8, "Content-Length: 99999999999", "Transfer-Encoding: chunked"),
        "é",
    ),
    "moved-not-gzip": (raw(b"text", HTML, MOVED, GZIP, status=302), "é"),
    "moved-short": (raw(b"text", HTML, MOVED, "Content-Length: 99", status=301), "é"),
    "moved-bad-chunk": (raw(b"zz\r\n", HTML, MOVED, "Transfer-Encoding: chunked", status=307), "é"),
}
TITLES = {name: title for name, (_, title) in ANSWERS.items()}
ETAG = '"caf\xe9-\xc3\xa9"'


@pytest.fixture
def site(serve, tls):
    """Python's server closes without TLS's close_notify, so each answer tests that too."""
    routes = {f"/{name}": route for name, (route, _) in ANSWERS.items()}
    tagged = reply(page(), headers={"ETag": ETAG, "Cache-Control": "no-cache"})
    return serve({**routes, "/tagged": tagged}, tls=tls)


def validators(site):
    return [hit.headers["If-None-Match"] for hit in site.log if hit.path == "/tagged"]


def test_the_crawler_reads_each_answer(site):
    records = crawl([site.url + name for name in ANSWERS], ca_file="ca.pem", retries=0)
    assert [record.error for record in records if record.error] == []
    title = {record.url: record.title for record in records}
    ends = {r.url.removeprefix(site.url): r.redirect_to or r.url for r in records}
    assert {name: title[url] for name, url in ends.items()} == TITLES


def test_an_etag_goes_back_as_it_came(site):
    for refresh in (False, True):
        crawl(site.url + "tagged", ca_file="ca.pem", state="state", refresh=refresh)
    assert validators(site)[:2] == [None, ETAG]


def key_digest(site):
    pem = ssl.get_server_certificate((site.address, site.port))
    key = x509.load_pem_x509_certificate(pem.encode()).public_key()
    der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return b64encode(sha256(der).digest()).decode()


@pytest.mark.slow
def test_chromium_agrees(site):
    browser = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not browser:
        pytest.skip("needs Chromium")
    frames = "".join(f'<iframe name="{name}" src="/{name}"></iframe>' for name in ANSWERS)
    site.routes["/"] = f"""<body>{frames}<script>
        const ask = (r = new XMLHttpRequest) => {{ r.open("GET", "/tagged", false); r.send() }};
        onload = () => {{ ask(); ask(); document.body.textContent = JSON.stringify(
            Object.fromEntries([...document.querySelectorAll("iframe")].map(
                frame => [frame.name, frame.contentDocument?.title || null]))) }}</script>"""
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking"
    flags += " --user-data-dir=profile --no-proxy-server --dump-dom"
    flags += f" --ignore-certificate-errors-spki-list={key_digest(site)}"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    nowhere = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [browser, *flags.split(), nowhere, site.url]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert json.loads(unescape(re.search("<body>(.*)</body>", shown)[1])) == TITLES
    assert validators(site) == [None, ETAG]


@pytest.mark.parametrize("padding", [b"", bytes(9)])
def test_every_member_of_a_gzip_stream_is_read(serve, padding):
    members = gzip.compress(page("/a").encode()) + padding + gzip.compress(b"<a href=/b>")
    site = serve({"/": raw(members, HTML, GZIP)}, otherwise=page())
    crawl(site.url)
    assert site.hits == {"/": 1, "/a": 1, "/b": 1}


@pytest.mark.parametrize(
    ("route", "error"),
    [
        (raw(gzip.compress(PAGE)[:-12], HTML, GZIP), "the compressed body was cut short"),
        (raw(gzip.compress(PAGE)[:-8] + bytes(8), HTML, GZIP), "the body cannot be decompressed"),
        (raw(PAGE, HTML, "Content-Length: 99"), "connection"),
        (raw(b"2\r\nab\r\n", HTML, "Transfer-Encoding: chunked"), "connection"),
    ],
)
def test_a_body_that_is_known_to_be_partial_is_a_failure(serve, tls, route, error):
    (record,) = crawl(serve({"/": route}, tls=tls).url, ca_file="ca.pem", retries=0)
    assert record.outcome == "failed"
    assert record.error.startswith(error)


PACKERS = [
    ("gzip", lambda parts: b"".join(map(named_gzip, parts))),
    ("zstd", lambda parts: b"".join(map(zstd.compress, parts))),
    ("br", lambda parts: brotli.compress(b"".join(parts), quality=1)),
    ("deflate", lambda parts: bare_deflate(b"".join(parts))),
    ("deflate, gzip", lambda parts: gzip.compress(zlib.compress(b"".join(parts)))),
]


def decode(coding, packed, step):
    decoder = codings.decoder_for(coding)
    chunks = (packed[start : start + step] for start in range(0, len(packed), step))
    return [piece for chunk in chunks for piece in decoder.feed(chunk)], decoder.is_whole


@given(
    st.sampled_from(PACKERS),
    st.lists(st.binary(max_size=40) | st.just(bytes(300_000)), min_size=1, max_size=3),
    st.sampled_from([1, 2, 7, 100_000]),
)
def test_decoding_is_the_same_however_the_bytes_arrive(packer, parts, step):
    coding, pack = packer
    pieces, is_whole = decode(coding, pack(parts), step)
    assert (b"".join(pieces), is_whole) == (b"".join(parts), True)
    assert max(map(len, [b"", *pieces])) < 300_000
    assert not decode(coding, pack([b"".join(parts)])[: -9 if "gzip" in coding else -1], step)[1]


def test_layers_cannot_hide_endless_work_that_yields_nothing():
    packed = gzip.compress(gzip.compress(b"") + bytes(3_000_000))
    with pytest.raises(codings.Damaged):
        decode("gzip, gzip", packed, 16_384)


@pytest.mark.parametrize("level", [0, 1, 9])
@pytest.mark.parametrize("data", [b"", PAGE, PAGE * 500])
def test_gzip_is_whole_once_only_its_trailer_is_missing(data, level):
    packed = gzip.compress(data, level)
    wholes = [decode("gzip", packed[:-lost], 10_000)[1] for lost in range(1, 20)]
    assert wholes == [True] * 8 + [False] * 11


@pytest.mark.parametrize(
    ("declared", "header", "codec"),
    [
        ("Shift_JIS", "", "sjis"),
        ("", "; charset=Shift_JIS", "sjis"),
        ("UTF-8", "; charset=euc-jp", "euc-jp"),
        ("GB2312", "", "gbk"),
        ("", "", "utf-16"),
    ],
)
def test_a_handler_reads_xml_in_any_encoding(serve, declared, header, codec):
    xml = f"<?xml version='1.0' encoding='{declared}'?>" * bool(declared) + "<a><b>日本語</b></a>"
    site = serve({"/": reply(xml.encode(codec), headers={"Content-Type": f"text/xml{header}"})})
    (record,) = crawl(site.url, handler=lambda page: {"b": page.css("b").get(), "all": page.text})
    assert record.fields == {"b": "日本語", "all": xml}
