"""Debian's documentation sites, served as plain files."""

from pathlib import Path

from benchmarks.servers import ECHO_MODULE, nginx
from benchmarks.sites import Site
from tests.real.software import Software

#: Where each package puts its site.
MANUALS = {
    "python3-doc": "python3/html",
    "postgresql-doc": "postgresql-doc-*/html",
    "sqlite3-doc": "sqlite3",
    "git-doc": "git-doc",
    "openjdk-17-doc": "openjdk-17-jre-headless/api",
}


class Manual(Software):
    front = "/index.html"

    def __init__(self, folder, package):
        indexes = Path("/usr/share/doc").glob(f"{MANUALS[package]}/index.html")
        index = next(indexes, Path(package))
        self.root, self.needs = index.parent, (ECHO_MODULE, index)
        super().__init__(folder)

    def set_up(self):
        server = self.enter_context(nginx(Site("a manual", "", root=self.root)))
        self.origin = server.url
