"""Information-geometric causal inference (IGCI), for an effect that is nearly a one-to-one function of its cause.

A curve chosen independently of the cause's density adds irregularity to it, so the effect has the lower entropy.
"""

import math

import numpy as np

from dsep_engine.citests.columns import Floats
from dsep_engine.citests.table import midranks
from dsep_engine.evidence.functional import linear_residuals, smooth_residuals
from dsep_engine.evidence.pair import MAX_WEIGHT, Pair
from dsep_engine.values.assumptions import Assumption

_MIN_RANK_CORRELATION = 0.95
_MIN_BEND = 2.0  # how many times more a straight line must leave unexplained than a curve
_MIN_GAP = 0.05  # nats of entropy
_MIN_SCORE = 3.0  # standard errors
_RESAMPLES = 40


def igci(pair: Pair) -> list[Assumption]:
    """Speak only if every group points the same way, under both the uniform and the Gaussian reference measure."""
    gaps, variances = [], []
    for x, y, given in pair.strata():
        # A cause of both that leaves the curve between them sharp is harmless. Otherwise its effect is taken out.
        if given.size and not _one_curve(x, y):
            x, y = linear_residuals(given, x), linear_residuals(given, y)
        if not _one_curve(x, y):
            return []
        resamples = np.random.default_rng(0).integers(len(x), size=(_RESAMPLES, len(x)))
        gaps.append(_entropies(x) - _entropies(y))
        variances.append((_entropies(x[resamples]) - _entropies(y[resamples])).var(axis=1))
    if not gaps or abs(np.sign(gaps).mean()) != 1 or np.abs(np.mean(gaps, axis=0)).min() < _MIN_GAP:
        return []
    score = float(np.min(np.abs(np.sum(gaps, axis=0)) / np.sqrt(np.sum(variances, axis=0))))
    if not score > _MIN_SCORE:
        return []
    weight = min(score**2 / 2, MAX_WEIGHT)
    # Nothing here tests for a confounder, so being a cause weighs little.
    return pair.oriented(math.copysign(weight, gaps[0][0]), weight / 5)


def _one_curve(x: Floats, y: Floats) -> bool:
    """Whether the points lie close to a monotone curve that is no straight line, with too few ties to matter."""
    if min(len(np.unique(x)), len(np.unique(y))) < min(len(x) / 2, 100):
        return False
    if abs(np.corrcoef(midranks(x), midranks(y))[0, 1]) < _MIN_RANK_CORRELATION:
        return False
    return any(
        linear_residuals(a[:, None], b).var() > _MIN_BEND * smooth_residuals(a[:, None], b).var() + 1e-9
        for a, b in ((x, y), (y, x))
    )


def _entropies(values: Floats) -> Floats:
    """Entropy from the spacings of quantiles along the last axis, scaled to unit range and to unit variance."""
    quantiles = np.quantile(values, np.linspace(0, 1, round(math.sqrt(values.shape[-1])) + 1), axis=-1)
    span = quantiles[-1] - quantiles[0]
    entropy = np.log(np.maximum(np.diff(quantiles, axis=0), 1e-6 * span)).mean(axis=0)
    return entropy - np.log([span, values.std(axis=-1)])
