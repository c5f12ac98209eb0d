"""`--processes`: runs harvest in child processes, over pipes.

A child takes pages in the order sent. So if it dies, the oldest unanswered page is the one that
it was reading: that page fails, and the others go to its successor.
"""

import asyncio
import os
import pickle
import signal
import struct
import sys
from collections import deque
from typing import BinaryIO

import msgspec

from tornado_crawl.errors import CrawlError, UsageError
from tornado_crawl.job import Job
from tornado_crawl.messages import Response, Result, Task
from tornado_crawl.stages.harvest import Harvester
from tornado_crawl.stages.steps import UserCode

_LENGTH = struct.Struct("!I")
# The child must find the modules that we do, before it unpickles a handler that needs them.
_CHILD = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from tornado_crawl.stages.processes import serve; serve()"
)


def _frame(payload: bytes) -> bytes:
    return _LENGTH.pack(len(payload)) + payload


class ProcessPool:
    """Each worker waits for its own page, so no more are outstanding than there are workers."""

    def __init__(self, job: Job, inline: Harvester) -> None:
        self._inline = inline
        self._children = [_Child(_pickled(job)) for _ in range(job.processes or 0)]

    async def run(self) -> None:
        """Keep the children alive until cancelled."""
        async with asyncio.TaskGroup() as group:
            for child in self._children:
                group.create_task(child.run())

    async def harvest(self, task: Task, response: Response) -> Result:
        child = min(self._children, key=lambda child: len(child.waiting))
        result = await child.submit(_frame(msgspec.msgpack.encode((task, response))))
        if result is None:
            crash = "the harvest process crashed on this page"
            return self._inline.unread(
                task, msgspec.structs.replace(response, fault="lasting", error=crash)
            )
        return result


def _pickled(job: Job) -> bytes:
    import cloudpickle  # unlike pickle, it can carry closures and a notebook's functions

    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise UsageError(
            f"--processes: the handler cannot go to another process: {error}"
        ) from None


class _Child:
    def __init__(self, job: bytes) -> None:
        self._job = job
        self.waiting: deque[tuple[bytes, asyncio.Future[Result | None]]] = deque()
        self._unsent: list[bytes] = []
        self._pipe: asyncio.StreamWriter | None = None

    def submit(self, frame: bytes) -> "asyncio.Future[Result | None]":
        loop = asyncio.get_running_loop()
        self.waiting.append((frame, loop.create_future()))
        if not self._unsent:
            loop.call_soon(self._send)  # one write for all the pages of this pass of the loop
        self._unsent.append(frame)
        return self.waiting[-1][1]

    def _send(self) -> None:
        if self._pipe and not self._pipe.is_closing():
            self._pipe.write(b"".join(self._unsent))
        self._unsent.clear()

    async def run(self) -> None:
        while True:
            pipe = asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-c", _CHILD, *sys.path, stdin=pipe, stdout=pipe, limit=2**20
            )
            assert process.stdout is not None
            self._pipe = process.stdin
            self._unsent[:] = [_frame(self._job), *(frame for frame, _ in self.waiting)]
            self._send()
            try:
                await self._receive(process.stdout)
            finally:
                self._pipe = None
                if process.returncode is None:
                    process.kill()
                await process.wait()
            if self.waiting:
                self._answer(None)

    async def _receive(self, pipe: asyncio.StreamReader) -> None:
        if not await pipe.read(1):
            raise CrawlError("A harvest process could not start.")
        decode = msgspec.msgpack.Decoder(Result).decode
        while True:
            try:
                (length,) = _LENGTH.unpack(await pipe.readexactly(_LENGTH.size))
                self._answer(decode(await pipe.readexactly(length)))
            except asyncio.IncompleteReadError:
                return

    def _answer(self, result: Result | None) -> None:
        _, future = self.waiting.popleft()
        if not future.done():
            future.set_result(result)


def serve() -> None:
    """The child's whole life: read a job, then pages, until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with
    with open(os.dup(1), "wb", buffering=0) as answers, open(os.dup(0), "rb", 2**18) as pages:
        os.dup2(2, 1)  # a handler's print() must not land among the answers
        try:
            asyncio.run(_serve(pages, answers))
        except (BrokenPipeError, EOFError):
            return


async def _serve(pages: BinaryIO, answers: BinaryIO) -> None:
    job = pickle.loads(_read_frame(pages))
    harvester = Harvester(job, UserCode(job))
    answers.write(b"!")
    decode = msgspec.msgpack.Decoder(tuple[Task, Response]).decode
    while True:
        result = await harvester.harvest(*decode(_read_frame(pages)))
        answers.write(_frame(msgspec.msgpack.encode(result)))


def _read_frame(pipe: BinaryIO) -> bytes:
    header = pipe.read(_LENGTH.size)
    length = _LENGTH.unpack(header)[0] if len(header) == _LENGTH.size else -1
    payload = pipe.read(max(0, length))
    if len(payload) != length:
        raise EOFError
    return payload
