"""Likelihood-ratio tests for a categorical variable: G² on counts, and logistic regression on anything."""

from collections.abc import Callable
from functools import cache
from math import prod

import numpy as np

from dsep_engine.citests.linear import TOLERANCE, unit_rows
from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, compact, examples, groups
from dsep_engine.citests.tails import log_chi2
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import members, singletons

_ROWS_PER_DF = 10  # with fewer, the chi-square law fails and G² rejects too often
_TOLERATED_BIAS, _CORRECTABLE_BIAS = 0.05, 0.5  # standard deviations
_ROWS_PER_PARAMETER = 30  # with fewer in a domain, it gets its own intercept but shares the slopes


def g_squared(table: Table, requests: Requests) -> Results:
    """G² with the degrees of freedom of the levels that occur in each stratum. All tests share their entropies."""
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
    statistic, df, crowded, excess = np.zeros((4, len(requests)))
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
    results["rows"], results["effective_rows"] = total, crowded
    results["skip"] = np.where(df > 0, Skip.SPARSE, Skip.DETERMINED)
    return results


def _inverse(counts: Indices) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


def _n_log_n(counts: Indices) -> Floats:
    return np.log(np.maximum(counts, 1.0)) * counts


def _tabled(formula: Callable[[Indices], Floats], total: int, rows: int) -> Callable[[Indices], Floats]:
    """Looking up is faster than computing, unless a few rows stand for a great many cases."""
    return formula(np.arange(total + 1)).take if total <= rows else formula


def logistic(table: Table, requests: Requests) -> Results:
    """Multinomial logistic regression of `x`, with and without `y`. Two of a kind take turns, and are averaged."""
    design, discrete_contexts = table.design, table.contexts & table.categorical
    strata_of = cache(lambda mask: [np.arange(len(table))[rows] for rows in table.strata(mask)])

    @cache
    def fit(response: int, regressors: int, contexts: int) -> Floats:
        features = design.values[np.isin(design.owner, list(members(regressors)))]
        outcome = table.columns[response].values.astype(np.intp)
        return np.sum([_deviance(compact(outcome[rows]), features[:, rows]) for rows in strata_of(contexts)], axis=0)

    def gain(response: int, other: int, given: int) -> Floats:
        both = given | 1 << other
        contexts = both & discrete_contexts
        parameters = np.isin(design.owner, list(members(both & ~contexts))).sum() + 1
        parameters *= len(table.columns[response].levels) - 1
        if min(map(len, strata_of(contexts))) < _ROWS_PER_PARAMETER * parameters:
            contexts = 0
        without, with_other = (fit(response, mask & ~contexts, mask & contexts) for mask in (given, both))
        return np.array([without[0] - with_other[0], with_other[1] - without[1], with_other[1]])

    results = blank(len(requests))
    found = np.zeros((len(requests), 3))
    for row, (x, y, given) in enumerate(requests):
        alike = table.categorical >> y & 1 and table.contexts >> x & 1 == table.contexts >> y & 1
        turns = np.array([gain(x, y, given), *([gain(y, x, given)] if alike else [])])
        found[row] = turns.mean(axis=0) * (turns[:, 1].min() > 0)
    statistic, df, parameters = found.T
    results["statistic"], results["df"] = np.maximum(statistic, 0), df
    results["log_p"] = np.where(parameters * _ROWS_PER_DF <= len(table), log_chi2(statistic, df), np.nan)
    results["rows"] = results["effective_rows"] = len(table)
    results["skip"] = np.where(df > 0, Skip.SPARSE, Skip.DETERMINED)
    return results


def _deviance(outcome: Indices, features: Floats) -> tuple[float, int]:
    """The deviance at the best fit, by damped Newton steps, and the number of parameters."""
    size, classes = len(outcome), int(outcome.max())
    if not classes:
        return 0.0, 0
    unit = unit_rows(features)
    spread, axes = np.linalg.eigh(unit @ unit.T)
    kept = spread > TOLERANCE
    basis = np.vstack([np.full(size, size**-0.5), (axes[:, kept] / np.sqrt(spread[kept])).T @ unit])
    observed, counts = outcome == np.arange(1, classes + 1)[:, None], np.bincount(outcome)

    def evaluate(logits: Floats) -> tuple[float, Floats]:
        top = np.maximum(logits.max(axis=0), 0)
        odds = np.exp(logits - top)
        total = odds.sum(axis=0) + np.exp(-top)
        return 2 * float((np.log(total) + top).sum() - np.vdot(logits, observed)), odds / total

    logits = np.log(counts[1:] / counts[0])[:, None] + np.zeros(size)
    deviance, chances = evaluate(logits)
    for _ in range(40):
        weighted = (chances[:, None] * basis).reshape(-1, size)
        curvature = 1e-10 * np.eye(len(weighted)) - weighted @ weighted.T
        for start in range(0, len(weighted), len(basis)):
            block = slice(start, start + len(basis))
            curvature[block, block] += weighted[block] @ basis.T
        slope = ((observed - chances) @ basis.T).ravel()
        change = np.linalg.solve(curvature, slope)
        if (gain := float(change @ slope)) < 1e-3:
            deviance -= gain  # what the last step would bring
            break
        step = change.reshape(classes, -1) @ basis
        while (trial := evaluate(logits + step))[0] > deviance + 1e-9:
            step /= 2
        logits, (deviance, chances) = logits + step, trial
    return deviance, classes * len(basis)
