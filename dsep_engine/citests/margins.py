"""One joint table with all its margins, in which the counts of any set of variables are looked up."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dsep_engine.citests.table import Indices, Requests, groups
from dsep_engine.data.columns import Floats

# Some statements, the set of each, the most strata of those sets, and what counts cases by set and sides.
Batch = tuple[Indices, Indices, int, Callable[..., Indices]]
BATCH = 300_000  # numbers handled at once
_NOWHERE = -(2**40)  # clipped to the first cell, which is empty


def margins_pay(sizes: Indices, distinct: int, statements: int) -> bool:
    """Whether the joint table is well filled, and its margins are fewer than the rows that would be counted."""
    levels = sizes[sizes > 1].tolist()
    cells = math.prod(size + 1 for size in levels)
    return math.prod(levels) <= 2 * distinct and cells <= min(distinct * statements, 10 * BATCH)


class Margins:
    """Along each variable that varies, the total comes first and then the levels."""

    def __init__(self, codes: Indices, weights: Floats, sizes: Indices) -> None:
        self.sizes, varying = sizes, np.flatnonzero(sizes > 1)
        strides = np.zeros_like(sizes)
        strides[varying] = np.cumprod(sizes[varying] + 1) // (sizes[varying] + 1)
        self.cells = np.bincount(1 + strides @ (codes + 1), weights, 2 + strides @ sizes).astype(np.intp)
        for place in varying:
            along = self.cells[1:].reshape(-1, sizes[place] + 1, strides[place])
            along[:, 0] = along[:, 1:].sum(axis=1)
        levels = np.arange(sizes.max())
        self.strides, self.offsets = strides, np.where(levels < sizes[:, None], np.outer(strides, levels + 1), _NOWHERE)

    def batches(self, requests: Requests) -> Iterator[Batch]:
        """Statements with about as many strata."""
        masks, sets = np.unique(requests.given, return_inverse=True)
        given = (masks[:, None] >> np.arange(len(self.sizes), dtype=np.uint64) & np.uint64(1)).astype(np.intp)
        bases = self.sizes**given
        units, spans = np.cumprod(bases, axis=1) // bases, bases.prod(axis=1)
        for alike in groups((np.log2(spans).clip(4) // 2)[sets]):
            span = int(spans[sets[alike]].max())
            step, strata = max(BATCH // (span * int(self.sizes.max())), 1), np.arange(span)
            for rows in np.split(alike, range(step, len(alike), step)):
                own, which = np.unique(sets[rows], return_inverse=True)
                levels = strata // units[own, :, None] % bases[own, :, None]
                starts = 1 + np.einsum("sv,svk->sk", given[own] * self.strides, levels + 1)
                yield rows, which, span, partial(self._tallied, np.where(strata < spans[own, None], starts, _NOWHERE))

    def _tallied(self, starts: Indices, which: Indices, *sides: Indices) -> Indices:
        places = starts[which, None]
        for side in sides:
            offsets = self.offsets[side, None, : self.sizes[side].max(), None]
            places = (places[:, :, None] + offsets).reshape(len(which), -1, starts.shape[1])
        return self.cells.take(places, mode="clip")
