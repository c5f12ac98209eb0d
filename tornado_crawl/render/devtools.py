"""The DevTools protocol over a pipe: JSON messages, each ended by a zero byte."""

import asyncio
import json
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import msgspec

Params = dict[str, Any]
Listener = Callable[[str, Params], None]
Kind = TypeVar("Kind")


class Refused(Exception):
    """The browser could not carry a command out, most often because its page has gone."""


class BrowserGone(Exception):
    """The browser has ended, or answers no more."""


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self._commands: asyncio.WriteTransport | None = None
        self._answers: asyncio.BaseTransport | None = None
        self._numbers = count(1)
        self._awaited: dict[int, asyncio.Future[Params]] = {}
        self._sessions: dict[int, str] = {}
        self._unfinished: list[bytes] = []
        #: Who hears the events of each session. The browser's own is "".
        self.listeners: dict[str, Listener] = {}
        self.is_open = True

    async def attach(self, commands: object, answers: object) -> None:
        loop = asyncio.get_running_loop()
        self._commands, _ = await loop.connect_write_pipe(asyncio.Protocol, commands)
        await loop.connect_read_pipe(lambda: self, answers)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._answers = transport

    def send(self, session: str, method: str, /, **params: object) -> int:
        """Give a command whose answer does not matter. Bytes go as Base64."""
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        if self._commands and not self._commands.is_closing():
            self._commands.write(msgspec.json.encode(message) + b"\0")
        return number

    async def call(self, session: str, method: str, /, **params: object) -> Params:
        if not self.is_open:
            raise BrowserGone
        number = self.send(session, method, **params)
        answer: asyncio.Future[Params] = asyncio.get_running_loop().create_future()
        self._awaited[number] = answer
        self._sessions[number] = session
        try:
            return await answer
        finally:
            del self._awaited[number], self._sessions[number]

    def give_up(self, session: str) -> None:
        """A session whose process has crashed will never answer."""
        for number, answer in self._awaited.items():
            if self._sessions[number] == session and not answer.done():
                answer.set_exception(Refused("its process has ended"))

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = decode(b"".join([*self._unfinished, end]), Params)
            self._unfinished.clear()
            self._deliver(message)
        self._unfinished.append(rest)

    def _deliver(self, message: Params) -> None:
        if "id" not in message:
            if listener := self.listeners.get(message.get("sessionId", "")):
                listener(message["method"], message["params"])
        elif (answer := self._awaited.get(message["id"])) and not answer.done():
            if "error" in message:
                answer.set_exception(Refused(message["error"]["message"]))
            else:
                answer.set_result(message["result"])

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        if self._answers:
            self._answers.close()
        if self._commands and not self._commands.is_closing():
            self._commands.abort()
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_exception(BrowserGone())
        for listener in list(self.listeners.values()):
            listener("Inspector.detached", {})


def decode(text: bytes, kind: type[Kind]) -> Kind:
    try:
        return msgspec.json.decode(text, type=kind)
    except ValueError:  # a script's strings may hold half a character, which msgspec refuses
        loose = json.dumps(json.loads(text.decode(errors="replace")), ensure_ascii=False)
        return msgspec.json.decode(loose.encode(errors="replace"), type=kind)
