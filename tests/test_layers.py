"""Holds the imports to the layers in docs/architecture.md."""

import ast
import doctest
import graphlib
import importlib
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROWS = re.findall(r"^\| (\d+) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
LAYERS = {name: int(layer) for layer, names in ROWS for name in re.findall(r"`(\w+)`", names)}
CRAWLER = sorted((ROOT / "tornado_crawl").rglob("*.py"))


def parts_of(path):
    return path.relative_to(ROOT).with_suffix("").parts


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def test_no_module_imports_from_a_later_layer():
    upward = [
        (parts_of(path), name)
        for path in CRAWLER
        for name in imports_of(path)
        if name[0] == "tornado_crawl"
        and not parts_of(path)[1].startswith("__")
        and LAYERS[name[1]] > LAYERS[parts_of(path)[1]]
    ]
    assert upward == []


def test_no_modules_or_packages_import_each_other():
    """Imports inside functions and for type checkers count too."""
    modules = {".".join(parts_of(path)).removesuffix(".__init__"): path for path in CRAWLER}
    del modules["tornado_crawl"]
    graph = {
        module: {
            next((m for m in (".".join(name), ".".join(name[:-1])) if m in modules), "")
            for name in imports_of(path)
        }
        - {"", module}
        for module, path in modules.items()
    }
    packages = {}
    for module, imported in graph.items():
        package = module.split(".")[1]
        packages.setdefault(package, set()).update({m.split(".")[1] for m in imported} - {package})
    assert "tornado_crawl.model.host_state" in graph["tornado_crawl.model.messages"]
    for dependencies in (graph, packages):
        graphlib.TopologicalSorter(dependencies).prepare()  # raises, naming any cycle


def test_only_those_that_read_markup_touch_its_parser():
    users = {parts_of(p)[1] for p in CRAWLER for name in imports_of(p) if name[0] == "turbohtml"}
    assert users == {"parsing", "markdown", "extract"}


def test_the_scheduler_needs_only_the_standard_library():
    used = {name[0] for p in (ROOT / "greenlet_sched").rglob("*.py") for name in imports_of(p)}
    assert used - sys.stdlib_module_names == {"greenlet_sched"}


@pytest.mark.parametrize(
    "module", [".".join(parts_of(p)) for p in CRAWLER if ">>> " in p.read_text(encoding="utf-8")]
)
def test_docstring_examples_run(module):
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted and not outcome.failed


def test_what_decides_on_a_crawl_is_handed_its_clock_and_its_chance():
    """Sockets, files, processes and Redis live in real time, and a simulation does without."""
    deciding = {"engine", "verify", "refresh", "store", "harvest", "readonly", "traps", "frontier"}
    readers = {
        "/".join(parts_of(path)[1:])
        for path in CRAWLER
        for name in imports_of(path)
        if name[0] in ("time", "random") and parts_of(path)[1] in deciding | {"download"}
    }
    assert readers == {"download/folder", "frontier/redis/client", "harvest/child"}


def test_the_engine_names_no_feature():
    text = (ROOT / "tornado_crawl/engine/loop.py").read_text().lower()
    assert re.findall(r"login|browser|render|history|refresh|wall|timeline", text) == []
