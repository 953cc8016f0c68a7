"""What dependent rows are worth to one test, after Dutilleul (1993).

The rows are turned into coordinates that vary independently: the means of units, and the cosine waves of a series.
These fall into bands of like variance. A sum of products varies more than over independent rows by as much as both
factors crowd into the same bands. What the table's layout explains, such as the means of domains, is not noise.
"""

import numpy as np
from scipy import fft, sparse, special

from dsep_engine.citests.coding import Rows
from dsep_engine.citests.ordering import MOST_CODES
from dsep_engine.citests.residuals import Features, Fits
from dsep_engine.citests.table import Indices, Table, compact, midranks
from dsep_engine.data.columns import Floats
from dsep_engine.values.sets import members, singletons

_LEAST_BAND, _FEW_CODES = 4, 12
_JUMPS = 1.7  # runs that both sides share count 1.5 times as much if equally long, and twice if of any length
_WIDENING = 1.5
_TRENDING = 0.3  # the span of a straight line is 0.35 of its rows
_CACHED = 200_000  # numbers
_FINE = 600  # coordinates in which the regressors' share is worked out; in wider bands it hardly matters


def layout(table: Table, rows: Indices, keys: int, *, fine: bool = False) -> Floats:
    """Orthonormal rows that span the levels and trends of these variables, and if `fine` more codes and waves."""
    blocks = [np.ones((1, len(rows)))]
    for place in members(keys):
        values = table.columns[place].values[rows]
        distinct = np.unique(values)
        if table.columns[place].levels or len(distinct) <= min(MOST_CODES if fine else _FEW_CODES, len(rows) / 5):
            blocks.append(values == distinct[1:, None])
        else:
            # Time may act through any smooth drift, so far as the rows can tell that from a series' own wandering.
            count = int(np.clip(len(rows) // 60, 4, 40)) if table.columns[place].kind == "time" else 4
            ranks = np.nan_to_num(midranks(values), nan=0.5)
            if fine:  # in ranks alone the tails are too narrow to follow
                count = max(count, min(len(rows) // 15, 20))
                ranks = (ranks + special.ndtri(ranks) / 7 + 0.5) / 2
            blocks += [ranks[None], np.cos(np.pi * np.arange(2, count)[:, None] * ranks)]
    spanned = np.vstack(blocks)
    spread, axes = np.linalg.eigh(spanned @ spanned.T)
    return (axes[:, spread > 1e-6] / np.sqrt(spread[spread > 1e-6])).T @ spanned


class Bands:
    """The bands of some rows of a table, and the part in each of the regressors `values`."""

    def __init__(self, table: Table, rows: Indices, values: Rows) -> None:
        assert table.dependence is not None
        found, self.size = table.dependence, len(rows)
        self.masks = found.keys, found.stretches
        self.units = None if found.units is None else compact(found.units[rows])
        self.fixed = layout(table, rows, found.keys).astype(np.float32)
        widths, free, self.means = [], [], None
        if self.units is not None:
            counts = np.bincount(self.units)
            places = np.argsort(np.argsort(-counts, kind="stable"))
            weights = counts[self.units].astype(np.float32) ** -0.5
            self.means = sparse.csr_array((weights, (places[self.units], np.arange(self.size))))
            widths += _by_size(np.sort(counts)[::-1])
            free += widths
        self.order, self.excess = None, _JUMPS if found.jumps else 1
        if found.span:
            self.order = slice(None) if self.units is None else np.argsort(self.units, kind="stable")
            self.length = fft.next_fast_len(self.size, real=True)
            waves = _widening(self.length, max(_LEAST_BAND + len(self.fixed), round(self.size / 4 / found.span)))
            if found.span > _TRENDING * self.size and self.units is None and waves[0] > 2:
                waves[:1] = 2, waves[0] - 2  # the constant and one wave, which a trend fills alone
            kept = np.full(self.length, self.size / self.length)
            if self.units is not None:
                kept *= 1 - _in_means(counts, self.length)
            widths += waves
            free += np.add.reduceat(kept, np.cumsum(waves) - waves).tolist()
        self.starts = np.cumsum(widths) - widths
        self.fixed_parts = self._turned(self.fixed)
        self.free = np.append(free, max(self.size - sum(free), 0))  # the last band holds the rest
        self.fixed_share = self._energies(self.fixed_parts, np.ones(len(self.fixed))).sum(axis=0)
        self.narrow = np.flatnonzero((np.array(widths) <= _FINE) & (self.starts <= 2 * _FINE))
        few_at_once = np.array_split(values, min(values.size // _CACHED + 1, len(values)))
        within = np.vstack([self._turned(part)[:, : 3 * _FINE].copy() for part in few_at_once])
        within -= values @ self.fixed.T @ self.fixed_parts[:, : 3 * _FINE]
        fine = np.split(within, self.starts[1:], axis=1)
        self.products = np.array([fine[band] @ fine[band].T / self.size for band in self.narrow], np.float64)

    def _turned(self, values: Rows) -> Rows:
        parts = []
        if self.means is not None:
            parts.append((self.means @ values.T).T)
        if self.order is not None:
            values = values if self.means is None else values - (self.means.T @ parts[0].T).T
            parts.append(fft.dct(values[:, self.order], n=self.length, norm="ortho"))
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _energies(self, turned: Rows, totals: Floats) -> Floats:
        banded = np.add.reduceat(np.square(turned), self.starts, axis=1)
        return np.column_stack([banded, np.maximum(totals - banded.sum(axis=1), 0)])

    def inflation(self, found: Features, fits: Fits, sides: Indices) -> Floats:
        """For each two groups of features, how many times more their products vary than over independent rows."""
        turned, fixed = self._turned(found.values), found.values @ self.fixed.T
        totals = np.vecdot(found.values, found.values)
        scale = np.maximum(found.groups @ totals, 1e-9)[:, None]
        whole = found.groups @ self._energies(turned, totals) / scale
        noise = (
            found.groups @ self._energies(turned - fixed @ self.fixed_parts, totals - np.vecdot(fixed, fixed)) / scale
        )
        # The fit takes most from the bands in which the regressors themselves vary.
        taken = self.free * (fits.ranks[:, None] / self.size)
        if len(self.narrow):
            products = self.products.take(fits.places, axis=1).take(fits.places, axis=2).reshape(len(self.narrow), -1)
            taken[:, self.narrow] = (fits.axes @ fits.axes.swapaxes(1, 2)).reshape(len(taken), -1) @ products.T
        free = np.maximum(self.free - taken - self.fixed_share, 0.2 * self.free)[found.fit]
        density = noise / np.maximum(free, 0.5)
        layout_part = np.maximum(whole - noise - density * self.fixed_share, 0)
        # Against a fixed side, a variance judged from few coordinates calls for Student's wider limits.
        against = layout_part @ (density * (1 + 2.5 / np.maximum(free, 1))).T
        shares = layout_part.sum(axis=1)
        uneven = 0.3 * (self.units is not None or self.excess > 1)  # a narrow band of units is never quite flat
        variance = density * (free + uneven) @ density.T + against + against.T + np.outer(shares, shares) / self.size
        # Two columns in long stretches may coincide by chance, so between them the layout counts as noise.
        is_key, in_stretches = (singletons(sides.repeat(2)) & np.uint64(mask) != 0 for mask in self.masks)
        doubtful, crowding = np.outer(is_key, in_stretches), whole / np.maximum(self.free, 0.5) @ whole.T
        variance = np.where(doubtful | doubtful.T, crowding, variance)
        return 1 + np.maximum(variance * (self.size - fits.ranks[found.fit]) - 1, 0) * self.excess


def _by_size(counts: Indices) -> list[int]:
    """Bands of units of like size, from their sizes in falling order."""
    widths = [0]
    for width in np.unique(-np.floor(np.log2(counts)), return_counts=True)[1].tolist():
        if widths[-1] >= _LEAST_BAND and width >= _LEAST_BAND:
            widths.append(0)
        widths[-1] += width
    return widths


def _widening(length: int, first: int) -> list[int]:
    edges = [0, min(first, length)]
    while edges[-1] < length:
        step = min(max(first, round(edges[-1] * (_WIDENING - 1))), max(length // 8, first))
        edges.append(edges[-1] + step if edges[-1] + 1.5 * step < length else length)
    return np.diff(edges).tolist()


def _in_means(counts: Indices, length: int) -> Floats:
    """The share of each wave that lies in the means of consecutive units of these sizes."""
    sizes, times = np.unique(counts, return_counts=True)
    angles = np.pi * (np.arange(length) + 0.01) / (2 * length)
    return times / sizes @ np.sin(sizes[:, None] * angles) ** 2 / np.sin(angles) ** 2 / counts.sum()
