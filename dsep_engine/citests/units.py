"""The groups of rows that might be units, by any column of the user's table."""

from collections.abc import Iterator

import numpy as np

from dsep_engine.citests.ordering import changes_by_chance
from dsep_engine.citests.table import Indices, Table
from dsep_engine.data.columns import IDENTIFIER, MAX_LEVELS, Column, Floats, are_whole
from dsep_engine.data.dataset import Dataset

LEAST_UNITS = 20  # where no name says that labels are units


def labelled(column: Column) -> Indices:
    """Units from 0. A row without a label is a unit of its own."""
    return np.unique(column.values, return_inverse=True, equal_nan=False)[1]


def by_labels(table: Table, dataset: Dataset) -> Iterator[tuple[str, int, Indices]]:
    """Columns that might name units, each with its bit among the variables. An ordinary category is none."""
    for name, column in dataset.identifiers.items():
        labels = labelled(column.at(table.positions))
        if IDENTIFIER.fullmatch(name) or 1.5 * labels.max() < len(labels):
            yield name, 0, labels
    for name, bit, column in _columns(table, dataset):
        is_named = IDENTIFIER.fullmatch(name)
        if not are_whole(column.values) or (np.isnan(column.values).any() and not is_named):
            continue
        labels = labelled(column)
        count = int(labels.max()) + 1
        together = np.count_nonzero(np.diff(labels)) < count
        scattered = count > MAX_LEVELS and _are_labels(column.values, np.bincount(labels))
        many = count >= max(LEAST_UNITS, len(labels) / count) and (together or scattered)
        if 1.5 * count <= len(labels) and (many or (count >= 5 and is_named)):
            yield name, bit, labels


def by_runs(table: Table, dataset: Dataset, keys: int) -> Indices | None:
    """Runs of rows, most of one length, in which some columns keep their values as the traits of a unit do."""
    traits = []
    for _, bit, column in _columns(table, dataset):
        values = np.nan_to_num(column.values, nan=np.finfo(np.float64).max)
        changes = values[1:] != values[:-1]
        if not keys & bit and changes.mean() < 0.6 and changes.sum() < 0.6 * changes_by_chance(values):
            traits.append(changes)
    found, best, ends = None, 0.5, np.zeros(len(table) - 1, np.bool_)
    for changes in sorted(traits, key=np.count_nonzero):
        ends |= changes
        runs = np.cumsum(np.r_[0, ends])
        sizes = np.bincount(runs)
        usual = np.bincount(sizes).argmax()
        share = np.count_nonzero(sizes == usual) * min(1 / len(sizes), usual / len(table))  # of runs and of rows
        if len(sizes) >= LEAST_UNITS and usual > 1 and share > best:
            found, best = runs, share
    return found


def _columns(table: Table, dataset: Dataset) -> Iterator[tuple[str, int, Column]]:
    for place, (name, column) in enumerate(zip(dataset.variables, table.columns, strict=True)):
        if not table.contexts >> place & 1 and name != dataset.target:
            yield name, 1 << place, column
    for name, column in dataset.unused.items():
        if column.kind != "time":  # a series goes on from one day into the next
            yield name, 0, column.at(table.positions)


def _are_labels(values: Floats, counts: Indices) -> bool:
    """Labels are consecutive, or about equally common. Amounts and weights heap up, or mostly stand once."""
    return bool(len(counts) >= 0.8 * np.ptp(values) or (counts.std() <= counts.mean() and np.mean(counts == 1) < 0.25))
