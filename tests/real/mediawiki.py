"""Debian's MediaWiki on SQLite. Another user made the last edits, so they can be rolled back."""

import json
from pathlib import Path

from tests.real.software import MEMBER, PASSWORD, TITLES, USER, Software, run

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
        [$user, $member, $password, $titles] = json_decode($this->getArg(0));
        // The installer's hash of a password is of another cost, and a login would renew it.
        foreach ([User::newFromName($user), User::createNew(ucfirst($member))] as $account) {
            $account->changeAuthenticationData(
                ['username' => $account->getName(), 'password' => $password, 'retype' => $password]
            );
        }
        foreach ($titles as $name) {
            $this->write(Title::newFromText($name), "About $name.", $user);
            $this->write(Title::newFromText($name), "More about $name.", $member);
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

    change = ("/index.php?title=Delete&action=watch", {"title": "Delete"})
    restless = ("objectcache", "module_deps", "user")

    def set_up(self):
        self.database = self.folder / "wiki.sqlite"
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
        given = json.dumps([USER, MEMBER, PASSWORD, TITLES])
        run(*self.php(folder / "fill.php", given), env=env)
        self.pages = {title: f"/index.php?title={title.replace(' ', '_')}" for title in TITLES}
        self.content = {t: rf"^/index\.php(/|\?title=){t.replace(' ', '_')}$" for t in TITLES}

    def snapshot(self):
        users = self.rows("user", but=("user_touched", "user_token"))
        return super().snapshot() | {"user": users}

    def end_sessions(self):
        self.query("UPDATE user SET user_token = lower(hex(randomblob(16)))")
