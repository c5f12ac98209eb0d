"""Starts a command's browser and its first tab while Python is still importing the crawler.

There is no event loop yet, so a thread asks for the tab, and this module imports next to nothing.
"""

import contextlib
import json
import sys
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from tornado_crawl.job.options import RENDERING, Job
from tornado_crawl.model.errors import UsageError
from tornado_crawl.render.program import BLANK_TAB, Program, find_browser


class BlankTab(NamedTuple):
    context: str
    id: str


class HeadStart(threading.Thread):
    """The program's pipes are this thread's until it has ended."""

    def __init__(self, program: Program) -> None:
        super().__init__(daemon=True)
        self.program = program
        self.tab: BlankTab | None = None

    def run(self) -> None:
        # A browser that fails here fails again for the crawl, which says why.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            context = self._call("Target.createBrowserContext")["browserContextId"]
            target = self._call("Target.createTarget", browserContextId=context, **BLANK_TAB)
            self.tab = BlankTab(context, target["targetId"])

    def _call(self, method: str, **params: object) -> Any:
        command = json.dumps({"id": 0, "method": method, "params": params})
        self.program.commands.write(command.encode() + b"\0")
        answer = b""
        while not answer.endswith(b"\0") and (more := self.program.answers.read(4096)):
            answer += more
        return json.loads(answer[:-1])["result"]


_unclaimed: list[HeadStart] = []


@contextlib.contextmanager
def head_start(job: Job) -> Iterator[None]:
    try:
        if _is_worth_it(job):
            with contextlib.suppress(UsageError, OSError):  # the crawl meets it too, and reports it
                _unclaimed.append(HeadStart(Program(find_browser(job.browser), job)))
                _unclaimed[0].start()
        yield
    finally:
        if unused := claim():
            unused.program.end()


def claim() -> HeadStart | None:
    return _unclaimed.pop() if _unclaimed else None


def _is_worth_it(job: Job) -> bool:
    """A state may have its pages built already, and a crawl that only samples may build none."""
    is_resumed = bool(job.state_path and job.state_path.exists())
    is_resumed &= not (job.overwrite or job.refresh)
    only_samples = not (job.extracts or any(getattr(job, n) for n in RENDERING if n != "render"))
    return not (is_resumed or only_samples or sys.platform == "win32")  # whose pipes need the loop
