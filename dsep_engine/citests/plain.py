"""Which columns are plainly linear and Gaussian together, so that partial correlation is the best test among them."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from dsep_engine.citests.linear import unit_rows
from dsep_engine.citests.table import Table, is_constant
from dsep_engine.data.columns import Floats, are_whole
from dsep_engine.values.sets import members

_LEAST_ROWS, _MOST_ROWS = 50, 50_000  # in fewer rows, a curve would pass unseen
_ORDERED_ROWS = 2000


def plain_columns(table: Table) -> int:
    """A bit mask of the measurements that show no skew, long tail, curve, interaction or change of spread."""
    numbers = members((1 << len(table.columns)) - 1 & ~table.categorical & ~table.contexts)
    places = [at for at in numbers if not (are_whole(values := table.columns[at].values) or is_constant(values))]
    complete = table.complete(sum(1 << at for at in places))
    if complete.mean() < 0.3:
        places, complete = [place for place in places if place not in table.missing], np.ones(len(table), bool)
    rows = np.flatnonzero(complete)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(places) < 2 or len(rows) < max(_LEAST_ROWS, 3 * len(places)):
        return 0
    whole = [table.design.values[at] for at in table.design.owner.searchsorted(places)]
    # A false alarm costs a little power, and in a wide table much time.
    odd = _odd(unit_rows(np.array([values[rows] for values in whole])), min(0.2, 2 / len(places) ** 2))
    limit = -special.ndtri(1e-3 / len(table) / len(places))
    return sum(
        1 << at for at, bad, v in zip(places, odd, whole, strict=True) if not bad and max(v.max(), -v.min()) < limit
    )


def _odd(unit: Floats, level: float) -> NDArray[np.bool_]:
    """Whether each column has a part in some moment that normal data would show with a chance below `level`."""
    count, size = unit.shape
    products = unit @ unit.T
    left = unit_rows(np.linalg.inv(products + 1e-9 * np.eye(count)) @ unit)  # of each, given all others
    values, others = unit * np.sqrt(size), ~np.eye(count, dtype=bool)

    def beyond(correlation: Floats, tests: int, free: int) -> NDArray[np.bool_]:
        return correlation**2 > special.betainccinv(0.5, free / 2, level / 4 / max(tests, 1))

    odd = np.zeros(count, bool)
    limit = -special.ndtri(level / 32 / count) * (1 + 3 / np.sqrt(size))
    for scores in (values, left * np.sqrt(size)):
        squares = scores * scores
        odd |= np.abs(np.vecdot(squares, scores)) > limit * np.sqrt(6 * size)
        odd |= np.abs(np.abs(scores).mean(axis=1) - np.sqrt(2 / np.pi)) > limit * np.sqrt((1 - 3 / np.pi) / size)
    pairs = np.zeros((count, count), bool)
    waves = (wave(values.astype(np.float32) * speed) for speed in (3, 5) for wave in (np.cos, np.sin))
    for curve in (values * values, values * values * values, *waves):
        curve = unit_rows(curve - np.vecdot(curve, unit)[:, None] * unit)
        pairs |= beyond(left @ curve.T, 12 * count * (count - 1), size - count - 1)
        pairs |= beyond(unit @ curve.T / np.sqrt(np.maximum(1 - products**2, 1e-9)), 12 * count * (count - 1), size - 3)
    sizes = unit_rows(np.abs(left))
    for trend in (unit, unit_rows(np.abs(unit))):
        pairs |= beyond(sizes @ trend.T / 1.05, 2 * count * (count - 1), size - 2)
    for one, order in enumerate(np.argsort(unit[:, :_ORDERED_ROWS], axis=1)):  # a staircase leaves close rows alike
        rest = np.vstack([unit[:, order] - np.outer(products[one], unit[one, order]), left[:, order]])
        alike = np.vecdot(rest[:, 1:], rest[:, :-1]) / (np.vecdot(rest, rest) + 1e-12)
        pairs[:, one] |= beyond(alike.reshape(2, -1).max(axis=0).clip(0), 4 * count * (count - 1), len(order))
    pairs &= others
    unit, left = unit.astype(np.float32), left.astype(np.float32)
    for one in range(count - 1):
        found = beyond(left @ unit_rows(unit[one] * unit[one + 1 :]).T, count**3 // 2, size - count - 1)
        found &= others[:, one + 1 :] & others[:, [one]]
        pairs[:, one + 1 :] |= found
        pairs[:, one] |= found.any(axis=1)
    return odd | pairs.any(axis=0) | pairs.any(axis=1)
