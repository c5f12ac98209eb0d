# %% [markdown]
# # 3. Time and waiting
#
# To fetch a page, a computer sends a short question, and then it waits. Sending and reading take a
# tiny fraction of the time. The rest is waiting for a server far away.
#
# One thread can only *do* one thing at a time. But how many things can it *wait* for?

# %% [markdown]
# ## Wake me later
#
# A task is a generator, and what it yields is a request to the scheduler. `yield sleep(3)` means:
# "Take me out of the line, and put me back in three seconds."
#
# **Predict.** How long will you have to wait for this cell?

# %%
import heapq
import time

from course import check, expect_failure, run
from greenlet_sched import RealClock, SimulatedSite, TaskScheduler, block, now, sleep


def nap():
    yield sleep(3600)


scheduler = TaskScheduler()
scheduler.new_task(nap())
scheduler.run()
print("the clock says", scheduler.now)

# %% [markdown]
# No time at all. This scheduler has a **virtual clock**. When every task is asleep, it moves the
# hands straight to the next alarm. So our experiments are instant, and come out the same every
# time.

# %% [markdown]
# ## One after another
#
# `SimulatedSite` is a pretend website on that clock. Each fetch takes one second. `run` makes a
# scheduler, gives it some tasks, and draws the result.
#
# **Predict.** One task fetches four pages. How many seconds does that take?

# %%
site = SimulatedSite(latency=1)
urls = ["/1", "/2", "/3", "/4"]


def download(site, urls):
    for url in urls:
        yield site.fetch(url)


run(download(site, urls), title="Sequential: one task, four pages", until=4)

# %% [markdown]
# The thin dark marks are the moments when the task runs. Everything else is waiting: the task is
# **blocked** until its page arrives, and the thread has nothing to do.

# %% [markdown]
# ## All together
#
# **Predict.** Now four tasks fetch one page each, still on one thread. How many seconds?

# %%
tasks = [download(site, [url]) for url in urls]
run(*tasks, title="Concurrent: four tasks, a page each", until=4)

# %% [markdown]
# One second. The first task asks for its page and steps aside. So does the second, and the third,
# and the fourth. Then all four wait *together*.
#
# No page came any faster. **The waits overlap.** That is the whole trick.
#
# **Predict.** And a hundred?

# %%
run(*[download(site, ["/1"]) for _ in range(100)], title="A hundred tasks, one thread", until=4)

# %% [markdown]
# ### Exercise 1: overlap the waits
#
# This fetches the URLs one after another. Make it take only as long as the slowest page.


# %% tags=["exercise"]
def start_downloads(scheduler, site, urls):
    scheduler.new_task(download(site, urls))


check(start_downloads)

# %% [markdown]
# ## Break it
#
# There is another way to wait: keep the thread while you do it. `time.sleep(1)` waits like that,
# and so does `requests.get(url)`. They are **blocking calls**. They know nothing of our scheduler,
# so they never give way.
#
# On the virtual clock, `block(1)` stands for such a call.
#
# **Predict.** Four tasks again. How many seconds?


# %%
def blocking_download():
    block(1)  # Like requests.get(url).
    yield


run(*[blocking_download() for _ in urls], title="Blocking: four tasks, no gain", until=4)

# %% [markdown]
# Four seconds again. Here are the three pictures in words:
#
# | | Tasks | While one page is on its way | Seconds |
# |---|---|---|---|
# | Sequential | 1 | the thread is free, but has nothing else to do | 4 |
# | Concurrent | 4 | the thread starts the other fetches | 1 |
# | Blocking | 4 | the thread is stuck, and the ready tasks must wait | 4 |
#
# Mind two words that sound alike. A *blocked task* has stepped aside, and harms nobody. A *blocking
# call* holds up everybody.
#
# It takes only one. **Predict.** When do the three ticks come?


# %%
def ticker():
    for _ in range(3):
        yield sleep(1)
        print("tick at", round(now(), 1))


def hog():
    yield sleep(1.5)
    block(3)


run(ticker(), hog())

# %% [markdown]
# The ticker did nothing wrong, and it was still late. Its alarm rang on time, and then it was
# *ready*, but could not get the thread. `sleep(1)` means "no sooner than one second".
#
# **Try it.** Write a real `time.sleep(3)` in place of `block(3)`. The virtual clock knows nothing
# of real time, so use the real one too: `run(ticker(), hog(), clock=RealClock())`. The picture is
# the same, but this time you have to sit through it.
#
# Long calculations do the same harm. Tasks overlap waiting. They cannot overlap *work*.

# %% [markdown]
# ## Repair it
#
# ### Exercise 2: be polite without being a hog
#
# This task rests after each page, to go easy on the server. But while it rests, a task that is
# crawling some other site cannot run. Repair it.


# %% tags=["exercise"]
def polite(site, urls, delay):
    for url in urls:
        yield site.fetch(url)
        block(delay)


check(polite)

# %% [markdown]
# Did you write `sleep(delay)` at first, with no `yield`? Everybody does, once. `sleep(2)` only
# writes the request. It is `yield` that hands it in.


# %%
def forgetful():
    sleep(2)
    yield


scheduler = TaskScheduler()
scheduler.new_task(forgetful())
with expect_failure():
    scheduler.run()

# %% [markdown]
# ## How does the scheduler do it?
#
# It keeps a list of alarms, and always takes the earliest. Python's `heapq` does that quickly:
# `heappop` gives the smallest entry, whatever the order in which they went in.

# %%
alarms = []
heapq.heappush(alarms, (5, "fox"))
heapq.heappush(alarms, (2, "owl"))
heapq.heappush(alarms, (3, "hen"))
while alarms:
    print(heapq.heappop(alarms))

# %% [markdown]
# ### Exercise 3: build the virtual clock
#
# These tasks yield plain numbers: `yield 2` means "sleep for two seconds". Finish the scheduler, so
# that it wakes them in the right order and returns the time at the end.
#
# Each alarm is `(time, number, task)`. The number settles ties, since Python cannot compare two
# generators.


# %% tags=["exercise"]
def run_sleepers(tasks):
    clock = 0
    alarms = [(0, number, task) for number, task in enumerate(tasks)]
    while alarms:
        clock, number, task = heapq.heappop(alarms)
        print(f"At {clock}, wake task {number}, {task}. Then set its next alarm.")
    return clock


check(run_sleepers)

# %% [markdown]
# ## What you know now
#
# - A crawler spends nearly all its time waiting, and waits can overlap.
# - To overlap them, use many tasks. One task waits for one thing at a time.
# - One blocking call stops every task.
#
# Our tasks throw their pages away. In [lesson 4](04_tasks_and_results.ipynb) they hand back
# results.
#
# [Solutions](solutions/lesson03.py)
