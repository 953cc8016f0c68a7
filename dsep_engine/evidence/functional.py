"""Functional models: the effect is a function of its causes and of noise that is independent of them.

If that holds for x and y in one direction only, x is an ancestor of y. It need not be a direct cause: a chain of
linear steps is linear too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from dsep_engine.citests import kernel_test
from dsep_engine.citests.columns import Floats
from dsep_engine.citests.kernel import KernelResult
from dsep_engine.citests.table import midranks
from dsep_engine.citests.tails import log_chi2
from dsep_engine.evidence.pair import Pair, one_way, standardised
from dsep_engine.values.assumptions import Assumption

Regression = Callable[[Floats, Floats], Floats]  # from causes and effects to residuals
Noises = Callable[[Floats, Floats], Iterable[Floats]]  # from causes and an effect to estimates of its noise

_FAILS = math.log(1e-4)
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
    _, statistics, dfs = np.sum(results, axis=0).T
    forward, backward = log_chi2(statistics, dfs).tolist()
    return one_way(pair, forward, backward, fails=_FAILS)


def _independence(cause: Floats, effect: Floats, given: Floats, regression: Regression, noises: Noises) -> KernelResult:
    """The test for the estimate of the noise that looks most independent. NaN if there is no noise to test."""
    causes = np.column_stack([cause, given])
    own = regression(given, cause) if given.size else cause
    results = []
    for noise in noises(causes, effect):
        if min(noise.std(), own.std()) < _NO_NOISE:
            return KernelResult(math.nan, math.nan, math.nan)
        # The first test has the power, and the second checks that the model holds for the given causes too.
        tests = [kernel_test(noise, side) for side in ([own, causes] if given.size else [own])]
        results.append(min(tests))
    return max(results)


def linear_residuals(causes: Floats, effects: Floats) -> Floats:
    from sklearn.linear_model import LinearRegression

    return effects - LinearRegression().fit(causes, effects).predict(causes)


def smooth_residuals(causes: Floats, effects: Floats) -> Floats:
    """Ridge regression on a curve for each cause and a kernel for their interactions, tuned by leaving one row out."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV

    blocks = [100 * causes, *(splines(column) for column in causes.T)]  # the scale spares straight lines the penalty
    if causes.shape[1] > 1:
        kernel = Nystroem(gamma=0.5 / causes.shape[1], n_components=min(60, len(causes) // 5), random_state=0)
        blocks.append(kernel.fit_transform(causes))
    features = np.hstack(blocks)
    return effects - RidgeCV(_PENALTIES).fit(features, effects).predict(features)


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
    steps = standardised(splines(effect))
    left = smooth_residuals(causes, steps).reshape(steps.shape)
    # The start is the curve that the causes predict best, among those of a fixed covariance with the normal scores.
    scale = ndtri(midranks(effect)) @ steps / len(effect)
    system = np.vstack([left / math.sqrt(len(effect)), 100 * scale])
    start = lsq_linear(system, np.r_[np.zeros(len(effect)), 100], bounds=(0, np.inf)).x
    sides = np.column_stack([*causes.T, (steps - left) @ start])
    powers = [(2 * midranks(side) - 1) ** power for side in sides.T for power in (1, 2, 3, 4)]
    axes, spread, _ = np.linalg.svd(standardised(np.column_stack(powers)), full_matrices=False)
    probes = axes[:, spread > 1e-2 * spread[0]]

    def dependence(mixture: Floats) -> Floats:
        noise = left @ mixture
        bounded = np.tanh(noise / (1.5 * noise.std() + _NO_NOISE**2))
        shapes = np.linalg.qr(np.vander(bounded, 5, increasing=True))[0][:, 1:]
        return np.r_[(probes.T @ shapes).ravel(), scale @ mixture - 1]

    yield left @ start
    yield left @ least_squares(dependence, start + 1e-3, bounds=(0, np.inf), max_nfev=12, ftol=1e-2).x
