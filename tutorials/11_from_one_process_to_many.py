# %% [markdown]
# # 11. From one process to many
#
# One thread can wait for any number of pages. But it can only *parse* one at a time, and one
# computer has only so much network. Sooner or later you want more processes, on more computers.
#
# Our workers share a queue and a set. Processes share nothing: each has its own memory. So one
# process, the **master**, keeps the queue, and the others reach it over a socket.

# %% [markdown]
# ## A queue on a socket
#
# `multiprocessing.managers` does the plumbing. This notebook will be the master. It offers whatever
# we put in the dictionary `shared`, by name.

# %%
import secrets
import threading
import time
from multiprocessing import AuthenticationError
from multiprocessing.managers import BaseManager
from queue import Queue

from course import check
from course.network import start_practice_site, start_process


class Master(BaseManager):
    pass


shared = {}
key = secrets.token_hex(16)

Master.register("find", shared.get)
server = Master(("127.0.0.1", 0), authkey=key.encode()).get_server()
threading.Thread(target=server.serve_forever, daemon=True).start()
master = (*server.address, key)

# %% [markdown]
# To connect, you need the host, the port and the key. What you get back is a **proxy**: it looks
# like a queue, but each call on it travels to the master.


# %%
def find(master, name):
    from multiprocessing.managers import BaseManager

    class Client(BaseManager):
        pass

    host, port, key = master
    Client.register("find")
    client = Client((host, port), authkey=key.encode())
    client.connect()
    return client.find(name)


shared["greetings"] = Queue()
find(master, "greetings").put("hello over a socket")
print(shared["greetings"].get())

try:
    find((*server.address, "a guess"), "greetings")
except AuthenticationError:
    print("A wrong key is turned away.")

# %% [markdown]
# The key matters. Managers send *pickles*, and whoever can send you a pickle can run code on your
# computer. Keep the key secret, and the port off the internet.

# %% [markdown]
# ## A master and two workers
#
# `start_process` runs a function in a brand new Python. That Python knows nothing of this notebook,
# which is why these functions do their own imports.
#
# **Predict.** Two workers share six jobs. Which worker gets which?


# %% tags=["varies"]
def squarer(master, name):
    import time

    jobs, results = find(master, "jobs"), find(master, "results")
    while (number := jobs.get()) is not None:  # None means "go home".
        time.sleep(0.2)
        results.put(f"{name}: {number} squared is {number * number}")


shared.update(jobs=Queue(), results=Queue())
workers = [start_process(squarer, master, name) for name in ("fox", "owl")]
for job in [1, 2, 3, 4, 5, 6, None, None]:
    shared["jobs"].put(job)
for worker in workers:
    worker.wait(timeout=60)
while not shared["results"].empty():
    print(shared["results"].get())

# %% [markdown]
# You cannot know, and it may differ next time. Whoever is free takes the next job. Nobody has to
# plan who does what.

# %% [markdown]
# ## Passing a message round
#
# Give each process a queue of its own, an *inbox*, and they can talk to each other by name. Each of
# these handlers takes a number, and passes one less to its partner.
#
# **Predict.** Ping is handed a 5. Who gets the zero?


# %%
def handler(master, name, partner):
    inbox, outbox, diary = find(master, name), find(master, partner), find(master, "diary")
    while (number := inbox.get()) is not None:
        diary.append(f"{name} got {number}")
        if number == 0:
            outbox.put(None)
            return
        outbox.put(number - 1)


shared.update(ping=Queue(), pong=Queue(), diary=[])
players = [
    start_process(handler, master, "ping", "pong"),
    start_process(handler, master, "pong", "ping"),
]
shared["ping"].put(5)
for player in players:
    player.wait(timeout=60)
print(*shared["diary"], sep="\n")

# %% [markdown]
# That is lesson 1 again, on a larger scale: pause, receive a value, carry on. `inbox.get()` plays
# the part of `yield`.

# %% [markdown]
# ## A shared crawl
#
# Now for pages. Workers fetch and parse. The master alone keeps `seen`, so there is no race over
# it.


# %%
def read_page(url):
    from urllib.parse import urljoin

    from bs4 import BeautifulSoup
    from tornado.httpclient import HTTPClient

    soup = BeautifulSoup(HTTPClient().fetch(url).body, "html.parser")
    return soup.title.get_text(), [urljoin(url, a["href"]) for a in soup.select("a[href]")]


def crawler(master, name):
    import time

    jobs, results = find(master, "jobs"), find(master, "results")
    while (url := jobs.get()) is not None:
        started = time.time()
        title, links = read_page(url)
        results.put((name, started, time.time(), title, links))


# %% tags=["varies"]
from greenlet_sched import Span, Timeline

shop = start_practice_site(latency=0.05) + "shop/"
shared.update(jobs=Queue(), results=Queue())
workers = [start_process(crawler, master, name) for name in ("fox", "owl")]

seen, titles, lanes, zero = {shop}, [], {"fox": [], "owl": []}, time.time()
shared["jobs"].put(shop)
while len(titles) < len(seen):
    name, started, ended, title, links = shared["results"].get(timeout=60)
    titles.append(title)
    lanes[name].append(Span(started - zero, ended - zero, "blocked"))
    for link in links:
        if link.startswith(shop) and link not in seen:
            seen.add(link)
            shared["jobs"].put(link)
for _ in workers:
    shared["jobs"].put(None)
for worker in workers:
    worker.wait(timeout=60)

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
def doomed(master):
    import time

    find(master, "news").put(find(master, "jobs").get())
    time.sleep(60)  # Hard at work.


urls = [f"{shop}item/{number}" for number in range(1, 6)]
shared.update(jobs=Queue(), results=Queue(), news=Queue())
for job in [*urls, None]:
    shared["jobs"].put(job)

victim = start_process(doomed, master)
print("the victim took", shared["news"].get(timeout=60).removeprefix(shop))
victim.kill()

start_process(crawler, master, "owl").wait(timeout=60)
print(shared["results"].qsize(), "results, and", shared["jobs"].qsize(), "jobs left")

# %% [markdown]
# A page has vanished, with no error anywhere. In lesson 8 a `finally` put the URL back. A killed
# process runs no `finally`. **The worker cannot be the one to save us.**

# %% [markdown]
# ## Repair it
#
# The master must stop *giving* jobs away, and start *lending* them. A **lease** is a loan with a
# deadline. If the job is not finished by then, it goes to somebody else.


# %%
class LendingQueue:
    def __init__(self, urls, seconds):
        self.deadlines = dict.fromkeys(urls, 0)  # Every unfinished URL, and when it is free.
        self.seconds = seconds
        self.titles = {}
        self.lock = threading.Lock()  # The manager gives each worker a thread.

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


def borrower(master):
    import time

    jobs = find(master, "jobs")
    while jobs.unfinished():
        if url := jobs.get():
            jobs.finish(url, read_page(url)[0])
        else:
            time.sleep(0.1)  # Empty is not finished: a lease may yet run out.


shared["jobs"] = LendingQueue(urls, seconds=2)

victim = start_process(doomed, master)
print("the victim took", shared["news"].get(timeout=60).removeprefix(shop))
victim.kill()

start_process(borrower, master).wait(timeout=60)
print(len(shared["jobs"].titles), "results")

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
# never after it, even if it fails.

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
import shutil
import subprocess
import sys

from course.network import start_command, start_redis


def crawl_on_a_cluster(redis):
    def command(verb, *options):
        cluster = [sys.executable, "-m", "tornado_crawl", "cluster"]
        return [*cluster, verb, "almanac", *options, "--redis", redis]

    def ask(verb, *options):
        return subprocess.run(command(verb, *options), capture_output=True, check=True).stdout

    articles = start_practice_site(latency=0.1) + "article/[73000-73319].htm"
    ask("submit", articles, "--lease", "2")

    fox = start_command(*command("node", "--as", "fox", "--workers", "5", "--quiet"))
    while fox.poll() is None and not ask("export"):
        time.sleep(0.1)
    fox.kill()
    print("fox was killed after", len(ask("export").splitlines()), "pages")

    nodes = [start_command(*command("node", "--as", name, "--quiet")) for name in ("owl", "hen")]
    print("owl and hen ended with status", [node.wait(timeout=120) for node in nodes])

    urls = [line.split()[1] for line in ask("export").splitlines()]
    print(len(urls), "records, of", len(set(urls)), "different URLs")


if shutil.which("redis-server"):
    crawl_on_a_cluster(start_redis())
else:
    print("This part needs Redis 7 or later. Install it, and run this cell again to start it:")
    print("  Debian, Ubuntu or WSL:  sudo apt install redis-server")
    print("  macOS:                  brew install redis")

# %% [markdown]
# None lost, and none twice. Owl and hen waited for fox's leases to run out, fetched those pages
# again, and then ended by themselves. `docs/cluster.md` takes it from here to several computers.

# %% [markdown]
# ## What you know now
#
# - Processes share nothing, so the queue moves behind a socket. The workers hardly change.
# - A worker can die without a word. Lend it work, with a deadline and a ticket.
# - A page may then be *fetched* twice, but it is *recorded* once.
#
# You began with a function that pauses. Everything since has been that one idea: while you wait,
# let somebody else work.
#
# [Solutions](solutions/lesson11.py)
