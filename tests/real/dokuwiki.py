"""Debian's DokuWiki, whose pages, users and settings are plain files."""

import hashlib
import json
import secrets
from pathlib import Path

from tests.real.software import MEMBER, PASSWORD, TITLES, USER, Software, run

PROGRAM = Path("/usr/share/dokuwiki")
FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"

SETTINGS = """<?php
$conf['savedir'] = '%(folder)s/data';
$conf['lang'] = '%(language)s';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['useheading'] = 1;
$conf['subscribers'] = 1;
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
$conf['indexdelay'] = 0;
"""
FILL = """<?php
define('NOSESSION', true);
require '/usr/share/dokuwiki/inc/init.php';
$titles = json_decode($argv[1]);
saveWikiText('start', '[[' . implode(']] [[', $titles) . ']]', '');
foreach ($titles as $title) {
    $id = cleanID($title);
    saveWikiText($id, "====== $title ======\\nAbout it.", '');
    $pages[$title] = "/doku.php?id=$id";
}
saveWikiText($id, "====== $title ======\\nA second revision, which can be reverted.", '');
echo json_encode($pages);
"""


class DokuWiki(Software):
    needs = ("php", PROGRAM)
    front = "/doku.php"
    admin = "/doku.php?id=start&do=admin"
    login = "/doku.php?id=start&do=login"
    form = ("u", "p")
    member = "#dokuwiki__usertools .user"
    change = ("/doku.php?id=delete&do=edit", {"wikitext": "Rewritten.", "do[save]": "1"})

    def set_up(self):
        folder, conf = self.folder, self.folder / "conf"
        for path in (conf, *(folder / "data" / name for name in FOLDERS.split())):
            path.mkdir(parents=True)
        (folder / "prepend.php").write_text(f"<?php define('DOKU_CONF', '{conf}/');")
        (conf / "local.php").write_text(SETTINGS % {"folder": folder, "language": self.language})
        (conf / "acl.auth.php").write_text("* @ALL 1\n* @user 8\n")
        digest = hashlib.sha1(PASSWORD.encode()).hexdigest()
        (conf / "users.auth.php").write_text(
            f"{USER}:{digest}:Ada:ada@example.org:admin,user\n"
            f"{MEMBER}:{digest}:Charles:charles@example.org:user\n"
        )
        (folder / "fill.php").write_text(FILL)
        self.pages = json.loads(run(*self.php(folder / "fill.php", json.dumps(TITLES))))
        self.serve_php(PROGRAM)

    def snapshot(self):
        """A lock counts too: it keeps others from editing a page."""
        patterns = ("conf/*", "data/pages/**/*", "data/attic/**/*", "data/media*/**/*")
        patterns += ("data/locks/*", "data/meta/*.mlist", "data/meta/*.changes")
        files = (p for pattern in patterns for p in self.folder.glob(pattern) if p.is_file())
        return {path: path.read_bytes() for path in files}

    def end_sessions(self):
        """Its cookie holds the password, encrypted with this salt."""
        (self.folder / "data/meta/_htcookiesalt2").write_text(secrets.token_hex(32))
        for session in self.folder.glob("sess_*"):
            session.unlink(missing_ok=True)
