"""Information-geometric causal inference (IGCI), for an effect that is nearly a one-to-one function of its cause.

The curve's slope is unrelated to the cause's density, but the effect is dense where the curve is flat. Two curves of
a hidden third variable show that tie in both directions.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from dsep_engine.citests.table import midranks
from dsep_engine.data.columns import Floats
from dsep_engine.evidence.functional import linear_residuals, smooth_residuals
from dsep_engine.evidence.pair import MAX_WEIGHT, Pair, standardised
from dsep_engine.values.assumptions import Assumption

_MIN_RANK_CORRELATION = 0.95
_MIN_BEND = 2.0  # how many times more a straight line must leave unexplained than a curve
_MIN_TIE = 0.1
_MIN_SCORE = 4.0  # standard errors
_MAX_RATIO = 0.15  # of the cause's tie to the effect's
_MAX_DEPARTURE = 3.0  # over the rows, from 1 in the correlation of a probability plot
_RESAMPLES = 40


def igci(pair: Pair) -> list[Assumption]:
    """Speak only if all groups point the same way."""
    strata = list(pair.strata())
    scores = [_score(*stratum) for stratum in strata]
    if not scores or abs(np.sign(scores).mean()) != 1:
        return []
    weight = min(float(np.square(scores).sum()) / 2, MAX_WEIGHT)
    # The supposed cause may be a curve of a confounder, unless its own density shows no trace of a curve.
    plain = all(_follows_reference(x if scores[0] > 0 else y) for x, y, _ in strata)
    return pair.oriented(math.copysign(weight, scores[0]), weight / 5 if plain else 0)


def _follows_reference(values: Floats) -> bool:
    ranks = midranks(values)
    correlation = max(np.corrcoef(values, scores)[0, 1] for scores in (ranks, ndtri(ranks)))
    return bool(1 - correlation < _MAX_DEPARTURE / len(values))


def _score(x: Floats, y: Floats, given: Floats) -> float:
    """Positive if a uniform or Gaussian reference measure fits x as the cause and neither fits y; 0 if in doubt."""
    # A cause of both that leaves the curve between them sharp is harmless. Otherwise its effect is taken out.
    if given.size and not _one_curve(x, y):
        x, y = standardised(linear_residuals(given, np.column_stack([x, y]))).T
    if not _one_curve(x, y):
        return 0.0
    ties = _ties(x, y)
    resamples = np.random.default_rng(0).integers(len(x), size=(_RESAMPLES, len(x)))
    scores = ties / (np.std([_ties(x[rows], y[rows]) for rows in resamples], axis=0) + 1e-9)
    is_effect = (ties > _MIN_TIE) & (scores > _MIN_SCORE) & (np.abs(ties[:, ::-1]) < _MAX_RATIO * ties)
    against_x, against_y = np.where(is_effect, scores, 0).max(axis=0)
    return 0.0 if against_x and against_y else float(against_y - against_x)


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


def _ties(x: Floats, y: Floats) -> Floats:
    """The covariance of each variable's density with the log slope of the curve from it, by reference measure."""
    order = np.argsort(x + np.sign(x @ y) * y)
    starts = np.linspace(0, len(x), round(math.sqrt(len(x))), endpoint=False).astype(np.intp)
    points = np.add.reduceat([x[order], y[order]], starts, axis=1) / np.diff(starts, append=len(x))
    uniform, gaussian = (np.abs(np.diff(scale, axis=1)) + 1e-9 for scale in (points, ndtr(points)))
    slopes = np.log(uniform[::-1] / uniform)
    return slopes.mean(axis=1) - [np.average(slopes, axis=1, weights=measure) for measure in (uniform, gaussian)]
