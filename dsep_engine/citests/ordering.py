"""The columns that lay a table out. Rows that are alike because of these are no series."""

import numpy as np
from numpy.typing import NDArray

from dsep_engine.citests.table import Indices, Table
from dsep_engine.data.columns import Floats

MOST_CODES = 40
_LEAST_STEPS = 20
_NEGLIGIBLE = 0.02  # the share of rows whose order hardly shows in the table


def sort_keys(table: Table) -> int:
    """The contexts, the factors that cycle, and the columns by which some domain is sorted, perhaps within others."""
    keys, domains = table.contexts, table.cells(table.contexts & table.categorical)
    sizes = _tallied(domains, np.arange(len(table)))
    changes = [np.count_nonzero(np.diff(column.values)) for column in table.columns]
    # Neighbours between which no key has changed yet.
    tied = top = (np.diff(domains) == 0) | (4 * np.count_nonzero(np.diff(domains)) > len(domains))
    for place in np.argsort(changes, kind="stable").tolist():
        values = table.columns[place].values
        if table.columns[place].levels:
            found = _in_runs(values, np.cumsum(np.r_[0, ~tied]), domains)
        else:
            found = _in_order(np.diff(values) * top, domains, 0.1) | _in_order(np.diff(values) * tied, domains, 0)
            found[-1] |= (np.diff(values) >= 0).all() or (np.diff(values) <= 0).all()
        keys |= int(found @ sizes > _NEGLIGIBLE * len(table) or _cycles(values) or _is_stacked(values)) << place
        tied = tied & ~((found[domains[1:]] | found[-1]) & (np.diff(values) != 0))
    return keys


def joint_keys(table: Table, unused: list[Floats]) -> int:
    """Columns that change seldom and together, and never return to a combination: one key, spelt in several."""
    codes = [np.unique(values, return_inverse=True)[1] for values in [c.values for c in table.columns] + unused]
    changes = [int(np.count_nonzero(np.diff(each))) for each in codes]
    keys, mask, total, cells = 0, 0, 0, np.zeros(len(table), np.intp)
    for place in np.argsort(changes, kind="stable").tolist():
        if 0 < changes[place] < min(MOST_CODES, len(table) / _LEAST_STEPS):
            cells = np.unique(cells * len(table) + codes[place], return_inverse=True)[1]
            mask, total, steps = mask | 1 << place, total + changes[place], int(np.count_nonzero(np.diff(cells)))
            keys = mask if steps == cells.max() and steps <= 0.75 * total else keys
    return keys & (1 << len(table.columns)) - 1


def in_stretches(values: Floats) -> bool:
    """Whether a column keeps its values in long runs, or is sorted up in some stretches and down in others."""
    steps = np.diff(values := values[~np.isnan(values)])
    moves = np.sign(steps[steps != 0])
    is_sorted = len(moves) > _LEAST_STEPS and np.count_nonzero(np.diff(moves)) < len(moves) / 20
    return bool(len(moves) < changes_by_chance(values) / 5 or (is_sorted and not grows(np.abs(steps).cumsum())))


def changes_by_chance(values: Floats) -> float:
    """How often neighbours would differ if the rows were shuffled."""
    counts = np.unique(values, return_counts=True)[1]
    return float(len(values) - counts @ counts / max(len(values), 1))


def grows(values: Floats) -> bool:
    """Whether a column in order is a growing series: its steps are too even for a sorted sample, or slip back a bit."""
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < _LEAST_STEPS or not (usual := np.median(steps)):
        return False
    uneven, slips = np.median(np.abs(np.diff(steps / usual))), np.abs(steps / usual + 1) < 1
    most = 1.5 if slips.sum() > max(1, len(steps) / 100) else min(1 - 4 / np.sqrt(len(steps)), 0.75)
    # The steps of a grid, such as powers of ten, change smoothly or by rounding alone. Those of a series do not.
    bends = np.diff(steps / usual)
    return bool(1e-9 < uneven < most and (uneven > 0.01 or -0.25 < bends[1:] @ bends[:-1] / (bends @ bends) < 0.5))


def _tallied(domains: Indices, where: NDArray[np.bool_] | Indices) -> Indices:
    """How many of these rows lie in each domain, and last in all."""
    counts = np.bincount(domains[where], minlength=domains.max() + 1)
    return np.append(counts, counts.sum())


def _in_order(steps: Floats, domains: Indices, exceptions: float) -> NDArray[np.bool_]:
    up, down = (_tallied(domains, np.r_[False, moves]) for moves in (steps > 0, steps < 0))
    return (up + down >= _LEAST_STEPS) & (np.minimum(up, down) <= exceptions * (up + down))


def _in_runs(codes: Floats, cells: Indices, domains: Indices) -> NDArray[np.bool_]:
    """Whether no category returns inside a cell, although by chance many would."""
    seen = np.flatnonzero(~np.isnan(codes))
    pairs = cells[seen] * len(codes) + codes[seen]
    runs = _tallied(domains, seen[np.diff(pairs, prepend=-1) != 0])
    distinct = _tallied(domains, seen[np.unique(pairs, return_index=True)[1]])
    shuffled = seen[np.lexsort([np.random.default_rng(0).random(len(seen)), domains[seen]])]
    return (runs == distinct) & (
        _tallied(domains, shuffled[np.diff(codes[shuffled], prepend=-1) != 0]) > 1.5 * runs + 5
    )


def _is_stacked(values: Floats) -> bool:
    """Whether the rows above some value all come first or all last, in no further order, as cases before controls."""
    values = values[~np.isnan(values)]
    for part in (values, values[::-1]) if len(values) > 2 * _LEAST_STEPS else ():
        is_cut = np.maximum.accumulate(part)[:-1] < np.minimum.accumulate(part[::-1])[-2::-1]
        if len(cuts := np.flatnonzero(is_cut[_LEAST_STEPS:-_LEAST_STEPS])) == 1:
            above = part[cuts[0] + _LEAST_STEPS + 1 :]
            return bool(np.diff(above).var() >= 0.7 * above.var())
    return False


def _cycles(values: Floats) -> bool:
    """Whether a few whole numbers come round in a fixed turn, as the factors of a design do."""
    starts, count = np.flatnonzero(np.diff(values)) + 1, len(np.unique(values))
    if count > min(MOST_CODES, len(starts) / 2) or (values % 1).any():
        return False
    return np.array_equal(values[starts[count - 1] :], values[: -starts[count - 1]])
