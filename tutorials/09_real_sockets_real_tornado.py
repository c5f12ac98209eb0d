# %% [markdown]
# # 9. Real sockets, real Tornado
#
# Until now the network was make-believe, and the scheduler knew when each page would come. A real
# scheduler does not know. Today we find out how it copes, and then we write a real crawler.
#
# First we need a server. This one runs on your own computer, and takes a tenth of a second over
# each page.

# %%
import asyncio
import selectors
import socket
import time
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

from course import check, expect_failure
from course.network import start_practice_site
from course.plots import Plot, draw_requests

site = start_practice_site(latency=0.1)
address = ("127.0.0.1", urlsplit(site).port)

# %% [markdown]
# ## A page, by hand
#
# A **socket** is one end of a connection. You write a request into it, and read the answer out.

# %%
with socket.create_connection(address) as sock:
    sock.sendall(b"GET /about HTTP/1.0\r\n\r\n")
    print(sock.recv(15))

# %% [markdown]
# That `recv` is a blocking call: the thread stood still in it for a tenth of a second. We can tell
# a socket never to do that.
#
# **Predict.** What can `recv` do now, if there is nothing to read?

# %%
with socket.create_connection(address) as sock:
    sock.setblocking(False)
    try:
        sock.recv(15)
    except BlockingIOError:
        print("Nothing yet. Ask again later.")

# %% [markdown]
# But when is "later"? We could ask a hundred sockets, over and over, and keep the processor busy
# doing nothing.
#
# The operating system has a better offer: **"Give me all your sockets, and I will wake you when any
# of them has something."** In Python, that offer is called a *selector*.
#
# So a task yields the socket that it waits for, and the scheduler passes it on. This is a complete
# event loop.
#
# **Predict.** Twenty pages, at a tenth of a second each. How long?


# %% tags=["varies"]
def get(path):
    with socket.create_connection(address) as sock:  # On your own computer, this is instant.
        sock.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        yield sock  # "Wake me when there is something to read."
        statuses.append(sock.recv(65536).split()[1].decode())


def event_loop(ready):
    selector = selectors.DefaultSelector()
    while True:
        for task in ready:
            if sock := next(task, None):
                selector.register(sock, selectors.EVENT_READ, task)
        if not selector.get_map():
            return
        woken = selector.select()  # The only line that waits.
        ready = [selector.unregister(key.fileobj).data for key, _ in woken]


statuses, started = [], time.time()
event_loop([get(f"/article/{number}.htm") for number in range(73000, 73020)])
print(statuses.count("200"), f"pages in {time.time() - started:.2f} seconds")

# %% [markdown]
# There is the answer to our question. One thread fetches a hundred pages at once because **the
# operating system does the waiting**, for all of them, in one call. The thread only runs whichever
# task has something to do.
#
# ### Exercise 1: the whole answer
#
# We cheated: `get` reads only once, but a page may arrive in pieces. In `greenlet_sched`, `yield
# recv(sock)` waits for the next piece. It gives `b""` when the server has closed the connection.
# Return all the bytes.

# %% tags=["exercise"]
from greenlet_sched.sockets import recv


def receive_all(sock):
    return (yield recv(sock))


check(receive_all)

# %% [markdown]
# ## A crawler in fifty lines
#
# Tornado is that loop, made sturdy. Its `AsyncHTTPClient` speaks HTTP, and its `Queue` is the one
# from lesson 5. BeautifulSoup reads the HTML.
#
# Find the three places where a task can pause.

# %%
from bs4 import BeautifulSoup
from tornado import gen
from tornado.httpclient import AsyncHTTPClient
from tornado.queues import Queue


def parse(body, content_type):
    charset = content_type.partition("charset=")[2] or None
    soup = BeautifulSoup(body, "html.parser", from_encoding=charset)
    return soup.title.string, [anchor["href"] for anchor in soup.select("a[href]")]


async def crawl(urls, client, workers=100, limit=100, show=print):
    queue, seen, log = Queue(), set(), []

    def add(url):
        if url.startswith(site) and url not in seen and len(seen) < limit:
            seen.add(url)
            queue.put_nowait(url)

    async def worker(number):
        while True:
            url = await queue.get()
            try:
                asked = time.time()
                response = await client.fetch(url)
                log.append((number, asked, response))
                title, links = parse(response.body, response.headers["Content-Type"])
                show(title)
                for link in links:
                    add(urljoin(url, link))
            except Exception as error:
                print("failed:", url, error)
            finally:
                queue.task_done()

    for url in urls:
        add(url)
    tasks = [asyncio.create_task(worker(number)) for number in range(workers)]
    try:
        await queue.join(timeout=timedelta(seconds=60))
    finally:
        for task in tasks:
            task.cancel()
    return log


# %% [markdown]
# **Predict.** A hundred articles, a hundred workers, a tenth of a second each. How long?

# %% tags=["varies"]
articles = [f"{site}article/{number}.htm" for number in range(73000, 73100)]

started = time.time()
log = await crawl(articles, AsyncHTTPClient(), show=lambda title: print(title, end=" | "))
print(f"\n\n{len(log)} titles in {time.time() - started:.2f} seconds")

# %% [markdown]
# ## It was broken all along
#
# A hundred titles, in eight languages. But it took more than a second, and we expected little more
# than a tenth. When the time is a surprise, draw the picture.

# %% tags=["varies"]
slow_picture = draw_requests(log, "100 workers, and the default client")
slow_picture

# %% [markdown]
# Count the workers in one step of the staircase: ten.
#
# All hundred workers called `fetch` at once. But `AsyncHTTPClient` has a queue of its own, and by
# default it sends only **10 requests at a time**. The other ninety wait inside it.
#
# The option is called `max_clients`. **Predict.** Does this fix it?

# %%
client = AsyncHTTPClient(max_clients=100)
print(client.max_clients, client is AsyncHTTPClient())

# %% [markdown]
# A second trap. `AsyncHTTPClient()` does not make a new client. It gives you the one that everybody
# shares, and silently ignores your options if that one already exists.

# %% [markdown]
# ## Repair it
#
# Ask for a client of your own.


# %% tags=["varies"]
def quietly(title):
    pass


client = AsyncHTTPClient(force_instance=True, max_clients=100)
log = await crawl(articles, client, show=quietly)
draw_requests(log, "100 workers, and max_clients=100", until=slow_picture.end)

# %% [markdown]
# Now they all wait together. It still takes more than a tenth of a second, since a hundred requests
# have to be written, answered and read, and *that* work is done one piece at a time.
#
# Try `await crawl([site], client)` too. It starts from the home page, and finds its own way.
#
# ### Exercise 2: all at once
#
# Return the status of every URL, in order, with all the requests under way together. One of the
# pages is missing: its status should be 404.


# %% tags=["exercise"]
async def fetch_statuses(urls):
    client = AsyncHTTPClient()
    responses = await gen.multi([client.fetch(url, raise_error=False) for url in urls])
    return [response.code for response in responses]


check(fetch_statuses)

# %% [markdown]
# ### Exercise 3: twenty seconds, please
#
# This should wait up to `seconds` for a Tornado queue to finish. It always gives up at once.
# Compare it with the `join` in our crawler.


# %% tags=["exercise"]
async def finished_within(queue, seconds):
    try:
        await queue.join(timeout=seconds)
    except TimeoutError:
        return False
    return True


check(finished_within)

# %% [markdown]
# ## How many workers? And why not threads?
#
# There is another way to wait for many things: give each blocking call a thread of its own. Let us
# measure both, on your computer. The cell takes about ten seconds.
#
# **Predict.** Sketch the two curves. Which is lower?

# %% tags=["varies"]
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection


def fetch_in_thread(url):
    connection = HTTPConnection(*address)
    connection.request("GET", urlsplit(url).path)
    response = connection.getresponse()
    parse(response.read(), response.headers["Content-Type"])
    connection.close()


tasks, threads, ideal = {}, {}, {}
for workers in (4, 10, 25, 50, 100):
    started = time.time()
    await crawl(articles, client, workers, show=quietly)
    tasks[workers] = time.time() - started

    started = time.time()
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(fetch_in_thread, articles))
    threads[workers] = time.time() - started

    ideal[workers] = 100 * 0.1 / workers

Plot({"tasks": tasks, "threads": threads, "waiting alone": ideal}, "Time to fetch 100 pages")

# %% [markdown]
# Two things to see. The curves flatten: once the waits all overlap, only the work is left, and more
# workers cannot shrink that.
#
# And threads do about as well. Tasks are not magic, and both overlap the same waits. Tasks win
# elsewhere. They are so light that you can have a hundred thousand. You can cancel one. And they
# switch only at `await`, so `add` needs no lock, while a thread can be interrupted anywhere.

# %% [markdown]
# ## What you know now
#
# - An event loop is round robin plus a selector.
# - Your concurrency is set by the narrowest place, which may be inside a library.
# - Measure, and draw the picture.
#
# This crawler would be a rude guest on a real site. [Lesson 10](10_a_polite_crawler.ipynb) teaches
# it manners.
#
# [Solutions](solutions/lesson09.py)
