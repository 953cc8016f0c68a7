"""Do the sources cover the values that features take in the target domain? Separation says nothing where not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import Floats, Given, labelled_sources
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.thinning import evenly
from dsep_engine.render import text

_NOTABLE = 0.05  # of the target's rows
_MAX_ROWS = 100_000  # of the sources
_NEAR = 0.1  # standard deviations


@dataclass(frozen=True)
class Gap:
    """In this `share` of the target's rows, a feature, or a combination of features, is unlike any source row."""

    features: Given
    share: float

    def __str__(self) -> str:
        combination = "the combination of " * (len(self.features) > 1)
        return f"{combination}{text.listed(self.features)} in {self.share:.0%} of its rows"


def gaps(data: Dataset, given: Given) -> tuple[Gap, ...]:
    """The notable gaps. A combination is named only if it adds to what single features show."""
    strange = _strange(data, given)
    notable = _NOTABLE + 3 / len(labelled_sources(data))  # few source rows leave holes by chance
    found = [Gap(features, float(rows.mean())) for features, rows in strange.items() if rows.mean() > notable]
    single = max((gap.share for gap in found if len(gap.features) == 1), default=0.0)
    return tuple(gap for gap in found if len(gap.features) == 1 or gap.share > single + notable)


def covered(data: Dataset, given: Given) -> NDArray[np.bool_]:
    """For each row of the target domain, whether the sources have rows like it."""
    return ~np.any([np.zeros(data.is_target.sum(), np.bool_), *_strange(data, given).values()], axis=0)


def _strange(data: Dataset, given: Given) -> dict[Given, NDArray[np.bool_]]:
    sources, strange = evenly(labelled_sources(data), _MAX_ROWS), dict[Given, NDArray[np.bool_]]()
    for name in given:
        column = data.columns[name]
        values = _tamed(column.values)
        seen, new = values[sources], values[data.is_target]
        unlike = ~np.isin(new, seen) if column.levels else _far(seen[~np.isnan(seen)], new)
        strange[name,] = np.where(np.isnan(new), not np.isnan(seen).any(), unlike)
    numeric = tuple(name for name in given if not data.columns[name].levels)
    if len(numeric) > 1:
        values = _tamed(data.matrix(numeric))
        strange[numeric] = _outlying(values[sources], values[data.is_target])
    return strange


def _tamed(values: Floats) -> Floats:
    """Each column in units of its largest value, so that no square overflows."""
    return values / np.fmax.reduce(np.abs(values), axis=0, initial=np.finfo(float).tiny)


def _far(seen: Floats, new: Floats) -> NDArray[np.bool_]:
    """Further from every seen value than those are from each other: past the range, or in a hole inside it."""
    if len(seen) < 2:
        return ~np.isin(new, seen)
    ends = np.r_[-np.inf, np.sort(seen), np.inf]
    steps = np.diff(ends)
    reach = max(_NEAR * seen.std(), np.quantile(np.minimum(steps[:-1], steps[1:]), 0.99))
    holes = np.flatnonzero(steps > 2 * reach)  # few, so each new value is placed quickly
    hole = holes[np.searchsorted(ends[holes], new, side="right") - 1]
    return (new - ends[hole] > reach) & (ends[hole + 1] - new > reach)


def _outlying(seen: Floats, new: Floats) -> NDArray[np.bool_]:
    """At a Mahalanobis distance that hardly any seen row reaches."""
    seen = seen[~np.isnan(seen).any(axis=1)]
    if len(seen) < 10 * seen.shape[1]:
        return np.zeros(len(new), np.bool_)
    centre, scale = seen.mean(axis=0), np.where(seen.std(axis=0) > 0, seen.std(axis=0), 1)
    seen, new = (seen - centre) / scale, (new - centre) / scale
    precision = np.linalg.inv(seen.T @ seen / len(seen) + 1e-9 * np.eye(len(centre)))
    usual, distances = ((rows @ precision * rows).sum(axis=1) for rows in (seen, new))
    return distances > np.quantile(usual, 0.999)
