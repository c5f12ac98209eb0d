# %% [markdown]
# # 10. A polite crawler
#
# A hundred workers on one thread can send thousands of requests a second. Somebody pays for the
# server that receives them. Today we learn the manners of a good guest, and then use a crawler that
# has them built in.

# %% [markdown]
# ## Read the sign on the door
#
# A site says what crawlers may fetch in a file called `robots.txt`. It is a request, not a lock,
# and a polite crawler reads it before anything else.

# %%
from tornado.httpclient import AsyncHTTPClient

from course import check, run, table
from course.network import scratch_file, start_practice_site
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
urls = [site + path for path in ["about", "private/nests", "newsletter"]]
records = await Crawler(urls, depth=0).run()


def show(records):
    rows = [
        {"url": "/" + r.url.removeprefix(site), "status": r.status, "outcome": r.outcome}
        for r in records
    ]
    table(sorted(rows, key=lambda row: row["url"]))


show(records)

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
# The real crawler has two controls: `delay` between starts, and `per_host`, the most requests at
# once. For a site on the internet it starts at two at once, and slows down if the server complains.
#
# **Predict** the shape of this picture.

# %% tags=["varies"]
from IPython.display import SVG

picture = scratch_file("paced.svg")
await Crawler(site + "article/[73000-73019].htm", workers=8, delay=0.04, timeline=picture).run()
SVG(filename=picture)

# %% [markdown]
# No two bars start together. However many workers there are, it is now the pace that sets the
# speed.

# %% [markdown]
# ## Try again, but gently
#
# Some failures pass. Status 503 means "I am overloaded", and 429 means "You are too fast". The
# practice site's `/flaky` page answers 503 the first time that anybody asks.
#
# **Predict.** We crawl it with no retries, and then crawl a fresh copy of the site with two.

# %%
for retries in (0, 2):
    fresh = start_practice_site(latency=0)
    [record] = await Crawler(fresh + "flaky", depth=0, retries=retries).run()
    print(f"{retries=}:", record.status)

# %% [markdown]
# Retrying at once would kick a server that is already down. So wait, and double the wait each time:
# that is called **backing off**. If the server names a time, in a `Retry-After` header, never come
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
# check. The real crawler keeps all its rules like that, in `tornado_crawl/policy/`.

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
# ## Scrape a table
#
# Now to get something useful. The shop lists its goods on five pages, in HTML like this:
#
#     <li class="product">
#       <a class="name">Slate lantern no. 1</a> <span class="price">€12.37</span>
#     </li>
#
# `each` says what makes a row, and `field` says where its columns are. Both take CSS selectors:
# `.price` means "the element with the class price".
#
# **Predict.** Will the rows come in the order of the pages?

# %%
records = await Crawler(
    site + "shop/?page=[1-5]", each=".product", field={"name": ".name", "price": ".price"}
).run()

products = [item for record in records for item in record.items]
products.sort(key=lambda product: float(product["price"].removeprefix("€")))
print(len(products), "products. The cheapest:\n")
table(products[:8])

# %% [markdown]
# We had to sort them. Five pages were fetched at once, and records come in whatever order the
# answers do. Add `output="shop.csv"`, and you have a file for a spreadsheet.

# %% [markdown]
# ## Logging in
#
# **Predict.** What does a stranger get from the members' area?

# %%
show(await Crawler(site + "members/", depth=0).run())

# %% [markdown]
# A redirect to the login form. When you log in, the server gives you a **cookie**, a secret word to
# send back with each request. The crawler can fill in the form once, and share the cookie among all
# its workers. That was exercise 1 of lesson 7.

# %%
form = {"user": "ada", "password": "lovelace"}
show(await Crawler(site + "members/", depth=0, login=site + "login", form=form).run())

# %% [markdown]
# Use only an account that is yours, on a site whose terms allow it. And keep real passwords out of
# notebooks: the value `"env:PASSWORD"` reads one from the environment.
#
# ### Exercise 3: members' prices
#
# Return the prices of the members' items 1 to 3, as numbers, cheapest first. Without `each`, a
# page's values are in the dictionary `record.fields`.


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
# In [lesson 11](11_from_one_process_to_many.ipynb), one computer is no longer enough.
#
# [Solutions](solutions/lesson10.py)
