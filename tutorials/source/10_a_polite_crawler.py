# %% [markdown]
# # 10. A polite crawler
#
# A hundred workers on one thread can send thousands of requests a second. Somebody pays for the
# server that receives them. A good guest has three manners: it reads the sign on the door, keeps a
# pace, and backs off. Today you build two of them, and then put a crawler that has all three to
# work.

# %% [markdown]
# ## Read the sign on the door
#
# A site says what crawlers may fetch in a file called `robots.txt`. It is a request, not a lock,
# and a polite crawler reads it before anything else.

# %%
from tornado.httpclient import AsyncHTTPClient

from course import check, run, table
from course.crawling import crawl_and_draw
from course.network import start_practice_site
from greenlet_sched import SimulatedSite, now, sleep
from tornado_crawl import Crawler

site = start_practice_site(latency=0.1)
robots = await AsyncHTTPClient().fetch(site + "robots.txt")
print(robots.body.decode().replace(site, "/"))

# %% [markdown]
# `Crawler` is the grown-up version of lesson 9's fifty lines. It gives one *record* for each URL.
#
# **Predict.** The site has a page at `/private/nests`, and it would be glad to serve it. What will
# its record say?

# %%
[record] = await Crawler(site + "private/nests").run()
print("status:", record.status, "  outcome:", record.outcome)

# %% [markdown]
# It has no status, because no request was sent. But it still has a record. A good crawler never
# drops a URL without saying why.

# %% [markdown]
# ## Break it: ten polite workers
#
# Next, leave the server time to breathe: say, one second between requests. Let us try it on the
# simulated site. Each worker rests for a second before every fetch.
#
# **Predict.** With ten such workers, what is the most requests that the site sees at once?


# %%
def restful_worker(site, urls):
    for url in urls:
        yield sleep(1)
        yield site.fetch(url)


simulated = SimulatedSite(latency=0.5)
run(*[restful_worker(simulated, ["/1", "/2"]) for _ in range(10)], title="Each worker rests")
print("at once:", simulated.peak)

# %% [markdown]
# Ten. Each worker is polite, and the crawler is not. The server does not care how many workers you
# have. **The pace belongs to the site**, so all the workers have to share it.

# %% [markdown]
# ## Repair it
#
# ### Exercise 1: one pace for everybody
#
# `pace["next"]` is the earliest time at which the next request may start, and all workers share it.
# Keep the *starts* of requests `delay` seconds apart, and wait no longer than you must.
#
# This attempt has a race in it, of the kind that you met in lesson 6.


# %% tags=["exercise"]
def paced_fetch(site, pace, url, delay):
    yield sleep(max(0, pace["next"] - now()))
    pace["next"] = now() + delay
    yield site.fetch(url)


check(paced_fetch)

# %% [markdown]
# In the real crawler, the same rule is the option `delay`. The brackets in this URL stand for
# twenty articles.
#
# **Predict** the shape of the picture.

# %% tags=["varies"]
await crawl_and_draw(site + "article/[73000-73019].htm", workers=8, delay=0.04)

# %% [markdown]
# No two bars start together. However many workers there are, it is now the pace that sets the
# speed.
#
# **Try it.** Change `workers=8` to `workers=100`. Is it any faster?

# %% [markdown]
# ## Try again, but gently
#
# Some failures pass. Status 503 means "I am overloaded", and 429 means "You are too fast". Trying
# again at once would kick a server that is already down. So wait, and double the wait each time:
# that is called **backing off**.
#
# **Predict.** A page fails for 30 seconds. How many requests does each of these two send meanwhile?


# %%
def persistent(site, wait, factor):
    while now() < 30:
        try:
            return (yield site.fetch("/"))
        except ConnectionError:
            yield sleep(wait)
            wait *= factor


kicked, spared = SimulatedSite(broken=["/"]), SimulatedSite(broken=["/"])
run(persistent(kicked, 0, 1), persistent(spared, 2, 2), title="At once, and backing off")
print("at once:", len(kicked.requests), "  backing off:", len(spared.requests))

# %% [markdown]
# Two more rules make it complete. If the server names a time, in a `Retry-After` header, never come
# back sooner. And do not retry a 404. The page will still be missing.
#
# ### Exercise 2: when to come back
#
# Attempt number `attempt` has just been answered with `status`. Return the seconds to wait, or
# `None` for no more attempts.
#
# - Retry only 429, 500, 502, 503 and 504, and make three attempts at most.
# - Wait `2 ** attempt` seconds, or `retry_after` if that is given and is longer.


# %% tags=["exercise"]
def retry_delay(status, attempt, retry_after):
    return 1


check(retry_delay)

# %% [markdown]
# Your function does no waiting and no fetching. It only *decides*, which is why it was so easy to
# check. The real crawler keeps its rules like that too, as in `tornado_crawl/traps/`.

# %% [markdown]
# ## Read the real thing
#
# This is the heart of `tornado_crawl`, straight from `pool.py`. You know every idea in it. Find:
#
# 1. the loop that does not stop at an empty queue (lesson 5);
# 2. the `timedelta` (lesson 9);
# 3. what happens to the other workers if one of them fails (lesson 8);
# 4. the one thing that is new.

# %% tags=["varies"]
import inspect

from IPython.display import Code

from tornado_crawl.pool import WorkerPool

Code(inspect.getsource(WorkerPool), language="python")

# %% [markdown]
# The new thing is the **feeder**. In your `paced_fetch`, a worker sleeps until its turn, and one
# slow site could put all hundred to sleep. Here the URLs wait instead, outside the queue, until
# they may be sent. The workers stay free for other sites.

# %% [markdown]
# The pool knows nothing of URLs. It calls `take` and `do` on an **engine**. You wrote one in
# lesson 9, without giving it that name:
#
# ```python
# while True:
#     url = await queue.get()
#     response = await client.fetch(url)
#     title, links = parse(response.body, response.headers["Content-Type"])
#     show(title)
#     for link in links:
#         add(urljoin(url, link))
#     queue.task_done()
# ```
#
# Here is the crawler's. Read `do` first, and find each of your lines in it.

# %% tags=["varies"]
from tornado_crawl.engine.loop import Engine

Code(inspect.getsource(Engine), language="python")

# %% [markdown]
# | Yours | The `Engine`'s | What it has gained |
# |:--|:--|:--|
# | `queue.get()` | `_frontier.claim` | it hands out a URL only when the site's pace allows |
# | `client.fetch` | `_fetcher.fetch` | robots.txt, and a `Retry` in place of a sleep |
# | `parse` | `_harvest` | it may run on another core |
# | `show` and `add` | `_committer.add` | a page and its links are saved together, or not at all |
# | `queue.join()` | `Phase.FINISHED` | it also waits for the retries |
#
# Only the **quarantine** is new. It holds back an answer that may not be the real page, such as
# "Down for maintenance", until it can tell.

# %% [markdown]
# ## Put it to work
#
# The job is a price list, for the site's shop and then for its members' catalogue.
# Each item's page has HTML like this:
#
#     <h1>Slate lantern no. 1</h1>
#     <p class="price">€12.37</p>
#
# Tell the crawler which *fields* you want, and where each is on the page. `h1` means the `<h1>`
# element, and `.price` means the element with the class "price". These are CSS selectors, and have
# nothing to do with lesson 9's selector.

# %%
wanted = {"name": "h1", "price": ".price"}
records = await Crawler(site + "shop/item/[1-3]", field=wanted).run()

rows = [record.fields for record in records]
table(sorted(rows, key=lambda row: row["name"]))

# %% [markdown]
# We sorted them, since the pages were fetched together, and records come in whatever order the
# answers do.
#
# **Try it.** Add `output="shop.csv", overwrite=True` after `field=wanted`. You get a file for a
# spreadsheet, beside this notebook.
#
# The members' pages are behind a login. When you log in, the server gives you a **cookie**, a
# secret word to send back with each request. The crawler fills in the form once, and all its
# workers wait for that and share the cookie. That was exercise 1 of lesson 7.

# %%
form = {"user": "ada", "password": "lovelace"}
records = await Crawler(site + "members/item/[1-3]", login=site + "login", form=form).run()
print(sorted(record.title for record in records))

# %% [markdown]
# Use only an account that is yours, on a site whose terms allow it. And keep real passwords out of
# notebooks: the value `"env:PASSWORD"` reads one from the environment.
#
# ### Exercise 3: members' prices
#
# Put the last two cells together. Return the prices of the members' items 1 to 3, as numbers,
# cheapest first.


# %% tags=["exercise"]
async def members_prices(site):
    records = await Crawler(site + "members/item/[1-3]").run()
    return [record.fields for record in records if record.fields]


check(members_prices)

# %% [markdown]
# ## What you know now
#
# - Obey `robots.txt`, keep one pace for each site, and back off when it struggles.
# - Rules that only decide, and do no waiting, are easy to test.
# - A production crawler is the worker pool that you already know, with manners.
#
# The crawler's other options are in [its manual](../docs/options.md), for when you need them.
# In [lesson 11](11_from_one_process_to_many.ipynb), one computer is no longer enough.
#
# [Solutions](solutions/lesson10.py)
