"""Draw nodes, and lines with a mark at each end."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Polygon

from dsep_engine.graphs.marks import Mark, MarkedEdge
from dsep_engine.plots.canvas import BLUE, FONT, GREY, INK, PLAIN, Panel, shortened, text_width
from dsep_engine.plots.layout import distance_to_segment, needs_ring, place

_MARK = 9
_LINE_LENGTH = 64
_CAPTION_FONT = 8.5


class Line(NamedTuple):
    """The marks at the variables in `guessed` are only likely."""

    edge: MarkedEdge
    label: str = ""
    colour: str = INK
    style: str = "-"
    width: float = 1.3
    guessed: tuple[str, ...] = ()


class Diagram:
    """Variables placed once, so that several graphs on them can be compared by eye."""

    def __init__(self, variables: Sequence[str], edges: Sequence[MarkedEdge]) -> None:
        self.labels = {name: _wrapped(name) for name in variables}
        sizes = [math.hypot(text_width(lines), 1.2 * FONT * len(lines)) for lines in self.labels.values()]
        pairs = sorted({(min(ends), max(ends)) for edge in edges for ends in [list(map(variables.index, edge[:2]))]})
        # On a ring, lines reach a node at narrow angles, so their marks need a longer rim.
        least = min(2.5 * len(variables), 50) if needs_ring(len(variables), len(pairs)) else 0
        self.radius = max(18, least, max(sizes) / 2 + 2)
        spacing = 2 * self.radius + _LINE_LENGTH
        points = spacing * place(len(variables), pairs, (self.radius + _MARK) / spacing)
        low, high = (complex(pick(points.real), pick(points.imag)) for pick in (np.min, np.max))
        self.centres = dict(zip(variables, (points - (low + high) / 2).tolist(), strict=True))
        self.size = high - low + (2 * self.radius + 8) * (1 + 1j)

    def panel(self, lines: Sequence[Line], title: str, caption: Sequence[str] = ()) -> Panel:
        width = max(self.size.real, text_width(caption, _CAPTION_FONT), 200)
        heading = textwrap.wrap(title, int(width / 7))
        draw = partial(self._draw, lines, "\n".join(heading), "\n".join(caption), width)
        return Panel(draw, width, self.size.imag, below=12 * len(caption) + 8, above=14 * len(heading) + 8)

    def _draw(self, lines: Sequence[Line], title: str, caption: str, width: float, axes: Axes) -> None:
        axes.set(xlim=(-width / 2, width / 2), ylim=(-self.size.imag / 2, self.size.imag / 2))
        axes.set_axis_off()
        axes.set_title(title, size=FONT + 1, **PLAIN)
        axes.text(
            0, -self.size.imag / 2 - 8, caption, ha="center", va="top", size=_CAPTION_FONT, color="#555555", **PLAIN
        )
        for name, centre in self.centres.items():
            axes.add_artist(Circle(_xy(centre), self.radius, facecolor="#eef2f7", edgecolor=GREY, zorder=4))
            axes.text(
                *_xy(centre), "\n".join(self.labels[name]), ha="center", va="center", size=FONT, zorder=5, **PLAIN
            )
        segments = self._segments(lines)
        placed: list[complex] = []
        for row, (line, (start, end)) in enumerate(zip(lines, segments, strict=True)):
            step = (end - start) / abs(end - start)
            sides = (start, step, *line.edge[::2]), (end, -step, *line.edge[1::2])
            ends = np.array([_mark(axes, tip, inward, mark, line, name) for tip, inward, name, mark in sides])
            axes.plot(ends.real, ends.imag, color=line.colour, linestyle=line.style, linewidth=line.width)
            if line.label:
                placed.append(_free_spot(start, end, np.delete(segments, row, axis=0), placed))
                box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                colour = BLUE if line.guessed else INK
                axes.text(*_xy(placed[-1]), line.label, ha="center", va="center", size=FONT - 2, c=colour, bbox=box)

    def _segments(self, lines: Sequence[Line]) -> np.ndarray:
        """Each line's two ends on the rims of its nodes. Lines that join one pair run side by side."""
        bundles = defaultdict(list)
        for row, line in enumerate(lines):
            bundles[frozenset(line.edge[:2])].append(row)
        segments = np.zeros((len(lines), 2), complex)
        for rows in bundles.values():
            for lane, row in enumerate(rows):
                x, y = lines[row].edge[:2]
                step = (self.centres[y] - self.centres[x]) / abs(self.centres[y] - self.centres[x])
                aside = (lane - (len(rows) - 1) / 2) * _MARK * (1 if x < y else -1)
                ahead = math.sqrt(self.radius**2 - aside**2) + 1.5
                segments[row] = (
                    self.centres[x] + step * (ahead + aside * 1j),
                    self.centres[y] + step * (aside * 1j - ahead),
                )
        return segments


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _wrapped(name: str) -> list[str]:
    """Lines that fit a circle, broken at spaces and underscores where there are any."""
    name = shortened(name, 60)
    lines = textwrap.wrap(name.replace("_", "_\t"), max(16, math.isqrt(4 * len(name))), expand_tabs=False)
    return [line.replace("_ ", "_") for line in lines]


def _mark(axes: Axes, tip: complex, inward: complex, mark: Mark, line: Line, name: str) -> complex:
    """Draw the mark at one end of a line, and return where the line itself starts."""
    colour = BLUE if name in line.guessed else line.colour
    if mark == "tail":
        if colour != line.colour:
            axes.plot(*zip(_xy(tip), _xy(tip + 1.4 * _MARK * inward), strict=True), color=colour, linewidth=3, zorder=3)
        return tip
    if mark == "arrow":
        corners = [_xy(tip + inward * _MARK * corner) for corner in (0, 1.2 + 0.42j, 1.2 - 0.42j)]
        axes.add_artist(Polygon(corners, facecolor=colour, zorder=3))
    else:
        centre = _xy(tip + inward * _MARK / 2)
        axes.add_artist(Circle(centre, 0.42 * _MARK, facecolor="white", edgecolor=line.colour, linewidth=1.3, zorder=3))
    return tip + inward * _MARK * 0.9


def _free_spot(start: complex, end: complex, others: np.ndarray, labels: Sequence[complex]) -> complex:
    """The point near the middle of a line that has most room from other lines and labels."""
    shifts = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4]) / 4 * max(0, 0.5 - 24 / abs(end - start))
    spots = (start + (0.5 + shifts) * (end - start))[:, None]
    from_lines = distance_to_segment(spots, others[:, 0], others[:, 1]).min(axis=1, initial=14)
    from_labels = abs(spots - np.array(labels)).min(axis=1, initial=28) / 2
    return spots[np.argmax(from_lines + 2 * from_labels), 0]
