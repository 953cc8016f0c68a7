"""How the rows of a table depend on each other: as copies, as repeated units, or as a series."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from dsep_engine.citests.copies import originals
from dsep_engine.citests.linear import unit_rows
from dsep_engine.citests.ordering import grows, in_stretches, joint_keys, sort_keys
from dsep_engine.citests.table import Dependence, Indices, Table, flagged, midranks
from dsep_engine.citests.units import LEAST_UNITS, by_labels, by_runs, labelled
from dsep_engine.citests.worth import layout
from dsep_engine.data.columns import Column, Floats, are_whole
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.overview import some
from dsep_engine.values.sets import members, names_of

_LEAST_ROWS = 20
_LIKELY, _SURE = 2.5, 3.5  # standard deviations
_PLAIN_SPAN = 2  # rows; for less, an order that the user did not name is passed over
_SLIGHT = 0.1  # a correlation between rows that is too small to matter


def with_dependence(table: Table, dataset: Dataset, *, search: bool) -> Table:
    """The table with what is declared of its rows and, with `search`, what they show.

    Copies are dropped, and a series is put in its order.
    """
    if dataset.clusters is not None:
        units = labelled(dataset.clusters)
        sign = _on_units(units, f"Rows that share one {dataset.options.cluster or 'label'} are one unit")
        table = replace(table, dependence=Dependence(units), remarks=(sign,))
    if not search or dataset.summary is not None or len(table) < _LEAST_ROWS:
        return table
    labels = [*dataset.identifiers.values(), *filter(None, [dataset.clusters])]
    if (kept := originals([column.values for column in (*table.columns, *labels)])) is not None:
        copies = f"{len(table) - len(kept):,} of {len(table):,} rows are copies of others, and count once."
        table = replace(table.at(kept), remarks=(*table.remarks, copies))
    found = _examined(table, dataset)
    for name, order in _other_orders(table, dataset):
        if found.dependence and found.dependence.span:
            break
        other, least = _examined(table.at(order), dataset), 0 if name in dataset.context else _PLAIN_SPAN
        if other.dependence and other.dependence.span > least and not other.dependence.stretches:
            found = replace(other, remarks=(f"Rows are taken in the order of {name}.", *other.remarks))
    return found


def _other_orders(table: Table, dataset: Dataset) -> Iterator[tuple[str, Indices]]:
    """By each time, and by each column that might number the rows of a series that was shuffled or sorted."""
    for name, column in {**dataset.columns, **dataset.unused}.items():
        values = column.values if table.kept is None else column.values[table.kept]
        is_count = not column.levels and are_whole(values) and len(np.unique(values)) == len(values)
        if column.kind == "time" or (is_count and np.ptp(values) < 1.25 * len(values)):
            order = np.argsort(values, kind="stable")
            yield from [(name, order)] * bool((np.diff(order) < 0).any())


def _examined(table: Table, dataset: Dataset) -> Table:
    """With the units and the series that the rows show in this order."""
    remarks, units = [], table.dependence.units if table.dependence else None
    keys, own = sort_keys(table), 0
    if growing := any(grows(table.columns[at].values) for at in members(keys & ~table.categorical & ~table.contexts)):
        keys &= table.categorical | table.contexts
    if units is None and (marked := _units(table, dataset, keys)):
        units, own, sign = marked
        remarks.append(_on_units(units, sign))
    if units is None:
        keys |= joint_keys(table, [column.values[table.positions] for column in dataset.unused.values()])
    else:
        keys &= ~own & (table.contexts | flagged(len(column.levels) < 8 for column in table.columns))
    scores = _scores(table, keys, own, fine=True)
    if units is None and (blocks := _blocks(scores)):
        units = blocks[0]
        remarks.append(_on_units(*blocks))
    dependence = None if units is None else Dependence(units, 0, keys, own)
    order = slice(None) if units is None else np.argsort(units, kind="stable")
    has_drift = units is None and not keys & ~table.categorical
    lag_one = growing or _serial(scores[:, order], None if units is None else units[order])
    if lag_one := lag_one or (has_drift and _drift(scores)):
        scores = _scores(table, keys, own)[:, order]
        jumps = units is None and len(scores) > 1 and any(_jumps(scores, width) for width in (1, 3))
        laid_out = 0 if growing or units is not None else _survey_layout(table, keys)
        dependence = Dependence(units, _span(scores), keys | laid_out, own, jumps, laid_out & ~keys)
        if laid_out:
            by = some(names_of(laid_out, dataset.variables))
            remarks.append(f"Rows lie in groups or in order by {by}, and neighbours are alike.")
        else:
            remarks.append(f"Rows follow each other as a series: neighbours are correlated, by up to {lag_one:.2f}.")
    return replace(table, dependence=dependence, remarks=(*table.remarks, *remarks))


def _survey_layout(table: Table, keys: int) -> int:
    """The columns that lay out a survey, as regions do. There are none if the others wander as a series does."""
    keys |= flagged(in_stretches(column.values) for column in table.columns)
    others = _scores(table, keys, 0)
    is_series = not len(others) or _autocorrelations(others)[:, 1].max() > 0.8 or _span(others) > len(table) / 15
    return 0 if is_series or any(column.kind == "time" for column in table.columns) else keys & ~table.contexts


def steps_of(table: Table) -> Table:
    """The changes from each row of a series to the next."""
    steps = Table(tuple(Column(np.diff(column.values)) for column in table.columns))
    return replace(steps, dependence=Dependence(None, _span(_scores(steps, 0, 0))))


def _on_units(units: Indices, sign: str) -> str:
    return f"{sign}: {len(units):,} rows make {units.max() + 1:,} units."


def _scores(table: Table, keys: int, ignored: int, *, fine: bool = False) -> Floats:
    """The ranks of each column, less what the keys explain, and then less what the others do."""
    rows = np.arange(len(table))
    ranks = [midranks(c.values) for at, c in enumerate(table.columns) if not (keys | ignored) >> at & 1]
    values = np.reshape(ranks, (-1, len(rows)))
    gaps = np.isnan(values)
    values[gaps] = 0.5
    values, fixed = unit_rows(values), layout(table, rows, keys, fine=fine)
    values -= values @ fixed.T @ fixed
    varying = np.vecdot(values, values) > 0.01
    values, gaps = unit_rows(values[varying] * ~gaps[varying]), gaps[varying]
    if 1 < len(values) < len(rows) / 5:
        left = np.linalg.solve(values @ values.T + 0.01 * np.eye(len(values)), values)
        values = np.vstack([values, unit_rows(left * ~gaps)])
    # Two rare values side by side would pass for a pattern.
    squares = values * values
    return values[np.vecdot(squares, squares) * len(rows) < max(4.5, np.sqrt(len(rows)) / 4)]


def _sure(scores: Floats) -> float:
    """The standard deviations that these columns seldom reach by chance. In few rows, even a strong series has few."""
    least = np.interp(scores.shape[1], (50, 250), (_LIKELY, _SURE))
    return float(np.sqrt(least**2 + 2 * np.log(max(len(scores) / 4, 1))))


def _units(table: Table, dataset: Dataset, keys: int) -> tuple[Indices, int, str] | None:
    """The units that columns mark, the bit of any variable that names them, and how they show."""
    fixed = keys & (table.categorical | table.contexts)
    for name, bit, labels in by_labels(table, dataset):
        ignored = bit | _twins(table, labels)
        if _are_units(_scores(table, fixed & ~bit, ignored), labels):
            return labels, bit, f"Rows that share one {name} are one unit"
    if (runs := by_runs(table, dataset, keys)) is None or not _are_units(_scores(table, fixed, 0), runs, 0):
        return None
    return runs, 0, f"Some columns keep their values in runs of about {np.median(np.bincount(runs)):.0f} rows"


def _twins(table: Table, labels: Indices) -> int:
    """The variables that are these labels on another scale, as a logarithm is, and so say nothing about them."""
    order = np.argsort(labels, kind="stable")
    rises, signs = np.diff(labels[order]) > 0, (np.sign(np.diff(column.values[order])) for column in table.columns)
    return flagged(any((np.isnan(sign) | (way * sign == rises)).all() for way in (1, -1)) for sign in signs)


def _are_units(scores: Floats, labels: Indices, most_series: float = 1 / 3) -> bool:
    """Whether rows with one label are more alike than those with the next, as a smooth effect would not make them.

    In at most the share `most_series` of the columns, a series may go on from one label's run into the next.
    """
    counts = np.bincount(labels)
    if not 2 < len(counts) < len(labels) - 2:
        return False
    if (ends := np.diff(labels) != 0).sum() < len(counts):
        steps = np.diff(scores) ** 2 * len(labels)  # about 2 between unrelated rows
        goes_on = steps[:, ends].mean(axis=1) < np.minimum(1, 2 * steps[:, ~ends].mean(axis=1))
        if goes_on.sum() > most_series * len(scores):
            return False
    means = np.reshape([np.bincount(labels, row) / counts for row in scores], (-1, len(counts)))
    within = np.maximum(1 - means**2 @ counts, 1e-12) / (len(labels) - len(counts))
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    ratio = np.diff(means) ** 2 @ weights / len(weights) / within
    noise = np.sqrt(3 / len(weights) + 2 / (len(labels) - len(counts)))
    return bool(
        np.any(
            (np.log(ratio + 1e-30) > (_sure(scores) - 0.5) * noise) & (ratio - 1 > _SLIGHT * len(labels) / len(counts))
        )
    )


def _blocks(scores: Floats) -> tuple[Indices, str] | None:
    """Units without labels: runs of equal length, or the same units in turn, wave after wave."""
    length = scores.shape[1]
    if not len(scores):
        return None
    correlations = _autocorrelations(scores)
    if (alike := correlations[:, 1] > _sure(scores) / np.sqrt(length)).any():
        sizes = (np.diff(scores[alike]) ** 2).mean(axis=0) * length  # about 2 between unrelated rows
        steps = np.minimum((sizes - sizes.mean()) / (sizes.std() or 1), 4)  # a few rare values make no runs
        runs = np.arange(2, length // 5 + 1)
        jumps = np.array([steps[run - 1 :: run].sum() / np.sqrt((length - 1) // run * (1 - 1 / run)) for run in runs])
        if len(runs) and np.any(sure := jumps > _SURE + 1 + 6 / np.sqrt(length // runs)):
            run = runs[np.argmax(jumps * sure)]
            if sizes[run - 1 :: run].mean() > 2 * _SLIGHT and _are_units(scores, labels := np.arange(length) // run):
                return labels, f"The rows come in runs of {run} that are alike, as if from one unit"
    peaks = correlations[:, 1:-1] - np.maximum(correlations[:, :-2], correlations[:, 2:]).clip(0)
    column, lag = np.unravel_index(peaks[:, : length // 2].argmax(), (len(peaks), length // 2))
    if peaks[column, lag] <= max(2 * _SLIGHT, (_sure(scores) + 1.5) / np.sqrt(length)):
        return None
    own, lag = correlations[column], int(lag) + 1
    wave = next(part for part in range(1, lag + 1) if lag % part == 0 and own[part] >= 0.85 * own[lag])
    if wave < LEAST_UNITS:  # a few seasons must not hide a series
        changes = unit_rows(scores[:, wave:] - scores[:, :-wave])
        if wave < 4 or np.vecdot(changes[:, 1:], changes[:, :-1]).max() > 1.3 * _sure(scores) / np.sqrt(length):
            return None
    return np.arange(length) % wave, f"Rows that lie {wave} apart are alike, as if from one unit or season"


def _autocorrelations(scores: Floats) -> Floats:
    length = fft.next_fast_len(2 * scores.shape[1], real=True)
    return fft.irfft(np.abs(fft.rfft(scores.astype(np.float32), length)) ** 2, length)[:, : scores.shape[1]]


def _serial(scores: Floats, units: Indices | None) -> float:
    """The largest correlation between neighbours, or 0 if rows a few apart differ no more than neighbours do.

    That is so where rows are merely sorted, even by a column that the table lacks.
    """
    size = scores.shape[1]

    def differences(lags: range) -> tuple[Floats, int]:
        total, pairs = np.zeros(len(scores)), 0
        for lag in lags:
            steps = scores[:, lag:] - scores[:, :-lag]
            steps = steps if units is None else steps[:, units[lag:] == units[:-lag]]
            total, pairs = total + np.vecdot(steps, steps), pairs + steps.shape[1]
        return total * size / max(2 * pairs, 1), pairs

    near, pairs = differences(range(1, 2))
    found, short = np.zeros(len(scores), bool), min(max(size // 12, 3), 8)
    start = short if units is None else 2
    for lags, trend in (
        (range(start, short + 3), 12 * (short / size) ** 2),
        (range(size // 100, size // 100 + 3), 0.05),
    ):
        far, far_pairs = differences(lags) if lags.start > 1 else (near, 0)
        if min(pairs, far_pairs) >= _LEAST_ROWS / 2:
            excess = np.maximum(far - trend * np.maximum(1 - near, 0) - near, near - far) / np.maximum(far, 1e-12)
            found |= excess > max(_SLIGHT, _sure(scores) * np.sqrt(1 / pairs + 1 / far_pairs))
    return float(np.abs(1 - near[found]).max(initial=0))


def _drift(scores: Floats) -> float:
    """The same for a faint series: rows a few apart are alike, beyond a trend that a hidden sort key might cause."""
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, scores.shape[1]), 4)).Q
    left = scores - scores @ trends @ trends.T
    left, size, lags = unit_rows(left), scores.shape[1], np.arange(1, 4)
    # Each term of the trend lowers a correlation by one part in the rows.
    alike = np.cumsum([np.vecdot(left[:, lag:], left[:, :-lag]) + 4 / size for lag in lags], axis=0).T / lags
    return float(alike[alike > np.maximum(_SLIGHT, _sure(scores) / np.sqrt(lags * size))].max(initial=0))


def _jumps(scores: Floats, width: int) -> bool:
    """Whether columns take their large steps together, and singly, as between unlabelled units of uneven size.

    A step lies between two means of `width` rows, which even out the noise inside a unit.
    """
    is_coarse = np.mean(np.abs(np.diff(scores)) < 1e-9) > 0.25  # then a mix of columns jumps with each
    sums = np.cumsum(np.pad(scores[: (len(scores) + 1) // 2] if is_coarse else scores, ((0, 0), (1, 0))), axis=1)
    steps = unit_rows(sums[:, 2 * width :] - 2 * sums[:, width:-width] + sums[:, : -2 * width])
    sizes, products = unit_rows(np.abs(steps)), steps @ steps.T
    # Steps that are correlated have sizes that are too, by a little less than the square.
    together = (sizes @ sizes.T - sizes[:, width:] @ sizes[:, :-width].T - products**2)[np.abs(products) < 0.7]
    return bool(len(together) and together.mean() > max(0.04, (2.5 + width / 2) / np.sqrt(steps.size)))


def _span(scores: Floats) -> float:
    """Over how many rows the most persistent column keeps its memory."""
    correlations = _autocorrelations(scores)[:, 1:]
    return float(1 + 2 * (correlations * np.minimum.accumulate(correlations > 0.02, axis=1)).sum(axis=1).max(initial=0))
