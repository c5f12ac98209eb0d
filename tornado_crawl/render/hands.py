"""Works a page's controls with the browser's own mouse and keyboard, in any of its frames."""

import asyncio
import contextlib
from typing import Literal

import msgspec
from msgspec import Struct

from tornado_crawl.model.keys import Stroke, stroke_of
from tornado_crawl.render.devtools import Refused
from tornado_crawl.render.tab import Frame, Tab, Unreadable

#: Of a longer text, all but the end is pasted.
_MOST_TYPED = 200


class Control(Struct):
    """What `page/actions.js` says of an element that a selector matches."""

    number: int
    origin: str
    #: Empty if it can be used.
    state: Literal["", "hidden", "disabled"]
    is_open: bool
    place: str
    frame: str = ""
    #: Where to click, if the page has been made ready for that: see `aimAhead`.
    point: dict[str, float] | None = None


class Hands:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        #: The session of the frame that was last worked in, which has the keyboard.
        self._focus = ""

    async def find(self, selector: str) -> list[Control]:
        found = await self._tab.run_in_frames("find", selector)
        return [
            msgspec.convert(each | {"frame": name}, Control)
            for name, controls in found.items()
            for each in controls
        ]

    async def click(self, control: Control, is_brief: bool, if_covered: bool = True) -> bool:
        """Return whether it was clicked, in which case the page must be let rest.

        See `renewClock` for what `is_brief` means.
        """
        tab, frame = self._tab, self._frame_of(control)
        is_aimed = control.point and len(tab.frames) == 1  # other frames would need a guard too
        point = control.point
        if not is_aimed:
            points = await tab.run_in_frames("aim", control.number, is_brief, if_covered)
            point = points.get(control.frame)
        if point:
            x, y = await self._in_window(control.frame, point["x"], point["y"])
            send, mouse = tab.connection.send, "Input.dispatchMouseEvent"
            button = {"x": x, "y": y, "button": "left", "clickCount": 1}
            if not is_brief:  # a menu may open under the mouse, but this waits for a frame
                send(frame.session, mouse, type="mouseMoved", x=x, y=y)
            send(frame.session, mouse, type="mousePressed", buttons=1, **button)
            with contextlib.suppress(Refused):  # the frame has gone with the click
                await tab.connection.call(frame.session, mouse, type="mouseReleased", **button)
        if is_aimed:
            tab.tell("insist")
        self._focus = frame.session
        return if_covered or bool((await tab.run_in_frames("hasHit")).get(control.frame, True))

    async def _in_window(self, name: str, x: float, y: float) -> tuple[float, float]:
        """A frame that shares its parent's process also shares its mouse."""
        frames = self._tab.frames
        while not frames[name].own_session and (parent := frames[name].parent):
            corner = await self._tab.run("cornerOf", name, frame=frames[parent])
            name, x, y = parent, x + corner["x"], y + corner["y"]
        return x, y

    async def fill(self, control: Control, text: str, is_last: bool) -> str | None:
        """Replace a box's text. Return what is wrong, if that cannot be done."""
        frame = self._frame_of(control)
        answer: str = await self._tab.run("beginFilling", control.number, text, frame=frame)
        self._focus = frame.session
        if answer != "type":
            return None if answer == "done" else answer
        for piece in filter(None, (text[:-_MOST_TYPED], *text[-_MOST_TYPED:])):
            if len(piece) == 1 and piece.isprintable():
                await self._strike(stroke_of(piece))
            else:  # as a key, a line break would send the form
                await self._tab.connection.call(self._focus, "Input.insertText", text=piece)
        if not text:
            await self._strike(stroke_of("Delete"))
        if is_last:
            with contextlib.suppress(Refused):
                await self._tab.run("endFilling", control.number, frame=frame)
        return None

    async def select(self, control: Control, value: str) -> str | None:
        """Return what is wrong, if it cannot be done."""
        frame = self._frame_of(control)
        answer: str = await self._tab.run("choose", control.number, value, frame=frame)
        self._focus = frame.session
        return None if answer == "done" else answer

    async def press(self, key: str) -> None:
        await self._tab.run_in_frames("renew")
        await self._strike(stroke_of(key))

    async def _strike(self, stroke: Stroke) -> None:
        tab, sessions = self._tab, {frame.session for frame in self._tab.frames.values()}
        session = self._focus if self._focus in sessions else tab.frames[tab.id].session
        key = {"key": stroke.key, "code": stroke.code, "modifiers": stroke.modifiers}
        key["windowsVirtualKeyCode"] = stroke.number
        method = "Input.dispatchKeyEvent"
        with contextlib.suppress(Refused):  # the frame has gone with the key
            await asyncio.gather(
                tab.connection.call(session, method, type="keyDown", text=stroke.text, **key),
                tab.connection.call(session, method, type="keyUp", **key),
            )

    async def run_script(self, code: str) -> str | None:
        """Run it as the browser's console would, and await it. Return its error, if it has one."""
        tab = self._tab
        await tab.run_in_frames("renew")
        try:
            reply = await tab.call("Runtime.evaluate", expression=code, replMode=True)
            if reply["result"].get("subtype") == "promise":
                promise = reply["result"]["objectId"]
                reply = await tab.call("Runtime.awaitPromise", promiseObjectId=promise)
        except Refused:  # it has left the page
            return None
        if not (failure := reply.get("exceptionDetails")):
            return None
        thrown = failure.get("exception", {})
        words = thrown.get("description") or thrown.get("value") or failure["text"]
        return str(words).partition("\n")[0][:200]

    def _frame_of(self, control: Control) -> Frame:
        if frame := self._tab.frames.get(control.frame):
            return frame
        raise Unreadable("a frame has gone while it was worked in")
