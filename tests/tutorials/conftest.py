"""Makes `tutorials/` importable, as it is for a notebook that runs there."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tutorials"))
