"""Tests on counts: G², and Mantel's test for a trend between ordered categories."""

from collections.abc import Callable
from math import prod

import numpy as np

from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, compact, examples, groups
from dsep_engine.citests.tails import chi2_at, log_chi2, smallest
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import members, singletons

_ROWS_PER_DF = 10  # with fewer, the chi-square law fails and G² rejects too often
_TOLERATED_BIAS, _CORRECTABLE_BIAS = 0.05, 0.5  # standard deviations
_SHARES = np.array([0.4, 0.6])  # of the level, for G² and for the trend


def g_squared(table: Table, requests: Requests, *, ordered: int = 0) -> Results:
    """G² with the degrees of freedom of the levels that occur in each stratum. All tests share their entropies.

    Between two of the `ordered` variables, part of the level goes to a test for a trend.
    """
    used = int(np.bitwise_or.reduce(requests.given | singletons(requests.x) | singletons(requests.y)))
    cells = table.cells(used)
    first, weights = examples(cells), np.bincount(cells, table.cases).round().astype(np.float64)
    codes = np.zeros((len(table.columns), len(first)), np.intp)
    for place in members(used):
        codes[place] = compact(table.columns[place].values[first].astype(np.intp))
    sizes = (codes.max(axis=1) + 1).tolist()
    total = int(weights.sum())
    inverse, n_log_n = (_tabled(formula, total, len(table)) for formula in (_inverse, _n_log_n))
    repeated = np.tile(weights, len(codes))
    entropies: dict[int, float] = {}
    path = [(0, np.zeros(len(first), np.intp))]

    def strata_of(mask: int) -> Indices:
        # Sets come in the order of their masks, so each extends one on the path by its lowest members.
        while mask & -(path[-1][0] & -path[-1][0]) != path[-1][0]:
            path.pop()
        for place in sorted(members(mask & ~path[-1][0]), reverse=True):
            path.append((path[-1][0] | 1 << place, compact(path[-1][1] * sizes[place] + codes[place])))
        return path[-1][1]

    results = blank(len(requests))
    statistic, df, crowded, excess, trend = np.zeros((5, len(requests)))
    scaled = (singletons(requests.x) | singletons(requests.y)) & ~np.uint64(ordered) == 0
    products = codes * weights @ codes.T if scaled.any() else None
    for rows in groups(requests.given):
        given, x, y = int(requests.given[rows[0]]), requests.x[rows], requests.y[rows]
        strata = strata_of(given)
        totals = np.bincount(strata, weights)
        sides = np.array(sorted({*x.tolist(), *y.tolist()}))
        shape = len(sides), max(sizes[side] for side in sides.tolist()), len(totals)
        joint = (codes[sides] + np.arange(shape[0])[:, None] * shape[1]) * shape[2] + strata
        counts = np.bincount(joint.ravel(), repeated[: joint.size], prod(shape)).astype(np.intp).reshape(shape)
        single, spare = n_log_n(counts).sum(axis=(1, 2)), (counts > 0).sum(axis=1) - 1.0
        # Williams's series fails for levels seen once or twice, hence the cap.
        rarity = np.minimum((totals * inverse(counts).sum(axis=1) - 1) / np.sqrt(6 * totals), spare / 2)
        a, b, varies = sides.searchsorted(x), sides.searchsorted(y), np.sign(spare)
        df[rows], excess[rows] = (spare @ spare.T)[a, b], (rarity @ rarity.T)[a, b]
        crowded[rows] = (varies * totals @ varies.T)[a, b]
        statistic[rows] = n_log_n(totals.astype(np.intp)).sum() - single[a] - single[b]
        if products is not None:
            trend[rows] = _trends(counts, totals, products[np.ix_(sides, sides)])[a, b]
        for row, one, other in zip(rows.tolist(), x.tolist(), y.tolist(), strict=True):
            if (key := given | 1 << one | 1 << other) not in entropies:
                full = (strata * sizes[one] + codes[one]) * sizes[other] + codes[other]
                entropies[key] = n_log_n(np.bincount(full, weights).astype(np.intp)).sum()
            statistic[row] += entropies[key]
    # In thin strata G² runs above its degrees of freedom. Williams's correction comes in where that moves the level.
    bias = excess / np.sqrt(2 * np.maximum(df, 1))
    thin, enough = bias > _TOLERATED_BIAS, (bias < _CORRECTABLE_BIAS) & (df * _ROWS_PER_DF <= crowded)
    statistic = np.maximum(2 * statistic, 0) / (1 + thin * excess / np.maximum(df, 1))
    results["statistic"], results["df"] = statistic, df
    results["log_p"] = np.where(enough, log_chi2(statistic, df), np.nan)
    if (scaled := np.flatnonzero(scaled & enough & (np.take(sizes, requests.x) * np.take(sizes, requests.y) > 4))).size:
        parts = np.column_stack([results["log_p"][scaled], log_chi2(trend[scaled], np.ones(1))])
        results["log_p"][scaled] = smallest(parts, _SHARES)
        results["statistic"][scaled] = chi2_at(results["log_p"][scaled], df[scaled])
    results["rows"], results["effective_rows"] = total, crowded
    results["skip"] = np.where(df > 0, Skip.SPARSE, Skip.DETERMINED)
    return results


def _trends(counts: Indices, totals: Floats, products: Floats) -> Floats:
    """Mantel's (1963) chi-square for each two variables, from their counts by level and stratum."""
    scores = np.arange(counts.shape[1], dtype=np.float64)
    sums = scores @ counts
    squares = scores**2 @ counts - sums**2 / totals
    return (products - sums / totals @ sums.T) ** 2 / np.maximum(squares / np.maximum(totals - 1, 1) @ squares.T, 1e-9)


def _inverse(counts: Indices) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


def _n_log_n(counts: Indices) -> Floats:
    return np.log(np.maximum(counts, 1.0)) * counts


def _tabled(formula: Callable[[Indices], Floats], total: int, rows: int) -> Callable[[Indices], Floats]:
    """Looking up is faster than computing, unless a few rows stand for a great many cases."""
    return formula(np.arange(total + 1)).take if total <= rows else formula
