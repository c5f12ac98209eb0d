"""What a page has asked for in vain, and which of that may have been a wall. It does no I/O."""

import re
from typing import NamedTuple

from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.verify import signatures

#: A page may well ask for what does not exist, or whether we are logged in.
ORDINARY = (400, 401, 404, 410)
_NUMBERS = re.compile(r"\d+")


class Miss(NamedTuple):
    """A script or some data that did not come."""

    url: str
    cause: str
    is_own: bool
    status: int | None = None


class Misses(list[Miss]):
    def __init__(self) -> None:
        #: See `Rendering.suspects`.
        self.suspects: dict[str, bool] = {}

    def note(self, task: Task, response: Response, is_script: bool, is_own: bool) -> None:
        """Take the answer for a script, or for data."""
        status, cause = response.status or 0, ""
        signature = signatures.signature_of(task, response)
        is_document = status == 200 and signatures.is_a_document(response)
        if response.fault or status >= 400:
            cause = response.error or f"HTTP {status}"
        elif is_document and (is_script or signatures.is_challenge(response, signature)):
            cause = f"{signature.in_words()} in its place"
        if cause:
            self.append(Miss(task.url, cause, is_own, response.status))
        if not is_own or status in ORDINARY:
            return
        is_alarming = signatures.sounds_like_a_wall(signature) or (is_document and is_script)
        if is_alarming or retry.is_worth_another_try(response):
            shape = _NUMBERS.sub("0", task.url.partition("?")[0])[:200]
            self.suspects[f"{signature.digest()} {shape}"] = True
        elif is_document or (300 <= status < 400 and signatures.is_bare(task, response)):
            self.suspects[signature.digest()] = False
