"""A feature in the sources and in the target domain, as numbers for a page to draw."""

from datetime import timedelta
from typing import Any

import numpy as np

from dsep_engine.data.dataset import Dataset

_BINS = 30


def histogram(data: Dataset, name: str) -> dict[str, Any]:
    """Bar heights from 0 to 1, for the sources and for the target domain on the same bins."""
    column, labelled = data.columns[name], ~np.isnan(data.columns[str(data.target)].values)
    samples = [column.values[rows & ~np.isnan(column.values)] for rows in (labelled, data.is_target)]
    bins = np.arange(len(column.levels) + 1) if column.levels else _BINS
    edges = np.histogram_bin_edges(np.concatenate(samples), bins)
    shares = np.array([np.histogram(values, edges)[0] / max(len(values), 1) for values in samples])
    low, high = (column.levels[0], column.levels[-1]) if column.levels else (f"{edges[0]:.4g}", f"{edges[-1]:.4g}")
    if column.start:
        low, high = (f"{column.start + timedelta(seconds=edge):%Y-%m-%d}" for edge in edges[[0, -1]])
    return {"low": low, "high": high, "heights": (shares / (shares.max() or 1)).round(3).tolist()}
