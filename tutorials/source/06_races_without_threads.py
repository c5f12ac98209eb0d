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
from course import check, no_page_twice
from greenlet_sched import Player, SimulatedSite, Stepper, explore, sleep


def worker(site, seen, urls):
    for url in urls:
        if url not in seen:
            print("fetching", url)
            yield site.fetch(url)
            seen.add(url)


# %% [markdown]
# Let us test it. A *program* is a function that sets up the tasks from scratch, so that it can be
# run again and again. It returns a test for the end: here, that no page was fetched twice.
#
# Run the cell, and press **Play**.


# %%
def program(scheduler):
    site, seen = SimulatedSite(latency=0), set()
    scheduler.new_task(worker(site, seen, ["/1", "/2"]), "fox")
    scheduler.new_task(worker(site, seen, ["/3", "/1"]), "owl")
    return no_page_twice(site)


Player(program, title="Two workers")

# %% [markdown]
# Three pages, once each. The test passes, and it will pass every time that you run it.
#
# But that was one order of turns: round robin. On a real network, the next task to run is the one
# whose page happens to arrive. Any order is possible. An order of turns is called a **schedule**.
#
# ## Break it
#
# **Try it.** Press **Restart**, and be a scheduler with a mean streak. Click on fox, once. It
# has checked `/1` and is paused in the fetch, yet `seen` is still empty. Who should run now, and
# for how many turns, to get `/1` fetched twice?
#
# When you have done it, or given up, run the folded cell below. It gives the turns to a `Stepper`,
# which is the player without the buttons.

# %% tags=["folded"]
# One way to do it. Click here to see the code.
Stepper(program).step("fox", "owl", "owl")

# %% [markdown]
# There it is: "fetching /1", twice. Owl asked whether `/1` was in `seen`, and got a truthful "no".
#
# Owl's two turns in a row fall between fox's check and fox's `seen.add`. A bug that depends on the
# schedule is called a **race**. This kind is *check, then act*: by the time you act, what you
# checked is no longer true.
#
# ### Exercise 1: cause a race
#
# The same `worker`, with new lists. Fox has `["/1", "/3", "/2"]`, and owl has `["/2"]`. Return the
# turns that get `/2` fetched twice. Round robin takes over where your list ends.
#
# Work it out on paper, if you can.


# %% tags=["exercise"]
def unlucky_schedule():
    return ["fox", "owl"]


check(unlucky_schedule)

# %% [markdown]
# ## Try every order
#
# Finding that schedule took cunning. A computer can do it with patience instead. `explore` runs the
# program again and again, under every schedule, simplest first. If one fails, you can play it.

# %%
explore(program)

# %% [markdown]
# It found an even simpler one than ours: just let owl go first.

# %% [markdown]
# ## A repair that is none
#
# A friend says: "They only collide because they start together. Let owl sleep for a minute first."
#
# **Predict.** Does that help?


# %%
def sleepy_worker(site, seen, urls):
    yield sleep(60)
    yield from worker(site, seen, urls)


def sleepy_program(scheduler):
    site, seen = SimulatedSite(latency=1), set()
    scheduler.new_task(worker(site, seen, ["/1", "/2"]), "fox")
    scheduler.new_task(sleepy_worker(site, seen, ["/3", "/1"]), "owl")
    return no_page_twice(site)


print(explore(sleepy_program))

# %% [markdown]
# No. One day fox will be held up for a minute, by a slow page or a busy computer. `explore` knows
# that anything can be late, and tries every order in which sleeps and fetches could end. A sleep
# makes a race *rare*, which only makes it harder to find.
#
# **Try it.** Let owl sleep for a whole day: 86400 seconds.
#
# ## Repair it
#
# Here is the good news about having one thread. Another task can run **only at a `yield`** (or an
# `await`). From one `yield` to the next, the world stands still.
#
# So look for the `yield`s, and ask at each one: *what did I learn before this line that may be
# false after it?*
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
# When you have passed, ask yourself what `seen` means now. It is no longer "fetched".
#
# **Try it.** Make the same repair in `worker`, in the first cell. Run that, and then both cells
# with `explore` again.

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


Player(counting, title="Watch the total")

# %% [markdown]
# Python works through that line from left to right. It reads the old total, 0. Then it meets the
# `yield`, and pauses with the 0 in its hand. Both tasks write 0 + 4. This is a **lost update**.
#
# ### Exercise 3: count every link
#
# Add the page's links to the total, and lose nobody else's.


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
from functools import partial


def three_turns():
    yield
    yield


def crowd(size, scheduler):
    tasks = [scheduler.new_task(three_turns()) for _ in range(size)]

    def test():
        assert all(task.finished for task in tasks)

    return test


for size in (2, 3, 4):
    print(size, "tasks:", explore(partial(crowd, size), budget=2000))

# %% [markdown]
# Four tasks have 369,600. So explore *small* programs: most races need only two tasks. And read the
# verdict. "Exhaustive" is a proof, for that program. "Hit its budget" only means that nothing has
# turned up yet.

# %% [markdown]
# ## What you know now
#
# - One thread can have races. They hide at `yield` and `await`, and nowhere else.
# - A test that passes has tried one schedule, and a sleep repairs nothing.
# - The best repair is to check and act in the same turn.
#
# Sometimes the act itself has to wait. Then you need [lesson 7](07_locks_and_deadlocks.ipynb).
#
# [Solutions](solutions/lesson06.py)
