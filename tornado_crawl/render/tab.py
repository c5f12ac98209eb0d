"""A tab, with its workers and its frames, some of which live in other processes."""

import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from tornado_crawl.render import helper
from tornado_crawl.render.cookie_store import CookieStore
from tornado_crawl.render.devtools import Connection, Params, Refused
from tornado_crawl.render.head_start import BlankTab
from tornado_crawl.render.program import BLANK_TAB

_WIDTH, _HEIGHT = 1280, 800
_TALLEST_PICTURE = 16_000
_FRAME_CHANGES = frozenset(
    {"Page.frameAttached", "Page.frameNavigated", "Runtime.executionContextCreated"}
    | {"Page.frameRequestedNavigation"}
)


class Unreadable(Exception):
    """One of our own functions has failed in the page."""


class Watcher(Protocol):
    """Whoever has the tab."""

    def requested(self, paused: Params) -> None: ...

    def on_event(self, event: str, params: Params) -> None: ...


@dataclass(eq=False)
class Storage:
    """What tabs share so as to stay logged in: a browser context, and a session storage's copy."""

    cookies: CookieStore
    origin: str = ""
    session: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class Frame:
    parent: str | None
    #: The top frame has a session of its own, and so has one in another process than its parent.
    own_session: str = ""
    #: Any other is reached as a JavaScript context of its parent's session.
    parents_session: str = ""
    context: int | None = None

    @property
    def session(self) -> str:
        return self.own_session or self.parents_session


class Tab:
    #: It also names the browser context that the tab is in.
    cookies: CookieStore

    def __init__(self, connection: Connection, origin: str, storage: Storage | None) -> None:
        self.connection = connection
        self.origin = origin
        self.storage = storage
        #: The tab's own id, which its top frame shares.
        self.id = ""
        #: Parents come before their children.
        self.frames: dict[str, Frame] = {}
        self.frame_changes = 0
        #: The sessions of the workers that have begun.
        self.workers: set[str] = set()
        self.watcher: Watcher | None = None
        self.pages = 0
        self.is_spoilt = False
        self._session = self._shown = ""
        self._window: int | None = None
        self._is_drawn = False
        self._sessions: set[str] = set()
        self._sessions_with_frames: set[str] = set()

    async def open(self, blank: BlankTab | None) -> None:
        call = partial(self.connection.call, "")
        if blank:
            self.cookies, self.id = await _store_of(self.connection, blank.context), blank.id
        else:
            storage = self.storage
            self.cookies = storage.cookies if storage else await new_context(self.connection)
            place = {"browserContextId": self.cookies.context, **BLANK_TAB}
            self.id = (await call("Target.createTarget", **place))["targetId"]
        attached = await call("Target.attachToTarget", targetId=self.id, flatten=True)
        self._session = attached["sessionId"]
        self.frames[self.id] = Frame(None, self._session)
        self._watch(self._session)
        with contextlib.suppress(Refused):  # not to draw saves a third of the time
            window = (await call("Browser.getWindowForTarget", targetId=self.id))["windowId"]
            hidden = {"windowState": "minimized"}
            await call("Browser.setWindowBounds", windowId=window, bounds=hidden)
            self._window = window
        screen = {"width": _WIDTH, "height": _HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        await self.call("Emulation.setDeviceMetricsOverride", **screen)
        await self.call("Page.getFrameTree")  # now all of that has taken effect

    def _watch(self, session: str, is_worker: bool = False) -> None:
        self._sessions.add(session)
        self.connection.listeners[session] = partial(self._hear, session)
        send = partial(self.connection.send, session)
        send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0, maxPostDataSize=0)
        if is_worker:  # it has no `setTimeout` yet, so the helper must wait for its first script
            send("Debugger.enable")
            send("Debugger.setInstrumentationBreakpoint", instrumentation="beforeScriptExecution")
        else:
            storage = self.storage
            kept = {"origin": storage.origin, "session": storage.session} if storage else None
            send("Page.enable")
            send("Page.addScriptToEvaluateOnNewDocument", source=helper.for_documents(kept))
        send(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": "iframe"}, {"type": "worker"}],
        )

    def _hear(self, session: str, event: str, params: Params) -> None:
        if not event.startswith("Network."):
            self._follow(session, event, params)
        if self.watcher:
            self.watcher.on_event(event, params)

    def _follow(self, session: str, event: str, params: Params) -> None:
        self.frame_changes += event in _FRAME_CHANGES
        if event == "Page.frameAttached":
            self.frames.setdefault(params["frameId"], Frame(params["parentFrameId"], "", session))
            if session not in self._sessions_with_frames:  # it slows a page, so only now
                self._sessions_with_frames.add(session)
                self.connection.send(session, "Runtime.enable")
        elif event == "Page.frameDetached" and params["reason"] == "remove":
            self.frames.pop(params["frameId"], None)
        elif event == "Page.frameNavigated" and params["frame"]["id"] == self.id:
            self._shown = params["frame"]["url"]
            self.frames, self.workers = {self.id: self.frames[self.id]}, set()
        elif event == "Page.navigatedWithinDocument" and params["frameId"] == self.id:
            self._shown = params["url"]
        elif event == "Runtime.executionContextCreated":
            about = params["context"].get("auxData", {})
            frame = self.frames.get(about.get("frameId"))
            if frame and session != frame.own_session and about.get("isDefault"):
                frame.parents_session, frame.context = session, params["context"]["id"]
        elif event == "Target.attachedToTarget":
            self._adopt(params["sessionId"], params["targetInfo"])
        elif event == "Target.detachedFromTarget":
            self._forget(params["sessionId"])
            if frame := self.frames.get(params.get("targetId", "")):
                frame.own_session = ""
        elif event == "Debugger.paused" and session not in self.workers:
            self.workers.add(session)
            self.connection.send(session, "Runtime.evaluate", expression=helper.for_workers())
            self.connection.send(session, "Debugger.disable")
        elif event == "Page.javascriptDialogOpening":
            is_leaving = params["type"] == "beforeunload"
            self.connection.send(session, "Page.handleJavaScriptDialog", accept=is_leaving)
        elif event.startswith("Inspector.") and session == self._session:  # a frame may go alone
            self.is_spoilt = True
            self.connection.give_up(session)

    def _adopt(self, session: str, target: Params) -> None:
        """A frame of another site, or a worker, waits to begin."""
        if frame := self.frames.get(target["targetId"]):
            frame.own_session = session
            self._watch(session)
            if (parent := self.frames.get(frame.parent or "")) and parent.session != self._session:
                # It may be of the page's site, and share the cache that holds a member's files.
                self.connection.send(session, "Network.setCacheDisabled", cacheDisabled=True)
        elif target["type"] == "worker":
            self._watch(session, is_worker=True)
        self.connection.send(session, "Runtime.runIfWaitingForDebugger")

    def _forget(self, session: str) -> None:
        self.connection.listeners.pop(session, None)
        self.connection.give_up(session)
        for sessions in (self._sessions, self._sessions_with_frames, self.workers):
            sessions.discard(session)

    def send(self, method: str, /, **params: object) -> None:
        self.connection.send(self._session, method, **params)

    async def call(self, method: str, /, **params: object) -> Params:
        return await self.connection.call(self._session, method, **params)

    def draw(self, is_drawn: bool = True) -> None:
        """Have it drawn from now on, which observers, animations and pictures depend on."""
        self.send("Emulation.setFocusEmulationEnabled", enabled=is_drawn)
        if self._window and is_drawn != self._is_drawn:  # a minimised window is not painted
            bounds = {"windowState": "normal" if is_drawn else "minimized"}
            self.connection.send(
                "", "Browser.setWindowBounds", windowId=self._window, bounds=bounds
            )
        self._is_drawn = is_drawn

    async def go_to(self, url: str) -> None:
        """Load `url` anew, even if it differs only in its hash from the page that is shown."""
        self.pages += 1
        if "#" in url and url.partition("#")[0] == self._shown.partition("#")[0]:
            await self.run("rename", url)
            await self.call("Page.reload")
        elif error := (await self.call("Page.navigate", url=url)).get("errorText"):
            raise Refused(error)

    async def run(self, function: str, *arguments: object, frame: Frame | None = None) -> Any:
        """Call one of the helper's functions in a frame, by default the top one."""
        frame = frame or self.frames[self.id]
        context = {} if frame.own_session else {"contextId": frame.context}
        return await self._evaluate(frame.session, helper.call(function, arguments), **context)

    def tell(self, function: str) -> None:
        """Call one of them in the top frame, and wait for no answer."""
        self.send("Runtime.evaluate", expression=helper.call(function, ()))

    async def run_in_frames(
        self, function: str, *arguments: object, only: str | None = None
    ) -> dict[str, Any]:
        """Return the answers by frame. One that is between two documents gives none."""
        answers = {}
        for name, frame in list(self.frames.items()):
            if only in (None, name) and (frame.own_session or frame.context):
                try:
                    answers[name] = await self.run(function, *arguments, frame=frame)
                except Refused:
                    continue
                except Unreadable:  # a frame that cannot be read stays empty
                    if name == self.id:
                        raise
        return answers

    async def step_worker(self, session: str) -> bool:
        """Have a worker run its timers. Return whether it has nothing left to do."""
        return bool(await self._evaluate(session, helper.call("step", ())))

    async def _evaluate(self, session: str, code: str, **where: object) -> Any:
        reply = await self.connection.call(
            session,
            "Runtime.evaluate",
            expression=code,
            awaitPromise=True,
            returnByValue=True,
            **where,
        )
        if failure := reply.get("exceptionDetails"):
            error = failure.get("exception", {}).get("description", "").partition("\n")[0]
            # Without the helper, it is between two documents.
            raise (Refused if helper.NAME in error else Unreadable)(error[:200])
        return reply["result"].get("value")

    async def label(self, frame_id: str, parent: Frame) -> None:
        """Let a frame's parent know which of its elements holds that frame."""
        call = partial(self.connection.call, parent.session)
        owner = await call("DOM.getFrameOwner", frameId=frame_id)
        element = await call("DOM.resolveNode", backendNodeId=owner["backendNodeId"])
        await call(
            "Runtime.callFunctionOn",
            objectId=element["object"]["objectId"],
            functionDeclaration=f"function () {{ {helper.NAME}.label(this, '{frame_id}') }}",
        )

    async def picture(self) -> str:
        """Return the whole page as a PNG in Base64."""
        size = (await self.call("Page.getLayoutMetrics"))["cssContentSize"]
        height = min(max(size["height"], _HEIGHT), _TALLEST_PICTURE)
        clip = {"x": 0, "y": 0, "width": _WIDTH, "height": height, "scale": 1}
        picture = await self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return str(picture["data"])

    def leave(self, has_database: bool) -> None:
        """Stop the page, and remove what the next one would not clear for itself."""
        self.tell("stop")
        if has_database and not self.storage:
            self.send("Storage.clearDataForOrigin", origin=self.origin, storageTypes="indexeddb")

    def close(self) -> None:
        for session in list(self._sessions):
            self._forget(session)
        if self.storage:
            self.connection.send("", "Target.closeTarget", targetId=self.id)
        elif self.id:
            dispose_of(self.cookies)


async def new_context(connection: Connection) -> CookieStore:
    """Return a private window's worth of cookies and storage, none of which reaches the disk."""
    context = (await connection.call("", "Target.createBrowserContext"))["browserContextId"]
    return await _store_of(connection, context)


async def _store_of(connection: Connection, context: str) -> CookieStore:
    connection.send("", "Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
    product = (await connection.call("", "Browser.getVersion"))["product"]
    return CookieStore(connection, context, blocks_third_parties=not product.startswith("Headless"))


def dispose_of(store: CookieStore) -> None:
    store.connection.send("", "Target.disposeBrowserContext", browserContextId=store.context)
