"""Confidences as a heat map and as bars."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from dsep_engine.plots.canvas import (
    BLUE,
    FONT,
    GREY,
    INK,
    ORANGE,
    PLAIN,
    Panel,
    confidence_text,
    shortened,
    text_width,
)
from dsep_engine.values.answers import Answer
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Relation

TITLES: dict[type[Relation], str] = {
    Ancestor: "Row ~> column: ancestor",
    Edge: "Row -> column: direct cause",
    Confounded: "Row <-> column: confounded",
    Adjacent: "Row -- column: adjacent",
}
_COLOURS = {"proved": BLUE, "refuted": ORANGE, "open": "#dddddd", "unknown": "#e3d3f0"}
_FULL_COLOUR = 100  # nats
_NUMBERED_VARIABLES = 20


def _shade(answer: Answer) -> tuple[float, ...]:
    """The verdict's colour; where it is proved or refuted, deeper with the confidence."""
    depth = 0.25 + 0.75 * min(1, math.log1p(abs(answer.confidence)) / math.log1p(_FULL_COLOUR))
    depth = depth if answer.verdict in ("proved", "refuted") else 1
    return tuple(1 - depth * (1 - channel) for channel in to_rgb(_COLOURS[answer.verdict]))


def heat_map(kind: type[Relation], answers: Sequence[Answer], variables: Sequence[str]) -> Panel:
    n, labels = len(variables), [shortened(name, 36) for name in variables]
    cell = max(32, 170 / n) if n <= _NUMBERED_VARIABLES else 12
    room = text_width(labels, FONT - 1) + 10
    upright = room > cell + 8

    def draw(axes: Axes) -> None:
        image = np.ones((n, n, 3))
        for answer in answers:
            x, y = map(variables.index, answer.statement.names())
            for row, column in {(x, y), (y, x)} if kind in (Confounded, Adjacent) else {(x, y)}:
                image[row, column] = _shade(answer)
                if n <= _NUMBERED_VARIABLES:
                    ink = "white" if image[row, column].mean() < 0.52 else INK
                    axes.text(column, row, confidence_text(answer), ha="center", va="center", size=7, color=ink)
        edges = np.arange(n + 1) - 0.5
        axes.pcolormesh(edges, edges, image, edgecolors="white", linewidth=0.5)
        axes.invert_yaxis()
        axes.set_xticks(range(n), labels, size=FONT - 1, rotation=90 if upright else 0, **PLAIN)
        axes.set_yticks(range(n), labels, size=FONT - 1, **PLAIN)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(TITLES[kind], size=FONT + 1)

    return Panel(draw, n * cell, n * cell, left=room, below=room if upright else 18)


def verdict_key() -> Panel:
    def draw(axes: Axes) -> None:
        axes.set_axis_off()
        patches = [Patch(color=colour, label=verdict) for verdict, colour in _COLOURS.items()]
        title = "Confidence in nats; * marks an estimate"
        axes.legend(handles=patches, ncols=4, loc="center", frameon=False, title=title, fontsize=9, title_fontsize=9)

    return Panel(draw, 320, 30, above=0)


def bars(answers: Sequence[Answer], title: str) -> Panel:
    labels = [shortened(str(answer.statement), 110) for answer in answers]
    sizes = [abs(value) for answer in answers for value in (answer.confidence, answer.margin)]
    reach = 2 * max([2, *filter(math.isfinite, sizes)])

    def draw(axes: Axes) -> None:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        for row, answer in enumerate(answers):
            value, low, high = np.clip([answer.confidence, *answer.bounds], -reach, reach)
            axes.barh(row, value, 0.7, color=_COLOURS[answer.verdict])
            if not answer.exact:
                axes.plot([low, high], [row, row], color=INK, linewidth=0.8)
            note = f"{answer.verdict}, {confidence_text(answer)}"
            axes.text(1.02, row, note, va="center", size=FONT - 1, transform=axes.get_yaxis_transform())
        axes.axvline(0, color=INK, linewidth=0.8)
        for margin in {answer.margin for answer in answers} - {0}:
            axes.vlines([-margin, margin], -1, len(answers), color=GREY, linestyle="--", linewidth=0.8)
        axes.set(xlim=(-reach, reach), ylim=(len(answers) - 0.4, -0.6))
        axes.set_yticks(range(len(answers)), labels, size=FONT - 1, **PLAIN)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="x", labelsize=FONT - 2)
        keys = {
            "dashed: the margin": any(answer.margin for answer in answers),
            "*: an estimate, within the thin line": not all(answer.exact for answer in answers),
        }
        axes.set_xlabel("; ".join(["Confidence in nats", *filter(keys.__getitem__, keys)]), size=FONT - 1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title, size=FONT + 1)

    return Panel(draw, 320, 17 * len(answers) + 4, left=text_width(labels, FONT - 1) + 14, right=85, below=32)
