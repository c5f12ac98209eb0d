"""A child process that harvests, and the pipes to it.

A child takes parcels of pages in the order sent, and answers each before it looks at the next. So
if it dies, the oldest unanswered parcel is the one that it was reading, and the others go to its
successor. A page that was alone in that parcel gets the cause of death for an answer.
"""

import asyncio
import dataclasses
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat
from typing import BinaryIO

from tornado_crawl.harvest import forking, wire
from tornado_crawl.harvest.bounds import Bounds, weight_of
from tornado_crawl.harvest.harvester import Harvester
from tornado_crawl.harvest.known import KnownLinks
from tornado_crawl.harvest.steps import UserCode
from tornado_crawl.harvest.wire import Submission
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError, UsageError
from tornado_crawl.model.messages import Response, Result, Task

# The child must find the modules that we do, before it unpickles a handler that needs them.
_CHILD = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from tornado_crawl.harvest.child import serve; serve(int(sys.argv[1]))"
)
_READY = b"!"
_PIPE_SIZE = 2**18
#: A child is sent no more while it has this much to read, so the rest stays where it is.
_BYTES_IN_THE_PIPE = 2 * limits.MIB
_FIRST_PAGES = 8


def _pickled(job: Job, needs: Needs, bounds: Bounds) -> bytes:
    # The other stages' steps stay in this process, so they may hold locks or connections.
    job = dataclasses.replace(job, urls=(), steps={"harvest": job.steps.get("harvest", ())})
    if not job.processes:
        return pickle.dumps((job, needs, bounds))
    import cloudpickle  # unlike pickle, it can carry closures and a notebook's functions

    try:
        return bytes(cloudpickle.dumps((job, needs, bounds)))
    except Exception as error:
        problem = f"--processes: the handler cannot go to another process: {error}"
        raise UsageError(problem) from None


class Child:
    """The parent's side of one child, and of those that replace it."""

    def __init__(self, job: Job, needs: Needs, parcel_weight: int = 0) -> None:
        """Pages share a parcel up to `parcel_weight`, which costs less than to send each."""
        self._parcel_weight = parcel_weight
        self._bounds = Bounds(job)
        self._orders = _pickled(job, needs, self._bounds)
        self._may_fork = not job.processes  # the user's code may count on a process of its own
        #: A fork is ready so soon that pages had better wait for it than hold up its start.
        self._forks = self._may_fork and forking.is_safe()
        self._sent: deque[list[Submission]] = deque()
        self._unsent: deque[Submission] = deque()
        self._bytes_sent = self._bytes_unsent = 0
        self._pipe: asyncio.StreamWriter | asyncio.WriteTransport | None = None
        self._loop = asyncio.get_running_loop()
        self._known: set[str] = set()
        self.is_ready = False

    def know(self, urls: set[str]) -> None:
        """They go with the next page."""
        if len(self._known) < limits.LINK_CACHE:
            self._known |= urls

    def backlog(self) -> int:
        return sum(map(len, self._sent)) + len(self._unsent)

    @property
    def room(self) -> int:
        """How many bytes more it should be sent now."""
        waiting = self._bytes_sent + self._bytes_unsent
        return max(0, _BYTES_IN_THE_PIPE - waiting) if self.is_ready or self._forks else 0

    def submit(self, task: Task, response: Response) -> "asyncio.Future[Result | str]":
        """The answer is a result, or else why there is none."""
        loop = self._loop
        page = Submission(task, response, weight_of(response), loop.create_future())
        if not self._unsent:
            loop.call_soon(self._send)  # one write for all the pages of this pass of the loop
        self._unsent.append(page)
        self._bytes_unsent += page.weight
        if task.trail or (not self._sent and len(self._unsent) == _FIRST_PAGES):
            self._send()  # the pass may be long, while a listing or the child itself waits
        return page.answer

    def _send(self) -> None:
        if not self._pipe or self._pipe.is_closing():
            return
        frames: list[bytes] = []
        while self._unsent and self._bytes_sent < _BYTES_IN_THE_PIPE:
            parcel = [self._unsent.popleft()]
            weight = parcel[0].weight
            while self._unsent and weight + self._unsent[0].weight <= self._parcel_weight:
                parcel.append(self._unsent.popleft())
                weight += parcel[-1].weight
            self._sent.append(parcel)
            self._bytes_sent += weight
            self._bytes_unsent -= weight
            frames += wire.framed_pages(parcel, self._known)
            self._known.clear()
        self._pipe.writelines(frames)

    async def keep_alive(self) -> None:
        while True:
            await self.live()

    async def live(self) -> None:
        """Run one process until it dies."""
        process = await self._start()
        assert process.stdin is not None and process.stdout is not None
        self._pipe = process.stdin
        try:
            self._pipe.writelines(wire.framed(self._orders))
            self._send()
            await self._receive(process.stdout)
            with suppress(TimeoutError):  # a kill now could cost us its exit status
                await asyncio.wait_for(process.wait(), 1)
        finally:
            self._pipe, self.is_ready = None, False
            process.stdin.close()
            if process.returncode is None:
                process.kill()
            await process.wait()
        if self._sent:
            cause = self._bounds.cause_of_death(process.returncode)
            self._answer(repeat(cause if len(self._sent[0]) == 1 else ""))
        while self._sent:
            self._unsent.extendleft(reversed(self._sent.pop()))
        self._bytes_sent, self._bytes_unsent = 0, self._bytes_unsent + self._bytes_sent

    async def _start(self) -> "asyncio.subprocess.Process | forking.Fork":
        parent = os.getpid()
        if self._may_fork and forking.is_safe():
            return await forking.fork(lambda: serve(parent), _PIPE_SIZE)
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", "-c", _CHILD, str(parent), *map(str, sys.path)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=_PIPE_SIZE,
            # Ctrl-C goes to a whole group, and a child that died of it would fail its page.
            start_new_session=True,
        )

    def give_up(self) -> None:
        """It is dead and has no successor, so its pages get no result."""
        self._sent.append(list(self._unsent))
        self._unsent.clear()
        while self._sent:
            self._answer(repeat(""))

    async def _receive(self, pipe: asyncio.StreamReader) -> None:
        # Whatever the interpreter printed as it started comes before the greeting.
        while (line := await pipe.readline()).strip() != _READY:
            if not line:
                raise CrawlError("A harvest process could not start.")
        self.is_ready = True
        unread = bytearray()
        with suppress(ConnectionError):
            while data := await pipe.read(_PIPE_SIZE):
                unread += data
                for results in wire.take_results(unread):
                    self._answer(results)
                if self._unsent and self._bytes_sent < _BYTES_IN_THE_PIPE // 2:
                    self._send()

    def _answer(self, answers: Iterable[Result | str]) -> None:
        for page, answer in zip(self._sent.popleft(), answers, strict=False):
            self._bytes_sent -= page.weight
            if not isinstance(answer, str):
                answer.task = page.task
            if not page.answer.done():
                page.answer.set_result(answer)


def serve(parent: int) -> None:
    """The child's whole life: read a job, then pages, until the parent closes the pipe."""
    gc.set_threshold(50_000, 20, 100)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        threading.Thread(target=_exit_without, args=[parent], daemon=True).start()
    with open(os.dup(1), "wb") as answers, open(os.dup(0), "rb", limits.MIB) as pages:
        # A handler's print() and input() must not touch the pipes.
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        try:
            job, needs, bounds = pickle.loads(wire.read_frame(pages))
            serving = _serve(Harvester(job, needs, UserCode(job)), bounds, pages, answers)
            # Only the user's code ever waits, so without any there is no need for a loop.
            asyncio.run(serving) if job.processes else serving.send(None)
        except (BrokenPipeError, EOFError):
            os._exit(0)


def _exit_without(parent: int) -> None:
    """A child that is busy in a handler would not notice that its parent was killed."""
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


async def _serve(harvester: Harvester, bounds: Bounds, pages: BinaryIO, answers: BinaryIO) -> None:
    bounds.cap_memory()
    answers.write(b"\n" + _READY + b"\n")
    known = KnownLinks()
    while True:
        answers.flush()
        bounds.start_clock()
        parcel, now_known = wire.read_pages(pages)
        known.confirm(now_known)
        results = [await harvester.harvest(task, response) for task, response in parcel]
        for result in results:
            result.set_links_aside(known.new_among(result.links))
        answers.writelines(wire.framed_results(results))
