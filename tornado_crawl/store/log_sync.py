"""Sends a state's write-ahead log to the disk in the background.

SQLite syncs the log before it copies it into the state, and the whole crawl waits for that. It
still does, so nothing depends on this module. It only finds little left to wait for.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path

#: A few hundred pages change this many rows. A slow crawl seldom wakes the disk.
_CHANGES_A_SYNC = 2000


class LogSync:
    def __init__(self, state: Path) -> None:
        self._log = f"{state.resolve()}-wal"
        self._synced = 0
        #: It lasts for one sync, since a process that has threads cannot fork.
        self._thread: threading.Thread | None = None

    def after_commit(self, total_changes: int) -> None:
        if total_changes - self._synced < _CHANGES_A_SYNC:
            return
        if not (self._thread and self._thread.is_alive()):
            self._synced, thread = total_changes, threading.Thread(target=self._sync)
            with suppress(RuntimeError):  # the process may have no more threads
                thread.start()
                self._thread = thread

    def _sync(self) -> None:
        # Closing a file drops the process's locks on it, but SQLite has none on the log.
        with suppress(OSError), open(self._log, "r+b", buffering=0) as log:
            os.fsync(log.fileno())

    def wait(self) -> None:
        """Windows cannot remove a file that is open."""
        if self._thread:
            self._thread.join()
