"""Debian's WordPress with plain permalinks, on a MariaDB of its own."""

import json
import re
from pathlib import Path

from tests.real.mariadb import OnMariaDB
from tests.real.software import MEMBER, PASSWORD, TITLES, USER, run

PROGRAM = Path("/usr/share/wordpress")
LOCALES = {"en": "", "de": "de_DE", "fr": "fr_FR", "ja": "ja", "ru": "ru_RU"}

CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:%(socket)s');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '%(origin)s');
define('WP_SITEURL', '%(origin)s');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('DISABLE_WP_CRON', true);
define('FS_METHOD', 'direct');
foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $use) {
    define("{$use}_KEY", "$use key");
    define("{$use}_SALT", "$use salt");
}
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
OFFLINE = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site is offline.'));
add_filter('pre_wp_mail', '__return_false');
"""
#: Web fonts and the editor's menu of template parts cost much time, and add no link.
QUICK = """<?php
remove_action('plugins_loaded', '_wp_theme_json_webfonts_handler');
remove_action('init', 'register_block_core_template_part');
add_action('init', fn() => register_block_type_from_metadata(
    ABSPATH . WPINC . '/blocks/template-part',
    ['render_callback' => 'render_block_core_template_part']
));
"""
INSTALL = """<?php
define('WP_INSTALLING', true);
require ABSPATH . 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
[$user, $member, $password, $titles, $locale] = json_decode($argv[1]);
wp_install('Birds', $user, 'ada@example.org', true, '', $password);
wp_set_current_user(1);
update_option('WPLANG', $locale);
update_option('show_avatars', 0);
update_option('active_plugins', ['on.php']);
wp_create_user($member, $password, 'charles@example.org');
$write = fn($title, $status, $date = '') => wp_insert_post([
    'post_title' => $title, 'post_content' => "About $title.",
    'post_status' => $status, 'post_date' => $date,
]);
foreach ($titles as $n => $title) {
    // Lists are sorted by date alone, so posts of the same second would come in any order.
    $id = $write($title, 'publish', date('Y-m-d H:i:s', time() - 60 * (count($titles) - $n)));
    $pages[$title] = "/?p=$id";
}
wp_update_post(['ID' => $id, 'post_content' => 'A first revision.']);
wp_update_post(['ID' => $id, 'post_content' => 'A second revision.']);
wp_insert_comment(['comment_post_ID' => $id, 'comment_content' => 'Hm.', 'comment_approved' => 0]);
wp_insert_term('Seabirds', 'category');
$write('A draft', 'draft');
wp_trash_post($write('In the trash', 'publish'));
echo json_encode($pages);
"""
#: Left out are the draft that WordPress makes for its own dashboard, and its copy of the suggested
#: privacy policy.
CONTENT = """
SELECT * FROM wp_posts WHERE post_status != 'auto-draft';
SELECT * FROM wp_postmeta WHERE meta_key != '_wp_suggested_privacy_policy_content';
SELECT user_id, meta_key, meta_value FROM wp_usermeta WHERE meta_key NOT IN
    ('session_tokens', 'wp_dashboard_quick_press_last_post_id');
""" + "".join(
    f"SELECT * FROM wp_{table};"
    for table in (
        *("comments", "commentmeta", "links", "users"),
        *("terms", "termmeta", "term_taxonomy", "term_relationships"),
    )
)


class WordPress(OnMariaDB):
    needs = (*OnMariaDB.needs, "php", PROGRAM / "wp-content/themes/twentytwentythree")
    admin, login = "/wp-admin/", "/wp-login.php"
    form = ("log", "pwd")
    member = "#wp-admin-bar-my-account"
    endless = r"[?&](orderby|paged|author|tag_ID=\d+&post_type)=|\.(js|css|svg|png)\b"
    change = ("/wp-admin/profile.php", {"nickname": "Countess"})

    def set_up(self):
        self.start_database("wordpress", "--skip-grant-tables")
        root = self.folder / "site"
        self._copy_program(root)
        (self.folder / "prepend.php").write_text(f"<?php define('ABSPATH', '{root}/');")
        self.serve_php(root)
        config = CONFIG % {"socket": self.socket, "origin": self.origin}
        (root / "wp-config.php").write_text(config)
        (self.folder / "install.php").write_text(INSTALL)
        given = json.dumps([USER, MEMBER, PASSWORD, TITLES, LOCALES[self.language]])
        self.pages = json.loads(run(*self.php(self.folder / "install.php", given)))
        self._settings = set(self.query("SELECT option_name FROM wp_options"))

    def _copy_program(self, root):
        """Link to Debian's files, but keep the settings and the content apart."""
        content = root / "wp-content"
        for name in ("plugins", "mu-plugins"):
            (content / name).mkdir(parents=True)
        for path in PROGRAM.glob("[!.]*"):
            if path.name not in ("wp-content", "wp-config.php"):
                (root / path.name).symlink_to(path)
        for name in ("themes", "languages"):
            (content / name).symlink_to(PROGRAM / "wp-content" / name)
        (content / "mu-plugins/offline.php").write_text(OFFLINE)
        (content / "mu-plugins/quick.php").write_text(QUICK)
        for name in ("on", "off"):
            (content / f"plugins/{name}.php").write_text(f"<?php /* Plugin Name: {name} */")

    def snapshot(self):
        """Options that come into being later are caches, as are those that it rewrites itself."""
        options = self.query("SELECT option_name, option_value FROM wp_options")
        settings = [row for row in options if row.partition("\t")[0] in self._settings]
        return {
            "content": self.query(CONTENT),
            "settings": [row for row in settings if not re.match(r"cron\t|_\w*transient", row)],
            "plug-ins": sorted(self.folder.glob("site/wp-content/plugins/*")),
        }

    def end_sessions(self):
        self.query("DELETE FROM wp_usermeta WHERE meta_key = 'session_tokens'")
