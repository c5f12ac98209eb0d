import doctest
import importlib
from pathlib import Path

import pytest

import greenlet_sched

SOURCES = sorted(Path(greenlet_sched.__file__).parent.glob("*.py"))


@pytest.mark.parametrize("name", [path.stem for path in SOURCES if "\n>>> " in path.read_text()])
def test_the_examples_in_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"greenlet_sched.{name}"))
    assert attempted and not failed
