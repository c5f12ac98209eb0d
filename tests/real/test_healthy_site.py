"""A site with nothing wrong is not taken for a wall, though many of its pages look alike."""

import logging

import pytest

from tornado_crawl import crawl

pytestmark = [pytest.mark.real, pytest.mark.long]

#: A busy machine stays well within the timeouts. A healthy site needs no patience.
BOUNDS = {"max_pages": 150, "timeout": 300, "join_timeout": 600, "patience": 5}


@pytest.mark.xdist_group("redmine")
@pytest.mark.parametrize(
    ("start", "options"),
    [
        # A project's overview has many URLs, which differ in `?jump=`.
        pytest.param("/projects", {}, id="projects"),
        pytest.param("/", {"workers": 1}, id="one-worker"),
        # The session keeps the last filter, so this list comes to look like a filtered one.
        pytest.param("/projects/birds/issues", {"ignore_robots": True}, id="issues"),
    ],
)
def test_a_members_redmine_is_no_wall(redmine, caplog, start, options):
    caplog.set_level(logging.INFO, "tornado_crawl")
    before, earlier = redmine.snapshot(), len(redmine.requests())
    options = {"state": "site.db", **BOUNDS, **options}
    records = crawl(redmine.origin + start, **options, **redmine.credentials)

    assert [said for said in caplog.messages if "in place of pages that it served" in said] == []
    assert records.summary.ending == "finished"
    assert sum(record.outcome == "ok" for record in records) >= 50
    assert len(redmine.requests()) - earlier <= 2 * len(records)
    assert redmine.snapshot() == before
