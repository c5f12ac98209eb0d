# %% [markdown]
# # 7. Locks and deadlocks
#
# Other tasks run whenever yours pauses. So the simplest way to avoid a race is to check and act
# with no `yield` in between. Today we meet a case where that cannot be done.
#
# Our site wants a login. Whichever worker comes first should log in, once, for everybody.
#
# **Predict.** Three workers start together. How many logins does the site see?

# %%
from course import check, expect_failure, run
from greenlet_sched import Event, Lock, Player, Semaphore, SimulatedSite, explore, sleep


def member(site, session, url):
    if not session["logged_in"]:
        yield site.fetch("/login")
        session["logged_in"] = True
    yield site.fetch(url)


site, session = SimulatedSite(), {"logged_in": False}
run(*[member(site, session, url) for url in ["/1", "/2", "/3"]], title="Everybody logs in")

# %% [markdown]
# Three. Could we set `logged_in` *before* the fetch? Then the other two would rush ahead while the
# login is still on its way, and be turned away. They need to **wait** for it.

# %% [markdown]
# ## One at a time
#
# A **lock** is like the key to a washroom. `acquire` takes the key, or waits in line for it.
# `release` hands it to the next in line.
#
# `with (yield lock.acquire()):` takes the key, and gives it back at the end of the block, even
# after an error. With `await`, it is spelled `async with lock:`.
#
# **Predict.** How long do three tasks take now?


# %%
def one_at_a_time(site, lock, url):
    with (yield lock.acquire()):
        yield site.fetch(url)


lock = Lock("key")
run(*[one_at_a_time(site, lock, url) for url in ["/1", "/2", "/3"]], title="A lock")

# %% [markdown]
# A staircase. A lock does not stop the scheduler, or any task that does not ask for it. But
# whatever you put inside it is no longer concurrent. So put in as little as you can.
#
# ### Exercise 1: log in once
#
# Use the lock so that there is one login, and nobody fetches a page until it is done. After that,
# the pages should still be fetched together.


# %% tags=["exercise"]
def fetch_as_member(site, session, lock, url):
    if not session["logged_in"]:
        yield site.fetch("/login")
        session["logged_in"] = True
    yield site.fetch(url)


check(fetch_as_member)

# %% [markdown]
# ## Break it
#
# Now there are two locks, one for the database and one for the log. Fox and owl each need both.
# Each gives back everything that it takes.
#
# **Predict.** What could go wrong?


# %%
def fox(database, log):
    with (yield database.acquire()):
        yield sleep(1)
        with (yield log.acquire()):
            print("fox saved a page")


def owl(database, log):
    with (yield log.acquire()):
        yield sleep(1)
        with (yield database.acquire()):
            print("owl saved a page")


database, log = Lock("database"), Lock("log")
with expect_failure():
    run(fox(database, log), owl(database, log))

# %% [markdown]
# This is a **deadlock**. Read the report as a detective would:
#
# 1. Pick any task. What does it wait for?
# 2. Who holds that?
# 3. What does *that* task wait for?
#
# When the trail comes back to where it began, you have a **cycle**. Nobody in it can move until
# somebody else in it does.
#
# A real event loop prints no report. The program goes quiet, uses no processor, and never ends.

# %% [markdown]
# ## It may hide
#
# The same two locks, but owl starts five seconds after fox.
#
# **Predict.** Press **Play**. Does round robin deadlock?


# %%
def take_both(first, second, nap):
    yield sleep(nap)
    with (yield first.acquire()):
        print("has the first")
        with (yield second.acquire()):
            print("has both")


def program(scheduler):
    database, log = Lock("database"), Lock("log")
    scheduler.new_task(take_both(database, log, nap=0), "fox")
    scheduler.new_task(take_both(log, database, nap=5), "owl")


Player(program, title="Owl starts late")

# %% [markdown]
# It does not: fox has long finished when owl wakes. But on a busy computer, fox could be held up
# for five seconds at any point.
#
# **Try it.** Press **Restart**, and choose the turns so that they get stuck. To end owl's sleep,
# click on it. Then let `explore` search.

# %%
explore(program)

# %% [markdown]
# A deadlock can be a race, too: fine on your laptop, and stuck on the server at three in the
# morning. No sleep is long enough to rule it out.

# %% [markdown]
# ## Repair it
#
# Agree on an order, and have **everybody take the locks in that order**. Then whoever holds the
# later lock never waits for the earlier one, so no trail can loop back.


# %%
def orderly_program(scheduler):
    database, log = Lock("database"), Lock("log")
    scheduler.new_task(take_both(database, log, nap=0), "fox")
    scheduler.new_task(take_both(database, log, nap=5), "owl")


explore(orderly_program)

# %% [markdown]
# It does not say "PASSED", since this program has no test of its result. But a deadlock needs no
# test to be seen, and that was our question.
#
# ### Exercise 2: both directions
#
# `move_url` moves a URL from one list to another, while it holds the locks of both. There is only
# one function, so surely the order is always the same? Run the check, read the report, and repair
# it. `source` and `target` are names, such as `"todo"` and `"done"`.


# %% tags=["exercise"]
def move_url(lists, locks, source, target):
    with (yield locks[source].acquire()), (yield locks[target].acquire()):
        lists[target].append(lists[source].pop(0))


check(move_url)

# %% [markdown]
# ## Not every hang is a cycle
#
# An **event** is a flag that tasks can wait for. `set` wakes them all.
#
# **Predict.** The login page is missing. What will the report say this time?


# %%
def log_in(site, logged_in):
    page = yield site.fetch("/login")
    if page.status == 200:
        logged_in.set()


def reader(logged_in):
    yield logged_in.wait()


logged_in = Event("logged in")
with expect_failure():
    run(log_in(SimulatedSite(), logged_in), reader(logged_in), reader(logged_in))

# %% [markdown]
# No cycle, so no order of locks would help. The task that should have woken the others has left.
# Whenever tasks wait for you, ask what happens to them if you fail.

# %% [markdown]
# ## A few at a time
#
# A **semaphore** is a lock with several keys. A polite crawler keeps one for each site.
#
# **Predict.** Six pages, two keys. How long?

# %%
keys = Semaphore(2)
run(*[one_at_a_time(site, keys, f"/{n}") for n in range(1, 7)], title="Semaphore(2)")

# %% [markdown]
# ### Exercise 3: the lost keys
#
# This works until pages start to fail. Let any error reach the caller, but never lose the key.


# %% tags=["exercise"]
def limited_fetch(site, semaphore, url):
    yield semaphore.acquire()
    page = yield site.fetch(url)
    semaphore.release()
    return page


check(limited_fetch)

# %% [markdown]
# ## What you know now
#
# - You need a lock only when something must stay true *across* a `yield`.
# - Hold it briefly, release it with `with`, and take several in one agreed order.
# - When a program hangs, ask who waits for what, and who was meant to provide it.
#
# `tornado.locks` has the same `Lock`, `Event` and `Semaphore`. Failures have crept into the last
# two examples. [Lesson 8](08_failure_timeouts_and_cancellation.ipynb) faces them.
#
# [Solutions](solutions/lesson07.py)
