"""The keys of a keyboard, by the names that pages know them by."""

from typing import NamedTuple

from tornado_crawl.model.errors import suggestion

#: Each with the number that pages see as `keyCode`.
_NAMED = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Escape": 27,
    "Space": 32,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Insert": 45,
    "Delete": 46,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}
_SPELLINGS = {name.lower(): name for name in _NAMED} | {"esc": "Escape", "return": "Enter"}
_MODIFIERS = {"alt": 1, "control": 2, "ctrl": 2, "meta": 4, "shift": 8}


class Stroke(NamedTuple):
    key: str
    code: str
    number: int
    #: What it types, if anything.
    text: str
    modifiers: int = 0


def stroke_of(name: str) -> Stroke:
    """Raise ValueError for a name that is no key.

    >>> stroke_of("Control+a")
    Stroke(key='a', code='KeyA', number=65, text='', modifiers=2)
    """
    held, plus, key = name.partition("+")
    if plus and key and held.lower() in _MODIFIERS:
        stroke, bit = stroke_of(key), _MODIFIERS[held.lower()]
        text = stroke.text if bit == _MODIFIERS["shift"] else ""
        return stroke._replace(text=text, modifiers=stroke.modifiers | bit)
    if name == " " or name.lower() == "space":
        return Stroke(" ", "Space", _NAMED["Space"], " ")
    if len(name) == 1:
        if not (name.isascii() and name.isalnum()):
            return Stroke(name, "", 0, name)
        code = f"{'Digit' if name.isdigit() else 'Key'}{name.upper()}"
        return Stroke(name, code, ord(name.upper()), name)
    if key := _SPELLINGS.get(name.lower(), ""):
        return Stroke(key, key, _NAMED[key], "\r" if key == "Enter" else "")
    hint = suggestion(name, list(_NAMED)) or " Name one such as Enter, ArrowDown or Control+a."
    raise ValueError(f"there is no key {name!r}.{hint}")
