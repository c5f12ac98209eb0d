"""A form's token is new on each visit, and yet the request that carries it asks the same."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl

import msgspec

from tornado_crawl.model.messages import Notes, Task

_TOKEN = re.compile("[cx]srf|token|nonce|viewstate|eventvalidation|sesskey|sectok", re.I)


def are_sent_from(notes: Notes) -> bool:
    return any(map(may_carry_a_token, notes.tasks))


def may_carry_a_token(task: Task) -> bool:
    return task.by_handler and bool(task.method != "GET" or task.headers)


def question_in(task: Task) -> int:
    """Return a number that is equal for requests that differ in their tokens alone."""
    try:
        pairs = list(msgspec.json.decode(task.body, type=dict).items())
    except msgspec.MsgspecError:
        pairs = parse_qsl(task.body.decode("latin-1"), keep_blank_values=True)
    asked = [pair for pair in pairs if not _TOKEN.search(pair[0])]
    return hash((task.method, task.url, repr(asked) if pairs else task.body))


def keys_by_question(tasks: Iterable[Task]) -> dict[int, str]:
    """Where several ask alike, the token is a part of the question, so no key is given."""
    keys: dict[int, str] = {}
    for task in tasks:
        question = question_in(task)
        keys[question] = "" if question in keys else task.key
    return keys
