"""Makes two notebooks of each lesson in source/: one to work in, and a run copy to read.

python tutorials/build.py        every lesson
python tutorials/build.py 3 5    lessons 3 and 5
"""

import argparse
import re
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

FOLDER = Path(__file__).resolve().parent
RUN_COPIES = FOLDER / "with_outputs"
SOURCES = {int(path.name[:2]): path for path in sorted(FOLDER.glob("source/[0-9][0-9]_*.py"))}
LESSONS = [number for number in SOURCES if number]  # Number 0 is the start page.
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
NOTICE = "*This copy is for reading. To run the cells, open [the lesson itself](../{}).*"


def notebook_name(lesson: int) -> str:
    return SOURCES[lesson].with_suffix(".ipynb").name


def read(lesson: int) -> NotebookNode:
    """The notebook that a source describes, with no output yet."""
    notebook: NotebookNode = jupytext.read(SOURCES[lesson], fmt="py:percent")
    notebook.metadata = METADATA
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # Random ids would make every build differ.
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "folded" in tags:
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def execute(notebook: NotebookNode) -> NotebookNode:
    NotebookClient(
        notebook,
        timeout=180,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": FOLDER}},
    ).execute()
    notebook.metadata = METADATA  # Without the version of Python that happened to run it.
    return notebook


def as_run_copy(notebook: NotebookNode, lesson: int) -> NotebookNode:
    """Fit a notebook that has been run for its place, one folder down."""
    for cell in notebook.cells:
        cell.source = re.sub(r"\]\((?=solutions/|\.\./)", "](../", cell.source)
    notice = nbformat.v4.new_markdown_cell(NOTICE.format(notebook_name(lesson)), id="notice")
    notebook.cells.insert(0, notice)
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the notebooks from their sources.")
    parser.add_argument("lessons", nargs="*", type=int, metavar="LESSON")
    lessons = parser.parse_args().lessons or SOURCES
    if unknown := set(lessons) - set(SOURCES):
        parser.error(f"there is no lesson {min(unknown)}")
    for lesson in lessons:
        name = notebook_name(lesson)
        if lesson in LESSONS:
            nbformat.write(as_run_copy(execute(read(lesson)), lesson), RUN_COPIES / name)
        nbformat.write(read(lesson), FOLDER / name)
        print(name)


if __name__ == "__main__":
    main()
