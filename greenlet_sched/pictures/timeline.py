"""The timeline picture: a lane a task, as SVG or as text.

It is built from plain data and knows nothing of schedulers, so a real crawl can use it too:

>>> print(Timeline({"worker": [Span(0, 3, "blocked"), Span(3, 4, "running")]}).text(width=20))
worker |===============#####|
        0                 4s
        # running   = blocked

However much data goes in, the picture holds at most MAX_LANES lanes and MAX_BARS bars.
"""

import base64
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

State = str  # A key of LOOKS, or a further kind that a timeline's legend names.

MAX_LANES = 200
MAX_BARS = 10_000

WIDTH = 960
NARROW = 520  # For a small or zoomed window, in which the full width would shrink the letters.
MARGIN = 16
LETTER = 0.62  # The width of a monospace letter, as a share of its height.
INK = "#14213d"


class Look(NamedTuple):
    """States differ in height and in darkness, so the picture survives without colour."""

    letter: str
    colour: str
    height: float
    outline: str = ""


# In drawing order: running is last, so that even an instant of it stays visible.
LOOKS: dict[State, Look] = {
    "ready": Look(".", "#d5d9e0", 0.85),
    "sleeping": Look("-", "#2a7fc9", 0.2),
    "stalled": Look("~", "white", 0.6, outline="#a35d00"),  # Blocked, by another task.
    "blocked": Look("=", "#f0a030", 0.6),
    "running": Look("#", INK, 0.85),
}

# For the further kinds, in the order in which the legend names them.
SPARE_LOOKS = [
    Look("+", "#bfe3c0", 0.6, outline="#2e7d32"),
    Look("o", "#e0cdf5", 0.85, outline="#6a3fb5"),
    Look("x", "#c62828", 0.35),
    Look(":", "white", 0.35, outline="#00838f"),
    Look("*", "#f8c8dc", 0.7, outline="#ad1457"),
    Look("_", "#6d4c41", 0.1),
]

GRID = Look("|", "#c4c9d2", 1)


class Span(NamedTuple):
    """A stretch of one lane, spent in one state."""

    start: float
    end: float
    state: State
    label: str = ""


@dataclass(frozen=True, repr=False)
class Timeline:
    """Named lanes of spans, on an axis that starts at zero.

    `unit` is "s" or "step". `legend` rewords states: {"blocked": "waiting for the server"}.
    It may also name further kinds of span, each of which gets a look of its own.
    `until` lengthens the axis, which gives several pictures the same scale.
    """

    lanes: Mapping[str, Sequence[Span]]
    title: str = ""
    unit: Literal["s", "step"] = "s"
    legend: Mapping[State, str] = field(default_factory=dict)
    until: float = 0

    def __post_init__(self) -> None:
        if unnamed := self._used_states() - LOOKS.keys() - self.legend.keys():
            raise ValueError(f"{min(unnamed)!r} is none of {', '.join(LOOKS)}: name it in `legend`")
        if len(self.legend.keys() - LOOKS.keys()) > len(SPARE_LOOKS):
            raise ValueError(f"a legend can name at most {len(SPARE_LOOKS)} further kinds of span")

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html(self._heading() or "A timeline")

    def _repr_svg_(self) -> str:
        return self.svg()

    def html(self, description: str) -> str:
        """An image that is drawn a second time, with the same letters, for a narrow window."""
        narrow = f'media="(max-width:1000px)" srcset="{_data_url(self.svg(NARROW))}" width="640"'
        return f"<picture><source {narrow}>{picture_html(self.svg(), description)}</picture>"

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.svg(), encoding="utf-8")

    @property
    def end(self) -> float:
        """Where the axis stops."""
        last = max((span.end for spans in self.lanes.values() for span in spans), default=0)
        return max(last, self.until) or 1

    def text(self, width: int = 64) -> str:
        """The picture for a terminal, with lanes of at most `width` letters."""
        end, lanes, looks = self.end, self._shown_lanes(), self._looks()
        if self.unit == "step" and end <= width:
            width = int(end * min(3, width // end))  # Every step gets the same number of letters.
        indent = max((len(name) for name, _ in lanes), default=0)
        lines = [self._heading()] if self._heading() else []
        for name, spans in lanes:
            cells = [" "] * width
            for span in _in_drawing_order(_simplify(spans, end, width), looks):
                first = min(round(span.start / end * width), width - 1)
                last = max(round(span.end / end * width), first + 1)
                cells[first:last] = looks[span.state].letter * (last - first)
            lines.append(f"{name:>{indent}} |{''.join(cells)}|")
        key = "   ".join(f"{look.letter} {words}" for look, words in self._key())
        length = f"{end:.0f} steps" if self.unit == "step" else f"{round(end, 3):g}s"
        lines.append(f"{'':{indent}}  0 {length.rjust(width - 2)}")
        lines.append(f"{'':{indent}}  {key}")
        return "\n".join(lines)

    def svg(self, width: int = WIDTH) -> str:
        """The picture for a notebook or a browser. Viewers strip styles, so shapes use none."""
        end, lanes, looks = self.end, self._shown_lanes(), self._looks()
        row = min(40, max(5, 520 // max(1, len(lanes))))
        heading = textwrap.wrap(self._heading(), int((width - 2 * MARGIN) / (18 * LETTER)))
        top = 24 + 24 * len(heading) if heading else MARGIN
        bottom = top + row * len(lanes)
        left = 2 * MARGIN + 15 * LETTER * max((len(name) for name, _ in lanes), default=0)
        axis = _Axis(left, width - 2 * MARGIN, end)

        shapes = [_text(MARGIN, 24 * n, words, size=18) for n, words in enumerate(heading, 1)]
        shapes += self._grid(axis, top, bottom)
        name_every = 1 if row >= 16 else 5 if row >= 8 else 10
        for number, (name, spans) in enumerate(lanes):
            middle = top + row * (number + 0.5)
            if number % name_every == 0:
                shapes.append(_text(left - 10, middle, name, anchor="end"))
            for span in _in_drawing_order(_simplify(spans, end, MAX_BARS // len(lanes)), looks):
                shapes.extend(_bar(span, looks[span.state], axis, middle, row))

        indent = left if width == WIDTH else MARGIN
        x, y = indent, bottom + 46
        for look, words in self._key():
            length = 34 + 15 * LETTER * len(words)
            if x + length > width - MARGIN:
                x, y = indent, y + 28
            shapes += [_rect(x, y, 26, 22 * look.height, look), _text(x + 34, y, words)]
            x += length + 26
        return svg_document(width, y + 22, shapes)

    def _grid(self, axis: "_Axis", top: float, bottom: float) -> Iterator[str]:
        gap = round_gap(axis.end, parts=min(10, (axis.right - axis.left) / 60))
        if self.unit == "step":
            gap = max(1, gap)
        for number in range(int(axis.end / gap + 1e-9) + 1):
            x = axis.x(number * gap)
            suffix = "s" if self.unit == "s" else "" if number else " steps"
            yield _rect(x - 0.5, (top + bottom) / 2, 1, bottom - top + 8, GRID)
            yield _text(x, bottom + 16, f"{number * gap:.10g}{suffix}", anchor="middle")

    def _shown_lanes(self) -> list[tuple[str, Sequence[Span]]]:
        every = max(1, math.ceil(len(self.lanes) / MAX_LANES))
        return [(_clean(name, 24), spans) for name, spans in list(self.lanes.items())[::every]]

    def _heading(self) -> str:
        shown, total = len(self._shown_lanes()), len(self.lanes)
        note = f" ({shown} of {total} lanes)" if shown < total else ""
        return (_clean(self.title, 83 - len(note)) + note).strip()

    def _used_states(self) -> set[State]:
        return {span.state for spans in self.lanes.values() for span in spans}

    def _looks(self) -> dict[State, Look]:
        """The look of each kind of span, in drawing order."""
        further = [state for state in self.legend if state not in LOOKS]
        return dict(reversed(list(zip(further, SPARE_LOOKS, strict=False)))) | LOOKS

    def _key(self) -> list[tuple[Look, str]]:
        used = self._used_states()
        return [
            (look, _clean(self.legend.get(state, state), 40))
            for state, look in reversed(self._looks().items())
            if state in used
        ]


class _Axis(NamedTuple):
    left: float
    right: float
    end: float

    def x(self, moment: float) -> float:
        return self.left + (self.right - self.left) * moment / self.end


def round_gap(length: float, parts: float = 10) -> float:
    """A distance of 1, 2 or 5 times a power of ten that cuts `length` into at most `parts`."""
    power = 10.0 ** math.floor(math.log10(length / parts))
    return next(power * n for n in (1, 2, 5, 10, 20) if power * n * parts >= length)


def svg_document(width: float, height: float, shapes: Sequence[str]) -> str:
    """Shapes on an opaque white page, so that a dark theme cannot hide them.

    It has proportions but no size, so that in a narrow window it shrinks and stays whole.
    """
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'font-family="monospace" style="max-width:{width}px">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def picture_html(svg: str, description: str, width: int = WIDTH) -> str:
    """An SVG as an image that fits its column, and that an untrusted notebook shows too."""
    size = f'width="{width}" style="max-width:100%"'
    return f'<img src="{_data_url(svg)}" alt="{escape(description)}" {size}>'


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _simplify(spans: Sequence[Span], end: float, limit: int) -> Sequence[Span]:
    """At most `limit` spans: if there are more, each slice of the axis shows its main state."""
    if len(spans) <= limit:
        return spans
    size = end / limit
    slices: defaultdict[int, defaultdict[State, float]] = defaultdict(lambda: defaultdict(float))
    for start, stop, state, _ in spans:
        first = min(int(start / size), limit - 1)
        for n in range(first, max(first + 1, min(math.ceil(stop / size), limit))):
            slices[n][state] += min(stop, (n + 1) * size) - max(start, n * size)
    merged: list[Span] = []
    for n, shares in sorted(slices.items()):
        state = max(shares, key=shares.__getitem__)
        continues = merged and merged[-1].state == state and n - 1 in slices
        merged.append(Span(merged.pop().start if continues else n * size, (n + 1) * size, state))
    return merged


def _in_drawing_order(spans: Sequence[Span], looks: Mapping[State, Look]) -> list[Span]:
    return [span for state in looks for span in spans if span.state == state]


def _bar(span: Span, look: Look, axis: _Axis, middle: float, row: int) -> Iterator[str]:
    x = axis.x(span.start)
    # One pixel less keeps neighbours apart; three at least keep an instant visible.
    width = max(3, axis.x(span.end) - x - 1)
    yield _rect(x, middle, width, row * look.height, look, tooltip=_clean(span.label, 200))
    room = int((width - 8) / (13 * LETTER))
    if span.label and row * look.height >= 15 and room >= min(len(span.label), 5):
        label = _clean(span.label, room)
        colour = "white" if span.state == "running" else INK
        yield _text(x + width / 2, middle, label, size=13, anchor="middle", colour=colour)


def _rect(
    x: float, middle: float, width: float, height: float, look: Look, tooltip: str = ""
) -> str:
    box = f'x="{x:.1f}" y="{middle - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    ending = f"><title>{escape(tooltip)}</title></rect>" if tooltip else "/>"
    outline = f' stroke="{look.outline}"' if look.outline else ""
    return f'<rect {box} fill="{look.colour}"{outline}{ending}'


def _text(
    x: float, middle: float, words: str, size: int = 15, anchor: str = "start", colour: str = INK
) -> str:
    return (
        f'<text x="{x:.1f}" y="{middle + size / 3:.1f}" font-size="{size}" '
        f'text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
    )


def _clean(words: str, limit: int) -> str:
    """Shorten text, and disarm control characters: XML forbids them and terminals obey them."""
    if len(words) > limit:  # The ends tell most apart: /article/…/73000.htm, worker…-12.
        words = f"{words[: (limit - 1) // 2]}…{words[-(limit // 2) :]}"
    return "".join(letter if letter.isprintable() else "?" for letter in words)
