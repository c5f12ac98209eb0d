"""Real sockets, real Tornado."""

import asyncio
import socket

from tornado.httpclient import AsyncHTTPClient
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.queues import Queue
from tornado.web import Application, RequestHandler

from greenlet_sched import RealClock, TaskScheduler, sleep, timeout
from greenlet_sched.core import Steps

from ..checking import Answer, exercise, expect, on_its_own_loop


@exercise('recv gives what has come so far. Keep asking until it gives b"".')
def receive_all(answer: Answer) -> None:
    near, far = socket.socketpair()

    def server() -> Steps[None]:
        for piece in (b"<html>", b"slowly", b"</html>"):
            far.sendall(piece)
            yield sleep(0.01)
        far.shutdown(socket.SHUT_WR)

    def client() -> Steps[None]:
        with timeout(5):
            expect("the bytes", (yield from answer(near)), b"<html>slowly</html>")

    with near, far:
        scheduler = TaskScheduler(clock=RealClock())
        scheduler.new_task(server())
        scheduler.new_task(client())
        scheduler.run()


@exercise("Give the client max_clients and force_instance. A 404 raises unless raise_error=False.")
def fetch_statuses(answer: Answer) -> None:
    wanted = [404 if number == 7 else 200 for number in range(25)]
    waiting: list[RequestHandler] = []
    crowds: list[int] = []

    class Gate(RequestHandler):
        """Answers only when no more requests come, and so sees how many can come at once."""

        async def get(self, number: str) -> None:
            waiting.append(self)
            for _ in range(20):
                if not crowds and len(waiting) < len(wanted):
                    await asyncio.sleep(0.05)
            crowds.append(len(waiting))
            self.set_status(wanted[int(number)])

    async def examine() -> None:
        AsyncHTTPClient()  # As in any real program, somebody has already made the shared client.
        [listener] = bind_sockets(0, "127.0.0.1")
        server = HTTPServer(Application([(r"/(\d+)", Gate)], log_function=lambda handler: None))
        server.add_socket(listener)
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}/{n}" for n in range(len(wanted))]
        try:
            statuses = await answer(urls)
        finally:
            await asyncio.sleep(0.1)  # Tornado logs any request that is cut off.
            server.stop()
            await server.close_all_connections()
        expect("the most requests at once", crowds[0] if crowds else 0, len(urls))
        expect("the statuses", statuses, wanted)

    on_its_own_loop(examine())


@exercise("To Tornado, a plain number is a moment in 1970. A duration is a timedelta.")
def finished_within(answer: Answer) -> None:
    async def examine() -> None:
        queue = Queue[str]()
        queue.put_nowait("/")
        stuck = asyncio.ensure_future(answer(queue, 0.01))
        await asyncio.wait([stuck], timeout=2)
        assert stuck.done(), "it should give up on a queue that never finishes"
        expect("the result for a queue that never finishes", stuck.result(), False)
        asyncio.get_running_loop().call_later(0.05, queue.task_done)
        expect("with 20s allowed for 0.05s of work, the result", await answer(queue, 20), True)

    on_its_own_loop(examine())
