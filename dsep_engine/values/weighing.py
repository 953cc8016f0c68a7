"""Weights for tests that count once for their pair. They need only p-values, and use rows and power where known."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.facts import Facts, weigh

Floats = NDArray[np.float64]

MARGIN = 1.0
_GRAIN = 0.5
_USUAL_ROWS, _USUAL_CORRELATION = 1000.0, 0.3
_PRIOR_PAIRS = 6.0
_NEAR_MISS = (3.0, 7.0)
_Z = np.linspace(0, 10, 201)
_SURPRISES = [-math.log(math.erfc(z / math.sqrt(2))) for z in _Z]  # -ln p of each normal score


def counted_once(facts: Facts, log_p: Floats, alpha: float, rows: Any = True) -> Facts:
    """The facts with these rows weighed from their p-values, and the margin that suits such weights."""
    rows = np.broadcast_to(rows, len(facts))
    if not rows.any():
        return facts
    independent, weight = facts.independent.copy(), facts.weight.copy()
    independent[rows], distance = weigh(log_p[rows], alpha)
    weight[rows] = _rounded(
        np.where(independent[rows], _credit(facts.select(rows), log_p[rows]), (distance - 1).clip(0) / 2)
    )
    return replace(facts, independent=independent, weight=weight, once=facts.once | rows, min_confidence=MARGIN)


def _credit(tests: Facts, log_p: Floats) -> Floats:
    z = np.interp(-log_p, _SURPRISES, _Z)
    pair = tests.pair_numbers()
    share = 1 / np.bincount(pair)[pair]
    rows = _column(tests, "effective_rows", _column(tests, "rows", np.full(len(z), _USUAL_ROWS)))
    weak = 0.4 / np.sqrt(1 + np.median(rows) * _USUAL_CORRELATION**2)
    low, high = _NEAR_MISS
    passes = share @ (z < 1) + _PRIOR_PAIRS * (0.34 + weak)
    misses = share @ ((low < z) & (z < high)) / (high - low) + _PRIOR_PAIRS * weak
    power = _column(tests, "unexplained", np.ones(len(z))) * np.minimum(rows / np.median(rows), 1)
    return (np.log(max(passes / misses - 1, 1e-3)) + 0.75 + np.log(power) / 4 - 0.2 * z**2).clip(0)


def _rounded(weight: Floats) -> Floats:
    """Few distinct weights make short proofs: half nats up to 2, then 3, 4, 6, 8, 12, 16, 32, 64 and so on."""
    grain = 2 ** np.floor(np.log2(np.maximum(weight, 1)) - (weight < 16))
    grain = np.where(weight < 4, _GRAIN, grain)
    return np.round(weight / grain) * grain


def _column(tests: Facts, name: str, default: Floats) -> Floats:
    """A column of positive numbers, which another tool's table may lack or fill with anything."""
    column = tests.details.get(name, default)
    return np.where((column > 0) & (column < np.inf), column, default) if column.dtype.kind in "iuf" else default
