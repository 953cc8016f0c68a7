"""Functional models: the effect is a function of its causes and of noise that is independent of them.

If that holds for x and y in one direction only, x is an ancestor of y. It need not be a direct cause: a chain of
linear steps is linear too.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from dsep_engine.citests import kernel_test
from dsep_engine.citests.table import midranks
from dsep_engine.citests.tails import log_chi2
from dsep_engine.data.columns import Floats
from dsep_engine.evidence.pair import Pair, one_way, standardised
from dsep_engine.values.assumptions import Assumption

Regression = Callable[[Floats, Floats], Floats]  # from causes and effects to residuals
Noises = Callable[[Floats, Floats], Iterable[Floats]]  # from causes and an effect to estimates of its noise

_FAILS = math.log(1e-5)
# A confounder leaves dependence both ways. The weaker one goes unseen unless the other is very plain, and a curve hides
# more of it than a line does.
_PLAIN_FOR_LINES, _PLAIN_FOR_CURVES = math.log(1e-9), math.log(1e-16)
_NO_NOISE = 1e-6
_PENALTIES = np.logspace(-6, 2, 9)


def lingam(pair: Pair) -> list[Assumption]:
    return _compare(pair, linear_residuals, lambda causes, effect: [linear_residuals(causes, effect)])


def anm(pair: Pair) -> list[Assumption]:
    return _compare(pair, smooth_residuals, lambda causes, effect: [smooth_residuals(causes, effect)])


def pnl(pair: Pair) -> list[Assumption]:
    return _compare(pair, smooth_residuals, _undistorted_noises)


def _compare(pair: Pair, regression: Regression, noises: Noises) -> list[Assumption]:
    """Fit the model both ways in each group, and add up the groups' tests."""
    results = [
        [_independence(cause, effect, given, regression, noises) for cause, effect in ((x, y), (y, x))]
        for x, y, given in pair.strata()
    ]
    if not results:
        return []
    forward, backward = map(_log_p, np.sum(results, axis=0))
    plain = _PLAIN_FOR_LINES if regression is linear_residuals else _PLAIN_FOR_CURVES
    return one_way(pair, forward, backward, fails=_FAILS, causal=min(forward, backward) < plain)


def _log_p(tests: Floats) -> float:
    """The least of the tests' p-values, doubled since the tests overlap. Each row is a chi-square and its df."""
    return float(np.minimum(log_chi2(*tests.T).min() + math.log(2), 0))


def _independence(cause: Floats, effect: Floats, given: Floats, regression: Regression, noises: Noises) -> Floats:
    """Three tests of the estimate of the noise that looks most independent; NaN if there is no noise to test."""
    causes = np.column_stack([cause, given])
    own = regression(given, cause) if given.size else cause
    results = []
    for noise in noises(causes, effect):
        if min(noise.std(), own.std()) < _NO_NOISE:
            return np.full((3, 2), np.nan)
        alone = kernel_test(noise, own)
        jointly = kernel_test(noise, causes) if given.size else alone
        results.append(np.array([alone[1:], jointly[1:], _moments(noise, own)]))
    return max(results, key=_log_p)


def _moments(noise: Floats, cause: Floats) -> tuple[float, float]:
    """Correlations between shapes of the two. They see the tails, where a confounder shows and ranks are blind."""

    def shapes(values: Floats) -> Floats:
        values = np.clip(values / values.std(), -4, 4)
        bounded = np.tanh(values)
        return _axes(np.column_stack([values, bounded, bounded**2, np.sign(values) * np.log1p(values**2)]), 1e-6)

    correlations = shapes(noise).T @ shapes(cause)
    return (len(noise) - 1) * float((correlations**2).sum()), max(correlations.size - 1, 1)


def _axes(columns: Floats, tolerance: float) -> Floats:
    axes, spread, _ = np.linalg.svd(standardised(columns), full_matrices=False)
    return axes[:, spread > tolerance * spread[0]]


def linear_residuals(causes: Floats, effects: Floats) -> Floats:
    from sklearn.linear_model import LinearRegression

    return effects - LinearRegression().fit(causes, effects).predict(causes)


def smooth_residuals(causes: Floats, effects: Floats) -> Floats:
    """Ridge regression on `_features`, tuned by leaving one row out."""
    from sklearn.linear_model import RidgeCV

    features = _features(causes)
    return effects - RidgeCV(_PENALTIES).fit(features, effects).predict(features)


def _features(causes: Floats) -> Floats:
    """A curve for each cause, and a kernel for their interactions."""
    from sklearn.kernel_approximation import Nystroem

    blocks = [100 * causes, *(splines(column) for column in causes.T)]  # the scale spares straight lines the penalty
    if causes.shape[1] > 1:
        kernel = Nystroem(gamma=0.5 / causes.shape[1], n_components=min(60, len(causes) // 5), random_state=0)
        blocks.append(kernel.fit_transform(causes))
    return np.hstack(blocks)


def splines(values: Floats) -> Floats:
    """Smooth steps from 0 to 1 at quantiles of the values, so that any positive mixture of them rises."""
    from sklearn.preprocessing import SplineTransformer

    inner = np.linspace(0.03, 0.97, round(len(values) ** (1 / 3)))
    knots = np.unique(np.quantile(values, [0, *inner, 1]))
    if len(knots) < 3:
        return values[:, None]
    bumps = SplineTransformer(knots=knots[:, None]).fit_transform(values[:, None])
    return bumps[:, :0:-1].cumsum(axis=1)


def _undistorted_noises(causes: Floats, effect: Floats) -> Iterable[Floats]:
    """The noise if the effect is left as it is, and after the rising curve that makes the noise most independent."""
    from scipy.optimize import least_squares, lsq_linear
    from scipy.special import ndtri

    yield smooth_residuals(causes, effect)
    scores = ndtri(midranks(effect))
    steps = standardised(np.column_stack([effect, splines(scores)]))
    left = linear_residuals(_features(causes), steps)
    # The start is the curve that the causes predict best, among those of a fixed covariance with the normal scores.
    scale = scores @ steps / len(effect)
    system = np.vstack([left / math.sqrt(len(effect)), 100 * scale])
    start = lsq_linear(system, np.r_[np.zeros(len(effect)), 100], bounds=(0, np.inf)).x
    sides = np.column_stack([*causes.T, (steps - left) @ start])
    powers = [(2 * midranks(side) - 1) ** power for side in sides.T for power in (1, 2, 3, 4)]
    probes = _axes(np.column_stack(powers), 1e-2)

    def dependence(mixture: Floats) -> Floats:
        noise = left @ mixture
        bounded = np.tanh(noise / (noise.std() + _NO_NOISE**2))
        shapes = np.linalg.qr(np.vander(bounded, 6, increasing=True))[0][:, 1:]
        return np.r_[(probes.T @ shapes).ravel(), scale @ mixture - 1]

    yield smooth_residuals(causes, steps @ start)
    for first in (start, np.full(len(start), 1 / scale.sum())):
        mixture = least_squares(dependence, first + 1e-3, bounds=(0, np.inf), max_nfev=15, ftol=1e-2).x
        yield smooth_residuals(causes, steps @ mixture)
