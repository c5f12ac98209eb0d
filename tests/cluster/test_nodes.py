"""Whole crawls by node processes, when nothing goes wrong."""

import json
import signal
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.cluster.support import Held, contents, ends, tree
from tests.support import cli, in_turn, page, redirect, reply, wait_until


def local(*arguments):
    lines = cli(*arguments, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


def done_by(node):
    return int(ends(node).partition("This node did ")[2].split()[0])


def test_three_nodes_fetch_each_url_once_and_find_what_a_local_crawl_does(serve, cluster):
    site = serve(tree(150, delay=0.02))
    site.routes["/149"] = page("/moved", "/missing", "/private", "http://other.invalid/")
    site.routes["/moved"] = redirect("/target")
    site.routes["/target"] = page(title="Target")
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /private"
    nodes = cluster.waiting_nodes(*[("--workers", 5)] * 3, cold=True)  # so their hash seeds differ
    cluster("submit", site.url, "--field", "title=title")
    assert all(done_by(node) for node in nodes)
    assert set(Counter(hit.path for hit in site.log).values()) == {1}
    assert contents(cluster.records()) == contents(local(site.url, "--field", "title=title"))


def test_a_loopback_site_gets_the_workers_of_every_node(serve, cluster):
    held = Held(page())
    site = serve(otherwise=held)
    cluster("submit", site.url + "[1-20]")
    nodes = [cluster.node("--workers", 4) for _ in range(2)]
    wait_until(lambda: held.arrivals == 8)
    held.open()
    assert sum(map(done_by, nodes)) == 20


def test_per_host_holds_for_the_cluster_and_the_site_still_spreads(serve, cluster):
    site = serve(tree(100, delay=0.03))
    nodes = cluster.waiting_nodes((), (), ())
    cluster("submit", site.url, "--per-host", 2)
    assert all(done_by(node) for node in nodes)
    assert site.peak == 2


def test_crawl_delay_holds_for_the_cluster(serve, cluster):
    site = serve({**tree(8), "/robots.txt": "User-agent: *\nCrawl-delay: 0.25"})
    nodes = cluster.waiting_nodes((), ())
    cluster("submit", site.url)
    assert all(done_by(node) for node in nodes)
    assert min(b.time - a.time for a, b in pairwise(site.log)) > 0.2


def test_retry_after_holds_for_the_cluster(serve, cluster):
    site = serve(tree(30, delay=0.01))
    site.routes["/12"] = in_turn(reply("", 429, {"Retry-After": 1}), page())
    nodes = cluster.waiting_nodes((), ())
    cluster("submit", site.url, "--per-host", 1)
    assert sum(map(done_by, nodes)) == 30
    refused = [hit.path for hit in site.log].index("/12")
    assert site.log[refused + 1].time - site.log[refused].time >= 1


def test_lists_ranges_and_sitemaps_are_shared_out(serve, cluster):
    site = serve(otherwise=page())
    site.routes["/sitemap.xml"] = reply(
        f"<urlset><url><loc>{site.url}mapped</loc></url></urlset>",
        headers={"Content-Type": "application/xml"},
    )
    listed = "".join(f"{site.url}listed/{n}\n" for n in range(5))
    cluster("submit", site.url + "item/[1-4100]", "-i", "-", "--sitemap", stdin=listed)
    for node in [cluster.node("--workers", 8) for _ in range(2)]:
        ends(node)
    assert len(site.hits) == 4100 + 5 + 2 and set(site.hits.values()) == {1}


def test_max_pages_ends_an_endless_range(serve, cluster):
    site = serve(otherwise=page())
    cluster("submit", site.url + "[1-999999999]", "--max-pages", 7)
    cluster("node")
    assert site.hits.total() == 7


def test_a_redirect_keeps_its_cookie_and_leaves_one_record(serve, cluster):
    def guarded(request):
        has_cookie = f"{request.path[1:]}=1" in request.headers.get("Cookie", "")
        request.follow(page(title="In") if has_cookie else redirect(f"/set{request.path}"))

    site = serve({f"/p{n}": guarded for n in range(12)})
    for n in range(12):
        site.routes[f"/set/p{n}"] = redirect(f"/p{n}", headers={"Set-Cookie": f"p{n}=1; Path=/"})
    nodes = cluster.waiting_nodes(*[("--workers", 2, "--roles", "download")] * 2, ())
    cluster("submit", site.url + "p[0-11]")
    for node in nodes:
        ends(node)
    records = site.by_path(cluster.records())
    assert [records[f"/p{n}"]["title"] for n in range(12)] == ["In"] * 12
    assert cluster.status()["outcomes"] == {"ok": 12, "redirect": 12}


def test_a_job_file_gives_named_nodes_their_roles(serve, cluster):
    site = serve(tree(20))
    Path("job.toml").write_text(
        f'url = "{site.url}"\nlease = 5\n'
        '[nodes.fetcher]\nroles = ["download"]\nworkers = 7\n'
        '[nodes.parser]\nroles = "harvest"\nprocesses = 1\n'
    )
    cluster("submit", "--job", "job.toml")
    assert "Did you mean 'parser'?" in cluster("node", "--as", "parse", status=2).stderr
    fetcher = cluster.node("--as", "fetcher")
    wait_until(lambda: cluster.status()["unharvested"])
    shown = " ".join(cluster("status").stdout.split())
    assert "fetcher download 7 workers" in shown and "pages/s" in shown
    assert "No node has the harvest role." in shown and "the download role" not in shown
    cluster("node", "--as", "parser")
    assert done_by(fetcher) == 20
    assert contents(cluster.records()) == contents(local(site.url))


def test_a_staying_node_takes_what_is_sent_until_it_is_stopped(serve, cluster):
    site = serve({"/": page(), "/extra": page("/more")}, otherwise=page())
    cluster("submit", site.url)
    node = cluster.node("--stay")
    wait_until(lambda: cluster.status()["state"] == "finished")
    cluster("send", site.url + "extra", site.url, site.url + "n/[1-2]")
    wait_until(lambda: len(site.hits) == 5)
    cluster("stop")
    assert done_by(node) == 5
    assert site.hits == dict.fromkeys(["/", "/extra", "/more", "/n/1", "/n/2"], 1)


def test_a_stopped_crawl_resumes_without_fetching_anything_again(serve, cluster):
    site = serve(tree(20))
    site.routes["/"] = held = Held(site.routes["/"])
    cluster("submit", site.url)
    node = cluster.node()
    wait_until(lambda: held.arrivals)
    cluster("stop")
    held.open()
    assert "stopped, 1 done, 8 to go" in ends(node, 3)
    assert "differs in --depth" in cluster("submit", site.url, "--depth", 3, status=2).stderr
    assert "Resumed" in cluster("submit", site.url, "--per-host", 1).stderr
    cluster("node")
    assert len(site.hits) == site.hits.total() == 20 and site.peak == 1


def test_a_node_that_is_told_to_leave_finishes_its_pages_first(serve, cluster):
    site = serve(tree(60, delay=0.05))
    cluster("submit", site.url)
    leaving = cluster.node("--workers", 4)
    wait_until(lambda: len(site.log) > 5)
    leaving.send_signal(signal.SIGINT)
    ends(leaving, 130)
    cluster("node")
    assert len(site.hits) == 60 and site.hits.total() <= 61  # its last page is checked once


def test_a_host_that_stays_down_is_no_finished_crawl(serve, cluster):
    site = serve({**tree(5), "/robots.txt": reply("", 503)})
    cluster("submit", site.url, "--patience", 0)
    assert "Gave up on 127.0.0.1" in cluster("node", status=3).stderr
    del site.routes["/robots.txt"]
    cluster("submit", site.url)
    cluster("node")
    assert len(site.hits) == 5


def test_a_start_url_whose_host_never_answered_is_tried_again_on_a_resume(serve, cluster):
    site = serve(tree(3))
    site.stop()
    cluster("submit", site.url, "--retries", 0)
    assert "No start URL could be fetched" in cluster("node", status=1).stderr
    site.start()
    cluster("submit", site.url)
    cluster("node")
    assert cluster.status()["outcomes"] == {"ok": 3}
    assert [record["outcome"] for record in cluster.records()] == ["ok"] * 3


def test_the_join_timeout_gives_the_work_back_at_once(serve, cluster):
    site = serve({"/": in_turn(lambda request: time.sleep(5), page())})
    cluster("submit", site.url, "--lease", 600)
    assert "join timeout" in cluster("node", "--join-timeout", 0.5, status=3).stderr
    cluster("node")
    assert cluster.status()["outcomes"] == {"ok": 1}


def test_the_join_timeout_also_ends_the_wait_for_a_submit(cluster):
    assert "Nobody submitted docs" in cluster("node", "--join-timeout", 0.1, status=1).stderr


def test_crawls_share_a_redis_and_delete_removes_only_one(serve, cluster, server):
    site = serve(tree(3))
    cluster("submit", site.url, name="docs.2")
    kept = set(server.client.keys())
    cluster("submit", site.url)
    node = cluster.node("--stay")
    wait_until(lambda: cluster.status()["state"] == "finished")
    assert cluster("status", name=None).stdout.splitlines() == [
        "docs: finished, 3 done, 0 to go, 1 node",
        "docs.2: running, 0 done, 1 to go, 0 nodes",
    ]
    assert "already a crawl docs" in cluster("submit", site.url, status=2).stderr
    cluster("delete")
    assert "was deleted" in ends(node, 1)
    assert set(server.client.keys()) == kept
    assert "Did you mean 'docs.2'?" in cluster("status", status=2).stderr
