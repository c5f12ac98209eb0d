"""The resolver here is always a mock, and so is the one address that counts as public."""

import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import page
from tornado_crawl import crawl
from tornado_crawl.audit.verdicts import Verdicts
from tornado_crawl.net import guard
from tornado_crawl.net.client import CurlClient
from tornado_crawl.store.state import Store

HERE = ["127.0.0.1"]


def send_each(*urls, guarded=False, **options):
    async def run():
        client = CurlClient(force_instance=True, **options)
        try:
            return [await client.send(url, guarded=guarded) for url in urls]
        finally:
            client.close()

    return asyncio.run(run())


def test_a_name_is_looked_up_once_and_localhost_never(serve, names):
    site = serve(otherwise=page())
    names.known["site.test"] = HERE
    starts = [f"http://{name}:{site.port}/[1-30]" for name in ("site.test", "a.localhost")]
    assert crawl(starts).summary.outcomes == {"ok": 60}
    assert names.asked == ["site.test"]


def test_slow_names_do_not_hold_up_the_others(serve, names):
    site = serve(otherwise=page())
    names.known |= {f"slow{n}.test": names.slow for n in range(80)} | {"quick.test": HERE}

    async def run():
        client = CurlClient(force_instance=True)
        slow = [asyncio.create_task(client.send(f"http://slow{n}.test/")) for n in range(80)]
        while len(names.asked) < 80:
            await asyncio.sleep(0.01)
        quick = await client.send(f"http://quick.test:{site.port}/")
        assert not any(task.done() for task in slow)
        client.close()
        return quick

    assert asyncio.run(asyncio.wait_for(run(), 30)).status == 200


def test_the_process_ends_without_waiting_for_a_lookup(tmp_path):
    program = (
        "import socket, threading, tornado_crawl.cli;"
        "socket.getaddrinfo = lambda *a, **k: threading.Event().wait();"
        "tornado_crawl.cli.main()"
    )
    command = [sys.executable, "-c", program, "http://slow.test/", "--join-timeout", "0.3"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=25, cwd=tmp_path)
    assert "The join timeout ended the crawl" in done.stderr


def test_a_resolver_that_is_away_is_waited_for_beyond_the_retries(serve, names, monkeypatch):
    monkeypatch.setattr("tornado_crawl.download.pacer.back_off", lambda *_: 0.01)
    site, answers = serve({"/": page()}), [socket.EAI_AGAIN] * 6
    names.known["site.test"] = lambda: answers.pop() if answers else HERE
    assert crawl(f"http://site.test:{site.port}/").summary.outcomes == {"ok": 1}


def test_only_a_name_that_does_not_exist_is_a_broken_link(serve, names):
    site = serve({"/": page("http://gone.test/", "http://away.test/", "http://slow.test/")})
    names.known |= {"away.test": socket.EAI_AGAIN, "slow.test": names.slow}
    crawl(site.url, check="all", state="state", retries=0, timeout=1)
    with Store.open(Path("state")) as store:
        troubles = Verdicts(store).troubles
    assert {url: trouble.verdict for url, trouble in troubles.items()} == {
        "http://gone.test/": "broken",
        "http://away.test/": "unverified",
        "http://slow.test/": "unverified",
    }


def test_a_resolver_that_has_lost_a_good_name_is_not_believed(serve, names):
    answers = [HERE, HERE]
    names.known["good.test"] = lambda: answers.pop() if answers else socket.EAI_NONAME
    good = f"http://good.test:{serve().port}/"
    _, online, offline = send_each(good, "http://a.test/", "http://b.test/")
    assert online.error == "no such host"
    assert offline.error.startswith("the name resolver failed")


def test_a_proxys_name_is_told_from_the_hosts(serve, names):
    proxy = f"proxy.test:{serve(otherwise='text').port}"
    assert "the proxy's name" in send_each("http://site.test/", proxy=proxy)[0].error
    names.known["proxy.test"] = HERE
    assert send_each("http://site.test/", proxy=proxy)[0].body == b"text"
    assert "site.test" not in names.asked


@pytest.mark.parametrize("order", [1, -1])
def test_a_private_address_is_not_blamed_for_the_public_one(serve, names, monkeypatch, order):
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.2")
    private = serve(otherwise=page())
    names.known["both.test"] = ["127.0.0.1", "127.0.0.2"][::order]
    url = f"http://both.test:{private.port}/"
    assert send_each(url, guarded=True)[0].error.startswith("connection refused")
    with socket.create_server(("127.0.0.2", private.port)):  # it never answers
        assert send_each(url, guarded=True, timeout=0.3)[0].error == "timed out"
    assert not private.connections
