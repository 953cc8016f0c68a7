"""Tests on counts: G², and Mantel's test for a trend between ordered categories."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dsep_engine.citests.margins import BATCH, Batch, Margins, margins_pay
from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, compact, examples, groups
from dsep_engine.citests.tails import chi2_at, log_chi2, smallest
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import members, singletons

_ROWS_PER_DF = 10  # with fewer, the chi-square law fails and G² rejects too often
_TOLERATED_BIAS, _CORRECTABLE_BIAS = 0.05, 0.5  # standard deviations
_DENSE = 256  # strata numbered without closing gaps
_SHARES = np.array([0.4, 0.6])  # of the level, for G² and for the trend


def g_squared(table: Table, requests: Requests, *, ordered: int = 0) -> Results:
    """G² with the degrees of freedom of the levels that occur in each stratum.

    Between two of the `ordered` variables, part of the level goes to a test for a trend.
    """
    counted, results = _Counts(table, requests), blank(len(requests))
    scaled = (singletons(requests.x) | singletons(requests.y)) & ~np.uint64(ordered) == 0
    measures = np.zeros((6, len(requests)))
    for rows, which, span, tallied in counted.batches(requests):
        measures[:, rows] = counted.measured(requests[rows], which, span, tallied, trends=bool(scaled.any()))
    statistic, df, crowded, excess, trend, results["unexplained"] = measures
    sizes, total = counted.sizes, counted.total
    # In thin strata G² runs above its degrees of freedom. Williams's correction comes in where that moves the level.
    bias = excess / np.sqrt(2 * np.maximum(df, 1))
    thin, enough = bias > _TOLERATED_BIAS, (bias < _CORRECTABLE_BIAS) & (df * _ROWS_PER_DF <= crowded)
    statistic = np.maximum(2 * statistic, 0) / (1 + thin * excess / np.maximum(df, 1))
    results["statistic"], results["df"] = statistic, df
    results["log_p"] = np.where(enough, log_chi2(statistic, df), np.nan)
    if (scaled := np.flatnonzero(scaled & enough & (df > 0) & (sizes[requests.x] * sizes[requests.y] > 4))).size:
        parts = np.column_stack([results["log_p"][scaled], log_chi2(trend[scaled], np.ones(1))])
        results["log_p"][scaled] = smallest(parts, _SHARES)
        results["statistic"][scaled] = chi2_at(results["log_p"][scaled], df[scaled])
    results["rows"], results["effective_rows"] = total, crowded
    results["skip"] = np.where(df > 0, Skip.SPARSE, Skip.DETERMINED)
    return results


class _Counts:
    """The distinct rows of a table, with their numbers of cases."""

    def __init__(self, table: Table, requests: Requests) -> None:
        used = int(np.bitwise_or.reduce(requests.given | singletons(requests.x) | singletons(requests.y)))
        cells = table.cells(used)
        first, self.weights = examples(cells), np.bincount(cells, table.cases).round().astype(np.float64)
        self.codes = np.zeros((len(table.columns), len(first)), np.intp)
        for place in members(used):
            self.codes[place] = compact(table.columns[place].values[first].astype(np.intp))
        self.sizes, self.total = self.codes.max(axis=1) + 1, int(self.weights.sum())
        self.inverse, self.n_log_n = (_tabled(formula, self.total, len(table)) for formula in (_inverse, _n_log_n))

    def batches(self, requests: Requests) -> Iterator[Batch]:
        """Statements with about as many strata, counted from a joint table or else row by row."""
        if margins_pay(self.sizes, len(self.weights), len(requests)):
            yield from Margins(self.codes, self.weights, self.sizes).batches(requests)
            return
        path, waiting = [(0, np.zeros(len(self.weights), np.intp), 1)], dict[int, list[tuple[Indices, Indices]]]()

        def packed(sets: list[tuple[Indices, Indices]]) -> Batch:
            rows, strata = zip(*sets, strict=True)
            which, stacked = np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.array(strata)
            span = int(stacked.max()) + 1
            return np.concatenate(rows), which, span, partial(self._tallied, stacked, span)

        for rows in groups(requests.given):
            # Sets come in the order of their masks, so each extends one on the path by its lowest members.
            mask = int(requests.given[rows[0]])
            while mask & -(path[-1][0] & -path[-1][0]) != path[-1][0]:
                path.pop()
            for place in sorted(members(mask & ~path[-1][0]), reverse=True):
                known, strata, span = path[-1]
                strata, span = strata * self.sizes[place] + self.codes[place], span * int(self.sizes[place])
                if span > _DENSE:
                    span = int((strata := compact(strata)).max()) + 1
                path.append((known | 1 << place, strata, span))
            alike = waiting.setdefault(scale := path[-1][2].bit_length() // 2, [])
            alike.append((rows, path[-1][1]))
            if len(alike) * len(rows) * len(self.weights) > BATCH:
                yield packed(waiting.pop(scale))
        yield from map(packed, waiting.values())

    def _tallied(self, strata: Indices, span: int, which: Indices, *sides: Indices) -> Indices:
        """For each entry of `which`, the cases by the levels of its sides and by stratum."""
        levels, cells = 1, np.arange(len(which))[:, None]
        for side in sides:
            size = int(self.sizes[side].max())
            levels, cells = levels * size, cells * size + self.codes.take(side, axis=0)
        cells = cells * span + strata.take(which, axis=0)
        counts = np.bincount(cells.ravel(), np.tile(self.weights, len(which)), len(which) * levels * span)
        return counts.astype(np.intp).reshape(len(which), levels, span)

    def measured(
        self, requests: Requests, which: Indices, span: int, tallied: Callable[..., Indices], *, trends: bool
    ) -> Floats:
        """Half of G², its df, the rows where both sides vary, Williams's excess, Mantel's (1963) chi-square,
        and the lesser share of a side's entropy that the strata leave.
        """
        x, y = requests.x, requests.y
        keys, places = np.unique(np.concatenate([which * 64 + x, which * 64 + y]), return_inverse=True)
        a, b = places.reshape(2, -1)
        counts = tallied(keys // 64, keys % 64)
        totals = counts.sum(axis=1)
        single, spare = self.n_log_n(counts).sum(axis=(1, 2)), np.maximum((counts > 0).sum(axis=1) - 1.0, 0)
        # Williams's series fails for levels seen once or twice, hence the cap.
        rarity = (totals * self.inverse(counts).sum(axis=1) - 1) * np.sqrt(self.inverse(totals) / 6)
        rarity, varies = np.minimum(rarity, spare / 2), np.sign(spare)
        # Statements on the same variables share their joint entropy.
        every = requests.given | singletons(x) | singletons(y)
        _, first, same = np.unique(every, return_index=True, return_inverse=True)
        step = max(BATCH // max(span * int(self.sizes.max()) ** 2, len(self.weights)), 1)
        parts = (first[start : start + step] for start in range(0, len(first), step))
        joint = [self.n_log_n(tallied(which[at], x[at], y[at])).sum(axis=(1, 2)) for at in parts]
        left = self.n_log_n(totals).sum(axis=1) - single
        statistic = np.concatenate(joint)[same] + left[a] - single[b]
        whole = self.n_log_n(totals.sum(axis=1)) - self.n_log_n(counts.sum(axis=2)).sum(axis=1)
        left = (left / np.maximum(whole, 1e-9)).clip(0, 1)
        trend = np.zeros(len(x))
        if trends:
            scores = np.arange(counts.shape[1], dtype=np.float64)
            sums, products = scores @ counts, self.codes * self.weights @ self.codes.T
            means = sums * self.inverse(totals)
            squares = (scores**2 @ counts - sums * means) / np.sqrt(np.maximum(totals - 1, 1))
            trend = (products[x, y] - np.vecdot(sums[a], means[b])) ** 2 / (np.vecdot(squares[a], squares[b]) + 1e-9)
        pairs = (spare, spare), (varies * totals, varies), (rarity, rarity)
        return np.array(
            [statistic, *(np.vecdot(one[a], other[b]) for one, other in pairs), trend, np.minimum(left[a], left[b])]
        )


def _inverse(counts: Indices) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


def _n_log_n(counts: Indices) -> Floats:
    return np.log(np.maximum(counts, 1.0)) * counts


def _tabled(formula: Callable[[Indices], Floats], total: int, rows: int) -> Callable[[Indices], Floats]:
    """Looking up is faster than computing, unless a few rows stand for a great many cases."""
    return formula(np.arange(total + 1)).take if total <= rows else formula
