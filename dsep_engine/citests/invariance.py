"""A continuous variable against a context: does its mean, a slope or its spread change?

One regression on the given variables is fitted to all levels of the context. If the variable is invariant, the
residuals look alike at every level. Three F tests ask whether they do. The residuals are clipped first, which keeps
the level under heavy tails and in small domains, where a Gaussian likelihood ratio rejects far too often.
"""

from itertools import pairwise

import numpy as np

from dsep_engine.citests.linear import TOLERANCE, batches, gathered, sweep, unit_rows
from dsep_engine.citests.table import Design, Indices, Requests, Results, Skip, Table, blank, compact, groups
from dsep_engine.citests.tails import chi2_of, combined, log_chi2
from dsep_engine.data.columns import Column, Floats
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.sets import Masks, singletons

_CLIP = 2.0  # in mean absolute residuals: 1.6 standard deviations of normal noise
_MISFIT = 0.06  # the share of residual variance that curvature may pass off as slopes, where ranges do not overlap
_WILD = 0.35  # clipping keeps about 0.8 of the sum of squares of normal noise
_REFITS = 10
_BLOCK = 65_536  # residuals held at once


def invariance(table: Table, requests: Requests) -> Results:
    """Test each `x` against the context `y`, inside the strata of the given categorical contexts."""
    results = blank(len(requests))
    strata = requests.given & np.uint64(table.contexts & table.categorical)
    for rows in groups(strata, requests.y):
        mask, context = int(strata[rows[0]]), table.columns[requests.y[rows[0]]]
        x, given = singletons(requests.x[rows]), requests.given[rows] & ~np.uint64(mask)
        used = np.bitwise_or.reduce(x | given) >> table.design.owner.astype(np.uint64) & np.uint64(1) != 0
        totals, varied, enough = np.zeros((10, len(rows))), False, False
        for stratum in table.strata(mask):
            levels = _levels(context.at(stratum))
            counts = np.bincount(levels)
            varied |= len(counts) > 1
            if len(counts) > 1 and len(levels) - counts.max() >= MIN_ROWS:
                enough = True
                order = np.arange(len(table))[stratum][np.argsort(levels, kind="stable")]
                values = unit_rows(table.design.values[used].take(order, axis=1))
                totals += _Stratum(Design(values, table.design.owner[used]), counts).test(x, given)
        statistics, dfs, (misfit, size, effective, unexplained) = np.split(totals, [3, 6])
        found = blank(len(rows), Skip.FEW_ROWS if varied and not enough else Skip.DETERMINED)
        found["log_p"] = _overall(statistics, dfs, misfit)
        found["statistic"], found["df"] = statistics.sum(axis=0), dfs.sum(axis=0)
        found["rows"], found["effective_rows"] = size, effective
        found["unexplained"] = unexplained / np.maximum(size, 1)
        results[rows] = found
    return results


def _overall(statistics: Floats, dfs: Floats, misfit: Floats) -> Floats:
    """One log p from the tests of mean, slopes and spread.

    Where the given variables cover other ranges at each level, the slightest curvature looks like a change of slope.
    There the slopes stay out of the combination, and count only for what they show beyond that `misfit`.
    """
    parts, apart = log_chi2(statistics, dfs), misfit > 2
    parts[1, apart] = np.nan
    gross = log_chi2(statistics[1] - misfit, dfs[1]) + np.log(10)  # a tenth of the level, so that the whole keeps it
    return np.fmin(combined(parts), np.where(apart, np.minimum(gross, 0), np.nan))


def _levels(context: Column) -> Indices:
    """The context's level in each row. A continuous one is cut at its quantiles."""
    values = context.values
    if context.levels:
        return compact(values.astype(np.intp))
    count = int(np.clip(len(values) // 30, 2, 8 if context.kind == "time" else 4))
    cuts = np.quantile(values, np.arange(1, count) / count, method="lower")
    return compact(np.searchsorted(cuts, values) + np.searchsorted(cuts, values, side="right") * _tied(values, cuts))


def _tied(values: Floats, cuts: Floats) -> bool:
    """Whether a cut is a common value, such as a dose of zero, which then gets a level to itself."""
    return bool(np.isin(values, cuts).mean() > 0.25 and len(values) > 30)


class _Stratum:
    """Rows sorted by the context's level, with the cross-products of the regressors at each level."""

    def __init__(self, design: Design, counts: Indices) -> None:
        self.design, self.counts, self.size = design, counts, int(counts.sum())
        self.parts = [slice(*ends) for ends in pairwise(np.r_[0, np.cumsum(counts)])]
        values = design.values
        self.means = np.stack([values[:, part].mean(axis=1) for part in self.parts], axis=-1)
        centred = (values[:, part] - self.means[:, [level]] for level, part in enumerate(self.parts))
        self.within = np.stack([block @ block.T for block in centred], axis=-1)
        self.pooled = values @ values.T
        self.padded = np.vstack([values, np.ones(self.size)])

    def test(self, x: Masks, given: Masks) -> Floats:
        """For each statement: three statistics, their degrees of freedom, the misfit allowed, and the rows used."""
        totals = np.zeros((10, len(x)))
        for rows, (places, response) in batches(self.design, given, x, depth=len(self.counts) + 2):
            count = len(places)
            stack = gathered(self.pooled, np.vstack([places, response]))
            rank = sweep(stack, count, solve=True)
            recipes = np.zeros((len(rows), len(self.padded)))
            recipes[np.arange(len(rows)), places] = -stack[:count, count]
            recipes[np.arange(len(rows)), response[0]] = 1
            unexplained = stack[count, count]
            statistics, dfs, apart = self._changes(places, *self._robust_scores(places, recipes, unexplained))
            usable = (unexplained > TOLERANCE) & (self.size - rank >= MIN_ROWS) & (dfs.sum(axis=0) > 0)
            # Two equal domains count in full; a small domain counts about four times its rows.
            effective = min(4 * self.counts.min() * (1 - self.counts.min() / self.size), self.size)
            sizes = np.broadcast_arrays(_MISFIT * apart**2 * self.size, self.size, effective, unexplained * self.size)
            totals[:, rows] = np.vstack([statistics, dfs, sizes]) * usable
        return totals

    def _robust_scores(self, places: Indices, recipes: Floats, unexplained: Floats) -> tuple[Floats, Floats]:
        """Where wild values have pulled the least-squares fit, Huber's iteration pulls it back."""
        count = len(places)
        products, squares, bounds = self._scores(recipes, None)
        wild = np.flatnonzero((squares[0] * self.size * bounds**2 < _WILD * unexplained) & (unexplained > TOLERANCE))
        for _ in range(_REFITS):
            if not len(wild):
                break
            totals = products[:, wild].sum(axis=-1) * (bounds[wild] * np.sqrt(self.size))[:, None]
            crossed = totals[0, np.arange(len(wild)), places[:, wild]]
            system = np.concatenate([gathered(self.pooled, places[:, wild]), crossed[:, None]], axis=1)
            sweep(system, count, solve=True)
            recipes[wild, places[:, wild]] -= system[:, count]
            recipes[wild, -1] -= totals[0, :, -1] / self.size
            narrower = np.maximum(1.1 * _CLIP * totals[1, :, -1] / self.size, 1e-100)
            moving = narrower < 0.9 * bounds[wild]
            products[:, wild], squares[:, wild], bounds[wild] = self._scores(recipes[wild], narrower)
            wild = wild[moving]
        return products, squares

    def _scores(self, recipes: Floats, bounds: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Clipped residuals and their sizes: products with the regressors at each level, and with each other."""
        count, width = recipes.shape
        products, squares, used = np.empty((2, count, width, len(self.parts))), np.empty((2, count)), np.empty(count)
        step = max(_BLOCK // self.size, 8)
        for start in range(0, count, step):
            rows = slice(start, start + step)
            clipped, sizes = both = np.empty((2, len(recipes[rows]), self.size))
            np.matmul(recipes[rows], self.padded, out=clipped)
            if bounds is None:
                used[rows] = np.maximum(_CLIP * np.abs(clipped, out=sizes).mean(axis=1), 1e-100)
            else:
                used[rows] = bounds[rows]
            for residuals, bound in zip(clipped, used[rows], strict=True):
                residuals.clip(-bound, bound, out=residuals)
            np.abs(clipped, out=sizes)
            scale = 1 / (used[rows] * np.sqrt(self.size))
            for level, part in enumerate(self.parts):
                products[:, rows, :, level] = both[:, :, part] @ self.padded[:, part].T * scale[:, None]
            squares[:, rows] = np.vecdot(both, clipped) * scale**2
        return products, squares, used

    def _changes(self, places: Indices, products: Floats, squares: Floats) -> tuple[Floats, Floats, Floats]:
        """Compare three nested fits to the scores: one for all levels, an intercept for each, and a fit for each.

        Also tells how far apart the levels lie in the regressors, from 0 to 1 (one minus Wilks's lambda).
        """
        count, levels, statements = len(places), len(self.counts), np.arange(products.shape[1])
        sums = products[:, :, -1]
        crossed = products[:, statements, places]
        centred = crossed - sums[:, None] * self.means[places]
        raw = np.array([[squares[0], squares[1]], [squares[1], squares[0]]])

        # The last axis holds each level alone, then all with their own intercepts, then all as one.
        stack = np.zeros((count + 2, count + 2, len(statements), levels + 2))
        stack[:count, :count, :, :levels] = within = gathered(self.within, places)
        stack[:count, :count, :, -2] = within.sum(axis=-1)
        stack[:count, :count, :, -1] = gathered(self.pooled, places)
        stack[count:, :count] = np.concatenate([centred, np.stack([centred.sum(-1), crossed.sum(-1)], axis=-1)], -1)
        stack[:count, count:] = stack[count:, :count].swapaxes(0, 1)
        stack[count:, count:, :, -2] = own = raw - (sums[:, None] * sums / self.counts).sum(axis=-1)
        stack[count:, count:, :, -1] = raw - sums.sum(axis=-1)[:, None] * sums.sum(axis=-1) / self.size
        ranks = sweep(stack, count)
        pivots = np.maximum(np.einsum("ii...->i...", stack)[:count], TOLERANCE)
        apart = 1 - (pivots[..., -2] / pivots[..., -1]).prod(axis=0)
        fitted = np.array([1 + ranks[:, -1], levels + ranks[:, -2], levels + ranks[:, :levels].sum(axis=1)])
        left = stack[count, count]
        location = np.array([left[:, -1], left[:, -2], own[0, 0] + left[:, :levels].sum(axis=1)])
        # Skewed noise ties a residual's size to its sign, so that part is taken out.
        sweep(stack[count:, count:], 1)
        spread = stack[-1, -1]

        before = np.array([location[0], location[1], spread[:, -1]])
        after = np.array([location[1], location[2], spread[:, -2]])
        dfs = np.array([fitted[1] - fitted[0], fitted[2] - fitted[1], fitted[1] - fitted[0]])
        dfs_left = self.size - np.array([fitted[1], fitted[2], fitted[1] + 1])
        usable = (before > TOLERANCE) & (dfs > 0) & (dfs_left >= 3) & (dfs[0] > 0)
        return chi2_of(1 - after / np.maximum(before, TOLERANCE), dfs, dfs_left) * usable, dfs * usable, apart
