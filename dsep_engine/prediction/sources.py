"""The base model on all features, fitted on the pooled sources."""

from functools import cached_property
from typing import Any

import numpy as np

from dsep_engine.data.columns import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.base import Base, weight_name
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.logistic import logistic
from dsep_engine.prediction.moments import MAX_NODES, Moments, ranked
from dsep_engine.prediction.task import Task

_FOLDS = 3
_AMPLE = 2000  # held-out rows, after which no further fold is fitted
_CLEAR, _WORTHWHILE = 2.5, 0.05  # the gain that weights must bring, in standard errors and as a share of the error
_ROWS = 3000
_LEAST_ROWS = 60  # what the weighted rows must be worth, and at least a tenth of them all
_NEAR_EVEN = 0.8
_POWERS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15)


class Sources:
    """`x` and `y` are all rows of the task, coded, and `labelled` are those of the sources that have an outcome."""

    def __init__(self, task: Task, estimator: Any = None) -> None:
        self.task, self.estimator, self.coding = task, estimator, Coding(task)
        self.x = self.coding.filled(self.coding.of_rows(task, np.arange(len(task.domain))))
        self.y = self.coding.outcomes(task.outcome.values)
        self.labelled = self.x[task.train], self.y[task.train]
        self.base = self.fitted(*self.labelled)

    def fitted(self, x: Floats, y: Floats, weights: Floats | None = None) -> Base:
        return Base(self.estimator, self.coding, x, y, weights)

    @cached_property
    def ranking(self) -> tuple[list[str], int]:
        return ranked(self.task, [*self.coding.coders])

    @cached_property
    def moments(self) -> Moments | None:
        """None if there is too little to compare the domains."""
        if not len(self.task.new) or not np.ptp(self.labelled[1], axis=0).any():
            return None
        moments = Moments(self.task, self.coding, self.x, self.y, *self.ranking)
        return moments if moments.usable else None

    @cached_property
    def misses(self) -> Floats:
        return self.held_out(self.estimator)

    def held_out(self, estimator: Any, weights: Floats | None = None) -> Floats:
        """The residual of each labelled row, from a fit without it or its unit. NaN once there are ample."""
        task, (x, y) = self.task, self.labelled
        units = np.unique(task.train if task.unit is None else task.unit[task.train], return_inverse=True)[1]
        if units.max() < 4 * _FOLDS:
            return y - Base(estimator, self.coding, x, y)(x)
        folds, misses = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS, np.full(y.shape, np.nan)
        for rest in (folds != fold for fold in range(_FOLDS) if np.sum(folds < fold) < _AMPLE):
            model = Base(estimator, self.coding, x[rest], y[rest], None if weights is None else weights[rest])
            misses[~rest] = y[~rest] - model(x[~rest])
        return misses

    @cached_property
    def focused(self) -> Base:
        """The base model, with more weight on the rows that resemble the target's if that clearly helps on them."""
        order, useful = self.ranking
        x = self.x[:, np.isin(self.coding.owners, order[: min(useful, MAX_NODES)])]
        if not weight_name(self.estimator) or (weights := _likeness(x[self.task.train], x[self.task.new])) is None:
            return self.base
        both = self.misses, self.held_out(self.estimator, weights)
        before, after = ((weights * (each**2).sum(axis=1))[np.isfinite(each[:, 0])] for each in both)
        needed = max(_CLEAR * (before - after).std() / np.sqrt(len(before)), _WORTHWHILE * before.mean())
        return self.fitted(*self.labelled, weights) if (before - after).mean() > needed else self.base

    def residuals(self) -> Floats:
        """Held-out residuals of a number, without what is due to the differences between sources."""
        kept = np.isfinite(self.misses[:, 0])
        misses, domain = self.misses[kept, 0], self.task.domain[self.task.train][kept]
        design = np.hstack([domain[:, None] == np.unique(domain), self.labelled[0][kept]])
        if len(self.task.sources) == 1 or len(design) < 10 * design.shape[1]:
            return misses
        return (misses - design @ np.linalg.lstsq(design, misses)[0]) * len(design) / (len(design) - design.shape[1])


def _likeness(old: Floats, new: Floats) -> Floats | None:
    """A weight for each old row, from the odds of a quadratic classifier. None if the weights would change little."""
    if not old.shape[1] or min(len(old), len(new)) < _LEAST_ROWS:
        return None
    centre, scale = old.mean(axis=0), old.std(axis=0) + 1e-9

    def terms(rows: Floats) -> Floats:
        standard = ((rows - centre) / scale).clip(-5, 5)
        return np.hstack([np.full((len(rows), 1), 3.0), 0.4 * standard, 0.2 * standard**2])  # each at its prior scale

    some = [terms(rows[evenly(np.arange(len(rows)), _ROWS)]) for rows in (old, new)]
    sides = np.repeat(np.eye(2), list(map(len, some)), axis=0)
    odds = terms(old) @ logistic(np.vstack(some), sides, np.full(sides.shape, 0.5))[0] @ [-1, 1]
    for power in _POWERS:
        weights = np.exp(power * (odds - odds.max()))
        worth = weights.sum() ** 2 / (weights @ weights)
        if worth >= max(_LEAST_ROWS, len(old) / 10):
            return None if worth > _NEAR_EVEN * len(old) else weights / weights.mean()
    return None
