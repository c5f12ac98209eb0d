"""Runs the manual: each page's `python` and `sh` blocks, in order, in one fresh folder."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tornado_crawl import Record
from tornado_crawl.demo import practice_site
from tornado_crawl.version import VERSION

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "tutorials/README.md", *MANUAL]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.M | re.S)
FIRST_READ = (ROOT / "README.md", ROOT / "docs/walkthrough.md")
RUNNABLE = [
    pytest.param(page, marks=[] if page in FIRST_READ else [pytest.mark.long])
    for page in PAGES
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def expecting_exits(script):
    """Make `command  # exits 3` succeed only if it does."""
    return re.sub(r"^(.*?) +# exits (\d+).*", r"s=0; \1 || s=$?; [ $s = \2 ]", script, flags=re.M)


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    if "redis-server" in page.read_text(encoding="utf-8") and not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with practice_site(latency=0.01) as url:
        for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            code = code.replace("http://127.0.0.1:8888/", url)
            if name := re.match(r"# (\S+\.(?:py|toml))\n", code):
                (tmp_path / name[1]).write_text(code, encoding="utf-8")
                continue
            (tmp_path / "block.py").write_text(code, encoding="utf-8")
            command = {
                "python": [sys.executable, "block.py"],
                "sh": ["bash", "-ec", expecting_exits(code.replace("\\\n", ""))],
                "toml": [
                    sys.executable,
                    "-c",
                    "import tomllib; tomllib.load(open('block.py', 'rb'))",
                ],
            }[language]
            done = subprocess.run(
                command,
                cwd=tmp_path,
                env={**os.environ, "PATH": path, "TMPDIR": str(tmp_path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=120,
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors_of(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors_of(target).count(anchor) == 1)


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples/README.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)]+)", re.sub(r"`[^`]*`", "", without_blocks(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (\S+)", without_blocks(ROOT / "CHANGELOG.md"), re.M)[1] == VERSION


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


def test_every_option_and_record_field_is_documented():
    expected = runpy.run_path(str(ROOT / "docs/options.py"))["page"]()
    assert (ROOT / "docs/options.md").read_text() == expected, "run: python docs/options.py"
    output = (ROOT / "docs/output.md").read_text()
    assert [name for name in Record.__struct_fields__ if f"`{name}`" not in output] == []
