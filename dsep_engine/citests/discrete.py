"""Tests on counts: G², and Mantel's test for a trend between ordered categories."""

from collections.abc import Iterator

import numpy as np

from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, compact, examples, groups
from dsep_engine.citests.tails import chi2_at, log_chi2, smallest
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import members, singletons

_ROWS_PER_DF = 10  # with fewer, the chi-square law fails and G² rejects too often
_TOLERATED_BIAS, _CORRECTABLE_BIAS = 0.05, 0.5  # standard deviations
_DENSE = 256  # strata numbered without closing gaps
_BATCH = 300_000  # numbers handled at once
_NOWHERE = -(2**40)  # clipped to the joint table's first cell, which is empty
_SHARES = np.array([0.4, 0.6])  # of the level, for G² and for the trend


def g_squared(table: Table, requests: Requests, *, ordered: int = 0) -> Results:
    """G² with the degrees of freedom of the levels that occur in each stratum.

    Between two of the `ordered` variables, part of the level goes to a test for a trend.
    """
    counted, results = _Counts(table, requests), blank(len(requests))
    scaled = requests.sides & ~np.uint64(ordered) == 0
    measures = np.zeros((6, len(requests)))
    for rows, which, strata in counted.batches(requests):
        measures[:, rows] = counted.measured(requests[rows], which, strata, trends=bool(scaled.any()))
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
        used = int(np.bitwise_or.reduce(requests.involved))
        cells = table.cells(used)
        first, self.weights = examples(cells), np.bincount(cells, table.cases).round().astype(np.float64)
        self.codes = np.zeros((len(table.columns), len(first)), np.intp)
        for place in members(used):
            self.codes[place] = compact(table.columns[place].values[first].astype(np.intp))
        self.sizes, self.total = self.codes.max(axis=1) + 1, int(self.weights.sum())
        # A joint table pays if it is well filled, and its totals are fewer than the rows that would be counted.
        self.extents = self.sizes + (self.sizes > 1)
        self.is_joint = self.sizes.prod(dtype=float) <= 2 * len(first)
        self.is_joint &= self.extents.prod(dtype=float) <= min(len(first) * len(requests), 10 * _BATCH)
        if self.is_joint:
            self._join()
        else:
            self.distinct = Table(tuple(column.at(first) for column in table.columns))

    def _join(self) -> None:
        """One table of all the variables. Along each that varies, the total comes first and then the levels."""
        self.strides = np.cumprod(self.extents) // self.extents * (self.sizes > 1)
        joint = np.bincount(1 + self.strides @ (self.codes + 1), self.weights, 1 + self.extents.prod())
        self.joint, levels = joint.astype(np.intp), np.arange(self.sizes.max())
        for place in np.flatnonzero(self.strides):
            along = self.joint[1:].reshape(-1, self.extents[place], self.strides[place])
            along[:, 0] = along[:, 1:].sum(axis=1)
        self.offsets = np.where(levels < self.sizes[:, None], np.outer(self.strides, levels + 1), _NOWHERE)

    def batches(self, requests: Requests) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Statements with about as many strata, and the number of each one's set.

        With them comes, for each set, where its strata start in the joint table, or else the stratum of each row.
        """
        masks, sets = np.unique(requests.given, return_inverse=True)
        given = masks[:, None] & singletons(np.arange(len(self.sizes))) != 0
        bases = np.where(given, self.sizes, 1.0)
        units, spans = np.cumprod(bases, axis=1) / bases, bases.prod(axis=1)
        for alike in groups((np.log2(spans).clip(4) // 2)[sets]):
            span = int(spans[sets[alike]].max())
            step = max(_BATCH // (span * int(self.sizes.max()) if self.is_joint else len(self.weights)), 16)
            for rows in np.split(alike[sets[alike].argsort()], range(step, len(alike), step)):
                own, which = np.unique(sets[rows], return_inverse=True)
                if self.is_joint:
                    levels = np.arange(span) // units[own, :, None].astype(np.intp) % self.sizes[:, None]
                    starts = 1 + np.einsum("sv,svk->sk", given[own] * self.strides, levels + 1)
                    yield rows, which, np.where(np.arange(span) < spans[own, None], starts, _NOWHERE)
                elif span > _DENSE:
                    yield rows, which, np.array([self.distinct.cells(mask) for mask in masks[own].tolist()])
                else:
                    yield rows, which, (given[own] * units[own] @ self.codes).astype(np.intp)

    def _tallied(self, strata: Indices, which: Indices, *sides: Indices) -> Indices:
        """For each entry of `which`, the cases by the levels of its sides and by stratum."""
        cells = strata.take(which, axis=0)
        if self.is_joint:
            for side in sides:
                offsets = self.offsets[side, None, : self.sizes[side].max(), None]
                cells = cells.reshape(len(which), -1, 1, strata.shape[1]) + offsets
            return self.joint.take(cells.reshape(len(which), -1, strata.shape[1]), mode="clip")
        size = span = int(strata.max()) + 1
        for side in sides:
            cells += (self.codes * size).take(side, axis=0)
            size *= int(self.sizes[side].max())
        cells += np.arange(0, len(which) * size, size)[:, None]
        counts = np.bincount(cells.ravel(), np.tile(self.weights, len(which)), len(which) * size)
        return counts.astype(np.intp).reshape(len(which), -1, span)

    def measured(self, requests: Requests, which: Indices, strata: Indices, *, trends: bool) -> Floats:
        """Half of G², its df, the rows where both sides vary, Williams's excess, Mantel's (1963) chi-square,
        and the lesser share of a side's entropy that the strata leave.
        """
        x, y = requests.x, requests.y
        keys, places = np.unique(np.concatenate([which * 64 + x, which * 64 + y]), return_inverse=True)
        a, b = places.reshape(2, -1)
        counts = self._tallied(strata, keys // 64, keys % 64)
        totals = counts.sum(axis=1)
        single, spare = _n_log_n(counts).sum(axis=(1, 2)), np.maximum((counts > 0).sum(axis=1) - 1.0, 0)
        # Williams's series fails for levels seen once or twice, hence the cap.
        rarity = (totals * _inverse(counts).sum(axis=1) - 1) * np.sqrt(_inverse(totals) / 6)
        rarity, varies = np.minimum(rarity, spare / 2), np.sign(spare)
        # Statements on the same variables share their joint entropy.
        every = requests.involved
        _, first, same = np.unique(every, return_index=True, return_inverse=True)
        step = max(_BATCH // (totals.shape[1] * int(self.sizes.max()) ** 2), 1)
        parts = (first[start : start + step] for start in range(0, len(first), step))
        joint = [_n_log_n(self._tallied(strata, which[at], x[at], y[at])).sum(axis=(1, 2)) for at in parts]
        entropy_in_strata = _n_log_n(totals).sum(axis=1) - single
        statistic = np.concatenate(joint)[same] + entropy_in_strata[a] - single[b]
        entropy = _n_log_n(totals.sum(axis=1)) - _n_log_n(counts.sum(axis=2)).sum(axis=1)
        share = (entropy_in_strata / np.maximum(entropy, 1e-9)).clip(0, 1)
        trend = np.zeros(len(x))
        if trends:
            scores = np.arange(counts.shape[1], dtype=np.float64)
            sums, products = scores @ counts, self.codes * self.weights @ self.codes.T
            means = sums * _inverse(totals)
            squares = (scores**2 @ counts - sums * means) / np.sqrt(np.maximum(totals - 1, 1))
            trend = (products[x, y] - np.vecdot(sums[a], means[b])) ** 2 / (np.vecdot(squares[a], squares[b]) + 1e-9)
        pairs = (spare, spare), (varies * totals, varies), (rarity, rarity)
        return np.array(
            [statistic, *(np.vecdot(one[a], other[b]) for one, other in pairs), trend, np.minimum(share[a], share[b])]
        )


def _inverse(counts: Indices) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


def _n_log_n(counts: Indices) -> Floats:
    return np.log(np.maximum(counts, 1.0)) * counts
