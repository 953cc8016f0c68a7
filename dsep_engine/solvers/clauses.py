"""Clauses and gates, added a whole table at a time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Literals = NDArray[np.int32]
TRUE, FALSE = 1, -1


class Clauses:
    """Variables count from 1 and a negative literal is a negation. Tables hold `FALSE` where an entry has no meaning.

    `blocks` holds the clauses, one a row, padded with `FALSE`.
    """

    def __init__(self) -> None:
        self.count = TRUE
        self.blocks: list[Literals] = [np.array([[TRUE]], np.int32)]

    def fresh(self, wanted: NDArray[np.bool_]) -> Literals:
        table = np.full(wanted.shape, FALSE, np.int32)
        table[wanted] = np.arange(self.count + 1, (count := self.count + int(wanted.sum())) + 1)
        self.count = count
        return table

    def add(self, *columns: ArrayLike, any_of: Any = None) -> None:
        """Add one clause for each entry of the broadcast columns, with the last axis of `any_of` as more literals."""
        shape = np.broadcast_shapes(*map(np.shape, columns), () if any_of is None else any_of.shape[:-1])
        block = np.empty((*shape, len(columns) + (0 if any_of is None else any_of.shape[-1])), np.int32)
        for position, column in enumerate(columns):
            block[..., position] = column
        block[..., len(columns) :] = FALSE if any_of is None else any_of
        block = block.reshape(-1, block.shape[-1])
        self.blocks.append(block[(block != TRUE).all(axis=1)])

    def both(self, first: Any, second: Any) -> Literals:
        """A table of literals for `first and second`."""
        first, second = np.broadcast_arrays(first, second)
        needed = (np.abs(first) != TRUE) & (np.abs(second) != TRUE)
        result = self.fresh(needed)
        new, a, b = result[needed], first[needed], second[needed]
        self.blocks += [np.stack([-new, a], axis=1), np.stack([-new, b], axis=1), np.stack([new, -a, -b], axis=1)]
        return np.where(first == TRUE, second, np.where(second == TRUE, first, result))

    def some(self, options: Literals) -> Literals:
        """A table of literals for the disjunction along the last axis."""
        result = self.fresh((options != FALSE).any(axis=-1))
        self.add(-result, any_of=options)
        self.add(result[..., None], -options)
        return result


def symmetric(table: Literals) -> Literals:
    """Mirror a table of positive literals that is filled above its diagonal."""
    return np.maximum(table, table.swapaxes(0, 1))
