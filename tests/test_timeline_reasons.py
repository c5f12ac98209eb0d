"""`--timeline` tells the login's time and the browser's from the server's and from idleness."""

import shutil
from pathlib import Path

import pytest

from tornado_crawl import crawl
from tornado_crawl.demo import practice_site


def test_workers_wait_for_the_login(serve):
    form = {"user": "ada", "password": "lovelace"}
    with practice_site(latency=0.05) as site:
        crawl(site + "members/item/[1-4]", login=site + "login", form=form, timeline="t.svg")
    picture = Path("t.svg").read_text(encoding="utf-8")
    assert "waiting for the login" in picture and "in the browser" not in picture


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_browsers_time_is_not_the_servers(serve):
    with practice_site(latency=0) as site:
        crawl(site + "app/", render=True, depth=0, workers=1, timeline="t.svg")
    picture = Path("t.svg").read_text(encoding="utf-8")
    assert "in the browser" in picture and "waiting for the login" not in picture
