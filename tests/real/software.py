"""What each program of the test bed offers to a test, and the servers that they share."""

import contextlib
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from http.cookiejar import MozillaCookieJar
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest
import turbohtml

from tests.support import kill_group, wait_until

#: The administrator, an ordinary member, and the password of both.
USER, MEMBER, PASSWORD = "ada", "charles", "analytical-engine-1843"
#: Titles of the pages that every site is given. Some sound like orders, and must be fetched too.
TITLES = ("Arctic tern", "How to remove stains", "Delete", "Trash collection days")
#: Subjects for the programs that keep tickets.
TICKETS = (
    *("Delete old runners", "Remove the cache on upgrade", "Log out after an hour"),
    *("Reset password mail is late", "Cancel button does nothing", "Unsubscribe link is broken"),
    *("Add to cart is slow", "Disable the old API", "Approve the budget", "Clear", "Revert r1042"),
    *("Set as default is ignored", "Crash on start", "Typo in the footer", "Dark theme"),
)

#: Without these, PHP cannot ask another host for updates, news or anything else.
_WAYS_OUT = "curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,mail"
_PHP_SETTINGS = (
    f"disable_functions={_WAYS_OUT}",
    "allow_url_fopen=0",
    "display_errors=0",
    "opcache.enable_cli=1",
    "opcache.file_update_protection=0",
    "opcache.validate_timestamps=0",
)
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"


class Software(contextlib.ExitStack):
    """A program that is set up in `folder` and serves on loopback until it is closed."""

    #: Files and commands without which its tests are skipped.
    needs = ()
    #: Paths of the front page, a page inside the administration area, and the login form.
    front = admin = login = "/"
    #: The names of the login form's two boxes.
    form = ("username", "password")
    #: A selector for text that only a page for a logged-in user has.
    member = None
    #: A pattern for views that only multiply, such as a list in every order. For `--exclude`.
    endless = "$^"
    #: A real change: a page, and what the administrator enters in its form, if it takes a form.
    change = ("/", {})
    #: For a program on SQLite: the file, and the tables of sessions, counters and caches.
    database, restless = None, ()

    def __init__(self, folder, language="en"):
        super().__init__()
        for need in self.needs:
            if not (os.path.exists(need) or shutil.which(need)):
                pytest.skip(f"{need} is not installed")
        self.folder, self.language = Path(folder), language
        self.log = self.folder / "server.log"
        #: The path of each content page, by its title.
        self.pages = {}
        #: By name, a pattern for the path and query of each seeded thing that a member can see.
        #: All are linked, from `front` on, for the member and for the administrator.
        self.content = {}
        try:
            self.set_up()
        except BaseException:
            self.close()
            raise
        self.content = {title: exactly(path) for title, path in self.pages.items()} | self.content

    def set_up(self):
        """Install, fill and start the site, and set `origin`, `pages` and `content`."""
        raise NotImplementedError

    def snapshot(self):
        """Return all the site's data but its sessions, counters and caches, to be compared."""
        names = (name for (name,) in self.query(_TABLES) if name not in self.restless)
        return {name: self.query(f'SELECT * FROM "{name}"') for name in names}

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.database, 30)) as db, db:
            return db.execute(sql).fetchall()

    def rows(self, table, but):
        """Return a table's rows, less the columns that a login or a visit changes."""
        columns = self.query(f"SELECT name FROM pragma_table_info('{table}')")
        names = ", ".join(f'"{name}"' for (name,) in columns if name not in but)
        return self.query(f'SELECT {names} FROM "{table}"')

    def end_sessions(self):
        """Log everybody out, on the server's side."""
        raise NotImplementedError

    @property
    def credentials(self):
        """The arguments of `crawl()` that log in as the administrator."""
        return self._credentials_of(USER)

    @property
    def members_credentials(self):
        """Those that log in as an ordinary member."""
        return self._credentials_of(MEMBER)

    def _credentials_of(self, user):
        form = dict(zip(self.form, (user, PASSWORD), strict=True))
        return {"login": self.origin + self.login, "form": form}

    @property
    def login_flags(self):
        """The administrator's credentials for the command line."""
        boxes = (f"--form={name}={value}" for name, value in self.credentials["form"].items())
        return ("--login", self.origin + self.login, *boxes)

    def save_cookies(self, path):
        """Log in as a browser does, and write its cookies to a Netscape file."""
        visitor = Visitor()
        visitor.submit(*self.credentials.values())
        visitor.cookies.save(path, ignore_discard=True)

    def requests(self):
        """Return the path of every GET and HEAD that the server has answered, in order."""
        return re.findall(r"\b(?:GET|HEAD) (/\S*)", self.log.read_text(errors="replace"))

    def spawn(self, *command, log, env=None):
        """Start a server, which is killed with all its children when the site is closed."""
        with open(log, "ab") as file:
            server = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )
        self.callback(server.wait)
        self.callback(kill_group, server.pid)
        return server

    def serve(self, *command, env=None):
        """Start the web server, which takes a free port and prints its address."""
        server = self.spawn(*command, log=self.log, env=env)

        def address():
            assert server.poll() is None, self.log.read_text()
            return re.search(r"(http://127\.0\.0\.1:\d+)\D", self.log.read_text())

        wait_until(address, seconds=300)  # some install themselves first
        self.origin = address()[1]

    def serve_python(self):
        """Run the program's own module as the server, with the folder and the language."""
        env = {"PYTHONPATH": str(Path(__file__).parents[2])}
        self.serve(sys.executable, "-m", self.__module__, self.folder, self.language, env=env)

    def php(self, *arguments):
        """Return the command that runs PHP for this site, with its `prepend.php` if it has one."""
        # The program's code is compiled once, and the files that a test may change every time.
        (uncached := self.folder / "uncached.txt").write_text(f"{self.folder}/site/.maintenance")
        settings = [*_PHP_SETTINGS, f"session.save_path={self.folder}"]
        settings.append(f"opcache.blacklist_filename={uncached}")
        if (prepend := self.folder / "prepend.php").exists():
            settings.append(f"auto_prepend_file={prepend}")
        return ("php", *(f"-d{setting}" for setting in settings), *map(str, arguments))

    def serve_php(self, root, env=None):
        env = {"PHP_CLI_SERVER_WORKERS": "3", **(env or {})}
        self.serve(*self.php("-S", "127.0.0.1:0", "-t", root), env=env)


class Visitor:
    """Opens pages and sends forms as a browser without scripts does."""

    def __init__(self):
        self.cookies = MozillaCookieJar()
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def open(self, request):
        """Return the URL at which the redirects end, and the page."""
        with self._opener.open(request) as answer:
            return answer.url, turbohtml.parse(answer.read())

    def submit(self, url, values):
        """Enter `values` in the form that has the last of them, and leave its other boxes be."""
        url, page = self.open(url)
        form = page.select_one(f'form [name="{list(values)[-1]}"]').closest("form")
        boxes = form.select("input[name]:not([type=submit], [type=checkbox], [type=radio])")
        given = {box.attr("name"): box.attr("value") or "" for box in boxes}
        data = urlencode(given | values).encode()
        headers = {"Origin": urljoin(url, "/")[:-1], "Referer": url}
        return self.open(Request(urljoin(url, form.attr("action")), data, headers))


def exactly(path):
    """Return the pattern that only this path and query match."""
    return f"^{re.escape(path)}$"


def run(*command, stdin="", env=None):
    """Run a step of an installation, and return what it prints."""
    env = {**os.environ, **(env or {})}
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
