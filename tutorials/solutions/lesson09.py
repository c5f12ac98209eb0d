"""Solutions to lesson 9, Real sockets, real Tornado."""

from datetime import timedelta

from tornado import gen
from tornado.httpclient import AsyncHTTPClient

from greenlet_sched.sockets import recv


def receive_all(sock):
    data = b""
    while piece := (yield recv(sock)):
        data += piece
    return data


async def fetch_statuses(urls):
    client = AsyncHTTPClient(force_instance=True, max_clients=len(urls))
    try:
        responses = await gen.multi([client.fetch(url, raise_error=False) for url in urls])
    finally:
        client.close()
    return [response.code for response in responses]


async def finished_within(queue, seconds):
    try:
        await queue.join(timeout=timedelta(seconds=seconds))
    except TimeoutError:
        return False
    return True
