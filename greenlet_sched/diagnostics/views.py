"""What the reports read of core.py's classes, which they cannot import because it imports them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator
from types import CodeType
from typing import Any, Protocol


class TaskView(Protocol):
    name: str
    stack: list[Generator[Any, Any, Any]]
    on_finish: dict[object, Callable[[], None]]

    @property
    def wait(self) -> WaitView | None: ...


class WaitView(Protocol):
    @property
    def what(self) -> str: ...

    @property
    def holders(self) -> Collection[TaskView]: ...

    @property
    def advice(self) -> Callable[[], str] | None: ...


class OperationView(Protocol):
    steps: Generator[Any, Any, Any]
    made_at: tuple[CodeType, int]
