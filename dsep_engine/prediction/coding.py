"""Features as one matrix of numbers without gaps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.prediction.task import Rows, Task

if TYPE_CHECKING:
    import pandas as pd

_LEAST_USABLE = 0.15  # of the target's rows
_MAX_LEVELS = 50
_FILL_ROWS = 5000
_FILL_RIDGE = 0.05
_FILL_SWEEPS = 8


class Coding:
    """Numbers are standardised, and each common level of a category gets an indicator.

    A gap, or a level that no source has, takes the value that the row's other features suggest. A linear model then
    predicts as if it had been fitted without that feature. Features that the target domain hardly has are `dropped`.
    """

    def __init__(self, task: Task) -> None:
        self.dropped: dict[str, str] = {}
        self.levels: dict[str, Floats] = {}
        self.seen: dict[str, Floats] = {}
        self.units: dict[str, tuple[float, float]] = {}
        self.fences: dict[str, tuple[float, float]] = {}
        self.places: dict[str, Rows] = {}
        self.width = 0
        self.labels = {name: column.levels for name, column in task.features.items()}
        known = task.outcome.values[np.r_[task.train, task.known]]
        self.classes = np.unique(known).astype(np.intp) if task.outcome.levels else None
        self.unit = centre_and_scale(task.outcome.values[task.train])
        for name in task.features:
            self._admit(task, name)
        rows = evenly(np.r_[task.train, task.new], _FILL_ROWS)
        sample = self.gappy({name: task.features[name].values[rows] for name in self.places}, len(rows))
        gaps = np.isnan(sample)
        self.centre = np.nansum(sample, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        filled = np.where(gaps, self.centre, sample)
        for _ in range(3 if gaps.any() else 1):
            centred = filled - self.centre
            covariance = centred.T @ centred / len(rows)
            self.precision = np.linalg.inv(covariance + np.diag(_FILL_RIDGE * np.diag(covariance) + 1e-9))
            filled = self.filled(sample)

    def _admit(self, task: Task, name: str) -> None:
        column = task.features[name]
        old, new = column.values[task.train], column.values[task.new]
        old = old[~np.isnan(old)]
        if not len(old) or old.min() == old.max():
            self.dropped[name] = "it does not vary in the sources"
        elif len(new) and np.mean(~np.isnan(new)) < _LEAST_USABLE:
            self.dropped[name] = "it is nearly empty in the target domain"
        elif len(new) and column.levels and np.isin(new, old).mean() < _LEAST_USABLE:
            self.dropped[name] = "its categories in the target domain are new"
        else:
            width = 1
            if column.levels:
                self.seen[name], counts = np.unique(old, return_counts=True)
                common = self.seen[name][np.sort(np.argsort(-counts, kind="stable")[:_MAX_LEVELS])]
                self.levels[name] = common[1:] if len(common) == 2 else common
                width = len(self.levels[name])
            else:
                self.units[name], self.fences[name] = centre_and_scale(old), _fences(old, new[~np.isnan(new)])
            self.places[name] = np.arange(self.width, self.width + width)
            self.width += width

    def __call__(self, values: Mapping[str, Floats], rows: int) -> Floats:
        return self.filled(self.gappy(values, rows))

    def outcomes(self, values: Floats) -> Floats:
        """A standardised column, or an indicator for each class; NaN where the outcome is missing."""
        if self.classes is None:
            return (values[:, None] - self.unit[0]) / self.unit[1]
        return np.where(np.isnan(values[:, None]), np.nan, values[:, None] == self.classes)

    def as_outcome(self, standardised: Floats) -> Floats:
        return self.unit[0] + self.unit[1] * standardised

    def frame(self, matrix: Floats, labelled: bool) -> pd.DataFrame:
        """Coded rows in the user's units. If `labelled`, in the user's columns too, with dropped ones constant."""
        import pandas as pd

        columns: dict[str, Any] = {}
        for name, labels in self.labels.items():
            block = matrix[:, self.places.get(name, [])]
            if name in self.units:
                columns[name] = self.units[name][0] + self.units[name][1] * block[:, 0]
            elif not labelled:
                names = [f"{name}={labels[int(level)]}" for level in self.levels.get(name, ())]
                columns.update(zip(names, block.T, strict=True))
            elif name in self.dropped:
                columns[name] = _typed(labels or ("0",))[np.zeros(len(matrix), np.intp)]
            else:
                codes = self.levels[name][block.argmax(axis=1)]
                codes = self.seen[name][(block[:, 0] > 0.5) * 1] if block.shape[1] == 1 else codes
                columns[name] = _typed(labels)[codes.astype(np.intp)]
        return pd.DataFrame(columns)

    def gappy(self, values: Mapping[str, Floats], rows: int) -> Floats:
        """The coded values, with NaN where they are unknown."""
        matrix = np.empty((rows, self.width), order="F")
        for name, places in self.places.items():
            column = values[name][:, None]
            if name in self.levels:
                matrix[:, places] = np.where(np.isin(column, self.seen[name]), column == self.levels[name], np.nan)
            else:
                matrix[:, places] = (column.clip(*self.fences[name]) - self.units[name][0]) / self.units[name][1]
        return matrix

    def filled(self, matrix: Floats) -> Floats:
        """Gaussian conditional means, by Gauss-Seidel sweeps, which cost the same however many patterns of gaps."""
        gaps = np.isnan(matrix)
        rows = np.flatnonzero(gaps.any(axis=1))
        if not len(rows):
            return matrix
        centred = np.where(gaps[rows], 0.0, matrix[rows] - self.centre)
        holes = [(place, np.flatnonzero(gaps[rows, place])) for place in np.flatnonzero(gaps.any(axis=0))]
        for place, where in holes * _FILL_SWEEPS:
            centred[where, place] -= centred[where] @ self.precision[place] / self.precision[place, place]
        matrix = matrix.copy()
        matrix[rows] = np.where(gaps[rows], centred + self.centre, matrix[rows])
        return matrix


def _fences(old: Floats, new: Floats) -> tuple[float, float]:
    """Where to clip a feature whose target values stray far past both the sources' range and their own bulk."""
    if len(new) < 20:
        return -np.inf, np.inf
    low, high = np.quantile(new, [0.1, 0.9])
    low, high = min(old.min(), 2 * low - high), max(old.max(), 2 * high - low)
    slack = (high - low) / 4
    return low if new.min() < low - slack else -np.inf, high if new.max() > high + slack else np.inf


def centre_and_scale(values: Floats) -> tuple[float, float]:
    """The mean and standard deviation, also of numbers whose squares overflow. A constant has the scale 1."""
    size = float(np.abs(values).max()) or 1.0
    return float((values / size).mean()) * size, float((values / size).std()) * size or 1.0


def _typed(labels: tuple[str, ...]) -> NDArray[Any]:
    try:
        return np.array(labels, np.float64)
    except ValueError:
        return np.array(labels, object)
