"""Sets of variables as bit masks: bit i stands for variable i."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Masks = NDArray[np.uint64]


def members(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(names: Iterable[str], variables: Sequence[str]) -> int:
    return sum({1 << variables.index(name) for name in names})


def names_of(mask: int, variables: Sequence[str]) -> tuple[str, ...]:
    return tuple(variables[position] for position in members(int(mask)))


def singletons(positions: NDArray[np.integer]) -> Masks:
    return np.uint64(1) << positions.astype(np.uint64)


def contains(masks: Masks, position: int) -> NDArray[np.bool_]:
    return masks & np.uint64(1 << position) != 0


def membership(n: int) -> NDArray[np.bool_]:
    """Entry [v, s] says that variable v is in set s, for every set of n variables."""
    return (np.arange(1 << n) >> np.arange(n)[:, None] & 1).astype(np.bool_)


def renumbered(masks: Masks, new_positions: Sequence[int]) -> Masks:
    """Move bit i of every mask to `new_positions[i]`."""
    result = np.zeros_like(masks)
    for old in members(int(np.bitwise_or.reduce(masks))):
        result |= (masks >> np.uint64(old) & np.uint64(1)) << np.uint64(new_positions[old])
    return result


def distinct_rows(columns: Masks) -> tuple[Masks, NDArray[np.intp]]:
    """The distinct rows of a table given by column, sorted with the last column first, and where each row went."""
    order = np.lexsort(columns)
    columns = columns[:, order]
    first = np.ones(len(order), np.bool_)
    first[1:] = (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    places = np.empty(len(order), np.intp)
    places[order] = first.cumsum() - 1
    return columns[:, first], places


def all_statements(n: int, max_given: int | None = None) -> tuple[NDArray[np.intp], NDArray[np.intp], Masks]:
    """Every (x, y, given) on n variables with x < y, ordered by pair and then by the set's mask."""
    sets = np.zeros(1, np.uint64)
    for position in range(n - 2):
        growing = sets if max_given is None else sets[np.bitwise_count(sets) < max_given]
        sets = np.concatenate([sets, growing | np.uint64(1 << position)])
    x, y = (np.repeat(side, len(sets)) for side in np.triu_indices(n, 1))
    given = np.tile(sets, n * (n - 1) // 2)
    for side in (x, y):
        below = singletons(side) - np.uint64(1)
        given = given & below | (given & ~below) << np.uint64(1)
    return x, y, given
