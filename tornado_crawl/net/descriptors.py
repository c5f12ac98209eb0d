"""Makes sure that the process may open as many sockets as its workers need."""

import contextlib
import sys

_OTHER_FILES = 48
_PER_WORKER = 2  # its connection, and a second address being tried or a large body's file
_IDLE_PER_WORKER = 4


def plan_descriptors(workers: int) -> tuple[int, int]:
    """Raise the limit if need be. Return how many workers and kept connections fit in it."""
    available = _raise_limit(_OTHER_FILES + workers * (_PER_WORKER + _IDLE_PER_WORKER))
    workers = max(1, min(workers, (available - _OTHER_FILES) // _PER_WORKER))
    return workers, max(workers, available - _OTHER_FILES - workers * _PER_WORKER)


def _raise_limit(wanted: int) -> int:
    if sys.platform == "win32":
        return min(wanted, 500)  # Tornado watches sockets there with select(), which takes 512
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with contextlib.suppress(ValueError, OSError):
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        return raised
    return soft
