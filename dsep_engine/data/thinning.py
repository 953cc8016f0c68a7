"""Fewer rows of a very long table, for work that more rows would only slow."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.dataset import Dataset

_MOST_DUMMIES, _ENOUGH = 1_500_000, 6000  # rows times categories; the rows that are kept in any case


def evenly(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """At most so many of the rows. They are drawn, with a fixed seed, as a stride could keep to one domain."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def thinned(data: Dataset, most: int) -> Dataset:
    """At most so many rows, or fewer beside many categories. Small domains stay whole."""
    widest = sum(sorted(len(column.levels) for column in data.columns.values())[-3:])
    most = min(most, max(_MOST_DUMMIES // (widest + 1), _ENOUGH))
    if len(data.rows) <= most:
        return data
    groups = data.is_target if data.domains is None else data.domains.values
    parts = sorted((np.flatnonzero(groups == code) for code in range(int(groups.max()) + 1)), key=len)
    kept, room = [], most
    for done, part in enumerate(parts):
        kept.append(evenly(part, room // (len(parts) - done)))
        room -= len(kept[-1])
    note = f"The tests use a sample of {most - room:,} of the {len(data.rows):,} rows; to use all, name a --test."
    return replace(data.at(np.sort(np.concatenate(kept))), notes=(*data.notes, note))
