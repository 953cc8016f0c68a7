"""The part of the loss in which the tests of a pair count once. `encodings/pairs.lp` states it as rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.sets import Masks, distinct_rows

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Pairs:
    """Test t is row `row[t]` of a problem. Pair p has the tests from `start[p]` to `start[p + 1]`, dearest first.

    A pair pays the `misfit` of the first of its tests whose separation holds or, if none does, its `credit`.
    The same two variables under another intervention are another pair.
    """

    row: NDArray[np.intp]
    misfit: Numbers
    start: NDArray[np.intp]
    credit: Numbers

    @classmethod
    def of(cls, rows: NDArray[np.intp], against: Numbers, keys: Masks) -> Pairs:
        """Group tests by the columns of `keys`. `against` is the weight of a dependence, or minus an independence's."""
        names, pair = distinct_rows(keys)
        credit = np.zeros(names.shape[1], np.int64)
        np.maximum.at(credit, pair, -against)
        order = np.lexsort((rows, -against, pair))
        start = np.searchsorted(pair[order], np.arange(len(credit) + 1))
        return cls(rows[order], against.clip(0)[order], start, credit)

    def __len__(self) -> int:
        return len(self.credit)

    def __iter__(self) -> Iterator[tuple[NDArray[np.intp], Numbers, int]]:
        """Each pair's rows, their misfits, and its credit."""
        for (start, end), credit in zip(pairwise(self.start.tolist()), self.credit.tolist(), strict=True):
            yield self.row[start:end], self.misfit[start:end], credit

    @property
    def first_rows(self) -> NDArray[np.intp]:
        """One row of each pair."""
        return self.row[self.start[:-1]]

    @property
    def most(self) -> int:
        """No graph pays more."""
        return int(np.maximum(self.misfit[self.start[:-1]], self.credit).sum())

    def worst(self, connected: NDArray[np.bool_]) -> NDArray[np.intp]:
        """For each pair the test whose misfit it pays, or -1, given for each row whether it is connected."""
        separated = np.append(np.flatnonzero(~connected[self.row]), len(self.row))
        first = separated[np.searchsorted(separated, self.start[:-1])]
        return np.where(first < self.start[1:], first, -1)

    def paid(self, connected: NDArray[np.bool_]) -> Numbers:
        worst = self.worst(connected)
        return np.where(worst < 0, self.credit, self.misfit[worst])
