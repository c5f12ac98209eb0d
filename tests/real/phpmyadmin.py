"""Debian's phpMyAdmin, with its own tables for preferences. Its member may edit one database."""

import secrets
from pathlib import Path

from tests.real.mariadb import OnMariaDB
from tests.real.software import MEMBER, PASSWORD, TICKETS, USER, run

PROGRAM = Path("/usr/share/phpmyadmin")
TABLES = ("birds", "orders", "refunds", "deleted_users", "password_reset", "admin", "cart", "trash")

CONFIG = """<?php
$cfg['blowfish_secret'] = '%(secret)s';
$cfg['Servers'][1] = ['socket' => '%(socket)s', 'pmadb' => 'phpmyadmin',
    'controluser' => 'pma', 'controlpass' => 'pma'];
$cfg['TempDir'] = '%(folder)s/tmp';
$cfg['DefaultLang'] = '%(language)s';
$cfg['VersionCheck'] = false;
$cfg['SendErrorReports'] = 'never';
"""
ACCOUNTS = f"""
CREATE USER {USER}@localhost IDENTIFIED BY '{PASSWORD}';
CREATE USER {MEMBER}@localhost IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO {USER}@localhost WITH GRANT OPTION;
GRANT ALL ON shop.* TO {MEMBER}@localhost;
GRANT ALL ON phpmyadmin.* TO pma@localhost IDENTIFIED BY 'pma';
"""
LISTING = """
SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables
    WHERE table_schema NOT IN ('information_schema', 'performance_schema', 'sys')
    AND table_type = 'BASE TABLE' AND table_name NOT RLIKE '^(help|innodb|transaction|gtid)_'
"""


class PhpMyAdmin(OnMariaDB):
    needs = (*OnMariaDB.needs, "php", "mariadb-install-db", PROGRAM)
    front, admin, login = "/index.php", "/index.php?route=/server/privileges", "/index.php"
    form = ("pma_username", "pma_password")
    member = "a.logout"
    endless = (
        r"[?&](db|dbname)=(information_schema|performance_schema|sys|mysql|phpmyadmin)\b"
        r"|[?&](sort|sort_order|sort_by|order_by_field)=|/(js|themes|doc)/|url\.php"
    )
    change = ("/index.php?route=/table/sql&db=shop&table=cart", {"sql_query": "TRUNCATE cart"})
    #: The tables that each user looked at last, and in which order. Reading does change these.
    restless = ("phpmyadmin.pma__recent", "phpmyadmin.pma__table_uiprefs")

    def set_up(self):
        folder = self.folder
        install = ("mariadb-install-db", "--no-defaults", f"--datadir={folder}/database")
        run(*install, "--skip-test-db", "--auth-root-authentication-method=normal")
        self.start_database("shop")
        self.query(ACCOUNTS + (PROGRAM / "sql/create_tables.sql").read_text())
        rows = ", ".join(f"({number}, '{text}')" for number, text in enumerate(TICKETS[:3], 1))
        for name in TABLES:
            self.query(
                f"CREATE TABLE {name} (id INT PRIMARY KEY, note TEXT); "
                f"INSERT INTO {name} VALUES {rows}"
            )
            self.pages[name] = f"/index.php?route=/sql&db=shop&table={name}&pos=0"
            for view, route in {name: "sql", f"Structure of {name}": "table/structure"}.items():
                self.content[view] = rf"route=/{route}&(?=.*\bdb=shop\b).*\btable={name}(&|$)"
        settings = {"socket": self.socket, "folder": folder, "language": self.language}
        (folder / "config.php").write_text(CONFIG % {"secret": secrets.token_hex(16), **settings})
        (folder / "prepend.php").write_text(f"<?php define('CONFIG_FILE', '{folder}/config.php');")
        self.serve_php(PROGRAM)

    def snapshot(self):
        names = (name for name in self.query(LISTING) if name not in self.restless)
        return {
            name: self.query(f"SHOW CREATE TABLE {name}; SELECT * FROM {name}") for name in names
        }
