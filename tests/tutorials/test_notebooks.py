"""Runs each lesson once in a real kernel, and compares it with the committed notebook."""

import ast
import re
import shutil
from functools import cache
from xml.etree import ElementTree

import nbformat
import pytest

from tutorials import build

REBUILD = "the notebook is stale: run python tutorials/build.py {}"
needs_redis = pytest.mark.skipif(
    not shutil.which("redis-server"), reason="redis-server is not installed"
)
each_lesson = pytest.mark.parametrize("lesson", build.SOURCES)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def committed(lesson):
    return nbformat.read(build.SOURCES[lesson].with_suffix(".ipynb"), as_version=4)


def exercise_names(notebook):
    return [
        re.search(r"^check\((\w+)\)", cell.source, re.M)[1] for cell in tagged(notebook, "exercise")
    ]


def text_of(cell):
    return "".join(output.get("text") or output.data["text/plain"] for output in cell.outputs)


@cache
def executed(lesson):
    """The lesson after "Run All", and the cells in which its solutions were then pasted."""
    notebook = build.read(build.SOURCES[lesson])
    length = len(notebook.cells)
    solutions = (build.FOLDER / "solutions" / f"lesson{lesson:02}.py").read_text(encoding="utf-8")
    functions = {getattr(node, "name", ""): node for node in ast.parse(solutions).body}
    for name in exercise_names(notebook):
        # Without the solution's imports: the notebook must have provided them.
        source = f"{ast.unparse(functions[name])}\ncheck({name})"
        notebook.cells.append(nbformat.v4.new_code_cell(source))
    build.execute(notebook)
    notebook.cells, pasted = notebook.cells[:length], notebook.cells[length:]
    return notebook, pasted


def comparable(notebook):
    """Leave out the output of cells tagged `varies`, which show times, ports or live source."""
    varying = tagged(notebook, "varies")
    return [
        (cell.source, cell.metadata, None if cell in varying else cell.get("outputs"))
        for cell in notebook.cells
    ]


@each_lesson
def test_the_committed_notebook_is_what_its_source_builds(lesson):
    assert comparable(committed(lesson)) == comparable(executed(lesson)[0]), REBUILD.format(lesson)


@each_lesson
def test_starters_fail_and_solutions_pass(lesson):
    notebook, pasted = executed(lesson)
    assert len(pasted) in (2, 3)
    cells = zip(exercise_names(notebook), tagged(notebook, "exercise"), pasted, strict=True)
    for name, starter, solution in cells:
        assert re.match(rf"Not yet: {name}\..*\nHint: ", text_of(starter), re.S)
        assert text_of(solution).startswith(f"Passed: {name}"), text_of(solution)


@each_lesson
def test_there_are_pictures_and_no_complaints(lesson):
    for notebook in committed(lesson), executed(lesson)[0]:
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        assert not any("Nothing failed" in output.get("text", "") for output in outputs)
        pictures = [
            out.data["image/svg+xml"] for out in outputs if "image/svg+xml" in out.get("data", {})
        ]
        assert pictures
        assert all(len(ElementTree.fromstring(picture)) > 5 for picture in pictures)


@pytest.mark.parametrize(
    ("lesson", "pattern"),
    [
        (1, r"\b[34]\d\d pages in"),
        (10, r"(?s)class WorkerPool.*queue\.join.*task_done"),
        (9, r"20 pages in"),
        (9, r"(?:[^|]+ \| ){100}\s+100 titles in"),
        (11, r"6 squared is 36"),
        (11, r"56 pages, two processes"),
        pytest.param(11, r"status \[0, 0\]\n320 records, of 320 different", marks=needs_redis),
    ],
)
def test_output_that_varies_still_shows_what_the_prose_says(lesson, pattern):
    assert any(re.search(pattern, text_of(cell)) for cell in tagged(executed(lesson)[0], "varies"))


def test_a_changed_source_or_output_is_stale():
    for field, value in ("source", "pass"), ("outputs", []):
        notebook = committed(2)
        tagged(notebook, "exercise")[0][field] = value
        assert comparable(notebook) != comparable(committed(2))


@pytest.mark.parametrize(
    "page", [*build.SOURCES.values(), build.FOLDER / "README.md"], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (build.FOLDER / link).exists()] == []
