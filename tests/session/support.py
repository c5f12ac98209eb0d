"""A test that is a coroutine, and a site whose pages all differ."""

import asyncio
import functools

from tests.support import page


def awaited(test):
    """Also checks that no task outlives the test, and that the loop has had no complaint."""

    async def checked(**arguments):
        complaints = []
        asyncio.get_running_loop().set_exception_handler(lambda _, what: complaints.append(what))
        async with asyncio.timeout(100):
            await test(**arguments)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert not complaints

    @functools.wraps(test)
    def run(**arguments):
        asyncio.run(checked(**arguments))

    return run


def article(request):
    links = [f"/{n}" for n in range(8)]
    title = f"Page {request.path[1:]}"
    request.answer(page(*links, title=title, body=f"<h1>{title}</h1>"))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)
