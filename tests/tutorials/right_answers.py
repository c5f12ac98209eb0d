"""Right answers that are not the solution. A check must judge behaviour, and not spelling."""

# ruff: noqa: E501

from .answers import body, change
from .attempts import TIMEDELTA, TO_THREAD, URL

# fmt: off
RIGHT_ANSWERS = [
    body("article_urls", "Passed", f"return ({URL} for n in range(first, last + 1))"),
    body("round_robin", "Passed", "list(itertools.zip_longest(*tasks))"),
    body("start_downloads", "Passed", "scheduler.new_task(gather(*map(site.fetch, urls)))"),
    body("all_titles", "under all", "return (yield gather(*[title_of(site, u) for u in urls]))"),
    change("sturdy_worker", "simplest", "except ConnectionError", "except Exception"),
    change("finish", "Passed", "task.cancel()", "yield cancel(task)"),
    body("unlucky_schedule", "Passed", 'return ["fox", "fox", "owl"]'),
    change("visit", "under all", "yield site", "yield; yield site"),
    change("visit", "under all", "def ", "async def ", "yield", "await"),
    change("move_url", "under all", "target])", "target], key=lambda name: id(locks[name]))"),
    change("move_url", "under all", "        lists[", "        yield sleep(random.random())\n        lists["),
    change("fetch_as_member", "under all", "= True", "= True", 'yield site.fetch("/login")', 'session["logged_in"] = True; yield site.fetch("/login")'),
    change("limited_fetch", "under all", "def ", "async def ", "with (yield semaphore.acquire())", "async with semaphore", "yield", "await"),
    change("take_one", "under all", "queue.put_nowait(url)", "yield queue.put(url)"),
    change("fetch_statuses", "Passed", "len(urls)", "100"),
    change("crawl_shop", "Passed", TO_THREAD, "rules.parse((await client.fetch(rules.url)).body.decode().splitlines())"),
    change("crawl_shop", "Passed", TO_THREAD, "", "        if not rules", f"        {TO_THREAD}\n        if not rules"),
    change("finished_within", "Passed", f"queue.join(timeout={TIMEDELTA})", "asyncio.wait_for(queue.join(), seconds)"),
    body("paced_fetch", "Passed", """
        while now() < pace["next"]:
            yield sleep(pace["next"] - now())
        pace["next"] = now() + delay
        yield site.fetch(url)
    """),
    change("fetch_and_renew", "Passed", "yield sleep(1)\n            renew()", "renew()\n            yield sleep(1)"),
    change("pick_latencies", "Passed", "sorted(set(urls))", "urls"),
    change("shrink", "Passed", "range(len(items))", "reversed(range(len(items)))"),
    change("latest_search", "under all", '"] = text', '"] = mine = screen.get("wanted", 0) + 1', "== text", "== mine"),
]
# fmt: on
