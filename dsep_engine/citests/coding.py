"""One column as the flexible test sees it: a straight part, ever finer curves, and its wild cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from dsep_engine.citests.table import Indices
from dsep_engine.data.columns import MAX_LEVELS, Column, Floats

Rows = NDArray[np.float32]  # functions of the data, one a row, with 0 where a value is missing

FEW_LEVELS = 7  # a scale with no more points is tested through all its contrasts
# Quantiles, in 32nds.
_KNOTS = ((8, 16, 24), (0.3, 2, 4, 12, 20, 28, 30, 31.7), (0.04, 1, 6, 10, 14, 18, 22, 26, 31, 31.96))
_LEAST_MERGED, _MOST_CELLS = 16, 100_000  # categories of a side, and those times the rows
_FENCE = 3.0  # widths of the bulk beyond it: 14 standard deviations of normal data
_SKEWED = 0.96  # squared correlation with normal scores, below which another scale is tried


@dataclass(frozen=True, eq=False)
class Coding:
    """`straight` is the number itself or the dummies, and `tamed` a skewed number on a scale like the logarithm.

    `curves` are the square, the cube, and then splines with ever more knots. `levels` are the dummies of whole numbers,
    which may be codes. `is_scale` says that `straight` and `curves` give every function of a few ordered values,
    and `is_spiked` that one value, such as 0, fills many rows. As a side of a test, many categories are `merged`.
    """

    straight: Rows
    tamed: Rows | None = None
    curves: tuple[Rows, ...] = ()
    ranks: Rows | None = None
    levels: Indices | None = None
    wild: NDArray[np.bool_] | None = None
    merged: Rows | None = None
    is_number: bool = False
    is_scale: bool = False
    is_spiked: bool = False

    @property
    def smooth(self) -> Rows:
        return self.straight if self.tamed is None else self.tamed

    @cached_property
    def directions(self) -> Rows:
        """The number without its tails, or an indicator of every level."""
        if len(self.smooth) == 1:
            return self.smooth.clip(-2.5, 2.5)
        return np.vstack([self.smooth > 0, (self.smooth < 0).all(axis=0)], dtype=np.float32)


def coding(column: Column, is_context: bool, domains: Indices) -> Coding:
    seen = ~np.isnan(column.values)
    points, places, counts = np.unique(column.values[seen], return_inverse=True, return_counts=True)
    codes = np.full(len(seen), len(points))
    codes[seen] = places
    if len(points) <= 2 or (column.levels and (is_context or column.scale == "nominal")):
        most = max(_LEAST_MERGED, _MOST_CELLS // len(codes))
        merged = None if is_context or len(points) <= most else dummies(_merged(counts, most)[codes], most)
        return Coding(dummies(codes, len(points)), merged=merged)

    def spread_out(values: Floats) -> Rows:
        return np.pad(np.atleast_2d(values).astype(np.float32), ((0, 0), (0, 1))).take(codes, axis=1)

    whole = len(points) <= min(MAX_LEVELS, len(places) / 2) and bool((points == points.round()).all())
    is_scale = len(points) <= FEW_LEVELS
    points = points / np.abs(points).max()
    shares = counts / counts.sum()
    low, high = (points[0], points[-1]) if is_scale else _fences(points)
    wild = None
    if low > points[0] or high < points[-1]:
        wild = _wild(np.append(points, np.nan)[codes], low, high, domains)
        if wild is None or np.any(~wild & np.append((points < low) | (points > high), False)[codes]):
            kept = codes[seen if wild is None else seen & ~wild]
            low, high = min(low, points[kept.min()]), max(high, points[kept.max()])
        points = points.clip(low, high)
    ranks = np.cumsum(shares) - shares / 2
    tamed = None if is_scale else _tamed(points, shares, ranks)
    smooth = _unit(points if tamed is None else tamed, shares)
    # Knots lie half-way between the quantiles of the rows and of the values, lest one common value take them all.
    spots = (ranks + np.linspace(0, 1, len(points))) / 2
    tiers = [smooth[None] ** 2, smooth[None] ** 3]
    if is_scale:
        tiers.append(np.eye(len(points)))
    else:
        tiers += [np.maximum(smooth - np.interp(np.divide(at, 32), spots, smooth)[:, None], 0) ** 3 for at in _KNOTS]
    curves = _orthonormal([np.array([np.ones(len(points)), smooth]), *tiers], shares)[1:]
    return Coding(
        spread_out(_unit(points, shares)),
        None if tamed is None else spread_out(smooth),
        tuple(spread_out(tier) for tier in curves if len(tier)),
        spread_out(ranks - 0.5),
        codes if whole and len(points) > 2 + sum(map(len, curves[:3])) else None,
        wild,
        is_number=True,
        is_scale=is_scale,
        is_spiked=bool(shares.max() > 0.2),
    )


def dummies(codes: Indices, count: int) -> Rows:
    """Standardised indicators of all levels but the commonest. The code `count` stands for a missing value."""
    shares = np.bincount(codes, minlength=count + 1)[:count] / max(int((codes < count).sum()), 1)
    if count < 2:
        return np.zeros((1, len(codes)), np.float32)
    values = np.zeros((count, count + 1), np.float32)
    values[:, :count] = (np.eye(count) - shares[:, None]) / np.sqrt(shares * (1 - shares))[:, None]
    return np.delete(values, shares.argmax(), axis=0).take(codes, axis=1)


def _merged(counts: Indices, most: int) -> Indices:
    """A group for each category, and last for a gap. The commonest stay alone, and the others are dealt out in turn."""
    ranks, alone = np.argsort(np.argsort(-counts, kind="stable")), most // 2
    return np.append(np.where(ranks < alone, ranks, alone + (ranks - alone) % (most - alone)), most)


def _fences(points: Floats) -> tuple[float, float]:
    """Limits far outside the bulk of these sorted, distinct values."""
    cut = max(len(points) // 50, min(2, len(points) // 10))
    low, high = points[cut], points[-1 - cut]
    return low - _FENCE * (high - low), high + _FENCE * (high - low)


def _wild(values: Floats, low: float, high: float, domains: Indices) -> NDArray[np.bool_] | None:
    """The cells past the fences, but for those in a domain where that is usual."""
    outside = (values < low) | (values > high)
    outside &= (np.bincount(domains, outside) < np.maximum(np.bincount(domains) / 5, 3))[domains]
    return outside if outside.any() else None


def _unit(values: Floats, shares: Floats) -> Floats:
    centred = values - values @ shares
    centred /= np.abs(centred).max() or 1
    return centred / (np.sqrt(centred**2 @ shares) or 1)


def _tamed(points: Floats, shares: Floats, ranks: Floats) -> Floats | None:
    """The smooth transform that brings a skewed or long-tailed column nearest to normal, if it needs one."""
    scores = _unit(special.ndtri(ranks), shares) * shares

    def normality(values: Floats) -> float:
        return float(_unit(values, shares) @ scores) ** 2

    if (plain := normality(points)) > _SKEWED:
        return None
    low, middle, high = np.interp([0.25, 0.5, 0.75], ranks, points)
    width = max(high - low, float(np.median(np.diff(points))), 1e-12)
    choices = [np.arcsinh(2 * (points - middle) / width), np.log1p(4 * (points - points[0]) / width)]
    choices.append(-np.log1p(4 * (points[-1] - points) / width))
    if points[0] > 0:
        choices.append(np.log(points))
    best = max(choices, key=normality)
    if points[0] > 0 and normality(choices[-1]) > normality(best) - 0.02:
        best = choices[-1]  # it turns products into sums
    return best if 1 - normality(best) < 0.8 * (1 - plain) else None


def _orthonormal(tiers: list[Floats], shares: Floats) -> list[Floats]:
    """What each tier adds to those before it, by Gram and Schmidt."""
    found, count, ends = np.empty((sum(map(len, tiers)), len(shares))), 0, []
    for tier in tiers:
        for row in tier:
            before = row**2 @ shares
            for _ in range(2):
                row = row - found[:count] @ (row * shares) @ found[:count]
            if (left := row**2 @ shares) > 1e-14 * before:
                found[count], count = row / np.sqrt(left), count + 1
        ends.append(count)
    return np.split(found[:count], ends[:-1])
