"""A MariaDB of a program's own, which listens on no port."""

import getpass
import tempfile
from pathlib import Path

from tests.real.software import Software, run
from tests.support import wait_until

SERVER = "/usr/sbin/mariadbd"


class OnMariaDB(Software):
    needs = (SERVER, "mariadb")

    def start_database(self, name, *options):
        self._name, data = name, self.folder / "database"
        (data / name).mkdir(parents=True)
        # The path of a socket must be short, which a test's own folder need not be.
        self.socket = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "socket")
        log = self.folder / "database.log"
        server = self.spawn(
            *(SERVER, "--no-defaults", f"--datadir={data}", f"--socket={self.socket}"),
            *(f"--user={getpass.getuser()}", "--skip-networking", *options),
            *("--skip-innodb", "--default-storage-engine=MyISAM", "--skip-sync-frm"),
            *("--query-cache-type=1", "--query-cache-size=8M"),
            log=log,
        )
        wait_until(lambda: "ready for connections" in log.read_text() or server.poll() is not None)
        assert server.poll() is None, log.read_text()

    def query(self, sql):
        client = ("mariadb", "--no-defaults", f"--socket={self.socket}", "--user=root")
        options = ("--skip-column-names", "--default-character-set=utf8mb4")
        return run(*client, *options, self._name, stdin=sql).splitlines()
