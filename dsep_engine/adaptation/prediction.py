"""Least squares on a set of features: its error in the source domains, and its predictions."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.thinning import evenly

Rows = NDArray[np.intp]
Given = tuple[str, ...]
# Fits on the first rows and predicts the second: one column of means, or one of probabilities for each class.
Predictor = Callable[[Given, Rows, Rows], Floats]

FOLDS = 5
_RIDGE = 1e-9  # keeps copies and constant columns solvable
_CHUNK = 50_000
_MAX_LEVELS = 50
_MAX_ROWS = 200_000  # for an error; more would change only its third digit


class CrossValidation:
    """The cross-validated error of least squares, as a share of the target's variance.

    Rows are read once, into one Gram matrix a fold; a set then costs one small solve. Categorical columns hold
    codes and become indicators, which makes a categorical target's error a Brier score. Gaps take the mean.
    """

    def __init__(self, columns: Mapping[str, Floats], categorical: Collection[str], target: str) -> None:
        rows = dealt(np.flatnonzero(~np.isnan(columns[target])), columns[target], _MAX_ROWS)
        coders = {name: Coder(column[rows], name in categorical) for name, column in columns.items()}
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


def dealt(rows: Rows, target: Floats, most: int) -> Rows:
    """At most so many rows, in the target's order: to deal those out in turn balances the folds without a seed."""
    rows = evenly(rows, most)
    return rows[np.argsort(target[rows], kind="stable")]


def labelled_sources(data: Dataset) -> Rows:
    return np.flatnonzero(~np.isnan(data.columns[str(data.target)].values))


def outcomes(data: Dataset, rows: Rows) -> Floats:
    """The target in these rows, in the form that a `Predictor` returns."""
    values, levels = np.asarray(data.target_values)[rows, None], data.columns[str(data.target)].levels
    return (values == np.arange(len(levels))).astype(np.float64) if levels else values


class LeastSquares:
    """The predictor whose error `CrossValidation` measures, for any features, on fixed `train` and `test` rows."""

    def __init__(self, data: Dataset, train: Rows, test: Rows) -> None:
        self.data, self.train, self.test, self.truth = data, train, test, outcomes(data, train)
        self._coded: dict[str, tuple[Floats, Floats]] = {}

    def predicted(self, given: Given) -> Floats:
        x, new = self._designs(given)
        return self._applied(x.T @ x, x.T @ self.truth, new)

    def held_out(self, given: Given) -> Floats:
        """For each training row, the prediction from the other folds. Rows are dealt out in turn."""
        x, predicted = self._designs(given)[0], np.empty_like(self.truth)
        squares, products = x.T @ x, x.T @ self.truth
        for fold in range(FOLDS):
            own, truth = np.ascontiguousarray(x[fold::FOLDS]), self.truth[fold::FOLDS]
            predicted[fold::FOLDS] = self._applied(squares - own.T @ own, products - own.T @ truth, own)
        return predicted

    def _designs(self, given: Given) -> tuple[Floats, Floats]:
        for name in set(given) - set(self._coded):
            column = self.data.columns[name]
            coder = Coder(column.values[self.train], bool(column.levels))
            self._coded[name] = coder(column.values[self.train]), coder(column.values[self.test])
        x, new = (
            np.hstack([np.ones((len(rows), 1)), *(self._coded[name][side] for name in given)])
            for side, rows in enumerate((self.train, self.test))
        )
        return x, new

    def _applied(self, squares: Floats, products: Floats, new: Floats) -> Floats:
        ridge = _RIDGE * len(self.train) * np.diag(np.arange(len(squares)) > 0)
        predicted = new @ np.linalg.solve(squares + ridge, products)
        if self.data.columns[str(self.data.target)].levels:
            predicted = predicted.clip(0)
            predicted /= predicted.sum(axis=1, keepdims=True)
        return predicted


class Coder:
    """Turns a column into centred numbers: one standardised column, or indicators of the commonest levels."""

    def __init__(self, column: Floats, categorical: bool) -> None:
        seen = column[~np.isnan(column)]
        self.levels = None
        size = np.abs(seen).max(initial=0) or 1.0  # so that squares neither overflow nor vanish
        seen_or_zero = seen / size if len(seen) else np.zeros(1)
        self.centre, self.scale = np.array([seen_or_zero.mean() * size]), seen_or_zero.std() * size
        if categorical:
            levels, counts = np.unique(seen, return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            self.levels, self.centre, self.scale = levels[commonest], counts[commonest] / max(len(seen), 1), 1.0

    def __call__(self, column: Floats) -> Floats:
        values = column[:, None] if self.levels is None else column[:, None] == self.levels
        return np.where(np.isnan(column)[:, None], 0.0, (values - self.centre) / (self.scale or 1.0))
