"""Which features a predictor for the target domain cannot lean on, whatever is proved of them."""

import numpy as np

from dsep_engine.data.columns import Column
from dsep_engine.data.dataset import Dataset, is_nested

_LEAST_FILLED = 0.25  # of the rows, in the target domain and in the labelled sources alike
_MOST_NEW = 0.5  # of the target's values


def unusable(data: Dataset) -> dict[str, str]:
    """For each such feature, what is wrong with it."""
    labelled = ~np.isnan(data.columns[str(data.target)].values)
    faults = {name: _fault(data.columns[name], labelled, data) for name in data.candidates if name not in data.context}
    return {name: fault for name, fault in faults.items() if fault}


def _fault(column: Column, labelled: np.ndarray, data: Dataset) -> str:
    known = ~np.isnan(column.values)
    seen, new = column.values[known & labelled], column.values[known & data.is_target]
    if not len(new):
        return "no values in the target domain"
    if len(new) < _LEAST_FILLED * data.is_target.sum():
        return "nearly empty in the target domain"
    if len(seen) < _LEAST_FILLED * labelled.sum():
        return "nearly empty in the sources"
    if seen.min() == seen.max():
        return "constant in the sources"
    if len(new) > 1 and new.min() == new.max():
        return "constant in the target domain"
    if column.levels and np.isin(new, seen, invert=True).mean() > _MOST_NEW:
        return "mostly categories that no source has"
    return "nested in the domain" if data.domains is not None and is_nested(column, data.domains) else ""
