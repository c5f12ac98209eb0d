"""Nodes that die, freeze or are cut off, and a Redis that restarts, fails over or refuses."""

import signal
import time
from pathlib import Path

import pytest
import trustme

from tests.cluster.support import Held, ends, free_port, tree
from tests.support import page, reply, wait_until

pytestmark = pytest.mark.long


def assert_whole(cluster, site, size):
    records = site.by_path(cluster.records())
    titles = {path: record["title"] for path, record in records.items()}
    assert titles == {f"/{n or ''}": f"Page {n}" for n in range(size)}


@pytest.mark.parametrize("fault", ["killed", "frozen", "cut off"])
def test_a_silent_nodes_work_is_redone_and_recorded_once(serve, cluster, server, relay_to, fault):
    site, relay = serve(tree(20)), relay_to(server)
    real, site.routes["/1"] = site.routes["/1"], (held := Held(page(title="Late")))
    cluster("submit", site.url, "--lease", 1)
    victim = cluster.node(url=relay.url)
    wait_until(lambda: held.arrivals)
    site.routes["/1"] = real
    if fault == "cut off":
        relay.is_cut = True
    else:
        victim.send_signal(signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
    cluster("node")
    held.open()
    if fault != "killed":
        relay.mend() if fault == "cut off" else victim.send_signal(signal.SIGCONT)
        ends(victim)
    assert_whole(cluster, site, 20)
    assert cluster.status()["outcomes"] == {"ok": 20}


def test_neither_a_slow_download_nor_a_blocking_handler_loses_its_lease(serve, cluster):
    site = serve({"/1": reply(page(), delay=2.5), "/2": page()})
    Path("slow.py").write_text(
        "import time\ndef handle(page):\n    time.sleep(2.5 * page.url.endswith('2'))\n"
    )
    nodes = cluster.waiting_nodes(*[("--allow-handlers", "--workers", 1)] * 3)
    cluster("submit", site.url + "[1-2]", "--lease", 1.5, "--handler", "slow.py")
    for node in nodes:
        ends(node)
    assert site.hits == {"/1": 1, "/2": 1}


def test_nodes_wait_out_a_restart(serve, start_redis, cluster_at):
    server, site = start_redis("appendonly yes"), serve(tree(100, delay=0.02))
    cluster = cluster_at(server.url)
    nodes = cluster.waiting_nodes(*[("--workers", 2)] * 2)
    cluster("submit", site.url)
    wait_until(lambda: len(site.hits) > 30)
    server.kill()
    time.sleep(0.5)
    server.start()
    assert all("Redis is back" in ends(node) for node in nodes)
    assert_whole(cluster, site, 100)


@pytest.mark.parametrize("returns", [True, False])
def test_a_redis_that_is_gone_or_comes_back_empty_is_an_error(serve, cluster, server, returns):
    site = serve(tree(1))
    cluster("submit", site.url)
    node = cluster.node("--stay", "--redis-patience", 30 if returns else 0.2)
    wait_until(lambda: site.hits)
    server.kill()
    if returns:
        server.start()
    assert ("set appendonly to yes" if returns else "has not come back") in ends(node, 1)


@pytest.mark.slow
def test_commits_that_a_failover_rolls_back_are_fetched_again(
    serve, start_redis, cluster_at, relay_to
):
    master = start_redis()
    relay = relay_to(master)
    replica = start_redis(f"replicaof 127.0.0.1 {relay.port}")
    wait_until(lambda: replica.client.info()["master_link_status"] == "up")
    master.client.set("copied", 1)
    wait_until(lambda: replica.client.get("copied"))
    site = serve(tree(40))
    cluster_at(master.url)("submit", site.url)
    # The replica, which hears no more, is all that will be left of the master.
    relay.is_cut = True
    sentinel = start_redis(
        f"sentinel monitor main 127.0.0.1 {master.port} 1",
        f"sentinel known-replica main 127.0.0.1 {replica.port}",
        "sentinel down-after-milliseconds main 1000",
        "sentinel failover-timeout main 2000",
        sentinel=True,
    )
    dead = relay_to(master)
    dead.loses = lambda data: True
    cluster = cluster_at(f"redis+sentinel://127.0.0.1:{dead.port},127.0.0.1:{sentinel.port}/main")
    nodes = [cluster.node() for _ in range(2)]
    assert all("joins" in node.stderr.readline() for node in nodes)
    wait_until(lambda: cluster.status()["state"] == "finished")
    cluster("export", "-o", "followed.jsonl")
    assert all(node.poll() is None for node in nodes), "they left with nothing replicated"

    site.routes["/39"] = page(title="Changed")
    master.kill()
    for node in nodes:
        ends(node)
    assert set(site.hits.values()) == {2}
    cluster("export", "-o", "followed.jsonl")
    lines = Path("followed.jsonl").read_text().splitlines()
    assert len(lines) == 40 and sum("Changed" in line for line in lines) == 1


def test_a_password_is_checked_and_never_shown(serve, start_redis, cluster_at):
    server, site = start_redis(password="s3/cret"), serve(tree(1))
    cluster = cluster_at(server.url.replace("//", "//:s3%2Fcret@"))
    for url in (server.url, server.url.replace("//", "//:hunter2@")):
        said = cluster("node", url=url, status=1).stderr
        assert "password is wrong or missing" in said and "hunter2" not in said
    cluster("submit", site.url)


def test_tls_checks_the_servers_certificate(serve, start_redis, cluster_at, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
    files = [f"tls-{kind}-file {tmp_path}/server.pem" for kind in ("cert", "key")]
    server = start_redis("port 0", "tls-port {port}", "tls-auth-clients no", *files)
    url, site = f"rediss://127.0.0.1:{server.port}", serve(tree(3))
    cluster = cluster_at(f"{url}?ssl_ca_certs=ca.pem")
    assert "certificate verify failed" in cluster("status", url=url, status=1).stderr
    cluster("submit", site.url)
    cluster("node")
    assert len(site.hits) == 3


def test_an_unreachable_redis_is_an_error_at_once(cluster_at):
    cluster = cluster_at(f"redis://127.0.0.1:{free_port()}")
    assert "cannot be reached" in cluster("node", status=1).stderr


def test_a_redis_that_evicts_is_refused(serve, cluster, server):
    server.client.config_set("maxmemory-policy", "allkeys-lru")
    for command in (["submit", serve().url], ["node"]):
        assert "Set maxmemory-policy to noeviction" in cluster(*command, status=1).stderr
    assert not server.client.keys()


@pytest.mark.slow
def test_a_full_redis_stops_the_node_and_loses_nothing(serve, cluster, server):
    site = serve(tree(20))
    site.routes["/1"] = held = Held(site.routes["/1"])
    cluster("submit", site.url, "--lease", 1)
    node = cluster.node()
    wait_until(lambda: held.arrivals and cluster.status()["done"])
    server.client.config_set("maxmemory", 1)
    assert "is full" in ends(node, 1)
    held.open()
    cluster("export", "--drain", "-o", "out.jsonl")
    server.client.config_set("maxmemory", 0)
    cluster("node")
    cluster("export", "--drain", "-o", "out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == 20


def test_a_newer_layout_is_refused(serve, cluster, server):
    cluster("submit", serve().url)
    server.client.hset("tornado-crawl:{docs}:crawl", "format", 99)
    assert "Upgrade tornado-crawl" in cluster("node", status=2).stderr
