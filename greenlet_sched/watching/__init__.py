"""Watches a real asyncio or Tornado program: its timeline, and what went wrong in it.

recorder.py keeps the tasks' lanes, and is fed by hooks.py and tornado_hooks.py. holds.py,
unawaited.py, sequences.py and waits.py each make one kind of finding, and report.py words them.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .session import Watch

THRESHOLD = 0.05


def watch(title: str = "", *, threshold: float = THRESHOLD, all_tasks: bool = False) -> "Watch":
    """Watch this thread's event loop for the length of a `with` block.

    A line is named if it holds the loop for `threshold` seconds. With `all_tasks`, the tasks that
    libraries start for themselves get lanes too.
    """
    from .session import Watch  # asyncio is slow to import, and the scheduler has no use for it.

    return Watch(title, threshold, all_tasks)
