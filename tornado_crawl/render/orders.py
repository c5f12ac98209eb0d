"""A form that one of the user's steps posts is an order, and is sent at most once.

A page is built again after a crash, for a probe, and when its record is disproved. The steps are
then taken again too, but fail where they would post what they may have posted before.
"""

import secrets
from dataclasses import dataclass

from tornado_crawl.frontier.protocol import Frontier
from tornado_crawl.model import limits
from tornado_crawl.model.doubts import CUT_SHORT
from tornado_crawl.model.messages import Task
from tornado_crawl.model.trial import RECEIPT, Trial

#: In a task's `redone`: the page is built only to be looked at.
LOOK = "look"


@dataclass
class Order:
    """What one building of a page may post, however many tabs that takes."""

    #: The key of the page's task.
    key: str = ""
    is_allowed: bool = True
    #: It has been sent, or has been stopped because it may have been sent before.
    is_given: bool = False


class Receipts:
    """The state is told of an order before it leaves, as this process may not live to record it."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._ours = Trial("page", sign=secrets.token_hex(8))

    async def claim(self, order: Order) -> bool:
        """Return False if another process has given it. What this one has given, `Orders` knows."""
        found = await self._frontier.swap_trial(RECEIPT + order.key, Trial(), self._ours)
        return found in (Trial(), self._ours)


class Orders:
    """Those of one run. Any task that is done again may have posted in an earlier one, unless
    that is because its page was cut short: `keys_to_ask_again` leaves out those that have.
    """

    def __init__(self) -> None:
        self._has_posted: dict[str, bool] = {}

    def open(self, task: Task) -> Order:
        if not task.redone:
            return Order(task.key)
        has_posted = self._has_posted.get(task.key)
        if has_posted is None:
            return Order(task.key, is_allowed=set(task.redone) == {CUT_SHORT})
        return Order(task.key, not has_posted and LOOK not in task.redone, is_given=has_posted)

    def close(self, task: Task, order: Order) -> None:
        if LOOK not in task.redone and (order.is_allowed or order.is_given):
            self._has_posted[task.key] = order.is_given
            if len(self._has_posted) > limits.DRIVEN_PAGES:
                del self._has_posted[next(iter(self._has_posted))]
