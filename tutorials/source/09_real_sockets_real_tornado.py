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
from collections import deque
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

from course import check
from course.network import start_practice_site
from course.plots import Plot, RequestLog, draw_requests
from greenlet_sched import watch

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
# ## The selector
#
# But when is "later"? We could ask a hundred sockets, over and over, and keep the processor busy
# doing nothing.
#
# The operating system has a better offer. It is the one that receives the bytes from the network,
# so it knows which sockets have some. It says: **"Give me a list of sockets, and I will wake you
# when any of them has something."** In Python, that list is a **selector**, and it has three moves.
#
# | You call | It means |
# |---|---|
# | `register(sock, EVENT_READ, note)` | "Watch this socket for bytes to read. Keep this note." |
# | `select()` | "Let me sleep until some of them have bytes. Then tell me which." |
# | `unregister(sock)` | "Stop watching this one." |
#
# For each socket that has bytes, `select` gives back a *key*: `key.fileobj` is the socket, and
# `key.data` is your note.
#
# **Predict.** Three connections are watched, but only owl asks for a page. Whose note comes back,
# and after how long?

# %% tags=["varies"]
selector, sockets = selectors.DefaultSelector(), {}
for name in ("fox", "owl", "hen"):
    sockets[name] = socket.create_connection(address)
    selector.register(sockets[name], selectors.EVENT_READ, name)

started = time.time()
sockets["owl"].sendall(b"GET /about HTTP/1.0\r\n\r\n")
for key, _ in selector.select():
    print(f"after {time.time() - started:.1f}s, {key.data} can read", key.fileobj.recv(15))

for sock in sockets.values():
    sock.close()

# %% [markdown]
# One call waited for all three sockets, and woke us for the one that had news. That `recv` did not
# have to wait at all.
#
# **Try it.** Let hen ask, instead of owl.
#
# ## Round robin, plus a selector
#
# Now the trick: **let the note be the task.** A task yields the socket that it waits for. The
# scheduler does not put it back in the line, but leaves it with the selector. When the line is
# empty, the scheduler calls `select`, and the notes that come back are the tasks that can go on.
#
# Compare this with your `round_robin` from lesson 2. Only the marked lines are new. It is a
# complete **event loop**.


# %%
def event_loop(tasks):
    ready = deque(tasks)
    selector = selectors.DefaultSelector()  # New.
    while ready or selector.get_map():  # New: go on while any task waits with the selector.
        if not ready:
            for key, _ in selector.select():  # New: the only line that ever waits.
                selector.unregister(key.fileobj)
                ready.append(key.data)  # The note is the task. It joins the line again.
        task = ready.popleft()
        try:
            sock = next(task)
        except StopIteration:
            continue
        selector.register(sock, selectors.EVENT_READ, task)  # New: this was ready.append(task).


# %% [markdown]
# **Predict.** Twenty pages, at a tenth of a second each. How long?


# %% tags=["varies"]
def get(path, answers):
    with socket.create_connection(address) as sock:  # On your own computer, this is instant.
        sock.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        yield sock  # "Wake me when there is something to read."
        answers.append(sock.recv(65536))


answers, started = [], time.time()
event_loop([get(f"/article/{73000 + number}.htm", answers) for number in range(20)])
print(f"{len(answers)} pages in {time.time() - started:.2f} seconds")

# %% [markdown]
# There is the answer to our question. One thread fetches a hundred pages at once because **the
# operating system does the waiting**, for all of them, in one call. The thread only runs whichever
# task has something to do.
#
# **Try it.** Change 20 to 100.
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
    title = soup.title.get_text() if soup.title else "(no title)"
    return title, [anchor["href"] for anchor in soup.select("a[href]")]


async def crawl(urls, client, workers=100, limit=100, show=print):
    queue, seen, log = Queue(), set(), RequestLog()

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
slow_log = await crawl(articles, AsyncHTTPClient(), show=lambda title: print(title, end=" | "))
print(f"\n\n{len(slow_log)} titles in {time.time() - started:.2f} seconds")

# %% [markdown]
# ## It was broken all along
#
# A hundred titles, in eight languages. But it took more than a second, and we expected little more
# than a tenth. When the time is a surprise, draw the picture.

# %% tags=["varies"]
slow_picture = draw_requests(slow_log, "100 workers, and the default client")
slow_picture

# %% [markdown]
# Count the workers in one step of the staircase: ten.
#
# All hundred workers called `fetch` at once. But `AsyncHTTPClient` has a queue of its own, and by
# default it sends only **10 requests at a time**. The other ninety wait inside it.
#
# The option is called `max_clients`. **Predict.** Does this fix it?

# %%
earlier = AsyncHTTPClient()  # As in the crawl above.
hopeful = AsyncHTTPClient(max_clients=100)
print(hopeful.max_clients, hopeful is earlier)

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
quick_log = await crawl(articles, client, show=quietly)
draw_requests(quick_log, "100 workers, and max_clients=100", until=slow_picture.end)

# %% [markdown]
# Now they all wait together. It still takes more than a tenth of a second, since a hundred requests
# have to be written, answered and read, and *that* work is done one piece at a time.
#
# **Try it.** Run `await crawl([site], client, limit=30)` in a new cell. It starts from the home
# page, and finds its own way. A few of the site's links are broken on purpose.
#
# ### Exercise 2: all at once
#
# Return the status of every URL, in order, with all the requests under way together. Some of the
# pages answer with an error, such as 404, and that is a status too.


# %% tags=["exercise"]
async def fetch_statuses(urls):
    client = AsyncHTTPClient()
    responses = await gen.multi([client.fetch(url, raise_error=False) for url in urls])
    return [response.code for response in responses]


check(fetch_statuses)

# %% [markdown]
# ## Who held the loop?
#
# One blocking call stops every task, as it did in lesson 3. In a real program it does not look like
# `block(1)`. It looks like any other line, and the only sign is that everything is slow.
#
# `watch` draws the timeline of real asyncio and Tornado tasks, and names the line of any call that
# held the loop.
#
# **Predict.** Which of these two tasks gets the blame, and when do the ticks come?


# %% tags=["varies"]
async def ticker():
    for _ in range(5):
        await asyncio.sleep(0.1)


async def hog():
    await asyncio.sleep(0.15)
    time.sleep(0.3)


with watch("A ticker and a hog") as report:
    await asyncio.gather(ticker(), hog())
report

# %% [markdown]
# There are two cures. The best is to use a call that can be awaited, such as `asyncio.sleep` or
# `client.fetch`. If there is none, `await asyncio.to_thread(function, argument)` lets another
# thread do the blocking, while your task waits like any other.
#
# **Try it.** Write `await asyncio.to_thread(time.sleep, 0.3)` in the hog.
#
# ### Exercise 3: find the blocking call
#
# This crawler starts a task for each link, has a client of its own, and even obeys the site's
# rules for crawlers, in `robots.txt`. Yet 15 pages take a second and a half. Run both cells, read
# what `watch` found, and repair the crawler. It must still obey the rules.

# %% tags=["exercise"]
from urllib.robotparser import RobotFileParser


async def crawl_shop(start, limit=15):
    client = AsyncHTTPClient(force_instance=True, max_clients=limit)
    seen, titles = {start}, []

    async def visit(url):
        rules = RobotFileParser(urljoin(url, "/robots.txt"))
        rules.read()
        if not rules.can_fetch("*", url):
            return
        response = await client.fetch(url)
        title, links = parse(response.body, response.headers["Content-Type"])
        titles.append(title)
        for link in (urljoin(url, link) for link in links):
            if link.startswith(start) and link not in seen and len(seen) < limit:
                seen.add(link)
                group.create_task(visit(link))

    async with asyncio.TaskGroup() as group:
        group.create_task(visit(start))
    return titles


check(crawl_shop)

# %% tags=["varies"]
with watch("The shop") as report:
    await crawl_shop(site + "shop/")
report

# %% [markdown]
# `watch` is yours to keep. In a terminal, `python -m greenlet_sched watch script.py` does the same
# for any asyncio or Tornado program, with no change to its code.
#
# ### Exercise 4, if you have time: twenty seconds, please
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
# measure both, on your computer. The cell takes about five seconds.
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
for workers in (10, 20, 50, 100):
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
# - When it is slow, draw the picture, and look for a call that holds the loop.
#
# This crawler would be a rude guest on a real site. [Lesson 10](10_a_polite_crawler.ipynb) teaches
# it manners.
#
# [Solutions](solutions/lesson09.py)
