import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import cli, read_csv

pytestmark = [pytest.mark.long, pytest.mark.real]


@pytest.fixture
def admin():
    command = [sys.executable, Path(__file__).with_name("django_site.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/admin/"
        finally:
            server.kill()


@pytest.mark.parametrize("login", ["login/", ""])
def test_a_real_admin_is_crawled_through_a_lost_session(admin, login):
    command = (admin, f"{admin}auth/user/", "--login", admin + login, "--form", "username=ada")
    assert "form again" in cli(*command, "--form", "password=wrong", status=1).stderr

    options = ("--field", "name=.field-name .readonly", "--workers", 8, "-o", "a.csv")
    options += ("--ignore-robots",)  # every page of the admin says nofollow
    assert "logging in again" in cli(*command, "--form", "password=lovelace", *options).stderr
    rows = read_csv("a.csv")
    assert sorted(row["name"] for row in rows if row["url"].endswith("/change/")) == sorted(
        f"Group {n}" for n in range(30)
    )
    assert [row["status"] for row in rows if row["url"].endswith("auth/user/")] == ["403"]
    assert not [row for row in rows if "Log in" in row["title"] or "login" in row["redirect_to"]]
