"""Weights for tests that count once for their pair. They need only p-values, and use rows and power where known.

A rejection speaks for itself. A test that passes does not: the dependence may be weak, or two paths may cancel. Its
weight estimates the log odds against that, from signs in the whole table. `benchmarks/loss_verdicts.py` measures the
result, on other seeds than the slopes were fitted to.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.facts import Facts, weigh
from dsep_engine.values.limits import MAX_WEIGHT

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Details = Mapping[str, NDArray[Any]]

MARGIN, RAISED_MARGIN = 1.0, 2.5
_MOST = 6.0
_FIRM = 0.04  # of alpha: such a rejection is not outvoted by the passes of its own pair


class _Slopes(NamedTuple):
    level: float  # the share of alpha at which a test rejects
    rejection: float  # of the distance between ln p and that level
    many: float  # of the log of a pair's number of tests, some of which reject by chance
    base: float
    contrast: float
    unexplained: float
    scarce_rows: float  # below which a pass quickly loses its worth
    system: float  # what a pass between two system variables loses
    odds: tuple[
        float, float, float
    ]  # for probabilities: the factors on dependences and on passes, and any pass's worth


_USUAL = _Slopes(
    1.0, 0.45, 0.5, base=6.9, contrast=2.4, unexplained=0.4, scarce_rows=300, system=0.0, odds=(1.1, 0.5, 1.5)
)
# A separating set rests on several true independences, and at alpha itself one of them would often fail by chance.
_WITH_TARGET = _Slopes(
    0.2, 1.0, 0.0, base=6.4, contrast=1.2, unexplained=0.2, scarce_rows=1000, system=1.5, odds=(0.9, 0.7, 0.7)
)

_USUAL_ROWS, _AMPLE_ROWS, _USUAL_CORRELATION = 1000.0, 10_000.0, 0.3
_USUAL_TESTS = 12.0  # of one pair
_PRIOR_PAIRS = 3.0  # what a table of few pairs borrows from the usual one
_NEAR_MISS = (2.5, 7.0)  # normal scores
_SCORES = np.linspace(0, 10, 201)
_SURPRISES = [-math.log(math.erfc(score / math.sqrt(2))) for score in _SCORES]  # -ln p of each


def counted_once(facts: Facts, log_p: Floats, alpha: float, rows: Any = True) -> Facts:
    """The facts with these rows weighed from their p-values, and the margin that suits such weights."""
    rows = np.broadcast_to(rows, len(facts))
    if not rows.any():
        return facts
    independent, weight, tests = facts.independent.copy(), facts.weight.copy(), facts.select(rows)
    context = np.isin(tests.variables, tests.context)
    system = ~(context[tests.x] | context[tests.y]) if facts.target else None
    independent[rows], weight[rows] = weighed_once(log_p[rows], tests.pair_numbers(), tests.details, alpha, system)
    margins: dict[str, Any] = {"min_confidence": MARGIN, "raised_margin": RAISED_MARGIN}
    return replace(facts, independent=independent, weight=weight, once=facts.once | rows, **margins)


def weighed_once(
    log_p: Floats, pair: NDArray[np.intp], details: Details, alpha: float, system: Flags | None = None
) -> tuple[Flags, Floats]:
    """Whether each test passes, and its weight. Where a target is hidden, `system` marks those of no context."""
    slopes = _USUAL if system is None else _WITH_TARGET
    independent, distance = weigh(log_p, alpha * slopes.level)
    misfit = slopes.rejection * (distance - slopes.many * np.log(np.bincount(pair)[pair] / _USUAL_TESTS))
    credit = _credit(details, pair, log_p, slopes) - (0 if system is None else slopes.system * system)
    credit = _rounded(credit.clip(0, _MOST)) * independent
    np.maximum.at(best := np.zeros(pair.max() + 1), pair, credit)
    least = (best[pair] - MARGIN).clip(0) * (log_p <= math.log(alpha * _FIRM))
    return independent, np.where(independent, credit, np.maximum(_rounded(misfit.clip(0)), least))


def as_log_odds(facts: Facts) -> Facts:
    """The weights for probabilities. Those for verdicts give a doubtful pass nothing, though it is some evidence."""
    of_dependence, of_pass, any_pass = (_WITH_TARGET if facts.target else _USUAL).odds
    odds = np.where(facts.independent, of_pass * facts.weight + any_pass, of_dependence * facts.weight)
    return replace(facts, weight=np.where(facts.once, np.minimum(odds, MAX_WEIGHT), facts.weight))


def _credit(tests: Details, pair: NDArray[np.intp], log_p: Floats, slopes: _Slopes) -> Floats:
    """For each test, what speaks for a real separation if it passes."""
    score = np.interp(-log_p, _SURPRISES, _SCORES)
    part = 1 / np.bincount(pair)[pair]  # so that every pair has one vote
    rows = _column(tests, "effective_rows", _column(tests, "rows", np.full(len(pair), _USUAL_ROWS)))
    linked = np.bincount(pair, score > 4)[pair] > 0  # the pair is plainly dependent given some set
    votes = part * linked
    rejected = (votes @ (score > 3) + _PRIOR_PAIRS / 2) / (votes.sum() + _PRIOR_PAIRS)
    power = (
        0.5 * np.log(np.minimum(rows, _AMPLE_ROWS) / _USUAL_ROWS)
        + 1.5 * np.log(np.minimum(rows / slopes.scarce_rows, 1))
        + slopes.unexplained * np.log(_column(tests, "unexplained", np.ones(len(pair))))  # a near copy leaves little
    )
    luck = 0.15 * score**2 - 0.4 * np.log(np.bincount(pair, part * (score < 2))[pair] + 1e-3)  # as of a lone pass
    cancelling = np.where(linked, 5.6 * rejected - 2.2, -1.4)
    contrast = _contrast(score, votes, float(np.median(rows))) - 2
    return np.asarray(slopes.base + slopes.contrast * contrast + power - luck - cancelling)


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


def _column(tests: Details, name: str, default: Floats) -> Floats:
    """A column of positive numbers, which another tool's table may lack or fill with anything."""
    column = tests.get(name, default)
    return np.where((column > 0) & (column < np.inf), column, default) if column.dtype.kind in "iuf" else default
