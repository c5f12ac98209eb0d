"""Takes the user's steps in a page, one after the other."""

import asyncio
import re
import time

from tornado_crawl.auth.signin import may_receive_password
from tornado_crawl.extract.selectors import compile_selector, for_browser
from tornado_crawl.job.page_steps import PageStep, PageSteps
from tornado_crawl.job.templates import Cells, filled
from tornado_crawl.model.messages import FAILED_STEP, Task
from tornado_crawl.render.hands import Control, Hands
from tornado_crawl.render.tab import Unreadable
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.render.visit import Visit

#: A page that has settled, and then asks for nothing for this many seconds, will bring no more.
_LONGEST_LULL = 3.0
_LOOK_AGAIN = 0.1


class StepFailed(Exception):
    """The message is for the page's record."""


class Stepper:
    def __init__(self, steps: PageSteps, task: Task, visit: Visit, traffic: Traffic) -> None:
        self._steps = steps
        self._task = task
        self._visit, self._traffic = visit, traffic
        self._hands = Hands(traffic.tab)
        #: Why the step that is under way is not done yet.
        self._problem: str | None = None

    async def take_all(self) -> None:
        """Each step has the time of a page."""
        steps, traffic = self._steps.steps, self._traffic
        for number, step in enumerate(steps, 1):
            self._problem = None
            try:
                async with traffic.deadline.running():
                    with traffic.driven(counts_as_order="any post"):
                        await self._take(step, is_last=number == len(steps))
                        await self._visit.rest()
                problem = self._problem or traffic.obstacle
            except TimeoutError:
                problem = self._problem or "the page was not done with it within --timeout"
            except (Unreadable, ValueError) as error:  # as for a selector that a column has broken
                problem = str(error)
            if problem:
                raise StepFailed(f"{FAILED_STEP} {number} ({step}): {problem}")

    async def _take(self, step: PageStep, is_last: bool) -> None:
        row = self._task.inputs[0] if self._task.inputs else {}
        if step.verb == "press":
            await self._hands.press(step.target)
        elif step.verb == "js":
            self._problem = await self._hands.run_script(self._steps.scripts[step.target])
        elif step.verb == "wait":
            self._problem = "nothing has matched within --timeout"
            await self._visit.wait(compile_selector(_selector_for(step.target, row)))
            self._problem = None
        else:
            name = step.variable
            text = filled(step.text, row) if name is None else self._steps.secrets[name]
            await self._work(step, for_browser(_selector_for(step.target, row)), text, is_last)

    async def _work(self, step: PageStep, selector: str, text: str, is_last: bool) -> None:
        """Try until the element is there and takes the step, or the page has come to rest."""
        traffic = self._traffic
        started, since = traffic.started, time.monotonic()
        while time.monotonic() - since < _LONGEST_LULL:
            found = await self._hands.find(selector)
            self._problem = await self._try(step, found, text, is_last)
            if not self._problem:
                return
            traffic.is_expecting = True
            traffic.needs_streams.set()
            await asyncio.sleep(_LOOK_AGAIN)
            await self._visit.rest()
            if traffic.started != started:
                started, since = traffic.started, time.monotonic()

    async def _try(
        self, step: PageStep, found: list[Control], text: str, is_last: bool
    ) -> str | None:
        # A list that a script has dressed up is hidden, and still the one that counts.
        hidden = (each for each in found if each.state == "hidden" and step.verb == "select")
        control = next((each for each in found if not each.state), None) or next(hidden, None)
        if control is None:
            return f"it is {found[0].state}" if found else "nothing matches"
        if step.variable is not None and not self._may_have_secrets(control):
            return f"the secret would go to another site, {control.origin}"
        self._traffic.is_expecting = False
        self._problem = None
        if step.verb == "fill":
            return await self._hands.fill(control, text, is_last)
        if step.verb == "select":
            return await self._hands.select(control, text)
        await self._hands.click(control, is_brief=False)
        return None

    def _may_have_secrets(self, control: Control) -> bool:
        """A start URL may have redirected to a host that the user did not name."""
        is_named = self._task.named and control.origin.startswith("http")
        return is_named and may_receive_password(f"{control.origin}/", self._task.url)


def _selector_for(selector: str, row: Cells) -> str:
    """In CSS, a column's value stays a name or a string, whatever characters it has."""
    if selector.lstrip().startswith("xpath:") or ":contains(" in selector:
        return filled(selector, row)
    escaped = {
        name: re.sub(r"^\d|[^\w-]", lambda sign: f"\\{ord(sign[0]):06x}", value)
        for name, value in row.items()
    }
    return filled(selector, escaped)
