# %% [markdown]
# # 8. Failure, timeouts and cancellation
#
# Fetch enough pages, and some will fail. Some will never answer. And sometimes you will want to
# stop half way. All three turn out to be one thing: an exception, raised at the `yield` where a
# task is paused.

# %% [markdown]
# ## Where does an error go?
#
# In an ordinary program, an exception goes up to the caller. But a task has no caller. Whoever
# started it has moved on.
#
# **Predict.** Does this `except` catch the error? Does the good page still arrive?

# %%
from course import check, expect_failure, run
from greenlet_sched import (
    Cancelled,
    Lock,
    SimulatedSite,
    cancel,
    explore,
    gather,
    now,
    sleep,
    spawn,
    timeout,
)

site = SimulatedSite(broken=["/1"], slow={"/2": 3, "/3": 3600})


def download(url):
    page = yield site.fetch(url)
    print("got", page.title, "at", now())
    return page.title


def main():
    try:
        yield spawn(download("/1"), "bad")
        yield spawn(download("/2"), "good")
    except ConnectionError:
        print("caught it")


with expect_failure():
    run(main())

# %% [markdown]
# `main` was long gone when the error happened. It ended one task, and the other carried on. Nobody
# had asked how the bad task went, so the scheduler raised its error at the end, rather than lose
# it.
#
# asyncio only writes a line in the log: "Task exception was never retrieved". So give every task an
# owner, who **joins** it. An exception is a kind of result, and `join` delivers it.


# %%
def main():
    task = yield spawn(download("/1"), "bad")
    try:
        yield task.join()
    except ConnectionError as error:
        print("caught it:", error)


run(main())

# %% [markdown]
# ### Exercise 1: try again
#
# Many failures are brief. Make up to three attempts. Sleep for 1 second after the first failure,
# and for 2 after the second, to give the server room. If the third attempt fails too, let its error
# out. Only a `ConnectionError` deserves another attempt.


# %% tags=["exercise"]
def fetch_with_retries(site, url):
    return (yield site.fetch(url))


check(fetch_with_retries)

# %% [markdown]
# ## Stopping a task
#
# `/3` takes an hour. `cancel` tells the scheduler to stop waiting, and to wake the task by throwing
# `Cancelled` into it. That is the `throw` from lesson 1.
#
# **Predict.** Which lines print, and at what time?


# %%
def tidy_download(url):
    try:
        yield site.fetch(url)
        print("finished")
    except Exception:
        print("failed")
    finally:
        print("cleaning up at", now())


def main():
    task = yield spawn(tidy_download("/3"))
    yield sleep(2)
    yield cancel(task)
    print("the task is", task.state)


run(main())

# %% [markdown]
# The task was not shot. It was *asked* to leave, and its `finally` ran on the way out.
#
# `except Exception` did not catch `Cancelled`. That is on purpose, so that code which handles
# errors does not ignore a request to stop by accident.

# %% [markdown]
# ## Break it
#
# **Predict.** This one catches everything, and tries again. We cancel it after 2 seconds. When does
# it end?


# %%
def stubborn(url):
    while True:
        try:
            return (yield site.fetch(url))
        except BaseException:  # A bare `except:` means the same.
            print("ignoring that at", now())


def main():
    task = yield spawn(stubborn("/3"))
    yield sleep(2)
    yield cancel(task)
    print("the task is", task.state, "at", now())


run(main())

# %% [markdown]
# An hour later. If you ever catch `Cancelled`, tidy up and then `raise` it again.

# %% [markdown]
# ## A timeout is a cancellation with an alarm clock
#
# `with timeout(5):` sets an alarm. If it rings before the block is over, the wait is cancelled, and
# the block raises `TimeoutError`.
#
# **Predict.** Each fetch takes 3 seconds, which is less than 5. Do both arrive?


# %%
def main():
    try:
        with timeout(5):
            yield from download("/2")
            yield from download("/2")
    except TimeoutError:
        print("gave up at", now())


run(main())

# %% [markdown]
# The limit is for the whole block. And like any cancellation, it can only land at a `yield`. No
# timeout can interrupt a blocking call.
#
# ### Exercise 2: do not wait for ever
#
# Return the page's title, or `None` if it takes longer than `seconds`. Let other errors out.


# %% tags=["exercise"]
def title_or_none(site, url, seconds):
    page = yield site.fetch(url)
    return page.title


check(title_or_none)

# %% [markdown]
# ## All for one
#
# `gather` runs several tasks, and owns them all. **Predict.** One of these fails after a second.
# What becomes of the one that would take an hour?


# %%
def main():
    try:
        yield gather(download("/1"), tidy_download("/3"))
    except ConnectionError:
        print("caught it at", now())


run(main())

# %% [markdown]
# It was cancelled, it cleaned up, and only then did `main` hear of the error. No task is left
# running behind your back. A `TaskGroup` gives the same promise, here and in asyncio.

# %% [markdown]
# ## Every `yield` is an exit
#
# If a task can be cancelled, then any `yield` may be the last line that it runs. Which ones have
# you forgotten? `explore` can try a cancellation at every one.
#
# **Predict.** This passes under every schedule. Does it survive cancellation?


# %%
def save(lock):
    yield lock.acquire()
    yield  # Writing to the database.
    lock.release()


def key_is_back(lock):
    def test():
        assert not lock.locked(), "the lock was never released"

    return test


def two_savers(scheduler):
    lock = Lock("database")
    scheduler.new_task(save(lock), "fox")
    scheduler.new_task(save(lock), "owl")
    return key_is_back(lock)


print(explore(two_savers))
explore(two_savers, cancel=True)

# %% [markdown]
# Fox left with the key in its pocket.

# %% [markdown]
# ## Repair it
#
# Whatever you take, give it back in a `finally` or with a `with`.


# %%
def careful_save(lock):
    with (yield lock.acquire()):
        yield


def two_careful_savers(scheduler):
    lock = Lock("database")
    scheduler.new_task(careful_save(lock), "fox")
    scheduler.new_task(careful_save(lock), "owl")
    return key_is_back(lock)


explore(two_careful_savers, cancel=True)

# %% [markdown]
# ### Exercise 3: never lose a page
#
# Somebody stops the crawl, and means to resume it tomorrow. A worker that is cancelled in mid-fetch
# takes its URL to the grave.
#
# Make sure that every URL ends up either in `done` or back in the queue. Call `task_done` once for
# each `get`, and let the task end as cancelled.


# %% tags=["exercise"]
def take_one(site, queue, done):
    url = yield queue.get()
    yield site.fetch(url)
    done.append(url)
    queue.task_done()


check(take_one)

# %% [markdown]
# ## What you know now
#
# - A task's error goes to whoever joins it. Give every task an owner.
# - Cancellation is an exception at a `yield`, and a timeout is a cancellation on an alarm.
# - Clean up in `finally`, and never swallow `Cancelled`.
#
# That is all the theory. In [lesson 9](09_real_sockets_real_tornado.ipynb), the network is real.
#
# [Solutions](solutions/lesson08.py)
