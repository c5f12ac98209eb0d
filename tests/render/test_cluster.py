"""Nodes that download render too, and those that only harvest need no browser."""

from pathlib import Path

import pytest

from tests.cluster.conftest import cluster, cluster_at, server, start_redis  # noqa: F401
from tests.cluster.support import ends
from tests.render.test_choice import late_discovery
from tests.render.test_steps import FORM, posts
from tests.support import in_turn


def test_pages_are_rendered_before_they_are_handed_over(serve, cluster):  # noqa: F811
    site = late_discovery(serve)
    cluster("submit", site.url + "p/0", "--render-all", "--field", "price=b")
    nodes = [
        cluster.node("--roles", "download"),
        cluster.node("--roles", "harvest", "--browser", "no"),
    ]
    for node in nodes:
        ends(node)
    found = sorted((record["fields"]["price"], record["rendered"]) for record in cluster.records())
    assert found == [("1.00", "settled"), ("9.50", "settled"), ("9.50", "settled")]


def test_a_node_does_a_kinds_pages_again(serve, cluster):  # noqa: F811
    cluster("submit", late_discovery(serve).url + "p/0", "--render")
    assert "3 done" in ends(cluster.node())
    assert [record["rendered"] for record in cluster.records()] == ["settled"] * 3


@pytest.mark.long
def test_a_node_takes_steps_with_its_own_secret_and_the_jobs_script(serve, cluster, monkeypatch):  # noqa: F811
    site = serve({"/": FORM.replace("id=q", "id=q type=password"), "/order": "<h1>In</h1>"})
    job = ("submit", site.url, "--field", "h1=h1")
    refusal = cluster(*job, "--do", "fill [type=password] lovelace", status=2).stderr
    assert "would be stored in Redis" in refusal
    Path("send.js").write_text("go.click()")
    cluster(*job, "--do", "fill #q env:WORD", "--do", "js send.js")
    Path("send.js").unlink()
    monkeypatch.setenv("WORD", "lovelace")
    ends(cluster.node("--allow-env", "WORD"))
    assert [record["fields"] for record in cluster.records()] == [{"h1": "In"}]
    assert posts(site) == [b"q=lovelace"]


@pytest.mark.long
def test_what_a_dead_node_has_posted_is_not_posted_again(serve, cluster):  # noqa: F811
    site = serve({"/": FORM, "/order": in_turn(lambda request: first.kill(), "<h1>Again</h1>")})
    first = cluster.node()
    cluster("submit", site.url, "--do", "click #go", "--lease", 1.5)
    first.wait()
    cluster.node().communicate()
    assert "may have been posted before" in cluster.records()[0]["error"]
    assert len(posts(site)) == 1
