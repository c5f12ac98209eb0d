"""Puts the scripts of `page/` together, as the helper that each document and worker is given."""

import json
import secrets
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec

#: A global constant is no property of `window`, so a page can neither list it nor replace it.
NAME = f"helper_{secrets.token_hex(8)}"
_SHARED = ("natives", "clock", "time", "work", "credentials")
_DRIVING = ("actions", "login", "rows", "scroll", "stretch", "ahead")


def for_documents(kept: object) -> str:
    """`kept` is a login's session storage, if there is one."""
    code = _joined(*_SHARED, "dom", "display", "confine", "snapshot", *_DRIVING, "helper")
    return f"const {NAME} = (kept => {{\n{code}}})({json.dumps(kept)})"


def for_workers() -> str:
    return f"const {NAME} = (() => {{\n{_joined(*_SHARED, 'worker')}}})()"


def call(function: str, arguments: Sequence[object]) -> str:
    return f"{NAME}.{function}({json.dumps(msgspec.to_builtins(arguments))[1:-1]})"


@cache
def _joined(*parts: str) -> str:
    folder = Path(__file__).with_name("page")
    return "\n".join((folder / f"{part}.js").read_text("utf-8") for part in parts)
