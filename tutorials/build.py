"""Runs each lesson's .py source in a real kernel, and saves the notebook beside it.

python tutorials/build.py        every lesson
python tutorials/build.py 3 5    lessons 3 and 5
"""

import argparse
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

FOLDER = Path(__file__).resolve().parent
SOURCES = {int(path.name[:2]): path for path in sorted(FOLDER.glob("[0-9][0-9]_*.py"))}
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def read(source: Path) -> NotebookNode:
    """The notebook that a source describes, with no output yet."""
    notebook: NotebookNode = jupytext.read(source, fmt="py:percent")
    notebook.metadata = METADATA
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # Random ids would make every build differ.
        cell.metadata = {"tags": cell.metadata["tags"]} if "tags" in cell.metadata else {}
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


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the notebooks from their sources.")
    parser.add_argument("lessons", nargs="*", type=int, metavar="LESSON")
    lessons = parser.parse_args().lessons or SOURCES
    if unknown := set(lessons) - set(SOURCES):
        parser.error(f"there is no lesson {min(unknown)}")
    for lesson in lessons:
        target = SOURCES[lesson].with_suffix(".ipynb")
        nbformat.write(execute(read(SOURCES[lesson])), target)
        print(target.name)


if __name__ == "__main__":
    main()
