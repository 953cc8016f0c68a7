"""Mechanisms across domains or time: a row for each variable, and a chart for each parameter."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from dsep_engine.plots.canvas import BLUE, FONT, GREY, ORANGE, PLAIN, Panel, compose, shortened, text_width
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    from dsep_engine.evidence import Mechanism

_WIDTH, _HEIGHT = 190, 100
_MAX_LABELS = 20
_KEY = "Estimates with 95% intervals. Dashed: their average. Orange: many intervals miss it."


def drift(mechanisms: Sequence[Mechanism]) -> Figure:
    if not mechanisms:
        raise InputError("no numeric variable is proved to change, so there is no drift to draw.")

    def key(axes: Axes) -> None:
        axes.set_axis_off()
        axes.text(0.5, 0.5, _KEY, ha="center", va="center", size=FONT - 1)

    rows = [[_chart(each, column) for column in range(len(each.parameters))] for each in mechanisms]
    return compose(*rows, [Panel(key, text_width([_KEY], FONT - 1), 10, above=0)])


def _chart(mechanism: Mechanism, column: int) -> Panel:
    values, reach = mechanism.estimates[:, column], 1.96 * mechanism.errors[:, column]
    average = float(values.mean())
    missed = int((np.abs(values - average) > reach).sum())
    colour = ORANGE if missed > max(1, len(values) / 5) else BLUE
    step = -(-len(values) // _MAX_LABELS)
    labels = [shortened(place, 20) for place in mechanism.places[::step] if isinstance(place, str)]
    room = text_width(labels, FONT - 2)
    upright = (room + 6) * len(labels) > _WIDTH

    def draw(axes: Axes) -> None:
        if labels:
            axes.errorbar(range(len(values)), values, reach, fmt="o", markersize=3, linewidth=1, color=colour)
            axes.set_xticks(range(0, len(values), step), labels, rotation=90 if upright else 0, **PLAIN)
            axes.set_xlim(-0.5, len(values) - 0.5)
        else:
            places = np.array(mechanism.places)
            axes.fill_between(places, values - reach, values + reach, color=colour, alpha=0.2, linewidth=0)
            axes.plot(places, values, color=colour, linewidth=1.2)
        if isinstance(first := mechanism.places[0], datetime):
            axes.xaxis.set_major_locator(locator := AutoDateLocator(first.tzinfo, minticks=3, maxticks=7))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, first.tzinfo))
            axes.xaxis.get_offset_text().set_fontsize(FONT - 2)
        axes.axhline(average, color=GREY, linestyle="--", linewidth=0.8)
        axes.tick_params(labelsize=FONT - 2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel(shortened(mechanism.context, 36), size=FONT - 1, **PLAIN)
        title = f"{shortened(mechanism.variable, 16)}: {shortened(mechanism.parameters[column], 24)}"
        axes.set_title(title, size=FONT, **PLAIN)

    return Panel(draw, _WIDTH, _HEIGHT, left=38, below=24 + (room if upright else 10))
