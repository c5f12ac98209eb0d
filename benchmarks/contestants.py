"""The command line of each contestant. Those that extract anything write out.jsonl or out.csv."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks.machine import HERE, PEERS_PYTHON, program
from benchmarks.servers import Server
from benchmarks.sites import FIELDS, certificate

PROGRAMS = HERE / "programs"
CRAWL = (sys.executable, "-m", "tornado_crawl")
JSONL = ("-o", "out.jsonl")
FIELD_OPTIONS = tuple(f"--field={name}={selector}" for name, selector in FIELDS.items())
SOUP_HANDLER = ("--handler", str(PROGRAMS / "soup_handler.py"))


@dataclass(frozen=True)
class Contestant:
    name: str
    command: Sequence[str]
    copies: int = 1  # started together, and timed until the last one ends
    before: Sequence[Sequence[str]] = ()  # commands that are not timed, run in the same folder
    after: Sequence[Sequence[str]] = ()
    exits: Sequence[int] = (0,)
    files: dict[str, str] = field(default_factory=dict)  # written to that folder first
    may_miss_pages: bool = False  # a yardstick that no target rests on


def ours(*arguments: str, name: str = "ours", **details: Any) -> Contestant:
    return Contestant(name, [*CRAWL, *arguments], **details)


def our_api(
    url: str, options: dict[str, Any], name: str = "ours, Python API", **details: Any
) -> Contestant:
    command = [sys.executable, str(PROGRAMS / "api_job.py"), url, json.dumps(options)]
    return Contestant(name, command, **details)


def our_crawls(server: Server, workers: int = 100) -> list[Contestant]:
    """The command line and the Python API, with their defaults."""
    options = [f"--workers={workers}", *_trust(server, "--ca-file")]
    api = [sys.executable, str(PROGRAMS / "api_crawl.py"), *server.urls, *options]
    return [ours(*server.urls, *options, *JSONL), Contestant("ours, Python API", api)]


def on_one_core(server: Server) -> list[Contestant]:
    """Ours, and the bare script on the same libraries, which is the floor for it."""
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    bare = [sys.executable, str(PROGRAMS / "bare_crawl.py"), server.url]
    return [
        Contestant("ours, one core", [*pinned, *CRAWL, server.url, "--workers=100", *JSONL]),
        Contestant("bare script", [*pinned, *bare]),
    ]


def scrapy(*arguments: str, name: str = "Scrapy", **details: Any) -> Contestant:
    return Contestant(name, _peer("scrapy_crawl.py", *arguments), **details)


def aiohttp(server: Server, workers: int = 100) -> Contestant:
    options = [f"--workers={workers}", *_trust(server, "--ca-file")]
    return Contestant("aiohttp", _peer("aiohttp_crawl.py", *server.urls, *options))


def wget2(server: Server) -> Contestant:
    """It extracts and saves nothing. With no latency, its five threads are faster than 100."""
    options = ["--recursive", "--level=0", "--quiet", "--no-ocsp", "--no-hsts", "--no-hpkp"]
    options += ["--delete-after", *_trust(server, "--ca-certificate")]
    # Like wget, it exits 8 when any link is broken. Its parser overlooks some links.
    return Contestant("wget2", ["wget2", *options, *server.urls], exits=(0, 8), may_miss_pages=True)


def wget(server: Server, *options: str) -> Contestant:
    command = ["wget", "--recursive", "--level=inf", "--quiet", "--no-hsts", *options]
    command += [*_trust(server, "--ca-certificate"), server.url]
    return Contestant("wget", command, exits=(0, 8))


def linkchecker(server: Server) -> Contestant:
    """Without its slow anchor plug-in, which ours does the work of."""
    command = ["linkchecker", "--config=rc", "--threads=100", "--no-status", "--no-warnings"]
    command += ["--output=csv", r"--ignore-url=^(?!http://127\.0\.0\.1:)\w+:", server.url]
    files = {"rc": "[checking]\nmaxrequestspersecond=1000000\n"}
    return Contestant("LinkChecker", command, exits=(0, 1), files=files)


def empty_redis(url: str) -> list[str]:
    return [program("redis-cli"), "-u", url, "flushall"]


def cluster(redis: str, *job: str, name: str, nodes: int = 1, workers: int = 100) -> Contestant:
    """Time the nodes of a crawl that was submitted before and is exported after."""
    where = ("bench", "--redis", redis)
    return ours(
        *("cluster", "node", *where, f"--workers={workers}"),
        name=name,
        copies=nodes,
        before=[empty_redis(redis), [*CRAWL, "cluster", "submit", *where, *job]],
        after=[[*CRAWL, "cluster", "export", *where, *JSONL]],
    )


def _peer(script: str, *arguments: str) -> list[str]:
    return [str(PEERS_PYTHON), str(PROGRAMS / script), *arguments]


def _trust(server: Server, option: str) -> list[str]:
    return [f"{option}={certificate(len(server.urls))}"] if server.site.tls else []
