import shutil
from pathlib import Path

import pytest

from tests.audit.test_warc import archived
from tests.cluster.support import Cluster, Server
from tests.keeping.helpers import listing, shop, stock
from tests.support import read_csv, reply

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")


def test_what_is_fetched_again_after_redis_went_back_is_archived_once(serve):
    site, server = serve(shop()), Server(Path())
    try:
        cluster = Cluster(server.url)
        Path("job.toml").write_text('from = "a.warc.gz"')
        assert "--from is for local" in cluster("submit", "--job", "job.toml", status=2).stderr
        cluster("submit", site.url, "-o", "a.warc.gz")
        server.client.save()
        for _ in range(2):
            cluster("node")
            cluster("export", "--drain", "-o", "a.warc.gz")
            server.kill()
            server.start()
    finally:
        server.kill()
    assert min(site.hits.values()) == 2
    assert sorted(url for url, _, _ in archived()) == sorted(site.origin + p for p in site.routes)


def test_a_listing_that_breaks_goes_on_when_it_is_submitted_again(serve):
    routes, server = listing(stock(40)), Server(Path())
    site = serve(routes | {"/?page=3": reply(status=500)})
    job = (site.url, "--each", "li", "--field", "name=a", "--next", ".next", "--retries", 0)
    try:
        cluster = Cluster(server.url)
        for local in (("--require", "name"), ("--summary", "s.json")):
            assert local[0] in cluster("submit", *job, *local, status=2).stderr
        cluster("submit", *job)
        assert "cut short" in cluster("node", status=3).stderr
        assert "page=3" in cluster("export", "-o", "a.csv", status=3).stderr
        site.routes = routes
        cluster("submit", *job)
        cluster("node")
        cluster("export", "-o", "a.csv")
    finally:
        server.kill()
    assert [row["name"] for row in read_csv("a.csv")] == [f"Thing {n}" for n in range(40)]
