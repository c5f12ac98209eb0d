"""`check FOLDER` finds the faults planted in real documentation builds, and nothing else."""

import json
import re
from pathlib import Path

import pytest

from tests.audit.generators import mkdocs, sphinx, vitepress
from tests.support import cli

pytestmark = pytest.mark.real

BASE_URL = "https://example.org/widget/"
SOUND = {
    "guide/setup.md": "# Setup\n\n## Install\n\n[Home](../index.md)\n\n![Logo](../logo.svg)",
    "guide/delete.md": "# Delete\n\n## Café\n\n[Back](setup.md#install)",
    "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
}
HOME = f"""# Widget

[Install](guide/setup.md#install) [Delete](guide/delete.md#cafe) [Blog](https://example.org/blog/)
[Published]({BASE_URL}guide/setup#install) [Itself]({BASE_URL[:-1]}#widget)

[Lost page](gone.md)

[Lost anchor](guide/setup.md#uninstall)

[Stale]({BASE_URL}old/)

![Lost image]({BASE_URL}plan.png)

<a href="/guide/setup/">Stray</a>
"""
PLANTED = {
    "site/old/": ("no such file", "Stale"),
    "site/plan.png": ("no such file", "Lost image"),
    "/guide/setup/": ("leads out of /widget/", "Stray"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def faults(*options):
    """Return each finding's reason and text, once its line is seen to hold that text."""
    done = cli("check", "site", "--no-external", "--format", "jsonl", *options, status=1)
    found = {}
    for finding in map(json.loads, done.stdout.splitlines()):
        [source] = finding["linked_from"]
        assert (
            source["text"] in Path(source["url"]).read_text("utf-8").split("\n")[source["line"] - 1]
        )
        found[finding["url"]] = finding["reason"], source["text"]
    return found, done.stderr


def test_mkdocs_material(folder):
    extensions = [{"toc": {"permalink": True}}]
    mkdocs(folder, {"index.md": HOME, **SOUND}, site_url=BASE_URL, markdown_extensions=extensions)
    found, said = faults("--sitemap")
    assert f"as {BASE_URL}, going by the pages' canonical links and the sitemap" in said
    assert found == PLANTED | {
        "site/gone.md": ("no such file", "Lost page"),
        "site/guide/setup/index.html#uninstall": ("missing anchor", "Lost anchor"),
    }


@pytest.mark.slow
@pytest.mark.long
def test_vitepress_with_clean_urls_on_a_staging_site(folder):
    vitepress(
        folder,
        {"index.md": HOME, **SOUND},
        base="/widget/",
        cleanUrls=True,
        ignoreDeadLinks=True,
        head=[["meta", {"name": "robots", "content": "noindex, nofollow"}]],
        themeConfig={"sidebar": [{"text": "Setup", "link": "/guide/setup"}]},
    )
    Path("site/robots.txt").write_text("User-agent: *\nDisallow: /")
    relative = {
        "site/gone": ("no such file", "Lost page"),
        "site/guide/setup.html#uninstall": ("missing anchor", "Lost anchor"),
    }
    assert faults("--base-url", BASE_URL)[0] == PLANTED | relative

    found, said = faults()  # it has neither canonical links nor a sitemap
    assert "as /widget/, going by the paths of its style sheets and scripts" in said
    assert found == relative | {"/guide/setup/": PLANTED["/guide/setup/"]}


def test_sphinx(folder):
    home = f"""
        Widget
        ======

        .. toctree::

           guide/setup

        :ref:`install` :py:func:`widget.spin` `Published <{BASE_URL}guide/setup#install>`_

        `Lost anchor <guide/setup/#uninstall>`_

        `Stale <{BASE_URL}old/>`_

        `Stray </guide/setup/>`_

        .. image:: {BASE_URL}plan.png
           :alt: Lost image
    """
    setup = "Setup\n=====\n\n.. _install:\n\nInstall\n-------\n\n"
    setup += ".. py:module:: widget\n.. py:function:: spin()\n"
    sources = {"index.rst": re.sub(r"(?m)^ {4,8}", "", home), "guide/setup.rst": setup}
    sphinx(folder, sources, "dirhtml", html_baseurl=BASE_URL)
    found, said = faults()
    assert f"as {BASE_URL}, going by the pages' canonical links." in said
    lost_anchor = {"site/guide/setup/index.html#uninstall": ("missing anchor", "Lost anchor")}
    assert found == PLANTED | lost_anchor
