"""The kernel test of conditional independence, KCI (Zhang, Peters, Janzing and Schölkopf 2011).

Gaussian kernels of the two sides, less their trends, are regressed on a kernel of the given variables, and the
statistic is the inner product of what is left.
Past `EXACT_ROWS` rows, random Fourier features stand in for the kernels (Strobl, Zhang and Visweswaran 2019), so that
time grows with the rows and not with their cube. The features are seeded and the same for every variable, and the
test treats both sides alike.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dsep_engine.citests.linear import TOLERANCE, unit_rows
from dsep_engine.citests.table import Requests, Results, Skip, Table, blank, groups, midranks, standardise
from dsep_engine.citests.tails import log_chi2
from dsep_engine.data.columns import Column, Floats
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import members

EXACT_ROWS = 300
MIN_KERNEL_ROWS = 20
_SIDE_FEATURES = 5
_GIVEN_FREQUENCIES = 50
_RIDGE = 1e-3


class KernelResult(NamedTuple):
    """The statistic is scaled to a chi-square with `df` degrees of freedom. `log_p` is NaN if there was no test."""

    log_p: float
    statistic: float
    df: float


def kernel_test(x: ArrayLike, y: ArrayLike, given: ArrayLike | None = None) -> KernelResult:
    """Test x against y given a third array. Each has a row an observation; rows with a NaN are left out.

    >>> x = np.linspace(-1, 1, 200)
    >>> kernel_test(x, x**2).log_p < -20
    True
    """
    sides = [np.column_stack([np.asarray(side, np.float64)]) for side in (x, y, *([] if given is None else [given]))]
    if len({len(side) for side in sides}) > 1:
        raise InputError(f"the arrays have {', '.join(str(len(side)) for side in sides)} rows. They must match.")
    complete = np.isfinite(np.hstack(sides)).all(axis=1)
    if complete.sum() < MIN_KERNEL_ROWS:
        return KernelResult(np.nan, 0.0, 0.0)
    blocks = [np.array(side[complete].T, order="C") for side in sides]
    for row in (row for block in blocks for row in block):
        standardise(row)
    residual = _regression(blocks[2:], int(complete.sum()))
    statistic, df = _compared(*(residual(block) for block in blocks[:2]))
    return KernelResult(float(log_chi2(np.array(statistic), np.array(df))), statistic, df)


def kernel(table: Table, requests: Requests) -> Results:
    """Many tests, sharing each set's regression and each variable's residuals on it."""
    if len(table) < MIN_KERNEL_ROWS:
        return blank(len(requests))
    block = cache(lambda place: _coordinates(table.columns[place]))
    results = blank(len(requests), Skip.DETERMINED)
    for rows in groups(requests.given):
        given = [block(place) for place in members(int(requests.given[rows[0]]))]
        residual = _regression(given, len(table))
        sides = {at: residual(block(at)) for at in {*requests.x[rows], *requests.y[rows]}}
        found = [_compared(sides[x], sides[y]) for x, y, _ in requests[rows]]
        results["statistic"][rows], results["df"][rows] = np.transpose(found)
    results["log_p"] = log_chi2(results["statistic"], results["df"])
    results["rows"] = results["effective_rows"] = len(table)
    return results


def _coordinates(column: Column) -> Floats:
    """A variable as points in space, with all categories equally far apart."""
    if column.levels:
        return (column.values == np.unique(column.values)[:, None]) * np.sqrt(2)
    values = column.values.copy()
    standardise(values)
    return values[None]


def _gram(points: Floats, others: Floats, width: float) -> Floats:
    distances = (points**2).sum(axis=0)[:, None] + (others**2).sum(axis=0) - 2 * points.T @ others
    return np.exp(-np.maximum(distances, 0) / (2 * width**2))


def _features(points: Floats) -> Floats:
    """The leading directions of one side's centred kernel, on ranks so that outliers do not matter."""
    points = np.array([(midranks(row) - 0.5) * np.sqrt(12) for row in points])
    if len(points) == 1:
        marks = np.quantile(points, np.linspace(0.01, 0.99, 25))[None]
    else:
        marks = points[:, np.random.default_rng(0).permutation(points.shape[1])[:60]]
    width = np.sqrt(len(points))
    spread, axes = np.linalg.eigh(_gram(marks, marks, width))
    kept = spread > 1e-6
    features = (axes[:, kept] / np.sqrt(spread[kept])).T @ _gram(marks, points, width)
    features -= features.mean(axis=1, keepdims=True)
    return np.linalg.eigh(features @ features.T)[1][:, -_SIDE_FEATURES * min(len(points), 3) :].T @ features


def _regression(blocks: list[Floats], size: int) -> Callable[[Floats], Floats]:
    """A function from a side to the residuals of its features; all 0 if the side is determined."""
    # Sorting by content makes the random features independent of the order of the columns.
    rows = sorted((row for block in blocks for row in block), key=lambda row: round(float((row**3).mean()), 9))
    points = np.reshape(rows, (-1, size))
    straight, spread, _ = np.linalg.svd(unit_rows(points).T, full_matrices=False)
    straight = straight[:, spread**2 > TOLERANCE]
    basis, shrink = straight, np.ones(straight.shape[1])
    if straight.size:
        width = np.sqrt(len(blocks)) * (1.0 if size <= EXACT_ROWS else 0.6)
        if size <= EXACT_ROWS:
            spread, axes = np.linalg.eigh(_gram(points, points, width))
            curved = (axes * np.sqrt(np.maximum(spread, 0)))[:, spread > _RIDGE / 100].T
        else:
            count = min(_GIVEN_FREQUENCIES * min(len(blocks), 3), size // 8)
            angles = (np.random.default_rng(0).normal(size=(count, len(points))) / width @ points).astype(np.float32)
            curved = np.vstack([np.cos(angles), np.sin(angles)]) / np.sqrt(count)
        curved -= curved.mean(axis=1, keepdims=True) + curved @ straight @ straight.T
        spread, axes = np.linalg.eigh(curved @ curved.T)
        kept = spread > _RIDGE / 100
        basis = np.hstack([straight, curved.T @ (axes[:, kept] / np.sqrt(spread[kept]))])
        shrink = np.r_[shrink, spread[kept] / (spread[kept] + _RIDGE)]
    # Residuals at rows that the fit follows closely are too small, and are scaled back up.
    left = np.sqrt(np.maximum(1 - 1 / size - basis**2 @ (shrink * (2 - shrink)), 1e-3))

    def unfitted(values: Floats) -> Floats:
        return values - values.mean(axis=1, keepdims=True) - (values @ basis * shrink) @ basis.T

    def residual(side: Floats) -> Floats:
        unit = unit_rows(side)
        if ((unit - unit @ straight @ straight.T) ** 2).sum() <= TOLERANCE:
            return np.zeros((2, 1, size))
        # Features of the side itself would follow the given variables too sharply to be regressed away.
        discrete = all(((row == row.min()) | (row == row.max())).all() for row in side)
        remainder = unfitted(side if discrete else _features((unfitted(side) / left).round(10)))
        return np.array([remainder, remainder / np.sqrt(left)])

    return residual


def _compared(x: Floats, y: Floats) -> tuple[float, float]:
    """The statistic and degrees of freedom of the chi-square that matches three moments of the null law."""
    products = (x[1][:, None] * y[1]).reshape(-1, x.shape[-1])
    covariance = products @ products.T
    mean, second, third = (
        np.trace(covariance),
        np.vdot(covariance, covariance),
        np.vdot(covariance @ covariance, covariance),
    )
    if not third > 1e-60:
        return 0.0, 0.0
    df = second**3 / third**2
    # A row's product with itself is in the mean, and adds nothing to the variance.
    second -= (np.einsum("ij,ij->j", products, products) ** 2).sum()
    if not second > 0:
        return 0.0, 0.0
    return max(float((((x[0] @ y[0].T) ** 2).sum() - mean) * np.sqrt(df / second) + df), 0.0), float(df)
