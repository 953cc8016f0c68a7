"""Logarithms of tail probabilities, finite however strong the evidence."""

import numpy as np
from scipy import special

from dsep_engine.data.columns import Floats

_TINY = 1e-280


def log_chi2(statistic: Floats, df: Floats) -> Floats:
    """ln P(chi-square > statistic); NaN without degrees of freedom.

    >>> log_chi2(np.array([6.0, 4000.0]), np.array([2.0, 2.0])).round(6)
    array([   -3., -2000.])
    """
    a, x = np.where(df > 0, df / 2, np.nan), np.maximum(statistic, 0) / 2
    tail = special.gammaincc(a, x)
    with np.errstate(all="ignore"):
        # The first steps of the continued fraction are exact to rounding where the tail underflows.
        far = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a - (1 - a) / (x + 3 - a))
        return np.where(tail > _TINY, np.log(tail), far)


def log_beta(explained: Floats, df: Floats, df_left: Floats) -> Floats:
    """ln p of the F test in which `df` regressors explain this share of what was unexplained."""
    a, b, x = df_left / 2, df / 2, 1 - explained
    tail = special.betainc(a, b, x)
    with np.errstate(all="ignore"):
        far = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b) - np.log1p(-x * (a + b) / (a + 1))
        return np.where(tail > _TINY, np.log(tail), far)


def smallest(log_ps: Floats, shares: Floats) -> Floats:
    """Šidák's combination along the last axis: each test has its share of the level, and one that is NaN has none."""
    shares = shares * ~np.isnan(log_ps)
    return np.fmin.reduce(least_of(log_ps, shares.sum(axis=-1, keepdims=True) / np.where(shares, shares, np.nan)), -1)


def least_of(log_p: Floats, count: Floats) -> Floats:
    """ln P(the least of so many independent p-values is this small); NaN for none."""
    count = np.where(count > 0, count, np.nan)
    near = np.log(-np.expm1(count * np.log1p(-np.exp(np.clip(log_p, -40, -1e-12)))))
    return np.where(log_p < -40, log_p + np.log(count), near)


def chi2_at(log_p: Floats, df: Floats) -> Floats:
    """The chi-square statistic that has this log p.

    >>> chi2_at(np.array([-3.0, -2000.0]), np.array([2.0, 2.0])).round(6)
    array([   6., 4000.])
    """
    floor = np.log(_TINY)
    statistic = special.chdtri(df, np.exp(np.maximum(log_p, floor)))
    far = np.flatnonzero(log_p < floor)
    for _ in range(4):  # Newton's steps, with the slope that the tail has far out
        slope = 0.5 - (df[far] / 2 - 1) / statistic[far]
        statistic[far] += (log_chi2(statistic[far], df[far]) - log_p[far]) / slope
    return statistic
