"""Addresses, names and settings that are wrong get a message that names the cause."""

import subprocess
import sys

import pytest

from tests.support import cli
from tornado_crawl.cluster.spec import checked_nodes
from tornado_crawl.frontier.redis.address import parse_address
from tornado_crawl.model.errors import UsageError


def test_addresses():
    plain = parse_address("redis://me:p%40ss@[::1]:7000/3")
    assert (plain.places, plain.shown) == ([("::1", 7000)], "redis://[::1]:7000/3")
    assert plain.login == {"username": "me", "password": "p@ss", "db": 3}
    watched = parse_address("rediss+sentinel://:pw@a:1,b/main/2?sentinel_password=other")
    assert (watched.places, watched.master) == ([("a", 1), ("b", 26379)], "main")
    assert watched.login["db"] == 2 and watched.sentinel_login == {"password": "other"}
    assert watched.tls and "pw" not in repr(watched) and "other" not in repr(watched)
    assert parse_address("unix:///run/r.sock?db=1").login["path"] == "/run/r.sock"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("host:6379", "expected redis://"),
        ("redis://", "expected redis://"),
        ("redis://host:port", "expected redis://"),
        ("redis://a:1,b:2", "expected redis://"),
        ("redis://:hunter2/x@host", "Percent-encode"),
        ("redis://:1?hunter2=x@host", "Percent-encode"),
        ("redis+sentinel://host", "/MASTER"),
        ("rediss://host?ssl_ca_cert=x", "Did you mean 'ssl_ca_certs'?"),
        ("redis://host?ssl_ca_certs=x", "needs TLS"),
    ],
)
def test_a_bad_address(url, cause):
    with pytest.raises(UsageError) as refusal:
        parse_address(url)
    assert cause in str(refusal.value) and "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"roles": "download"}, "a table of its own"),
        ({"a": {"role": "download"}}, "Did you mean 'roles'?"),
        ({"a": {"roles": ["downlaod"]}}, "Did you mean 'download'?"),
        ({"a": {"roles": []}}, "The roles are download and harvest"),
        ({"a": {"workers": 0}}, "[nodes.a]: --workers"),
    ],
)
def test_a_bad_table_of_nodes(table, cause):
    with pytest.raises(UsageError) as refusal:
        checked_nodes(table)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["node", "docs"], "TORNADO_CRAWL_REDIS"),
        (["submit", "http://site.test/"], "name comes first"),
        (["stauts"], "status"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in cli("cluster", *arguments, env={"TORNADO_CRAWL_REDIS": ""}, status=2).stderr


def test_a_missing_redis_package_gives_the_install_hint():
    program = "import sys; sys.modules['redis'] = None; from tornado_crawl.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "cluster", "status"], capture_output=True, text=True
    )
    assert done.returncode == 2 and "pip install 'tornado-crawl[cluster]'" in done.stderr


@pytest.mark.parametrize(
    "flags", [("--require", "a"), ("--summary", "s.json"), ("--trust-sitemap",)]
)
def test_what_a_cluster_cannot_honour_is_refused_with_the_reason(cluster, flags):
    said = cluster("submit", "http://127.0.0.1:1/", "--field", "a=h1", *flags, status=2).stderr
    assert f"{flags[0]} is for local crawls" in said
