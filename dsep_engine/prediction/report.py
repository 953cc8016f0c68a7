"""The result of `predict` as one self-contained HTML page: plain words first, and the logic below."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.adaptation.prediction import labelled_sources
from dsep_engine.adaptation.report import histogram, write_page
from dsep_engine.prediction.coding import centre_and_scale
from dsep_engine.prediction.wording import percent

if TYPE_CHECKING:
    from dsep_engine.data.dataset import Dataset
    from dsep_engine.formats.output import FilePath

_MAX_PICTURES = 12


def write_report(result: Any, comparison: Any, path: FilePath) -> None:
    """Without a target domain there is no `result`, and the page holds the comparison alone."""
    pictures = []
    if result is not None and (data := result.data) is not None:
        estimates = result.predictor.estimates.changes
        moves = {name: _move(data, name) for name in result.predictor.coding.places}
        for name in sorted(moves, key=lambda name: (-round(estimates.get(name, 0), 1), -moves[name][0]))[
            :_MAX_PICTURES
        ]:
            own = f"; chance that the shift acts on it: {percent(estimates[name])}" if name in estimates else ""
            pictures.append(histogram(data, name) | {"remark": moves[name][1] + own})
    target = (result or comparison).target
    write_page(__package__, path, result=result, comparison=comparison, target=target, histograms=pictures)


def _move(data: Dataset, name: str) -> tuple[float, str]:
    """How far a feature lies from the sources', as a size to sort by and in words."""
    column = data.columns[name]
    old, new = (
        values[~np.isnan(values)] for values in (column.values[labelled_sources(data)], column.values[data.is_target])
    )
    if column.levels:
        before, after = (
            np.bincount(each.astype(np.intp), minlength=len(column.levels)) / len(each) for each in (old, new)
        )
        level = int(np.abs(after - before).argmax())
        return 2 * abs(after - before)[
            level
        ], f"{column.levels[level]} went from {before[level]:.0%} to {after[level]:.0%}"
    (centre, scale), moved = centre_and_scale(old), centre_and_scale(new)[0]
    size = abs(moved - centre) / scale
    words = f"{size:.1f} standard deviations {'higher' if moved > centre else 'lower'}"
    return size, words if size >= 0.1 else "about the same on average"
