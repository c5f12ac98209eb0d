"""A form that one of the user's steps posts is an order, and is sent at most once.

A page is built again after a crash, for a probe, and when its record is disproved. The steps are
then taken again too, but fail where they would post what they may have posted before.
"""

from tornado_crawl.model import limits
from tornado_crawl.model.doubts import CUT_SHORT
from tornado_crawl.model.messages import Task

#: In a task's `redone`: the page is built only to be looked at.
LOOK = "look"


class Orders:
    """Those of one run. Any task that is done again may have posted in an earlier one, unless
    that is because its page was cut short: `keys_to_ask_again` leaves out those that have.
    """

    def __init__(self) -> None:
        self._has_posted: dict[str, bool] = {}

    def may_post(self, task: Task) -> bool:
        may_have_posted = any(cause != CUT_SHORT for cause in task.redone)
        return LOOK not in task.redone and not self._has_posted.get(task.key, may_have_posted)

    def has_posted(self, task: Task) -> bool:
        return bool(self._has_posted) and self._has_posted.get(task.key, False)

    def note(self, task: Task, has_posted: bool) -> None:
        """Call this after each visit. One that was stopped from posting counts as having."""
        if LOOK in task.redone or not (has_posted or self.may_post(task)):
            return
        self._has_posted.pop(task.key, None)
        self._has_posted[task.key] = has_posted
        if len(self._has_posted) > limits.DRIVEN_PAGES:
            del self._has_posted[next(iter(self._has_posted))]
