"""WordPress is edited between two nights. An editor's work passes, and a fault replaces nothing."""

import contextlib
import json
import shutil
import uuid
from pathlib import Path

import pytest

from tests.keeping.helpers import outputs
from tests.real.wordpress import WordPress
from tests.support import cli

pytestmark = [pytest.mark.real, pytest.mark.long, pytest.mark.xdist_group("nights")]

POSTS = 40
POST = """
INSERT INTO wp_posts (ID, post_author, post_date, post_title, post_content, post_excerpt, to_ping,
    pinged, post_content_filtered, comment_status, post_name)
VALUES ({id}, 1, '2020-01-01' + INTERVAL {id} DAY, 'Feeder no. {id}',
    '<p class="price">{id}.50</p><img src="/wp-content/{picture}.svg" alt="Feeder"><p>{text}</p>',
    '', '', '', '', 'closed', 'feeder-{id}');
"""
LISTING = ("--each", ".wp-block-post", "--field", "name=h2", "--next", "a[class*=pagination-next]")
LISTING += ("--follow", "h2 a", "--detail", "price=.price", "--items-only", "-o", "a.csv")
COPY = (
    "--markdown",
    "md",
    "--mirror",
    "copy",
    "-o",
    "a.jsonl",
    "--exclude",
    "feed=|wp-login|rest_",
)
JOBS = {"listing": LISTING, "copy": COPY}


def posts(*ids):
    return "".join(
        POST.format(id=n, picture=100 + n % POSTS, text=f"It holds {n} seeds for a tit. " * 12)
        for n in ids
    )


def replacing(old, new):
    return f"UPDATE wp_posts SET post_content = REPLACE(post_content, '{old}', '{new}')"


def setting(name, value):
    return f"UPDATE wp_options SET option_value = '{value}' WHERE option_name = '{name}'"


def hook(name, body):
    return f"<?php add_filter('{name}', {body});"


#: Each with the jobs whose outputs it would ruin.
NIGHTS = {
    "nothing": ("SELECT 1", ()),
    "new posts": (posts(*range(200, 215)), ()),
    "three deleted": ("DELETE FROM wp_posts WHERE ID IN (100, 110, 120)", ()),
    "a tenth deleted": ("DELETE FROM wp_posts WHERE ID >= 100 AND ID % 10 = 0", ()),
    "a tenth sold out": (replacing('class="price"', 'class="out"') + " WHERE ID % 10 = 0", ()),
    "half replaced": (
        posts(*range(200, 220)) + "DELETE FROM wp_posts WHERE ID BETWEEN 100 AND 119",
        (),
    ),
    "all prices raised": (replacing(".50", ".95"), ()),
    "all renamed": ("UPDATE wp_posts SET post_title = CONCAT('New ', ID)", ()),
    "the site renamed": (setting("blogname", "Garden birds"), ()),
    "longer pages": (setting("posts_per_page", 50), ()),
    "the class renamed": (replacing('class="price"', 'class="cost"'), ("listing",)),
    "the texts emptied": ("UPDATE wp_posts SET post_content = ''", JOBS),
    "half deleted": ("DELETE FROM wp_posts WHERE ID >= 120", JOBS),
    "the pictures moved": (replacing("/wp-content/", "/uploads/"), ("copy",)),
    "no next link": (hook("render_block_core/query-pagination", "fn() => ''"), JOBS),
    "one canonical": (hook("get_canonical_url", "fn() => home_url('/?p=100')"), ("copy",)),
    "posts noindex": (
        hook("wp_robots", "fn() => is_single() ? ['noindex' => true] : []"),
        ("copy",),
    ),
    "posts closed": (
        hook("template_redirect", "fn() => is_single() ? wp_die('Soon', 'Maintenance', 200) : 0"),
        JOBS,
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with WordPress(tmp_path_factory.mktemp("shop")) as site:
        site.query(posts(*range(100, 100 + POSTS)))
        for number in range(100, 100 + POSTS):
            picture = f'<svg xmlns="http://www.w3.org/2000/svg" width="{number}"/>'
            (site.folder / f"site/wp-content/{number}.svg").write_text(picture)
        for table in ("posts", "options"):
            site.query(f"CREATE TABLE good_{table} SELECT * FROM wp_{table}")
        for name, job in JOBS.items():
            (site.folder / name).mkdir()
            with contextlib.chdir(site.folder / name):
                cli(site.origin, *job, "--refresh")
        yield site


@contextlib.contextmanager
def edited(site, edit):
    plugin = site.folder / f"site/wp-content/mu-plugins/{uuid.uuid4()}.php"
    plugin.write_text(edit) if edit.startswith("<?php") else site.query(edit)
    try:
        yield
    finally:
        plugin.unlink(missing_ok=True)
        for table in ("posts", "options"):
            site.query(f"DELETE FROM wp_{table}; INSERT INTO wp_{table} SELECT * FROM good_{table}")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("night", NIGHTS)
def test_a_night_is_believed_unless_it_ruins_an_output(shop, night, job):
    edit, ruins = NIGHTS[night]
    shutil.copytree(shop.folder / job, ".", dirs_exist_ok=True)
    before, options = (
        outputs(),
        (*JOBS[job], "--refresh", "--summary", "../s.json", "--per-host", 3),
    )
    with edited(shop, edit):
        print(cli(shop.origin, *options, status=int(job in ruins)).stderr)
    summary = json.loads(Path("../s.json").read_text())
    if job in ruins:
        assert summary["outcome"] == "not believed" and outputs() == before
    elif night == "nothing":
        assert summary["changes"] == {"new": 0, "changed": 0, "gone": 0}
