"""Packs a recording, the scripts and the style into one page, for a file or for a notebook."""

import json
from collections.abc import Iterable
from html import escape
from os import PathLike
from pathlib import Path

from ..diagnostics.source import Line
from .recording import Effect, Recording, State
from .replay import Move, Program

SCRIPTS = "scenes.js", "drawing.js", "story.js", "layout.js", "controls.js"


class Player:
    """It opens at the start. Stepping follows `moves`, and after them round robin."""

    def __init__(self, program: Program, moves: Iterable[Move | str] = (), title: str = "") -> None:
        self.title = title
        self._recording = Recording(program, [moves] if isinstance(moves, str) else list(moves))

    def __repr__(self) -> str:
        return self._recording.timeline.text()

    def html(self) -> str:
        """A page that needs no other file and no network."""
        return self._page(f"<noscript>{self._still()}</noscript>")

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        """A still picture, and a script that swaps it for the page where scripts may run."""
        script = _asset("embed.js").replace("PAGE", _script_json(self._page("")))
        return f'<div class="greenlet-player">{self._still()}<script>{script}</script></div>'

    def _still(self) -> str:
        picture = self._recording.timeline.html("The timeline of one schedule")
        return f"{picture}<p><i>This is a still. Where scripts may run, it is a player.</i></p>"

    def _page(self, still: str) -> str:
        return _asset("player.html").format(
            title=escape(self.title or "Be the scheduler"),
            still=still,
            style=_asset("player.css"),
            recording=_script_json(_Packer(self._recording).pack()),
            script="\n".join(map(_asset, SCRIPTS)),
        )


class _Packer:
    """States have most of their parts in common, so each part is stored once, under a number."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._rows = list(recording.listing.rows())
        self._row_numbers = {row.line: n for n, row in enumerate(self._rows) if row.line}
        self._parts: dict[tuple[object, ...], int] = {}

    def pack(self) -> dict[str, object]:
        recording = self._recording
        return {
            "rows": [(row.line and row.line.number, row.text) for row in self._rows],
            "opening": self._effect(recording.opening),
            "states": [self._state(state) for state in recording.states],
            "schedule": [self._move(move) for move in recording.schedule],
            "failure": [self._move(move) for move in recording.failure],
            "searched": recording.searched,
            "parts": list(self._parts),
        }

    def _state(self, state: State) -> list[object]:
        markers = [
            self._part(task, self._row(line), error, *holders)
            for task, line, holders, error in state.markers
        ]
        values = [self._part(owner, name, value) for (owner, name), value in state.values.items()]
        moves = [
            (self._move(m), self._effect(effect), to) for m, (effect, to) in state.moves.items()
        ]
        return [markers, values, moves, *(state.verdict or ())]

    def _move(self, move: Move) -> int:
        return self._part(
            move.task, "cancel" if move.cancel else "timeout" if move.timeout else "run"
        )

    def _effect(self, effect: Effect) -> int:
        changes = tuple(self._part(*change) for change in effect.changes)
        return self._part(changes, effect.printed, tuple(map(self._row, effect.lines)))

    def _row(self, line: Line | None) -> int | None:
        return self._row_numbers.get(line) if line else None

    def _part(self, *fields: object) -> int:
        return self._parts.setdefault(fields, len(self._parts))


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _script_json(value: object) -> str:
    """JSON that cannot end the <script> element that it stands in."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
