"""Numbers that stand for no value: -999, a 9 beside a five-point scale, a fill value, a cholesterol of 0."""

import re

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Floats

Counts = NDArray[np.intp]

_NINES = re.compile(r"-?9{2,}(\.9+)?|-9\.9+|-?3276[78]|65535|-?214748364[78]|4294967295")
_CODE = re.compile(rf"{_NINES.pattern}|-[1-9]|[7-9]|-?(9+[5-8]|66+|77+|88+)")
_WILD = 50  # times the range of all other values
_MANY = 20  # different values, from which on a column has a shape
_NEIGHBOURS = 5
_ABRUPT = 20  # rows at the last value before a gap: a count would have gone on
# Where nothing is a common amount, though all other amounts are large.
_MAY_BE_NIL = re.compile(
    r"(?i)dos[ea]|amount|hours|hrs|wage|salar|incom|earn|spen[dt]|expen|cost|price|pay|paid|fee|tax|loss|gain|sales"
    r"|loan|debt|rent|count|rain|precip|power|speed|flow|load|volt|current|rpm|time|dur|treat|score|grade"
)


def tallied(values: Floats) -> tuple[Floats, Counts]:
    """The different values in order, and how often each stands."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[seen := ~np.isnan(distinct)], counts[seen]


def find_codes(name: str, values: Floats, distinct: Floats, counts: Counts) -> list[float]:
    """Those of a column's values, `tallied` as well, that are no measurements.

    >>> find_codes("age", ages := np.array([31, 45, 52, -999.0]), *tallied(ages))
    [-999.0]
    """
    is_scale = len(distinct) <= 7 and np.array_equal(distinct, np.arange(len(distinct)) + (0 not in distinct))
    if len(distinct) < 3 or is_scale or (distinct == -distinct[::-1]).all():
        return []
    kept = np.ones(len(distinct), np.bool_)
    with np.errstate(over="ignore"):
        for finder in (_wild, _at_the_ends, _spikes):
            kept[np.flatnonzero(kept)[finder(distinct[kept], counts[kept])]] = False
        if not _MAY_BE_NIL.search(name) and _zero_is_impossible(distinct[kept], counts[kept]) and not _stops(values):
            kept[distinct == 0] = False
    return distinct[~kept].tolist()


def _spelt(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() else f"{value:.7g}"  # single precision has no more digits


def _wild(distinct: Floats, counts: Counts) -> list[int]:
    """Up to three values at each end that lie absurdly far out: rare ones, or at a size that only a fill value has."""
    size = len(distinct)
    for low, high in sorted(np.ndindex(4, 4), key=sum, reverse=True)[:-1]:
        inner, outer = distinct[low : max(size - high, 0)], [*range(low), *range(size - high, size)]
        if len(inner) >= 2 and 2 * counts[outer].sum() < counts.sum():
            ranges = np.maximum(inner[0] - distinct[outer], distinct[outer] - inner[-1]).min() / (inner[-1] - inner[0])
            if ranges > 1e12 or (ranges > _WILD and counts[outer].sum() <= max(1, counts.sum() / 100)):
                return outer
    return []


def _at_the_ends(distinct: Floats, counts: Counts) -> list[int]:
    """The values at either end that are spelt like codes and stand apart from the others."""
    size = len(distinct)
    low, high = (
        next((place for place, value in enumerate(end) if not _CODE.fullmatch(_spelt(value))), len(end))
        for end in (distinct[:9].tolist(), distinct[::-1][:9].tolist())
    )
    low = min(low, int((distinct < 0).sum()))
    below = (n for n in range(low, 0, -1) if _stands_apart(distinct[n - 1 : size - high], counts[n - 1 : size - high]))
    low_codes = next(below, 0)
    inwards, tallies = distinct[low_codes:][::-1], counts[low_codes:][::-1]
    high_codes = next((n for n in range(high, 0, -1) if _stands_apart(inwards[n - 1 :], tallies[n - 1 :])), 0)
    return [*range(low_codes), *range(size - high_codes, size)]


def _stands_apart(values: Floats, counts: Counts) -> bool:
    """Whether the first value is no part of the others, which follow it in order, upwards or downwards."""
    if len(values) < 3:
        return False
    code, count, near = float(values[0]), counts[0], slice(1, 1 + _NEIGHBOURS)
    gap, extent = abs(values[1] - code), abs(values[-1] - values[1])
    step, usual = np.median(np.abs(np.diff(values[near]))), np.median(counts[near])
    if code < 0 <= values[1] and (code < -9 or len(values) > _MANY or (values == values.round()).all()):
        return bool(
            gap >= 4 * step or (gap > step and count > 1 and not -7 < code < -1) or count >= 10 * counts[near].max()
        )
    if abs(code) < 10 and (len(values) <= _MANY or abs(code) != 9):
        # Beside a scale, which ends in a common value. A count thins out, and a design has equal groups.
        enough = count > 2 or (code == 9 and (count > 1 or counts[1] >= _ABRUPT))
        scale = values[-1] in (0, 1) and extent == len(values) - 2 and gap >= 2 and enough
        rare = count < np.mean(counts[1:]) or (code == 9 and extent >= 3)
        return bool(scale and rare and counts[1] >= max(3, counts.sum() / 50))
    if gap > max(extent / (2 if count > usual else 1), abs(code) / 5):
        return bool(count > 1 or _NINES.fullmatch(_spelt(code)))
    return bool(count >= max(5, usual) and gap >= 4 * step) or bool(count >= 10 * usual and gap > step)


def _spikes(distinct: Floats, counts: Counts) -> list[int]:
    """A repeated whole number at an end that is no part of the others, and nines that are far the commonest value."""
    if distinct[:3].tolist() == [-1, 0, 1] and distinct[-1] >= 5 and counts[0] ** 2 >= 2 * counts[1] + 4:
        return [0]  # a tail that still had so many would go on to -2
    if len(distinct) < _MANY:
        return []
    found = []
    for end, inwards in ((0, distinct), (-1, distinct[::-1])):
        gap, step = abs(inwards[1] - inwards[0]), np.median(np.abs(np.diff(inwards[1 : 1 + _NEIGHBOURS])))
        apart = gap >= (4 * step if inwards[0] < 0 <= inwards[1] else max(20 * step, np.ptp(inwards[1:])))
        found += [end] * bool(apart and counts[end] >= 3 and inwards[0] != 0 and inwards[0].is_integer())
    common = np.flatnonzero(counts >= 5).tolist()
    coded = [place for place in common if distinct[place] in (-1, -9) or _NINES.fullmatch(_spelt(distinct[place]))]
    return found + [place for place in coded if counts[place] >= 4 * np.delete(counts * (distinct != 0), coded).max()]


def _zero_is_impossible(distinct: Floats, counts: Counts) -> bool:
    """Whether the other values form a bell that ends well short of 0, as those of a blood pressure do."""
    if len(distinct) <= _MANY or distinct[0] != 0 or not 3 <= counts[0] <= counts.sum() / 3:
        return False
    shares = np.cumsum(counts[1:]) / counts[1:].sum()
    least, lower, low, middle, high, higher = distinct[1:][shares.searchsorted([2e-4, 0.025, 0.16, 0.5, 0.84, 0.975])]
    spread = (high - low) / 2
    is_bell = middle - lower < 1.5 * (higher - middle) < 6 * spread
    return bool(is_bell and middle > 3.5 * spread and least > max(1.25 * spread, middle / 6))


def _stops(values: Floats) -> bool:
    """Whether a series stands at 0 for whole stretches, as output does in a strike."""
    is_zero, others = values == 0, values[np.abs(values) > 0]
    return bool(np.count_nonzero(np.diff(is_zero)) < is_zero.sum() and np.diff(others).var() < others.var())
