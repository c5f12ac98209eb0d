"""The server for agents, through the SDK's own client."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from tests.session.support import article, awaited, until
from tests.support import COMMAND, cli, page, redirect, reply
from tornado_crawl import GuardedSession
from tornado_crawl.mcp.parts import PART, parts_of_text
from tornado_crawl.mcp.tools import server_for

LONG = "".join(f"<h2>Chapter {n}</h2><p>{f'Word{n} ' * 900}</p>" for n in range(8))
SHOP = "".join(
    f"<li class=item><h3><a href=/item/{n}>Kettle {n}</a></h3><b class=price>${n}.50</b></li>"
    for n in range(1, 13)
)
SHOP = page(body=f"<main><ul>{SHOP}</ul><a rel=next href=/shop2>Next</a></main>")


@contextlib.asynccontextmanager
async def client_for(*urls, **options):
    async with GuardedSession(urls, **options) as session, Client(server_for(session, 5)) as client:
        yield client


async def text(client, tool, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == is_error, result.content
    return result.content[0].text


async def data(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


@awaited
async def test_a_long_page_comes_in_parts_that_fit_together(serve):
    site = serve({"/": page(title="Book", body=LONG)})
    async with client_for(site.url) as client:
        parts = [await text(client, "read_page", url=site.url, part=n) for n in (1, 2, 3)]
        assert "the last is 3" in await text(client, "read_page", True, url=site.url, part=4)
    assert parts[0].startswith(f"URL: {site.url}\nTitle: Book\nPart 1 of 3. For more")
    whole = "".join(part.partition("\n\n")[2] for part in parts)
    assert [whole.count(f"Word{n}") for n in range(8)] == [900] * 8
    assert site.hits == {"/": 1}


@given(st.text("ab #\n"), st.integers(1, 9))
def test_parts_lose_nothing_and_keep_to_their_size(whole, size):
    parts = parts_of_text(whole, size)
    assert "".join(parts) == whole
    assert max(map(len, parts)) <= size


@awaited
async def test_a_crawl_keeps_to_the_servers_limit_and_tells_its_progress(serve):
    async def note(done, total, message):
        progress.append((done, total))

    progress, long = [], reply(page(title="Long", body=LONG + LONG.replace("Word", "Term")))
    site = serve({"/0": long, "/1": reply(status=404)}, article)
    async with client_for(site.url) as client:
        arguments = {"url": site.url, "max_pages": 1000}
        found = (await client.call_tool("crawl_site", arguments, None, note)).structured_content
    assert progress == [(n, 5) for n in range(1, 6)]
    assert found["failures"] == [{"url": site.url + "1", "error": "HTTP 404"}]
    assert found["not_followed"] == {"beyond --max-pages": 4}
    assert [each["title"] for each in found["pages"] if not each["is_whole"]] == ["Long"]
    assert 2 * PART < sum(len(each["markdown"]) for each in found["pages"]) <= 3 * PART


@awaited
async def test_json_is_read_and_a_picture_is_not(serve):
    site = serve(
        {
            f"/{kind}": reply('{"bird":"wren"}', headers={"Content-Type": f"{group}/{kind}"})
            for group, kind in (("application", "json"), ("image", "png"))
        }
    )
    async with client_for(site.url) as client:
        assert '"bird": "wren"' in await text(client, "read_page", url=site.url + "json")
        assert "with no text" in await text(client, "read_page", True, url=site.url + "png")


@awaited
async def test_rows_are_found_or_selected(serve):
    site = serve({"/": SHOP, "/old": redirect("/")})
    async with client_for(site.url) as client:
        found = await data(client, "get_rows", url=site.url)
        again = await data(client, "get_rows", url=site.url + "old", **found["selectors"])
        assert "HTTP 404" in await text(client, "get_rows", True, url=site.url + "x", table="table")
    assert (found["total"], found["next_url"]) == (12, site.url + "shop2")
    assert "Kettle 1" in found["rows"][0].values()
    assert again["rows"] == found["rows"]


@awaited
async def test_the_caller_can_reach_nothing_but_public_pages_and_the_operators_site(serve):
    inner = serve(otherwise=article, address="127.0.0.2")
    cookie = reply(page(), headers={"Set-Cookie": "sid=secret"})
    site = serve({"/": cookie, "/away": redirect(inner.url)}, article)
    Path("notes.txt").write_text("secret")
    refused = {
        inner.url: "private address",
        site.url + "away": "private address",
        site.url + "posts/7/delete": "may change the site",
        f"file://{Path('notes.txt').absolute()}": "not an http",
        "./notes.txt": "not an http",
    }
    async with client_for(site.url) as client:
        tools = (await client.list_tools()).tools
        for url, cause in refused.items():
            for tool in tools:
                assert cause in await text(client, tool.name, True, url=url)
        for selector in ("header:set-cookie", " header:Set-Cookie::re(.*)", "input:column_1"):
            said = await text(client, "get_rows", True, url=site.url, fields={"a": selector})
            assert "content" in said
    assert not inner.connections and site.hits.keys() == {"/away"}
    assert {name for tool in tools for name in tool.input_schema["properties"]} == {
        *("url", "part", "max_pages", "depth", "scope", "fields", "each", "table")
    }


@awaited
async def test_a_cancelled_call_frees_its_place(serve):
    gate = threading.Event()
    site = serve({"/slow": lambda _: gate.wait(60)}, article)
    async with client_for(site.url, per_host=1, timeout=200) as client:
        slow = asyncio.create_task(client.call_tool("crawl_site", {"url": site.url + "slow"}))
        await until(lambda: site.hits["/slow"])
        slow.cancel()
        assert "# Page 1" in await text(client, "read_page", url=site.url + "1")
    gate.set()


@pytest.mark.long
@awaited
async def test_the_command_speaks_on_stdio_and_sends_credentials_to_their_site_alone(serve):
    other = serve(otherwise=article, address="127.0.0.2")
    own = serve({"/away": redirect(other.url + "1"), "/shop": SHOP}, article)
    arguments = [*COMMAND[1:], "mcp", own.url, "--header=X-Key: env:KEY", "--allow-private"]
    command = StdioServerParameters(
        command=COMMAND[0], args=arguments, env={**os.environ, "KEY": "k"}
    )
    async with Client(command) as client:
        assert "# Page 1" in await text(client, "read_page", url=own.url + "away")
        assert len((await data(client, "crawl_site", url=other.url))["pages"]) == 9
        rows = await data(client, "get_rows", url=own.url + "shop", each="li", fields={"a": "b"})
        assert rows["rows"][0] == {"a": "$1.50"}
    assert {hit.headers["X-Key"] for hit in own.log} == {"k"}
    assert {hit.headers["X-Key"] for hit in other.log} == {None}


@pytest.mark.long
@pytest.mark.parametrize("status", [0, 130])
def test_the_server_ends_with_its_input_or_on_a_signal(status):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "mcp"], **pipes) as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        assert '"id":1' in server.stdout.readline()
        server.send_signal(signal.SIGTERM) if status else server.stdin.close()
        assert server.wait(60) == status


@pytest.mark.long
def test_credentials_need_their_site():
    assert "Name the site" in cli("mcp", "--auth=a:b", status=2).stderr


def test_without_the_extra_the_error_names_the_install_command():
    code = "import sys; sys.modules['mcp'] = None; from tornado_crawl.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "mcp"], capture_output=True, text=True)
    assert done.returncode == 2 and "pip install 'tornado-crawl[mcp]'" in done.stderr
