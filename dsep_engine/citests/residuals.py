"""What a given set leaves of each side: a few features of it, with all that the set predicts taken out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from dsep_engine.citests.coding import Rows
from dsep_engine.citests.linear import TOLERANCE
from dsep_engine.citests.table import Indices
from dsep_engine.data.columns import Floats

_RIDGE = 1e-8
_CLIP = 2.0  # in mean absolute residuals: 1.6 standard deviations of normal noise
_SCALE_ROWS = 1024
_CHANCE = 12  # a link counts if its chi-square is past this
_HARMLESS, _SLIGHT = 0.2, 0.6  # and by how many standard deviations it could move a test
_REFITS = 4
_BENT = 4  # more dummies than this are fitted without a link


class Side(NamedTuple):
    """Positions among a sample's regressors. `lead` is a number on one or two scales, or else dummies and the like."""

    lead: list[int]
    shape: list[int]
    is_clipped: bool
    is_spiked: bool
    is_context: bool


@dataclass(frozen=True)
class Features:
    """Orthonormal rows for each side, in two groups: the leading features, and the rest.

    `groups` has a row for each group, two a side, that marks its features. `unexplained` is the share of each side's
    variance that the set leaves. `misfit` is the share of each group that the first fit left and a later one explained.
    """

    values: Rows
    products: Floats
    groups: Rows
    leads: list[slice]
    unexplained: Floats
    misfit: Floats


def inverse_root(matrix: Floats) -> Floats:
    """The lower triangle that turns rows with these cross-products into orthonormal ones."""
    root, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # rounding has outweighed the ridge
        return inverse_root(matrix + np.diag(1e-5 * np.diag(matrix) + 1e-30))
    return lapack.dtrtri(root, lower=True, overwrite_c=True)[0]


class Fit:
    """Least squares on the rows `places` of `values`, whose mean cross-products are `products`.

    The first `straight` of them are the constant and the straight parts of the set's `members`.
    """

    def __init__(self, values: Rows, products: Floats, places: Indices, members: int, straight: int) -> None:
        self.values, self.products, self.places = values, products, places
        self.members, self.straight = members, straight
        self.basis, self.size = values.take(places, axis=0), values.shape[1]
        self.gram = products.take(places, axis=0).take(places, axis=1)
        self.gram.flat[:: len(places) + 1] += _RIDGE
        self.root = inverse_root(self.gram)
        self.rank = round(len(places) - _RIDGE * np.vdot(self.root, self.root))

    def coordinates(self, rows: Rows) -> Floats:
        """The projections of these rows, on axes in which products are sums over the data."""
        return (rows @ self.basis.T) @ self.root.T / self.size**0.5

    def fitted(self, coordinates: Floats) -> Rows:
        return (coordinates @ self.root / self.size**0.5).astype(np.float32) @ self.basis

    def features(self, sides: list[Side], sample: Indices) -> Features:
        """`sample` are the rows from which the scale of residuals is judged."""
        first = np.array([place for side in sides for place in side.lead])
        clipped = np.array([side.is_clipped for side in sides for _ in side.lead])
        crossed = self.products.take(first, axis=0).take(self.places, axis=1)
        coordinates, variance = crossed @ self.root.T * self.size**0.5, self.products[first, first]
        observed, index = self.values.take(first, axis=0), self.fitted(coordinates)
        left = observed - index
        squares = np.vecdot(left, left) / self.size
        shares = squares / np.maximum(variance, 1e-30) * (variance > 1e-12)
        scale, cap = _scales(left, sample)
        pulled = squares > max(5, 0.02 * self.size / len(self.places)) * scale**2
        for row in np.flatnonzero(pulled & clipped & (shares > TOLERANCE)):
            left[row], scale[row] = self._refitted(observed[row], left[row], crossed[row], cap[row], sample)
            index[row] = observed[row] - left[row]

        chosen, unexplained, start = [], [], 0
        for side in sides:
            rows = range(start, start := start + len(side.lead))
            unexplained.append(min(shares[rows.start : start]) if side.is_clipped else max(shares[rows.start : start]))
            if side.is_clipped and len(rows) > 1:
                best = rows[self._better(left[rows.start : start], index[rows.start : start], sample)]
                rows = range(best, best + 1)
            chosen.append(rows)
        gain = np.zeros(len(first))
        if self.members > 1 and (narrow := [row for rows in chosen if len(rows) <= _BENT for row in rows]):
            tame = left[narrow]
            for wild in np.flatnonzero(pulled[narrow]):
                tame[wild] = tame[wild].clip(-(bound := 3 * _CLIP * scale[narrow[wild]]), bound)
                tame[wild] -= self.fitted(self.coordinates(tame[wild]))
            bent, links, gains = self._links(tame, index[narrow], coordinates[narrow])
            if len(bent := np.take(narrow, bent)):
                # One side's fit suffices, and a context's link would leave only the rows where its domains overlap.
                links[np.array([side.is_context for side in sides for _ in side.lead])[bent]] = 0
                left[bent] = tame = left[bent] - links
                gain[bent], scale[bent] = gains, _scales(tame, sample)[0]
                squares[bent] = np.vecdot(tame, tame) / self.size
        # Residuals with short tails need little clipping. Nor do those of a spike, which make the scale look small.
        bounds = scale * (_CLIP + np.clip((2.2 - squares / scale**2) / 0.4, 0, 1))

        widths = [(len(rows), side.is_clipped + len(side.shape)) for side, rows in zip(sides, chosen, strict=True)]
        kind = np.repeat(np.arange(2 * len(sides)), np.ravel(widths))
        values, owner, leads = np.empty((len(kind), self.size), np.float32), list[int](), []
        for side, rows, (lead, rest) in zip(sides, chosen, widths, strict=True):
            leads.append(slice(at := len(owner), at + lead))
            owner += [*rows, *[rows[0]] * rest]
            if side.is_clipped:
                residual, bound = (
                    left[rows[0]],
                    float(2 * _CLIP * scale[rows[0]] if side.is_spiked else bounds[rows[0]]),
                )
                np.abs(residual.clip(-bound, bound, out=values[at]), out=residual)
                # The square tells a change of spread best, and the absolute value is the less skewed.
                np.multiply(residual, residual / bound + 1, out=values[at + 1])
            else:
                values[leads[-1]] = left[rows.start : rows.stop]
            if side.shape:
                values[len(owner) - len(side.shape) : len(owner)] = self.values[side.shape]
        along = self.coordinates(values)
        before = np.vecdot(values, values).astype(np.float64)
        values -= self.fitted(along)
        products = (values @ values.T).astype(np.float64)
        own = products * (kind[:, None] // 2 == kind // 2)
        own.flat[:: len(kind) + 1] += 1e-5 * before + 1e-30
        root = inverse_root(own)
        groups = (kind == np.arange(2 * len(sides))[:, None]).astype(np.float32)
        predicted = 1 - products.diagonal() / (np.abs(before - along[:, 0] ** 2) + 1e-30) - self.rank / self.size
        misfit = groups @ (np.maximum(predicted, 0) + gain[owner]) / np.maximum(groups.sum(axis=1), 1)
        white = root.astype(np.float32) @ values
        return Features(white, root @ products @ root.T, groups, leads, np.array(unexplained), misfit)

    def _links(self, left: Rows, index: Rows, coordinates: Floats) -> tuple[Indices, Rows, Floats]:
        """Which residuals follow a curve of their fit, as when a sum levels off; that curve, and its share."""
        curves, squares = _powers(index, 3), np.vecdot(left, left) + 1e-30
        along = self.coordinates(curves.reshape(-1, self.size)).reshape(*curves.shape[:2], -1)
        gains = _regressed(left, curves, along)[1] / squares
        bent = np.flatnonzero(gains > max(_CHANCE / self.size, _HARMLESS / self.size**0.5))
        if not len(bent):
            return bent, left[:0], gains[:0]
        curves, along = curves[bent], along[bent]
        if gains[bent].max() > _SLIGHT / self.size**0.5:
            # Curves in the terms distort the sum, as they stand in for the link. The straight fit does not.
            root = self.root[: self.straight, : self.straight]
            sums = (coordinates[bent, : self.straight] @ root).astype(np.float32) @ self.basis[: self.straight]
            sums[gains[bent] <= _SLIGHT / self.size**0.5] = 0
            finer = _powers(sums, min(max(self.size.bit_length() - 4, 3), 7))
            more = self.coordinates(finer.reshape(-1, self.size)).reshape(*finer.shape[:2], -1)
            curves, along = np.concatenate([curves, finer], axis=1), np.concatenate([along, more], axis=1)
        slopes, explained = _regressed(left[bent], curves, along)
        links = (slopes.astype(np.float32) @ curves)[:, 0] - self.fitted((slopes @ along)[:, 0])
        return bent, links, explained / squares[bent]

    def _refitted(self, observed: Rows, left: Rows, crossed: Floats, cap: float, sample: Indices) -> tuple[Rows, float]:
        """Where a few wild values have pulled the fit, fit again with less weight on them."""
        scale = np.inf
        for _ in range(_REFITS):
            far = np.flatnonzero(np.abs(left) > cap)
            basis = self.basis.take(far, axis=1).astype(np.float64)
            dropped = basis * ((1 - np.maximum((cap / left[far]) ** 2, 1e-6)) / self.size)
            slopes = np.linalg.solve(self.gram - dropped @ basis.T, crossed - dropped @ observed[far])
            left, before = observed - slopes.astype(np.float32) @ self.basis, scale
            scale, cap = (float(found[0]) for found in _scales(left[None], sample))
            if scale > 0.9 * before:
                break
        return left, scale

    def _better(self, left: Rows, index: Rows, sample: Indices) -> int:
        """Of a number and its tamed scale, the one on which the residuals follow the fit less, in size or sign."""
        if not self.members:
            return 1
        left, index = left.take(sample, axis=1), _squashed(index.take(sample, axis=1))
        bound = 2 * _CLIP * _scales(left, np.arange(len(sample)))[0][:, None]
        left, square = np.minimum(np.maximum(left, -bound), bound), index * index
        trends = np.stack([index, square, square * index, np.abs(left), left], axis=1)
        trends -= trends.mean(axis=2, keepdims=True)
        products = np.vecdot(trends[:, None], trends[:, :, None])
        squares = products.diagonal(axis1=1, axis2=2) + 1e-15
        return int(np.argmin((products[:, 3:, :3] ** 2 / squares[:, None, :3] / squares[:, 3:, None]).sum(axis=(1, 2))))


def _squashed(index: Rows) -> Rows:
    """Fitted values, whose mean is about 0, brought smoothly between -1 and 1."""
    squares = index * index
    squares += (4 * np.vecdot(index, index) / index.shape[1] + 1e-20)[:, None]
    return np.divide(index, np.sqrt(squares, out=squares), out=squares)


def _powers(index: Rows, degree: int) -> Rows:
    """Chebyshev's polynomials of each fitted value, from the second."""
    index = _squashed(index)
    twice, powers = 2 * index, np.empty((len(index), degree - 1, index.shape[1]), np.float32)
    before, last = np.ones(1, np.float32), index
    for power in powers.swapaxes(0, 1):
        before, last = last, np.subtract(np.multiply(twice, last, out=power), before, out=power)
    return powers


def _regressed(left: Rows, curves: Rows, along: Floats) -> tuple[Floats, Floats]:
    """The slopes of each residual on its curves, less their parts `along` the terms, and the squares explained."""
    products = np.vecdot(curves[:, None], curves[:, :, None]).astype(np.float64)
    products += (1e-4 * products + 1e-6) * np.eye(curves.shape[1]) - along @ along.swapaxes(1, 2)
    crossed = np.vecdot(curves, left[:, None]).astype(np.float64)
    slopes = np.linalg.solve(products, crossed[..., None]).swapaxes(1, 2)
    return slopes, np.vecdot(slopes[:, 0], crossed)


def scale_rows(size: int) -> Indices:
    return np.sort(np.random.default_rng(0).permutation(size)[:_SCALE_ROWS])


def _scales(left: Rows, sample: Indices) -> tuple[Rows, Rows]:
    """The mean absolute residual, with the largest few cut down to a cap, and that cap."""
    sizes = np.abs(left.take(sample, axis=1))
    kept = len(sample) - 1 - max(len(sample) // 40, 1)
    sizes.partition(kept, axis=1)
    cap = sizes[:, kept]
    return (sizes[:, :kept].sum(axis=1) + cap * (len(sample) - kept)) / len(sample) + 1e-15, cap + np.float32(1e-15)
