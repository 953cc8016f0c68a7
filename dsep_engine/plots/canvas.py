"""Arrange panels on a figure, and write it. Lengths are in points."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from dsep_engine.formats.output import FilePath, suffix_of, whole_file
from dsep_engine.values.answers import Answer

FONT = 10
INK, GREY, BLUE, ORANGE = "#222222", "#8c8c8c", "#2166ac", "#d95f02"
# Dollar signs in users' names must not start a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
SUFFIXES = (".png", ".svg", ".pdf")
_GAP = 14
_MAX_PIXELS = 5000


class Panel(NamedTuple):
    """Axes of a fixed size, and the room that their labels take on each side."""

    draw: Callable[[Axes], None]
    width: float
    height: float
    left: float = 0
    right: float = 0
    below: float = 0
    above: float = 24


def compose(*rows: Sequence[Panel]) -> Figure:
    """A figure with each row of panels centred below the one before."""
    rows = tuple(filter(None, rows))
    widths = [sum(panel.left + panel.width + panel.right + _GAP for panel in row) + _GAP for row in rows]
    heights = [max(panel.above + panel.height + panel.below for panel in row) + _GAP for row in rows]
    width, height = max(widths), sum(heights) + _GAP
    figure = Figure((width / 72, height / 72), dpi=min(130, 72 * _MAX_PIXELS / max(width, height)))
    figure.set_layout_engine("none")
    top = height - _GAP
    for row, row_width, row_height in zip(rows, widths, heights, strict=True):
        left = (width - row_width) / 2 + _GAP
        for panel in row:
            x, y = left + panel.left, top - panel.above - panel.height
            panel.draw(figure.add_axes((x / width, y / height, panel.width / width, panel.height / height)))
            left = x + panel.width + panel.right + _GAP
        top -= row_height
    # Without pyplot, a notebook has no other way to show the figure.
    figure._repr_png_ = partial(as_bytes, figure)  # type: ignore[attr-defined]
    return figure


def text_width(lines: Iterable[str], size: float = FONT) -> float:
    """The width of the widest line."""
    font = FontProperties(size=size)
    return max((text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines), default=0)


def shortened(text: str, length: int) -> str:
    """One line with its middle cut out, since similar names tend to differ at an end."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-(length // 2 - 1) :]}"


def confidence_text(answer: Answer) -> str:
    """The confidence in a few characters, with a star on an estimate."""
    size = abs(answer.confidence)
    digits = "∞" if size == math.inf else f"{size:.0f}" if size >= 10 else f"{size:.2g}"
    return ("−" if answer.confidence < 0 else "") + digits + ("" if answer.exact else "*")


def save(figure: Figure, path: FilePath) -> None:
    """Write a .png, .svg or .pdf file, whole or not at all."""
    format = suffix_of(path, "a picture", *SUFFIXES)[1:]
    with whole_file(path) as temporary:
        temporary.write_bytes(as_bytes(figure, format))


def as_bytes(figure: Figure, format: str = "png") -> bytes:
    with rc_context({"svg.hashsalt": "dsep"}):  # or else an SVG's ids are random
        figure.savefig(file := io.BytesIO(), format=format, metadata={"Date": None} if format == "svg" else None)
    return file.getvalue()
