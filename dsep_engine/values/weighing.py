"""Weights for tests that count once for their pair. They need only p-values, and use rows and power where known.

A rejection speaks for itself. A test that passes does not: the dependence may be weak, or two paths may cancel. Its
weight estimates the log odds against that, from signs in the whole table. `benchmarks/loss_verdicts.py` measures the
result, on other seeds than the slopes were fitted to.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.facts import Facts, weigh
from dsep_engine.values.sets import mask_of

Floats = NDArray[np.float64]

MARGIN = 1.0
_REJECTION = 0.45  # of the distance between ln p and ln alpha: among a pair's many tests, some reject by chance
_BASE, _MOST = 6.5, 6.0
_SLOPES = {
    "contrast": 2.3,
    "sparsity": 1.6,
    "rows": 0.7,
    "unexplained": 0.4,
    "score": 0.12,
    "given": 0.3,
    "share": 0.2,
    "hidden": 2.3,
}

_USUAL_ROWS, _AMPLE_ROWS, _USUAL_CORRELATION = 1000.0, 10_000.0, 0.3
_PRIOR_PAIRS = 3.0  # what a table of few pairs borrows from the usual one
_NEAR_MISS = (2.5, 7.0)  # normal scores
_SCORES = np.linspace(0, 10, 201)
_SURPRISES = [-math.log(math.erfc(score / math.sqrt(2))) for score in _SCORES]  # -ln p of each


def counted_once(facts: Facts, log_p: Floats, alpha: float, rows: Any = True) -> Facts:
    """The facts with these rows weighed from their p-values, and the margin that suits such weights."""
    rows = np.broadcast_to(rows, len(facts))
    if not rows.any():
        return facts
    independent, weight = facts.independent.copy(), facts.weight.copy()
    independent[rows], distance = weigh(log_p[rows], alpha)
    credit = _BASE + sum(_SLOPES[name] * sign for name, sign in _signs(facts.select(rows), log_p[rows]).items())
    weight[rows] = _rounded(np.where(independent[rows], np.clip(credit, 0, _MOST), _REJECTION * distance))
    return replace(facts, independent=independent, weight=weight, once=facts.once | rows, min_confidence=MARGIN)


def _signs(tests: Facts, log_p: Floats) -> dict[str, Floats]:
    """For each test, what speaks for a real separation if it passes."""
    score, pair = np.interp(-log_p, _SURPRISES, _SCORES), tests.pair_numbers()
    part = 1 / np.bincount(pair)[pair]  # so that every pair has one vote
    rows = _column(tests, "effective_rows", _column(tests, "rows", np.full(len(tests), _USUAL_ROWS)))
    linked = np.bincount(pair, score > 4)[pair] > 0  # the pair is plainly dependent given some set
    votes, context = part * linked, np.isin(tests.variables, tests.context)
    rejected = (votes @ (score > 3) + _PRIOR_PAIRS / 2) / (votes.sum() + _PRIOR_PAIRS)
    return {
        "rows": np.log(np.minimum(rows, _AMPLE_ROWS) / _USUAL_ROWS),
        "unexplained": np.log(_column(tests, "unexplained", np.ones(len(tests)))),  # a near copy leaves little to test
        "score": -(score**2),
        "given": -np.bitwise_count(tests.given & ~np.uint64(mask_of(tests.context, tests.variables))).astype(
            np.float64
        ),
        "share": np.log(np.bincount(pair, part * (score < 2))[pair] + 1e-3),  # a lone pass among many is often luck
        "contrast": np.full(len(tests), _contrast(score, votes, float(np.median(rows))) - 2),
        "sparsity": np.where(linked, 2 - 4 * rejected, 1),  # paths cancel where there are many
        # A false separating set mostly rests on paths that cancel between two system variables.
        "hidden": -1.0 * (tests.target is not None) * ~(context[tests.x] | context[tests.y]),
    }


def _contrast(score: Floats, votes: Floats, rows: float) -> float:
    """The log odds that a score near 0 comes from a separation.

    Weak dependences fall as densely there as among the near misses, so only the excess is real. Many real tables have
    none: their scores pass smoothly through 0.
    """
    low, high = _NEAR_MISS
    usual = 0.4 / math.sqrt(1 + rows * _USUAL_CORRELATION**2)
    passes = votes @ (score < 1) + _PRIOR_PAIRS * (0.34 + usual)
    misses = votes @ ((low < score) & (score < high)) / (high - low) + _PRIOR_PAIRS * usual
    return math.log(max(float(passes / misses) - 1, 0.05))


def _rounded(weight: Floats) -> Floats:
    """Few distinct weights make short proofs: half nats up to 4, then 6, 8, 12, 16, 32, 64 and so on.

    >>> _rounded(np.array([0.2, 1.3, 5.2, 40.0]))
    array([ 0. ,  1.5,  6. , 32. ])
    """
    grain = np.where(weight < 4, 0.5, 2 ** np.floor(np.log2(np.maximum(weight, 1)) - (weight < 16)))
    return np.round(weight / grain) * grain


def _column(tests: Facts, name: str, default: Floats) -> Floats:
    """A column of positive numbers, which another tool's table may lack or fill with anything."""
    column = tests.details.get(name, default)
    return np.where((column > 0) & (column < np.inf), column, default) if column.dtype.kind in "iuf" else default
