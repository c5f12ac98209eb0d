import doctest
import importlib
from pathlib import Path

import pytest

import greenlet_sched

FOLDER = Path(greenlet_sched.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(FOLDER).with_suffix("").parts)
    for path in sorted(FOLDER.rglob("*.py"))
    if "\n>>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_in_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"greenlet_sched.{name}"))
    assert attempted and not failed
