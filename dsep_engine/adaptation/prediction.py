"""Least squares on a set of features: its error in the source domains, and its predictions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

    from dsep_engine.data.dataset import Dataset

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
Given = tuple[str, ...]
# Fits on the first rows and predicts the second: one column of means, or one of probabilities for each class.
Predictor = Callable[[Given, Rows, Rows], Floats]

FOLDS = 5
_RIDGE = 1e-9  # keeps copies and constant columns solvable
_CHUNK = 50_000
_MAX_LEVELS = 50


class CrossValidation:
    """The cross-validated error of least squares, as a share of the target's variance.

    Rows are read once, into one Gram matrix a fold; a set then costs one small solve. Categorical columns hold
    codes and become indicators, which makes a categorical target's error a Brier score. Gaps take the mean.
    """

    def __init__(self, columns: Mapping[str, Floats], categorical: Collection[str], target: str) -> None:
        # Dealing rows out in the target's order balances the folds without a random seed.
        labelled = np.flatnonzero(~np.isnan(columns[target]))
        rows = labelled[np.argsort(columns[target][labelled], kind="stable")]
        coders = {name: _Coder(column[rows], name in categorical) for name, column in columns.items()}
        ends = np.cumsum([1, *(len(coder.centre) for coder in coders.values())])
        self.places = {name: range(start, end) for name, start, end in zip(coders, ends, ends[1:], strict=False)}
        self.target = self.places[target]
        self.held_out = np.zeros((FOLDS, ends[-1], ends[-1]))
        for fold in range(FOLDS):
            for chunk in np.array_split(rows[fold::FOLDS], 1 + len(rows) // _CHUNK):
                coded = (coder(columns[name][chunk]) for name, coder in coders.items())
                design = np.hstack([np.ones((len(chunk), 1)), *coded])
                self.held_out[fold] += design.T @ design
        self.training = self.held_out.sum(0) - self.held_out + _RIDGE * max(len(rows), 1) * np.eye(ends[-1])
        self.variance = float(self.held_out[:, self.target, self.target].sum())

    def __call__(self, features: Collection[str]) -> float:
        x = np.array([0, *sorted(place for name in features for place in self.places[name])])[:, None]
        slopes = np.linalg.solve(self.training[:, x, x.T], self.training[:, x, self.target])
        explained = (slopes * (2 * self.held_out[:, x, self.target] - self.held_out[:, x, x.T] @ slopes)).sum()
        return max(0.0, 1 - float(explained) / self.variance) if self.variance else 0.0


def labelled_sources(data: Dataset) -> Rows:
    return np.flatnonzero(~np.isnan(data.columns[str(data.target)].values))


def outcomes(data: Dataset, rows: Rows) -> Floats:
    """The target in these rows, in the form that a `Predictor` returns."""
    values, levels = np.asarray(data.target_values)[rows, None], data.columns[str(data.target)].levels
    return (values == np.arange(len(levels))).astype(np.float64) if levels else values


def least_squares(data: Dataset, given: Given, train: Rows, test: Rows) -> Floats:
    """The `Predictor` whose error `CrossValidation` measures."""
    columns = [data.columns[name] for name in given]
    coders = [_Coder(column.values[train], bool(column.levels)) for column in columns]
    x, new = (
        np.hstack([np.empty((len(rows), 0)), *(code(c.values[rows]) for code, c in zip(coders, columns, strict=True))])
        for rows in (train, test)
    )
    y = outcomes(data, train)
    slopes = np.linalg.solve(x.T @ x + _RIDGE * len(x) * np.eye(x.shape[1]), x.T @ (y - y.mean(axis=0)))
    predicted = y.mean(axis=0) + new @ slopes
    if data.columns[str(data.target)].levels:
        predicted = predicted.clip(0)
        predicted /= predicted.sum(axis=1, keepdims=True)
    return predicted


def target_predictions(data: Dataset, given: Given) -> pd.Series:
    """A prediction for each row of the target domain, indexed by the row's position in the user's table."""
    import pandas as pd

    rows, levels = np.flatnonzero(data.is_target), data.columns[str(data.target)].levels
    predicted = least_squares(data, given, labelled_sources(data), rows)
    values = np.array(levels)[predicted.argmax(axis=1)] if levels else predicted[:, 0]
    return pd.Series(values, index=data.rows[rows], name=data.target)


class _Coder:
    """Turns a column into centred numbers: one standardised column, or indicators of the commonest levels."""

    def __init__(self, column: Floats, categorical: bool) -> None:
        seen = column[~np.isnan(column)]
        self.levels = None
        self.centre, self.scale = np.array([seen.mean() if len(seen) else 0.0]), seen.std() if len(seen) else 0.0
        if categorical:
            levels, counts = np.unique(seen, return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            self.levels, self.centre, self.scale = levels[commonest], counts[commonest] / max(len(seen), 1), 1.0

    def __call__(self, column: Floats) -> Floats:
        values = column[:, None] if self.levels is None else column[:, None] == self.levels
        return np.where(np.isnan(column)[:, None], 0.0, (values - self.centre) / (self.scale or 1.0))
