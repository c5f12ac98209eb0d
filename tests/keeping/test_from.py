"""`--from` answers from an archive, and never from the network."""

import gzip
import io
import json
import shutil
import subprocess
from pathlib import Path

import brotli
import pytest
from warcio.warcwriter import WARCWriter

from tests.audit.helpers import image
from tests.keeping.helpers import column, handler, shop
from tests.support import cli, page, read_csv, redirect, reply
from tornado_crawl import crawl
from tornado_crawl.model.compression import compress


@pytest.fixture
def site(serve):
    routes = {"/1": redirect("/2"), "/3": reply(status=503), "/i.png": image()}
    site = serve(shop() | routes | {"/4": page("/gone", "/5#nowhere", body="<img src=i.png>")})
    cli(site.url, "-o", "a.warc.gz", "--keep-bodies", "--retries", 0, "--exclude", "8$")
    site.log.clear()
    return site


def outcomes(site, *arguments):
    lines = cli(*arguments, "--format", "jsonl").stdout.splitlines()
    found = site.by_path([json.loads(line) for line in lines])
    return {path: record["error"] or record["outcome"] for path, record in found.items()}


@pytest.mark.parametrize("archive", ["a.warc.gz", "a.warc.gz.crawl", "plain.warc", "whole.warc.gz"])
def test_a_crawl_of_an_archive_says_what_it_lacks(site, archive):
    Path("plain.warc").write_bytes(gzip.decompress(Path("a.warc.gz").read_bytes()))
    Path("whole.warc.gz").write_bytes(gzip.compress(Path("plain.warc").read_bytes()))
    found = outcomes(site, site.url, "--from", archive, "--delay", 60)
    odd = {"/1": "redirect", "/3": "HTTP 503", "/gone": "HTTP 404"}
    assert {p: o for p, o in found.items() if o != "ok"} == odd | {"/8": "not in the archive"}
    del found["/8"]
    assert outcomes(site, "--from", archive) == found
    assert site.log == []


@pytest.mark.parametrize("has_url", [True, False])
def test_an_archive_is_checked(site, has_url):
    done = cli("check", *[site.url] * has_url, "--from", "a.warc.gz", "--format", "jsonl", status=1)
    found = site.by_path([json.loads(line) for line in done.stdout.splitlines()])
    verdicts = {path: finding["verdict"] for path, finding in found.items()}
    assert (
        verdicts.items() >= {"/gone": "broken", "/5#nowhere": "broken", "/8": "unverified"}.items()
    )
    assert site.log == []


def test_another_field_reads_the_archive_again(site):
    Path("job.toml").write_text('from = "a.warc.gz"\noutput = "a.csv"')
    cli("--job", "job.toml", "--field", "v=h1")
    cli("--job", "job.toml", "--field", "v=b")
    assert column("v") == {"5"}
    assert len(crawl(from_="a.warc.gz")) == len(read_csv("a.csv"))


def test_a_post_is_told_from_a_get(serve):
    site = serve({"/": lambda request: request.answer(page(title=request.body.decode() or "GET"))})
    handler("yield {'v': page.title}", "yield page.follow('/', data={'a': 1})")
    cli(site.url, "--handler", "h.py", "-o", "a.warc.gz")
    cli(site.url, "--handler", "h.py", "--from", "a.warc.gz", "-o", "a.csv")
    assert column("v") == {"GET", "a=1"}


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
def test_wgets_archive_holds_bodies_as_they_came(serve):
    packed = gzip.compress(page(title="Zwölf").encode())
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    wire = {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked", "Content-Length": None}
    site = serve({"/": page("/é b"), "/%C3%A9%20b": reply(chunks, headers=wire)})
    subprocess.run(
        ["wget", "-rq", "--no-proxy", "--no-hsts", "--warc-file=w", site.url], check=True
    )
    assert [r.title for r in crawl(site.url, from_="w.warc.gz")] == ["A page", "Zwölf"]


def test_the_latest_good_capture_counts_and_a_revisit_has_its_originals_body(serve):
    with open("a.warc", "wb") as file:
        writer = WARCWriter(file, gzip=False)
        for day, status, title in [(2, 200, "New"), (1, 200, "Old"), (3, 503, "Down")]:
            data = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\n\r\n<title>{title}".encode()
            record = writer.create_warc_record(
                "http://site.test/",
                "response",
                io.BytesIO(data),
                len(data),
                warc_headers_dict={"WARC-Date": f"2020-01-0{day}T00:00:00Z"},
            )
            writer.write_record(record)
            if title == "Old":
                digest, head = record.rec_headers["WARC-Payload-Digest"], record.http_headers
                writer.write_record(
                    writer.create_revisit_record(
                        "http://site.test/b", digest, "http://site.test/", "2020", head
                    )
                )
    assert [record.title for record in crawl(from_="a.warc")] == ["New", "Old"]


@pytest.mark.parametrize(
    ("coding", "stored", "title"),
    [
        ("br", brotli.compress, "Tern"),
        ("zstd", compress, "Tern"),
        ("gzip", bytes, "Tern"),
        ("br", bytes, "Tern"),
        ("gzip", lambda body: gzip.compress(body)[:-12], None),
    ],
)
def test_a_body_may_be_stored_in_any_coding_or_decoded(tmp_path, coding, stored, title):
    data = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: {coding}\r\n\r\n"
    data = data.encode() + stored(page(title="Tern").encode())
    with open(tmp_path / "a.warc", "wb") as file:
        writer = WARCWriter(file, gzip=False)
        writer.write_record(
            writer.create_warc_record("http://site.test/", "response", io.BytesIO(data), len(data))
        )
    [record] = crawl(from_=tmp_path / "a.warc")
    assert (record.title, record.outcome) == (title, "ok" if title else "skipped")


def test_what_is_no_archive_is_named_and_a_cut_one_is_read_as_far_as_it_goes(site):
    whole = Path("a.warc.gz").read_bytes()
    # A cut between two records leaves a whole archive.
    record = whole.index(b"\x1f\x8b\x08", len(whole) // 2)
    for length in (record + 20, record + 150):
        Path("cut.warc.gz").write_bytes(whole[:length])
        assert "cut short" in cli("--from", "cut.warc.gz").stderr
    Path("notes").write_text("Some notes\n")
    Path("empty").touch()
    assert "use --from a.warc.gz" in cli("a.warc.gz", status=2).stderr
    cli(site.url, "--from", "a.warc.gz", "--state", "bare")
    for name, complaint in [
        ("notes", "no state, nor a WARC"),
        ("empty", "no state, nor a WARC"),
        ("nothing", "cannot read"),
        ("bare", "keeps no bodies"),
    ]:
        assert complaint in cli("--from", name, status=2).stderr
    assert (
        "named twice"
        in cli("--from", "a.warc.gz", "-o", "a.warc.gz", "--overwrite", status=2).stderr
    )
    assert Path("a.warc.gz").read_bytes() == whole
