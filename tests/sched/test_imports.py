"""No import cycle in greenlet_sched. Imports inside functions and for type checkers count too."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "greenlet_sched"


def imported_names(path, package):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def module_graph(folder):
    """Each file, as "player/page.py", with the files that it imports."""
    files = {}
    for path in sorted(folder.rglob("*.py")):
        name = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
        files[name.removesuffix(".__init__")] = path.relative_to(folder)
    graph = {}
    for file in files.values():
        names = imported_names(folder / file, ".".join([folder.name, *file.parent.parts]))
        # What `from a import b` names is either a module, or something in the module `a`.
        found = (files.get(name) or files.get(name.rpartition(".")[0]) for name in names)
        graph[file.as_posix()] = {other.as_posix() for other in found if other}
    return graph


def part_of(file):
    """The modules at the top are one part, except the two entry points, which gather the rest."""
    if file in ("__init__.py", "__main__.py"):
        return file
    return file.partition("/")[0] if "/" in file else "the top"


def package_graph(folder):
    graph = defaultdict(set)
    for file, imported in module_graph(folder).items():
        graph[part_of(file)] |= set(map(part_of, imported)) - {part_of(file)}
    return graph


def cycle_in(graph):
    """A list in which each imports the next, or an empty one."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_no_modules_import_each_other():
    graph = module_graph(FOLDER)
    assert "diagnostics/mistakes.py" in graph["core.py"]
    assert cycle_in(graph) == []


def test_no_packages_import_each_other():
    graph = package_graph(FOLDER)
    assert "player" in graph["exploring"]
    assert cycle_in(graph) == []


@pytest.mark.parametrize(
    "way_back",
    [
        "import sample.a",
        "from sample.a import thing",
        "from . import a",
        "from . import thing",
        "def later():\n    from .a import thing",
        "if TYPE_CHECKING:\n    from .a import Thing",
    ],
)
def test_each_kind_of_import_can_close_a_cycle(tmp_path, way_back):
    files = {"__init__.py": "from .a import thing", "a.py": "from . import b", "b.py": way_back}
    assert {"a.py", "b.py"} <= set(cycle_in(module_graph(write(tmp_path / "sample", files))))


def test_packages_can_form_a_cycle_where_no_modules_do(tmp_path):
    files = {"a.py": "from .sub import b", "sub/b.py": "from ..c import thing", "c.py": ""}
    folder = write(tmp_path / "sample", files)
    assert cycle_in(module_graph(folder)) == []
    assert set(cycle_in(package_graph(folder))) == {"the top", "sub"}
