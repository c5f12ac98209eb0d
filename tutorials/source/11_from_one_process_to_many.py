# %% [markdown]
# # 11. From one process to many
#
# One thread can wait for any number of pages. But it can only *parse* one at a time, and one
# computer has only so much network. Sooner or later you want more processes, on more computers.
#
# Our workers share a queue and a set. Processes share nothing: each has its own memory. So one
# process, the **master**, keeps the queue, and the others reach it over a socket.

# %% [markdown]
# ## A master and two workers
#
# This notebook will be the master. Two helpers do the plumbing:
#
# - `Process(function, ...)` calls a function in a brand new Python, with *copies* of the arguments.
# - A `SharedQueue` is not copied. It stays here, and the other process gets a **proxy**: something
#   that looks like the queue, but sends each `put` and `get` to the master over a socket.
#
# **Predict.** Another process adds to a list and to a shared queue. Which change do we see?

# %%
import threading
import time

from course import check
from course.network import start_practice_site
from course.processes import Process, Shared, SharedQueue


def greet(a_list, a_queue):
    a_list.append("hello")
    a_queue.put("hello")


a_list, a_queue = [], SharedQueue()
Process(greet, a_list, a_queue).wait()
print("the list:", a_list, "  the queue:", a_queue.take_all())

# %% [markdown]
# Only the queue's. The other process changed its own copy of the list, and that is gone.
#
# (The helpers are built on Python's `multiprocessing.managers`. It sends *pickles*, and whoever can
# send you a pickle can run code on your computer. So the master asks for a secret key, and listens
# only on this computer.)
#
# **Predict.** Two workers share six jobs. Which worker gets which?


# %% tags=["varies"]
def squarer(name, jobs, results):
    while (number := jobs.get()) is not None:  # None means "go home".
        time.sleep(0.2)
        results.put(f"{name}: {number} squared is {number * number}")


jobs, results = SharedQueue(), SharedQueue()
for job in [1, 2, 3, 4, 5, 6, None, None]:
    jobs.put(job)
workers = [Process(squarer, name, jobs, results) for name in ("fox", "owl")]
for worker in workers:
    worker.wait()
print(*results.take_all(), sep="\n")

# %% [markdown]
# You cannot know, and it may differ next time. Whoever is free takes the next job. Nobody has to
# plan who does what.

# %% [markdown]
# ## Passing a message round
#
# Give each process a queue of its own, an *inbox*, and they can talk to each other. Each of
# these handlers takes a number, and passes one less to its partner.
#
# **Predict.** Ping is handed a 5. Who gets the zero?


# %%
def handler(name, inbox, outbox, diary):
    while (number := inbox.get()) is not None:
        diary.put(f"{name} got {number}")
        if number == 0:
            outbox.put(None)
            return
        outbox.put(number - 1)


ping, pong, diary = SharedQueue(), SharedQueue(), SharedQueue()
players = [Process(handler, "ping", ping, pong, diary), Process(handler, "pong", pong, ping, diary)]
ping.put(5)
for player in players:
    player.wait()
print(*diary.take_all(), sep="\n")

# %% [markdown]
# That is lesson 1 again, on a larger scale: pause, receive a value, carry on. `inbox.get()` plays
# the part of `yield`.

# %% [markdown]
# ## A shared crawl
#
# Now for pages. Workers fetch and parse. The master alone keeps `seen`, so there is no race over
# it. A worker has its process to itself, so it may use a blocking call.

# %%
from urllib.parse import urljoin
from urllib.request import urlopen

from bs4 import BeautifulSoup

shop = start_practice_site(latency=0.05) + "shop/"


def read_page(url):
    with urlopen(url) as response:
        soup = BeautifulSoup(response, "html.parser")
    return soup.title.get_text(), [urljoin(url, a["href"]) for a in soup.select("a[href]")]


def crawler(name, jobs, results):
    while (url := jobs.get()) is not None:
        started = time.time()
        title, links = read_page(url)
        results.put((name, started, time.time(), title, links))


# %% [markdown]
# The master's loop is the boss of lesson 5. It is finished when every URL that it has seen has come
# back.

# %% tags=["varies"]
from greenlet_sched import Span, Timeline

jobs, results = SharedQueue(), SharedQueue()
workers = [Process(crawler, name, jobs, results) for name in ("fox", "owl")]

seen, titles, lanes, zero = {shop}, [], {"fox": [], "owl": []}, time.time()
jobs.put(shop)
while len(titles) < len(seen):
    name, started, ended, title, links = results.get()
    titles.append(title)
    lanes[name].append(Span(started - zero, ended - zero, "blocked"))
    for link in links:
        if link.startswith(shop) and link not in seen:
            seen.add(link)
            jobs.put(link)
for _ in workers:
    jobs.put(None)

Timeline(lanes, f"{len(titles)} pages, two processes", legend={"blocked": "fetching a page"})

# %% [markdown]
# It is the picture that you know, but these two rows could be on different continents. The gap at
# the start is Python starting up.

# %% [markdown]
# ## Break it
#
# Computers crash. Here a worker takes a job, and we kill it before it has finished. A healthy
# worker then does all that is left.
#
# **Predict.** There are five URLs. How many results do we get?


# %%
def doomed(jobs, news):
    news.put(jobs.get())
    time.sleep(60)  # Hard at work.


def kill_a_worker(jobs):
    news = SharedQueue()
    victim = Process(doomed, jobs, news)
    print("the victim took", news.get().removeprefix(shop))
    victim.kill()


urls = [f"{shop}item/{number}" for number in range(1, 6)]
jobs, results = SharedQueue(), SharedQueue()
for job in [*urls, None]:
    jobs.put(job)

kill_a_worker(jobs)
Process(crawler, "owl", jobs, results).wait()
print(results.qsize(), "results, and", jobs.qsize(), "jobs left")

# %% [markdown]
# A page has vanished, with no error anywhere. In lesson 8 a `finally` put the URL back. A killed
# process runs no `finally`. **The worker cannot be the one to save us.**

# %% [markdown]
# ## Repair it
#
# The master must stop *giving* jobs away, and start *lending* them. A **lease** is a loan with a
# deadline. If the job is not finished by then, it goes to somebody else.


# %%
class LendingQueue(Shared):  # Like a SharedQueue, it stays in the master.
    def __init__(self, urls, seconds):
        self.deadlines = dict.fromkeys(urls, 0)  # Every unfinished URL, and when it is free.
        self.seconds = seconds
        self.titles = {}
        self.lock = threading.Lock()  # The master answers each worker in a thread of its own.

    def get(self):
        with self.lock:
            for url, deadline in self.deadlines.items():
                if deadline <= time.monotonic():
                    self.deadlines[url] = time.monotonic() + self.seconds
                    return url

    def finish(self, url, title):
        with self.lock:
            self.deadlines.pop(url, None)
            self.titles[url] = title

    def unfinished(self):
        return len(self.deadlines)


def borrower(jobs):
    while jobs.unfinished():
        if url := jobs.get():
            jobs.finish(url, read_page(url)[0])
        else:
            time.sleep(0.1)  # Empty is not finished: a lease may yet run out.


loans = LendingQueue(urls, seconds=1)
kill_a_worker(loans)
Process(borrower, loans).wait()
print(len(loans.titles), "results")

# %% [markdown]
# All five. The master never learned that the victim had died, and it did not need to. Only its own
# clock is used, so the computers need not agree about the time.
#
# ### Exercise 1: take back what is overdue
#
# Looking through every URL on each `get` is slow. A real queue keeps the waiting URLs in `todo`,
# and the lent ones in `leases`, which maps each to its deadline. Move the overdue ones back.


# %% tags=["exercise"]
def reclaim(leases, todo, now):
    todo.extend(leases)
    leases.clear()


check(reclaim)

# %% [markdown]
# ### Exercise 2: back from the dead
#
# The master cannot tell a dead worker from a slow one. So the old owner may still answer, after the
# job has gone to a new one.
#
# The cure is to number the loans. `tickets` maps each lent URL to the number of its *current* loan.
# Record only the answer that carries that number, and only once.


# %% tags=["exercise"]
def accept(tickets, records, url, ticket, title):
    records.append((url, title))


check(accept)

# %% [markdown]
# ### Exercise 3: still alive
#
# Short leases notice a death quickly, but a big download would outlast them. So a live worker
# *renews* its lease as it goes. That is two things at once, and you know how to do that.
#
# On the scheduler from the earlier lessons: call `renew()` once a second while the fetch lasts, and
# never after it, even if it fails. Return the page, or let its error out.

# %% tags=["exercise"]
from greenlet_sched import sleep, spawn


def fetch_and_renew(site, url, renew):
    return (yield site.fetch(url))


check(fetch_and_renew)

# %% [markdown]
# ## The real thing
#
# Our master has a weakness of its own: if *it* dies, everything is lost. So `tornado-crawl cluster`
# leaves that job to **Redis**, a server that is made for sharing queues and sets, and that can keep
# them on disk. The rest you have just built: leases, renewals, and late answers that are refused.
#
# You *submit* a crawl under a name. Then you start *nodes*, on any computer that can reach Redis.
# Each node is a whole worker pool, like the one in lesson 10.
#
#     tornado-crawl cluster submit almanac URL --redis redis://HOST
#     tornado-crawl cluster node almanac --redis redis://HOST
#     tornado-crawl cluster export almanac --redis redis://HOST
#
# The next cell runs those commands, with a Redis of its own. Fox starts alone, and we kill it in
# the middle of its work. Then owl and hen join.
#
# **Predict.** There are 320 articles. How many records will there be?

# %% tags=["varies"]
from course.cluster import practice_cluster, redis_is_installed

articles = start_practice_site(latency=0.05) + "article/[73000-73319].htm"

if redis_is_installed():
    with practice_cluster() as cluster:
        cluster.run(f"submit almanac {articles} --lease 2")

        fox = cluster.start("node almanac --as fox --workers 3")
        records = []
        while not records and fox.poll() is None:
            time.sleep(1)
            records = cluster.run("export almanac")
        fox.kill()
        print("fox was killed after about", len(records), "pages")

        nodes = [cluster.start(f"node almanac --as {name}") for name in ("owl", "hen")]
        print("owl and hen ended with status", [node.wait() for node in nodes])

        records = cluster.run("export almanac")
        different = {record.split()[1] for record in records}  # A status, a URL, and a title.
        print(len(records), "records, of", len(different), "different URLs")

# %% [markdown]
# None lost, and none twice. Owl and hen waited for fox's leases to run out, fetched those pages
# again, and then ended by themselves. [The manual](../docs/cluster.md) takes it from here to
# several computers.

# %% [markdown]
# ## What you know now
#
# - Processes share nothing, so the queue moves behind a socket. The workers hardly change.
# - A worker can die without a word. Lend it work, with a deadline and a ticket.
# - A page may then be *fetched* twice, but it is *recorded* once.
#
# Nobody could try all the moments at which a worker might die. So how do we know that all this
# works? That is [lesson 12](12_testing_without_waiting.ipynb).
#
# [Solutions](solutions/lesson11.py)
