"""What one node learns of a shape of link holds on all of them."""

from tests.cluster.support import ends
from tests.crawling.members import as_member, club, rows, titled
from tests.crawling.test_order import CONTENT, book
from tests.support import redirect


def test_one_order_is_sent_among_all_nodes_and_a_guests_view_is_kept(serve, cluster):
    controls = [(f"/birds/{n}/frob", "Frob") for n in range(40)]
    front = rows(*controls, ("/cart/clear", "Clear"))
    site = club(serve, front, {"/cart/clear": titled}, otherwise=redirect("/"))
    cluster("submit", site.url, "--auth", "env:BOTH")
    options = ("--allow-env", "BOTH", "--workers", 3)
    for node in [cluster.node(*options, env={"BOTH": "me:hunter2"}) for _ in range(3)]:
        ends(node)
    assert sum(count for path, count in as_member(site).items() if path != "/") == 1
    assert [record.get("as_guest") for record in cluster.records()] == [None, True]
    assert cluster("status").stdout.count("This request may have changed something") == 1


def test_a_cluster_spends_its_limit_on_the_content_too(serve, cluster):
    site = serve(otherwise=book)
    cluster("submit", site.url + "book/0/0", "--keep-param", "*", "--max-pages", 150)
    for node in [cluster.node("--workers", 1) for _ in range(2)]:
        ends(node)
    records = cluster.records()
    assert len(records) == 150 and site.by_path(records).keys() >= CONTENT
