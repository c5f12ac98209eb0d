"""Debian's Fossil, with files, tickets and a wiki. Run as a program, it is the server."""

import re
import subprocess
import sys
from email.parser import BytesHeaderParser
from urllib.parse import quote_plus

from tests.real import wsgi
from tests.real.repository import FILES, make_repository
from tests.real.software import MEMBER, PASSWORD, TICKETS, TITLES, USER, Software, run

WIKI = (*TITLES, "Uninstall", "Reset")


class Fossil(Software):
    needs = ("fossil", "git")
    front, admin, login = "/home", "/setup", "/login"
    form = ("u", "p")
    member = ".mainmenu a[href='/logout']"
    endless = (
        r"^[^?]*/(help|builtin|vdiff|fdiff|annotate|blame|zip|tarball|sqlar|hexdump|reports)\b"
        r"|/(raw|tree|fileage|tkttimeline|admin_log)\b|/timeline\?"
        r"|[?&](order_by|order_dir|diff|sort|mtime|skin)="
    )
    change = ("/setup_config", {"submit": "Apply Changes", "pn": "Another name"})
    #: Logins, and tables that are compared in part.
    restless = ("accesslog", "user", "config")

    def set_up(self):
        self.database = self.folder / "birds.fossil"
        history = run("git", "-C", make_repository(self.folder / "code"), "fast-export", "--all")
        env = {"FOSSIL_HOME": str(self.folder), "USER": USER}
        run("fossil", "import", "--git", "-A", USER, self.database, stdin=history, env=env)

        def fossil(*command, stdin=""):
            return run("fossil", *command, "-R", self.database, stdin=stdin, env=env)

        fossil("user", "password", USER, PASSWORD)
        fossil("user", "new", MEMBER, "", PASSWORD)
        fossil("user", "capabilities", MEMBER, "cfhijkmnortw")  # all but administration
        fossil("settings", "backoffice-disable", "1")  # which would send the mail
        for title in WIKI:
            fossil("wiki", "create", title, stdin=f"About {title}.")
            self.pages[title] = f"/wiki?name={quote_plus(title)}"
            self.content[title] = rf"^/wiki\?name={re.escape(quote_plus(title))}(&p)?$"
        for title in TICKETS:
            said = fossil("ticket", "add", "title", title, "status", "Open", "type", "Incident")
            self.content[title] = rf"^/(tktview|info)(/|\?name=){said.split()[-1][:10]}"
        for name in FILES:
            self.content[name] = rf"^/file\?(.*&)?name={re.escape(name)}(&|$)"
        self.serve_python()

    def snapshot(self):
        users = self.rows("user", but=("cookie", "ipaddr", "cexpire"))
        # Fossil notes its own address, and makes a secret for its captchas when it first needs it.
        settings = self.query(
            "SELECT name, value FROM config WHERE name NOT GLOB 'baseurl:*' "
            "AND name != 'captcha-secret' ORDER BY name"
        )
        return super().snapshot() | {"user": users, "config": settings}

    def end_sessions(self):
        self.query("UPDATE user SET cookie = NULL")


def install(_host):
    folder = sys.argv[1]
    with open(f"{folder}/cgi", "w") as script:
        script.write(f"repository: {folder}/birds.fossil\n")

    def application(request, respond):
        env = {name: value for name, value in request.items() if isinstance(value, str)}
        env |= {"FOSSIL_HOME": folder, "REQUEST_URI": request["PATH_INFO"]}
        sent = request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0))
        answer = subprocess.check_output(("fossil", "cgi", script.name), input=sent, env=env)
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = BytesHeaderParser().parsebytes(head)
        respond(headers["Status"], [pair for pair in headers.items() if pair[0] != "Status"])
        return [body]

    return application


if __name__ == "__main__":
    wsgi.serve(install)
