"""Trac with tickets, a wiki and a git repository. Run as a program, it is the server."""

import re
import sys
from pathlib import Path
from urllib.parse import parse_qsl

from tests.real import wsgi
from tests.real.repository import COMMITS, FILES, make_repository
from tests.real.software import MEMBER, PASSWORD, TICKETS, TITLES, USER, Software

WIKI = (*TITLES, "Uninstall", "Uninstall/1", "Reset", "Admin/Logout")
#: Trac leaves it to the web server to ask who a user is.
LOGIN = b"""<!DOCTYPE html><title>Log in</title><form method="post" action="/login">
<input name="username"><input name="password" type="password"><button>Log in</button></form>"""


class Trac(Software):
    needs = ("git",)
    admin, login = "/admin", "/login"
    member = "form#logout"
    endless = (
        r"[?&](order|sort|desc|asc|from|daysback|format|old|old_path|annotate|col|max)="
        r"|/chrome/|/wiki/(Trac|Wiki[A-RT-Z]|Inter)"
    )
    change = ("/prefs", {"name": "Augusta"})
    restless = ("auth_cookie", "cache", "session", "session_attribute")

    def set_up(self):
        self.database = self.folder / "trac/db/trac.db"
        self.serve_python()
        self.pages = {title: f"/wiki/{title.replace(' ', '%20')}" for title in WIKI}
        self.pages |= {title: f"/ticket/{number}" for number, title in enumerate(TICKETS, 1)}
        self.content = {name: rf"^/browser/{re.escape(name)}($|\?rev=\w+$)" for name in FILES}
        commits = self.query("SELECT rev, message FROM revision")
        assert len(commits) == len(COMMITS)
        self.content |= {f"Commit {text.strip()}": f"^/changeset/{rev}" for rev, text in commits}

    def snapshot(self):
        """A member's preferences lie among the notes of what they looked at last."""
        preferences = self.query(
            "SELECT * FROM session_attribute WHERE authenticated "
            "AND name NOT LIKE 'query\\_%' ESCAPE '\\' AND name NOT LIKE 'timeline.%lastvisit'"
        )
        settings = (self.folder / "trac/conf/trac.ini").read_text()
        return super().snapshot() | {"preferences": sorted(preferences), "settings": settings}

    def end_sessions(self):
        self.query("DELETE FROM auth_cookie")


def fill(env):
    from trac.perm import PermissionSystem
    from trac.ticket.model import Ticket
    from trac.versioncontrol.api import RepositoryManager
    from trac.wiki.model import WikiPage

    PermissionSystem(env).grant_permission(USER, "TRAC_ADMIN")
    texts = {title: f"= {title} =\nAbout it." for title in WIKI}
    texts["WikiStart"] = "".join(f' * [wiki:"{title}"]\n' for title in WIKI)
    for title, text in texts.items():
        for author, ending in ((USER, ""), (MEMBER, "\nThat is all.")):
            page = WikiPage(env, title)
            page.text = text + ending
            page.save(author, "")
    for title in TICKETS:
        ticket = Ticket(env)
        ticket.populate({"summary": title, "reporter": MEMBER, "owner": USER, "status": "new"})
        ticket.insert()
        ticket.save_changes(USER, "As we said.")
    RepositoryManager(env).get_repository("").sync()


def install(_host):
    from trac.env import Environment
    from trac.web.main import dispatch_request

    folder = Path(sys.argv[1])
    options = [
        ("project", "name", "Birds"),
        ("trac", "default_language", sys.argv[2]),
        ("notification", "smtp_enabled", "false"),
        ("header_logo", "src", "common/trac_banner.png"),
        ("components", "tracopt.versioncontrol.git.*", "enabled"),
        ("components", "tracopt.ticket.deleter.*", "enabled"),
        ("git", "cached_repository", "true"),
        ("git", "persistent_cache", "true"),
        ("repositories", ".dir", str(make_repository(folder / "code"))),
        ("repositories", ".type", "git"),
    ]
    fill(Environment(str(folder / "trac"), create=True, options=options))

    def application(request, respond):
        request["trac.env_path"] = str(folder / "trac")
        if request["PATH_INFO"] == "/login":
            body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0))
            form = dict(parse_qsl(body.decode()))
            if form.get("username") not in (USER, MEMBER) or form.get("password") != PASSWORD:
                respond("200 OK", [("Content-Type", "text/html")])
                return [LOGIN]
            request.update(REMOTE_USER=form["username"], REQUEST_METHOD="GET", CONTENT_LENGTH="")
            request.pop("HTTP_REFERER", None)
        return dispatch_request(request, respond)

    return application


if __name__ == "__main__":
    sys.modules["multipart"] = None  # Trac would take python-multipart for another of that name
    wsgi.serve(install)
