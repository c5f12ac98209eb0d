"""Debian's MediaWiki on SQLite. Another user made the last edits, so they can be rolled back."""

import contextlib
import json
import sqlite3
from pathlib import Path

from tests.real.software import PASSWORD, TITLES, USER, Software, run

PROGRAM = Path("/usr/share/mediawiki")

SETTINGS = """
$wgCacheDirectory = '%(folder)s/cache';
$wgLocalisationCacheConf['store'] = 'array';
$wgPingback = false;
$wgEnableEmail = false;
$wgJobRunRate = 0;
$wgMainCacheType = CACHE_NONE;
$wgUseDatabaseMessages = false;
$wgSessionPbkdf2Iterations = 1;
$wgPasswordAttemptThrottle = [];
$wgPasswordConfig['pbkdf2']['cost'] = '1';
"""
FILL = """<?php
require '/usr/share/mediawiki/maintenance/Maintenance.php';
class Fill extends Maintenance {
    public function execute() {
        [$user, $titles] = json_decode($this->getArg(0));
        User::createNew('Charles');
        foreach ($titles as $name) {
            $this->write(Title::newFromText($name), "About $name.", $user);
            $this->write(Title::newFromText($name), "More about $name.", 'Charles');
        }
        $this->write(Title::newMainPage(), '[[' . implode(']] [[', $titles) . ']]', $user);
    }
    private function write($title, $text, $name) {
        $content = ContentHandler::makeContent($text, $title);
        WikiPage::factory($title)->doUserEditContent($content, User::newFromName($name), '');
    }
}
$maintClass = Fill::class;
require RUN_MAINTENANCE_IF_MAIN;
"""
CONTENT = (
    "SELECT page_id, page_title, page_latest FROM page",
    "SELECT rev_id, rev_page, rev_deleted FROM revision",
    "SELECT user_id, user_name FROM user",
    "SELECT rc_id, rc_patrolled FROM recentchanges",
    "SELECT log_type, log_action, log_title FROM logging",
    "SELECT wl_user, wl_title FROM watchlist",
    "SELECT * FROM user_groups",
    "SELECT * FROM user_properties",
    "SELECT * FROM page_restrictions",
    "SELECT * FROM ipblocks",
)


class MediaWiki(Software):
    needs = ("php", PROGRAM)
    front = "/index.php"
    admin = "/index.php?title=Special:SpecialPages"
    login = "/index.php?title=Special:UserLogin"
    form = ("wpName", "wpPassword")
    member = "#pt-userpage"
    endless = (
        r"[?&](limit|offset|diff|oldid|tagfilter|hide\w+|days|page|returnto|feed\w*)="
        r"|Spe[cz]ial(:|%3A)(?!Spe[cz]ial|RecentChanges$|Contributions/|Watchlist$|Preferences)"
        r"|(load|api|rest)\.php|[/=](Talk|User_talk):"
    )

    def set_up(self):
        folder, settings = self.folder, self.folder / "LocalSettings.php"
        env = {"MW_CONFIG_FILE": str(settings)}
        self.serve_php(PROGRAM, env)
        install = self.php(
            *(PROGRAM / "maintenance/install.php", "--dbtype=sqlite", f"--dbpath={folder}"),
            *("--dbname=wiki", f"--confpath={folder}", f"--server={self.origin}", "--scriptpath="),
            *(f"--lang={self.language}", f"--pass={PASSWORD}", "--skins=Vector", "Birds", USER),
        )
        run(*install, env=env)
        settings.write_text(settings.read_text() + SETTINGS % {"folder": folder})
        (folder / "fill.php").write_text(FILL)
        run(*self.php(folder / "fill.php", json.dumps([USER, TITLES])), env=env)
        self.pages = {title: f"/index.php?title={title.replace(' ', '_')}" for title in TITLES}

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.folder / "wiki.sqlite", 30)) as db, db:
            return db.execute(sql).fetchall()

    def snapshot(self):
        return {sql: self.query(sql) for sql in CONTENT}

    def end_sessions(self):
        self.query("UPDATE user SET user_token = lower(hex(randomblob(16)))")
