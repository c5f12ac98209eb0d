# %% [markdown]
# # 6. Races without threads
#
# "There is only one thread, so two tasks cannot get in each other's way." You will hear that often.
# Today you prove it wrong.
#
# Two workers, fox and owl, share a set of the URLs that have been fetched. Both have `/1` on their
# list, and we want it fetched only once.
#
# **Predict.** Read `worker` closely. Is it correct?

# %%
from course import check
from greenlet_sched import SimulatedSite, Stepper, explore


def worker(site, seen, urls):
    for url in urls:
        if url not in seen:
            print("fetching", url)
            yield site.fetch(url)
            seen.add(url)


def two_workers(worker):
    def program(scheduler):
        site, seen = SimulatedSite(latency=0), set()
        scheduler.new_task(worker(site, seen, ["/1", "/2"]), "fox")
        scheduler.new_task(worker(site, seen, ["/3", "/1"]), "owl")

        def verify():
            assert sorted(site.requests) == ["/1", "/2", "/3"], f"fetched {site.requests}"

        return verify

    return program


program = two_workers(worker)
Stepper(program).run()

# %% [markdown]
# Three pages, once each. The test passes, and it will pass every time that you run it.
#
# But that was one order of turns: round robin. On a real network, the next task to run is the one
# whose page happens to arrive. Any order is possible. An order of turns is called a **schedule**.

# %% [markdown]
# ## Be the scheduler
#
# A `Stepper` lets you choose. It takes a *program*: a function that sets up the tasks from scratch,
# and returns a check for the end.
#
# Give fox one turn.

# %%
stepper = Stepper(program)
stepper.step("fox")

# %% [markdown]
# Look at fox. It has checked `/1`, and is paused in the fetch. Now look at `seen`. It is still
# empty.

# %% [markdown]
# ## Break it
#
# You are a scheduler with a mean streak. **Predict.** Who should run now, and for how many turns?

# %%
stepper.step("owl", "owl")

# %% [markdown]
# There it is: "fetching /1", twice. Owl asked whether `/1` was in `seen`, and got a truthful "no".
#
# Let the rest play out.

# %%
print(stepper.run().error)
stepper.timeline()

# %% [markdown]
# Owl's two turns in a row fall between fox's check and fox's `seen.add`. A bug that depends on the
# schedule is called a **race**. This kind is *check, then act*: by the time you act, what you
# checked is no longer true.
#
# You can also go back, and try something else. Change the names here as you like.

# %%
stepper.back(5).step("fox")

# %% [markdown]
# ### Exercise 1: cause a race
#
# The same `worker`, with new lists. Fox has `["/1", "/3", "/2"]`, and owl has `["/2"]`. Return the
# turns that get `/2` fetched twice. Round robin takes over where your list ends.
#
# Work it out on paper, or make a `Stepper` of your own.


# %% tags=["exercise"]
def unlucky_schedule():
    return ["fox", "owl"]


check(unlucky_schedule)

# %% [markdown]
# ## Try every order
#
# Finding that schedule took cunning. A computer can do it with patience instead. `explore` runs the
# program again and again, under every schedule, simplest first.

# %%
exploration = explore(program)
print(exploration)
exploration.failure.timeline()

# %% [markdown]
# It found an even simpler one than ours: just let owl go first.

# %% [markdown]
# ## Repair it
#
# Here is the good news about having one thread. Another task can run **only at a `yield`** (or an
# `await`). From one `yield` to the next, the world stands still.
#
# So look for the `yield`s, and ask at each one: *what did I learn before this line that may be
# false after it?*
#
# **Predict.** A friend suggests checking again after the fetch. Does that help?


# %%
def doubting_worker(site, seen, urls):
    for url in urls:
        if url not in seen:
            yield site.fetch(url)
            if url not in seen:
                seen.add(url)


explore(two_workers(doubting_worker))

# %% [markdown]
# No. By the second check, the page has already been fetched twice.
#
# ### Exercise 2: close the gap
#
# Repair the worker. You need no new lines, and no lock. The check tries every schedule.


# %% tags=["exercise"]
def visit(site, seen, urls):
    for url in urls:
        if url not in seen:
            print("fetching", url)
            yield site.fetch(url)
            seen.add(url)


check(visit)

# %% [markdown]
# Notice that `seen` has changed its meaning, from "fetched" to "somebody has claimed this".

# %% [markdown]
# ## A race on one line
#
# **Predict.** Each of these pages has four links. What is the total?


# %%
def link_counter(site, totals, url):
    totals["links"] += len((yield site.fetch(url)).links)


def counting(scheduler):
    site, totals = SimulatedSite(latency=0), {"links": 0}
    scheduler.new_task(link_counter(site, totals, "/1"), "fox")
    scheduler.new_task(link_counter(site, totals, "/2"), "owl")
    return lambda: print("total:", totals["links"])


print(Stepper(counting).run().output)

# %% [markdown]
# Python works through that line from left to right. It reads the old total, 0. Then it meets the
# `yield`, and pauses with the 0 in its hand. Both tasks write 0 + 4. This is a **lost update**.
#
# ### Exercise 3: count every link


# %% tags=["exercise"]
def count_links(site, totals, url):
    totals["links"] += len((yield site.fetch(url)).links)


check(count_links)

# %% [markdown]
# ## How many schedules are there?
#
# **Predict.** Each task here takes three turns. Two tasks have 20 schedules. How many do three
# have? And four?


# %%
def three_turns():
    yield
    yield


def crowd(size):
    def program(scheduler):
        for _ in range(size):
            scheduler.new_task(three_turns())

    return program


for size in (2, 3, 4):
    print(size, "tasks:", explore(crowd(size), budget=2000))

# %% [markdown]
# Four tasks have 369,600. So explore *small* programs: most races need only two tasks. And read the
# verdict. "Exhaustive" is a proof, for that program. "Hit its budget" only means that nothing has
# turned up yet.

# %% [markdown]
# ## What you know now
#
# - One thread can have races. They hide at `yield` and `await`, and nowhere else.
# - A test that passes has tried one schedule.
# - The best repair is to check and act in the same turn.
#
# Sometimes the act itself has to wait. Then you need [lesson 7](07_locks_and_deadlocks.ipynb).
#
# [Solutions](solutions/lesson06.py)
