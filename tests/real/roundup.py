"""Roundup's classic tracker on SQLite. Run as a program, it is the server."""

import sys
from pathlib import Path

from tests.real import wsgi
from tests.real.software import MEMBER, PASSWORD, TICKETS, TITLES, USER, Software

SUBJECTS = (*TITLES, *TICKETS)


class Roundup(Software):
    admin = "/user"
    form = ("__login_name", "__login_password")
    member = "a[href*='action=logout']"
    endless = r"(@|%40)(sort|group)=.*(@|%40)startwith=|(@|%40)template=(help|calendar)|@@file"
    change = ("/issue1", {"priority": "1", "title": "Another title"})

    def set_up(self):
        self.database = self.folder / "tracker/db/db"  # its sessions have files of their own
        self.serve_python()
        self.pages = {title: f"/issue{number}" for number, title in enumerate(SUBJECTS, 1)}
        self.content = {f"Message {n}": f"^/msg{n}$" for n in range(1, len(SUBJECTS) + 1)}

    def snapshot(self):
        files = self.folder.glob("tracker/db/files/*/*/*")
        return super().snapshot() | {path: path.read_bytes() for path in files}


def install(host):
    from roundup import init, instance, password
    from roundup.cgi.wsgi_handler import RequestDispatcher

    home = f"{sys.argv[1]}/tracker"
    settings = {
        "tracker_web": f"http://{host}/",
        "tracker_language": sys.argv[2],
        "rdbms_backend": "sqlite",
        "mail_domain": "example.org",
        "mail_host": "localhost",
        "mail_debug": f"{home}/mail.txt",  # it is written here, and not sent
        "password_pbkdf2_default_rounds": "1000",
        "web_login_attempts_min": "0",
    }
    init.install(home, str(Path(sys.prefix, "share/roundup/templates/classic")), settings)
    tracker = instance.open(home)
    secret = password.Password(PASSWORD, config=tracker.config)
    tracker.init(secret)
    db = tracker.open("admin")
    db.tx_Source = "cli"
    db.user.set("1", username=USER)
    member = db.user.create(username=MEMBER, password=secret, roles="User", address="c@example.org")
    keyword = db.keyword.create(name="cleanup")
    for title in SUBJECTS:
        message = db.msg.create(content=f"About {title}.", author=member)
        db.issue.create(title=title, messages=[message], keyword=[keyword], assignedto=member)
    for owner in ("1", member):
        url = "@columns=id,title&@filter=keyword&keyword=1"
        query = db.query.create(klass="issue", name=f"Cleanup {owner}", url=url, private_for=owner)
        db.user.set(owner, queries=[query])
    db.commit()
    db.close()
    return RequestDispatcher(home)


if __name__ == "__main__":
    wsgi.serve(install)
