"""The test bed itself is sound: its accounts work, and its snapshots can tell a change."""

import pytest

from tests.real.conftest import EVERY
from tests.real.software import Visitor

pytestmark = [pytest.mark.real, pytest.mark.long]


@pytest.mark.parametrize("name", EVERY)
def test_a_snapshot_shows_a_change_and_not_a_visit(tmp_path, name):
    with EVERY[name](tmp_path) as site:
        before = site.snapshot()
        assert not Visitor().open(site.origin + site.front)[1].select(site.member)
        for credentials in (site.members_credentials, site.credentials):
            visitor = Visitor()
            visitor.submit(*credentials.values())
            for path in (site.front, *site.pages.values()):
                assert visitor.open(site.origin + path)[1].select(site.member), path
        visitor.open(site.origin + site.admin)
        assert site.snapshot() == before

        path, values = site.change
        visitor.submit(site.origin + path, values) if values else visitor.open(site.origin + path)
        assert site.snapshot() != before
