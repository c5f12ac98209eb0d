# %% [markdown]
# # 12. Testing without waiting
#
# A search box asks the server again at every key that you press, and shows each answer as it
# comes. When you stop typing, it should show the results for the whole word.
#
# Here is the box, and a test of it. To be like life, the test's server takes a different time over
# each answer.

# %%
import random
import time

from course import check
from greenlet_sched import RealClock, SimulatedSite, TaskScheduler, draw, sleep

typed = ["kingfisher"[:length] for length in range(1, 11)]  # "k", "ki", "kin", ...


def search(site, screen, text):
    page = yield site.fetch(text)
    screen["shows"] = page.title


def press_a_key(site, screen, text):
    yield sleep(0.02 * len(text))  # A very quick typist.
    yield from search(site, screen, text)


def passes(texts, latencies, scheduler):
    site, screen = SimulatedSite({text: [] for text in texts}, slow=latencies), {}
    for text in texts:
        scheduler.new_task(press_a_key(site, screen, text), text)
    scheduler.run()
    return screen["shows"] == f"Page {texts[-1]}"


# %% [markdown]
# **Predict.** We run the same test fifteen times, on the real clock. A dot is a pass, and F is a
# failure. What will you see?

# %% tags=["varies"]
started = time.time()
for _ in range(15):
    latencies = {text: random.uniform(0, 0.06) for text in typed}
    print("." if passes(typed, latencies, TaskScheduler(clock=RealClock())) else "F", end="")
print(f"  15 tests in {time.time() - started:.1f} seconds")

# %% [markdown]
# Run it again, and the Fs are in other places. This is a **flaky test**. It is tempting to run it
# until it passes, but it has found a real bug. The trouble is that you cannot make it show you that
# bug a second time.
#
# Two things differ from run to run: the **clock** and **chance**. We take them away in turn.

# %% [markdown]
# ## Take away the clock
#
# Nearly all of that time was spent asleep, and a busy computer wakes its sleepers late. A virtual
# clock does neither.
#
# **Predict.** How long will a thousand tests take?

# %% tags=["varies"]
started, failures = time.time(), 0
for _ in range(1000):
    latencies = {text: random.uniform(0, 0.06) for text in typed}
    failures += not passes(typed, latencies, TaskScheduler())
print(f"{failures} of 1000 tests failed, in {time.time() - started:.1f} seconds")

# %% [markdown]
# On the real clock that would be four minutes. Now even a rare bug turns up. But the count still
# changes from run to run.

# %% [markdown]
# ## Take away chance
#
# `random.Random(7)` is a set of dice of your own. The throws look random, but all follow from the
# number that you give, the **seed**. The same seed gives the same throws.
#
# **Predict.** If you run this cell twice, do the same seeds fail?


# %%
def latencies_of(seed):
    dice = random.Random(seed)
    return {text: dice.uniform(0, 0.06) for text in typed}


failing = [seed for seed in range(30) if not passes(typed, latencies_of(seed), TaskScheduler())]
print("these seeds fail:", failing)

# %% [markdown]
# The same, on every run and on every computer. A whole failure now fits in one number, and you can
# **replay** it as often as you like.

# %%
unlucky = latencies_of(failing[0])


def picture(texts):
    scheduler = TaskScheduler(trace=True)
    verdict = "passes" if passes(texts, unlucky, scheduler) else "fails"
    return draw(scheduler, title=f"Seed {failing[0]} {verdict} with {len(texts)} keys")


picture(typed)

# %% [markdown]
# ### Exercise 1: nothing but the seed
#
# Give each different URL a latency between 0 and 2 seconds, which depends on the seed alone. This
# attempt has two leaks. It throws the dice that the whole program shares. And the order of a *set*
# of strings is different each time that Python starts.


# %% tags=["exercise"]
def pick_latencies(seed, urls):
    random.seed(seed)
    return {url: random.uniform(0, 2) for url in set(urls)}


check(pick_latencies)

# %% [markdown]
# ## Shrink the failure
#
# The picture has ten rows. Which of them matter? A replay is certain and costs nothing, so we can
# simply ask: leave a key out, and see whether the test still fails.
#
# **Predict.** Does it fail without the first five keys? And without the last one?


# %%
def fails(texts):
    return bool(texts) and not passes(texts, unlucky, TaskScheduler())


print("without the first five:", fails(typed[5:]))
print("without the last:", fails(typed[:-1]))

# %% [markdown]
# Yes to both, so most of those rows are only in the way.
#
# ### Exercise 2: the smallest failure
#
# Leave out items for as long as `fails` stays true. Return a list that fails, and from which no
# single item can be taken. Keep the order, and leave the list that you were given as it is.


# %% tags=["exercise"]
def shrink(items, fails):
    return items


check(shrink)

# %% [markdown]
# **Try it.** When your `shrink` has passed, run the next cell again. Two rows are left.

# %%
picture(shrink(typed, fails))

# %% [markdown]
# With two rows, the bug explains itself. The earlier question gets the later answer, and that
# overwrites the right one.
#
# ### Exercise 3: the last word
#
# Repair the box. Whichever search *began* last must be the one on the screen at the end, and no
# search may wait for another. You may keep notes in `screen`.


# %% tags=["exercise"]
def latest_search(site, screen, text):
    page = yield site.fetch(text)
    screen["shows"] = page.title


check(latest_search)

# %% [markdown]
# ## The real thing
#
# That check tried *every* schedule, as `explore` does. For a whole crawler there are far too many,
# so `tornado_crawl` is tested just as you tested the box. Its **simulation** runs the real engine
# on a virtual clock. A seed picks a shop, a job, the shop's bad moments, and when the crawler is
# killed. The crawler must still get every page right, and never be rude.
#
# A test that never fails may be blind. So we **plant** a fault in the crawler, and see whether a
# seed finds it.
#
# **Predict.** This fault shows only if the shop happens to say 429, "You are too fast". Will the
# first seed find it?

# %% tags=["varies"]
from course.simulation import simulate

fault = "Retry-After is ignored"
for seed in range(1000):
    crawl = simulate(seed, plant=fault)
    print("F" if crawl.problems else ".", end="")
    if crawl.problems:
        break
print(f"\nseed {seed}: {crawl.problems[0]}")

# %% [markdown]
# Each dot is a whole crawl, with its outages and restarts, and a second one to compare it with.
# Now replay the seed that failed. The first column is the virtual clock.

# %% tags=["varies"]
again = simulate(seed, plant=fault)
print("exactly the same:", again.lines == crawl.lines)
again.show_around("-> 429")

# %% [markdown]
# The shop said 429, with a `Retry-After` header. Look at how soon the next request came.
#
# ### Exercise 4: repair the crawler
#
# Here is the rule that was spoiled. `not_before` is the earliest time at which the crawler may ask
# this site again. At the time `now`, the site has told it to wait for `seconds`. Return the new
# earliest time. A hundred requests may be under way, and each may come back with a wait of its own.


# %% tags=["exercise"]
def earliest_request(not_before, now, seconds):
    return not_before


check(earliest_request)

# %% [markdown]
# The next cell puts *your* rule into the real crawler, and replays the seed.
#
# **Try it.** When your `earliest_request` has passed, run it again, and watch the clock jump.

# %% tags=["varies"]
mended = simulate(seed, rule=earliest_request)
mended.show_around("-> 429")
print(f"\nseed {seed}:", mended.problems[0] if mended.problems else "no problems")

# %% [markdown]
# One seed that passes shows that *this* failure is gone, and no more. So the crawler's makers run
# tens of thousands. You can too, in a terminal at the top of the repository. Each seed that fails
# prints the command that replays it.
#
#     python -m tests.simulation --count 100 --plant 'Retry-After is ignored'

# %% [markdown]
# ## What you know now
#
# - A flaky test has a hidden input. Usually that is the clock, or chance.
# - With a virtual clock and a seed, a test is quick, and a failure can be replayed.
# - Shrink a failure before you try to understand it.
# - To test a test, plant a fault.
#
# You began with a function that pauses. Everything since has been that one idea: while you wait,
# let somebody else work.
#
# [Solutions](solutions/lesson12.py)
