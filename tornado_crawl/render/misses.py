"""What a page has asked for in vain, and which of that may have been a wall. It does no I/O."""

import re
from typing import NamedTuple

from tornado_crawl.model.messages import Response, Task
from tornado_crawl.net import retry
from tornado_crawl.urls import redirects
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
    #: Its own site has refused it or failed, as it would behind a wall or in an outage.
    may_pass: bool = False


class Misses(list[Miss]):
    def __init__(self) -> None:
        #: See `Rendering.suspects`.
        self.suspects: dict[str, bool] = {}
        #: Where loads were sent that has nothing to do with what they asked for.
        self._detours: set[str] = set()

    def note(self, task: Task, response: Response, is_script: bool, is_own: bool) -> None:
        """Take the answer for a script, or for data."""
        status, cause = response.status or 0, ""
        signature = signatures.signature_of(task, response)
        is_document = status == 200 and signatures.is_a_document(response)
        if response.fault or status >= 400:
            cause = response.error or f"HTTP {status}"
        elif is_document and (is_script or signatures.is_challenge(response, signature)):
            cause = f"{signature.in_words()} in its place"
        is_alarming = signatures.sounds_like_a_wall(signature) or (is_document and is_script)
        is_trouble = is_alarming or retry.is_worth_another_try(response)
        may_pass = is_own and is_trouble and status not in ORDINARY
        if cause:
            self.append(Miss(task.url, cause, is_own, response.status, may_pass))
        if may_pass:
            shape = _NUMBERS.sub("0", task.url.partition("?")[0])[:200]
            self.suspects[f"{signature.digest()} {shape}"] = True
        elif is_own and (is_document or self._is_a_dead_end(task, response)):
            self.suspects[signature.digest()] = False

    def _is_a_dead_end(self, task: Task, response: Response) -> bool:
        """A wall that redirects may lead to nothing, or round in a circle."""
        target = redirects.target_of(task, response)
        if target is None:
            return task.url in self._detours and (response.status or 0) >= 400
        is_a_circle = target.url in self._detours and task.url in self._detours
        if signatures.is_bare(task, response):
            self._detours.add(target.url)
        return is_a_circle
