"""Solutions to lesson 2, A scheduler in twenty lines."""

from collections import deque


def round_robin(tasks):
    ready = deque(tasks)
    while ready:
        task = ready.popleft()
        try:
            next(task)
        except StopIteration:
            continue
        ready.append(task)


def count_words(pages, counts):
    for page in pages:
        counts.append(len(page.split()))
        yield


def round_robin_with_spawn(tasks):
    ready = deque(tasks)
    while ready:
        task = ready.popleft()
        try:
            child = next(task)
        except StopIteration:
            continue
        if child is not None:
            ready.append(child)
        ready.append(task)
