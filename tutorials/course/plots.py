"""Pictures of measurements, as plain SVG."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from tornado.httpclient import HTTPResponse

from greenlet_sched import Span, Timeline
from greenlet_sched.pictures.timeline import INK, State, picture_html, round_gap, svg_document

LEFT, RIGHT, TOP, BOTTOM = 70, 490, 60, 330
# A colour and a pattern of dashes for each line, so that colour is not needed.
STROKES = [(INK, "none"), ("#d97a00", "10 6"), ("#2a7fc9", "2 6")]


class RequestLog(list[tuple[int, float, HTTPResponse]]):
    """For each request: the worker, the time of its call to fetch, and the response."""

    def __repr__(self) -> str:
        return f"<a log of {len(self)} requests>"


def draw_requests(log: RequestLog, title: str, until: float = 0) -> Timeline:
    if not log:
        raise ValueError("There is nothing to draw: the crawl fetched no page.")
    zero = min(asked for _, asked, _ in log)
    lanes: dict[str, list[Span]] = {}
    for worker, asked, response in sorted(log, key=lambda entry: entry[:2]):
        assert response.start_time and response.request_time
        sent = response.start_time - zero
        lanes.setdefault(f"worker {worker}", []).extend(
            [Span(asked - zero, sent, "ready"), Span(sent, sent + response.request_time, "blocked")]
        )
    legend: dict[State, str] = {
        "ready": "held back by the client",
        "blocked": "waiting for the server",
    }
    return Timeline(lanes, title, legend=legend, until=until)


@dataclass(repr=False)
class Plot:
    """Seconds against workers, with a line for each way of working."""

    lines: Mapping[str, Mapping[int, float]]
    title: str

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: " + ", ".join(f"{n} workers {seconds:.2f}s" for n, seconds in line.items())
            for name, line in self.lines.items()
        )

    def _repr_html_(self) -> str:
        return picture_html(self._repr_svg_(), self.title, width=640)

    def _repr_svg_(self) -> str:
        counts = sorted({count for line in self.lines.values() for count in line})
        longest = max(seconds for line in self.lines.values() for seconds in line.values())

        def x(count: int) -> int:
            return round(LEFT + (RIGHT - LEFT) * count / counts[-1])

        def y(seconds: float) -> int:
            return round(BOTTOM - (BOTTOM - TOP) * seconds / longest)

        shapes = [
            _label(16, 30, self.title, "start"),
            _label((LEFT + RIGHT) / 2, BOTTOM + 50, "workers"),
        ]
        shapes += [_label(x(count), BOTTOM + 24, str(count)) for count in counts]
        gap = round_gap(longest)
        for seconds in (gap * n for n in range(int(longest / gap) + 1)):
            shapes.append(f'<path d="M{LEFT} {y(seconds)}H{RIGHT}" stroke="#c4c9d2"/>')
            shapes.append(_label(LEFT - 8, y(seconds) + 5, f"{seconds:g}s", "end"))
        for row, (name, line) in enumerate(self.lines.items()):
            colour, dashes = STROKES[row % len(STROKES)]
            pen = f'fill="none" stroke="{colour}" stroke-width="3" stroke-dasharray="{dashes}"'
            points = [(x(count), y(seconds)) for count, seconds in line.items()]
            shapes.append(f'<polyline points="{" ".join(f"{a},{b}" for a, b in points)}" {pen}/>')
            shapes += [f'<circle cx="{a}" cy="{b}" r="4" fill="{colour}"/>' for a, b in points]
            shapes.append(f'<path d="M{LEFT} {BOTTOM + 76 + 24 * row}h42" {pen}/>')
            shapes.append(_label(LEFT + 52, BOTTOM + 81 + 24 * row, name, "start"))
        return svg_document(RIGHT + 30, BOTTOM + 72 + 24 * len(self.lines), shapes)


def _label(x: float, y: float, words: str, anchor: str = "middle") -> str:
    place = f'x="{x}" y="{y}" text-anchor="{anchor}"'
    return f'<text {place} font-size="16" fill="{INK}">{escape(words)}</text>'
