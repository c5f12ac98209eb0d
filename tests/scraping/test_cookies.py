from pathlib import Path

import pytest

from tests.support import page
from tornado_crawl import UsageError, crawl

LINE = "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\ta=b"


@pytest.mark.parametrize(
    "text",
    [
        f"# Netscape HTTP Cookie File\n\n{LINE}\n",
        f"\ufeff#HttpOnly_{LINE}\r\n",
        LINE.replace("\t", "    "),
        LINE.replace("FALSE", "false"),
        LINE.replace("id\t", "id \t"),
        *(LINE.replace("\t0\t", f"\t{expiry}\t") for expiry in ("", "-1", "99999999999.5")),
        f"{LINE}\n127.0.0.1\tFALSE\t/\tFALSE\t1\told\tx\nelse.test\tTRUE\t/\tFALSE\t0\tempty\t",
    ],
)
def test_the_cookie_is_sent_however_it_was_saved(serve, text):
    site = serve({"/": page()})
    Path("c.txt").write_bytes(text.encode())
    crawl(site.url, cookies="c.txt")
    assert site.log[-1].headers["Cookie"] == "id=a=b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"name": "id", "value": "s3cret"}]', "line 1: .* Netscape"),
        (LINE.replace("\t0\t", "\t1\t"), "have all expired"),
        ("# nothing", "it has none"),
    ],
)
def test_a_useless_file_is_refused_without_showing_it(serve, text, message):
    Path("c.txt").write_text(text)
    with pytest.raises(UsageError, match=message) as refusal:
        crawl(serve().url, cookies="c.txt")
    assert "s3cret" not in str(refusal.value)
