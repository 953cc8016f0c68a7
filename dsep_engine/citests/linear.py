"""Partial correlation and its kin, for many statements at once from one pass over the rows."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from dsep_engine.citests.table import Design, Indices, Requests, Results, Skip, Table, blank, groups
from dsep_engine.citests.tails import log_beta
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import Masks, singletons

TOLERANCE = 1e-9  # a variable with less than this share of its variance unexplained is determined
_BATCH = 150_000  # numbers in one stack of matrices


def sweep(matrices: Floats, count: int, *, solve: bool = False) -> Floats:
    """Regress, in place, the other variables on the first `count`, and return the rank of those.

    The first two axes hold cross-products, scaled to at most about 1. The trailing block becomes that of the
    residuals, and with `solve` the block above it holds the coefficients. Redundant regressors are passed over.
    """
    rank = np.zeros(matrices.shape[2:])
    for step in range(count):
        usable = matrices[step, step] > TOLERANCE
        row = matrices[step, step + 1 :] * (usable / np.maximum(matrices[step, step], TOLERANCE))
        first = 0 if solve else step + 1
        matrices[first:, step + 1 :] -= matrices[first:, step, None] * row
        matrices[step, step + 1 :] = row
        rank += usable
    return rank


def unit_rows(values: Floats, cases: Floats | None = None) -> Floats:
    """Rows centred and scaled to length 1, or all 0 if constant, so that their products are correlations."""
    if cases is None:
        centred = values - values.mean(axis=1, keepdims=True)
    else:
        centred = (values - values @ cases[:, None] / cases.sum()) * np.sqrt(cases / cases.mean())
    squares = np.einsum("ij,ij->i", centred, centred)
    centred *= ((squares > 1e-24 * values.shape[1]) / np.sqrt(np.maximum(squares, 1e-36)))[:, None]
    return centred


def correlations(values: Floats, cases: Floats | None = None) -> Floats:
    unit = unit_rows(values, cases)
    return unit @ unit.T


def gathered(matrices: Floats, places: Indices) -> Floats:
    """The submatrix at each column of `places`, with the axes (row, column, statement, ...)."""
    return matrices.reshape(-1, *matrices.shape[2:]).take(places[:, None] * len(matrices) + places, axis=0)


def batches(design: Design, *sets: Masks) -> Iterator[tuple[Indices, list[Indices]]]:
    """Statements of one shape, few enough to stay in the cache, with the regressors of each of their sets."""
    widths = [design.widths(masks) for masks in sets]
    for alike in groups(*widths):
        step = max(_BATCH // (2 + sum(int(width[alike[0]]) for width in widths)) ** 2, 1)
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            yield rows, [design.places(masks[rows]) for masks in sets]


def pooled(table: Table, requests: Requests) -> Results:
    """Partial correlation over all rows: Fisher's z, or an F test where a side has several regressors."""
    design, results = table.design, blank(len(requests))
    size = len(table) if table.cases is None else round(table.cases.sum())
    matrix = correlations(design.values, table.cases)
    for rows, (given, x, y) in batches(design, requests.given, singletons(requests.x), singletons(requests.y)):
        stack = gathered(matrix, np.vstack([given, x, y]))
        free = size - 1 - sweep(stack, len(given))
        results[rows] = _judged(stack[len(given) :, len(given) :], len(x), free, size)
    return results


def _judged(residual: Floats, width: int, free: Floats, size: int) -> Results:
    """Test the residual cross-products of two sides, the first `width` wide."""
    diagonal = np.einsum("ii...->i...", residual)
    unexplained = np.minimum(diagonal[:width].max(axis=0), diagonal[width:].max(axis=0))
    scalar = len(residual) == 2
    if scalar:
        explained = residual[0, 1] ** 2 / np.maximum(diagonal[0] * diagonal[1], TOLERANCE**2)
        df, df_left = np.ones_like(free), free - 1
    else:
        explained, df, df_left = _pillai(residual, width, free)
    usable = (unexplained > TOLERANCE) & (df > 0) & (df_left >= 3)
    explained, df_left = np.clip(explained, 0, 1 - 1e-15), np.maximum(df_left, 3)

    results = blank(len(free))
    results["rows"] = results["effective_rows"] = size
    results["df"], results["unexplained"] = df, unexplained
    results["skip"] = np.where(free < len(residual) + 2, Skip.FEW_ROWS, Skip.DETERMINED)
    if scalar:
        z = np.arctanh(np.sqrt(explained)) * np.sqrt(df_left - 1)
        results["statistic"], log_p = z * z, np.log(2) + special.log_ndtr(-z)
    else:
        bartlett = -(df_left + df / 2 - 1) * np.log1p(-explained)  # the likelihood ratio, with his correction
        results["statistic"], log_p = bartlett, log_beta(explained, df, df_left)
    results["log_p"] = np.where(usable, log_p, np.nan)
    return results


def _pillai(residual: Floats, width: int, free: Floats) -> tuple[Floats, Floats, Floats]:
    """Pillai's trace as an explained share with its degrees of freedom: the plain F test if a side is one number."""
    after = residual.copy()
    rank_x = sweep(after, width)
    before = residual[width:, width:]
    system = np.concatenate([before, before - after[width:, width:]], axis=1)
    rank_y = sweep(system, len(before), solve=True)
    least = np.minimum(rank_x, rank_y)
    trace = np.einsum("ii...->...", system[:, len(before) :])
    return trace / np.maximum(least, 1), rank_x * rank_y, least * (free - rank_x - rank_y + least)
