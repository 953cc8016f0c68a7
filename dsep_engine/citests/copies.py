"""Rows that are copies of others, as opposed to rows that agree because the columns have few values."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from dsep_engine.citests.table import Indices
from dsep_engine.data.columns import Floats

_LEAST_PATTERNS, _MANY_VALUES = 8, 20
_DEPENDENCE = 10  # how much likelier than by chance a column may agree between rows that agree in all others


def originals(columns: Sequence[Floats]) -> Indices | None:
    """The rows to keep, or None if there are no copies."""
    keys = reduce(np.add, (_hashed(values, place) for place, values in enumerate(columns)))
    ordered = np.sort(keys)
    if (ordered[1:] == ordered[:-1]).sum() < 3:
        return None
    distinct, first, places, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    if len(counts) < _LEAST_PATTERNS:
        return None
    chance, expected, inner = 0.0, np.full(len(counts), float(len(keys))), []
    at_floor = np.any([values[first] == np.fmin.reduce(values) for values in columns], axis=0)
    for place, values in enumerate(columns):
        own = _hashed(values := values[first], place)
        same = np.unique(own, return_inverse=True)[1]
        agree = _pairs(own) / _pairs(np.zeros(len(own)))
        chance = max(chance, _pairs(distinct - own) * agree / max(1 - agree, 0.01))
        # How often independent columns would give each pattern. Near zero, counts have few patterns to choose from.
        expected *= (np.bincount(same, counts)[same] - (counts - 1) * ~at_floor) / len(keys)
        if same.max() >= _MANY_VALUES:
            inner.append((values != 0) & (values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values)))
    repeated = counts > 1 + np.floor(_DEPENDENCE * expected)
    # A common pattern of zeros, gaps or limits is a value. One of ordinary measurements is a copy.
    measured = repeated & np.all(inner, axis=0) & bool(inner)
    if repeated.sum() > _DEPENDENCE * chance + 2:
        usual = measured | (counts <= 10 * np.median(counts[counts > 1]))
        wanted = np.where(usual, 1, np.round(counts / counts[usual].mean()))
    elif (times := np.gcd.reduce(counts)) > 1 and counts.min() < counts.max():
        wanted = counts // times  # the whole table stands several times
    elif (often := measured & (counts > max(len(keys) / 50, 8 * np.quantile(counts, 0.9)))).any():
        wanted = np.where(often, 1, counts)
    else:
        return None
    order = np.argsort(places, kind="stable")
    return np.sort(order[np.arange(len(order)) - (np.cumsum(counts) - counts)[places[order]] < wanted[places[order]]])


def _hashed(values: Floats, place: int) -> NDArray[np.uint64]:
    from pandas.util import hash_array

    return hash_array(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64) + np.uint64(place + 1))


def _pairs(keys: NDArray[np.generic]) -> float:
    """How many pairs of keys are equal."""
    counts = np.unique(keys, return_counts=True)[1]
    return float(counts @ (counts - 1.0) / 2)
