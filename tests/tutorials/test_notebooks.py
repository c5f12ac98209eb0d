"""Takes each lesson in a real kernel, as a learner would, and compares the saved notebooks."""

import ast
import base64
import copy
import re
import shutil
from functools import cache
from types import SimpleNamespace
from xml.etree import ElementTree

import nbformat
import pytest
from course.checks import exercises
from nbformat.v4 import new_code_cell

from greenlet_sched import Stepper
from greenlet_sched.demos import race
from tutorials import build

from .experiments import EXPERIMENTS

REBUILD = "the notebook is stale: run python tutorials/build.py {}"
needs_redis = pytest.mark.skipif(
    not shutil.which("redis-server"), reason="redis-server is not installed"
)
HEAVY = {1, 5, 6, 9, 10, 11, 12}  # They run whole crawls, or thousands of schedules.


def case(lesson, *values, marks=()):
    return pytest.param(lesson, *values, marks=[*marks, *[pytest.mark.long] * (lesson in HEAVY)])


each_lesson = pytest.mark.parametrize("lesson", [case(lesson) for lesson in build.LESSONS])
COUNT_SITES = """
import psutil
print(sum("practice_site" in " ".join(child.cmdline()) for child in psutil.Process().children()))
"""


def has_tag(cell, tag):
    return tag in cell.metadata.get("tags", [])


def saved(folder, lesson):
    return nbformat.read(folder / build.notebook_name(lesson), as_version=4)


def exercise_name(cell):
    return re.search(r"^check\((\w+)\)", cell.source, re.M)[1]


def text_of(*cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "".join(output.get("text") or output.data["text/plain"] for output in outputs)


def solutions_for(lesson, starters):
    """Without the solution's imports: the notebook must have provided them."""
    source = (build.FOLDER / "solutions" / f"lesson{lesson:02}.py").read_text(encoding="utf-8")
    functions = {getattr(node, "name", ""): node for node in ast.parse(source).body}
    names = map(exercise_name, starters)
    return [new_code_cell(f"{ast.unparse(functions[name])}\ncheck({name})") for name in names]


def cells_for(experiment, lesson_cells):
    """The cells of an experiment, and those that then put the lesson's definitions back."""
    cells, restoring = [], []
    for step in experiment.cells:
        if isinstance(step, str):
            cells.append(new_code_cell(step))
            continue
        words, *changes = step
        source = original = next(cell.source for cell in lesson_cells if words in cell.source)
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        cells.append(new_code_cell(source))
        definitions = [n for n in ast.parse(original).body if isinstance(n, ast.FunctionDef)]
        restoring += [new_code_cell(ast.get_source_segment(original, n)) for n in definitions]
    return cells, restoring


@cache
def taken(lesson):
    """In one kernel: Run All twice, single cells from the bottom up, experiments, solutions."""
    notebook = build.read(lesson)
    first = list(notebook.cells)
    code = [cell for cell in first if cell.cell_type == "code"]
    steady = [cell for cell in code if not has_tag(cell, "varies")]
    # Exercises run in another process, and lessons 10 and 11 start too many of those to repeat.
    alone = [
        c
        for c in steady
        if lesson < 10 and not has_tag(c, "exercise") and not has_tag(c, "continues")
    ]
    run = SimpleNamespace(
        first=first,
        second=[(cell, new_code_cell(cell.source)) for cell in code],
        backwards=[(cell, new_code_cell(cell.source)) for cell in reversed(alone)],
        experiments=[(e, *cells_for(e, code)) for e in EXPERIMENTS if e.lesson == lesson],
        starters=[cell for cell in code if has_tag(cell, "exercise")],
        sites=new_code_cell(COUNT_SITES),
    )
    run.solutions = solutions_for(lesson, run.starters)
    notebook.cells += [again for _, again in run.second + run.backwards]
    notebook.cells += [cell for _, cells, undo in run.experiments for cell in cells + undo]
    notebook.cells += [*run.solutions, run.sites]
    run.everything = build.execute(notebook).cells
    return run


def comparable(cell):
    """Pictures count by their text form. Cells tagged `varies` show times, ports or live source."""
    return cell.source, cell.metadata, None if has_tag(cell, "varies") else text_of(cell)


@pytest.mark.parametrize("number", build.SOURCES)
def test_what_a_learner_opens_is_its_source_with_no_outputs(number):
    notebook = saved(build.FOLDER, number)
    assert notebook == build.read(number), REBUILD.format(number)
    assert not any(cell.get("outputs") for cell in notebook.cells)


@each_lesson
def test_the_run_copy_is_what_its_source_builds(lesson):
    fresh = build.as_run_copy(SimpleNamespace(cells=copy.deepcopy(taken(lesson).first)), lesson)
    cells = zip(saved(build.RUN_COPIES, lesson).cells, fresh.cells, strict=True)
    for old, new in cells:
        assert comparable(old) == comparable(new), REBUILD.format(lesson)


@each_lesson
def test_running_cells_again_shows_the_same(lesson):
    run = taken(lesson)
    for first, again in run.second + run.backwards:
        if not has_tag(first, "varies"):
            assert text_of(again) == text_of(first), first.source
    assert text_of(run.sites) in ("0\n", "1\n")


@each_lesson
def test_starters_fail_and_solutions_pass(lesson):
    run = taken(lesson)
    assert len(run.starters) >= 3
    for starter, solution in zip(run.starters, run.solutions, strict=True):
        name = exercise_name(starter)
        assert re.match(rf"Not yet: {name}\..*\nHint: ", text_of(starter), re.S)
        assert "ordinary Python error" not in text_of(starter)
        assert text_of(solution).startswith(f"Passed: {name}"), text_of(solution)


def test_every_check_belongs_to_an_exercise():
    cells = [cell for lesson in build.LESSONS for cell in build.read(lesson).cells]
    names = [exercise_name(cell) for cell in cells if has_tag(cell, "exercise")]
    assert names == [name for name, _ in exercises()]


@each_lesson
def test_what_the_text_says_to_try_works(lesson):
    run = taken(lesson)
    prose = "\n\n".join(cell.source for cell in run.first if cell.cell_type == "markdown")
    invitations = [part for part in prose.split("\n\n") if part.startswith("**Try it.**")]
    invited = [experiment for experiment, _, _ in run.experiments if experiment.words]
    for invitation, experiment in zip(invitations, invited, strict=True):
        assert experiment.words in invitation
    for experiment, cells, _ in run.experiments:
        assert re.search(experiment.result, text_of(*cells)), text_of(*cells)


@each_lesson
def test_there_are_pictures_that_fit_and_no_complaints(lesson):
    for cells in saved(build.RUN_COPIES, lesson).cells, taken(lesson).everything:
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        assert "Nothing failed" not in text_of(*cells)
        html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
        pictures = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)"([^>]*)>', html)
        assert pictures
        for picture, attributes in pictures:
            assert len(ElementTree.fromstring(base64.b64decode(picture))) > 5
            assert "max-width" in attributes


@pytest.mark.parametrize(
    ("lesson", "pattern"),
    [
        case(1, r"\b[34]\d\d pages in"),
        case(9, r"^after \S+, owl can read b'HTTP/1.1 200 OK'\n$"),
        case(9, r"20 pages in"),
        case(9, r"(?:[^|]+ \| ){100}\s+100 titles in"),
        case(9, r"time\.sleep\(0\.3\)"),
        case(9, r"rules\.read\(\)"),
        case(9, r"tasks: 10 workers (?!0\.[0-8])"),
        case(10, r"(?s)class WorkerPool.*queue\.join.*task_done"),
        case(11, r"6 squared is 36"),
        case(11, r"56 pages, two processes"),
        case(11, r"status \[0, 0\]\n320 records, of 320 different", marks=[needs_redis]),
        case(10, r"(?s)class Engine.*_fetcher\.fetch.*_committer\.add.*_harvest.*_frontier\.claim"),
        case(12, r"^[.F]{15}  15 tests"),
        case(12, r"^[1-4]\d\d of 1000 tests failed"),
        case(12, r"^\.*F\nseed \d+: (?!no problems)"),
        case(12, r"(?s)^exactly the same: True.*-> 429"),
        case(12, r"(?s)-> 429.*\n\nseed \d+: (?!no problems)"),
    ],
)
def test_output_that_varies_still_shows_what_the_prose_says(lesson, pattern):
    pairs = [pair for pair in taken(lesson).second if has_tag(pair[0], "varies")]
    assert any(all(re.search(pattern, text_of(cell)) for cell in pair) for pair in pairs)


def test_the_clicks_of_the_demonstration_cause_the_race():
    readme = (build.FOLDER / "README.md").read_text(encoding="utf-8")
    clicks = re.findall(r"`(\w+)`", re.search(r"(?s)Clicking (.*?) does it", readme)[1])
    assert Stepper(race.program).run().error is None
    assert "fetched twice" in str(Stepper(race.program).step(*clicks).run().error)


def test_the_folder_shows_each_lesson_once():
    numbered = [path.name for path in sorted(build.FOLDER.glob("[0-9]*"))]
    assert numbered == [build.notebook_name(number) for number in build.SOURCES]


@pytest.mark.parametrize("folder", [build.FOLDER, build.RUN_COPIES], ids=lambda path: path.name)
def test_links_lead_somewhere(folder):
    for page in folder.glob("*.ipynb"):
        links = re.findall(r"\]\(([\w./]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
        assert links
        assert [link for link in links if not (folder / link).exists()] == []
