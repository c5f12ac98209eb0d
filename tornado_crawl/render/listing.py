"""`--click`, `--scroll` and `--next`: has a page show all its rows, and keeps each of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from tornado_crawl.job.options import Job
from tornado_crawl.model import limits
from tornado_crawl.render.devtools import decode
from tornado_crawl.render.hands import Control, Hands
from tornado_crawl.render.misses import ORDINARY
from tornado_crawl.render.rows import Glance, Move, Rows
from tornado_crawl.render.selectors import Selectors
from tornado_crawl.render.traffic import Traffic
from tornado_crawl.render.visit import View, Visit

#: So many pages in a row may have the same rows, if the text around them shows that they turn.
_MOST_REPEATS = 3


class _Halt(Exception):
    """The page may have more, but is read as it stands."""


class Question(Struct):
    """What each frame is asked as soon as it rests after a move."""

    #: The selectors of the rows and of the control that leads on, if there are any.
    rows: Mapping[str, object] | None
    next: str
    #: The names of the lists that have had rows, and the numbers of the latest glances.
    lists: list[str]
    taken: list[int]
    has_scrolled: bool


class _Answer(Struct):
    #: None if a scroll has brought nothing to see.
    glance: Glance | None
    #: The first match of `--next` that can be used.
    next: Control | None = None


@dataclass(eq=False)
class _Button:
    """One match of `--click`, or those that have taken its place."""

    clicks: int = 0
    is_spent: bool = False


class _Buttons:
    def __init__(self) -> None:
        self._by_number: dict[int, _Button] = {}
        self._by_place: dict[str, tuple[int, _Button]] = {}

    def among(self, found: list[Control]) -> dict[_Button, Control]:
        present = {control.number for control in found}
        for control in found:
            number, earlier = self._by_place.get(control.place, (control.number, None))
            heir = earlier if earlier and number not in present else _Button()
            button = self._by_number.setdefault(control.number, heir)
            self._by_place[control.place] = control.number, button
        return {self._by_number[each.number]: each for each in found if not each.state}


class Listing:
    def __init__(
        self, job: Job, selectors: Selectors, rounds: int, visit: Visit, traffic: Traffic
    ) -> None:
        self._job, self._selectors, self._rounds = job, selectors, rounds
        self._visit, self._traffic, self._tab = visit, traffic, traffic.tab
        self._hands = Hands(traffic.tab)
        self._rows = Rows(job.scroll)
        #: The latest one at each frame.
        self._glances: dict[str, Glance] = {}
        self._next: Control | None = None
        #: That of the page at the last glance, and at its largest.
        self._size = self._largest = 0
        #: The selectors of `--click` that have matched nothing that could be clicked.
        self.unmatched = list(job.click)
        #: Why some rows are known to be missing.
        self.shortfall: str | None = None
        self.has_changed = False

    async def read(self, turns_pages: bool) -> View:
        """Return the page with all the rows that it has shown."""
        visit, first = self._visit, None
        try:
            await self._arrive("click")
            if turns_pages:  # the last page may be empty, or an error's
                first = await visit.as_it_stands({n: i for i, n in enumerate(self._rows.names)})
            self.has_changed = False
            self._stop_drawing()
            await self._load_more()
            if turns_pages:
                await self._turn_pages()
        except TimeoutError:
            visit.ending = "deadline"
        except _Halt:
            pass
        view = await visit.as_it_stands(self._rows.incomplete_lists)
        are_all_wanted = self._selectors.rows is not None
        for candidate in filter(None, (view, first)):
            if (html := self._rows.written_into(candidate.html, are_all_wanted)) is not None:
                own = candidate.own_html and self._rows.written_into(candidate.own_html, False)
                return msgspec.structs.replace(candidate, html=html, own_html=own)
        self.shortfall = self.shortfall or "its list has gone as it loaded more"
        return view

    def _stop_drawing(self) -> None:
        """That saves a third of the time, but would take the focus from a box that was filled."""
        self._tab.draw(bool(self._job.do))

    async def _arrive(self, move: Move) -> bool:
        """Take the first glance at a page of the listing."""
        if self._job.scroll:
            async with self._traffic.deadline.running():
                await self._visit.rest()
                await self._tab.run_in_frames("rewind")
        return await self._glance(move)

    async def _glance(self, move: Move) -> bool:
        """Let the page settle, and keep its rows. Return whether it has more than it had."""
        if not await self._ask(has_scrolled=move == "scroll"):
            return False
        has_new_rows = self._rows.add(self._glances, move)
        if self._rows.size > self._job.parsed_size // 2:
            self._visit.ending, self.shortfall = "limit", "its rows are too many for --max-size"
            raise _Halt
        self._size = sum(each.size for each in self._glances.values())
        has_more = has_new_rows or (self._size > self._largest and move != "turn")
        self._largest = self._size if move == "turn" else max(self._largest, self._size)
        self.has_changed |= has_more
        return has_more

    async def _ask(self, has_scrolled: bool) -> bool:
        """Return whether any frame has given a new glance."""
        selectors, earlier = self._selectors, self._glances
        taken = [glance.number for glance in earlier.values()]
        question = Question(
            selectors.rows, selectors.next_control, self._rows.names, taken, has_scrolled
        )
        async with self._traffic.deadline.running():
            texts = await self._visit.rest(question)
        if obstacle := self._traffic.obstacle:
            self.shortfall = obstacle
            raise _Halt
        self._glances, self._next = {}, None
        for name in filter(texts.__contains__, self._tab.frames):
            answer = decode(texts[name].encode(), _Answer)
            if glance := answer.glance or earlier.get(name):
                self._glances[name] = glance
            if answer.next and not self._next:
                self._next = msgspec.structs.replace(answer.next, frame=name)
        return any(glance.number not in taken for glance in self._glances.values())

    def _checksums(self) -> list[int]:
        return [glance.checksum for glance in self._glances.values()]

    async def _load_more(self) -> None:
        """Click and scroll, in rounds, for as long as that brings more."""
        buttons = _Buttons()
        for _ in range(self._rounds):
            setbacks = self._setbacks()
            has_acted = await self._click_round(buttons, if_covered=False)
            has_acted |= self._job.scroll and await self._scroll_round()
            # What is covered comes last, since another match may take its cover away.
            if not (has_acted or await self._click_round(buttons, if_covered=True)):
                return self._note_setbacks(setbacks)
        self._visit.ending = "limit"
        self.shortfall = f"it still had more after {self._rounds} rounds of loading"
        raise _Halt

    async def _click_round(self, buttons: _Buttons, if_covered: bool) -> bool:
        """Click each match once, unless that has been in vain before. Return whether any was."""
        has_clicked = False
        for given, selector in zip(self._job.click, self._selectors.clicks, strict=True):
            usable = buttons.among(await self._hands.find(selector))
            if usable and given in self.unmatched:
                self.unmatched.remove(given)
            for button in list(usable):
                size, control = self._size, usable.get(button)
                if control is None or control.is_open or button.is_spent:
                    continue
                if not await self._click_for_more(control, button, if_covered):
                    continue
                has_clicked, usable = True, buttons.among(await self._hands.find(selector))
                if button.is_spent and button.clicks > 1 and self._size < size and button in usable:
                    # Its second click has closed what its first one opened.
                    await self._click_for_more(usable[button], _Button(), if_covered=True)
                    usable = buttons.among(await self._hands.find(selector))
        return has_clicked

    async def _click_for_more(self, control: Control, button: _Button, if_covered: bool) -> bool:
        size, setbacks = self._size, self._setbacks()
        with self._traffic.driven(counts_as_order="a form"):
            async with self._traffic.deadline.running():
                if not await self._hands.click(control, False, if_covered):
                    return False
            button.clicks += 1
            has_more = await self._glance("click") or self._size > size
            button.is_spent = not (has_more or await self._glance_at_leisure("click"))
        if button.is_spent:
            self._note_setbacks(setbacks)
        return True

    async def _scroll_round(self) -> bool:
        """Return whether it has brought more."""
        tab, has_brought_more = self._tab, False
        for name in list(tab.frames):
            has_gained = False
            while True:
                self._traffic.renew()
                async with self._traffic.deadline.running():
                    is_virtual = bool(self._rows.incomplete_lists)
                    moves = await tab.run_in_frames(
                        "scrollOn", has_gained, is_virtual, self._traffic.wants_images, only=name
                    )
                if not moves.get(name):
                    break
                has_gained = await self._glance("scroll")
                has_brought_more |= has_gained
                if moves[name] == "resized":
                    self._stop_drawing()
        return has_brought_more or await self._glance_at_leisure("scroll")

    async def _glance_at_leisure(self, move: Move) -> bool:
        await self._tab.run_in_frames("giveTime")
        return await self._glance(move)

    async def _turn_pages(self) -> None:
        repeats = 0
        for _ in range(limits.PAGE_TURNS):
            if not (control := self._next):
                return
            setbacks, checksums = self._setbacks(), self._checksums()
            with self._traffic.driven(counts_as_order="a form"):
                async with self._traffic.deadline.running():
                    await self._hands.click(control, is_brief=True)
                is_new = await self._arrive("turn") or await self._glance_at_leisure("turn")
            if is_new:
                repeats = 0
                await self._load_more()
                continue
            self._note_setbacks(setbacks)
            if self.shortfall or checksums == self._checksums() or repeats == _MOST_REPEATS:
                return
            if not self._rows.count:
                self.shortfall = "its pages have no rows to keep, unless --each names them"
                return
            self._rows.note_repeat()
            repeats += 1
        self._visit.ending = "limit"
        self.shortfall = f"it still had more after {limits.PAGE_TURNS:,} pages"

    def _setbacks(self) -> list[str]:
        """Name the page's requests that have failed, or that it was not kept waiting for."""
        misses = (m for m in self._traffic.misses if m.is_own and m.status not in ORDINARY)
        named = [f"{miss.url[:200]} ({miss.cause})" for miss in misses]
        return named + [f"{url[:200]} (no answer)" for url in self._visit.overdue]

    def _note_setbacks(self, known: list[str]) -> None:
        """A move has brought nothing, which is no end if its data has failed to come."""
        if new := [setback for setback in self._setbacks() if setback not in known]:
            self.shortfall = f"it could not load more from {new[0]}"
