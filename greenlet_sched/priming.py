"""The decorator for generators that receive values.

>>> @primed
... def shout():
...     while True:
...         print((yield).upper())
>>> shout().send("hello")
HELLO
"""

from collections.abc import Callable, Generator
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
G = TypeVar("G", bound=Generator[Any, Any, Any])


def primed(function: Callable[P, G]) -> Callable[P, G]:
    """Run each new generator up to its first `yield`, where it can accept a `send`."""

    @wraps(function)
    def start(*args: P.args, **kwargs: P.kwargs) -> G:
        generator = function(*args, **kwargs)
        next(generator)
        return generator

    return start
