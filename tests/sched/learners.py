"""Twenty faulty programs, each after a question that learners ask. They are model-written.

A line that ends in `# !` is one at which the mistake could be mended. `python -m
tests.sched.learners` prints which of them `watch` names, beside what asyncio's debug mode says.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

IMPORTS = "import asyncio, queue, subprocess, sys, time\n"
TORNADO = "from tornado import gen, httpclient, httpserver, ioloop, netutil, queues, web\n"
SERVE = """
def serve(handler):
    sockets = netutil.bind_sockets(0, "127.0.0.1")
    httpserver.HTTPServer(web.Application([("/.*", handler)])).add_sockets(sockets)
    return f"http://127.0.0.1:{sockets[0].getsockname()[1]}/"
"""

PROGRAMS = {
    "Why does my program print nothing?": """
async def main():
    print("hello")
main()  # !
""",
    "Why does gather not wait?": """
async def job(n):
    await asyncio.sleep(0.05)
    print(n)
async def main():
    asyncio.gather(job(1), job(2))  # !
    print("all done")
asyncio.run(main())
""",
    "Why does gen.sleep not sleep?": """
async def main():
    for n in range(3):
        print(n)
        gen.sleep(0.1)  # !
ioloop.IOLoop.current().run_sync(main)
""",
    "Why is my executor's result a Future?": """
def checksum(data):
    time.sleep(0.02)
    return sum(data)
async def main():
    result = asyncio.get_running_loop().run_in_executor(None, checksum, b"abc")  # !
    print("the checksum is", result)
asyncio.run(main())
""",
    "Why does asyncio.sleep do nothing?": """
async def main():
    print("before")
    asyncio.sleep(1)  # !
    print("after")
asyncio.run(main())
""",
    "Why does my background task never finish?": """
async def save():
    await asyncio.sleep(5)
    print("saved")
async def main():
    asyncio.create_task(save())  # !
    await asyncio.sleep(0.01)
asyncio.run(main())
""",
    "Where did my task's exception go?": """
async def parse(text):
    return int(text)  # !
async def main():
    tasks = [asyncio.create_task(parse(text)) for text in ("1", "x")]  # !
    await asyncio.wait(tasks)
    print("parsed them all")
asyncio.run(main())
""",
    "Why do my tasks run one after another?": """
async def job():
    time.sleep(0.1)  # !
async def main():
    await asyncio.gather(job(), job())
asyncio.run(main())
""",
    "Why is async no faster than my old loop?": """
async def download(url):
    await asyncio.sleep(0.05)
    return url.upper()
async def main():
    pages = []
    for url in ["/a", "/b", "/c", "/d"]:
        pages.append(await download(url))  # !
    print(pages)
asyncio.run(main())
""",
    "I made tasks, so why is nothing concurrent?": """
async def download(number):
    await asyncio.sleep(0.05)
async def main():
    for number in range(4):
        task = asyncio.create_task(download(number))
        await task  # !
asyncio.run(main())
""",
    "Why has my response no body?": """
class Hello(web.RequestHandler):
    def get(self):
        self.write("hello")
async def main():
    response = httpclient.AsyncHTTPClient().fetch(serve(Hello))  # !
    print(response.body)  # !
asyncio.run(main())
""",
    "Why does my server answer one request at a time?": """
class Report(web.RequestHandler):
    async def get(self):
        subprocess.run(["sleep", "0.1"])  # !
async def main():
    url, client = serve(Report), httpclient.AsyncHTTPClient()
    await gen.multi([client.fetch(url), client.fetch(url)])
asyncio.run(main())
""",
    "Why does my crawler end before its queue is empty?": """
async def worker(urls):
    async for url in urls:
        await gen.sleep(0.05)
        urls.task_done()
async def main():
    urls = queues.Queue()
    for url in "abc":
        await urls.put(url)
    ioloop.IOLoop.current().spawn_callback(worker, urls)
    urls.join()  # !
ioloop.IOLoop.current().run_sync(main)
""",
    "Why does my gen.coroutine fail in silence?": """
@gen.coroutine
def store(row):
    yield gen.sleep(0.01)
    print(row["id"])  # !
@gen.coroutine
def main():
    store({})  # !
    yield gen.sleep(0.2)
ioloop.IOLoop.current().run_sync(main)
""",
    "Why are my fetches in a comprehension so slow?": """
class Slow(web.RequestHandler):
    async def get(self):
        await gen.sleep(0.05)
async def main():
    site, client = serve(Slow), httpclient.AsyncHTTPClient()
    codes = [(await client.fetch(f"{site}{n}")).code for n in range(4)]  # !
    print(codes)
asyncio.run(main())
""",
    "Why is 'coroutine' object not subscriptable?": """
async def load():
    return {"name": "Ada"}
async def main():
    user = load()  # !
    print(user["name"])
asyncio.run(main())
""",
    "Why does queue.Queue freeze my tasks?": """
async def producer(items):
    items.put(1)
async def consumer(items):
    try:
        print(items.get(timeout=0.2))  # !
    except queue.Empty:
        print("nothing came")
async def main():
    items = queue.Queue()
    await asyncio.gather(consumer(items), producer(items))
asyncio.run(main())
""",
    "Why does spawn_callback's job never happen?": """
async def send_mail():
    await gen.sleep(5)  # !
    print("sent")
async def main():
    ioloop.IOLoop.current().spawn_callback(send_mail)  # !
    await gen.sleep(0.01)
ioloop.IOLoop.current().run_sync(main)
""",
    "Why do the slower tasks vanish after asyncio.wait?": """
async def upload(seconds):
    await asyncio.sleep(seconds)
    print("uploaded")
async def main():
    tasks = [asyncio.create_task(upload(seconds)) for seconds in (0.01, 5)]  # !
    await asyncio.wait(tasks, timeout=0.1)  # !
asyncio.run(main())
""",
    "Why does my callback's error not stop the program?": """
def tick(counts):
    counts["ticks"] += 1  # !
async def main():
    asyncio.get_running_loop().call_later(0.01, tick, {})  # !
    await asyncio.sleep(0.1)
asyncio.run(main())
""",
}
#: These were not run until the rules had been written.
HELD_OUT = Random(0).sample(sorted(PROGRAMS), 10)


def source_of(program):
    uses_tornado = re.search(r"\b(gen|web|ioloop)\.", program)
    return IMPORTS + (TORNADO + SERVE if uses_tornado else "") + program


def marked_lines(source):
    return {n for n, line in enumerate(source.splitlines(), 1) if line.endswith("# !")}


def names_the_line(source, *command):
    """Whether what the command adds to the program's output names a marked line."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "learner.py")
        script.write_text(source)
        debug = {} if command else {"PYTHONASYNCIODEBUG": "1"}
        said = subprocess.run(
            [sys.executable, *command, script],
            env=os.environ | debug,
            capture_output=True,
            text=True,
        ).stderr
    place = r"learner\.py, line (\d+)" if command else r'learner\.py(?::|", line )(\d+)'
    return bool(marked_lines(source) & set(map(int, re.findall(place, said))))


if __name__ == "__main__":
    print("watch  debug  question")
    for question in sorted(PROGRAMS, key=HELD_OUT.__contains__):
        source = source_of(PROGRAMS[question])
        found = names_the_line(source, "-m", "greenlet_sched", "watch"), names_the_line(source)
        print(*(f"{'yes' if each else 'no':6}" for each in found), question, end="")
        print(" (held out)" if question in HELD_OUT else "")
