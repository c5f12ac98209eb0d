"""On real programs, the printed command and the job give the rows that the program has."""

import pytest

from tests.inspect.helpers import assert_shown, commands_in, rows_from
from tests.real.django_admin import DjangoAdmin
from tests.real.oscar import PRODUCTS, Oscar
from tests.real.software import MEMBER, PASSWORD, TICKETS, TITLES, USER
from tests.real.trac import Trac
from tests.real.wordpress import WordPress
from tests.support import cli

pytestmark = [pytest.mark.real, pytest.mark.long]


@pytest.mark.parametrize(
    ("program", "path", "column", "titles"),
    [
        (WordPress, "/", "title", [*TITLES, "Hello world!"]),
        (Oscar, "/catalogue/", "title", [title for some in PRODUCTS.values() for title in some]),
        (Trac, "/query?status=new&max=4", "summary", TICKETS),
        (DjangoAdmin, "/admin/auth/user/", "username", [USER, MEMBER]),
    ],
)
def test_a_listing(tmp_path, program, path, column, titles):
    (folder := tmp_path / "site").mkdir()
    with program(folder) as site:
        before, login = site.snapshot(), site.login_flags if path.startswith("/admin") else ()
        report = cli("inspect", site.origin + path, *login, "-o", "job.toml").stdout
        for arguments in (commands_in(report)[0], ["--job", "job.toml"]):
            rows = rows_from(*arguments, "--workers", 1, env={"CRAWL_PASSWORD": PASSWORD})
            assert sorted(row[column] for row in rows) == sorted(titles)
            assert_shown(report, rows)
        assert site.snapshot() == before
