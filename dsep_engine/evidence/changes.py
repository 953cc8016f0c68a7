"""Independent changes, the principle of CD-NOD: P(cause) and P(effect | cause) vary independently across domains.

Each domain or window of time gives one estimate of both mechanisms, and so counts as one observation.
"""

import math
from collections.abc import Sequence

import numpy as np

from dsep_engine.citests.table import Indices
from dsep_engine.citests.tails import log_chi2
from dsep_engine.data.columns import Floats
from dsep_engine.evidence.mechanisms import MIN_GROUP_ROWS, fit_groups, split
from dsep_engine.evidence.pair import FITS, Pair, one_way, standardised
from dsep_engine.values.assumptions import Assumption

MIN_GROUPS = 8
_GAP = math.log(20)  # between the two directions' p-values; few domains allow no stronger demand
_CERTAIN = math.log(0.001)


def changes(pair: Pair) -> list[Assumption]:
    parts = split(pair.groups, MIN_GROUP_ROWS + pair.given.shape[1])
    if not pair.both_change or len(parts) < MIN_GROUPS:
        return []
    x, y, *known = standardised(np.column_stack([pair.x, pair.y, pair.given])).T
    ordered = pair.times > 0
    for place in range(len(known) - pair.times, len(known)):  # only time's course within a window is adjusted for
        known[place] = known[place] - (np.bincount(pair.groups, known[place]) / np.bincount(pair.groups))[pair.groups]

    def varying(effect: Floats, *cause: Floats) -> Floats:
        causes = np.reshape([*cause, *known], (-1, len(effect))).T
        return _varying(effect, causes, parts, pair.times)

    of_x, of_y = varying(x), varying(y)
    forward = _log_p(of_x, varying(y, x), ordered)
    backward = _log_p(of_y, varying(x, y), ordered)
    # A stable confounder can also make one direction fit, but it does not carry one variable's changes to the other.
    carried = _log_p(of_x, of_y, ordered) < FITS
    return one_way(pair, forward, backward, fails=max(forward, backward) - _GAP, causal=carried)


def _varying(effect: Floats, causes: Floats, parts: Sequence[Indices], times: int) -> Floats:
    """Groups by those parameters of the mechanism that differ by more than their errors, slopes on time aside."""
    estimates, errors = fit_groups(_straightened(effect, causes, parts), causes, parts)
    if estimates[:, -1].min() < 1e-9:
        return np.empty((len(parts), 0))
    errors[:, -1], estimates[:, -1] = errors[:, -1] / estimates[:, -1], np.log(estimates[:, -1])
    precision = 1 / np.maximum(errors, 1e-9) ** 2
    spread = ((estimates - np.average(estimates, axis=0, weights=precision)) ** 2 * precision).sum(axis=0)
    kept = log_chi2(spread, np.full(len(spread), len(parts) - 1.0)) < _CERTAIN
    kept[-1 - times : -1] = False
    return estimates[:, kept]


def _straightened(effect: Floats, causes: Floats, parts: Sequence[Indices]) -> Floats:
    """Take out a bend that all groups share, which would pass for slopes that follow the causes' means."""
    if not causes.size:
        return effect
    bends = np.hstack([causes**2, causes**3, np.tanh(causes), np.abs(causes)])
    table, within = np.column_stack([bends, effect]), []
    for rows in parts:
        design = np.column_stack([np.ones(len(rows)), causes[rows]])
        left = table[rows] - design @ np.linalg.lstsq(design, table[rows])[0]
        within.append(left / max(left[:, -1].std(), 1e-9))
    stacked = np.vstack(within)
    coefficients, _, rank, _ = np.linalg.lstsq(stacked[:, :-1], stacked[:, -1], rcond=1e-6)
    explained = ((stacked[:, :-1] @ coefficients) ** 2).sum()
    return effect - bends @ coefficients if log_chi2(np.array(explained), np.array(float(rank))) < _CERTAIN else effect


def _log_p(first: Floats, second: Floats, ordered: bool) -> float:
    """Bartlett's test of no correlation between two blocks of columns; NaN if there are too few rows to tell."""
    groups, widths = float(len(first)), (first.shape[1], second.shape[1])
    if not min(widths) or groups < sum(widths) + 3:
        return math.nan
    first, second = (np.linalg.qr(block - block.mean(axis=0))[0] for block in (first, second))
    if ordered:
        # Neighbouring windows are alike, so they count as fewer: the product of the blocks' autocorrelations says so.
        lags = [np.mean([np.correlate(c, c, "full") for c in block.T], axis=0) for block in (first, second)]
        groups /= max(float(lags[0] @ lags[1]), 1.0)
    correlations = np.minimum(np.linalg.svd(first.T @ second, compute_uv=False), 1 - 1e-12)
    statistic = -max(groups - 1 - (sum(widths) + 1) / 2, 0) * np.log1p(-(correlations**2)).sum()
    return float(log_chi2(np.array(statistic), np.array(float(math.prod(widths)))))
