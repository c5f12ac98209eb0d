"""For each exercise, answers that must fail, with words from the hint that fits each."""

# ruff: noqa: E501

from .answers import body, change

URL = 'f"/article/{n}.htm"'
RACE = """
    for url in urls:
        {}
        if url not in seen:
            yield site.fetch(url)
            seen.add(url)
"""
DEADLOCK = """
    {}
    with (yield locks[source].acquire()), (yield locks[target].acquire()):
        lists[target].append(lists[source].pop(0))
"""
EARLY_FLAG = """
    if not session["logged_in"]:
        session["logged_in"] = True
        yield site.fetch("/login")
    else:
        {}
    yield site.fetch(url)
"""
RELEASE_IN_EXCEPT = """
    yield semaphore.acquire()
    try:
        page = yield site.fetch(url)
    except {}:
        semaphore.release()
        raise
    {}
    return page
"""
TO_THREAD = "await asyncio.to_thread(rules.read)"
TIMEDELTA = "timedelta(seconds=seconds)"
STATUSES = "(429, 500, 502, 503, 504)"
NUMBERS = 'float(price.removeprefix("€"))'

# fmt: off
WRONG_ANSWERS = [
    change("article_urls", "stops at the wrong place", "last + 1", "last"),
    change("article_urls", "Put an `f` before", 'f"', '"'),
    change("article_urls", "prepared them all", "range(first, last + 1)", "[*range(first, last + 1)]"),
    body("article_urls", "Build no list", f"yield from [{URL} for n in range(first, last + 1)]"),
    body("article_urls", "yields one list", f"yield [{URL} for n in range(first, last + 1)]"),
    body("article_urls", "same URL comes again", f"n = first\nwhile n <= last:\n    yield {URL}"),
    body("article_urls", "wrong place", f"for n in itertools.count(first):\n    yield {URL}"),
    body("article_urls", "never reaches its `yield`", """
        while first <= last:
            url = str(first)
        yield url
    """),

    change("link_filter", "wrong way round", "url not in seen", "url in seen"),
    change("link_filter", "before you add it", "is_new = url", "seen.add(url); is_new = url"),
    change("link_filter", "set of every URL", "seen.add(url)", "seen = {url}"),
    change("link_filter", "set of every URL", "set()", "''", "seen.add(url)", "seen += url"),
    change("link_filter", "inside the function", "()", "(seen=set())", "    seen = set(seen=set())\n", ""),
    change("link_filter", "loop for ever", "while True", "for _ in range(4)"),
    body("link_filter", "runs first", "seen = set()\nwhile True:\n    url = yield url not in seen\n    seen.add(url)"),
    body("link_filter", "too late to ask", "seen, url = set(), None\nwhile True:\n    url = yield url not in seen\n    seen.add(url)"),
    body("link_filter", "too late to ask", "seen, url = set(), (yield)\nwhile True:\n    url = yield url not in seen\n    seen.add(url)"),
    body("link_filter", "Use one `yield`", """
        seen = set()
        while True:
            url = yield
            yield url not in seen
            seen.add(url)
    """),

    change("ask_for", "three times in all", "range(3)", "range(2)"),
    change("ask_for", "three times in all", "range(3)", "itertools.count()"),
    change("ask_for", "Catch only ConnectionError", "except ConnectionError", "except"),
    change("ask_for", "Put a `try` around", "except ConnectionError", "except KeyError"),
    change("ask_for", "As soon as the page has come", "return (yield url)", "yield url"),
    change("ask_for", "what the `yield` gave you", "return (yield url)", "yield url; return url"),

    change("round_robin", "ran to its end", "ready.append(", "ready.appendleft("),
    change("round_robin", "Take from the front", "popleft()", "pop()"),
    change("round_robin", "until the line is empty", "continue", "break"),
    change("round_robin", "must not go back", "continue", "pass"),
    change("round_robin", "must not go back", "next(task)", "next(task, None)"),
    change("round_robin", "must not go back", "except StopIteration", "except", "continue", "pass"),
    change("round_robin", "Catch only StopIteration", "except StopIteration", "except Exception"),
    change("round_robin", "Catch it, and drop", "except StopIteration", "except KeyError"),
    change("round_robin", "ordinary function", "next(task)", "yield next(task)"),
    body("round_robin", "until the line is empty", "list(zip(*tasks))"),
    body("round_robin", "until the line is empty", "for t in tasks * 100:\n    next(t, None)"),

    change("count_words", "inside the loop", "        yield", "        if len(counts) % 2: yield"),
    change("count_words", "never gives way", "        yield", ""),
    change("count_words", "every page", "        yield", "        yield; return"),
    body("count_words", "Count one page, then", """
        for count in [len(page.split()) for page in pages]:
            counts.append(count)
            yield
    """),

    change("round_robin_with_spawn", "back of the line", "append(child)", "appendleft(child)"),
    change("round_robin_with_spawn", "its parent behind it", "append(child)", "extend([task, child]); continue"),
    change("round_robin_with_spawn", "bare `yield` gives None", "child is not None", "True"),
    change("round_robin_with_spawn", "both go into", "append(child)", "append(child); continue"),
    change("round_robin_with_spawn", "back of the line", "ready.append(child)", "list(child)"),
    change("round_robin_with_spawn", "never empties", "continue", "child = None"),
    body("round_robin_with_spawn", "what next() returned", "round_robin(tasks)"),

    change("start_downloads", "list of one URL", "[url]", "urls"),
    change("start_downloads", "list of one URL", "[url]", "url"),
    change("start_downloads", "list of one URL", "in urls", "in urls[:3]"),
    change("start_downloads", "Only add the tasks", "[url]))", "[url])); scheduler.run()"),
    change("start_downloads", "not a task", "scheduler.new_task", "yield spawn"),

    change("polite", "never yielded", "yield sleep", "sleep"),
    change("polite", "Rest for `delay`", "yield sleep(delay)", "yield"),
    change("polite", "Rest for `delay`", "sleep(delay)", "sleep(2)"),
    change("polite", "keep the thread", "yield sleep", "yield block"),
    change("polite", "keep the thread", "yield sleep", "time.sleep"),
    change("polite", "Do not watch the clock", "yield sleep(delay)", "while now() < 3: yield"),

    change("run_sleepers", "`clock + seconds`", "clock + seconds", "seconds"),
    change("run_sleepers", "with heappush", "heapq.heappush(alarms, ", "alarms.append("),
    change("run_sleepers", "must not get a new one", "next(task)", "next(task, 0)"),
    change("run_sleepers", "even for 0", "heapq.heappush", "seconds and heapq.heappush"),
    change("run_sleepers", "task's own number", "seconds, number", "seconds, 0"),
    change("run_sleepers", "Return it when", "return clock", "return 6"),

    change("shout_title", "use `yield from`", "yield from", "yield"),
    change("shout_title", "in capitals", ".upper()", ""),
    change("shout_title", "not its result", "yield from title_of(site, url)", "yield spawn(title_of(site, url))"),
    body("shout_title", "Call title_of once", 'yield sleep(1)\nreturn f"PAGE {url}"'),
    body("shout_title", "never pauses", 'return f"PAGE {url}"'),

    change("all_titles", "order of the URLs", "in tasks", "in tasks[::-1]"),
    change("all_titles", "order of the URLs", "return titles", "return sorted(titles)"),
    change("all_titles", "sure to wait", "(yield task.join())", "task.result"),
    change("all_titles", "sure to wait", "(yield task.join())", "task.result", "titles = []", "titles = []; yield sleep(3); yield; yield"),
    change("all_titles", "with join()", "titles.append((yield task.join()))", "while not task.finished: yield"),
    body("all_titles", "Use two loops", """
        titles = []
        for url in urls:
            titles.append((yield from title_of(site, url)))
        return titles
    """),

    change("follow_first_link", "never awaited", "linked = await", "linked ="),
    change("follow_first_link", "first link", "page.links[0]", '"/4"'),
    change("follow_first_link", "linked page's title", "linked.title", "page.title"),
    change("follow_first_link", "no `yield` in it", "await", "yield", "return", "yield"),

    change("loyal_worker", "needs its task_done", "        queue.task_done()", ""),
    change("loyal_worker", "only then call task_done", "        queue.task_done()", "", "queue.get()", "queue.get(); queue.task_done()"),
    change("loyal_worker", "Loop for ever", "while True", "while not queue.empty()"),
    change("loyal_worker", "Loop for ever", "while True", "while queue.unfinished"),
    change("loyal_worker", "Loop for ever", "get()", "get(timeout=3600)"),
    change("loyal_worker", "Loop for ever", "while True", "yield sleep(1.5 * queue.empty())\n    while not queue.empty()"),
    change("loyal_worker", "Wait in `yield queue.get()`", "url = ", "while queue.empty(): yield\n        url = "),
    change("loyal_worker", "same turn", "add_links(page, queue, seen)", "[queue.put_nowait(l) for l in page.links if l not in seen or len(site.requests) < 4]"),

    change("sturdy_worker", "use `finally`", "finally:", "else:"),
    change("sturdy_worker", "even after a failure", "print(error)", "return"),
    change("sturdy_worker", "exactly once", "print(error)", "queue.task_done()"),
    change("sturdy_worker", "try each URL once", "print(error)", "queue.put_nowait(url)"),
    change("sturdy_worker", "Catch ConnectionError", "except ConnectionError", "except KeyError"),
    change("sturdy_worker", "Catch only ConnectionError", "except ConnectionError", "except BaseException", "url = yield queue.get()\n        try:", "try:\n            url = yield queue.get()", "finally:", "else:", "print(error)", "if isinstance(error, Exception): queue.task_done()"),

    change("finish", "whichever way", "finally:", "else:", "return True", "pass"),
    change("finish", "whichever way", "in workers", "in workers[:1]"),
    change("finish", "join(timeout=seconds)", "timeout=seconds", ""),
    change("finish", "join(timeout=seconds)", "timeout=seconds", "timeout=5"),
    change("finish", "join(timeout=seconds)", "queue.join(timeout=seconds)", "sleep(seconds)", "True", "not queue.unfinished"),
    change("finish", "False if it raised", "return False", "return queue.empty()"),

    body("unlucky_schedule", "while the other is paused", 'return ["fox", "fox", "fox", "fox"]'),
    body("unlucky_schedule", "owl has finished", 'return ["owl", "owl", "owl"]'),
    body("unlucky_schedule", "list of names", 'return "fox, fox, fox, owl"'),
    body("unlucky_schedule", "list of names", 'return itertools.cycle(["fox"])'),

    body("visit", "between the check and the claim", RACE.format("yield sleep(random.random())")),
    body("visit", "No delay can", RACE.format('yield sleep(60 * (urls[0] == "/3"))')),
    body("visit", "No delay can", RACE.format('if url == "/3": yield site.fetch(url); seen.add(url); yield sleep(9)')),
    body("visit", "Take out the pauses", RACE.format('for _ in range(9 + 30 * (url == "/3")): yield sleep(1)')),
    change("visit", "between the check", "seen.add(url)", "yield; seen.add(url)"),
    change("visit", "not yet in `seen`", "url not in seen", 'url not in seen and url != "/1"'),
    change("visit", "must end up in the set", "url not in seen", "url not in site.requests", "seen.add(url)", "pass"),
    change("visit", "never pauses", "yield site.fetch(url)", "site.requests.append(url)"),

    change("count_links", "already there", "+=", "="),
    change("count_links", "page's links", "len(page.links)", "4"),
    change("count_links", "Fetch first", "page =", 'old = totals["links"]; page =', "+= ", "= old + "),
    body("count_links", "Fetch first", """
        yield sleep(10 * random.random())
        totals["links"] += len((yield site.fetch(url)).links)
    """),
    body("count_links", "should still overlap", """
        yield sleep(10 * int(url[1:]))
        page = yield site.fetch(url)
        totals["links"] += len(page.links)
    """),

    change("fetch_as_member", "not inside it", "    yield site.fetch(url)", "        yield site.fetch(url)"),
    change("fetch_as_member", "check and the login together", 'not session["logged_in"]', "True"),
    change("fetch_as_member", "check and the login together", "lock.acquire", "Lock().acquire"),
    change("fetch_as_member", "Record the login", 'not session["logged_in"]', "not site.requests", "= True", "= False"),
    change("fetch_as_member", "exactly once", "with (yield lock.acquire())", "if (yield lock.acquire())"),
    body("fetch_as_member", "before the login had finished", EARLY_FLAG.format("pass")),
    body("fetch_as_member", "Only the lock", EARLY_FLAG.format("yield sleep(1)")),
    body("fetch_as_member", "Something is late", EARLY_FLAG.format("yield sleep(60)")),
    body("fetch_as_member", "check and the login together", """
        if not session["logged_in"]:
            with (yield lock.acquire()):
                yield site.fetch("/login")
                session["logged_in"] = True
        yield site.fetch(url)
    """),

    body("move_url", "No delay will do", DEADLOCK.format("yield sleep(random.random())")),
    body("move_url", "Something is late", DEADLOCK.format('yield sleep(60 * (source == "todo"))')),
    change("move_url", ": with (yield locks[first]", "sorted([source, target])", "target, source"),
    change("move_url", "never yielded", "(yield locks[first].acquire())", "locks[first].acquire()"),
    change("move_url", "Keep both locks", "lists[source].pop(0)", "url", "    with", "    url = lists[source].pop(0)\n    with"),
    change("move_url", "Cycle", "target])", "target], key=len)"),
    change("move_url", "any names", "sorted([source, target])", '"todo", "done"'),
    change("move_url", "Keep both locks", ", (yield locks[second].acquire())", ""),
    change("move_url", "Keep both locks", "        lists[target]", "        pass\n    lists[target]"),
    change("move_url", "from source to target", "first, second", "source, target = first, second"),
    change("move_url", "only the two lists", "with ", 'with (yield locks["spare"].acquire()), '),
    body("move_url", "Keep both locks", """
        with (yield locks[source].acquire()):
            url = lists[source].pop(0)
        with (yield locks[target].acquire()):
            lists[target] = [*lists[target], url]
    """),

    change("limited_fetch", "Hold one key", "with (yield semaphore.acquire())", "if True"),
    change("limited_fetch", "Hold one key", "        return", "        pass\n    return"),
    change("limited_fetch", "Return the page", "return (", "("),
    body("limited_fetch", "exactly once", RELEASE_IN_EXCEPT.format("Exception", "")),
    body("limited_fetch", "exactly once", RELEASE_IN_EXCEPT.format("ConnectionError", "semaphore.release()")),
    body("limited_fetch", "let any error reach", RELEASE_IN_EXCEPT.replace("raise", "return").format("Exception", "semaphore.release()")),
    change("limited_fetch", "exactly once", "return (yield site.fetch(url))", "page = yield site.fetch(url)\n    semaphore.release()\n    return page"),

    change("fetch_with_retries", "for 2 after two", "(1, 2)", "(1, 1)"),
    change("fetch_with_retries", "the third failure", "(1, 2)", "(1, 2, 4)"),
    change("fetch_with_retries", "Catch only ConnectionError", "except ConnectionError", "except"),
    change("fetch_with_retries", "keep the thread", "yield sleep", "time.sleep"),
    change("fetch_with_retries", "let its error out", "(1, 2)", "(1, 2, 0)", "\n    return (yield site.fetch(url))", ""),
    change("fetch_with_retries", "no sleep after it", "(1, 2)", "(1, 2, 4)", "\n    return (yield site.fetch(url))", "\n    raise ConnectionError"),

    change("title_or_none", "`try` around the `with`", "except TimeoutError", "except KeyError"),
    change("title_or_none", "Catch only TimeoutError", "except TimeoutError", "except Exception"),
    change("title_or_none", "`raise` it again", "except TimeoutError", "except (TimeoutError, Cancelled)"),
    change("title_or_none", "inside `with timeout", "timeout(seconds)", "timeout(5)"),
    change("title_or_none", "page's title", "page.title", "page"),
    body("title_or_none", "ends the wait itself", """
        page = yield site.fetch(url)
        return page.title if now() < seconds else None
    """),

    change("take_one", "`raise` it again", "        raise\n", ""),
    change("take_one", "use `finally`", "finally:", "else:"),
    change("take_one", "Catch Cancelled there", "except Cancelled", "except Exception"),
    change("take_one", "only if the fetch was cancelled", "done.append(url)", "done.append(url); queue.put_nowait(url)"),
    change("take_one", "only when its page has come", "queue.put_nowait(url)", "done.append(url)"),
    change("take_one", "only when its page has come", "yield site.fetch(url)", "yield"),
    change("take_one", "Begin the `try` after", "url = yield queue.get()\n    try:", "try:\n        url = yield queue.get()"),
    change("take_one", "Call it last", "queue.task_done()", "pass", "queue.get()", "queue.get(); queue.task_done()"),
    body("take_one", "fetches one URL", "yield"),

    change("receive_all", "Add every piece", "data +=", "data ="),
    change("receive_all", "Keep asking", "data += piece", "data += piece\n        if len(piece) < 65536: break"),
    change("receive_all", "Keep asking", "while piece", 'while b"</html>" not in data and (piece', "(sock)):", "(sock))):"),
    change("receive_all", "cannot give way", "(yield recv(sock))", "(yield) or sock.recv(9)"),
    change("receive_all", "start from b", 'b""', '""'),
    body("receive_all", "Stop when recv gives", "while True:\n    yield recv(sock)"),

    change("fetch_statuses", "shared client's limit", "force_instance=True, ", ""),
    change("fetch_statuses", "at least the number", "len(urls)", "20"),
    change("fetch_statuses", "Start every fetch", "await gen.multi([client", "([await client"),
    change("fetch_statuses", "raise_error=False", ", raise_error=False", ""),
    change("fetch_statuses", "URLs' order", "return [", "return sorted([", "in responses]", "in responses])"),

    change("crawl_shop", "names the line", TO_THREAD, "rules.read()"),
    change("crawl_shop", "no () after its name", TO_THREAD, "await asyncio.to_thread(rules.read())"),
    change("crawl_shop", "until robots.txt has been read", TO_THREAD, "asyncio.to_thread(rules.read)"),
    change("crawl_shop", "must still read robots.txt", "not rules.can_fetch(\"*\", url)", '"private" in url', TO_THREAD, ""),
    change("crawl_shop", "fetched together", "group.create_task(visit(link))", "await visit(link)"),

    change("finished_within", "twenty days", TIMEDELTA, "timedelta(seconds)"),
    change("finished_within", "timedelta(seconds=seconds)", TIMEDELTA, "timedelta(seconds=20)"),
    change("finished_within", "Wait in join()", TIMEDELTA, "None"),
    change("finished_within", "False if it raised", "return False", "return True"),
    body("finished_within", "Wait in join()", "await asyncio.sleep(seconds)\nreturn queue.empty()"),

    change("paced_fetch", "Book your turn", 'max(now(), pace["next"])', "now()"),
    change("paced_fetch", "in the past", 'max(now(), pace["next"])', 'pace["next"]'),
    change("paced_fetch", "no longer than you must", "turn - now()", "turn - now() + delay"),
    change("paced_fetch", "Book your turn", "turn + delay", "turn + 2"),
    change("paced_fetch", "keep the thread", "yield sleep", "block"),
    body("paced_fetch", "the times of the requests", """
        yield sleep(max(0, pace["next"] - now()) + random.random())
        pace["next"] = now() + delay
        yield site.fetch(url)
    """),

    change("retry_delay", "Only 429, 500", f"status not in {STATUSES}", "status < 429"),
    change("retry_delay", "Only 429, 500", STATUSES, "(429, *range(500, 505))"),
    change("retry_delay", "worth another try, in", STATUSES, "(429, 500, 503)"),
    change("retry_delay", "no more", "attempt >= 3", "attempt == 3"),
    change("retry_delay", "longer of the two", "max(2**attempt, retry_after or 0)", "retry_after or 2**attempt"),
    change("retry_delay", "is None when", "retry_after or 0", "retry_after"),

    change("members_prices", "A stranger sees no prices", 'login=site + "login", form=form, ', ""),
    change("members_prices", "list of numbers", NUMBERS, "price"),
    change("members_prices", "a € in front", NUMBERS, "float(price)"),
    change("members_prices", "Sort the prices", f"sorted({NUMBERS} for price in prices", f"list({NUMBERS} for price in sorted(prices)"),
    body("members_prices", "its own prices", "return [12.37, 19.74, 27.11]"),

    change("reclaim", "over a copy", "list(leases.items())", "leases.items()"),
    change("reclaim", "Delete the overdue", "del leases[url]", "pass"),
    change("reclaim", "Leave a lease alone", "<=", ">"),
    change("reclaim", "every overdue lease", "<= now", "<= 10"),
    change("reclaim", "list that you were given", "todo.append(url)", "todo = [*todo, url]"),

    change("accept", "this URL's current one", "tickets.get(url) == ticket", "url in tickets"),
    change("accept", "this URL's current one", "tickets.get(url) == ticket", "ticket in tickets.values()", "del tickets[url]", "tickets.pop(url, 0)"),
    change("accept", "only once", "del tickets[url]", "pass"),
    change("accept", "tickets.get(url)", "tickets.get(url)", "tickets[url]"),
    change("accept", "leave the ticket", "tickets.get(url)", "tickets.pop(url, 0)", "del tickets[url]", "pass"),
    change("accept", "ticket of its own", "del tickets[url]", "tickets.clear()"),

    change("fetch_and_renew", "never stops", "task.cancel()", "pass"),
    change("fetch_and_renew", "as soon as the fetch ends", "task.cancel()", "pass", "while True", "for _ in range(4)"),
    change("fetch_and_renew", "in a `finally`", "return (yield site.fetch(url))\n    finally:", "page = yield site.fetch(url)\n    except KeyError: pass\n    else:", "task.cancel()", "task.cancel(); return page"),
    change("fetch_and_renew", "times of the renewals", "while True", "for _ in range(3)"),
    change("fetch_and_renew", "Return the page", "return (", "("),

    change("pick_latencies", "order of a set", "sorted(set(urls))", "set(urls)"),
    change("pick_latencies", "dice of your own", "dice.uniform", "random.uniform"),
    change("pick_latencies", "give them the seed", "Random(seed)", "Random()"),
    change("pick_latencies", "give them the seed", "Random(seed)", "Random(7)"),
    change("pick_latencies", "Make the dice once", "dice.uniform", "random.Random(seed).uniform"),
    change("pick_latencies", "between 0 and 2", "(0, 2)", "(0, 20)"),

    change("shrink", "Go on until none can", "return shrink(fewer, fails)", "return fewer"),
    change("shrink", "only if `fails` is still true", "if fails(fewer)", "if fewer"),
    change("shrink", "in their order", "return items", "return sorted(items)"),
    change("shrink", "Make a new list", "return shrink(fewer, fails)", "del items[place]; return shrink(items, fails)"),
    change("shrink", "Return the smallest list", "return shrink(", "return print("),
    body("shrink", "Go on until none can", """
        for place in reversed(range(len(items))):
            if fails(fewer := items[:place] + items[place + 1 :]):
                items = fewer
        return items
    """),

    change("latest_search", "look at the note", 'screen["wanted"] == text', "True"),
    change("latest_search", "look at the note", 'screen["wanted"] == text', 'text == "/3"'),
    change("latest_search", "look at the note", 'screen["wanted"] = text', 'screen.setdefault("wanted", text)'),
    change("latest_search", "page's title", "page.title", "text"),
    change("latest_search", "Send each search at once", "page =", "yield sleep(1); page ="),

    change("earliest_request", "must not cut that short", "max(not_before, now + seconds)", "now + seconds"),
    change("earliest_request", "do not add up", "now + seconds)", "now) + seconds"),
    change("earliest_request", "counts from `now`", "now + seconds", "seconds"),
    change("earliest_request", "counts from `now`", "max(", "min("),
]
# fmt: on
