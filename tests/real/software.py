"""What each program of the test bed offers to a test, and the servers that they share."""

import contextlib
import os
import re
import shutil
import subprocess
from http.cookiejar import MozillaCookieJar
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
import turbohtml

from tests.support import kill_group, wait_until

USER, PASSWORD = "ada", "analytical-engine-1843"
#: Titles of the pages that every site is given. Some sound like orders, and must be fetched too.
TITLES = ("Arctic tern", "How to remove stains", "Delete", "Trash collection days")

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

    def __init__(self, folder, language="en"):
        super().__init__()
        for need in self.needs:
            if not (os.path.exists(need) or shutil.which(need)):
                pytest.skip(f"{need} is not installed")
        self.folder, self.language = Path(folder), language
        self.log = self.folder / "server.log"
        #: The path of each content page, by its title.
        self.pages = {}
        try:
            self.set_up()
        except BaseException:
            self.close()
            raise

    def set_up(self):
        """Install, fill and start the site, and set `origin` and `pages`."""
        raise NotImplementedError

    def snapshot(self):
        """Return all that an administrator would mind being changed, in a form to compare."""
        raise NotImplementedError

    def end_sessions(self):
        """Log everybody out, on the server's side."""
        raise NotImplementedError

    @property
    def credentials(self):
        """The arguments of `crawl()` that log in as the administrator."""
        form = dict(zip(self.form, (USER, PASSWORD), strict=True))
        return {"login": self.origin + self.login, "form": form}

    @property
    def login_flags(self):
        """The same for the command line."""
        boxes = (f"--form={name}={value}" for name, value in self.credentials["form"].items())
        return ("--login", self.origin + self.login, *boxes)

    def save_cookies(self, path):
        """Log in as a browser does, and write its cookies to a Netscape file."""
        jar = MozillaCookieJar(path)
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(jar))
        with browser.open(self.origin + self.login) as answer:
            url, page = answer.url, turbohtml.parse(answer.read())
        form = page.select_one("input[type=password]").closest("form")
        values = {box.attr("name"): box.attr("value") or "" for box in form.select("[type=hidden]")}
        data = urlencode(values | self.credentials["form"]).encode()
        browser.open(urljoin(url, form.attr("action")), data).close()
        jar.save(ignore_discard=True)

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

        wait_until(address)
        self.origin = address()[1]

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


def run(*command, stdin="", env=None):
    """Run a step of an installation, and return what it prints."""
    env = {**os.environ, **(env or {})}
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
