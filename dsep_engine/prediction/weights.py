"""Weights under which the source rows resemble the target's. They help a model that is too simple to fit everywhere."""

from __future__ import annotations

import numpy as np

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.prediction.logistic import logistic

_ROWS = 3000
_LEAST_ROWS = 60  # what the weighted rows must be worth, and at least a tenth of them all
_NEAR_EVEN = 0.8
_POWERS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15)


def likeness(old: Floats, new: Floats) -> Floats | None:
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
