"""Solutions to lesson 12, Testing without waiting."""

import random


def pick_latencies(seed, urls):
    dice = random.Random(seed)
    return {url: dice.uniform(0, 2) for url in sorted(set(urls))}


def shrink(items, fails):
    for place in range(len(items)):
        fewer = items[:place] + items[place + 1 :]
        if fails(fewer):
            return shrink(fewer, fails)
    return items


def latest_search(site, screen, text):
    screen["wanted"] = text
    page = yield site.fetch(text)
    if screen["wanted"] == text:
        screen["shows"] = page.title


def earliest_request(not_before, now, seconds):
    return max(not_before, now + seconds)
